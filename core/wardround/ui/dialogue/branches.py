"""A dialogue and its forks, side by side."""

import streamlit as st

from wardround.dialogues import steering
from wardround.dialogues.transcript import Transcript
from wardround.store.runs import Run
from wardround.ui import blind, page, text
from wardround.ui.dialogue import stepping, turns

AT_FIRST = 3


def draw(run: Run, trial: str, family: list[Run]) -> None:
    """From the first round in which those that are shown differ."""
    names = {other: _name(other, family) for other in family}
    shown = list(dict.fromkeys([family[0], run, *reversed(family)]))[:AT_FIRST]
    if len(family) > AT_FIRST:
        shown = st.multiselect(
            "Show", family, shown, format_func=names.__getitem__, max_selections=4
        )
    shown.sort(key=family.index)
    chats = {
        other: turns.chat_of(other, Transcript(other.history(trial).events)) for other in shown
    }
    rounds = [turns.rounds(chat) for chat in chats.values()]
    every = sorted(set().union(*rounds))
    first = next((n for n in every if any(one.get(n) != rounds[0].get(n) for one in rounds)), 0)
    for other, own, column in zip(shown, rounds, st.columns(len(shown) or 1), strict=False):
        with column, st.container(key=f"branch-{family.index(other)}"), page.errors():
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                st.markdown(f"**{text.escape(names[other].partition(':')[0])}**")
                if st.button("Open", key=f"open-{other.id}", disabled=other == run):
                    stepping.show(other, trial)
            st.caption(text.escape(steering.fork_name(other) or "As it was run"))
            if blind.reveal(other.id, trial):
                later = [number for number in own if number >= first]
                turns.draw(chats[other], later)
                if not later:
                    st.caption("Nothing has been sent since the branches parted.")


def _name(run: Run, family: list[Run]) -> str:
    if not run.started.parent:
        return "Original"
    forks = [other for other in family if other.started.parent]
    return f"Fork {forks.index(run) + 1}: {steering.fork_name(run)}"
