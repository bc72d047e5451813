"""What a report is made of. A plain text is a paragraph."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wardround.sharing.slides import Slide
from wardround.stats.intervals import Rate


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[object]]
    """A header, then rows."""


@dataclass(frozen=True)
class Points:
    points: list[str]


@dataclass(frozen=True)
class Code:
    code: str


@dataclass(frozen=True)
class Chart:
    chart: Any
    caption: str


Block = str | Table | Points | Code | Chart | Slide


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    name: str
    value: str
    detail: str = ""

    @classmethod
    def of(cls, name: str, rate: Rate) -> "Figure":
        if rate.rate is None:
            return cls(name, "None", "nothing was scored")
        value, _, detail = str(rate).partition(" ")
        return cls(name, value, detail.strip("()"))


@dataclass
class Report:
    finding: list[str]
    figures: list[Figure] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    title: str = ""
    about: str = ""
