"""Keeping to a model's `requests_per_minute`, across all the threads of a process."""

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Self

_stopwatch: ContextVar["Stopwatch | None"] = ContextVar("stopwatch", default=None)


class Stopwatch:
    """Times one call, less its waits for a turn. It waits with `sleep`, which a stop can end."""

    def __init__(self, sleep: Callable[[float], None]) -> None:
        self._sleep = sleep
        self.seconds = 0.0

    def __enter__(self) -> Self:
        self._token = _stopwatch.set(self)
        self._began = time.monotonic()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = max(0, time.monotonic() - self._began)
        _stopwatch.reset(self._token)

    def wait(self, seconds: float) -> None:
        self._sleep(seconds)
        self._began += seconds


class Pacer:
    def __init__(self, per_minute: float) -> None:
        self._gap = 60 / per_minute
        self._next = 0.0
        self._guard = threading.Lock()

    def wait_for_turn(self) -> None:
        with self._guard:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._gap
        watch = _stopwatch.get()
        (watch.wait if watch else time.sleep)(turn - now)
