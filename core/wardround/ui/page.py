"""How every page begins, fails and chooses a run."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from wardround import studies
from wardround.errors import WardroundError
from wardround.store.runs import Run, Unreadable, all_runs
from wardround.ui import access, advice, text

ICON = "🩺"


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


@contextmanager
def errors() -> Iterator[None]:
    """Show an error as its sentence, and go on with the rest of the page."""
    try:
        yield
    except WardroundError as error:
        st.error(text.escape(advice.for_app(str(error))), icon=":material/error:")
    except OSError as error:
        problem = f"{error.strerror or error} ({error.filename}); check the disk and the folder."
        st.error(text.escape(problem), icon=":material/error:")


def pick_run(kind: str | None = None, label: str = "Run") -> Run:
    """A chooser whose choice lives in the URL. With no run, says what to do and stops."""
    runs = {run.id: run for run in all_runs() if _readable(run) and kind in (None, run.kind)}
    wanted = st.query_params.get("run")
    if not runs:
        st.info(f"There is no {kind or 'stored'} run yet.")
        st.page_link("pages/launch.py", label="Start one", icon=":material/play_arrow:")
        st.stop()
    if wanted and wanted not in runs:
        st.warning(text.escape(f"This page cannot show the run {wanted}; here is the newest."))
    key = f"pick-run-{kind}"
    st.session_state[key] = wanted if wanted in runs else next(iter(runs))
    chosen = st.selectbox(
        label,
        list(runs),
        format_func=lambda name: caption(runs[name]),
        key=key,
        on_change=lambda: st.query_params.update(run=st.session_state[key]),
    )
    if wanted != chosen:
        st.query_params["run"] = chosen
    return runs[chosen]


def caption(run: Run) -> str:
    title = f"{'Fork of ' * bool(run.started.parent)}{studies.title(run)}"
    if run.shipped:
        return title
    return f"{title} · {run.started.at.astimezone():%d %b %H:%M:%S} · {run.id[-6:]}"


def _readable(run: Run) -> bool:
    try:
        return bool(run.started)
    except Unreadable:
        return False
