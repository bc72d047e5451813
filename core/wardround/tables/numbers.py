"""Columns of numbers, however they are written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wardround.errors import BadInput
from wardround.tables.names import listed, shown

Mask = NDArray[np.bool_]

MISSING = (
    r"(?i)^(|n[./]?a\.?|[+-]?nan|nat|null|none|<na>|\\n|[.?]|[-–—]+|missing|unknown|unk|n[./]?d\.?"
    r"|not (available|applicable|done|recorded|measured)"
    r"|#(n/a|nv|div/0!|value!|ref!|num!|name\?|null!))$"
)
SAMPLE = 500
EXACT = 2**53
"""A float holds every whole number below this."""

_BOUND = r"^([<>]=?|[≤≥]) ?"
_TOP_CODED = r"^(\d\d+) ?(\+|or (older|over|more))$"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_CODE = r"^([A-Za-z]+[-_]?\d[\w.\-]*|\d[A-Ca-c]\d?)$"  # V30.0, P-17, stage 3a
_WITH_UNIT = r"^([$€£] ?-?\d[\d.,]*|-?\d[\d.,]* ?[%$€£°]C?|-?\d[\d.,]* [^\d\s]{1,8})$"


def _number(point: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(({group}\d{{3}})+|( \d{{3}})+|(['’]\d{{3}})+)"
    return rf"^[+-]?(({whole})({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$"


_WITH_POINT, _WITH_COMMA = _number(r"\.", ","), _number(",", r"\.")


def matches(values: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(values, pattern).fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False))


@dataclass(frozen=True)
class Habits:
    """What the file as a whole says about `1,234` and `1.234`."""

    marks: Callable[[], frozenset[str]]
    """The decimal marks that its columns use beyond doubt."""
    semicolons: bool
    typed: bool
    """Its true numbers reach us with a point, whatever the author's own habit."""


@dataclass
class Column:
    name: str
    cells: pa.ChunkedArray
    """Trimmed text, where an empty cell is an empty string."""
    at: Callable[[int], str]
    """Names the file and line of a row."""

    def refuse(self, row: int, problem: str) -> NoReturn:
        value = shown(self.cells[row].as_py())
        raise BadInput(f"{self.at(row)}: {value} in the column {shown(self.name)} {problem}.")


def read_plain(column: Column) -> NDArray[Any] | None:
    """The quick way, for numbers as programs write them. None if there is anything to weigh."""
    cells, start = column.cells, column.cells[:SAMPLE]
    point, comma = matches(start, _WITH_POINT), matches(start, _WITH_COMMA)
    if not (point | comma | matches(start, "^(|NA|NaN|nan)$")).all():
        return None  # Arrow is slow to fail.
    commas = bool((comma & ~point).any())
    if commas:
        if pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        cells = pc.replace_substring(cells, ",", ".")
    try:
        empty = pc.is_in(cells, pa.array(["", "NA"], cells.type))
        filled = pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells
        values = np.array(filled.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None
    present = values[~np.isnan(values)]
    if (np.abs(present) >= EXACT).any():
        return None
    if commas or (point & ~comma).any():
        return values
    # So far there are whole numbers only, or such as 1.234 and 007, which need a closer look.
    if matches(cells, r"^0\d|[.eE]").any():
        return None
    return values.astype(np.int64) if len(present) == len(values) else values


class Spellings:
    """A column's distinct texts, sorted into numbers, missing values and the rest."""

    def __init__(self, column: Column) -> None:
        self.column = column
        encoded = column.cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        self.codes: NDArray[np.int32] = encoded.indices.to_numpy()
        self.counts = np.bincount(self.codes)
        self.written = texts = encoded.dictionary
        if not pc.all(pc.string_is_ascii(texts)).as_py():
            # Full-width digits and no-break spaces become plain; 10³ must not become 103.
            texts = pc.replace_substring_regex(texts, r"\p{No}", "^")
            texts = pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-")
        self.missing = matches(texts, MISSING)
        self.bounded = matches(texts, f"{_BOUND}|{_TOP_CODED}")
        if self.bounded.any():
            texts = pc.replace_substring_regex(texts, _BOUND, "")
            texts = pc.replace_substring_regex(texts, _TOP_CODED, r"\1")
        self.texts = texts
        self.point, self.comma = matches(texts, _WITH_POINT), matches(texts, _WITH_COMMA)
        self.numeric = self.point | self.comma
        self.infinite = matches(texts, r"(?i)^[+-]?(inf|infinity|∞)$")
        self.words = ~(self.numeric | self.missing)

    @cached_property
    def marks(self) -> frozenset[str]:
        if not self._mostly_numbers():
            return frozenset()
        sure = {".": self.point & ~self.comma, ",": self.comma & ~self.point}
        return frozenset(mark for mark, mask in sure.items() if mask.any())

    def read(self, habits: Habits, notes: list[str], lenient: bool) -> NDArray[Any] | None:
        """The column as numbers, or None if it is text. `lenient` turns refusals into None."""
        name = shown(self.column.name)
        if self.missing.all():
            absent = matches(self.texts, "(?i)^(none|unknown|not |-$)")  # These may be answers.
            return None if absent.any() else np.full(len(self.codes), np.nan)
        if not self._mostly_numbers():
            if (matches(self.texts, _WITH_UNIT) | self.missing).all():
                example = shown(self.written[int(np.argmax(~self.missing))].as_py())
                notes.append(f"The column {name} is read as text: it has units, as in {example}.")
            return None
        if self._are_identifiers():
            return None
        if self.words.any() and matches(self.texts, _CODE)[self.words].all():
            example = shown(self.written[int(np.argmax(self.words))].as_py())
            notes.append(f"The column {name} is read as text: it has codes, such as {example}.")
            return None
        try:
            return self._values(habits, notes)
        except BadInput:
            if lenient:
                return None
            raise

    def _mostly_numbers(self) -> bool:
        exact = self.numeric & ~self.bounded
        return bool(exact.any()) and self.counts[exact].sum() >= self.counts[self.words].sum()

    def _are_identifiers(self) -> bool:
        """Leading zeros, or too many digits for a float to keep them apart."""
        digits = matches(self.texts, r"^\d+$")
        return bool(
            digits[self.numeric].all() and matches(self.texts, r"^(0\d+|\d{19,})$").any()
        ) or bool(self.missing.any() and matches(self.texts, r"^-?\d{16,}$")[self.numeric].all())

    def _values(self, habits: Habits, notes: list[str]) -> NDArray[Any]:
        self._refuse(self.infinite, "is not a finite number. Correct it, or leave the cell empty")
        maybe_unit = (self.words & ~matches(self.texts, r"\d"))[self.codes[0]]
        self._refuse(
            self.words,
            "is not a number, as the others are. Write a plain number, or leave the cell empty"
            + (" (if this is a row of units, delete it)" if maybe_unit else ""),
        )
        comma = self.comma & ~self.point
        if (either := matches(self.texts, _EITHER)).any() and self._mark(
            either, habits, notes
        ) == ",":
            comma |= either
        plain = pc.replace_substring_regex(self.texts, r"[ '’+]", "")
        with_point = pc.replace_substring(plain, ",", "")
        with_comma = pc.replace_substring(pc.replace_substring(plain, ".", ""), ",", ".")
        plain = pc.if_else(self.missing, None, pc.if_else(comma, with_comma, with_point))

        whole = not self.missing.any() and matches(plain, r"^-?\d{1,18}$").all()
        values = plain.cast(pa.int64() if whole else pa.float64()).to_numpy(False, True)
        self._refuse(np.isinf(values), "is too large. Correct it, or leave the cell empty")
        self._read_bounds(values, notes)
        if (spelled := self.missing & ~matches(self.texts, "(?i)^(|na|nan)$")).any():
            notes.append(
                f"In the column {shown(self.column.name)}, {self._cells(spelled)} read as missing: "
                f"{listed(self.written.filter(spelled).to_pylist())}."
            )
        return values[self.codes]

    def _mark(self, either: Mask, habits: Habits, notes: list[str]) -> str:
        """The decimal mark for numbers like 1,234, going by this column or else by the others."""
        written = {mark for mark in ".," if matches(self.texts, re.escape(mark))[either].any()}
        marks = self.marks or (frozenset() if habits.typed else habits.marks())
        if habits.typed and marks != written:
            marks = frozenset()
        if written == {"."} and "," not in (self.marks or marks):
            bare = (self.numeric & ~either).any()
            if "." in marks or not (habits.semicolons and bare):
                return "."
        if len(marks) != 1:
            self._refuse(
                either,
                "could hold a decimal mark or a thousands separator. Write the column without "
                "thousands separators, and with two or four decimals",
            )
        (mark,) = marks
        if written != {mark} and not self.marks:
            example = self.texts[int(np.argmax(either))].as_py()
            notes.append(
                f"In the column {shown(self.column.name)}, {example} is read as "
                f"{re.sub('[.,]', '', example)}, since other columns write decimals with {mark!r}."
            )
        return mark

    def _read_bounds(self, values: NDArray[Any], notes: list[str]) -> None:
        """`> 89`, the usual mask for great age, is the next whole number. Others are the bound."""
        bounded = self.bounded & self.numeric
        if not bounded.any():
            return
        present = values[self.numeric]
        if (present == np.rint(present)).all():
            values[bounded & matches(self.written, "^>[^=]")] += 1
        first = int(np.argmax(bounded))
        notes.append(
            f"In the column {shown(self.column.name)}, {self._cells(bounded)} only a bound: "
            f"{shown(self.written[first].as_py())} is read as {values[first]:g}."
        )

    def _cells(self, mask: Mask) -> str:
        count = self.counts[mask].sum()
        return "1 cell is" if count == 1 else f"{count:,} cells are"

    def _refuse(self, mask: Mask, problem: str) -> None:
        if mask.any():
            self.column.refuse(int(np.argmax(mask[self.codes])), problem)
