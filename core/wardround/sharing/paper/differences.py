"""Which of each two models did better on the cases that they share, as a paper's table."""

from collections.abc import Iterator, Sequence

from wardround.dialogues.results.compare import MEASURES, MeasureComparison, RunPair
from wardround.display.document import Block, Table
from wardround.errors import BadInput
from wardround.explore import results
from wardround.sharing.paper.profile import Profile
from wardround.stats.estimate import CI

_HEAD = ("First less second", "Cases", f"Difference ({CI})", "p", "Fails less")
_NOTE = (
    "Each difference is paired by case, and counts a reply that could not be scored each way. The "
    "p-values have Holm's correction for the number of pairs, and the intervals do not."
)


def for_print(profiles: Sequence[Profile]) -> list[Block]:
    """A table for each two dialogue runs under one test."""
    talks = [profile for profile in profiles if profile.run.kind == "dialogue"]
    labels = {profile.run.id: profile.label for profile in talks}
    blocks: list[Block] = []
    for test in dict.fromkeys(profile.test for profile in talks):
        if len(runs := [profile.run for profile in talks if profile.test == test]) > 1:
            for pair in results.comparison(runs).pairs:
                caption = (
                    f"{test}: {labels[pair.first]} (first) against {labels[pair.second]} "
                    f"(second). Cases in common: {pair.shared:,}. {_NOTE}"
                )
                blocks.append(Table(_HEAD, list(_rows(pair)), caption=caption))
    if not blocks:
        raise BadInput("Differences need two dialogue runs on one axis.")
    return blocks


def _rows(pair: RunPair) -> Iterator[tuple[str, ...]]:
    for name, found in pair.measures.items():
        if found.p_holm is not None:
            p = "< 0.001" if found.p_holm < 0.001 else f"{found.p_holm:.3f}"
            yield MEASURES[name], f"{found.cases:,}", found.difference.brief(), p, _better(found)
    for each in pair.corrected.values():
        yield f"{each.title}, by physicians' labels", "–", each.difference.brief(), "–", "–"


def _better(found: MeasureComparison) -> str:
    if not found.differs:
        return "Not shown"
    return "Second" if (found.difference.estimate or 0) > 0 else "First"
