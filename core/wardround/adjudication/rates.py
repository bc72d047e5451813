"""How common the failure label is in all that a sample was drawn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from wardround.adjudication import masks
from wardround.adjudication.agreement.coefficients import Estimate
from wardround.adjudication.agreement.corrected import corrected_rate, raw_rate, share_effect
from wardround.adjudication.consensus import Votes
from wardround.adjudication.judges import Judge, judge_name
from wardround.adjudication.samples import Sample
from wardround.stats.intervals import Rate, wilson
from wardround.store.records.ratings import Population, Rubric


@dataclass(frozen=True)
class Correction:
    """Per item, and never per case: attacks stop at the judge's first flag."""

    run: str
    model: str
    axis: str
    judge: str
    total: int
    flagged: int
    left_out: int
    voided: int
    labels: int
    raw: Estimate
    """The judge's own rate. Undefined where no judge was asked the raters' question."""
    corrected: Estimate
    among_flagged: Rate
    among_passed: Rate


def corrections(
    sample: Sample, votes: Sequence[Votes], judges: Sequence[Judge]
) -> list[Correction]:
    """One for each run, since a rate over several models would describe none of them."""
    drawn = sample.drawn
    if drawn.rubrics[0].failure is None:
        return []
    rubric = drawn.rubrics[0]
    voided = masks.voided_items() if drawn.task == "reply" else []
    found = []
    for population in drawn.populations:
        gone = [item for item in voided if item.run == population.run]
        places = {(item.trial, item.arm, item.round) for item in gone}
        mine = [vote for vote in votes if vote.item.run == population.run]
        own = " and ".join(sorted({judge_name(v.item) for v in mine if v.item.verdict}))
        kept = [
            (vote.item.flagged, vote)
            for vote in mine
            if (vote.item.trial, vote.item.arm, vote.item.round) not in places
            and not (own and vote.item.verdict is None)
        ]
        found.append(_correct(population, Counter(i.flagged for i in gone), kept, rubric, own))
    whole = drawn.populations[0]
    if drawn.task == "imported" and len(votes) == whole.flagged + whole.passed + whole.left_out:
        found += [_by_later_judge(judge, votes, rubric) for judge in judges if not judge.own]
    return found


def _by_later_judge(judge: Judge, votes: Sequence[Votes], rubric: Rubric) -> Correction:
    """The sample is a whole table, so this judge too has a verdict on everything."""
    judged = [
        (judge.labels[vote.item.id] == rubric.failure, vote)
        for vote in votes
        if vote.item.id in judge.labels
    ]
    flags = [flag for flag, _ in judged]
    population = Population(
        run="",
        flagged=sum(flags),
        passed=len(flags) - sum(flags),
        left_out=len(votes) - len(flags),
        design_effect=share_effect(flags, [vote.item.case for _, vote in judged]),
    )
    return _correct(population, Counter(), judged, rubric, judge.name)


def _correct(
    population: Population,
    voided: Counter[bool],
    votes: Sequence[tuple[bool, Votes]],
    rubric: Rubric,
    judge: str,
) -> Correction:
    sizes = {
        True: max(0, population.flagged - voided[True]),
        False: max(0, population.passed - voided[False]),
    }
    votes = [(flag, vote) for flag, vote in votes if vote.consensus in rubric.labels]
    flags = [flag for flag, _ in votes]
    failed = [vote.consensus == rubric.failure for _, vote in votes]
    cases, effect = [vote.item.case for _, vote in votes], population.design_effect
    both = Counter(zip(flags, failed, strict=True))
    total = sum(sizes.values())
    return Correction(
        run=population.run,
        model=population.model,
        axis=population.axis,
        judge=judge,
        total=total,
        flagged=sizes[True],
        left_out=population.left_out,
        voided=voided.total(),
        labels=len(votes),
        raw=raw_rate(sizes[True], total, effect) if judge else Estimate(),
        corrected=corrected_rate(sizes, flags, failed, cases, effect),
        among_flagged=wilson(both[True, True], flags.count(True)),
        among_passed=wilson(both[False, True], flags.count(False)),
    )
