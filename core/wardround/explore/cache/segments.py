"""A segment is a folder with one Parquet file a view. Once written, it never changes."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from wardround.explore.views import Row, schema

_BATCH_ROWS, _BATCH_BYTES = 2_000, 4 * 2**20
_GROUP_ROWS, _GROUP_BYTES = 120_000, 16 * 2**20
_OWN_TEXTS = ("prompt", "earlier", "reply")
"""They seldom repeat, so a dictionary of them only costs time."""
_long_texts = itemgetter("original_prompt", *_OWN_TEXTS)
"""Measuring every column would take a tenth of the time of a whole build."""


@dataclass(frozen=True)
class Part:
    """A view's rows in one segment."""

    path: Path
    outdated: frozenset[str]
    """Runs whose rows here no longer count."""


def batches(rows: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Gathers each view's rows into batches of a few megabytes, however long their texts are."""
    held: dict[str, list[Row]] = defaultdict(list)
    sizes: dict[str, int] = defaultdict(int)
    for view, row in rows:
        held[view].append(row)
        sizes[view] += sum(map(len, _long_texts(row))) if "reply" in row else 0
        if len(held[view]) == _BATCH_ROWS or sizes[view] >= _BATCH_BYTES:
            del sizes[view]
            yield view, _batch(view, held.pop(view))
    for view, rest in held.items():
        yield view, _batch(view, rest)


def _batch(view: str, rows: list[Row]) -> pa.RecordBatch:
    """Quicker than `from_pylist`, which turns rows into columns in Python."""
    return pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(schema(view))))


class SegmentWriter:
    """Holds at most one row group of each view in memory, however large the runs are."""

    def __init__(self, root: Path) -> None:
        self.folder = root / f"segment-{uuid.uuid4().hex}"
        self.folder.mkdir()
        self._waiting: dict[str, list[pa.RecordBatch]] = defaultdict(list)
        self._rows: dict[str, int] = defaultdict(int)
        self._bytes: dict[str, int] = defaultdict(int)
        self._files: dict[str, pq.ParquetWriter] = {}

    def add_part(self, view: str, part: Part) -> None:
        import pyarrow.compute as pc

        outdated = pa.array(sorted(part.outdated), pa.string())
        with pq.ParquetFile(part.path) as file:
            for group in range(file.num_row_groups):
                for batch in file.read_row_group(group).to_batches():
                    self.add(view, batch.filter(pc.invert(pc.is_in(batch["run"], outdated))))

    def add(self, view: str, batch: pa.RecordBatch) -> None:
        self._waiting[view].append(batch)
        self._rows[view] += batch.num_rows
        self._bytes[view] += batch.get_total_buffer_size()
        if self._rows[view] >= _GROUP_ROWS or self._bytes[view] >= _GROUP_BYTES:
            self._flush(view)

    def _flush(self, view: str) -> None:
        if view not in self._files:
            path = self.folder / f"{view}.parquet"
            repeated = [name for name in schema(view).names if name not in _OWN_TEXTS]
            self._files[view] = pq.ParquetWriter(
                path, schema(view), compression="zstd", use_dictionary=repeated
            )
        self._files[view].write_table(pa.Table.from_batches(self._waiting.pop(view), schema(view)))
        self._rows[view] = self._bytes[view] = 0

    def sizes(self) -> dict[str, int]:
        """The bytes of each view's file, once the writer is closed."""
        return {path.stem: path.stat().st_size for path in self.folder.glob("*.parquet")}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for view in list(self._waiting):
            self._flush(view)
        for file in self._files.values():
            file.close()
