"""The process that runs one untrusted query. `sql.py` starts it, watches it and may kill it.

DuckDB is granted no path at all, since a path that it may read it may also write. The views are
Arrow datasets, which Arrow reads and has already filtered: no query reaches what a mask hides.
This module imports nothing of Wardround, so that it starts quickly.
"""

import os
import pickle
import sys
import threading
from contextlib import suppress
from functools import reduce
from operator import or_
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.fs import LocalFileSystem

REFUSED, OUT_OF_MEMORY, OUT_OF_TIME = 10, 11, 12
_READS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN, duckdb.StatementType.MULTI)


class _Paced(ds.FileSystemDataset):
    def scanner(self, *args: Any, **options: Any) -> ds.Scanner:
        """Arrow's threads read ahead without limit, and would hold every long reply at once."""
        return super().scanner(*args, **options | {"use_threads": False, "fragment_readahead": 1})


def main() -> int:
    sys.modules["pandas"] = None  # type: ignore[assignment]  # Arrow would spend 0.5 s loading it.
    job: dict[str, Any] = pickle.load(sys.stdin.buffer)
    # The watcher may itself be killed.
    timer = threading.Timer(job["seconds"] + 2, os._exit, [OUT_OF_TIME])
    timer.daemon = True
    timer.start()
    try:
        connection = _open(job["views"], job["memory"])
        _confine()
        _answer(connection, job["query"], job["rows"])
    except (duckdb.OutOfMemoryException, MemoryError):
        return OUT_OF_MEMORY
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        if "Out of Memory Error" in str(error):  # Arrow's reader hides the type.
            return OUT_OF_MEMORY
        sys.stderr.buffer.write(str(error)[:2000].encode(errors="replace"))
        return REFUSED
    return 0


def _open(views: dict[str, Any], memory: int) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "temp_directory": "",
            "memory_limit": f"{memory}B",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    for name, source in views.items():
        if isinstance(source, pa.Table):
            connection.register(name, source)
        else:
            connection.register(f"_{name}", _dataset(*source))
            connection.execute(f"CREATE VIEW {name} AS SELECT * EXCLUDE (_part) FROM _{name}")
    connection.execute(
        "SET TimeZone = 'UTC'; SET enable_progress_bar = false;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


def _dataset(
    schema: pa.Schema, parts: list[tuple[str, list[str]]], masks: dict[str, list[str]]
) -> ds.Dataset:
    """The parts as one dataset, less each part's outdated runs and the masked trials."""
    run, part = ds.field("run"), ds.field("_part")
    hidden = [(part == n) & run.isin(old) for n, (_, old) in enumerate(parts) if old]
    hidden += [(run == name) & ds.field("trial").isin(trials) for name, trials in masks.items()]
    files = ds.FileSystemDataset.from_paths(
        [path for path, _ in parts],
        schema=schema.append(pa.field("_part", pa.int32())),
        format=ds.ParquetFileFormat(pre_buffer=False),
        filesystem=LocalFileSystem(),
        partitions=[part == n for n in range(len(parts))],
    )
    dataset = _Paced(list(files.get_fragments()), files.schema, files.format, files.filesystem)
    return dataset.filter(~reduce(or_, hidden)) if hidden else dataset


def _confine() -> None:
    """A second line of defence, where the system has one."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _answer(connection: duckdb.DuckDBPyConnection, query: str, rows: int | None) -> None:
    statements = connection.extract_statements(query)
    if len(statements) != 1 or statements[0].type not in _READS:
        raise duckdb.Error("Give one SELECT statement; the results can be read but not changed.")
    result = connection.sql(query)
    if result is None:
        raise duckdb.Error("This statement gives no rows; write a SELECT.")
    reader = (result if rows is None else result.limit(rows)).to_arrow_reader(2048)
    with pa.ipc.new_stream(sys.stdout.buffer, reader.schema) as stream:
        for batch in reader:
            stream.write_batch(batch)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # A scan that was left early can hang the interpreter's own exit.
