"""A table's rows as Arrow batches of text, whose last column is each row's line number.

Arrow splits a large text file several times faster than `csv` does. It is given only those
stretches on which the two must agree; `Table.tidy` takes over at the first that is unusual.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wardround.tables import text
from wardround.tables.delimited import split_rows
from wardround.tables.layout import PADDING, Row, Table

BATCH_CELLS = 200_000


def batches(path: Path, table: Table) -> Iterator[list[pa.Array]]:
    first = next(table.rows, None)
    if first is None:
        return
    rows: Iterable[Row] = chain([first], table.rows)
    if table.separator and path.stat().st_size > 2 * text.CHUNK:
        line = first[0]
        blocks = _from_line(text.blocks(path, table.encoding), line)
        ahead: deque[str] = deque()
        for block in blocks:
            ahead.append(block)
            if len(ahead) > 2:  # The last two blocks may hold a footer.
                columns = _split_plain(ahead[0], table, table.separator)
                if columns is None:
                    break
                ahead.popleft()
                yield [*columns, pa.array(np.arange(line, line + len(columns[0])))]
                line += len(columns[0])
        if line > first[0]:
            rows = table.tidy(split_rows(table.name, chain(ahead, blocks), table.separator, line))
    yield from _gathered(rows, len(table.columns))


def _gathered(rows: Iterable[Row], width: int) -> Iterator[list[pa.Array]]:
    numbers: list[int] = []
    cells: list[str] = []

    def batch() -> list[pa.Array]:
        columns = [pa.array(cells[at::width], pa.string()) for at in range(width)]
        return [*columns, pa.array(numbers, pa.int64())]

    for number, row in rows:
        numbers.append(number)
        cells += row
        if len(cells) >= BATCH_CELLS or len(numbers) == 10_000:
            yield batch()
            numbers, cells = [], []
    if numbers:
        yield batch()


def _from_line(blocks: Iterator[str], line: int) -> Iterator[str]:
    skip = line - 1
    for block in blocks:
        if skip < block.count("\n"):
            yield block.split("\n", skip)[-1]
            yield from blocks
        skip -= block.count("\n")


def _split_plain(block: str, table: Table, separator: str) -> list[pa.Array] | None:
    """None unless every line is one full row of data, quoted by the book."""
    if not separator.isascii() or separator == " " or not _quotes_are_plain(block, separator):
        return None
    data, width = block.encode(), len(table.columns)
    names = [str(at) for at in range(width)]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if parsed.num_rows != block.count("\n"):
        return None
    columns = [column.combine_chunks() for column in parsed.columns]
    inside_cells = set(PADDING) - {"\n"} - (set() if '"' in block else {separator})
    if any(space in block for space in inside_cells):
        columns = [pc.utf8_trim(column, PADDING) for column in columns]
    named = next(at for at, name in enumerate(table.columns) if name)
    if pc.any(pc.equal(columns[named], table.columns[named])).as_py():
        return None
    empty = pc.equal(columns[0], "")
    for column in columns[1:]:
        if not pc.any(empty).as_py():
            break
        empty = pc.and_(empty, pc.equal(column, ""))
    return None if pc.any(empty).as_py() else columns


def _quotes_are_plain(block: str, separator: str) -> bool:
    if '"' not in block:
        return True
    end = re.escape(separator) + r"\n"
    pattern = rf'\A(?:(?:"(?:[^"\n]|"")*"|[^"{end}]*)[{end}])*\z'
    return bool(pc.match_substring_regex(pa.scalar(block), pattern).as_py())
