"""How a run is told to stop, from inside its process or from another."""

import threading
from typing import Literal

from wardround.paths import replacing
from wardround.store.runs import Run

Halt = Literal["paused", "stopped"]


class Halted(BaseException):
    """Unwinds a trial when the run stops. Not an Exception, so that no study swallows it."""


class Stop:
    """Once set, no call begins. Calls under way finish, unless it was set with `now`."""

    def __init__(self) -> None:
        self._set = threading.Event()
        self._guard = threading.Lock()
        self.now = False
        self.status: Halt = "stopped"
        self.cause: BaseException | None = None

    def set(self, cause: BaseException, status: Halt = "stopped", *, now: bool = False) -> None:
        with self._guard:
            if self.cause is None:  # The first cause is the one to tell.
                self.cause, self.status = cause, status
            self.now |= now
            self._set.set()

    def check(self) -> None:
        if self._set.is_set():
            raise Halted

    def sleep(self, seconds: float) -> None:
        if self._set.wait(max(0, seconds)):
            raise Halted


def request_stop(run: Run, status: Halt) -> None:
    """Ask the run's process to end. A pause lets the calls under way finish; a stop does not."""
    with replacing(run.folder / "stop") as draft:
        draft.write_text(status)


def take_request(run: Run) -> Halt | None:
    path = run.folder / "stop"
    try:
        word = path.read_text()
    except FileNotFoundError:
        return None
    path.unlink(missing_ok=True)
    return "paused" if word == "paused" else "stopped"
