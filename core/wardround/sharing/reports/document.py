"""What a report is made of. A plain text is a paragraph."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from wardround.sharing.slides import Slide
from wardround.stats.differences import Difference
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
        interval = f"95% CI {rate.low:.1%} to {rate.high:.1%}"
        return cls(name, f"{rate.rate:.1%}", f"{rate.count:,} of {rate.total:,}; {interval}")

    @classmethod
    def in_points(cls, name: str, found: Difference) -> "Figure":
        if found.estimate is None or found.low is None or found.high is None:
            return cls(name, "None", "nothing to compare")
        interval = f"95% CI {100 * found.low:+.1f} to {100 * found.high:+.1f}"
        return cls(name, f"{100 * found.estimate:+.1f} points", interval)


@dataclass(frozen=True)
class Figures:
    figures: list[Figure]


@dataclass(frozen=True)
class Blanks:
    """Lines to write on, three to a row."""

    blanks: list[str]


Block = str | Table | Points | Code | Chart | Figures | Blanks | Slide


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    new_page: bool = False


@dataclass
class Report:
    finding: list[str]
    figures: list[Figure] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    title: str = ""
    about: str = ""
