"""Finding runs and reading their journals."""

import json
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from wardround import paths
from wardround.errors import BadInput, Fix, WardroundError
from wardround.store import journal
from wardround.store.records.run import FORMAT, SETTLED, Ended, Entry, Event, Line, Spec, Started

Status = Literal["running", "done", "paused", "stopped", "interrupted", "damaged"]
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


class Unreadable(WardroundError):
    """A journal is damaged, or was written by a later release."""


@dataclass(frozen=True)
class History:
    """What has happened in one trial."""

    trial: str
    entries: list[Entry]

    @property
    def events(self) -> list[Event]:
        """What the study yielded, in order: the same whether or not calls failed on the way."""
        return [e.event for e in self.entries if e.event.kind not in ("errored", "finished")]

    @property
    def finished(self) -> bool:
        return bool(self.entries) and self.entries[-1].event.kind == "finished"

    @property
    def error(self) -> str | None:
        """Why the trial is waiting for `resume`, if it is."""
        last = self.entries[-1].event if self.entries else None
        return last.message if last and last.kind == "errored" else None

    @property
    def failure(self) -> WardroundError | None:
        """That error, with its fix."""
        last = self.entries[-1].event if self.entries else None
        return last.as_error(last.message) if last and last.kind == "errored" else None


@cache
def _line_parser() -> Callable[[bytes], Line]:
    return TypeAdapter(Line).validator.validate_json


@dataclass(frozen=True)
class Run:
    """A run's folder. Reading never blocks, and never disturbs, a runner that is writing."""

    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def inputs(self) -> Path:
        """Copies of the files that the run was given, so that it resumes without them."""
        return self.folder / "inputs"

    @property
    def shipped(self) -> bool:
        return self.folder.parent == paths.EXAMPLES

    @property
    def part_of(self) -> "Run | None":
        """For a gate's further replies, the gate's own run."""
        whole = Run(self.folder.parent.parent)
        return whole if whole.journal.is_file() else None

    @cached_property
    def started(self) -> Started:
        text, _ = next(journal.read_lines(self.journal), (b"", 0))
        try:
            version = json.loads(text)["format"]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise self._damaged(0) from None
        if isinstance(version, int) and version > FORMAT:
            raise Unreadable(
                f"Run {self.id} is stored in format {version} and this release reads up to "
                f"format {FORMAT}; upgrade Wardround to open it."
            )
        line = self._parse(text, 0)
        if not isinstance(line, Started):
            raise self._damaged(0)
        return line

    @property
    def spec(self) -> Spec:
        return self.started.spec

    @property
    def kind(self) -> str:
        return self.spec.kind

    def state(self) -> tuple[Status, str]:
        """The status, and the reason when the run did not simply finish."""
        try:
            _ = self.started
            if journal.is_being_written(self.journal):
                return "running", ""
            text = journal.last_line(self.journal)
            last = self._parse(text, self.journal.stat().st_size - len(text))
        except Unreadable as error:
            return "damaged", str(error)
        if isinstance(last, Ended):
            # Release 0.2.0 journalled a settled gate as paused.
            return "done" if last.reason == SETTLED else last.status, last.reason
        return "interrupted", "The runner's process ended before the run did."

    def damage(self) -> str | None:
        """What is wrong with the journal, if anything. Reads it only if it has changed since it
        was last known to be sound."""
        stamp = self._stamp()
        with suppress(OSError):
            if self._sound_file.read_bytes() == stamp:
                return None
        try:
            deque(self.histories(), maxlen=0)
        except Unreadable as error:
            return str(error)
        self.note_sound(stamp)
        return None

    def ending(self) -> tuple[Status, WardroundError]:
        """As `state`, with the reason's fix."""
        status, reason = self.state()
        if reason and status in ("done", "paused", "stopped"):
            last = self._parse(journal.last_line(self.journal), 0)
            if isinstance(last, Ended):
                return status, last.as_error(reason)
        return status, WardroundError(reason)

    def note_sound(self, stamp: bytes | None = None) -> None:
        """For whoever has read or written every line of the journal."""
        if self.folder.parent == paths.runs():
            with suppress(OSError):
                self._sound_file.parent.mkdir(parents=True, exist_ok=True)
                self._sound_file.write_bytes(stamp or self._stamp())

    @property
    def _sound_file(self) -> Path:
        return paths.cache() / "sound" / self.id

    def _stamp(self) -> bytes:
        about = self.journal.stat()
        return f"{FORMAT} {about.st_size} {about.st_mtime_ns}".encode()

    @property
    def status(self) -> Status:
        return self.state()[0]

    @property
    def settled(self) -> bool:
        """It is a gate that stopped early, and so is done though some trials were never asked."""
        return self.state()[1] == SETTLED

    def lines(self, offset: int = 0) -> Iterator[tuple[Line, int]]:
        """Each line after `offset`, with the offset to go on from."""
        _ = self.started  # Refuses a newer format.
        parse = _line_parser()
        try:
            for text, end in journal.read_lines(self.journal, offset):
                yield parse(text), end
        except ValidationError:
            raise self._damaged(end - len(text)) from None

    def histories(self) -> Iterator[History]:
        """Every trial that has begun: as they finished, then the unfinished ones.

        Only unfinished trials are held in memory.
        """
        return self.gather(self.lines())

    def gather(self, lines: Iterable[tuple[Line, int]]) -> Iterator[History]:
        """The histories in this run's `lines`, for a reader that looks at the lines too."""
        going: dict[str, list[Entry]] = {}
        finished: set[str] = set()
        for line, end in lines:
            if line.line != "entry" or (trial := line.trial) in finished:
                continue
            entries = going.get(trial) or going.setdefault(trial, [])
            if line.seq == len(entries):
                entries.append(line)
                if line.event.kind == "finished":
                    finished.add(trial)
                    yield History(trial, going.pop(trial))
            elif line.seq > len(entries):
                raise self._damaged(end - 1)
        for trial, entries in going.items():
            yield History(trial, entries)

    def history(self, trial: str) -> History:
        """One trial's history, which is empty if it has not begun."""
        _ = self.started
        mark = json.dumps(trial, ensure_ascii=False).encode()
        entries: list[Entry] = []
        for text, end in journal.read_lines(self.journal):
            line = self._parse(text, end - len(text)) if mark in text else None
            if isinstance(line, Entry) and (line.trial, line.seq) == (trial, len(entries)):
                entries.append(line)
                if line.event.kind == "finished":
                    break
        return History(trial, entries)

    def _parse(self, text: bytes, offset: int) -> Line:
        try:
            return _line_parser()(text)
        except ValidationError:
            raise self._damaged(offset) from None

    def _damaged(self, offset: int) -> Unreadable:
        number = 1 + sum(end <= offset for _, end in journal.read_lines(self.journal))
        return Unreadable(
            f"The journal of run {self.id} is damaged at line {number} ({self.journal}); "
            "restore it from a backup or move its folder away."
        )


def all_runs() -> list[Run]:
    """The user's runs, then the shipped examples, each newest first."""
    own = _runs_in(paths.runs())
    ids = {run.id for run in own}
    return own + [run for run in _runs_in(paths.EXAMPLES) if run.id not in ids]


def find_run(name: str) -> Run:
    if RUN_ID.fullmatch(name):
        for root in (paths.runs(), paths.EXAMPLES):
            if Run(root / name).journal.is_file():
                return Run(root / name)
    raise BadInput(
        f"There is no run {name!r} in {paths.sessions()}", Fix.command("{} lists them", "runs")
    )


def _runs_in(root: Path) -> list[Run]:
    names = sorted(os.listdir(root)) if root.is_dir() else []  # noqa: PTH208
    found = (Run(root / name) for name in names if RUN_ID.fullmatch(name))
    return sorted((run for run in found if run.journal.is_file()), key=_began, reverse=True)


def _began(run: Run) -> float:
    try:
        return run.started.at.timestamp()
    except Unreadable:
        return run.journal.stat().st_mtime
