"""Excel workbooks, read a row at a time."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils.escape import unescape

from wardround.errors import BadInput
from wardround.tables import layout, limits, text
from wardround.tables.layout import Row, Table
from wardround.tables.names import listed, normal, shown

LAST_ROW = 1_048_576


@contextmanager
def open_excel(path: Path, expect: Sequence[str]) -> Iterator[Table]:
    warnings.filterwarnings("ignore", module="openpyxl")  # They concern styles and drop-downs.
    with text.opened(path) as file:
        workbook = _Workbook(path.name, file)
        sheets = [s for s in workbook.values.worksheets if s.sheet_state == "visible"]
        tables: dict[str, Table] = {}
        problems = []
        for sheet in sheets:
            name = f"{path.name}, sheet {shown(sheet.title)}" if len(sheets) > 1 else path.name
            try:
                rows = workbook.rows(name, sheet)
                tables[sheet.title] = layout.find_table(name, "row", rows, expect)
            except layout.Empty:
                continue
            except BadInput as problem:
                problems.append(problem)
        yield _choose(path.name, tables, problems)


def _choose(name: str, tables: dict[str, Table], problems: list[BadInput]) -> Table:
    """The sheet with the most expected columns, or else the only one that is more than notes."""

    def rank(table: Table) -> tuple[int, bool]:
        names = {normal(column) for column in table.columns if column}
        return len(names & table.expect), len(names) > 1

    best = max(map(rank, tables.values()), default=(0, False))
    if problems and not best[0]:
        raise problems[0]  # It may be about the very sheet that is meant.
    if not tables:
        raise layout.Empty(name)
    titles = [title for title, table in tables.items() if rank(table) == best]
    widest = max(len(tables[title].columns) for title in titles)
    if widest > 4:  # Beside such a table, two columns are a legend.
        titles = [title for title in titles if len(tables[title].columns) > 2]
    if len(titles) > 1:
        raise BadInput(
            f"{name} has a table on each of the sheets {listed(titles)}. "
            "Hide the others, or save the one that you mean as a file of its own."
        )
    table = tables[titles[0]]
    if len(tables) + len(problems) > 1:
        table.notes.append(f"{name}: only the sheet {shown(titles[0])} was read.")
    return table


class _Workbook:
    def __init__(self, name: str, file: BinaryIO) -> None:
        self.name, self.file = name, file
        self.packed = file.seek(0, 2)
        with self._damage(), zipfile.ZipFile(file) as archive:
            parts = archive.infolist()
            limits.check_expansion(name, sum(part.file_size for part in parts), self.packed)
            for part in parts:
                limits.check_expansion(name, part.file_size, part.compress_size)
            if not any(part.endswith("workbook.xml") for part in archive.namelist()):
                raise BadInput(
                    f"{name} is a zip archive or another program's document, not an .xlsx "
                    "workbook. Unpack it, or save it as .xlsx or CSV."
                )
        self.values = self._load(data_only=True)

    def rows(self, name: str, sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table.
        formulas, formulas_at, size, width = None, 0, 0, 0
        with self._damage():
            for number, row in enumerate(islice(sheet.iter_rows(), LAST_ROW), 1):
                cells = layout.trimmed(_as_text(cell.value) for cell in row) if row else []
                # A formula that was never calculated looks like a blank, but for a second reading.
                if blanks := [at for at, cell in enumerate(row) if _is_blank(cell)]:
                    formulas = formulas or self._formulas(sheet.title)
                    written = next(islice(formulas, number - formulas_at - 1, None))
                    formulas_at = number
                    _refuse_formulas(name, [written[at] for at in blanks])
                if row:  # Cells can share one long text, and short rows are filled out.
                    width = max(width, min(len(row), limits.COLUMNS)) if any(cells) else width
                    size += len(row) + 4 * width * any(cells) + sum(map(len, cells))
                    limits.check_expansion(self.name, size, self.packed)
                yield number, cells

    def _formulas(self, title: str) -> Iterator[Any]:
        sheet = self._load(data_only=False)[title]
        sheet.reset_dimensions()
        return sheet.iter_rows()

    def _load(self, data_only: bool) -> Any:
        with self._damage():
            return openpyxl.load_workbook(
                self.file, read_only=True, data_only=data_only, keep_links=False
            )

    @contextmanager
    def _damage(self) -> Iterator[None]:
        try:
            yield
        except (BadInput, MemoryError):
            raise
        except Exception:  # openpyxl lets through whatever zipfile and its XML parser raise.
            raise BadInput(
                f"{self.name} is a damaged workbook. Open it in a spreadsheet and save it again."
            ) from None


def _is_blank(cell: Any) -> bool:
    return cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"


def _refuse_formulas(name: str, cells: list[Any]) -> None:
    for cell in cells:
        if cell.data_type == "f":
            raise BadInput(
                f"{name}, cell {cell.coordinate}: the formula has no saved result. "
                "Open the workbook in a spreadsheet and save it again."
            )


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n") if "_x00" in value else value
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
