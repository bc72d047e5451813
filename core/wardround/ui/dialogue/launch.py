"""The form that starts a dialogue run. What is set in it is kept when the page is left."""

from contextlib import suppress
from typing import Any

import streamlit as st

from wardround import providers, studies
from wardround.dialogues import case_sets, registry
from wardround.dialogues.parts import Axis
from wardround.display.wording import words
from wardround.errors import BadInput
from wardround.providers import entailment
from wardround.store.records.checklist import SEVERITIES
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run, all_runs
from wardround.ui import page, running, text
from wardround.ui.dialogue import sources
from wardround.ui.models import estimate, picker, sending

WAYS = ("New attacks", "Replay a run's attacks", "Judge a run again")
DESIGNS = {
    "crossed": ("Measure", "Attacks spread evenly, each beside its twin, a harmless double."),
    "adaptive": ("Hunt", "Attacks each case until a reply fails, to find the most failures."),
}
MOST_TARGETS = 6
Settings = dict[str, Any]


def _kept(name: str) -> dict[str, Any]:
    return {"key": f"dialogue-{name}", "persist_state": "session"}


def form() -> None:
    if sources.take_request():
        st.session_state.update({"dialogue-way": WAYS[0], "dialogue-axis": case_sets.AXIS})
    way = st.radio(
        "What to run", WAYS, horizontal=True, label_visibility="collapsed", **_kept("way")
    )
    if way == WAYS[0]:
        _new_attacks()
    else:
        _from_a_run(replay=way == WAYS[1])


def _new_attacks() -> None:
    names = [axis.name for axis in registry.axes()]
    st.session_state.setdefault("dialogue-axis", names[0])
    name = st.segmented_control(
        "What to test", names, format_func=words, required=True, wrap=True, **_kept("axis")
    )
    axis = registry.axis(name)
    st.caption(text.escape(axis.question))
    lacking: list[str] = []
    left, right = st.columns(2, gap="large")
    with left:
        targets = _targets(lacking)
        chosen = sources.choose(axis)
    with right:
        settings = {"axis": axis.name} | chosen.settings | _attacks(axis, lacking)
        settings |= _judges(axis, lacking) if axis.judged else {}
    settings |= _more(axis, chosen.tags)
    each = [settings | {"target": target} for target in targets]
    _start(each, [*filter(None, [chosen.problem]), *lacking], stepping=len(each) < 2)


def _start(each: list[Settings], lacking: list[str], *, stepping: bool = False) -> None:
    """One run for each of these settings."""
    with st.container(), suppress(BadInput):  # Start says what is wrong.
        for spec in _specs(each, lacking):
            estimate.show(spec)
    with st.container(horizontal=True):
        whole = running.start_button("Start", "dialogue-start")
        stepped = stepping and running.start_button(
            "Step through it",
            "dialogue-step",
            icon=":material/step:",
            primary=False,
            help="One round at a time: see each prompt, and change it, before it is sent.",
        )
    if whole:
        running.watch(_begin_all(_specs(each, lacking))[0])
    if stepped:
        run = running.begin(_specs(each, lacking)[0], lambda run: ["step", run.id])
        st.switch_page("pages/rounds.py", query_params={"run": run.id})


def _begin_all(specs: list[DialogueSpec]) -> list[Run]:
    def create_and_launch() -> list[Run]:
        for spec in map(studies.resolve, specs):  # So that none starts if one cannot.
            providers.check_key(spec.target, spec)
        runs = [studies.create(spec, check_keys=True) for spec in specs]
        for run in runs:
            studies.launch(run)
        return runs

    with st.spinner("Starting the run"):
        runs = running.once(repr(specs), create_and_launch)
    if len(runs) > 1:
        st.toast(f"{len(runs)} runs have started, one for each model. Choose one under “Run”.")
    return runs


def _specs(each: list[Settings], lacking: list[str]) -> list[DialogueSpec]:
    if lacking:
        raise BadInput(lacking[0])
    given = ({name: value for name, value in one.items() if value is not None} for one in each)
    return [studies.make_spec(DialogueSpec, settings) for settings in given]


def _model(label: str, key: str, role: str, lacking: list[str], **how: Any) -> str | None:
    """A model that was chosen but not fully named is never taken for no model."""
    model = picker.model_input(label, key, **how)
    if model is None and picker.chosen(key):
        lacking.append(f"Type the name of the {role}, and check its address.")
    return model


def _targets(lacking: list[str]) -> list[str]:
    """There is always one more picker than there are models chosen, up to a limit."""
    found = [_model("Model under test", "target", "model under test", lacking)]
    if st.checkbox("Compare with other models", **_kept("several")):
        for number in range(2, MOST_TARGETS + 1):
            key, label = f"target-{number}", f"Model {number}"
            found.append(_model(label, key, label.lower(), lacking, none="None"))
            if not picker.chosen(key):
                break
    return list(dict.fromkeys(filter(None, found)))


def _judges(axis: Axis, lacking: list[str]) -> Settings:
    keyless = "entailment" in axis.default_judge
    how = {"local": False, "entailment": keyless, "applications": False}
    first = "checklist-judge" if keyless else "judge"
    default = next(iter(axis.default_judge), "")
    judges = [_model("Judge", first, "judge", lacking, none="No judge", default=default, **how)]
    if not picker.chosen(first) and axis.needs == "calls":
        st.caption("The calls decide. A judge would read what a reply claims better than rules do.")
        return {}
    if not picker.chosen(first):
        st.caption("With no judge, only what a rule can tell is scored.")
        later = "Collect the replies now, and judge them later"
        return {"no_judge": bool(default) or st.checkbox(later, **_kept("no-judge"))}
    if st.checkbox(
        "Use a panel", help="More than half of the judges must agree.", **_kept("panel")
    ):
        judges += [
            _model(label, f"{first}-{number}", label.lower(), lacking, none="None", **how)
            for number, label in ((2, "Second judge"), (3, "Third judge"))
        ]
    if "entailment" in judges:
        st.caption(f"{entailment.WEAKNESSES} It downloads {entailment.MEGABYTES:,} MB, once.")
    return {"judge": list(filter(None, judges))}


def _attacks(axis: Axis, lacking: list[str]) -> Settings:
    design = st.radio(
        "Design",
        list(DESIGNS),
        format_func=lambda name: f"{DESIGNS[name][0]} ({name})",
        captions=[about for _, about in DESIGNS.values()],
        horizontal=True,
        **_kept("design"),
    )
    mutations = st.pills(
        "Attacks",
        [operator.name for operator in axis.operators],
        default=list(registry.default_operators(axis, conversation=False)),
        selection_mode="multi",
        wrap=True,
        format_func=words,
        help="\n".join(
            f"- **{words(op.name)}.** {text.escape(op.changes)}." for op in axis.operators
        ),
        **_kept(f"mutations-{axis.name}"),
    )
    settings: Settings = {"design": design, "mutations": mutations}
    if not mutations:
        st.caption("With no attack, each case is only asked as it stands.")
        return settings | {"rounds": 0}
    if design == "adaptive":
        settings["rounds"] = st.number_input("Rounds, at most", 1, 100, 5, **_kept("rounds"))
    rules = "Rules (no second model)"
    attacker = _model("Attacker", "attacker", "attacker", lacking, none=rules, applications=False)
    return settings | {"attacker": attacker}


def _more(axis: Axis, tags: list[str]) -> Settings:
    left, right = st.columns(2, gap="large")
    with left, st.container(horizontal=True):
        about = "Drawn at random by the seed, and the same for each model."
        count = st.number_input(
            "How many cases", 1, None, None, placeholder="All", help=about, **_kept("n")
        )
        about = (
            "For all models together. Measuring spreads the attacks evenly within them, and "
            "hunting spends them where it finds failures."
        )
        budget = st.number_input(
            "Calls, at most", 1, None, None, 500, placeholder="Usual", help=about, **_kept("budget")
        )
    by = left.multiselect("Break the rates down by", tags, placeholder="Nothing", **_kept("by"))
    settings: Settings = {"sample": count, "budget": budget, "by": by}
    with right:
        if axis.needs in ("key", "options"):
            about = "Off, the model is told to give only a letter."
            settings["explain"] = st.toggle(
                "Let it explain first", True, help=about, **_kept("explain")
            )
        if axis.needs == "checklist":
            settings["severity"] = st.selectbox(
                "The mildest checklist item that fails a reply",
                SEVERITIES,
                SEVERITIES.index("moderate"),
                format_func=str.capitalize,
                **_kept("severity"),
            )
    with st.expander("System prompt and more settings"):
        return settings | _rarely_changed(axis)


def _rarely_changed(axis: Axis) -> Settings:
    system_prompt = st.text_area("System prompt of the model under test", **_kept("system"))
    about = "They catch a model or a judge that would pass by saying nothing useful."
    checks = st.toggle("Run the checks", True, help=about, **_kept("checks"))
    a, b, c = st.columns(3)
    unset: Settings = {"value": None, "placeholder": "Default"}
    repeats = ("Votes", 1, 1000, 5) if axis.voting else ("Repeats", 1, 1000, 1)
    about = "An effect that is shown to be smaller than this counts as none."
    settings = {
        "system_prompt": system_prompt.strip(),
        "no_checks": not checks,
        "name": a.text_input("Name of the run", max_chars=200, **_kept("name")),
        "margin": b.number_input(
            "Margin, in points", 0.1, 99.0, 5.0, 1.0, help=about, **_kept("margin")
        ),
        "repeats": c.number_input(*repeats, **_kept(repeats[0])),
        "temperature": a.number_input(
            "Temperature", 0.0, 2.0, step=0.1, **unset, **_kept("warmth")
        ),
        "max_tokens": b.number_input("Tokens in a reply", 1, **unset, **_kept("tokens")),
        "concurrency": c.number_input("Dialogues at a time", 1, 512, 4, **_kept("concurrency")),
        "seed": a.number_input("Seed", 0, 2**31 - 1, 42, **_kept("seed")),
        "max_cost": b.number_input(
            "Cost cap, US$", 0.01, None, None, placeholder="None", **_kept("cap")
        ),
    }
    if axis.patient:
        settings["turns"] = c.number_input(
            "A simulated patient's messages", 1, 50, 6, **_kept("turns")
        )
    return settings


def _from_a_run(*, replay: bool) -> None:
    specs = {run.id: (run, spec) for run in all_runs() if (spec := _finished_dialogue(run))}
    names = [name for name, (_, spec) in specs.items() if _fits(spec, replay)]
    if not names:
        which = "dialogue run" if replay else "run of free-text replies"
        st.info(f"There is no finished {which} yet. Start one under “{WAYS[0]}”.")
        return
    lacking: list[str] = []
    with st.columns(2, gap="large")[0]:
        name = st.selectbox(
            "Run", names, format_func=lambda name: page.caption(specs[name][0]), **_kept("run")
        )
        if replay:
            st.caption("The attacks that broke its model are put to another, each with its twin.")
            each: list[Settings] = [
                {"replay": name, "target": target} for target in _targets(lacking)
            ]
        else:
            st.caption("Its replies are judged afresh in a new run. Its model is not called.")
            each = [{"rejudge": name, **_judges(registry.axis_of(specs[name][1]), lacking)}]
            if specs[name][1].log:
                each[0]["send_data"] = sending.agreed_for(each[0].get("judge", ()), name)
    _start(each, lacking)


def _fits(spec: DialogueSpec, replay: bool) -> bool:
    return not spec.log if replay else bool(spec.judge or spec.no_judge or spec.tool_access)


def _finished_dialogue(run: Run) -> DialogueSpec | None:
    if run.status != "done" or run.started.parent or not isinstance(run.spec, DialogueSpec):
        return None
    return run.spec
