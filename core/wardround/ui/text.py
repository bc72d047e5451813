"""Showing text from users and models as it was typed.

Most of Streamlit reads its text as Markdown: it fetches images, and takes `$` for mathematics.
"""

import html
import re

import streamlit as st

from wardround import worddiff
from wardround.records.base import Outcome

STYLE = """<style>
.wr-text { white-space: pre-wrap; overflow-wrap: anywhere; line-height: 1.55; }
.wr-box { padding: .6rem .85rem; border-radius: .4rem; background: rgba(128, 140, 150, .11); }
.wr-text ins { background: rgba(230, 159, 0, .28); text-decoration: underline 2px #E69F00; }
.wr-text del { opacity: .7; text-decoration: line-through 2px; }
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
