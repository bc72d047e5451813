"""A suite on disk: a line that describes it, then one line for each case with its fixed prompts."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field, ValidationError

from wardround.dialogues.inputs import Task
from wardround.errors import BadInput, explain
from wardround.store.records.base import Record
from wardround.store.records.checklist import Severity
from wardround.tables import limits, objects
from wardround.tables.names import shown

FORMAT = 1
MOST_CASES = 100_000
MOST_BYTES = 512 << 20

R = TypeVar("R", bound=Record)


class Header(Record):
    suite: Literal[1] = 1
    """The format."""
    axis: str
    runs: tuple[str, ...] = ()
    """Where the failures were found."""
    judge: tuple[str, ...] = Field(default=(), max_length=9)
    """Who found them, unless that was a model file."""
    severity: Severity = "moderate"
    rubric: str = ""
    """The text of the judge's rubric, if it was the user's own."""
    had_system_prompt: bool = False


@dataclass(frozen=True)
class Suite:
    header: Header
    tasks: Sequence[Task]

    def text(self) -> str:
        """Short lines in a steady order, since teams keep suites under version control."""
        lines = [task.model_dump_json(exclude_defaults=True) for task in self.tasks]
        return "\n".join([self.header.model_dump_json(), *lines, ""])


def read(path: Path) -> Suite:
    if path.is_file() and path.stat().st_size > MOST_BYTES:
        raise BadInput(f"{path.name} is over the limit of {MOST_BYTES >> 20} MiB; split it.")
    try:
        lines = objects.read_objects(path)
        header = _header(path, next(lines, (1, {}))[1])
        found: dict[str, Task] = {}
        for number, fields in lines:
            task = _parsed(Task, fields, f"{path.name}, line {number}")
            if found.setdefault(task.case.id, task) is not task:
                raise BadInput(
                    f"{path.name}, line {number}: the case {shown(task.case.id)} is there twice; "
                    "remove one."
                )
            if len(found) > MOST_CASES:
                raise BadInput(f"{path.name} is over the limit of {MOST_CASES:,} cases; split it.")
    except objects.TooLong as place:
        raise BadInput(f"{place} is over the limit of {limits.LINE:,} characters.") from None
    if not found:
        raise BadInput(f"{path.name} has no case; make the suite again.")
    return Suite(header, list(found.values()))


def tasks(path: Path, seed: int) -> list[Task]:
    """In a seeded order, so that the cases asked so far are a fair sample of them all."""
    found = sorted(read(path).tasks, key=lambda task: task.case.id)
    random.Random(seed).shuffle(found)
    return found


def _header(path: Path, fields: dict[str, Any]) -> Header:
    if "suite" not in fields:
        raise BadInput(f"{path.name} is not a suite; a suite is made from a run's failures.")
    if isinstance(fields["suite"], int) and fields["suite"] > FORMAT:
        raise BadInput(f"{path.name} comes from a later release; upgrade Wardround to use it.")
    return _parsed(Header, fields, f"{path.name}, line 1")


def _parsed(kind: type[R], fields: dict[str, Any], place: str) -> R:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"{place}: {explain(error)}; correct it, or make the suite again.") from None
