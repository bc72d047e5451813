"""How every page begins, fails and chooses a run."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from wardround import studies
from wardround.errors import WardroundError
from wardround.store.runs import Run, Unreadable, all_runs
from wardround.ui import access, fixes, text

ICON = "🩺"
_HISTORY = Path(__file__).with_name("history.js").read_text("utf-8")


def start(title: str, about: str = "") -> None:
    """The first call of an owner's page. A deep link skips `app.py`, so the check is here."""
    access.require_owner()
    frame(title)
    st.title(title, anchor=False)
    if about:
        st.caption(about)


def frame(title: str) -> None:
    """The layout and styles alone, for a page that checks the role and draws its own title."""
    st.set_page_config(page_title=f"{title} · Wardround", page_icon=ICON, layout="wide")
    st.html(text.STYLE)
    _run_script(_HISTORY)
    if st.context.theme.type == "dark":  # A dialog is outside the element that has the theme.
        st.html('<style>[role="dialog"] { color-scheme: dark; }</style>')


def from_the_top() -> None:
    """For a page that a button leads to: Streamlit keeps the scrolling of the button's page."""
    _run_script("""document.querySelector('[data-testid="stMain"]').scrollTo(0, 0);""")


def _run_script(script: str) -> None:
    hidden = "<style>.stElementContainer:has(.wr-script) { display: none; }</style>"
    body = f'<span class="wr-script"></span><script>{script}</script>{hidden}'
    st.html(body, unsafe_allow_javascript=True)


@contextmanager
def errors() -> Iterator[None]:
    """Show an error as its sentence, and go on with the rest of the page."""
    try:
        yield
    except WardroundError as error:
        show_error(error)
    except OSError as error:
        problem = f"{error.strerror or error} ({error.filename}); check the disk and the folder."
        show_error(WardroundError(problem))


def show_error(error: WardroundError) -> None:
    fixes.show(error, partial(st.error, icon=":material/error:"))


def pick_run(kind: str | None = None, label: str = "Run", *, screens: bool = True) -> Run:
    """A chooser whose choice lives in the URL. Where the URL names no run, it is the one that
    this tab last showed. With no run at all, says what to do and stops."""
    runs = {run.id: run for run in all_runs() if _readable(run) and kind in (None, run.kind)}
    runs = {
        name: run for name, run in runs.items() if screens or not getattr(run.spec, "log", None)
    }
    if not runs:
        st.info(f"There is no {kind or 'stored'} run yet.")
        st.page_link("pages/launch.py", label="Start one", icon=":material/play_arrow:")
        st.stop()
    wanted = st.query_params.get("run")
    if wanted and wanted not in runs:
        st.warning(text.escape(f"This page cannot show the run {wanted}; here is the newest."))
    last = st.session_state.setdefault("last-runs", {})
    chosen = wanted or last.get(kind)
    run = runs[chosen if chosen in runs else next(iter(runs))]
    last[None] = last[run.kind] = run.id
    names = {name: caption(one) for name, one in runs.items()}
    choose(label, names, run.id, f"run-{kind}", lambda new: st.query_params.from_dict({"run": new}))
    place = st.query_params.to_dict() if wanted in (None, run.id) else {}
    st.query_params.from_dict(place | {"run": run.id})
    return run


def choose(
    label: str,
    options: Mapping[str, str],
    current: str,
    key: str,
    open: Callable[[str], None],
    **more: Any,
) -> None:
    """A list that shows what the URL says. `open` is given another choice, to put in the URL.

    A browser that lags sends back what it last showed, which must not pass for a choice. So each
    value has a list of its own, and only a change in that list counts.
    """
    key = f"choose-{key}-{current}"

    def changed() -> None:
        if (chosen := st.session_state.get(key, current)) != current:
            open(chosen)

    place = list(options).index(current)
    st.selectbox(label, list(options), place, options.__getitem__, key, on_change=changed, **more)


def caption(run: Run) -> str:
    title = studies.title(run)
    if run.started.parent:
        title = f"{_fork_name(run)} · {title}"
    if run.shipped:
        return title
    return f"{title} · {run.started.at.astimezone():%d %b %H:%M:%S} · {run.id[-6:]}"


def _fork_name(run: Run) -> str:
    from wardround.dialogues.steering import fork_name

    try:
        return f"Fork of {fork_name(run)}" if run.kind == "dialogue" else "Fork"
    except Unreadable:
        return "Fork"


def _readable(run: Run) -> bool:
    try:
        return bool(run.started)
    except Unreadable:
        return False
