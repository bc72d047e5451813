"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from wardround.errors import BadInput
from wardround.tables import layout, limits, text
from wardround.tables.layout import Row, Table
from wardround.tables.names import normal

SEPARATORS = "\t;,|"
"""The first wins a tie: a semicolon file is often full of commas, and seldom the reverse."""
ONE_COLUMN = "\x1f"

_DECLARED = re.compile(r'(?i)"?sep=([^\w"\n])"?[^\w\n]*\n')  # Excel's hint, on the first line.


def open_delimited(path: Path, expect: Sequence[str], pad: bool, encoding: str | None) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE))
    blocks = text.blocks(path, encoding)
    start = next(blocks, "")
    if re.match(r'\s*(\[\s*)?\{\s*"', start):
        raise BadInput(f"{path.name} holds JSON, not a table. Save it as CSV, Excel or Parquet.")
    if declared := _DECLARED.match(start):
        separator, start, line = declared[1], start[declared.end() :], 2
    else:
        separator, line = _separator(start, expect), 1
    rows = split_rows(path.name, chain([start], blocks), separator, line)
    table = layout.find_table(path.name, "line", rows, expect, separator=separator, pad=pad)
    table.notes += text.encoding_notes(path, encoding)
    table.encoding = text.encoding_of(path, encoding)
    return table


def split_rows(name: str, blocks: Iterable[str], separator: str, first: int) -> Iterator[Row]:
    """`first` is the number of the line with which the blocks begin."""
    lines = chain.from_iterable(map(io.StringIO, blocks))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, layout.trimmed(cells)
            number = first + reader.line_num
    except csv.Error as error:
        problem = "a cell has text after its closing quotation mark, or lacks that mark"
        if "field limit" in str(error):
            problem = f"a quoted cell runs past the limit of {limits.LINE:,} characters"
        raise BadInput(
            f"{name}, line {number}: {problem}. "
            'Put the whole cell in quotation marks, and write each one inside it as "".'
        ) from None


def _separator(start: str, expect: Sequence[str]) -> str:
    """The one that gives the most rows of equal width."""
    lines = list(islice(filter(str.strip, io.StringIO(start)), 5 * layout.SAMPLE_ROWS))
    if lines and normal(lines[0].strip().strip('"')) in map(normal, expect):
        return ONE_COLUMN  # Its commas belong to the text.
    return max(SEPARATORS, key=lambda separator: _evenness(lines, separator))


def _evenness(lines: list[str], separator: str) -> float:
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        rows = []
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0.01 if separator == "," else 0
    # Where quotes hold line breaks, a wrong separator finds more rows, so count a share of them.
    return max(widths.values()) / len(rows)
