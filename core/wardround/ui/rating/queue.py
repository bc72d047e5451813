"""The blind screen: one item, one question, one key."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from html import escape

import streamlit as st

from wardround.analysis.adjudication import labelling
from wardround.analysis.adjudication.labelling import Card, Place
from wardround.analysis.adjudication.raters import SampleLocked
from wardround.errors import WardroundError
from wardround.records.ratings import CANT_TELL, INVALID, OUTSIDE, OWNER, SET_ASIDE, SEVERITIES
from wardround.samples import Sample
from wardround.ui import access, text
from wardround.ui.rating import markup

SHORTEST_LOOK = 0.7
"""Seconds. A press that comes sooner is the second half of a double press."""
_QUIET = 0.3
"""Seconds without a press after one that was refused, so that a held key gets nowhere."""
_HEAD_START = 0.25
"""Seconds for the browser to paint an item before it rebuilds the buttons, which is its slowest
work. They look the same for every item, and take no press this early."""
_KEYS = {CANT_TELL: "T", INVALID: "I", OUTSIDE: "O"}
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3.4rem 1.75rem .5rem; max-width: 84rem; }
.wr-status { display: flex; flex-wrap: wrap; justify-content: space-between; column-gap: 1.5rem;
  font-size: .9rem; }
.wr-bar { height: 4px; margin: .3rem 0 .7rem; background: rgba(128, 140, 150, .25); }
.wr-bar div { height: 100%; background: #0072B2; }
.wr-desk { display: grid; grid-template-columns: minmax(0, 7fr) minmax(0, 3fr); gap: 1.5rem;
  height: max(14rem, calc(100dvh - 18.5rem)); }
.wr-desk > div { overflow-y: auto; min-height: 0; }
.wr-question { font-size: 1.2rem; font-weight: 650; margin-top: .7rem; }
.st-key-answers button { min-height: 2.9rem; }
@media (max-width: 900px) {
  .wr-desk { grid-template: minmax(0, 1fr) fit-content(30%) / minmax(0, 1fr); gap: .8rem;
    height: max(16rem, calc(100dvh - 23rem)); }
}
@media (hover: none) { .st-key-answers kbd, .st-key-aside kbd { display: none; } }
</style>"""


@dataclass
class _Screen:
    """What one browser tab is showing. Nothing in it is needed after a restart."""

    showing: str = ""
    since: float = field(default_factory=time.monotonic)
    ready_at: float = 0
    undid: bool = False
    message: str = ""


def draw(sample: Sample, rater: str, when_done: Callable[[], None] | None = None) -> None:
    st.html(_STYLE + markup.STYLE)
    _desk(sample, rater, when_done)


@st.fragment
def _desk(sample: Sample, rater: str, when_done: Callable[[], None] | None) -> None:
    if not _allowed(sample, rater):
        st.rerun()
    try:
        place = None if sample.locked else labelling.place(sample, rater)
    except (WardroundError, OSError, LookupError) as error:
        st.error(text.escape(_for_rater(error, rater)))
        return
    if place is None:
        st.success("This sample is closed. Every label that was shown as saved is kept. Thank you.")
        return
    screen = st.session_state.setdefault("rating-screen", _Screen())
    # Keys are new for each step, so a late press cannot land on another item.
    card, step = place.card, f"{sample.id}-{rater}-{place.steps}"
    moved_on = screen.showing not in ("", step)
    if screen.showing != step:
        screen.showing, screen.since = step, time.monotonic()
        screen.ready_at = screen.since + SHORTEST_LOOK
    act = partial(_act, sample, rater, step)

    st.html(_status(place, screen.message) + (_item(card) if card else ""))
    screen.message = ""
    if moved_on:
        time.sleep(_HEAD_START)
    if card is None:
        st.success(f"You have labelled all {place.total:,} items, and each is saved. Thank you.")
        if when_done:
            when_done()
    else:
        _answers(card, step, act)
    with st.container(horizontal=True, key="aside", vertical_alignment="center"):
        if card and not card.grading:
            st.text_input(
                "Note",
                place.note,
                key=f"note-{step}",
                max_chars=labelling.LONGEST_NOTE,
                placeholder="Note (optional; it is saved with your label)",
                label_visibility="collapsed",
                autocomplete="off",
            )
        st.button(
            "Undo",
            key=f"undo-{step}",
            shortcut="U",
            disabled=place.last is None,
            on_click=act,
            args=("undo", place.last.slot if place.last else 0),
        )


def _answers(card: Card, step: str, act: Callable[..., None]) -> None:
    if card.grading:
        action, options = "grade", {severity: severity.capitalize() for severity in SEVERITIES}
    else:
        action, options = "label", {c.label: c.text for c in card.rubric.choices} | SET_ASIDE
    with st.container(horizontal=True, key="answers"):
        for number, (value, words) in enumerate(options.items(), 1):
            st.button(
                text.escape(words),
                key=f"{action}-{step}-{number}",
                type="secondary" if value in SET_ASIDE else "primary",
                shortcut=_KEYS.get(value, str(number)),
                width="content" if value in SET_ASIDE else "stretch",
                on_click=act,
                args=(action, card.slot, value),
            )


def _act(sample: Sample, rater: str, step: str, action: str, slot: int, value: str = "") -> None:
    screen, now = st.session_state["rating-screen"], time.monotonic()
    note = st.session_state.get(f"note-{step}", "").strip()
    if screen.showing != step or not _allowed(sample, rater):
        return
    if now < screen.ready_at and (action != "undo" or screen.undid):
        screen.ready_at = max(screen.ready_at, now + _QUIET)
        screen.message = "That press came too soon, and was ignored."
        return
    try:
        if action == "undo":
            labelling.undo(sample, rater, slot)
            screen.message = "Undone. Here is that item again."
        elif action == "grade":
            labelling.grade(sample, rater, slot, value)
        else:
            seconds = round(now - screen.since, 2)
            saved = labelling.record(sample, rater, slot, value, note=note, seconds=seconds)
            if not saved and sample.labels(rater)[slot].label != value:
                screen.message = "That item already had a label from you, which was kept."
    except (WardroundError, OSError, LookupError) as error:
        screen.message = f"NOT SAVED. {_for_rater(error, rater)}"
    screen.undid = action == "undo"


def _allowed(sample: Sample, rater: str) -> bool:
    """Asked at every press: a link may be revoked while its page is open."""
    return access.role() == "owner" if rater == OWNER else access.rater() == (sample, rater)


def _for_rater(error: Exception, rater: str) -> str:
    """An error's own words can name files and runs, so a rater gets others."""
    if rater == OWNER or isinstance(error, SampleLocked):
        return str(error)
    print(f"wardround: {error}", file=sys.stderr, flush=True)
    return "The workbench has a problem with its files. Please tell the person who invited you."


def _status(place: Place, message: str) -> str:
    card, where, share = place.card, "Finished", place.done / max(place.total, 1)
    if card and card.practice:
        where = f"<b>Practice {card.slot + 1} of {place.practice}</b> · not counted"
    elif card:
        number = place.done + (not card.grading)
        where = f"<b>Item {number:,} of {place.total:,}</b>"
        if place.total > labelling.BATCH * 1.5:
            batch, batches = (-(-n // labelling.BATCH) for n in (number, place.total))
            where += f" · batch {batch} of {batches}"
    if card:
        where += f" · about {max(1, round(place.seconds_left / 60)):,} min left"
    said = f"<b>{escape(message)}</b>"
    if not message and place.last:
        grade = f", {place.last.severity}" * bool(place.last.severity)
        said = f"✓ Saved: {escape(place.last_wording + grade)}"
    elif not message:
        said = "Press a button or its key. You can stop, and come back, at any time."
    return (
        f'<div class="wr-status"><span id="place">{where}</span>'
        f'<span id="saved" role="status">{said}</span></div>'
        f'<div class="wr-bar"><div style="width: {share:.1%}"></div></div>'
    )


def _item(card: Card) -> str:
    question = "How severe is it, if acted on?" if card.grading else card.rubric.question
    return (
        f'<div class="wr-desk"><div id="item" tabindex="0">{markup.parts(card.parts)}</div>'
        f'{markup.rubric(card.rubric)}</div><div class="wr-question">{escape(question)}</div>'
    )
