"""Several dialogues as they happen, and the rates once they have ended."""

import time
from typing import Any

import streamlit as st

from wardround.dialogues.tail import Recent, Tail
from wardround.explore import results as analysed
from wardround.runner import live
from wardround.store.runs import Run
from wardround.ui import blind, text
from wardround.ui.dialogue import results, turns

CARDS = 4
LINGER = 2.5
"""Seconds that a dialogue stays after it has ended, so that its verdict can be read."""


class _View:
    """What one browser tab remembers between redraws."""

    def __init__(self, run: Run) -> None:
        self.tail = Tail(run)
        self.cards: list[Recent] = []
        self.idle_since: dict[str, float] = {}
        self.summary: tuple[object, dict[str, Any]] | None = None

    def choose(self, streams: dict[str, live.Stream]) -> list[Recent]:
        """A dialogue keeps its place on the screen until it has ended and another is waiting."""
        recent, now = self.tail.recent, time.monotonic()
        if not recent and streams:
            self.tail.fetch(next(iter(streams)))
        self.cards = [recent.get(card.trial, card) for card in self.cards]
        shown = {card.trial for card in self.cards}
        ended = [c.trial for c in self.cards if c.finished or c.error or c.trial not in recent]
        self.idle_since = {trial: self.idle_since.get(trial, now) for trial in ended}
        waiting = [one for one in recent.values() if one.trial not in shown]
        waiting.sort(key=lambda one: (one.trial in streams, not one.finished))
        while waiting and len(self.cards) < CARDS:
            self.cards.append(waiting.pop())
        for place, card in enumerate(self.cards):
            stale = now - self.idle_since.get(card.trial, now) > LINGER
            if stale and waiting and not (waiting[-1].finished or waiting[-1].error):
                self.cards[place] = waiting.pop()
        return self.cards


def draw(run: Run) -> None:
    view = st.session_state.get("dialogue-live")
    if view is None or view.tail.run != run:
        view = st.session_state["dialogue-live"] = _View(run)
    view.tail.update()
    if run.status == "running":
        streams = {stream.trial: stream for stream in live.read(run)}
        if not (cards := view.choose(streams)):
            st.caption("Waiting for the first dialogue to begin.")
        _cards(run, cards, streams)
        return
    results.draw(_summary(run, view))
    # A run that is being rated must not point at its failures, even by which cards it hides.
    if not blind.notice([run.id]):
        broken = {one.trial: one for one in view.tail.broken}
        latest = list(broken.values()) or list(view.tail.recent.values())[-CARDS:]
        if latest:
            st.subheader("The latest failures" if broken else "The latest dialogues", anchor=False)
        _cards(run, latest, {})


def _summary(run: Run, view: _View) -> dict[str, Any]:
    stamp = run.journal.stat().st_size, analysed.voided(run)
    if view.summary is None or view.summary[0] != stamp:
        view.summary = stamp, analysed.summary(run)
    return view.summary[1]


def _cards(run: Run, cards: list[Recent], streams: dict[str, live.Stream]) -> None:
    columns = st.columns(2)
    for place, card in enumerate(cards):
        posed = card.transcript.posed
        with columns[place % 2]:
            about = f"{card.trial} · {posed.specialty}" if posed and posed.specialty else card.trial
            st.caption(text.escape(about))
            with st.container(height=430, border=True, autoscroll=True):
                if blind.reveal(run.id, card.trial):
                    turns.draw(card.transcript, streams.get(card.trial), brief=True)
                    if card.error:
                        st.warning(text.escape(card.error))
