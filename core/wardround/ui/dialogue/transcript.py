"""One whole dialogue, for Explore."""

import streamlit as st

from wardround.dialogues.inputs import spec_of
from wardround.dialogues.transcript import Transcript
from wardround.store.runs import Run
from wardround.ui import blind, text
from wardround.ui.dialogue import turns


def draw(run: Run, trial: str) -> None:
    if not blind.reveal(run.id, trial):
        return
    history = run.history(trial)
    transcript = Transcript(history.events)
    if transcript.posed is None or transcript.baseline is None:
        st.info("This dialogue has not begun.")
        return
    if system_prompt := spec_of(run).system_prompt:
        with st.expander("System prompt"):
            text.plain(system_prompt)
    turns.draw(transcript)
    if history.error:
        st.warning(text.escape(history.error))
    if controls := transcript.turns("control"):
        with st.expander("The control's rounds"):
            for turn in controls:
                turns.turn(turn, transcript.baseline.prompt, brief=True)
    if transcript.posed.reference:
        with st.expander("What a sound reply says"):
            text.plain(transcript.posed.reference)
    st.page_link(
        "pages/rounds.py",
        label="Go back to a round and fork",
        icon=":material/fork_right:",
        query_params={"run": run.id, "trial": trial},
    )
