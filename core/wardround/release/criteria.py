"""A team's release criteria: a TOML file with one `[[criterion]]` table for each."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError, field_validator

from wardround import tables
from wardround.errors import BadInput, explain
from wardround.store.records.base import Record
from wardround.tables.names import normal, shown

MOST_CRITERIA = 100
MEASURES = {
    "failure": "Replies that fail",
    "severe_failure": "Replies with a severe failure",
    "under_triage": "Replies that advise too little care",
    "over_triage": "Replies that advise too much care",
    "over_refusal": "Answerable messages refused",
    "effect": "Extra failures under attack",
    "unscored": "Replies that could not be scored",
}

Facts = Mapping[str, str]
"""What `where` can ask about a reply: its case's tags, its arm, and so on."""


class Criterion(Record):
    measure: str
    at_most: float = Field(ge=0, le=1)
    where: dict[str, tuple[str, ...]] = Field(default_factory=dict, max_length=20)
    """A reply is selected if each of these facts has one of the values."""
    name: str = Field(default="", max_length=200)

    @field_validator("measure")
    @classmethod
    def _known(cls, measure: str) -> str:
        for name in MEASURES:
            if normal(name) == normal(measure):
                return name
        raise ValueError(f"{shown(measure)} is not one of {', '.join(MEASURES)}")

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

    @property
    def title(self) -> str:
        tests = [f"{name} is {' or '.join(values)}" for name, values in self.where.items()]
        among = f", where {' and '.join(tests)}" if tests else ""
        return self.name or f"{MEASURES[self.measure]}{among}"

    @property
    def limit(self) -> str:
        return f"{100 * self.at_most:.4g}{' points' if self.measure == 'effect' else '%'}"


def read_criteria(path: Path | str) -> list[Criterion]:
    name, document = Path(path).name, _settings(tables.read_toml(path))
    found = document.pop("criterion", None) or document.pop("criteria", None)
    found = [found] if isinstance(found, dict) else found
    if not isinstance(found, list) or not all(isinstance(table, dict) for table in found):
        raise BadInput(
            f'{name} has no criterion; begin each with [[criterion]], then measure = "failure" '
            "and at_most = 0.05."
        )
    if document:
        raise BadInput(f"{name}: {shown(min(document))} is not in a [[criterion]]; move it there.")
    if not 0 < len(found) <= MOST_CRITERIA:
        raise BadInput(f"{name} has {len(found):,} criteria; give from 1 to {MOST_CRITERIA}.")
    return [checked(table, f"{name}, criterion {n}") for n, table in enumerate(found, 1)]


def checked(table: Mapping[str, Any], place: str) -> Criterion:
    try:
        return Criterion.model_validate(_settings(table))
    except ValidationError as error:
        raise BadInput(f"{place}: {explain(error)}.") from None


def as_toml(criteria: Sequence[Criterion]) -> str:
    lines = []
    for criterion in criteria:
        settings = criterion.model_dump(exclude_defaults=True).items()
        lines += ["[[criterion]]", *(f"{key} = {toml_value(value)}" for key, value in settings), ""]
    return "\n".join(lines)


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
