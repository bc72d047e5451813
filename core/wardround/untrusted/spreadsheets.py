"""Tables for people to open in a spreadsheet, where text must never run as a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from wardround import paths
from wardround.errors import BadInput

EXCEL_ROWS = 1_048_576
EXCEL_CELL = 32_767
CUT = " [cut: too long for Excel]"

# OWASP, "CSV Injection". Some spreadsheets skip spaces, or accept the full-width signs.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

Rows = Iterable[Sequence[Any]]


def write_csv(target: Path | BinaryIO, columns: Sequence[str], rows: Rows) -> None:
    """UTF-8 with a byte-order mark, for Excel. Text that looks like a formula gains a `'`."""
    if isinstance(target, Path):
        with paths.replacing(target) as draft, draft.open("wb") as file:
            return write_csv(file, columns, rows)
    text = io.TextIOWrapper(target, encoding="utf-8-sig", newline="")
    # All text is quoted, so that a spreadsheet set to semicolons starts no cell inside it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    try:
        writer.writerow(map(_csv_cell, columns))
        writer.writerows(map(_csv_cell, row) for row in rows)
    finally:
        text.detach()
    return None


def write_excel(
    target: Path | BinaryIO, columns: Sequence[str], rows: Rows, *, sheet: str = "Wardround"
) -> None:
    """One sheet. Times with a zone are written in UTC, since Excel has no zones."""
    from openpyxl import Workbook

    if isinstance(target, Path):
        with paths.replacing(target) as draft, draft.open("wb") as file:
            return write_excel(file, columns, rows, sheet=sheet)
    book = Workbook(write_only=True)
    page = book.create_sheet(sheet)
    page.freeze_panes = "A2"
    page.append([_excel_cell(page, name) for name in columns])
    for number, row in enumerate(rows, 2):
        if number > EXCEL_ROWS:
            page.close()
            raise BadInput(f"Excel holds at most {EXCEL_ROWS:,} rows. Save as CSV instead.")
        page.append([_excel_cell(page, value) for value in row])
    book.save(target)
    return None


def _plain(value: Any) -> Any:
    """None, text, a finite number or a time."""
    if type(value).__module__ == "numpy":
        value = value.tolist()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, int | float | Decimal | date | time):
        return value
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return _SURROGATE.sub("\ufffd", str(value))


def _csv_cell(value: Any) -> Any:
    value = _plain(value)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _excel_cell(page: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    value = _plain(value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, time) and value.tzinfo:
        value = value.isoformat()
    if not isinstance(value, str):
        return value
    value = _NOT_XML.sub("\ufffd", value)
    if len(value) > EXCEL_CELL:
        value = value[: EXCEL_CELL - len(CUT)] + CUT
    cell = WriteOnlyCell(page, value)
    cell.data_type = "s"
    return cell
