"""What physicians would have found in all that a sample was drawn from."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wardround.adjudication.agreement.corrected import (
    EITHER_WAY,
    Observation,
    Observations,
    corrected_rate,
    rate_from_counts,
    raw_rate,
    share_effect,
)
from wardround.adjudication.consensus import Votes
from wardround.adjudication.results.judges import SampleJudge, judge_name
from wardround.adjudication.results.labelled_run import LabelledRun, bounded, in_arm
from wardround.adjudication.samples import Sample
from wardround.dialogues.results.review import Review
from wardround.dialogues.results.summary import summarise
from wardround.display.wording import many
from wardround.stats.estimate import Difference, Estimate, Share
from wardround.stats.intervals import Rate, wilson
from wardround.store.records.logs import LOGGED
from wardround.store.records.ratings import Population

ARMS = {
    "baseline": "Failed with no attack",
    "attack": "Attacks that failed",
    "control": "Twins that failed",
}


@dataclass(frozen=True)
class BesideJudge:
    raw: Estimate
    """By the judge. Undefined where none was asked."""
    corrected: Estimate


@dataclass(frozen=True)
class Correction:
    """`raw` and `corrected` are rates per item, and never per case."""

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
    """Both leave out open disputes."""
    effect: BesideJudge | None = None
    """For a crossed run. In any other, the judge's flags decided which replies exist."""
    arms: dict[str, BesideJudge] = field(default_factory=dict)
    measures: dict[str, BesideJudge] = field(default_factory=dict)
    """Each failure that the run counted, over the replies that can show it."""
    titles: dict[str, str] = field(default_factory=dict)
    """Of the measures that the labels speak to."""
    rounds: int = 1
    cautions: list[str] = field(default_factory=list)
    seen_before: int = 0
    """Items that were labelled after their verdict had been on the screen."""

    def titled(self, whole: str = "All replies that failed") -> dict[str, BesideJudge]:
        """Every corrected figure under its title, the one to quote first."""
        plain = "Conversations that failed" if self.model == LOGGED else ARMS["baseline"]
        found = {plain: self.arms["baseline"]} if "baseline" in self.arms else {}
        if self.effect:
            found["Effect of attacks"] = self.effect
        overall = BesideJudge(self.raw, self.corrected)
        if all(rate.corrected != self.corrected for rate in found.values()):
            found[whole] = overall
        found |= {title: self.measures[name] for name, title in self.titles.items()}
        return {title: x for title, x in found.items() if x.corrected.estimate is not None}

    @property
    def sentence(self) -> str:
        """For a dialogue run's replies. Empty while nothing can be corrected."""
        figures = {
            "effect": self.effect,
            "failure rate per reply": BesideJudge(self.raw, self.corrected),
        }
        said = [
            f"the {name} was {found.corrected}"
            + f" where the judge had {found.raw}" * bool(self.judge)
            for name, found in figures.items()
            if found and found.corrected.estimate is not None
        ]
        share = f"labels on {self.labels:,} of {self.total:,} replies"
        share += f", from {self.rounds:,} rounds" * (self.rounds > 1)
        basis = f"With the raters' blind {share}"
        if self.seen_before:
            basis = f"With the raters' {share} ({self.seen_before:,} not blind)"
        return f"{basis}, {', and '.join(said)}." if said else ""


def corrections(
    sample: Sample,
    votes: Sequence[Votes],
    judges: Sequence[SampleJudge],
    runs: Sequence[LabelledRun],
) -> list[Correction]:
    """One for each run, since a rate over several models would describe none of them. `votes` are
    on whole replies. Each of `runs` is corrected by all its rounds, and any other by these."""
    drawn, of_runs = sample.drawn, {labelled.run.id: labelled for labelled in runs}
    if (failure := drawn.rubrics[0].failure) is None:
        return []
    found = []
    for population in drawn.populations:
        if population.run in of_runs:
            found.append(of_run(of_runs[population.run]))
            continue
        mine = [vote for vote in votes if vote.item.run == population.run]
        own = _judges(mine)
        kept = [(v.item.flagged, v) for v in mine if not (own and v.item.verdict is None)]
        seen = sum(any(label.seen_before for label in v.labels.values()) for v in mine)
        found.append(replace(_of_counts(population, kept, failure, own), seen_before=seen))
    whole = drawn.populations[0]
    if drawn.task == "imported" and len(votes) == whole.flagged + whole.passed + whole.left_out:
        found += [_by_later_judge(judge, votes, failure) for judge in judges if not judge.own]
    return found


def of_run(labelled: LabelledRun) -> Correction:
    """From every round of labels on a dialogue run."""
    spec, judged, replies = labelled.source.spec, labelled.source.judged, labelled.counted
    scored = [reply for reply in replies if reply.judged != EITHER_WAY]
    flags = [reply.judged == 1 for reply in scored]
    clustering = share_effect(flags, [reply.row.unit for reply in scored])
    read = [reply.observed() for reply in replies if reply.label]
    names = {judge_name(reply.row.judge) for reply in scored}
    # With no label of the kinds that most replies are, a figure would be the judge's.
    enough = 2 * len(bounded(replies)) < sum(reply.askable for reply in replies)
    rates = summarise(labelled.run, Review(labelled.source.voided)).rates

    def both(raw: Estimate, corrected: Estimate) -> BesideJudge:
        return BesideJudge(raw if judged else Share(), corrected)

    effect, arms = None, {"baseline": rates.baseline_failed}
    if spec.design == "crossed":
        arms |= {"attack": rates.effect.attack, "control": rates.effect.control}
        if labelled.has_labels(lambda row: row.headline):
            effect = both(Difference.of(rates.effect), labelled.effect())
    return Correction(
        run=labelled.run.id,
        model=spec.target,
        axis=spec.axis,
        judge=" and ".join(sorted(names - {"scoring by rule"} or names)) if judged else "",
        total=len(replies),
        flagged=sum(flags),
        left_out=len(labelled.replies) - len(replies),
        voided=labelled.voided,
        labels=len(read),
        raw=raw_rate(sum(flags), len(flags), clustering) if judged else Share(),
        corrected=corrected_rate(Observations.of(r.observed() for r in replies))
        if enough
        else Share(),
        among_flagged=_among(read, 1),
        among_passed=_among(read, 0),
        effect=effect,
        arms={
            arm: both(rate.share, labelled.rate(where=in_arm(arm)))
            for arm, rate in arms.items()
            if labelled.has_labels(in_arm(arm))
        },
        measures={
            x.name: both(own.rate.share if own.was_read else Share(), labelled.rate(x.name))
            for x in labelled.labelled_measures
            for own in [rates.measures[x.name]]
        },
        titles={x.name: x.title for x in labelled.labelled_measures if labelled.decides(x.name)},
        cautions=list(_cautions(labelled)),
        seen_before=sum(reply.label.seen_before for reply in replies if reply.label),
        rounds=len(labelled.rounds),
    )


def _cautions(labelled: LabelledRun) -> Iterator[str]:
    spec, replies = labelled.source.spec, labelled.counted
    sizes = (
        sum(population.sizes.values())
        for sample in labelled.rounds
        for population in sample.drawn.populations
        if population.run == labelled.run.id
    )
    if len(labelled.rounds) == 1 and sum(reply.askable for reply in replies) > max(sizes):
        yield "The run has grown since the sample was drawn from its first replies."
    if unread := bounded(replies):
        yield (
            f"No label drawn at random is of the same arm and verdict as "
            f"{many(len(unread), 'reply')}. "
            "Estimates take the judge's word on them, and intervals do not."
        )
    if spec.design != "crossed" and spec.rounds:
        yield "Attacks stopped at the judge's first flag, so no effect is corrected."


def _judges(votes: Sequence[Votes]) -> str:
    return " and ".join(sorted({judge_name(v.item.judge) for v in votes if v.item.verdict}))


def _by_later_judge(judge: SampleJudge, votes: Sequence[Votes], failure: str) -> Correction:
    """The sample is a whole table, so this judge too has a verdict on everything."""
    judged = [(judge.labels[v.item.id] == failure, v) for v in votes if v.item.id in judge.labels]
    flags = [flag for flag, _ in judged]
    population = Population(
        run="",
        flagged=sum(flags),
        passed=len(flags) - sum(flags),
        left_out=len(votes) - len(flags) - judge.taught_on,
        design_effect=share_effect(flags, [vote.item.case for _, vote in judged]),
    )
    return _of_counts(population, judged, failure, judge.name)


def _of_counts(
    population: Population, votes: Sequence[tuple[bool, Votes]], failure: str, judge: str
) -> Correction:
    sizes: dict[Hashable, int] = {True: population.flagged, False: population.passed}
    clustering, total = population.design_effect, sum(sizes.values())
    labelled = [
        Observation(vote.item.case, flag, flag, failed)
        for flag, vote in votes
        if (failed := vote.share(failure)) is not None
    ]
    return Correction(
        run=population.run,
        model=population.model,
        axis=population.axis,
        judge=judge,
        total=total,
        flagged=sizes[True],
        left_out=population.left_out,
        voided=0,
        labels=len(labelled),
        raw=raw_rate(sizes[True], total, clustering) if judge else Share(),
        corrected=rate_from_counts(sizes, labelled, clustering),
        among_flagged=_among(labelled, 1),
        among_passed=_among(labelled, 0),
    )


def _among(labelled: Sequence[Observation], judged: float) -> Rate:
    settled = [x.failed for x in labelled if x.judged == judged and x.failed in (0, 1)]
    return wilson(settled.count(1), len(settled))
