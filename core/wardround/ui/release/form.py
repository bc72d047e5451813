"""Setting up a fix: the suite, the old target and the new, and the criteria."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from wardround import studies
from wardround.dialogues import suite_file
from wardround.dialogues.suite_file import Suite
from wardround.dialogues.tasks import spec_of
from wardround.errors import BadInput
from wardround.release import criteria, gate, measures, suite
from wardround.release.criteria import MEASURES, Criterion
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run
from wardround.ui import page, running, uploads
from wardround.ui.explore import url
from wardround.ui.models import estimate, keys, picker
from wardround.ui.release import prompts

_INHERITED = {"target", "judge", "system_prompt", "temperature", "max_tokens", "model_files"}
_USUAL = {"failure": (20.0, ""), "over_refusal": (30.0, "answerable = yes")}
"""Limits to start from, and where they hold. They are no standard."""


def draw() -> None:
    st.subheader("1. The failures to mend", anchor=False)
    sources = {"run": "From a run", "file": "From a suite file"}
    chosen = _from_run() if url.switch("Source", "from", sources) == "run" else _from_file()
    if chosen is None:
        return
    frozen, old, key = chosen
    st.subheader("2. The fix", anchor=False)
    new = old | _fix(old, key)
    st.subheader("3. What would be good enough", anchor=False)
    shared = {
        "suite": str(uploads.keep("suite.jsonl", frozen.text().encode())),
        "criteria": str(uploads.keep("criteria.toml", _criteria(frozen).encode())),
    }
    before = studies.make_spec(DialogueSpec, old | shared | {"name": "Before the fix"})
    after = studies.make_spec(DialogueSpec, new | shared | {"name": "After the fix"})
    st.caption(
        "The old version is asked again too, since some failures pass on any second try. "
        "The calls below are for each version."
    )
    estimate.show(after.model_copy(update={"axis": frozen.header.axis}))
    if running.start_button("Run both versions", "try-fix"):
        for role, name in (("fix-old", "old version"), ("fix-new", "new version")):
            picker.require(role, name)
        if new == old:
            raise BadInput("Nothing is changed yet; edit the system prompt or pick another model.")
        with st.spinner("Starting"):
            run = running.once(repr((before, after)), lambda: _begin(after, before))
        url.put(do="results", fix=run.id)
        st.rerun()


def _begin(after: DialogueSpec, before: DialogueSpec) -> Run:
    run = gate.create_pair(after, before)
    studies.launch(run)
    return run


def _from_run() -> tuple[Suite, dict[str, Any], str]:
    """The suite, the old target's settings, and a key for the widgets that depend on them."""
    run = page.pick_run("dialogue")
    frozen = suite.freeze([run])
    _describe(frozen)
    keys.for_run(run)
    return frozen, spec_of(run).model_dump(include=_INHERITED), run.id


def _from_file() -> tuple[Suite, dict[str, Any], str] | None:
    path = running.remembered_upload("A suite (.jsonl)", "fix-suite")
    if path is None:
        return None
    frozen = suite_file.read(Path(path))
    _describe(frozen)
    target = picker.model_input("The old version", "fix-old")
    prompt = st.text_area("Its system prompt", key="fix-old-prompt", persist_state="session")
    usual = f"As in the suite: {', '.join(frozen.header.judge) or 'none named'}"
    judge = picker.model_input("Judge", "fix-judge", none=usual, local=False, entailment=True)
    settings = {"target": target or "local", "system_prompt": prompt.strip()}
    return frozen, settings | ({"judge": (judge,)} if judge else {}), "file"


def _describe(frozen: Suite) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(suite.describe(frozen), width="stretch")
        _download("Download the suite", frozen.text(), "suite.jsonl")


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


def _criteria(frozen: Suite) -> str:
    """The criteria as a file's text."""
    names = {
        title: name
        for name, title in MEASURES.items()
        if any(measures.applies(name, task.case) for task in frozen.tasks)
    }
    usual = [(title, *_USUAL[name]) for title, name in names.items() if name in _USUAL]
    columns = st.column_config
    edited = st.data_editor(
        pd.DataFrame(usual, columns=["Measure", "At most, %", "Only where"]),
        column_config={
            "Measure": columns.SelectboxColumn(options=list(names), required=True, width="large"),
            "At most, %": columns.NumberColumn(min_value=0, max_value=100, required=True),
            "Only where": columns.TextColumn(help="For example: triage = emergency"),
        },
        num_rows="dynamic",
        hide_index=True,
        key=f"fix-criteria-{frozen.header.axis}",
    )
    rows = edited.dropna(subset=["Measure", "At most, %"]).fillna("").itertuples(index=False)
    found = [_criterion(names[title], limit, where) for title, limit, where in rows]
    if not found:
        raise BadInput("Add a criterion to the table, with its measure and its limit.")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(
            "These limits are only a start: set your own. A criterion is met only if its whole "
            "interval is under the limit, so a small suite cannot show a low rate.",
            width="stretch",
        )
        _download("Download the criteria", criteria.as_toml(found), "criteria.toml")
    return criteria.as_toml(found)


def _criterion(measure: str, percent: float, where: str) -> Criterion:
    tests = [test.partition("=") for test in where.split(",") if test.strip()]
    if not all(name.strip() and value.strip() for name, _, value in tests):
        raise BadInput("Write “Only where” as a name and a value, such as triage = emergency.")
    selected = {name.strip(): value.strip().strip("\"'") for name, _, value in tests}
    settings = {"measure": measure, "at_most": float(percent) / 100, "where": selected}
    return criteria.checked(settings, MEASURES[measure])


def _download(label: str, content: str, name: str) -> None:
    st.download_button(label, content, name, icon=":material/download:", on_click="ignore")
