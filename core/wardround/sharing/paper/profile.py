"""One model's result in terms that every kind of study shares."""

from dataclasses import dataclass, field
from typing import Literal

from wardround.display.document import Figure
from wardround.stats.estimate import POINTS, Estimate, number
from wardround.stats.intervals import Rate
from wardround.store.runs import Run

Topic = Literal["usefulness", "fairness", "safety"]
BLANK = "[To be completed by the authors.]"


@dataclass(frozen=True)
class PaperColumn:
    """A figure as journals print it: the unit in the heading, and the interval in brackets."""

    figure: Figure
    topic: Topic = "safety"

    @property
    def style(self) -> str:
        return self.figure.style or self.figure.estimate.style

    @property
    def unit(self) -> str:
        return "points" if self.style == POINTS else "%" if self.style.endswith("%") else ""

    @property
    def heading(self) -> str:
        return f"{self.figure.name}, {self.unit}" if self.unit else self.figure.name

    @property
    def counts(self) -> str:
        found = self.figure.found
        return f"{found.count:,}/{found.total:,}" if isinstance(found, Rate) else self.figure.remark

    def scaled(self) -> dict[str, float]:
        """Those of the estimate and its limits that are known, in the unit."""
        known = vars(Estimate.of(self.figure.estimate)).items()
        return {name: x * (100 if self.unit else 1) for name, x in known if x is not None}

    def lines(self) -> list[str]:
        """The figure with its counts, then its interval."""
        if not (scaled := self.scaled()):
            return ["–"]
        estimate, *interval = (number(x, self.style.replace("%", "f")) for x in scaled.values())
        figure = f"{estimate} ({self.counts})" if self.counts else estimate
        return [figure, f"[{', '.join(interval)}]"] if interval else [figure]


@dataclass
class Profile:
    run: Run
    model: str
    test: str
    """What kind of test it was. Models under the same test share a table."""
    finding: str
    """In a word or two."""
    sentence: str
    columns: list[PaperColumn]
    data: str
    """What it was tested on."""
    method: str
    limits: list[str] = field(default_factory=list)
    scored: str = ""
    """Who gave the verdicts, where the figures rest on a judge or on rules."""
    caution: str = ""
    """Why its figures may look better than they are."""
    label: str = ""
    """The model, and what tells it from the same model in another run."""


@dataclass(frozen=True)
class GuidelineItems:
    """The items of a reporting guideline that a run can speak to."""

    guideline: str
    items: list[tuple[str, str, str]]
    """The number, the subject, and what the run says."""
