"""A table as CSV, Excel or Parquet."""

from collections.abc import Callable
from functools import partial

import pyarrow as pa
import streamlit as st

from wardround.sharing import exports
from wardround.untrusted.spreadsheets import EXCEL_ROWS


def table(make: Callable[[], pa.Table], name: str, rows: int, title: str = "Download") -> None:
    """`make` is called on the click. If it reads the store, it must heed the blind itself."""
    with st.popover(title, icon=":material/download:", key=f"download-{name}"):
        for suffix, label in exports.TABLE_FORMATS.items():
            st.download_button(
                label,
                partial(_file, make, suffix, name),
                file_name=f"{name}{suffix}",
                key=f"download-{name}{suffix}",
                on_click="ignore",
                disabled=suffix == ".xlsx" and rows >= EXCEL_ROWS,
                width="stretch",
            )


def _file(make: Callable[[], pa.Table], suffix: str, name: str) -> bytes:
    return exports.table_bytes(make(), suffix, name)
