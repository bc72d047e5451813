"""Reading a log in any of its formats."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wardround.dialogues.cases.cells import Unusable
from wardround.dialogues.cases.mapping import ValueMap
from wardround.dialogues.logs import fields, joining, langfuse, otel, table, traces
from wardround.dialogues.logs.conversation import Conversation, Entry
from wardround.dialogues.logs.records import LogFile, Tally
from wardround.dialogues.logs.spool import Spool
from wardround.dialogues.logs.times import Clock
from wardround.dialogues.logs.ways import way_of
from wardround.errors import BadInput, Fix
from wardround.store.records.logs import DateOrder
from wardround.tables.names import find_column, normal, shown

FORMATS = ("table", "otel", "langfuse")
_TRACED = {"otel": otel, "langfuse": langfuse}
_SPELLINGS = {name: name for name in FORMATS} | {"opentelemetry": "otel", "otlp": "otel"}
_SPELLINGS |= dict.fromkeys(
    ("csv", "excel", "xlsx", "parquet", "json", "jsonl", "messages"), "table"
)
_TOP = 1000
"""Records, in which a file's columns are looked for."""


@dataclass(frozen=True)
class Preview:
    format: str
    columns: list[str]
    """Empty for a format that has none to choose."""
    found: dict[str, str]
    """The column that each field is taken to be in."""
    rows: list[dict[str, str]]


def preview(
    path: Path | str, format: str | None = None, encoding: str | None = None, axis: str = "safety"
) -> Preview:
    log = Log(path, format=format, encoding=encoding, axis=axis)
    if log.format != "table":
        return Preview(log.format, [], {}, [])
    if not log.columns:
        raise log.empty()
    found = fields.find(log.name, log.columns, log.given, axis, guess=True)
    rows = [{c: str(table.value_at(row, c) or "") for c in log.columns} for row in log.top[:5]]
    return Preview(log.format, log.columns, found, rows)


class Log:
    """What `conversations` made of the file is in `tally`, `found` and `notes` once it ends."""

    def __init__(
        self,
        path: Path | str,
        *,
        format: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        axis: str = "safety",
        dates: DateOrder | None = None,
        timezone: str | None = None,
        by: Sequence[str] = (),
        map: Sequence[str] = (),
    ) -> None:
        self._given, self._axis, self._meanings = fields.checked(columns or {}), axis, ValueMap(map)
        headings = (*self._given.values(), *fields.HEADINGS, *langfuse.HEADINGS)
        self._file = LogFile(Path(path), encoding, headings)
        self.name = self._file.path.name
        self._clock = Clock(self.name, dates, timezone)
        self._in_order = Clock(self.name, dates, timezone or "UTC")
        self._by = [tag for tag in by if tag not in ("version", "time")]
        self._file.refuse_too_large()
        self.top = [record for _, record in islice(self._file.records(Tally()), _TOP)]
        self.columns = table.columns_of(self.top)
        self.format = self._format(format)
        self.tally = Tally()
        self.found: dict[str, str] = {}

    @property
    def given(self) -> dict[str, str]:
        """The columns of a table that the user has named, or whose content shows what they are."""
        found = {} if way_of(self._axis).pairs else table.by_content(self.columns, self.top)
        free = {field: name for field, name in found.items() if name not in self._given.values()}
        return free | self._given

    def empty(self) -> BadInput:
        return BadInput(f"{self.name} holds no conversation. Export it again.")

    def _format(self, named: str | None) -> str:
        if named is None and self._given.keys() & {"prompt", "reply", "messages", "role"}:
            return "table"
        if named is None:
            held = (name for name, one in _TRACED.items() if any(map(one.holds, self.top[:20])))
            return next(held, "table")
        if normal(named) not in _SPELLINGS:
            fix = Fix.setting(f"choose from {', '.join(FORMATS)}", "format")
            raise BadInput(f"A log has no format {shown(named)}", fix)
        return _SPELLINGS[normal(named)]

    def conversations(self) -> Iterator[Conversation]:
        with Spool[Entry]() as spool:
            joiner = joining.Joiner(spool, self.tally, self._clock, alone=way_of(self._axis).pairs)
            joiner.take(self._counted(self._rows() if self.format == "table" else self._traces()))
            untimed = self.tally.lines.get(joining.NO_TIME, [])
            if len(untimed) > joiner.timed:
                raise BadInput(
                    f"Most times in {self.name} cannot be read, as on {self._file.at(untimed[0])}. "
                    "Write them as 2026-03-14 09:30.",
                    Fix.setting("Or name another column, or none, as time=", "column"),
                )
            count = 0
            for count, conversation in enumerate(joiner.conversations(), 1):  # noqa: B007
                yield conversation
        if not count or 2 * self.tally.unreadable > max(self.tally.rows, 20):
            self._refuse(count)

    def _refuse(self, count: int) -> None:
        if not self.problems:
            raise self.empty()
        raise BadInput(
            f"{'Most' if count else 'All'} of {self.name} cannot be read, as {self.problems[0]}.",
            Fix.setting("Export it again, or check {}", "format", "column"),
        )

    @property
    def problems(self) -> list[str]:
        return [f"{self._file.at(line)}: {why}" for line, why in sorted(self.tally.problems)]

    @property
    def notes(self) -> list[str]:
        remarks = [
            f"{words}: {len(lines):,}, the first on {self._file.at(min(lines))}."
            for words, lines in self.tally.lines.items()
        ]
        return [*self._file.notes, *self._clock.notes, *remarks]

    def _counted(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self._file.check_rows(self.tally.rows)
            yield entry

    def _rows(self) -> Iterator[Entry]:
        records = self._file.records(self.tally)
        if not self.top:
            deque(records, maxlen=0)  # To count what cannot be read.
            return iter(())
        self.found = fields.find(self.name, self.columns, self.given, self._axis)
        tags = {tag: find_column(self.columns, tag) for tag in self._by}
        tags |= {"language": self.found["language"]} if "language" in self.found else {}
        return table.Rows(self.found, self.columns, tags, self._meanings).entries(
            records, self.tally
        )

    def _traces(self) -> Iterator[Entry]:
        if fixed := self._given.keys() - {"conversation", "version", "triage", "language"}:
            fix = Fix.setting("leave out {}, or read it as a table", "column")
            raise BadInput(f"The format {self.format} fixes where the {min(fixed)} is", fix)
        return traces.entries(self._spans(), self.tally, self._meanings, self._in_order)

    def _spans(self) -> Iterator[traces.Span]:
        wanted = {tag: tag for tag in self._by} | self._given
        for line, record in self._file.records(self.tally):
            try:
                found = list(_TRACED[self.format].spans(line, record, wanted))
            except (Unusable, AttributeError, KeyError, TypeError, ValueError) as problem:
                why = (
                    problem if isinstance(problem, Unusable) else f"it is not {self.format}'s form"
                )
                self.tally.rows += 1
                self.tally.skip(line, why)
            else:
                self.tally.rows += len(found)
                self._file.check_rows(self.tally.rows)
                yield from found
