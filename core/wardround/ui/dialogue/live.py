"""A dialogue run as it happens, and its result once it has ended."""

import re

import streamlit as st

from wardround.dialogues.results.view import unfinished
from wardround.dialogues.tail import Tail
from wardround.dialogues.tasks import spec_of
from wardround.explore import results
from wardround.runner import live
from wardround.store.runs import Run
from wardround.ui import blind, document, fixes, next_steps, terms
from wardround.ui.dialogue import transcript, turns
from wardround.ui.dialogue.cards import Cards
from wardround.ui.dialogue.chat import ARMS
from wardround.ui.dialogue.markup import bold, div, joined, signed

READ_AT_ONCE = 1 << 20
"""Bytes of the journal for one redraw, so that a long run's page does not hang on opening."""
LISTED = 1000
_DOWNLOAD = re.compile(r"^Fetching .*: (\d+)%$")


class _View:
    """What one browser tab remembers between redraws."""

    def __init__(self, run: Run) -> None:
        self.tail = Tail(run, results.review(run))
        self.cards = Cards()


def draw(run: Run) -> None:
    # While a run is being rated, even which of its dialogues are shown would tell.
    if blind.notice([run.id]):
        next_steps.link("agreement", "Open Agreement", {})
        return
    view = st.session_state.get("dialogue-live")
    going = run.status == "running"
    if not view or view.tail.run != run or (not going and view.tail.review != results.review(run)):
        view = st.session_state["dialogue-live"] = _View(run)
    if going:
        _while_running(run, view)
    else:
        _afterwards(run, view)


def _while_running(run: Run, view: _View) -> None:
    tail, now = view.tail, live.progress(run) or live.LiveProgress()
    streams = {stream.trial: stream for stream in now.streams}
    caught_up = tail.update(READ_AT_ONCE)
    with st.container():
        if downloading := _DOWNLOAD.match(now.note):
            st.progress(min(100, int(downloading[1])), "Downloading a model. This happens once.")
        if not caught_up:
            st.caption("Reading what has happened so far…")
            return
        _tally(tail, _stage(tail))
        terms.explain(twins=spec_of(run).rounds > 0)
    with st.container(key="cards"):
        view.cards.draw(tail, streams, _open)
    _dialogue(run, tail, streams, going=True)


def _afterwards(run: Run, view: _View) -> None:
    view.tail.update()
    summary = results.dialogue(run)
    result = results.document(run, summary)
    document.opening(result, terms.of_replies(twins=summary.spec.rounds > 0))
    if summary.fork:
        _dialogue(run, view.tail, {}, going=False)
        return
    if not view.tail.begun:
        return
    if unfinished(summary):
        _tally(view.tail, "So far.")
    conversations, figures = st.tabs(["Conversations", "Figures"], key=f"tabs-{run.id}")
    with conversations:
        _dialogue(run, view.tail, {}, going=False)
    with figures:
        document.sections(result)


def _stage(tail: Tail) -> str:
    if tail.checking:
        return "Now running the checks."
    checks = 0 if tail.run.started.parent else spec_of(tail.run).check_items
    later = f" The last {checks} to finish are checks." if checks else ""
    return f"No conclusion yet.{later}"


def _tally(tail: Tail, stage: str) -> None:
    """Counts, and no rate: the dialogues that end first are no fair sample."""
    parts = []
    for arm, name in ARMS.items():
        counts = {outcome: n for (of, outcome), n in tail.tally.items() if of == arm and n}
        counts = {"failed": 0, "held": 0} | counts if counts else {}
        chips = [signed(o if n else None, f"{n:,} {o}", "wr-chip") for o, n in counts.items()]
        if chips:
            parts.append(div("", joined([bold(name), *chips], " ")))
    st.html(div("wr-tally", *parts, div("wr-quiet", stage)))


def _open(trial: str) -> None:
    st.query_params["trial"] = trial


def _dialogue(run: Run, tail: Tail, streams: dict[str, live.Stream], *, going: bool) -> None:
    """One dialogue, which stays until another is asked for."""
    if tail.hidden:
        st.caption("The suite's held-back half is in the figures, and its dialogues are hidden.")
    if not tail.begun.keys() - tail.hidden:
        return
    trial = _choose(run, tail, going=going)
    if not blind.reveal(run.id, trial):
        return
    recent = tail.fetch(trial)
    chat = turns.chat_of(
        run, recent.transcript, streams.get(trial), going=going and not recent.ended
    )

    def offer(number: int, round: turns.Round) -> None:
        if turns.can_take_over(chat, round):
            label = turns.take_over_label(chat)
            turns.link_to_rounds(run, trial, label, "record_voice_over", reply=str(number))

    turns.draw(chat, after=offer)
    turns.aside(chat)
    if error := recent.history.failure:
        fixes.show(error, st.warning)
    transcript.background(chat)


def _choose(run: Run, tail: Tail, *, going: bool) -> str:
    """The list tells no verdict, so that the owner can still rate the dialogues not opened."""
    failures, begun = tail.failures(), [trial for trial in tail.begun if trial not in tail.hidden]
    wanted = (st.query_params.get("trial"), turns.watched(run), *(() if going else failures))
    trial = next((one for one in wanted if one and one in tail.begun), begun[0])
    if run.started.parent:
        return trial
    listed = list(dict.fromkeys([*begun[:LISTED], trial]))
    later = failures[failures.index(trial) + 1 :] if trial in failures else []
    following = next((other for other in (*later, *failures) if other != trial), "")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        turns.choose(run, listed, trial, _open, label_visibility="collapsed")
        icon = ":material/skip_next:"
        st.button(
            "Next failure", icon=icon, disabled=not following, on_click=_open, args=(following,)
        )
    return trial
