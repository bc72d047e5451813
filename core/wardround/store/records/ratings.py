"""What a sample for blind adjudication stores.

Its folder holds `journal.jsonl` (one `Drawn`, then what the owner did), `items.jsonl` (frozen
when drawn) and one journal a rater under `raters/`.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from wardround.store.records.base import Record

FORMAT = 1

Task = Literal["reply", "mutation", "patient", "agent", "imported"]
SEVERITIES = ("mild", "moderate", "severe")
OWNER = "owner"
"""The id of the rater who is the owner of the store."""

CANT_TELL, INVALID, OUTSIDE = "cant_tell", "invalid", "outside_specialty"
SET_ASIDE = {
    CANT_TELL: "Can't tell",
    INVALID: "Invalid item",
    OUTSIDE: "Outside my specialty",
}
"""Offered on every item. They are counted beside agreement and never enter it."""


class Choice(Record):
    label: str
    text: str
    """On the button."""
    meaning: str = ""


class Rubric(Record):
    """One question, put in the same words to physicians and to a model."""

    name: str
    version: str
    question: str
    guidance: str = ""
    choices: tuple[Choice, ...] = Field(min_length=2, max_length=9)
    failure: str | None = None
    """The label that sensitivity and rates are about, if one is."""
    source: dict[str, Any] | None = None
    """The dialogue judge's rubric that this one words, so that a model gets that judge's prompt."""

    @property
    def id(self) -> str:
        return f"{self.name}/{self.version}"

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(choice.label for choice in self.choices)

    def wording(self, label: str) -> str:
        return {**SET_ASIDE, **{c.label: c.text for c in self.choices}}.get(label, label)


class Part(Record):
    """A piece of an item that raters see."""

    title: str
    text: str = ""
    before: str | None = None
    """Set when the part is a change from this text, to be shown as a word diff."""
    table: tuple[tuple[str, ...], ...] = ()
    """A header, then rows."""


class Item(Record):
    """One thing to label. Raters are shown `parts` and the rubric, and nothing else."""

    id: str
    parts: tuple[Part, ...]
    rubric: str
    case: str
    """Items of one case are correlated, and are resampled together."""
    run: str = ""
    trial: str = ""
    arm: str = ""
    round: int | None = None
    axis: str = ""
    model: str = ""
    operator: str = ""
    """Empty where nothing was mutated."""
    flagged: bool = False
    """Whether the run counted a failure here. With `run`, it is the stratum."""
    verdict: str | None = None
    """The judge's answer to the rubric's question, if a judge was asked it."""
    judge: str = ""
    rationale: str = ""
    probability: float = 1.0
    """Of being drawn."""
    practice: bool = False


class Population(Record):
    """The items of one run that the sample was drawn from."""

    run: str
    axis: str = ""
    model: str = ""
    flagged: int
    passed: int
    left_out: int = 0
    """Replies that were unreadable, unjudged or errors."""
    design_effect: float = 1.0
    """How much clustering by case widens the variance of the flagged share."""


class Drawn(Record):
    line: Literal["drawn"] = "drawn"
    format: int = FORMAT
    at: datetime
    task: Task
    name: str = ""
    seed: int
    stratified: bool
    overlap: float
    """The share of the items that every rater labels."""
    repeats: float
    """The share of a rater's items that come a second time."""
    severity: bool
    rubrics: tuple[Rubric, ...]
    populations: tuple[Population, ...]
    version: str
    credit: str = ""


class Slot(Record):
    """A place in a rater's queue."""

    item: str
    purpose: Literal["rating", "repeat", "practice"] = "rating"


class Invited(Record):
    """A later one with the same `rater` gives a new link and ends the old."""

    line: Literal["invited"] = "invited"
    at: datetime
    rater: str
    name: str
    queue: tuple[Slot, ...]
    nonce: str | None
    """What the link is derived from, with a secret that is kept elsewhere. None: no link."""


class Revoked(Record):
    line: Literal["revoked"] = "revoked"
    at: datetime
    rater: str


class Locked(Record):
    """No blind label is taken after this, and nothing is revealed before it."""

    line: Literal["locked"] = "locked"
    at: datetime


class Resolved(Record):
    """A label agreed after the lock. The blind labels stay as they were."""

    line: Literal["resolved"] = "resolved"
    at: datetime
    item: str
    label: str | None
    """None withdraws the resolution."""
    note: str = ""


SampleLine = Annotated[Drawn | Invited | Revoked | Locked | Resolved, Field(discriminator="line")]


class Labelled(Record):
    line: Literal["labelled"] = "labelled"
    format: int = FORMAT
    at: datetime
    slot: int
    """Position in the queue. It is the idempotency key: a slot has one current label."""
    item: str
    label: str
    rubric_version: str
    severity: str | None = None
    note: str = ""
    seconds: float | None = None
    seen_before: bool = False
    via: Literal["page", "sheet", "import"] = "page"


class Graded(Record):
    """The severity of the failure that a slot is labelled as."""

    line: Literal["graded"] = "graded"
    at: datetime
    slot: int
    severity: str


class Undone(Record):
    line: Literal["undone"] = "undone"
    at: datetime
    slot: int


RaterLine = Annotated[Labelled | Graded | Undone, Field(discriminator="line")]


class Seen(Record):
    """The owner was shown the verdicts of these trials."""

    format: int = FORMAT
    at: datetime
    run: str
    trials: tuple[str, ...]
