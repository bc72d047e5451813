"""The one reader of users' tables and text files. Only `read_table` imports pandas.

A file gives what its clean twin would give, or a `BadInput` that names the line and the fix.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wardround.tables.names import find_column, normal
from wardround.tables.text import encoding_notes, read_text
from wardround.tables.toml import read_toml

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["encoding_notes", "find_column", "normal", "read_table", "read_text", "read_toml"]


def read_table(
    path: Path | str,
    *,
    as_text: bool = False,
    expect: Sequence[str] = (),
    may_be_text: Callable[[str], bool] = lambda name: False,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Read a CSV, TSV, Excel or Parquet file, whatever its extension says.

    Columns are int64, float64 or str. With `as_text` all are str, and only an empty cell is
    missing. `expect` names columns that help to find the header and the sheet. A word in a column
    of numbers is refused, unless `may_be_text` says so of its name: an id, a category, or a column
    that will not be used.
    `attrs["notes"]` holds a sentence for each thing that the reader decided.
    """
    from wardround.tables.frame import read_frame

    return read_frame(Path(path), as_text, expect, may_be_text, encoding)
