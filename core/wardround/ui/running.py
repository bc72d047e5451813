"""Starting and steering runs from a page. The work happens in the headless runner's process."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import streamlit as st

from wardround import studies
from wardround.errors import WardroundError
from wardround.runner import live
from wardround.store.records.run import Spec
from wardround.store.runs import Run
from wardround.ui import fixes, page, text
from wardround.ui.models import keys, sending
from wardround.ui.models.picker import LOCAL_NOTE as LOCAL_NOTE
from wardround.ui.models.picker import model_input as model_input
from wardround.ui.uploads import remembered_upload as remembered_upload
from wardround.ui.uploads import upload as upload

T = TypeVar("T")

_CONSENT = "--send-data"
_SAME_CLICK = 3
"""Seconds after an action within which asking for it again is taken for impatience."""

# Streamlit answers a second click by abandoning the first one's script, wherever it has got to.
# So the second click must not leave the browser.
_ONE_CLICK = """<span class="wr-once"></span><script>
if (!window.wardroundOnce) {
  const last = window.wardroundOnce = {};
  document.addEventListener("input", () => { last.button = null; }, true);
  document.addEventListener("click", (click) => {
    const box = click.target.closest("button")?.closest('[class*="st-key-once-"]');
    const button = box && [...box.classList].find((name) => name.startsWith("st-key-once-"));
    if (button && button === last.button && click.timeStamp - last.time < 1000) {
      click.stopImmediatePropagation();
      click.preventDefault();
    } else {
      Object.assign(last, { button, time: click.timeStamp });
    }
  }, true);
}
</script><style>.stElementContainer:has(.wr-once) { display: none; }</style>"""


@dataclass
class _LastAction:
    """What a browser tab did last. Two of its scripts can be running at once."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    name: str = ""
    result: Any = None
    ended: float = 0


def start_button(
    label: str,
    key: str,
    *,
    icon: str | None = ":material/play_arrow:",
    primary: bool = True,
    **options: Any,
) -> bool:
    """A button on which a double click is one click."""
    with st.container(key=f"once-{key}", width="content"):
        st.html(_ONE_CLICK, unsafe_allow_javascript=True)
        look: Any = "primary" if primary else "secondary"
        return st.button(label, key=key, icon=icon, type=look, **options)


def once(name: str, action: Callable[[], T]) -> T:
    """Carry out `action`, which must draw nothing. If this tab is doing the action of that name,
    or has just done it, return that one's result instead."""
    last: _LastAction = st.session_state.setdefault("last-action", _LastAction())
    with last.lock:
        if name != last.name or time.monotonic() - last.ended > _SAME_CLICK:
            last.result = action()
            last.name, last.ended = name, time.monotonic()
        return last.result


def begin(spec: Spec, args: Callable[[Run], Sequence[str]] | None = None) -> Run:
    """Create the run and start it, once, however often the button was pressed."""

    def create_and_launch() -> Run:
        run = studies.create(spec, check_keys=True)
        studies.launch(run, args(run) if args else None)
        return run

    with st.spinner("Starting the run"):
        return once(f"{spec!r} {bool(args)}", create_and_launch)


def start(spec: Spec, args: Callable[[Run], Sequence[str]] | None = None) -> None:
    """Begin the run and go to Live. Bad input is shown where the form is."""
    with page.errors():
        watch(begin(spec, args))


def watch(run: Run) -> NoReturn:
    st.switch_page("pages/live.py", query_params={"run": run.id})


def controls(run: Run) -> None:
    """The run's status and progress, with Pause and Stop, or Resume."""
    status, why = run.ending()
    if status == "running":
        _while_running(run)
        return
    if status == "done" and (run.settled or not why.problem):
        return
    notice = st.info if status == "paused" else st.warning
    heading = "Finished with errors" if status == "done" else status.capitalize()
    fixes.show(why, notice, f"**{heading}.** ")
    if status != "damaged" and not run.shipped:
        keys.for_run(run)
        elsewhere = sending.judges_elsewhere(run)
        agreed = sending.agreed(elsewhere, run.id)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            flags = _cap_flags(run) if status == "stopped" and run.spec.max_cost else []
            flags += _limit_flags(why) + [_CONSENT] * agreed
            resume_button(run, flags, disabled=bool(elsewhere) and not agreed)


def resume_button(run: Run, flags: Sequence[str] = (), *, disabled: bool = False) -> None:
    if start_button("Resume", f"resume-{run.id}", disabled=disabled):
        with page.errors():
            if _CONSENT not in flags and sending.judges_elsewhere(run):
                watch(run)  # Live asks for it.
            studies.check_keys(run)
            with st.spinner("Resuming"):
                if run.status != "running":
                    studies.launch(run, ["resume", run.id, *flags])
            watch(run)


def _cap_flags(run: Run) -> list[str]:
    cap = st.number_input("New cost cap, US$", min_value=0.01, value=None, width=200)
    if st.checkbox("No cap"):
        return ["--no-max-cost"]
    return ["--max-cost", str(cap)] if cap else []


def _limit_flags(why: WardroundError) -> list[str]:
    """A field for each limit that the run is said to have met."""
    limits = {
        "timeout": ("Seconds for a call", 1, 86_400),
        "context": ("Context, in tokens", 64, None),
    }
    flags = []
    for name, (label, least, most) in limits.items():
        met = name in why.fix.names if why.fix else f"--{name}" in why.problem  # An old journal.
        if met and (value := st.number_input(label, least, most, None, width=200)):
            flags += [f"--{name}", str(value)]
    return flags


def _while_running(run: Run) -> None:
    now = live.progress(run) or live.LiveProgress(note="Starting.")
    total = run.started.trials
    parts = [f"{now.finished:,} of {total:,} finished"]
    if now.errored:
        parts.append(f"{now.errored:,} errored")
    if now.cost:
        parts.append(f"${now.cost:.2f} so far")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        share = min(1, (now.finished + now.errored) / max(1, total))
        st.progress(share, text.escape(" · ".join(parts)))
        if st.button(
            "Pausing" if now.halting else "Pause",
            key=f"pause-{run.id}",
            icon=":material/pause:",
            help="Calls under way finish first.",
            disabled=now.halting,
        ):
            studies.request_stop(run, "paused")
        if st.button("Stop", icon=":material/stop:", help="Ends now. The run can be resumed."):
            studies.request_stop(run, "stopped")
    note = st.empty()  # Always there, so that what follows keeps its place.
    if now.note:
        note.caption(f":material/hourglass_top: {text.escape(now.note)}")
