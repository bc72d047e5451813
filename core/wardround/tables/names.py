"""Column names and labels, matched as a person would match them."""

import re
import unicodedata
from collections.abc import Iterable

from wardround.errors import BadInput

_FILLER = re.compile(r"[\s_.\-\u200b\ufeff]+")


def label_key(label: str) -> str:
    """The same for `Yes`, `yes` and `YES.`, and for Turkish `Hayır` and `HAYIR`."""
    folded = unicodedata.normalize("NFKC", label).replace("İ", "i").replace("ı", "i").casefold()
    return " ".join(folded.split()).removesuffix(".")


def normal(name: str) -> str:
    """The same for `Patient ID`, `patient_id`, `patient-id` and R's `patient.id`."""
    return _FILLER.sub("", label_key(name)) or name.strip()


def find_column(columns: Iterable[str], wanted: str) -> str:
    """The column that `wanted` means. An exact match comes first."""
    names = list(columns)
    if wanted in names:
        return wanted
    matches = [name for name in names if normal(name) == normal(wanted)]
    if len(matches) > 1:
        raise BadInput(f"{shown(wanted)} could be any of {listed(matches)}. Spell it exactly.")
    if not matches:
        raise BadInput(f"There is no column {shown(wanted)}. The columns are {listed(names, 40)}.")
    return matches[0]


def shown(value: str) -> str:
    """A user's text for a message: quoted, short, and free of terminal control codes."""
    return repr(value if len(value) <= 60 else value[:57] + "...")


def listed(values: Iterable[str], most: int = 6) -> str:
    items = list(values)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more
