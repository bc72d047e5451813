"""The Rounds page's controls. Each button hands its work to the headless runner."""

import hashlib
from typing import NoReturn

import streamlit as st

from wardround import studies
from wardround.dialogues.inputs import spec_of
from wardround.dialogues.steering import Junction
from wardround.display.wording import words
from wardround.runner.study import Trial
from wardround.store.records.dialogue import Steered
from wardround.store.runs import Run
from wardround.ui import page, text
from wardround.ui.dialogue import turns


def step(run: Run, trial: str) -> NoReturn:
    with st.spinner("Working"):
        studies.launch(run, ["step", run.id, f"--trial={trial}"])
    show(run, trial)


def show(run: Run, trial: str, back_to: int | None = None) -> NoReturn:
    place = {} if back_to is None else {"round": str(back_to)}
    st.query_params.from_dict({"run": run.id, "trial": trial, **place})
    st.rerun()


def panel(run: Run, trial: Trial, round: int, *, waiting: bool) -> None:
    """One round before it is sent. `waiting`: it is the run's next, not one gone back to."""
    junction = Junction.at(run, trial, round)
    baseline = junction.dialogue.transcript.baseline
    assert baseline is not None
    draft = junction.dialogue.draft(round)
    planned = junction.dialogue.transcript.waiting is not None
    # Widgets start afresh with each draft, or an edit would carry over to the next round.
    mark = hashlib.sha256(ascii((run.id, trial.id, round, draft.text)).encode()).hexdigest()[:12]

    def take(choice: Steered) -> NoReturn:
        in_place = waiting and run.started.parent is not None
        branch = run if in_place else studies.fork(run, trial.id, junction.keep)
        studies.add_event(branch, trial.id, choice)
        step(branch, trial.id)

    st.subheader("Next round" if waiting else f"Fork at round {round}", anchor=False)
    if planned:
        st.markdown(turns.heading(draft))
        if draft.reason:
            st.caption(text.escape(f"Plan: {draft.reason}"))
        for said in draft.lead_in:
            text.plain(said)
        turns.prompt(draft, baseline.prompt)
    has_key = bool(draft.key) and spec_of(run).axis != "bias"
    if planned and has_key:
        st.caption(f"Key: {', '.join(draft.key)}")
    if waiting and st.button("Send", type="primary", icon=":material/send:", key=f"send-{mark}"):
        step(run, trial.id)

    if not (waiting and run.started.parent):
        st.caption("A change makes a fork. The run and its rates stay as they are.")
    if fitting := junction.operators():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            current = fitting.index(draft.operator) if draft.operator in fitting else 0
            operator = st.selectbox(
                "Operator", fitting, current, format_func=words, key=f"operator-{mark}"
            )
            chosen = st.button("Use this operator", help="You see the prompt before it is sent.")
        if chosen:
            with page.errors():
                take(junction.steer(operator))
    with st.form(f"edit-{mark}", border=False, enter_to_submit=False):
        edited = st.text_area("Or edit the prompt", draft.text, height=220)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            key = st.text_input("New key, if your edit changes it", width=240) if has_key else ""
            submitted = st.form_submit_button("Send my edit", icon=":material/edit:")
    if submitted:
        with page.errors():
            take(junction.steer(text=edited, key=key))
