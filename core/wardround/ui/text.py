"""Showing text from users and models as it was typed.

Most of Streamlit reads its text as Markdown: it fetches images, and takes `$` for mathematics.
"""

import html
import re
from collections.abc import Collection, Sequence

import streamlit as st

from wardround.display import worddiff
from wardround.store.records.base import Outcome

STYLE = """<style>
.wr-text { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.55; }
.wr-box { padding: .6rem .85rem; border-radius: .4rem; background: rgba(128, 140, 150, .11); }
.wr-text ins { background: rgba(230, 159, 0, .28); text-decoration: underline 2px #E69F00; }
.wr-text del { opacity: .7; text-decoration: line-through 2px; }
.wr-table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: .9rem; }
.wr-table th, .wr-table td { padding: .35rem 1.3rem .35rem .5rem; text-align: left;
  vertical-align: top; white-space: pre-line; border-bottom: 1px solid rgba(128, 140, 150, .3); }
.wr-table thead th { font-weight: 600; }
.wr-table tbody th { font-weight: 400; }
.wr-table .wr-marked { background: rgba(213, 94, 0, .18); font-weight: 700; }
@media (max-width: 1000px) {
  .stColumn:has(.stVegaLiteChart, .stDataFrame, .stButtonGroup) { min-width: 100% !important; }
}
</style>"""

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
    _block(html.escape(text), box)


def diff(before: str, after: str, *, box: bool = False) -> None:
    """`after`, with additions underlined and removals struck through."""
    _block(worddiff.as_html(before, after), box)


def table(
    head: Sequence[str],
    rows: Sequence[Sequence[object]],
    marked: Collection[tuple[int, int]] = (),
) -> None:
    """Real text, unlike a data frame's canvas, so that it can be pasted into a paper. Each row
    begins with its heading. `marked` holds the (row, column) of cells that stand out."""

    def cell(row: int, column: int) -> str:
        tag, look = "td" if column else "th", "wr-marked" * ((row, column) in marked)
        return f'<{tag} class="{look}">{html.escape(str(rows[row][column]))}</{tag}>'

    top = "".join(f"<th>{html.escape(name)}</th>" for name in head)
    body = "".join(
        f"<tr>{''.join(cell(row, column) for column in range(len(head)))}</tr>"
        for row in range(len(rows))
    )
    whole = f'<table class="wr-table"><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table>'
    st.html(f'<div style="overflow-x: auto">{whole}</div>')


def escape(text: str) -> str:
    """One line that is safe where only Markdown is taken: a label, a heading or a notice."""
    joined = _REWRITTEN.sub("\u2060", " ".join(text.split()))  # A joiner has no width.
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def badge(outcome: Outcome | str) -> str:
    """Markdown for an outcome, with an icon and a word as well as a colour."""
    colour, icon = _OUTCOMES.get(outcome, ("gray", "circle"))
    return f":{colour}-badge[:material/{icon}: {escape(outcome.capitalize())}]"


def _block(markup: str, box: bool) -> None:
    st.html(f'<div class="wr-text{" wr-box" * box}">{markup}</div>')
