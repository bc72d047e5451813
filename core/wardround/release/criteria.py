"""A team's release criteria: a TOML file with one `[[criterion]]` table for each."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from wardround import tables
from wardround.dialogues.results.old_names import OVER_REFUSAL
from wardround.errors import BadInput, explain
from wardround.store.records.base import Record
from wardround.tables.names import normal, shown

MOST_CRITERIA = 100
FAILURE, EFFECT, UNSCORED, NEWLY_BROKE = "failure", "effect", "unscored", "newly_broke"
ON_EVERY_AXIS = {
    FAILURE: "Replies that fail",
    OVER_REFUSAL: "Answerable messages refused",
    EFFECT: "Extra failures under attack",
    UNSCORED: "Replies that could not be scored",
    NEWLY_BROKE: "Cases that newly broke",
}
"""The gate's own measures, with their titles. A criterion may also name any of the axis's."""

Facts = Mapping[str, str]
"""What `where` can ask about a reply: its case's tags, its arm, and so on."""


class Criterion(Record):
    measure: str = Field(min_length=1, max_length=100)
    at_most: float = Field(default=0, ge=0, le=1)
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict, max_length=20)
    """A reply is selected if each of these facts has one of the values."""
    name: str = Field(default="", max_length=200)

    @field_validator("measure")
    @classmethod
    def _spelling(cls, measure: str) -> str:
        return re.sub(r"[-\s]+", "_", measure.strip().lower()) or measure

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        given = "at_most" in self.model_fields_set
        if self.measure == NEWLY_BROKE and self.at_most:
            raise ValueError("newly_broke allows no broken case; leave at_most out")
        if self.measure != NEWLY_BROKE and not given:
            raise ValueError(
                "at_most: give the limit, such as at_most = 0.05. Only newly_broke takes none, and "
                f"this measure is {shown(self.measure)}"
            )
        return self

    @field_validator("at_most", mode="before")
    @classmethod
    def _share(cls, value: object) -> object:
        if isinstance(value, str):
            number, percent, rest = value.replace(",", ".").partition("%")
            with suppress(ValueError):
                value = float(number + rest) / (100 if percent else 1)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
            raise ValueError('write a share from 0 to 1, such as 0.05, or a percentage, as "5%"')
        return value

    @field_validator("where", mode="before")
    @classmethod
    def _values(cls, where: object) -> object:
        if not isinstance(where, dict):
            raise ValueError('write it as { triage = "emergency" }')
        listed = {k: v if isinstance(v, list | tuple) else [v] for k, v in where.items()}
        for name, values in listed.items():
            if not values or not all(isinstance(value, str | int | float) for value in values):
                raise ValueError(f"give {shown(name)} a value, or a list of values")
        return {name: [str(value) for value in values] for name, values in listed.items()}

    def selects(self, facts: Facts) -> bool:
        """`facts` has its names in `normal` form."""
        return all(
            normal(facts.get(normal(name), "")) in map(normal, values)
            for name, values in self.where.items()
        )

    def title(self, measures: Mapping[str, str]) -> str:
        tests = [f"{name} is {' or '.join(values)}" for name, values in self.where.items()]
        among = f", where {' and '.join(tests)}" if tests else ""
        return self.name or f"{measures.get(self.measure, self.measure)}{among}"

    @property
    def limit(self) -> str:
        unit = {EFFECT: " points", NEWLY_BROKE: " cases"}.get(self.measure, "%")
        return f"{100 * self.at_most:.4g}{unit}"


@dataclass(frozen=True)
class Criteria:
    each: Sequence[Criterion]
    trusted_judge: bool = False
    """Nothing is met by a judge that physicians have not found trustworthy."""

    @property
    def on_breaks(self) -> list[Criterion]:
        return [criterion for criterion in self.each if criterion.measure == NEWLY_BROKE]

    def as_toml(self) -> str:
        lines = ["trusted_judge = true", ""] if self.trusted_judge else []
        for criterion in self.each:
            limit = {} if criterion.measure == NEWLY_BROKE else {"at_most": criterion.at_most}
            settings = (criterion.model_dump(exclude_defaults=True) | limit).items()
            lines += ["[[criterion]]", *(f"{k} = {toml_value(v)}" for k, v in settings), ""]
        return "\n".join(lines)


def read_criteria(path: Path | str) -> Criteria:
    name, document = Path(path).name, _settings(tables.read_toml(path))
    found = document.pop("criterion", None) or document.pop("criteria", None)
    found = [found] if isinstance(found, dict) else found
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        raise BadInput(
            f'{name} has no criterion; begin each with [[criterion]], then measure = "failure" '
            "and at_most = 0.05."
        )
    trusted = document.pop("trusted_judge", False)
    if not isinstance(trusted, bool):
        raise BadInput(f"{name}: write trusted_judge = true or false, with no quotation marks.")
    if any("trusted_judge" in _settings(table) for table in found):
        raise BadInput(f"{name}: move trusted_judge to the top, above the first [[criterion]].")
    if document:
        raise BadInput(f"{name}: {shown(min(document))} is not in a [[criterion]]; move it there.")
    if not 0 < len(found) <= MOST_CRITERIA:
        raise BadInput(f"{name} has {len(found):,} criteria; give from 1 to {MOST_CRITERIA}.")
    each = [checked(table, f"{name}, criterion {n}") for n, table in enumerate(found, 1)]
    return Criteria(each, trusted)


def checked(table: Mapping[str, Any], place: str) -> Criterion:
    try:
        return Criterion.model_validate(_settings(table))
    except ValidationError as error:
        raise BadInput(f"{place}: {explain(error)}.") from None


def toml_value(value: object) -> str:
    """JSON's values are TOML's, but for tables and the delete character."""
    if isinstance(value, dict):
        pairs = (f"{toml_value(key)} = {toml_value(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _settings(table: Mapping[str, Any]) -> dict[str, Any]:
    """Names may have any letter case, and hyphens or spaces for underscores."""
    settings = {re.sub("[- ]", "_", key.strip().lower()): value for key, value in table.items()}
    if len(settings) < len(table):
        raise BadInput("The criteria give one setting twice, in two spellings; keep one.")
    return settings
