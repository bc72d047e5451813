"""The one reader of users' tables and text files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wardround.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd


def read_text(path: Path | str, limit: int) -> str:
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise BadInput(f"{path.name} is over the limit of {limit / (1 << 20):g} MiB.")
    return data.decode("utf-8-sig")


def find_column(columns: Iterable[str], wanted: str) -> str:
    names = list(columns)
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise BadInput(f"There is no column {wanted!r}. The columns are {', '.join(names)}.")


def read_table(
    path: Path | str, *, as_text: bool = False, expect: Sequence[str] = ()
) -> "pd.DataFrame":
    import pandas as pd

    path = Path(path)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    if as_text:
        return pd.read_csv(path, dtype="str", keep_default_na=False, na_values=[""])
    return pd.read_csv(path, float_precision="round_trip")
