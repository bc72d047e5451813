"""The one reader of users' files. Each gives what a clean copy would, or a `BadInput`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wardround.tables.names import find_column as find_column
from wardround.tables.names import normal as normal
from wardround.tables.text import encoding_notes as encoding_notes
from wardround.tables.text import read_text as read_text
from wardround.tables.toml import read_toml as read_toml

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: Path | str,
    *,
    as_text: bool = False,
    expect: Sequence[str] = (),
    may_be_text: Callable[[str], bool] = lambda name: False,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Reads CSV, Excel or Parquet as int64, float64 and str, with `attrs["notes"]` on what it did.

    With `as_text` all is str, and only an empty cell is missing. `expect` names columns that help
    to find the header and the sheet. A word among numbers is refused, unless `may_be_text`.
    """
    from wardround.tables import frame  # Only now is pandas loaded.

    table, cells = frame.read_cells(Path(path), expect, as_text, encoding)
    return frame.typed(table, cells, as_text, may_be_text)
