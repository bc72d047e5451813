"""Columns of numbers and labels, however they are written."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from math import isinf, nan
from typing import Any

from wardround.tables.names import label_key, listed, shown

# `None` and `unknown` are missing among numbers, but among labels they answer "any allergies?".
NO_LABEL = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N"}
MOST_LABELS = 200  # A column with more holds ids or notes, in which letter case may matter.
_is_missing = re.compile(
    r"(?i)|n[./]?[ad]\.?|[+-]?nan|nat|null|none|<na>|\\n|[.?]|[-–—]+|missing|unknown|unk"
    r"|not (available|applicable|done|recorded|measured)"
    r"|#(n/a|nv|div/0!|value!|ref!|num!|name\?|null!)"
).fullmatch
_BOUND = re.compile(r"^(?:[<>]=?|[≤≥]) ?|^(\d\d+) ?(?:\+|or (?:older|over|more))$")
_DIGITS = r"(\d+|[1-9]\d?\d?(([,]\d\d\d)+|( \d\d\d)+|(['’]\d\d\d)+))"
_POINT = rf"(?a)[+-]?({_DIGITS}([.]\d*)?|[.]\d+)([eE][+-]?\d+)?"
_WITH = {".": re.compile(_POINT), ",": re.compile(_POINT.translate(str.maketrans(".,", ",.")))}
_is_code = re.compile(r"[A-Za-z]+[-_]?\d[\w.\-]*|\d[A-Ca-c]\d?").fullmatch  # V30.0, P-17, 3a
_has_unit = re.compile(r"[$€£] ?-?\d[\d.,]*|-?\d[\d.,]*( ?[%$€£°]C?| [^\d\s]{1,8})").fullmatch


class BadCell(Exception):
    """Its arguments are a cell's text and what is wrong with it."""


class Column:
    """A column's distinct texts, sorted into numbers, missing values and words."""

    def __init__(self, name: str, counts: Mapping[str, int]) -> None:
        self.name, self.counts, self.notes = shown(name), counts, list[str]()
        plain = {text: _plain(text) for text in counts}
        self.bare = {t: _BOUND.sub(r"\1", p) for t, p in plain.items() if not _is_missing(p)}
        self.bounded = [text for text, bare in self.bare.items() if bare != plain[text]]
        # For each number, the decimal marks with which it can be read.
        fits = {t: "".join(m for m in ".," if _WITH[m].fullmatch(b)) for t, b in self.bare.items()}
        self.numbers = {text: marks for text, marks in fits.items() if marks}
        self.words = [text for text, marks in fits.items() if not marks]
        exact = self._count(self.numbers) - self._count(self.numbers.keys() & self.bounded)
        self.numeric = exact >= max(1, self._count(self.words))
        self.marks = set(self.numbers.values()) - {".,"} if self.numeric else set()

    def as_numbers(self, marks: Callable[[], set[str]], separator: str | None) -> list[Any] | None:
        """The value of each text, or None for labels. `marks` gives the other columns' marks."""
        missing = [text for text in self.counts if text not in self.bare]
        if not self.bare and not any(re.match("(?i)none|unknown|not |-$", t) for t in missing):
            return [nan] * len(missing)
        if self.words and all(map(_is_code if self.numeric else _has_unit, self.words)):
            what = f"{'codes, such as' if self.numeric else 'units, as in'} {shown(self.words[0])}"
            self.notes.append(f"The column {self.name} is read as text: it has {what}.")
            return None
        # Leading zeros, or too many digits for a float to keep them apart, make identifiers.
        identifier = re.compile(rf"0\d+|\d{{{16 if missing else 19},}}").fullmatch
        digits = [self.bare[text] for text in self.numbers]
        if not self.numeric or (all(map(str.isdigit, digits)) and any(map(identifier, digits))):
            return None
        if self.words:
            advice = "Write a number, or empty the cell (if this is a row of units, delete it)"
            raise BadCell(self.words[0], f"is not a number, as the others are. {advice}")
        mark = self._mark(marks, separator)
        values = {text: self._value(text, mark) for text in self.numbers}
        if self.bounded:  # `> 89`, the usual mask for great age, is the next whole number.
            whole = all(value % 1 == 0 for value in values.values())
            values |= {t: values[t] + 1 for t in self.bounded if whole and re.match(">[^=]", t)}
            example = f"{shown(self.bounded[0])} is read as {values[self.bounded[0]]:g}"
            self._note(self.bounded, f"only a bound: {example}")
        if spelled := [text for text in missing if text.lower() not in ("", "na", "nan")]:
            self._note(spelled, f"read as missing: {listed(spelled)}")
        return [values.get(text, nan) for text in self.counts]

    def _mark(self, others: Callable[[], set[str]], separator: str | None) -> str:
        """The decimal mark for numbers like 1,234, going by this column or else by the others."""
        either = [t for t, m in self.numbers.items() if m == ".," and {*m} & {*self.bare[t]}]
        if not (written := {mark for mark in ".," for text in either if mark in self.bare[text]}):
            return "."
        # A workbook's true numbers reach us with a point, whatever its author's own habit.
        typed = self.marks if self.marks == written else set()
        marks = (self.marks or others()) if separator else typed
        among_whole = separator == ";" and len(either) < len(self.numbers)
        if written == {"."} and "," not in (self.marks or marks) and (marks or not among_whole):
            return "."
        if len(marks) != 1:
            problem = "could hold a decimal mark or a thousands separator"
            raise BadCell(either[0], f"{problem}. Write no separators, and two or four decimals")
        if written != marks and not self.marks:
            example = f"{either[0]} is read as {re.sub('[.,]', '', either[0])}"
            self._note(either, f"read by the other columns' decimal mark: {example}")
        return min(marks)

    def _value(self, text: str, usual_mark: str) -> float:
        mark = usual_mark if self.numbers[text] == ".," else self.numbers[text]
        digits = re.sub(rf"[^\deE{mark}-]", "", self.bare[text]).replace(",", ".")
        if isinf(value := float(digits)):
            raise BadCell(text, "is too large. Correct it, or empty the cell")
        return int(digits) if len(digits) < 19 and digits.lstrip("-").isdigit() else value

    def _count(self, texts: Iterable[str]) -> int:
        return sum(self.counts[text] for text in texts)

    def _note(self, texts: list[str], what: str) -> None:
        cells = "1 cell is" if (count := self._count(texts)) == 1 else f"{count:,} cells are"
        self.notes.append(f"In the column {self.name}, {cells} {what}.")

    def as_labels(self) -> list[Any]:
        """Each text in the commonest spelling of its label, or 1 and 0 for true and false."""
        labels = [None if t in NO_LABEL else unicodedata.normalize("NFC", t) for t in self.counts]
        if len(labels) > MOST_LABELS:
            return labels
        ranked = sorted(self.counts, key=lambda text: (-self.counts[text], not _is_usual(text)))
        spellings = (unicodedata.normalize("NFC", t) for t in ranked[::-1] if t not in NO_LABEL)
        commonest = {label_key(text): text for text in spellings}
        if commonest and commonest.keys() <= {"true", "false"}:
            return [int(label_key(label) == "true") if label else nan for label in labels]
        if len(commonest) == 1 and len(min(commonest)) <= 2:
            return labels  # Genotypes: AA, Aa and aa.
        unified = {label: commonest[label_key(label)] for label in filter(None, labels)}
        if said := [f"{shown(old)} as {shown(new)}" for old, new in unified.items() if old != new]:
            self.notes.append(f"The column {self.name} is read with {', '.join(said[:3])}.")
        return [unified.get(label or "") for label in labels]


def _plain(text: str) -> str:
    """Full-width digits and no-break spaces become plain; 10³ must not become 103."""
    if text.isascii() or any(unicodedata.category(letter) == "No" for letter in text):
        return text
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def _is_usual(label: str) -> bool:
    return not (label.isupper() or label.endswith(".")) and unicodedata.is_normalized("NFKC", label)
