"""Excel workbooks."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wardround.errors import BadInput
from wardround.tables import limits
from wardround.tables.layout import PADDING, Row, TextTable
from wardround.tables.names import listed, normal, shown

_FILLED = re.compile(rb'c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')
_SHARED = re.compile(rb't="s"[^<>]*><(?:\w+:)?v>(\d+)')
# A formula whose result is an empty text has the type `str`.
_NO_RESULT = re.compile(rb'<c r="(\w+)"(?![^>]*"str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>')
_UNSAVED = "\ufdd0"  # Not a character, so no cell holds it.


def read(path: Path, expect: Sequence[str]) -> TextTable:
    """The sheet with the most expected columns, or else the only one that is more than notes."""
    sheets, wanted = _sheets(path), set(map(normal, expect))
    found, problems = {}, []
    for title, sheet in sheets.items():
        table = TextTable(f"{path.name}, sheet {shown(title)}" if len(sheets) > 1 else path.name)
        try:
            names = {
                normal(n) for n in table.find_header(_saved(table, sheet), expect).columns if n
            }
            found[title] = (len(names & wanted), len(names) > 1), table
        except BadInput as problem:
            problems.append(problem)
    best = max((rank for rank, _ in found.values()), default=(0, False))
    if not found or (problems and not best[0]):  # A problem may be on the very sheet that is meant.
        raise problems[0] if problems else BadInput(f"{path.name} is empty. Save it again.")
    widths = {title: len(table.columns) for title, (rank, table) in found.items() if rank == best}
    # Beside a wide table, two columns are a legend.
    title, *others = (t for t, width in widths.items() if width > 2 or max(widths.values()) <= 4)
    if others:
        where = f"a table on each of the sheets {listed([title, *others])}"
        raise BadInput(f"{path.name} has {where}. Hide all but the one that you mean.")
    if len(sheets) > 1:
        found[title][1].note(f"{path.name}: only the sheet {shown(title)} was read.")
    table = found[title][1]
    table.rows = _unmerged(table, table.rows, sheets[title])
    return table


def _unmerged(table: TextTable, rows: Iterable[Row], sheet: Any) -> Iterator[Row]:
    """A cell that is merged over several rows is stored in the first alone."""
    left = sheet.start[1]
    ends = {(top + 1, at - left): end + 1 for (top, at), (end, _) in sheet.merged_cell_ranges or ()}
    begins, above = defaultdict[int, list[int]](list), dict[int, tuple[str, int]]()
    for top, at in ends:
        begins[top] += [at] if 0 <= at < len(table.columns) else []
    for number, cells in rows:
        above = {at: merged for at, merged in above.items() if number <= merged[1]}
        for at, (text, _) in above.items():
            cells[at] = cells[at] or text
            table.note(f"{table.name}: a merged cell is read in each of its rows.")
        above |= {at: (cells[at], ends[number, at]) for at in begins.get(number, ()) if cells[at]}
        yield number, cells


def _sheets(path: Path) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_checked(path))
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=True) for title in titles}
    except (BadInput, MemoryError):
        raise
    except Exception:  # Whatever zipfile, zlib and calamine raise.
        problem = "a damaged workbook, a zip archive or another program's document"
        raise BadInput(f"{path.name} is {problem}. Unpack it, or save it as .xlsx.") from None
    return {t: sheet for t, sheet in sheets.items() if any(any(row) for _, row in _rows(sheet))}


def _checked(path: Path) -> io.BytesIO:
    """A copy that fits in memory. Calamine would show errors and unsaved results as blanks."""
    copy, packed, size = io.BytesIO(), path.stat().st_size, 0
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        limits.check_expansion(path.name, sum(p.file_size for p in source.infolist()), packed)
        parts = {name: source.read(name) for name in source.namelist()}
        shared = b"".join(xml for name, xml in parts.items() if "sharedstrings" in name.lower())
        lengths = [len(text) for text in re.split(rb"[/:]si>|<si ?/>", shared)]
        for name, xml in parts.items():
            # Calamine fills out the whole rectangle, and copies a shared text into each cell.
            ends = {cell[1]: cell[2] for cell in _FILLED.finditer(xml)}
            last = max(ends, key=lambda letters: (len(letters), letters), default=b"A")
            width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
            limits.check(path.name, columns=width)
            size += 4 * width * max([xml.count(b"row>"), *map(int, ends.values())])
            size += sum(lengths[int(cell[1])] for cell in _SHARED.finditer(xml))
            limits.check_expansion(path.name, size, packed)
            xml = _NO_RESULT.sub(rf'<c r="\1" t="str"><v>{_UNSAVED}\1</v></c>'.encode(), xml)
            target.writestr(name, xml.replace(b' t="e">', b' t="str">'))
    return io.BytesIO(copy.getvalue())


def _rows(sheet: Any) -> Iterator[Row]:
    for number, row in enumerate(sheet.iter_rows(), 1):
        texts = (repr(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in row)
        yield number, [text.replace("\r\n", "\n").strip(PADDING) for text in texts]


def _saved(table: TextTable, sheet: Any) -> Iterator[Row]:
    for row in _rows(sheet):
        if place := next((cell[1:] for cell in row[1] if cell.startswith(_UNSAVED)), None):
            problem = f"{table.name}, cell {place}: the formula has no saved result"
            raise BadInput(f"{problem}. Open the workbook in a spreadsheet and save it again.")
        yield row
