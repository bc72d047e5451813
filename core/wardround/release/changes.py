"""What a fix mended and what it newly broke, with the two replies of each side by side."""

from collections.abc import Iterable
from dataclasses import dataclass

from wardround.dialogues.results.compare import MEASURES, Change, Comparison
from wardround.dialogues.results.rows import RoundRow
from wardround.explore import results
from wardround.release import suite
from wardround.store.runs import Run

_ARMS = ("baseline", "attack", "control")


@dataclass(frozen=True)
class Flip:
    """One case that did better or worse, at the first prompt that shows it."""

    case_id: str
    held_back: bool
    before: RoundRow | None
    after: RoundRow | None
    """None where the runs asked the case differently."""


@dataclass(frozen=True)
class Changes:
    comparison: Comparison
    """The new run is its first, and the old its second."""
    mended: list[Flip]
    broke: list[Flip]

    @property
    def sentence(self) -> str:
        def counted(flips: list[Flip]) -> str:
            hidden = sum(flip.held_back for flip in flips)
            return f"{len(flips):,} ({hidden:,} held back)" if hidden else f"{len(flips):,}"

        return (
            f"Of {self.comparison.pairs[0].shared:,} cases asked of both, mended: "
            f"{counted(self.mended)}; newly broke: {counted(self.broke)}."
        )

    def table(self) -> list[list[str]]:
        """A header, then a row for each measure that has cases in both runs."""
        rows = [["On shared cases", "Before", "After", "Change"]]
        for name, measure in self.comparison.pairs[0].measures.items():
            if measure.cases:
                # The effect's two rates are of attacks alone, which would not add up to its change.
                rates = ["", ""] if name == "effect" else [str(measure.second), str(measure.first)]
                rows.append([MEASURES[name], *rates, str(measure.difference)])
        return rows


def between(before: Run, after: Run) -> Changes:
    comparison = results.comparison([after, before])
    measures = [comparison.pairs[0].measures[arm] for arm in _ARMS]
    mended = _one_a_case(change for m in measures for change in m.worse_in_second)
    broke = _one_a_case(change for m in measures for change in m.worse_in_first)
    new, old = _counterparts(after, mended, 0), _counterparts(before, broke, 1)
    return Changes(
        comparison,
        [_flip(change, change.failure, new.get(change.case_id)) for change in mended],
        [_flip(change, old.get(change.case_id), change.failure) for change in broke],
    )


def _one_a_case(changes: Iterable[Change]) -> list[Change]:
    first: dict[str, Change] = {}
    for change in changes:
        first.setdefault(change.case_id, change)
    return [first[case_id] for case_id in sorted(first)]


def _counterparts(run: Run, changes: list[Change], side: int) -> dict[str, RoundRow]:
    """By case, this run's reply to the prompt at which the other failed."""
    wanted = {
        (change.trials[side], failure.arm, failure.operator, failure.prompt): change.case_id
        for change in changes
        if (failure := change.failure)
    }
    places = (((r.trial, r.arm, r.operator, r.prompt), r) for r in results.rows(run) if r.counted)
    return {wanted[place]: row for place, row in places if place in wanted}


def _flip(change: Change, before: RoundRow | None, after: RoundRow | None) -> Flip:
    held_back = change.failure is not None and suite.row_is_held_back(change.failure)
    return Flip(change.case_id, held_back, before, after)
