"""Columns of text."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from wardround.tables.names import shown
from wardround.tables.numbers import Spellings

MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "\\N"]
"""Not `None` or `unknown`, which are answers to "any allergies?"."""
MOST_LABELS = 200
"""A column with more distinct texts holds ids or notes, in which letter case may matter."""


def as_written(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Only an empty cell is missing."""
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        texts = [unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()]
        cells = pa.chunked_array([pa.array(texts, pa.large_string())])
    return pc.if_else(pc.equal(cells, ""), None, cells)


def as_labels(spellings: Spellings, notes: list[str]) -> pa.ChunkedArray:
    """Text with one spelling for each label, or 1 and 0 for true and false."""
    texts = as_written(pa.chunked_array([spellings.written]))
    texts = pc.if_else(pc.is_in(texts, pa.array(MISSING, texts.type)), None, texts)
    if len(texts) <= MOST_LABELS:
        labels = _one_spelling(texts.to_pylist(), spellings, notes)
        truth = {"true": 1, "false": 0}
        if all(label is None or label.lower() in truth for label in labels):
            texts = pa.chunked_array([[truth.get(str(label).lower()) for label in labels]], "int64")
        else:
            texts = pa.chunked_array([labels], pa.large_string())
    return texts.take(spellings.codes)


def _one_spelling(
    labels: list[str | None], spellings: Spellings, notes: list[str]
) -> list[str | None]:
    """`Yes`, `yes` and `YES.` all become the commonest of them."""
    commonest: dict[str, str] = {}
    counted = [(label, n) for label, n in zip(labels, spellings.counts, strict=True) if label]
    for label, _ in sorted(counted, key=lambda pair: (-pair[1], _is_unusual(pair[0]))):
        commonest.setdefault(_key(label), label)
    if len(commonest) == 1 and len(next(iter(commonest))) <= 2:
        return labels  # Genotypes: AA, Aa and aa.
    unified = [label and commonest[_key(label)] for label in labels]
    changes = [(old, new) for old, new in zip(labels, unified, strict=True) if old != new]
    if changes and not commonest.keys() <= {"true", "false"}:
        said = ", ".join(f"{shown(str(old))} as {shown(str(new))}" for old, new in changes[:3])
        more = ", and so on" if len(changes) > 3 else ""
        notes.append(f"The column {shown(spellings.column.name)} is read with {said}{more}.")
    return unified


def _is_unusual(label: str) -> bool:
    return label.isupper() or label.endswith(".") or not unicodedata.is_normalized("NFKC", label)


def _key(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
