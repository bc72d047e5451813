"""The blind screen: one item, one question, one key. `desk.js` draws it and takes the keys."""

import sys
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.components.v2 import component

from wardround.adjudication import labelling
from wardround.adjudication.labelling import Card, Place
from wardround.adjudication.raters import SampleLocked
from wardround.adjudication.samples import Sample
from wardround.errors import WardroundError
from wardround.store.records.ratings import (
    CANT_TELL,
    INVALID,
    OUTSIDE,
    OWNER,
    SET_ASIDE,
    SEVERITIES,
)
from wardround.ui import access, text
from wardround.ui.rating import markup

_KEYS = {CANT_TELL: "T", INVALID: "I", OUTSIDE: "O"}
# A template, so that no empty desk shows while the script loads.
_FRAME = f"""<div class="wr-desk"><template>
<div>
  <div class="wr-status"><span id="place" data-part="place"></span>
    <span id="saved" role="status"></span></div>
  <div class="wr-bar" data-part="bar"></div>
</div>
<div class="wr-reading"><div id="item" data-part="item" tabindex="0"></div>
  <span class="wr-more" hidden>↓ More below</span><div data-part="rubric"></div></div>
<div class="wr-question" data-part="question"></div>
<div class="wr-row" data-part="answers"></div>
<div class="wr-row">
  <input aria-label="Note" maxlength="{labelling.LONGEST_NOTE}" autocomplete="off"
    placeholder="Note (optional; it is saved with your label)">
  <button data-undo aria-keyshortcuts="U">Undo<kbd aria-hidden="true">U</kbd></button>
</div>
</template></div>"""
_component = component(
    "desk",
    html=_FRAME,
    css=Path(__file__).with_name("desk.css").read_text("utf-8"),
    js=Path(__file__).with_name("desk.js").read_text("utf-8"),
    isolate_styles=False,
)


def draw(sample: Sample, rater: str, when_done: Callable[[], None] | None = None) -> None:
    st.html(markup.STYLE)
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
    _component(key="desk", data=_screen(place), on_press_change=partial(_take, sample, rater))
    if place.card is None:
        st.success(f"You have labelled all {place.total:,} items, and each is saved. Thank you.")
        if when_done:
            when_done()


def _take(sample: Sample, rater: str) -> None:
    if not _allowed(sample, rater):
        return
    try:
        press = labelling.Press.model_validate(st.session_state["desk"]["press"])
        if not labelling.apply(sample, rater, press):
            message = "That press was for an earlier screen, and was ignored."
        else:
            message = "Undone. Here is that item again." * (press.answer is None)
    except (WardroundError, OSError, LookupError, ValueError) as error:
        message = f"NOT SAVED. {_for_rater(error, rater)}"
    st.session_state["desk-message"] = message
    st.session_state["desk-presses"] = st.session_state.get("desk-presses", 0) + 1


def _allowed(sample: Sample, rater: str) -> bool:
    """Asked at every press: a link may be revoked while its page is open."""
    return access.role() == "owner" if rater == OWNER else access.rater() == (sample, rater)


def _for_rater(error: Exception, rater: str) -> str:
    """An error's own words can name files and runs, so a rater gets others."""
    if rater == OWNER or isinstance(error, SampleLocked):
        return str(error)
    print(f"wardround: {error}", file=sys.stderr, flush=True)
    return "The workbench has a problem with its files. Please tell the person who invited you."


def _screen(place: Place) -> dict[str, Any]:
    """All that the browser is sent."""
    saved = "Press a button or its key. You can stop, and come back, at any time."
    if place.last:
        grade = f", {place.last.severity}" * bool(place.last.severity)
        saved = f"✓ Saved: {place.last_wording}{grade}"
    return {
        "id": place.screen,
        "view": _view(place),
        "ahead": place.ahead and _view(place.ahead),
        "graded": place.graded,
        "saved": saved,
        "message": st.session_state.pop("desk-message", ""),
        "can_undo": place.last is not None,
        # The browser hears only of data that differs, and every press needs its answer.
        "presses": st.session_state.get("desk-presses", 0),
    }


def _view(place: Place) -> dict[str, Any]:
    card, share = place.card, place.done / max(place.total, 1)
    return {
        "html": {
            "place": _where(place),
            "bar": f'<div style="width: {share:.1%}"></div>',
            "item": markup.parts(card.parts) if card else "",
            "rubric": markup.rubric(card.rubric) if card else "",
            "question": _question(card) if card else "",
            "answers": _answers(card) if card else "",
        },
        "note": place.note if card and not card.grading else None,
    }


def _where(place: Place) -> str:
    if not (card := place.card):
        return "Finished"
    if card.practice:
        where = f"<b>Practice {card.slot + 1} of {place.practice}</b> · not counted"
    else:
        number = place.done + (not card.grading)
        where = f"<b>Item {number:,} of {place.total:,}</b>"
        if place.total > labelling.BATCH * 1.5:
            batch, batches = (-(-n // labelling.BATCH) for n in (number, place.total))
            where += f" · batch {batch} of {batches}"
    return f"{where} · about {max(1, round(place.seconds_left / 60)):,} min left"


def _question(card: Card) -> str:
    return "How severe is it, if acted on?" if card.grading else escape(card.rubric.question)


def _answers(card: Card) -> str:
    if card.grading:
        options = {severity: severity.capitalize() for severity in SEVERITIES}
    else:
        options = {choice.label: choice.text for choice in card.rubric.choices} | SET_ASIDE
    buttons = []
    for number, (value, words) in enumerate(options.items(), 1):
        key, look = _KEYS.get(value, number), "" if value in SET_ASIDE else "wr-choice"
        buttons.append(
            f'<button class="{look}" value="{escape(value)}" aria-keyshortcuts="{key}">'
            f'{escape(words)}<kbd aria-hidden="true">{key}</kbd></button>'
        )
    return "".join(buttons)
