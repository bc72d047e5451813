"""Starting the headless runner as a process that outlives the app."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from wardround import paths
from wardround.errors import WardroundError
from wardround.store import journal
from wardround.store.runs import Run

_STARTUP_SECONDS = 60


def launch(run: Run, args: Sequence[str] | None = None) -> None:
    """Start `wardround resume RUN`, or other arguments, and wait until it has taken the run."""
    log = run.folder / "runner.log"
    size = run.journal.stat().st_size
    with log.open("wb") as file:
        process = subprocess.Popen(
            # -P keeps files in the working folder from standing in for modules.
            [sys.executable, "-P", "-m", "wardround", *(args or ("resume", run.id))],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=file,
            env=os.environ | {"WARDROUND_SESSIONS": str(paths.sessions())},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    deadline = time.monotonic() + _STARTUP_SECONDS
    while process.returncode is None and time.monotonic() < deadline:
        if journal.is_being_written(run.journal):
            return
        time.sleep(0.05)
    if process.returncode and run.journal.stat().st_size == size:
        said = log.read_text(errors="replace").strip().splitlines() or ["it gave no reason."]
        raise WardroundError(f"The runner did not start: {said[-1].removeprefix('wardround: ')}")
