"""Where the table is among a file's rows: titles above it, the header, and footers below."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from wardround.errors import BadInput
from wardround.tables import limits
from wardround.tables.names import normal, shown

Row = tuple[int, list[str]]
"""The line or spreadsheet row on which a row starts, and its cells."""

PADDING = " \t\n\r\x0b\x0c\x00\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
SAMPLE_ROWS = 100
FOOTER_ROWS = 20
MOST_LEFT_OFF = 50

_NUMBER = re.compile(r"[+\-−]?[.,]?\d[\d.,]*+([eE][+-]?\d+)?")
_RULE = re.compile(r":?-{3,}:?")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")
_AVERAGE = re.compile(r"(?i)(mean|average|median|sd):?")
_REMARK = re.compile(
    r"(?i)```|[*#†©]|\(?\d+ (rows?|records?)\b|(sources?|notes?|total|n) ?[:=]"
    r"|(exported|generated|printed|downloaded|confidential|end of|page \d)"
)


class Empty(BadInput):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is empty. Save or export it again.")


@dataclass
class Table:
    """A header, and the rows under it as text. The rows can be read once."""

    name: str
    unit: str
    """What users call a position in this file: `line` or `row`."""
    columns: list[str]
    """An empty name is a column that the header leaves blank."""
    rows: Iterator[Row] = field(default_factory=lambda: iter(()))
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    """None but for text files."""
    encoding: str | None = None
    expect: frozenset[str] = frozenset()
    pad: bool = False
    """Whether a row may leave off its last cells."""

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def tidy(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Rows as wide as the header, without the empty ones, repeated headers and footers."""
        held: list[Row] = []  # These are a footer only if no data follows.
        data_has_totals, gap = False, False
        above: list[str] = []
        for number, cells in rows:
            if not any(cells):
                gap = True
            elif len(self.columns) > 1 and cells[: len(self.columns)] == self.columns:
                self._note_once(f"{self.name}: the header is repeated, and was read once.")
            elif len(held) < FOOTER_ROWS and self._may_be_footer(
                cells, above, gap, data_has_totals
            ):
                held.append((number, cells))
            else:
                for row in held:
                    data_has_totals = data_has_totals or _is_total(row[1])
                    yield self._fit(*row)
                held.clear()
                gap, above = False, cells
                yield self._fit(number, cells)
        if held and not above:
            yield from (self._fit(*row) for row in held)
        elif held:
            first = next(filter(None, held[0][1]))
            self.notes.append(f"{self.at(held[0][0])}: the footer {shown(first)} was left out.")

    def _may_be_footer(self, cells: list[str], above: list[str], gap: bool, totals: bool) -> bool:
        if _is_total(cells):
            return not totals
        if cells[0] == "```":
            return True
        if len(cells) - cells.count("") > 1:
            return False
        column, text = next((at, cell) for at, cell in enumerate(cells) if cell)
        remark = bool(_REMARK.match(text))
        name = self.columns[column] if column < len(self.columns) else ""
        under_number = column < len(above) and is_number(above[column])
        if len(self.columns) == 1 or normal(name) in self.expect:
            # A lone prompt or rating is data.
            return (remark and gap and len(text) < 80) or (under_number and (remark or " " in text))
        if any(self.columns[:column]) or is_number(text):
            return False
        return remark or (" " in text and (gap or under_number))

    def _fit(self, number: int, cells: list[str]) -> Row:
        width = len(self.columns)
        if len(cells) == width:
            return number, cells
        if extra := next(filter(None, cells[width:]), None):
            quote = f"quote any cell that holds {self.separator!r}, " if self.separator else ""
            raise BadInput(
                f"{self.at(number)}: {shown(extra)} lies past the last named column. "
                f"To mend it, {quote}give its column a name, or delete it."
            )
        if len(cells) < width and self.separator:
            if not self.pad or width - len(cells) > MOST_LEFT_OFF:
                raise BadInput(
                    f"{self.at(number)}: this row has {len(cells)} of the header's {width} cells. "
                    "Keep the separator where a value is missing, and check that the file is whole."
                )
            self._note_once(f"{self.name}: in rows with too few cells, the last are read as empty.")
        return number, cells[:width] + [""] * (width - len(cells))

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def trimmed(cells: Iterable[str]) -> list[str]:
    return [cell.strip(PADDING) for cell in cells]


def take_sample(rows: Iterator[Row]) -> list[Row]:
    """The first rows that hold something."""
    sample: list[Row] = []
    size = 0
    for number, cells in rows:
        if any(cells):
            sample.append((number, cells))
            size += len(cells) + sum(map(len, cells))
            if len(sample) == SAMPLE_ROWS or size > limits.LINE:
                break
    return sample


def find_table(
    name: str,
    unit: str,
    rows: Iterator[Row],
    expect: Sequence[str],
    *,
    separator: str | None = None,
    pad: bool = False,
) -> Table:
    sample = take_sample(rows)
    if not sample:
        raise Empty(name)
    for _, cells in sample:
        limits.check_columns(name, _extent(cells))
    wanted = frozenset(map(normal, expect))
    top = _by_name(sample, wanted)
    named = top is not None
    top = _by_shape(sample) if top is None else top
    (number, header), body = sample[top], sample[top + 1 :]
    columns = [_column_name(cell) for cell in header[: _extent(header)]]
    table = Table(name, unit, columns, separator=separator, expect=wanted, pad=pad)

    if not named and not _reads_as_names(header, body):
        raise BadInput(
            f"{table.at(number)}: this row holds values, not names. "
            "Put a name above every column, in one row."
        )
    if twice := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise BadInput(f"{table.at(number)}: two columns are named {shown(twice[0])}. Rename one.")
    if top:
        table.notes.append(f"{name}: the header is on {unit} {number}; what is above was left out.")
    if body and all(_RULE.fullmatch(cell) for cell in body[0][1] if cell):
        del body[0]  # SQL clients and Markdown underline the header.
    table.rows = table.tidy(chain(_with_gaps(body, unit), rows))
    return table


def _with_gaps(sample: list[Row], unit: str) -> Iterator[Row]:
    """Put back an empty row wherever the sample left some out."""
    due = sample[0][0] if sample else 0
    for number, cells in sample:
        if number > due:
            yield due, []
        yield number, cells
        due = number + 1 + (sum(cell.count("\n") for cell in cells) if unit == "line" else 0)


def _by_name(sample: list[Row], wanted: frozenset[str]) -> int | None:
    """The first row with the most expected names. A value that recurs is not a name."""
    best, top = (0, False), None
    for index, (_, cells) in enumerate(sample if wanted else []):
        hits = sum(
            index == 0 or sum(row[at : at + 1] == [cell] for _, row in sample) == 1
            for at, cell in enumerate(cells)
            if 0 < len(cell) < 200 and normal(cell) in wanted
        )
        score = (hits, hits > 0 and _filled(cells) > 1)
        if score > best:
            best, top = score, index
        if _filled(cells) > 2 and sum(map(is_number, cells)) > _filled(cells) / 2:
            break  # The data has begun.
    return top


def _by_shape(sample: list[Row]) -> int:
    """The first row that is not a title, a detail of the export, or a row of group names."""
    uses = Counter(at for _, cells in sample for at, cell in enumerate(cells) if cell)
    fullest = max(_filled(cells) for _, cells in sample)
    regular = sorted(at for at, count in uses.items() if count > 1 or len(sample) < 3)
    for index, (number, cells) in enumerate(sample[:-1]):
        first, filled = next(filter(None, cells)), _filled(cells)
        if first.startswith(("```", "# ")) and (filled < fullest or fullest == 1):
            continue
        # pandas and R leave the first name blank, above their row numbers.
        spans = all(any(cells[at : at + 1]) for at in regular[1:]) and filled >= min(2, fullest)
        below, (next_number, next_cells) = sample[index + 2 : index + 3], sample[index + 1]
        names_follow = (
            bool(below)
            and _filled(next_cells) == fullest
            and not any(map(is_number, next_cells))
            and any(map(is_number, below[0][1]))
        )
        if spans:
            detail = first.endswith(":") or (names_follow and next_number > number + 1)
            if not (detail and filled <= 2):
                return index
        elif filled > max(2, fullest / 2) and not names_follow:
            return index
    return 0


def _reads_as_names(header: list[str], body: list[Row]) -> bool:
    numbers = [cell for cell in header if is_number(cell)]
    if not numbers or (len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]):
        return True
    return any(  # Some names are numbers, such as years, but a word stands above numbers too.
        len(cell) > 1
        and cell.casefold() not in ("na", "n/a", "nan", "null")
        and not is_number(cell)
        and any(at < len(row) and is_number(row[at]) for _, row in body[:5])
        for at, cell in enumerate(header)
    )


def _is_total(cells: list[str]) -> bool:
    first = cells[0] or next(filter(None, cells))
    if len(first) > 12 or not first[0].isalpha():
        return False
    if not (_TOTAL.fullmatch(first) or _AVERAGE.fullmatch(first)):
        return False
    others = [cell for cell in cells if cell][1:]
    return bool(_TOTAL.fullmatch(first) or others) and all(map(is_number, others))


def _column_name(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\n", " ").replace("\xa0", " ")


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _extent(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)
