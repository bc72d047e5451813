"""Starting and steering runs from a page. The work happens in the headless runner's process."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from wardround import providers, studies
from wardround.errors import WardroundError
from wardround.runner import live
from wardround.store.records.run import Spec
from wardround.store.runs import Run
from wardround.ui import page, text

_SOURCES = {
    "local": "Built in (no key)",
    "ollama": "Ollama",
    "openai": "OpenAI or compatible",
    "anthropic": "Anthropic",
}
LOCAL_NOTE = (
    "The built-in model is tiny: it shows the workflow, scores near chance and is no judge. "
    "It downloads 705 MB the first time."
)


def start(spec: Spec, args: Callable[[Run], Sequence[str]] | None = None) -> None:
    """Create the run, start it and go to Live. Bad input is shown where the form is."""
    with page.errors():
        with st.spinner("Starting the run"):
            run = studies.create(spec, check_keys=True)
            studies.launch(run, args(run) if args else None)
        watch(run)


def watch(run: Run) -> NoReturn:
    st.switch_page("pages/live.py", query_params={"run": run.id})


def upload(file: UploadedFile) -> Path:
    """An upload as a file that lasts as long as the app. A run keeps its own copy."""
    content = file.getbuffer()
    name = Path(file.name.replace("\\", "/")).name.lstrip(".") or "upload"
    path = Path(_uploads().name, hashlib.sha256(content).hexdigest()[:16], name)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return path


@cache
def _uploads() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="wardround-uploads-")


def model_input(label: str, key: str, *, none: str | None = None, local: bool = True) -> str | None:
    """A model's name, or None while there is none. `none` words the choice of no model.

    Not for use inside `st.form`, as it redraws when the source changes.
    """
    sources = ({"": none} if none else {}) | {
        source: words for source, words in _SOURCES.items() if local or source != "local"
    }
    left, right = st.columns(2)
    source: str = left.selectbox(
        label, list(sources), format_func=lambda name: sources[name], key=f"{key}-source"
    )
    if source == "local":
        st.caption(LOCAL_NOTE)
    if source in ("", "local"):
        return source or None
    name = right.text_input("Model name", key=f"{key}-name", placeholder="As its provider has it")
    model = f"{source}/{name.strip().removeprefix(f'{source}/')}"
    with page.errors():
        _ask_for_key(model, key)
        where = "another machine" if providers.is_remote(f"{model}any") else "this machine"
        host = providers.addresses.host_of(providers.file_of(f"{source}/any"))
        st.caption(text.escape(f"Prompts go to {host}, on {where}."))
    return model if name.strip() else None


def _ask_for_key(model: str, key: str) -> None:
    variable = f"{model.partition('/')[0].upper()}_API_KEY"
    widget = f"{key}-{variable}"
    try:
        providers.check_key(f"{model}any")
        if widget not in st.session_state:  # A key typed here stays open to correction.
            return
    except WardroundError:
        pass
    note = "Kept in memory until the app ends, and never saved."
    if typed := st.text_input(variable, type="password", key=widget, help=note).strip():
        os.environ[variable] = typed  # The runner's process inherits it.


def controls(run: Run) -> None:
    """The run's status and progress, with Pause and Stop, or Resume."""
    status, reason = run.state()
    if status == "running":
        _while_running(run)
        return
    if status == "done" and not reason:
        return
    notice = st.info if status == "paused" else st.warning
    heading = "Finished with errors" if status == "done" else status.capitalize()
    notice(f"**{heading}.** {text.escape(reason)}")
    if status != "damaged" and not run.shipped:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            flags = _cap_flags(run) if status == "stopped" and run.spec.max_cost else []
            resume_button(run, flags)


def resume_button(run: Run, flags: Sequence[str] = ()) -> None:
    if st.button("Resume", key=f"resume-{run.id}", type="primary", icon=":material/play_arrow:"):
        with page.errors():
            with st.spinner("Resuming"):
                studies.launch(run, ["resume", run.id, *flags])
            watch(run)


def _cap_flags(run: Run) -> list[str]:
    cap = st.number_input("New cost cap, US$", min_value=0.01, value=None, width=200)
    if st.checkbox("No cap"):
        return ["--no-max-cost"]
    return ["--max-cost", str(cap)] if cap else []


def _while_running(run: Run) -> None:
    now = live.progress(run) or live.Progress(note="Starting.")
    total = run.started.trials
    parts = [f"{now.finished:,} of {total:,} finished"]
    parts += [f"{now.errored:,} errored"] * bool(now.errored)
    parts += [f"${now.cost:.2f} so far"] * bool(now.cost) + [now.note] * bool(now.note)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        share = min(1, (now.finished + now.errored) / max(1, total))
        st.progress(share, text.escape(" · ".join(parts)))
        if st.button("Pause", icon=":material/pause:", help="Calls under way finish first."):
            studies.request_stop(run, "paused")
            st.toast("Pausing once the calls under way have finished.")
        if st.button("Stop", icon=":material/stop:", help="Ends now. The run can be resumed."):
            studies.request_stop(run, "stopped")
