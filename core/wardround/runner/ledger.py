"""The writing end of a run's journal, which knows where each trial stands."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from wardround.errors import WardroundError
from wardround.runner.stopping import Halted
from wardround.store.journal import Journal, JournalBusy
from wardround.store.records.base import Errored, Finished, Replied, Role
from wardround.store.records.run import Ended, Entry, Event, Line, Resumed, Started
from wardround.store.runs import History, Run


def now() -> datetime:
    return datetime.now(UTC)


class Ledger:
    def __init__(self, run: Run, journal: Journal) -> None:
        self.journal = journal
        self.finished: set[str] = set()
        self.errors: dict[str, WardroundError] = {}
        """The trials that a failed call has left waiting since this ledger was opened."""
        self.cost = 0.0
        self.answered: set[Role] = set()
        """The roles in which a call has ever got a reply."""
        self.unpriced: set[str] = set()
        """Models with a call whose cost is unknown."""
        self._going: dict[str, History] = {}
        self._guard = threading.Lock()
        self._open = True
        self.overrides: dict[str, float | None] = {}
        """The runner's settings, as earlier resumptions changed them."""
        self.model_files = dict(run.spec.model_files)
        """As earlier resumptions corrected them."""
        self.fingerprints = dict(run.started.fingerprints)
        self.begun = False
        self.last_mark = ""
        inherited = run.started.parent.events if run.started.parent else 0
        for history in run.gather(self._noting_marks(run)):
            for event in history.events[inherited:]:
                self._count(event)
            if history.finished:
                self.finished.add(history.trial)
            else:
                self._going[history.trial] = history

    def _noting_marks(self, run: Run) -> Iterator[tuple[Line, int]]:
        for line, end in run.lines():
            self.begun = not isinstance(line, Started)
            self.last_mark = line.status if isinstance(line, Ended) else ""
            if isinstance(line, Resumed):
                self.overrides = line.overrides
                self.model_files |= line.model_files
                self.fingerprints |= line.fingerprints
            yield line, end

    def history(self, trial: str) -> list[Event]:
        return self._going[trial].events if trial in self._going else []

    def record(self, trial: str, event: Event) -> None:
        with self._guard:
            if not self._open:
                raise Halted
            entries = self._going.setdefault(trial, History(trial, [])).entries
            entry = Entry(trial=trial, seq=len(entries), at=now(), event=event)
            self.journal.append(entry, sync=False)  # The runner syncs on every tick.
            entries.append(entry)
            self._count(event)
            if isinstance(event, Errored):
                self.errors[trial] = event.as_error(event.message)
            elif isinstance(event, Finished):
                self.finished.add(trial)
                del self._going[trial]

    def seal(self) -> None:
        """Refuse events from threads that were left behind in a call."""
        with self._guard:
            self._open = False

    def _count(self, event: Event) -> None:
        if isinstance(event, Replied):
            self.answered.add(event.role)
            self.cost += event.reply.cost or 0
            if event.reply.cost is None:
                self.unpriced.add(event.model)


@contextmanager
def open_ledger(run: Run) -> Iterator[Ledger]:
    """Holds the run's lock, so that two runners can never take one trial."""
    _ = run.started  # Never repair a journal of a format that is not ours.
    try:
        journal = Journal(run.journal, wait=1)
    except JournalBusy:
        raise WardroundError(
            f"Run {run.id} is already running in another process; wait for it, or stop it first."
        ) from None
    with journal:
        yield Ledger(run, journal)
        journal.sync()
        run.note_sound()
