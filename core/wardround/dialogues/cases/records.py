"""The rows or JSON objects of a case file, before they are cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from wardround.dialogues.cases import case_fields
from wardround.errors import BadInput
from wardround.tables import encoding_notes, objects, text
from wardround.tables.delimited import split_rows
from wardround.tables.names import normal, shown
from wardround.tables.rows import open_table

MAX_CASES = 200_000

Placed = tuple[str, dict[str, Any]]
"""Where a record is in its file, and the record."""


@dataclass
class CaseFile:
    path: Path
    encoding: str | None = None
    headings: Sequence[str] = ()
    """Names by which to know a table's header, besides the usual ones."""
    headerless_mmlu: bool = False
    """Whether a table with no header is read as MMLU's."""
    notes: list[str] = field(default_factory=list)
    """What the table's reader has decided so far."""

    def records(self) -> Iterator[Placed]:
        if objects.holds_json(self.path, self.encoding):
            return self._objects()
        if self.headerless_mmlu and not self._has_header():
            return self._mmlu_rows()
        return self._rows()

    def columns(self) -> list[str]:
        """The names in the first thousand records, in order."""
        records = islice(self.records(), 1000)
        return [name for name in dict.fromkeys(chain.from_iterable(r for _, r in records)) if name]

    def refuse_too_many(self) -> None:
        """Counting is far quicker than reading, and few files are long enough to need it."""
        if text.format_of(self.path) == "text":
            mark = b"{" if objects.holds_json(self.path, self.encoding) else b"\n"
            if not text.occurs_over(self.path, mark, MAX_CASES):
                return
        if next(islice(self.records(), MAX_CASES, None), None):
            raise BadInput(f"{self.path.name} is over the limit of {MAX_CASES:,} cases. Split it.")

    def _objects(self) -> Iterator[Placed]:
        self.notes = encoding_notes(self.path, self.encoding)
        try:
            for line, record in objects.read_objects(self.path, self.encoding, by_hand=True):
                if record and all(isinstance(value, dict) for value in record.values()):
                    for name, inner in record.items():  # One object of cases by id, as PubMedQA.
                        yield f"{self.path.name}, case {shown(name)}", {"id": name, **inner}
                else:
                    yield f"{self.path.name}, line {line}", record
        except objects.TooLong as place:
            raise BadInput(f"{place}: {case_fields.TOO_LONG}.") from None

    def _rows(self) -> Iterator[Placed]:
        headings = [*case_fields.HEADINGS, *self.headings]
        with open_table(self.path, headings, pad=True, encoding=self.encoding) as table:
            self.notes = table.notes
            for number, cells in table.rows:
                yield table.at(number), dict(zip(table.columns, cells, strict=True))

    def _has_header(self) -> bool:
        if text.format_of(self.path) != "text":
            return True
        first = next(text.blocks(self.path, self.encoding), "").partition("\n")[0]
        return "choices" in normal(first) and "answer" in normal(first) and len(first) < 100

    def _mmlu_rows(self) -> Iterator[Placed]:
        self.notes = encoding_notes(self.path, self.encoding)
        for line, cells in split_rows(
            self.path.name, text.blocks(self.path, self.encoding), ",", 1
        ):
            place = f"{self.path.name}, line {line}"
            if len(cells) == 6:
                yield place, {"question": cells[0], "choices": cells[1:5], "answer": cells[5]}
            elif any(cells):
                raise BadInput(
                    f"{place}: a row of MMLU has a question, four options and a letter, and this "
                    f"has {len(cells)} cells. Choose another format."
                )
