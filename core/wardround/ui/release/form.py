"""Setting up a fix: the suite, the old target and the new, and the criteria."""

from pathlib import Path
from typing import Any

import streamlit as st

from wardround import studies
from wardround.dialogues import suite_file
from wardround.dialogues.suite_file import Suite
from wardround.dialogues.tasks import spec_of
from wardround.errors import BadInput
from wardround.release import assessment, gate, suite
from wardround.release.criteria import Criteria
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run
from wardround.ui import page, running, terms, uploads
from wardround.ui.explore import url
from wardround.ui.models import estimate, keys, picker
from wardround.ui.release import criteria_table, outcome, prompts

_INHERITED = {"target", "judge", "system_prompt", "temperature", "max_tokens", "model_files"}


def draw() -> None:
    st.subheader("1. The cases to ask", anchor=False)
    sources = {"run": "From a run", "file": "From a suite file"}
    chosen = _from_run() if url.switch("Source", "from", sources) == "run" else _from_file()
    if chosen is None:
        return
    frozen, old, source = chosen
    st.subheader("2. The fix", anchor=False)
    new = old | _fix(old, source.id if source else "file")
    usual = f"Fix {sum(not run.shipped for run in outcome.fixes().values()) + 1}"
    about = "It names this fix in results and documents."
    typed = st.text_input("Name", placeholder=usual, max_chars=60, help=about, width=420)
    title = typed.strip() or usual
    st.subheader("3. What would be good enough", anchor=False)
    criteria = _criteria(frozen, assessment.criteria_of(source) if source else None)
    shared = {
        "suite": str(uploads.keep("suite.jsonl", frozen.text().encode())),
        "criteria": str(uploads.keep("criteria.toml", criteria.encode())),
    }
    before = studies.make_spec(DialogueSpec, old | shared | {"name": f"{title}, before"})
    after = studies.make_spec(DialogueSpec, new | shared | {"name": title})
    st.caption(
        "The old version is asked again too, since some failures pass on any second try. "
        "The calls below are for each version. To confirm that a case newly broke, both are asked "
        "it several more times."
    )
    estimate.show(after.model_copy(update={"axis": frozen.header.axis}))
    if running.start_button("Run both versions", "try-fix"):
        for role, name in (("fix-old", "old version"), ("fix-new", "new version")):
            picker.require(role, name)
        if new == old:
            raise BadInput("Nothing is changed yet; edit the system prompt or pick another model.")
        with st.spinner("Starting"):
            run = running.once(repr((old, new, shared)), lambda: _begin(after, before))
        url.put(do="results", fix=run.id)
        st.rerun()


def _begin(after: DialogueSpec, before: DialogueSpec) -> Run:
    run = gate.create(after, before)
    studies.launch(run)
    return run


def _from_run() -> tuple[Suite, dict[str, Any], Run]:
    """The suite, the old target's settings, and the run."""
    run = page.pick_run("dialogue", screens=False)
    frozen = suite.freeze([run])
    _describe(frozen)
    keys.for_run(run)
    return frozen, spec_of(run).model_dump(include=_INHERITED), run


def _from_file() -> tuple[Suite, dict[str, Any], None] | None:
    path = running.remembered_upload("A suite (.jsonl)", "fix-suite")
    if path is None:
        return None
    frozen = suite_file.read(Path(path))
    _describe(frozen)
    target = picker.model_input("The old version", "fix-old")
    prompt = st.text_area("Its system prompt", key="fix-old-prompt", persist_state="session")
    usual = f"As in the suite: {', '.join(frozen.header.judge) or 'none named'}"
    if own := frozen.header.own_judge:
        usual = f"Choose one: the suite's run had {', '.join(own)}"
    judge = picker.model_input("Judge", "fix-judge", none=usual, local=False, entailment=True)
    settings = {"target": target or "local", "system_prompt": prompt.strip()}
    return frozen, settings | ({"judge": (judge,)} if judge else {}), None


def _describe(frozen: Suite) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(suite.describe(frozen), width="stretch")
        _download("Download the suite", frozen.text(), "suite.jsonl")
    st.caption(f"{terms.SUITE} {terms.TWIN}")


def _fix(old: dict[str, Any], key: str) -> dict[str, Any]:
    model = picker.model_input("Model", "fix-new", none=f"The same: {old['target']}")
    prompt = st.text_area(
        "System prompt",
        old["system_prompt"],
        height=160,
        key=f"fix-prompt-{key}",
        persist_state="session",
        placeholder="The old version had none. Write what it should always do.",
    ).strip()
    if old["system_prompt"] and prompt != old["system_prompt"]:
        with st.expander("What changed"):
            prompts.difference(old["system_prompt"], prompt)
    return {"system_prompt": prompt, "target": model or old["target"]}


def _criteria(frozen: Suite, earlier: Criteria | None) -> str:
    """The criteria as a file's text."""
    found = criteria_table.draw(frozen, earlier).as_toml()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "These limits are only a start: set your own. A criterion is met only if its whole "
            "interval is under the limit, in the held-back half too, so a small suite cannot show "
            "a low rate.",
            width="stretch",
        )
        _download("Download the criteria", found, "criteria.toml")
    return found


def _download(label: str, content: str, name: str) -> None:
    st.download_button(label, content, name, icon=":material/download:", on_click="ignore")
