"""From rows of text to a typed DataFrame."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wardround.errors import BadInput
from wardround.tables import labels, limits, numbers, parquet, text
from wardround.tables.batches import batches
from wardround.tables.layout import Table
from wardround.tables.names import shown
from wardround.tables.numbers import Column, Habits, Spellings
from wardround.tables.rows import open_table


def read_frame(
    path: Path,
    as_text: bool,
    expect: Sequence[str],
    may_be_text: Callable[[str], bool],
    encoding: str | None,
) -> pd.DataFrame:
    kind = text.format_of(path)
    limits.check_bytes(path.name, path.stat().st_size)
    if kind == "parquet":
        stored = parquet.read_parquet(path)
        table = Table(path.name, "row", stored.column_names)
        cells, lines = stored.columns, pa.array(np.arange(1, stored.num_rows + 1))
    else:
        if kind == "text":
            _count_rows(path, expect, as_text, encoding)
        with open_table(path, expect, pad=as_text, encoding=encoding) as table:
            *cells, lines = _gather(path, table)
    if not len(lines) or not cells:
        raise BadInput(f"{table.name} has a header but no rows. Export it again, with the data.")

    columns = _named(table, cells, lambda row: table.at(lines[row].as_py()), as_text)
    if as_text:
        data = {c.name: _series(labels.as_written(parquet.as_strings(c.cells))) for c in columns}
    else:
        data = _typed(columns, table, may_be_text, kind == "parquet")
    frame = pd.DataFrame(data, copy=False)
    frame.attrs.update(notes=table.notes, encoding=table.encoding)
    return frame


def _count_rows(path: Path, expect: Sequence[str], pad: bool, encoding: str | None) -> None:
    """Refuse too long a file before any of it is kept."""
    if text.occurs_over(path, b"\n", limits.ROWS):  # Some lines may be empty, or inside a cell.
        rows = 0
        with open_table(path, expect, pad=pad, encoding=encoding) as table:
            for batch in batches(path, table):
                rows += len(batch[0])
                limits.check_rows(path.name, rows)


def _gather(path: Path, table: Table) -> list[pa.ChunkedArray]:
    parts = list(batches(path, table))
    if not parts:
        return [pa.chunked_array([], pa.int64())]
    columns = [pa.chunked_array(chunks) for chunks in zip(*parts, strict=True)]
    limits.check_rows(path.name, len(columns[0]))
    return columns


def _named(
    table: Table, cells: list[pa.ChunkedArray], at: Callable[[int], str], as_text: bool
) -> list[Column]:
    """A column with no name is left out if it is empty or numbers the rows."""
    columns = []
    for position, (name, column) in enumerate(zip(table.columns, cells, strict=True), 1):
        if not name:
            column = parquet.as_strings(column)
            if pc.all(pc.equal(column, "")).as_py():
                continue
            if position == 1 and not as_text and _is_index(column):
                table.notes.append(f"{table.name}: the unnamed row numbers were left out.")
                continue
            name = f"column {position}"
            while name in table.columns:
                name += "'"
            table.notes.append(f"{table.name}: a column has no name, so it is {shown(name)}.")
        columns.append(Column(name, column, at))
    return columns


def _is_index(column: pa.ChunkedArray) -> bool:
    whole = numbers.matches(column, r"^\d+$").all()
    return bool(whole and pc.count_distinct(column).as_py() == len(column))


def _typed(
    columns: list[Column], table: Table, may_be_text: Callable[[str], bool], has_types: bool
) -> dict[str, Any]:
    @cache
    def marks() -> frozenset[str]:
        samples = (Column(c.name, c.cells[:5000], c.at) for c in columns)
        return frozenset().union(*(Spellings(sample).marks for sample in samples))

    habits = Habits(marks, semicolons=table.separator == ";", typed=table.separator is None)
    data: dict[str, Any] = {}
    for column in columns:
        if has_types and not pa.types.is_large_string(column.cells.type):
            data[column.name] = _finite(column)
            continue
        values = numbers.read_plain(column)
        if values is None:
            spellings = Spellings(column)
            values = spellings.read(habits, table.notes, may_be_text(column.name))
            if values is None:
                values = _series(labels.as_labels(spellings, table.notes))
        data[column.name] = values
    return data


def _finite(column: Column) -> Any:
    values = np.array(column.cells.to_numpy())
    if (infinite := np.isinf(values)).any():
        column.cells = parquet.as_strings(column.cells)
        column.refuse(int(np.argmax(infinite)), "is not a finite number. Correct it, or remove it")
    return values


def _series(values: pa.ChunkedArray) -> Any:
    if pa.types.is_integer(values.type):
        return np.array(values.to_numpy())
    return pd.array(values, dtype="str")
