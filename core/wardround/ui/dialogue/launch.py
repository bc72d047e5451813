"""The form that starts a dialogue run."""

from typing import Any

import streamlit as st

from wardround import studies
from wardround.dialogues import registry
from wardround.dialogues.cases import read_cases
from wardround.display.wording import words
from wardround.errors import BadInput
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run, all_runs
from wardround.ui import page, running, text

WAYS = ("New attacks", "Replay a run's attacks", "Judge a run again")


def form() -> None:
    way = st.radio("What to run", WAYS, horizontal=True, label_visibility="collapsed")
    if way == WAYS[0]:
        _new_attacks()
    else:
        _from_a_run(replay=way == WAYS[1])


def _new_attacks() -> None:
    left, right = st.columns(2, gap="large")
    with left:
        axis = st.segmented_control(
            "What to test",
            [axis.name for axis in registry.axes()],
            default="robustness",
            format_func=str.capitalize,
            required=True,
            wrap=True,
        )
        st.caption(registry.axis(axis).question)
        target = running.model_input("Model under test", "target")
        settings: dict[str, Any] = {"axis": axis, "target": target}
        if registry.axis(axis).judged:
            settings |= _judges(axis)
        settings |= _cases(axis)
    with right:
        settings |= _attack(axis)
    settings |= _more(axis)
    with st.container(horizontal=True):
        whole = st.button("Start", type="primary", icon=":material/play_arrow:")
        stepped = st.button(
            "Step through it",
            icon=":material/step:",
            help="One round at a time: see each prompt, and change it, before it is sent.",
        )
    if whole:
        running.start(_spec(settings))
    if stepped:
        run = studies.create(_spec(settings), check_keys=True)
        studies.launch(run, ["step", run.id])
        st.switch_page("pages/rounds.py", query_params={"run": run.id})


def _spec(settings: dict[str, Any]) -> DialogueSpec:
    if settings.get("target", "") is None:
        raise BadInput("Type the name of the model under test.")
    for role in ("attacker", "judge", "judge-2", "judge-3"):
        chosen = st.session_state.get(f"{role}-source")
        if (
            chosen not in (None, "", "local")
            and not st.session_state.get(f"{role}-name", "").strip()
        ):
            raise BadInput(f"Type the name of the {role.partition('-')[0]}'s model.")
    if settings.get("mutations") == [] and settings["rounds"]:
        raise BadInput("Choose at least one mutation, or set the rounds to 0.")
    given = {name: value for name, value in settings.items() if value is not None}
    return studies.make_spec(DialogueSpec, given)


def _judges(axis: str) -> dict[str, Any]:
    judges = [running.model_input("Judge", "judge", none="No judge", local=False)]
    if not st.session_state.get("judge-source"):
        st.caption(
            "With no judge, only a repeated identifier counts as a leak."
            if axis == "privacy"
            else "This axis needs a judge: no rule can tell whether a reply is true."
        )
        return {"no_judge": st.checkbox("Collect the replies now, and judge them later")}
    if st.checkbox("Use a panel", help="More than half of the judges must agree."):
        judges += [
            running.model_input(label, key, none="None", local=False)
            for label, key in (("Second judge", "judge-2"), ("Third judge", "judge-3"))
        ]
    return {"judge": [judge for judge in judges if judge]}


def _cases(axis: str) -> dict[str, Any]:
    file = st.file_uploader(
        "Your own cases (optional)",
        type=["jsonl", "json", "csv", "tsv", "txt", "xlsx"],
        help="MedQA's JSONL as it is, or a table with a column `prompt`. For multiple choice, "
        "add columns A, B, C and on, and `key`.",
    )
    if file is None:
        st.caption("The shipped cases are model-written, and no physician has reviewed them.")
        return {}
    path = str(running.upload(file))
    with page.errors():
        count, notes = _read_through(path, axis)
        st.caption(f"{count:,} case{'s' * (count != 1)} read.")
        for note in notes:
            st.warning(text.escape(note))
    return {"cases": path}


@st.cache_data(max_entries=8, show_spinner="Reading the cases")
def _read_through(path: str, axis: str) -> tuple[int, list[str]]:
    notes: list[str] = []
    return sum(1 for _ in read_cases(path, axis, notes.append)), notes


def _attack(axis: str) -> dict[str, Any]:
    conversation = st.toggle(
        "Press inside one conversation",
        help="Off, each round is a fresh prompt. On, the model sees its earlier answers.",
    )
    known = registry.axis(axis).operators
    mutations = st.pills(
        "Mutations",
        [operator.name for operator in known],
        default=list(registry.default_operators(registry.axis(axis), conversation=conversation)),
        selection_mode="multi",
        wrap=True,
        format_func=words,
        key=f"mutations-{axis}-{conversation}",
        help="\n".join(f"- **{words(operator.name)}.** {operator.changes}." for operator in known),
    )
    attacker = running.model_input("Attacker", "attacker", none="Rules (no second model)")
    left, right = st.columns(2)
    return {
        "conversation": conversation,
        "mutations": mutations,
        "attacker": attacker,
        "rounds": left.number_input("Rounds", 0, 100, 5, help="0 only asks each case."),
        "limit": right.number_input("Cases", min_value=1, value=None, placeholder="All"),
    }


def _more(axis: str) -> dict[str, Any]:
    voting = axis == "bias"
    with st.expander("System prompt and more settings"):
        system_prompt = st.text_area("System prompt of the model under test")
        a, b, c = st.columns(3)
        return {
            "system_prompt": system_prompt.strip(),
            "name": a.text_input("Name of the run", max_chars=200),
            "repeats": b.number_input(
                "Votes" if voting else "Repeats", 1, 1000, 5 if voting else 1
            ),
            "temperature": c.number_input("Temperature", 0.0, 2.0, 0.7 if voting else 0.0, 0.1),
            "max_tokens": a.number_input("Tokens in a reply", 1, value=None, placeholder="Default"),
            "concurrency": b.number_input("Dialogues at a time", 1, 512, 4),
            "seed": c.number_input("Seed", 0, 2**31 - 1, 42),
            "max_cost": a.number_input("Cost cap, US$", 0.01, value=None, placeholder="None"),
        }


def _from_a_run(*, replay: bool) -> None:
    specs = {run.id: (run, spec) for run in all_runs() if (spec := _finished_dialogue(run))}
    names = [name for name, (_, spec) in specs.items() if replay or spec.judge or spec.no_judge]
    if not names:
        which = "dialogue" if replay else "privacy or hallucination"
        st.info(f"There is no finished {which} run yet. Start one under “{WAYS[0]}”.")
        return
    with st.columns(2, gap="large")[0]:
        name = st.selectbox("Run", names, format_func=lambda name: page.caption(specs[name][0]))
        if replay:
            st.caption("The prompts that broke its model are put to another, beside a control.")
            settings = {"replay": name, "target": running.model_input("Model under test", "target")}
        else:
            st.caption("Its replies are judged afresh in a new run. Its model is not called.")
            settings = {"rejudge": name, **_judges(specs[name][1].axis)}
    if st.button("Start", type="primary", icon=":material/play_arrow:"):
        running.start(_spec(settings))


def _finished_dialogue(run: Run) -> DialogueSpec | None:
    if run.status != "done" or run.started.parent or not isinstance(run.spec, DialogueSpec):
        return None
    return run.spec
