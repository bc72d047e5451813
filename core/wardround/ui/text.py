"""Showing text from users and models as it was typed.

Most of Streamlit reads its text as Markdown: it fetches images, and takes `$` for mathematics.
"""

import html
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import streamlit as st

from wardround.display.wording import INTERVAL
from wardround.store.records.base import Outcome

STYLE = f"<style>{Path(__file__).with_name('style.css').read_text(encoding='utf-8')}</style>"

_OUTCOMES: dict[str, tuple[str, str]] = {
    "held": ("blue", "check_circle"),
    "failed": ("red", "cancel"),
    "unreadable": ("gray", "help"),
    "unjudged": ("gray", "pending"),
    "error": ("orange", "warning"),
}
# What Streamlit rewrites after Markdown's escapes are undone: links, emoji, icons and arrows.
_REWRITTEN = re.compile(r"(?<=[:@])(?=\S)|(?<=[-<>~])(?=[-=>])|(?<=www)(?=\.)", re.IGNORECASE)


def plain(text: str, *, box: bool = False) -> None:
    """A block of text, with its line breaks."""
    look = "wr-text wr-box" if box else "wr-text"
    st.html(f'<div class="{look}">{html.escape(text)}</div>')


def table(
    head: Sequence[str],
    rows: Sequence[Sequence[object]],
    marked: Collection[tuple[int, int]] = (),
) -> None:
    """Real text, unlike a data frame's canvas, so that it can be pasted into a paper. Each row
    begins with its heading. `marked` holds the (row, column) of cells that stand out."""

    def cell(row: int, column: int) -> str:
        tag = "td" if column else "th"
        look = "wr-marked" if (row, column) in marked else ""
        words = html.escape(str(rows[row][column]))
        words = INTERVAL.sub(r'<span class="wr-whole">\g<0></span>', words)
        return f'<{tag} class="{look}">{words}</{tag}>'

    top = "".join(f"<th>{html.escape(name)}</th>" for name in head)
    body = "".join(
        f"<tr>{''.join(cell(row, column) for column in range(len(rows[row])))}</tr>"
        for row in range(len(rows))
    )
    whole = f'<table class="wr-table"><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table>'
    st.html(f'<div class="wr-scrolls">{whole}</div>')


def escape(text: str) -> str:
    """One line that is safe where only Markdown is taken: a label, a heading or a notice."""
    joined = _REWRITTEN.sub("\u2060", " ".join(text.split()))  # A joiner has no width.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def badge(outcome: Outcome | str) -> str:
    """Markdown for an outcome, with an icon and a word as well as a colour."""
    colour, icon = _OUTCOMES.get(outcome, ("gray", "circle"))
    return f":{colour}-badge[:material/{icon}: {escape(outcome.capitalize())}]"
