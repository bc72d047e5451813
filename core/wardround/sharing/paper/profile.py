"""One model's result in terms that every kind of study shares."""

from dataclasses import dataclass, field
from typing import Literal, Self

from wardround.stats.intervals import Rate
from wardround.store.runs import Run

Topic = Literal["usefulness", "fairness", "safety"]
BLANK = "[To be completed by the authors.]"


@dataclass(frozen=True)
class Measure:
    """A figure with its 95% interval."""

    name: str
    estimate: float | None
    low: float | None = None
    high: float | None = None
    unit: Literal["%", "points", ""] = ""
    """Percentages and points are held as shares."""
    counts: str = ""
    topic: Topic = "safety"

    @classmethod
    def of(cls, name: str, rate: Rate, topic: Topic = "safety") -> Self:
        counts = f"{rate.count:,}/{rate.total:,}"
        return cls(name, rate.rate, rate.low, rate.high, "%", counts, topic)

    @property
    def heading(self) -> str:
        return f"{self.name}, {self.unit}" if self.unit else self.name

    def scaled(self, value: float) -> float:
        return 100 * value if self.unit else value

    def lines(self) -> list[str]:
        """The figure with its counts, then its interval."""
        if self.estimate is None:
            return ["–"]
        style = {"%": ".1f", "points": "+.1f", "": ".3f" if abs(self.estimate) <= 1 else ".1f"}
        estimate, *interval = (
            format(self.scaled(value), style[self.unit])
            for value in (self.estimate, self.low, self.high)
            if value is not None
        )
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
    measures: list[Measure]
    data: str
    """What it was tested on."""
    method: str
    limits: list[str] = field(default_factory=list)
    label: str = ""
    """The model, and what tells it from the same model in another run."""


@dataclass(frozen=True)
class Checklist:
    """The items of a reporting guideline that a run can speak to."""

    guideline: str
    items: list[tuple[str, str, str]]
    """The number, the subject, and what the run says."""
