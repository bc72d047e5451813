"""Any table as a stream of text rows."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from wardround.tables import text
from wardround.tables.delimited import open_delimited
from wardround.tables.layout import Table


def open_table(
    path: Path, expect: Sequence[str], *, pad: bool, encoding: str | None = None
) -> AbstractContextManager[Table]:
    """With `pad`, a line of a text file may leave off its last cells."""
    match text.format_of(path):
        case "excel":
            from wardround.tables.excel import open_excel

            return open_excel(path, expect)
        case "parquet":
            from wardround.tables.parquet import open_parquet

            return open_parquet(path)
        case "text":
            return nullcontext(open_delimited(path, expect, pad, encoding))
