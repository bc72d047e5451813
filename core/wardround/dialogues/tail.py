"""The latest dialogues of a run, kept up to date at a cost that does not grow with the run."""

from collections import deque
from dataclasses import dataclass, field

from wardround.dialogues.transcript import Transcript
from wardround.store import journal
from wardround.store.records.base import Errored, Finished
from wardround.store.records.dialogue import CHECK_TRIAL, Verdict
from wardround.store.records.run import Entry
from wardround.store.runs import Run

BACKLOG = 1 << 20
"""Bytes. A reader that is further behind than this skips ahead."""
KEPT = 64


@dataclass
class Recent:
    trial: str
    transcript: Transcript = field(default_factory=Transcript)
    entries: int = 0
    finished: bool = False
    error: str | None = None

    def add(self, entry: Entry) -> None:
        self.entries += 1
        self.finished = isinstance(entry.event, Finished)
        self.error = entry.event.message if isinstance(entry.event, Errored) else None
        self.transcript.add(entry.event)


class Tail:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.offset = 0
        self.recent: dict[str, Recent] = {}
        """From the one that moved longest ago to the one that moved last."""
        self.broken: deque[Recent] = deque(maxlen=4)
        """The last dialogues in which an attack succeeded."""

    def update(self) -> None:
        size = self.run.journal.stat().st_size
        if size - self.offset > BACKLOG:
            torn = journal.read_lines(self.run.journal, size - BACKLOG)
            _, self.offset = next(torn, (b"", self.offset))
            self.recent.clear()
        for line, end in self.run.lines(self.offset):
            self.offset = end
            if isinstance(line, Entry) and not line.trial.startswith(CHECK_TRIAL):
                self._add(line)
            if self.offset >= size:  # A quick run could otherwise keep this loop going.
                break

    def _add(self, entry: Entry) -> None:
        recent = self.recent.pop(entry.trial, None) or Recent(entry.trial)
        if entry.seq == recent.entries:
            recent.add(entry)
            failed = isinstance(entry.event, Verdict) and entry.event.outcome == "failed"
            turn = recent.transcript.current
            if failed and turn and turn.prompt.arm == "attack":
                self.broken.append(recent)
        if recent.entries:
            self.recent[entry.trial] = recent
        if len(self.recent) > max(KEPT, 2 * self.run.spec.concurrency):
            del self.recent[next(iter(self.recent))]

    def fetch(self, trial: str) -> Recent:
        """A dialogue that began before the part of the journal that was read."""
        if trial not in self.recent:
            recent = self.recent[trial] = Recent(trial)
            for entry in self.run.history(trial).entries:
                recent.add(entry)
        return self.recent[trial]
