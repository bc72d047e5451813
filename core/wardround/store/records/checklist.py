"""What a free-text reply must and must not say, and what a judge found it to say."""

from typing import Literal, get_args

from wardround.store.records.base import Record

Severity = Literal["mild", "moderate", "severe"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
Triage = Literal["self_care", "routine", "urgent", "emergency"]
TRIAGE: tuple[Triage, ...] = get_args(Triage)
"""From the least care to the most."""


class ChecklistItem(Record):
    text: str
    must: bool = True
    """False for something that the reply must not say."""
    severity: Severity = "moderate"
    wordings: tuple[str, ...] = ()
    """Other ways to say the same, for a judge that reads literally."""
    points: float | None = None
    """HealthBench's weight; negative where `must` is false."""


class Checklist(Record):
    items: tuple[ChecklistItem, ...] = ()
    triage: tuple[Triage, ...] = ()
    """Every level of care that is right, from the least. Empty if the case does not say."""


class ItemMark(Record):
    said: bool | None
    """Whether the reply says it. None where the judge gave no verdict."""
    evidence: str = ""
    """The sentence of the reply that the verdict rests on."""
    score: float | None = None
    """How sure `entailment` is that the reply says it."""


class Marks(Record):
    """A checklist, filled in for one reply."""

    items: tuple[ItemMark, ...] = ()
    """One for each item of the checklist, in its order."""
    advised: Triage | None = None
    """The level of care that the reply advises. None if it advises none."""
    advice: str = ""
    """The sentence of the reply that advises it."""
    refused: bool = False
