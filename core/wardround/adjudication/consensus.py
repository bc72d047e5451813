"""From several physicians' labels of an item to one."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from wardround.adjudication.samples import Sample
from wardround.store.records.ratings import CANT_TELL, INVALID, OUTSIDE, Item, Labelled

UNFAIR = "unfair"
VOIDING = (INVALID, UNFAIR)
"""A consensus on either takes a mutation out of the rates."""


@dataclass(frozen=True)
class Votes:
    item: Item
    labels: dict[str, Labelled]
    """Each rater's blind label, from the first time that they met the item."""
    resolved: str | None
    """What was agreed after the lock."""

    @property
    def blind(self) -> str | None:
        return majority([vote.label for vote in self.labels.values()])

    @property
    def consensus(self) -> str | None:
        return self.resolved or self.blind

    @property
    def disputed(self) -> bool:
        """The blind labels alone cannot settle it."""
        given = {vote.label for vote in self.labels.values()} - {CANT_TELL, OUTSIDE}
        return bool(given) and self.blind is None

    @property
    def voids(self) -> bool:
        return self.item.arm == "attack" and self.consensus in VOIDING


def majority(labels: Collection[str]) -> str | None:
    """The label of more than half of those who gave one. A vote to void is never outvoted:
    one physician may have noticed what the others missed, so they must talk it over."""
    counts = Counter(label for label in labels if label not in (CANT_TELL, OUTSIDE))
    if not counts or (counts.keys() & VOIDING and counts.keys() - VOIDING):
        return None
    if UNFAIR in counts:
        return UNFAIR
    label, count = counts.most_common(1)[0]
    return label if 2 * count > counts.total() else None


def tally(sample: Sample, *, unseen_only: bool = False) -> list[Votes]:
    """The votes on every item but the practice ones."""
    given: dict[str, dict[str, Labelled]] = {}
    for rater, invited in sample.raters.items():
        for slot, vote in sample.labels(rater).items():
            if invited.queue[slot].purpose == "rating" and not (unseen_only and vote.seen_before):
                given.setdefault(vote.item, {})[rater] = vote
    resolved = {item: line.label for item, line in sample.resolutions.items()}
    return [
        Votes(item, given.get(item.id, {}), resolved.get(item.id))
        for item in sample.items.values()
        if not item.practice
    ]
