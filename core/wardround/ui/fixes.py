"""An error in the app's words: its fix names a field, or links to the page that has one."""

from collections.abc import Callable

import streamlit as st

from wardround.errors import Fix, WardroundError, sentence
from wardround.ui import advice, text

_SETTINGS = {
    "timeout": "the seconds for a call",
    "max_cost": "cap",
    "no_max_cost": "“No cap”",
    "context": "context",
    "map": "the levels of the scale",
    "budget": "the number of calls",
    "send_data": "your consent",
    "positive_class": "“The model's name for the outcome”",
    "data": "one table of patients",
    "train": "a training table",
    "test": "a test table",
}
_MODEL_FIELDS = {
    "url": "its address",
    "key": "its API key",
    "ca_bundle": "the certificate",
    "body": "its request",
    "reply": "the path of the reply",
    "session.id": "the path of the session's id",
    "oauth": "its client id and secret",
    "oauth.url": "the address of its token service",
    "oauth.scope": "its scope",
}
_PAGES = {
    "runs": "Home",
    "fork": "Rounds",
    "adjudicate": "Samples",
    "screen": "Screen",
    "export": "Share",
}
"""By the first word of the command that does the same."""


def words(error: WardroundError) -> str:
    if not (fix := error.fix):
        return advice.for_app(error.problem)
    if fix.kind == "command" and "{}" in fix.action and not _page(fix):
        return str(error)
    names = list(dict.fromkeys(_label(fix, name) for name in fix.names))
    return sentence(error.problem, fix.worded(names))


def show(error: WardroundError, notice: Callable[[str], object] = st.error, lead: str = "") -> None:
    """`lead` is Markdown."""
    notice(lead + text.escape(words(error)))
    link(error.fix)


def link(fix: Fix | None) -> None:
    if fix and (page := _page(fix)):
        st.page_link(
            f"pages/{page.lower()}.py",
            label=text.escape(f"Open {fix.model} on {page}" if fix.model else f"Open {page}"),
            icon=":material/arrow_forward:",
            query_params={"model": fix.model} if fix.model else None,
        )


def _page(fix: Fix) -> str | None:
    if fix.kind == "model_field":
        from wardround.providers import catalog

        return "Models" if fix.model in catalog.saved() else None
    return _PAGES.get(fix.names[0].partition(" ")[0]) if fix.kind == "command" else None


def _label(fix: Fix, name: str) -> str:
    if fix.kind == "variable":
        return "its address" if name.endswith(("_URL", "_HOST")) else "the API key"
    if fix.kind == "command":
        return f"the {_page(fix)} page"
    known = _SETTINGS if fix.kind == "setting" else _MODEL_FIELDS
    return known.get(name) or f"“{name.replace('_', ' ')}”"
