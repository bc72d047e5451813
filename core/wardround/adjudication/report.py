"""Everything that a locked sample says about its judges and its raters."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median

import numpy as np

from wardround.adjudication import overview, samples
from wardround.adjudication.agreement.coefficients import Estimate
from wardround.adjudication.agreement.design import (
    Design,
    Group,
    Pair,
    among,
    compare,
    kappa_difference,
)
from wardround.adjudication.consensus import Votes, tally
from wardround.adjudication.judges import Judge, read_judges
from wardround.adjudication.rates import Correction, corrections
from wardround.adjudication.samples import Sample
from wardround.errors import BadInput
from wardround.store.records.ratings import SET_ASIDE, SEVERITIES, Item, Task

Labels = Mapping[str, str | None]
"""By item."""
MOST_PAIRED = 12
"""With more raters than this, their pairs are too many to read."""


@dataclass(frozen=True)
class RaterResult:
    name: str
    labels: int
    set_aside: dict[str, int]
    seen_before: int
    repeats: int
    repeats_same: int
    median_seconds: float | None


@dataclass(frozen=True)
class JudgeResult:
    name: str
    rubric: str
    asked: int
    unjudged: int
    consensus: Pair
    """Against the majority of the blind labels."""
    resolved: Pair | None
    """Against the consensus after discussion, if there was any."""
    raters: dict[str, Pair]
    axes: dict[str, Pair]
    raters_alone: Group | None
    """The raters with each other, on the items that this judge labelled."""
    shared: Pair | None
    """With several judges: on the items that all of them labelled."""
    gain: Estimate | None
    """There, its κ less the first judge's."""
    missed: list[str]
    """Failures by consensus that the judge passed."""
    other_disagreements: list[str]


@dataclass(frozen=True)
class RaterPair:
    first: str
    second: str
    labels: Pair
    severity: Pair | None
    """Linear weights, on the items that both graded."""


@dataclass(frozen=True)
class Report:
    sample: str
    title: str
    task: Task
    scale: tuple[str, ...]
    """The order of each table's rows and columns."""
    items: int
    labelled: int
    cases: int
    consensus: dict[str, int]
    disputed: list[str]
    unresolved: int
    voided: int
    unseen_only: bool
    raters: list[RaterResult]
    judges: list[JudgeResult]
    pairs: list[RaterPair]
    group: Group | None
    group_by_axis: dict[str, Group]
    rates: list[Correction]
    notes: list[str]


def for_run(run: str) -> list[Report]:
    """The reports of the locked samples that were drawn from a run, newest first."""
    return [
        build(sample)
        for sample in samples.all_samples()[0]
        if sample.locked and any(source.run == run for source in sample.drawn.populations)
    ]


def build(sample: Sample, *, unseen_only: bool = False) -> Report:
    """`unseen_only` drops the labels that the owner gave after seeing the verdict."""
    if not sample.locked:
        raise BadInput("Agreement is hidden while raters can still label; lock the sample first.")
    votes = tally(sample, unseen_only=unseen_only)
    sheet = _Sheet(sample, votes)
    judges, notes = read_judges(sample)
    labelled = [vote for vote in votes if vote.labels]
    return Report(
        sample=sample.id,
        title=overview.title(sample),
        task=sample.drawn.task,
        scale=sheet.scale,
        items=len(votes),
        labelled=len(labelled),
        cases=len({vote.item.case for vote in labelled}),
        consensus=dict(Counter(vote.consensus for vote in votes if vote.consensus).most_common()),
        disputed=[vote.item.id for vote in votes if vote.disputed],
        unresolved=sum(vote.disputed and not vote.resolved for vote in votes),
        voided=sum(vote.voids for vote in votes),
        unseen_only=unseen_only,
        raters=[_rater(sample, rater) for rater in sample.raters if sample.labels(rater)],
        judges=[sheet.judge(judge, judges) for judge in judges],
        pairs=sheet.pairs(),
        group=sheet.group(list(sheet.items)),
        group_by_axis={
            axis: group for axis, items in sheet.axes.items() if (group := sheet.group(items))
        },
        rates=corrections(sample, votes, judges),
        notes=notes + sheet.gaps(),
    )


def _rater(sample: Sample, rater: str) -> RaterResult:
    invited, labels = sample.raters[rater], sample.labels(rater)
    first = {v.item: v for slot, v in labels.items() if invited.queue[slot].purpose == "rating"}
    again = [
        vote.label == first[vote.item].label
        for slot, vote in labels.items()
        if invited.queue[slot].purpose == "repeat" and vote.item in first
    ]
    given = Counter(vote.label for vote in first.values())
    seconds = [vote.seconds for vote in first.values() if vote.seconds is not None]
    return RaterResult(
        name=invited.name,
        labels=len(first),
        set_aside={label: given[label] for label in SET_ASIDE},
        seen_before=sum(vote.seen_before for vote in first.values()),
        repeats=len(again),
        repeats_same=sum(again),
        median_seconds=median(seconds) if seconds else None,
    )


class _Sheet:
    """A sample's labels as columns, any two of which can be compared under its design."""

    def __init__(self, sample: Sample, votes: Sequence[Votes]) -> None:
        self.drawn = drawn = sample.drawn
        self.votes = {vote.item.id: vote for vote in votes}
        self.items: dict[str, Item] = {vote.item.id: vote.item for vote in votes}
        self.scale, self.failure = drawn.rubrics[0].labels, drawn.rubrics[0].failure
        self.blind = {item: vote.blind for item, vote in self.votes.items()}
        self.agreed = {item: vote.consensus for item, vote in self.votes.items()}
        self.given = {
            invited.name: given
            for rater, invited in sample.raters.items()
            if (given := {v.item.id: v.labels[rater] for v in votes if rater in v.labels})
        }
        self.raters = {
            name: {item: vote.label for item, vote in given.items()}
            for name, given in self.given.items()
        }
        axes = sorted({item.axis for item in self.items.values()})
        self.axes = {
            axis or "none": [item.id for item in self.items.values() if item.axis == axis]
            for axis in (axes if len(axes) > 1 else ())
        }
        self.taken = Counter((item.run, item.flagged) for item in self.items.values())
        self.sizes: dict[Hashable, float] = {
            (population.run, flagged): size
            for population in drawn.populations
            for flagged, size in ((True, population.flagged), (False, population.passed))
        }

    def design(self, ids: Sequence[str]) -> Design:
        items = [self.items[item] for item in ids]
        # An imported table's axes cut across its strata, and each has only its share of them.
        axes = {item.axis for item in items}
        inside = Counter((i.run, i.flagged) for i in self.items.values() if i.axis in axes)
        sizes: dict[Hashable, float] = {
            stratum: self.sizes[stratum] * count / self.taken[stratum]
            for stratum, count in inside.items()
        }
        return Design(
            cases=[item.case for item in items],
            strata=[(item.run, item.flagged) for item in items],
            sizes=sizes if self.drawn.stratified else None,
            seed=self.drawn.seed,
        )

    def usable(self, ids: Sequence[str], *columns: Labels) -> list[str]:
        return [i for i in ids if all(column.get(i) in self.scale for column in columns)]

    def positions(self, ids: Sequence[str], column: Labels) -> list[int]:
        return [self.scale.index(column[item]) for item in ids]

    def pair(
        self, first: Labels, second: Labels, ids: Sequence[str] | None = None, *, own: bool = False
    ) -> Pair:
        ids = self.usable(list(self.items) if ids is None else ids, first, second)
        return compare(
            self.positions(ids, first),
            self.positions(ids, second),
            len(self.scale),
            self.design(ids),
            failure=self.scale.index(self.failure) if self.failure else None,
            first_made_strata=own and len(self.scale) == 2,
        )

    def group(self, ids: Sequence[str]) -> Group | None:
        given = {i: [vote.label for vote in self.votes[i].labels.values()] for i in ids}
        counts = {i: [given[i].count(label) for label in self.scale] for i in ids}
        ids = [item for item in ids if sum(counts[item]) > 1]
        return among(np.array([counts[item] for item in ids]), self.design(ids)) if ids else None

    def pairs(self) -> list[RaterPair]:
        found = []
        for a, b in combinations(self.raters if len(self.raters) <= MOST_PAIRED else (), 2):
            if (pair := self.pair(self.raters[a], self.raters[b])).n:
                found.append(RaterPair(a, b, pair, self.severity(a, b)))
        return found

    def severity(self, *names: str) -> Pair | None:
        first, second = (
            {i: SEVERITIES.index(v.severity) for i, v in self.given[name].items() if v.severity}
            for name in names
        )
        if not (ids := [item for item in first if item in second]):
            return None
        grades = [first[item] for item in ids], [second[item] for item in ids]
        return compare(*grades, len(SEVERITIES), self.design(ids), weighting="linear")

    def judge(self, judge: Judge, judges: Sequence[Judge]) -> JudgeResult:
        def against(reference: Labels, ids: Sequence[str] | None = None) -> Pair:
            return self.pair(judge.labels, reference, ids, own=judge.own)

        everything = list(self.items)
        shared = self.usable(everything, self.blind, *(other.labels for other in judges))
        gain = None
        if judge is not judges[0]:
            first, other, second = (
                self.positions(shared, c) for c in (judge.labels, judges[0].labels, self.blind)
            )
            gain = kappa_difference(first, other, second, len(self.scale), self.design(shared))
        compared = self.usable(everything, judge.labels, self.agreed)
        apart = [item for item in compared if judge.labels[item] != self.agreed[item]]
        return JudgeResult(
            name=judge.name,
            rubric=judge.rubric,
            asked=judge.asked,
            unjudged=judge.asked - len(judge.labels),
            consensus=against(self.blind),
            resolved=against(self.agreed) if self.agreed != self.blind else None,
            raters={name: against(labels) for name, labels in self.raters.items()},
            axes={axis: against(self.blind, ids) for axis, ids in self.axes.items()},
            raters_alone=self.group(self.usable(everything, judge.labels)),
            shared=against(self.blind, shared) if len(judges) > 1 else None,
            gain=gain,
            missed=[item for item in apart if self.agreed[item] == self.failure],
            other_disagreements=[item for item in apart if self.agreed[item] != self.failure],
        )

    def gaps(self) -> list[str]:
        covered = set(self.design(self.usable(list(self.items), self.blind)).strata)
        lacking = sum(size for stratum, size in self.sizes.items() if stratum not in covered)
        if not (self.drawn.stratified and lacking):
            return []
        return [
            f"Some strata have no usable label, so the weighted figures leave out {lacking:,.0f} "
            f"of the {sum(self.sizes.values()):,.0f} items that the sample was drawn from."
        ]
