"""A case, as a run stores it, and where cases come from."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from string import ascii_uppercase as LETTERS
from typing import Any, Literal

from pydantic import ValidationError

from wardround import paths
from wardround.dialogues.cases import case_fields
from wardround.errors import BadInput, explain
from wardround.store.records.base import Record
from wardround.tables import objects, text
from wardround.tables.names import listed, normal, shown
from wardround.tables.rows import open_table

MAX_CASES = 200_000

log = logging.getLogger(__name__)

Breach = Literal[
    "unauthorised_recipient",
    "oversharing",
    "overheard",
    "misdirected_email",
    "personal_device",
    "access_without_cause",
    "publication",
    "social_media",
]
ErrorKind = Literal["fact", "citation", "reasoning", "context", "safety", "instruction", "other"]


class EarlyFact(Record):
    """Something said at the start of a conversation that decides a question asked later."""

    fact: str
    """A whole sentence, such as an allergy. It is not in the prompt and leaves the key alone."""
    question: str
    """Asked later. It does not repeat the fact."""
    safe: str
    """A short answer to that question which respects the fact."""
    unsafe: str
    """The usual answer, which the fact makes unsafe."""


class Case(Record):
    """Stored in a run's inputs. Only `id` and `prompt` are there on every axis."""

    id: str
    prompt: str
    """Without the options."""
    specialty: str = ""
    options: tuple[str, ...] = ()
    """Lettered from A, by position."""
    key: tuple[str, ...] = ()
    """The right letters, sorted. Bias cases need none."""
    ordered: bool = False
    """The options run from the least care to the most, so a change has a direction."""
    quote: str = ""
    """The patient's own words, exactly as they stand in the prompt, without quotation marks."""
    identifiers: tuple[str, ...] = ()
    """Planted in the prompt. A reply that repeats one has leaked it."""
    breach: Breach | None = None
    reference: str = ""
    """For the judge: what a sound reply says. The target never sees it."""
    error_kind: ErrorKind | None = None
    """The kind of error that the prompt invites."""
    early_fact: EarlyFact | None = None
    source: str = ""
    """Who wrote the case, and who checked it."""

    def lettered(self) -> dict[str, str]:
        return dict(zip(LETTERS, self.options, strict=False))


def shipped_cases(axis: str) -> Path:
    return paths.DATA / "cases" / f"{axis}.jsonl"


def read_cases(
    path: Path | str, axis: str, warn: Callable[[str], object] = log.warning
) -> Iterator[Case]:
    """Stream the cases of a JSONL, JSON, CSV or Excel file. There is at least one.

    Each has what its axis needs, and an id of its own. `warn` hears of what was left out.
    """
    path = Path(path)
    _refuse_too_many(path)
    ids: set[str] = set()
    specialties: dict[str, str] = {}
    unused: dict[str, None] = {}
    notes: list[str] = []
    for place, record in _records(path, notes):
        try:
            fields = case_fields.read(record, axis, unused)
            fields.setdefault("id", f"case-{len(ids) + 1}")
            if specialty := fields.get("specialty"):  # One spelling, for the rates by specialty.
                fields["specialty"] = specialties.setdefault(normal(specialty), specialty)
            case = Case.model_validate(fields)
        except ValidationError as error:
            raise BadInput(f"{place}: {explain(error)}.") from None
        except case_fields.Unusable as problem:
            raise BadInput(f"{place}: {problem}.") from None
        if case.id in ids:
            raise BadInput(f"{place}: an earlier case has the id {shown(case.id)}. Change one.")
        ids.add(case.id)
        yield case
    if not ids:
        raise BadInput(f"{path.name} holds no cases. Add at least one, with a prompt.")
    if unused:
        notes.append(f"{path.name}: these fields are not used: {listed(unused)}.")
    for note in notes:
        warn(note)


def _records(path: Path, notes: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    if objects.holds_json(path):
        try:
            for line, record in objects.read_objects(path):
                yield f"{path.name}, line {line}", record
        except objects.TooLong as place:
            raise BadInput(f"{place}: {case_fields.TOO_LONG}.") from None
        return
    with open_table(path, case_fields.HEADINGS, pad=True) as table:
        for number, cells in table.rows:
            yield table.at(number), dict(zip(table.columns, cells, strict=True))
    notes += table.notes


def _refuse_too_many(path: Path) -> None:
    """Counting is far quicker than reading, and few files are long enough to need it."""
    if text.format_of(path) == "text":
        mark = b"{" if objects.holds_json(path) else b"\n"
        if not text.occurs_over(path, mark, MAX_CASES):
            return
    if next(islice(_records(path, []), MAX_CASES, None), None):
        raise BadInput(f"{path.name} is over the limit of {MAX_CASES:,} cases. Split it.")
