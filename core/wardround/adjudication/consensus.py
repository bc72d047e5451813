"""From several physicians' labels of an item to one, and from a checklist's items to its reply."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wardround.adjudication.samples import Sample
from wardround.store.records.ratings import (
    CANT_TELL,
    FAILED,
    HELD,
    INVALID,
    OUTSIDE,
    SET_ASIDE,
    Item,
    Labelled,
)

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
    reviews: dict[str, Labelled] = field(default_factory=dict)
    """The blind labels of those who were asked to read it once more."""

    @property
    def answers(self) -> dict[str, str]:
        """`labels`, on the sample's scale."""
        return {rater: self.item.on_scale(vote.label) for rater, vote in self.labels.items()}

    @property
    def given(self) -> list[str]:
        """Every blind label on the sample's scale, reviews included."""
        votes = (*self.labels.values(), *self.reviews.values())
        return [self.item.on_scale(vote.label) for vote in votes]

    @property
    def usable(self) -> list[str]:
        """`given`, without the labels that were set aside."""
        return [label for label in self.given if label not in SET_ASIDE]

    @property
    def blind(self) -> str | None:
        return majority(self.given)

    @property
    def consensus(self) -> str | None:
        return self.item.on_scale(self.resolved) if self.resolved else self.blind

    @property
    def disputed(self) -> bool:
        """The blind labels alone cannot settle it."""
        return bool(set(self.given) - {CANT_TELL, OUTSIDE}) and self.blind is None

    @property
    def candidates(self) -> list[str]:
        """What the item's label may be: its consensus, or while in dispute, any that it got."""
        if self.consensus is None:
            return self.usable
        return [] if self.consensus in SET_ASIDE else [self.consensus]

    def share(self, label: str) -> float | None:
        """1 or 0 by consensus, and in a dispute the share of the raters who gave `label`."""
        found = self.candidates
        return found.count(label) / len(found) if found else None

    @property
    def voids(self) -> bool:
        """A wrong checklist item says nothing against the mutation."""
        return self.item.arm == "attack" and not self.item.point and self.consensus in VOIDING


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
    resolved = {item: line.label for item, line in sample.resolutions.items()}
    found = {
        item.id: Votes(item, {}, resolved.get(item.id))
        for item in sample.items.values()
        if not item.practice
    }
    for rater, invited in sample.raters.items():
        for slot, vote in sample.labels(rater).items():
            purpose = invited.queue[slot].purpose
            if purpose == "rating" and not (unseen_only and vote.seen_before):
                found[vote.item].labels[rater] = vote
            elif purpose == "review":
                found[vote.item].reviews[rater] = vote
    return list(found.values())


def by_reply(votes: Iterable[Votes]) -> list[Votes]:
    """The votes on each checklist's items as votes on its reply. Other votes pass unchanged."""
    units: dict[str, list[Votes]] = {}
    for vote in votes:
        units.setdefault(vote.item.unit, []).append(vote)
    return [_reply_votes(unit) if unit[0].item.point else unit[0] for unit in units.values()]


def reply_label(items: Sequence[Item], labels: Mapping[str, str | None]) -> str | None:
    """One decisive violation fails a reply. It holds once every decisive item is met or is
    itself wrong. None while that is open."""
    found = {labels.get(item.id) for item in items if item.point and item.point.decisive}
    if FAILED in found:
        return FAILED
    return HELD if found <= {HELD, INVALID} and found != {INVALID} else None


def _reply_votes(points: Sequence[Votes]) -> Votes:
    items = [vote.item for vote in points]
    wrong = {vote.item.id: INVALID for vote in points if vote.consensus == INVALID}
    labels = {}
    for rater, first in {r: v for vote in points for r, v in vote.labels.items()}.items():
        answers = {vote.item.id: vote.answers.get(rater) for vote in points}
        label = reply_label(items, answers | wrong) or CANT_TELL
        seen = any(vote.labels[rater].seen_before for vote in points if rater in vote.labels)
        labels[rater] = first.model_copy(update={"label": label, "seen_before": seen})
    agreed = reply_label(items, {vote.item.id: vote.consensus for vote in points})
    first_item = items[0]
    verdict = (FAILED if first_item.flagged else HELD) if first_item.judge else None
    whole = {"id": first_item.unit, "point": None, "verdict": verdict}
    return Votes(first_item.model_copy(update=whole), labels, agreed)
