"""Run a dialogue one round at a time, go back and fork, and see the branches side by side."""

from itertools import islice

import streamlit as st

from wardround.dialogues import steering
from wardround.dialogues.inputs import spec_of
from wardround.dialogues.kind import open_study
from wardround.dialogues.transcript import Transcript
from wardround.runner import live
from wardround.runner.study import Trial
from wardround.store.runs import Run
from wardround.ui import blind, page, text
from wardround.ui.dialogue import stepping, turns

LISTED = 2000


def pick_trial(run: Run) -> Trial:
    if run.started.parent:
        return steering.find_trial(run, None)
    trials = {t.id: t for t in islice(open_study(spec_of(run), run.inputs).trials(), LISTED)}
    wanted = st.query_params.get("trial", "")
    if wanted and wanted not in trials and run.started.trials > LISTED:
        trials[wanted] = steering.find_trial(run, wanted)
    key = f"trial-{run.id}"
    st.session_state[key] = wanted if wanted in trials else next(iter(trials))
    chosen = st.selectbox(
        "Case",
        list(trials),
        format_func=lambda name: f"{name}: {trials[name].task.case.prompt[:70]}",
        key=key,
        on_change=lambda: st.query_params.from_dict(
            {"run": run.id, "trial": st.session_state[key]}
        ),
    )
    return trials[chosen]


def follow(run: Run, trial: str) -> None:
    """The dialogue while the runner is at work on it."""

    # Each redraw searches the whole journal, so a long one is searched less often.
    @st.fragment(run_every=max(0.25, run.journal.stat().st_size / 10e6))
    def view() -> None:
        if run.status != "running":
            st.rerun()
        stream = next((one for one in live.read(run) if one.trial == trial), None)
        left, right = st.columns(2, gap="large")
        with left:
            turns.draw(Transcript(run.history(trial).events), stream, brief=True)
        right.info("The runner is working. The controls come back when it pauses or ends.")

    view()


def work_on(run: Run, trial: Trial) -> None:
    history = run.history(trial.id)
    transcript = Transcript(history.events)
    waiting = transcript.waiting
    if waiting and (waiting.prompt.arm == "control" or transcript.steer or spec_of(run).rejudge):
        waiting = None

    def offer_fork(round: int) -> None:
        label = "Fork here" if round else "Fork the case"
        if st.button(label, key=f"fork-{round}", type="tertiary", icon=":material/fork_right:"):
            stepping.show(run, trial.id, back_to=round)

    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("So far", anchor=False)
        if not any(turn.replies for turn in transcript.turns()):
            st.caption("Nothing has been sent yet.")
        turns.draw(transcript, brief=True, unsent=False, after_round=offer_fork)
    with right, page.errors():
        if problem := history.error or (
            run.status in ("stopped", "interrupted") and run.state()[1]
        ):
            st.warning(text.escape(problem))
        back_to = st.query_params.get("round", "")
        if back_to.isdecimal() and len(back_to) < 6:
            if st.button("Cancel", icon=":material/close:", type="tertiary"):
                stepping.show(run, trial.id)
            stepping.panel(run, trial, int(back_to), waiting=False)
        elif history.finished:
            st.info("This dialogue has ended. Fork at any round to try something else.")
            last = max(
                turn.prompt.round for turn in transcript.turns() if turn.prompt.arm != "control"
            )
            if st.button("Add a round", icon=":material/add:"):
                stepping.show(run, trial.id, back_to=last + 1)
        elif waiting:
            stepping.panel(run, trial, waiting.prompt.round, waiting=True)
        elif st.button("Go on" if history.entries else "Begin", type="primary"):
            stepping.step(run, trial.id)


def side_by_side(run: Run, trial: str) -> None:
    family = {other.id: other for other in steering.branches(run, trial)}
    if len(family) < 2:
        return
    st.divider()
    st.subheader("Branches", anchor=False)
    forks = [name for name, other in family.items() if other.started.parent]
    names = {
        name: f"Fork {forks.index(name) + 1}" if name in forks else "Original" for name in family
    }
    ids = list(family)
    shown = list(dict.fromkeys([ids[0], run.id, *reversed(ids)]))[:3]
    if len(ids) > 3:
        shown = st.multiselect("Show", ids, shown, format_func=names.__getitem__, max_selections=4)
    for name, column in zip(
        sorted(shown, key=ids.index), st.columns(len(shown) or 1), strict=False
    ):
        with column, st.container(border=True, key=f"branch-{ids.index(name)}"), page.errors():
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"#### {names[name]}")
                if st.button("Open", key=f"open-{name}", disabled=name == run.id):
                    stepping.show(family[name], trial)
            if blind.reveal(name, trial):
                events = family[name].history(trial).events
                turns.draw(Transcript(events), brief=True, unsent=False)


page.start(
    "Rounds", "Step through a dialogue, change a prompt before it is sent, or go back and fork."
)
first, second = st.columns(2, gap="large")
with first:
    run = page.pick_run("dialogue")
with page.errors():
    with second:
        trial = pick_trial(run)
    if blind.reveal(run.id, trial.id):
        if run.status == "running":
            follow(run, trial.id)
        else:
            work_on(run, trial)
            side_by_side(run, trial.id)
