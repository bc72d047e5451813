"""Parquet, whose columns have types already."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wardround.errors import BadInput
from wardround.tables import layout, limits, text
from wardround.tables.layout import PADDING, Row, Table
from wardround.tables.names import shown


def read_parquet(path: Path) -> pa.Table:
    """Columns of numbers or text. Sizes are checked before anything is unpacked."""
    with text.opened(path) as file:
        try:
            stored = _read(path.name, file)
            names = layout.trimmed(stored.column_names)
            return pa.table([_plain(column) for column in stored.columns], names)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError, AttributeError):
            raise BadInput(f"{path.name} is a damaged Parquet file. Export it again.") from None


@contextmanager
def open_parquet(path: Path) -> Iterator[Table]:
    stored = read_parquet(path)

    def rows() -> Iterator[Row]:
        number = 0
        for batch in stored.to_batches(1000):
            for cells in zip(*(as_strings(c).to_pylist() for c in batch.columns), strict=True):
                number += 1
                if any(cells):
                    yield number, list(cells)

    yield Table(path.name, "row", stored.column_names, rows())


def as_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return column.cast(pa.large_string()).fill_null("")


def _read(name: str, file: BinaryIO) -> pa.Table:
    about = pq.ParquetFile(file)
    meta, schema = about.metadata, about.schema_arrow
    limits.check_rows(name, meta.num_rows)
    limits.check_columns(name, len(schema))
    packed = sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups))
    size = 8 * meta.num_rows * len(schema)
    limits.check_bytes(name, max(packed, size), unpacked=True)
    if len(set(layout.trimmed(schema.names))) < len(schema):
        raise BadInput(f"{name} has two columns of one name. Rename one.")
    for column in schema:
        if pa.types.is_nested(column.type):
            raise BadInput(
                f"{name}: the column {shown(column.name)} holds lists or records. "
                "Give each value a column of its own."
            )
        if pa.types.is_fixed_size_binary(column.type):
            size += column.type.byte_width * meta.num_rows
    limits.check_bytes(name, size, unpacked=True)

    # One long text, stored once, can stand in every row. As a dictionary it stays small.
    names = [column for column in schema.names if not column.startswith("__index_level_")]
    # pandas stores a named index last, where the label is looked for. In a CSV it comes first.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names.sort(key=lambda column: column not in index)
    table = pq.ParquetFile(file, read_dictionary=names).read(names, use_threads=False)
    for column in table.columns:
        for chunk in column.chunks:
            if pa.types.is_dictionary(chunk.type) and not pa.types.is_primitive(
                chunk.type.value_type
            ):
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    limits.check_bytes(name, size, unpacked=True)
    return table


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64())
    if pa.types.is_integer(column.type) and column.type != pa.uint64():
        return column.cast(pa.int64())
    return pc.utf8_trim(column.cast(pa.large_string()), PADDING).fill_null("")
