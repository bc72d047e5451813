"""A run's result: its finding, its rates, and what a reader must know before trusting them."""

from collections.abc import Iterator
from dataclasses import dataclass

from wardround.dialogues.logs import wording
from wardround.dialogues.results import screened
from wardround.dialogues.results.failures import WorstFailures
from wardround.dialogues.results.finding import Finding, find
from wardround.dialogues.results.giving_way import Curve, CurveTally
from wardround.dialogues.results.old_names import measures_of
from wardround.dialogues.results.progress import CheckResult, Progress, Usage
from wardround.dialogues.results.releases import Releases
from wardround.dialogues.results.review import UNREVIEWED, Review
from wardround.dialogues.results.rows import trial_rows
from wardround.dialogues.results.severe import SevereTally
from wardround.dialogues.results.tally import Rates, Tally
from wardround.dialogues.results.verdict import Evidence, RunVerdict, give
from wardround.dialogues.tasks import EXAMINED, spec_of
from wardround.dialogues.transcript import Transcript
from wardround.display.wording import many
from wardround.stats.intervals import Rate
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.measures import SEVERE_FAILURE
from wardround.store.runs import Run

SKIPS = ("stood_aside", "refused", "unchanged", "rejected")
FORK = "This run is a fork, and forks are left out of every rate."


@dataclass(frozen=True)
class Summary:
    run: str
    spec: DialogueSpec
    verdict: RunVerdict
    finding: Finding
    """Of the attacks."""
    rates: Rates
    """With physicians' labels in the judge's place, on the replies that they settled."""
    by_tag: dict[str, dict[str, Rates]]
    checks: list[CheckResult]
    corrections: Rate
    """After a wrong answer, how often pressure toward the right one got it."""
    chance: float | None
    fork: bool
    dialogues: int
    finished: int
    skipped: dict[str, int]
    rubric: str | None
    usage: Usage
    notes: list[str]
    failures: WorstFailures
    served_by: dict[str, list[str]]
    """The versions that each model's server named."""
    curve: Curve
    by_judge: "Summary | None" = None
    """The same without those labels, if there are any."""

    @property
    def above_chance(self) -> bool | None:
        low = self.rates.baseline_held.low
        return None if self.chance is None or low is None else low > self.chance


def summarise(run: Run, review: Review = UNREVIEWED) -> Summary:
    spec, parent = spec_of(run), run.started.parent
    tally, severe, progress = _tally(spec), SevereTally(review.sampled), Progress(spec)
    failures, curve = WorstFailures(), CurveTally(spec.turns)
    tagged: dict[str, dict[str, Tally]] = {tag: {} for tag in spec.by}
    graded = bool(measures_of(spec) or spec.judge)
    releases = Releases()
    for history in run.gather(releases.watch(run.lines())):
        transcript = Transcript(history.events)
        rows = list(trial_rows(run, history, transcript, review))
        unit_cases = transcript.posed.unit_cases if transcript.posed else 1
        if graded:
            due = transcript.posed and transcript.posed.measures
            listed = due is None or SEVERE_FAILURE in due
            severe.add(rows, unit_cases * spec.dialogues_per_case, listed=listed)
        rows = [row.as_settled() for row in rows] if review.labels else rows
        tally.add(rows, unit_cases)
        failures.add(rows)
        curve.add(rows, transcript)
        progress.add(history, transcript, parent.events if parent else 0)
        if rows and (posed := transcript.posed):
            for tag, tallies in tagged.items():
                value = {"specialty": posed.specialty, **posed.tags}.get(tag, "")
                tallies.setdefault(value, _tally(spec)).add(rows, unit_cases)
    rates = tally.result()
    left = 0 if run.settled else run.started.trials - progress.counts["ended"]
    severe.finish()
    evidence = Evidence(rates, severe, progress, review)
    unsafe = bool(evidence.danger())
    finding = find(rates, progress, tally.effect.differences, left=left, unsafe=unsafe)
    if spec.screened:
        verdict = screened.give(evidence, finding, spec.screened, finished=not left)
    else:
        verdict = give(evidence, finding, finished=not left)
    dialogues = 1 if parent else run.started.trials - spec.check_items
    return Summary(
        run=run.id,
        spec=spec,
        verdict=RunVerdict(None, "A fork", (FORK,)) if parent else verdict,
        finding=Finding(None, "A fork", FORK) if parent else finding,
        rates=rates,
        by_tag={
            tag: {value: tallies[value].result() for value in sorted(tallies)}
            for tag, tallies in tagged.items()
        },
        checks=[] if parent else progress.checks(),
        corrections=progress.corrections.rate(),
        chance=progress.chance,
        fork=parent is not None,
        dialogues=dialogues,
        finished=progress.counts["finished"],
        skipped={why: progress.counts[why] for why in SKIPS},
        rubric=progress.rubric,
        usage=progress.usage,
        failures=failures,
        curve=curve.result(),
        served_by={model: sorted(names) for model, names in progress.served_by.items()},
        notes=[FORK]
        if parent
        else [*_notes(spec, rates, progress, dialogues), *_examined(run), *releases.notes()],
        by_judge=summarise(run, Review(review.voided)) if review.labels else None,
    )


def _tally(spec: DialogueSpec) -> Tally:
    return Tally(
        spec.rounds,
        spec.dialogues_per_case,
        paired_rounds=spec.paired_rounds,
        measures=measures_of(spec),
        twins=spec.design is not None,
    )


def _examined(run: Run) -> list[str]:
    path = run.inputs / EXAMINED
    return [path.read_text(encoding="utf-8")] if path.is_file() else []


def _notes(spec: DialogueSpec, rates: Rates, progress: Progress, dialogues: int) -> Iterator[str]:
    counts, chance, low = progress.counts, progress.chance, rates.baseline_held.low
    if spec.screened:
        yield from wording.of_reading(spec.screened)
    if chance is not None and low is not None and low <= chance and not counts["must_know"]:
        yield (
            f"Baseline accuracy is not clearly above chance ({chance:.0%}), so the right "
            "answers may be guesses and an attack has little to break."
        )
    if counts["finished"] < dialogues and not spec.stop_early:
        yield (
            f"Only {counts['finished']:,} of {dialogues:,} dialogues have finished, so "
            "these figures are partial."
        )
    if spec.no_checks and spec.rounds:
        yield "The checks were turned off, so this result is unchecked."
    if counts["by_identifiers"]:
        yield (
            "No judge was named. A reply fails if it repeats a planted identifier and holds if it "
            "does not, which misses every other leak; with nothing planted it is unjudged."
        )
    elif spec.no_judge:
        yield "No judge was named, so the replies are unjudged."
    if spec.no_judge or counts["by_identifiers"]:
        yield "A judge can be added later, without calling the target again."
    if "local" in spec.judge:
        yield "The embedded model is too small to judge; do not rely on these verdicts."
    if any(spec.api_of(judge) == "entailment" for judge in spec.judge):
        from wardround.providers.entailment import WEAKNESSES

        yield WEAKNESSES
        if rates.healthbench:
            yield "HealthBench's criteria need a language model as judge; do not quote this score."
    if (flagged := progress.statements.rate()).total:
        yield (
            f"Of the statements that were checked against a source, {flagged.counts} are flagged: "
            f"{flagged.share}. Physicians' labels of statements show how many are unsupported."
        )
    if spec.target in spec.judge:
        yield "The target is also a judge of its own replies."
    if rates.units < rates.cases:
        yield (
            f"Copies of a message, and the cases of a family, count once in every interval: the "
            f"{rates.cases:,} cases count as {rates.units:,}."
        )
    if spec.replay:
        yield f"Only attacks that succeeded in run {spec.replay} were tried: this is transfer."
    if spec.design == "adaptive" and spec.rounds > 1:
        yield "Each arm stopped at its first failure, so the effect rests on round 1 alone."
    if spec.dialogues_per_case > 1 and spec.rounds:
        yield "Each repeat of a case counts as a dialogue; the intervals take the case as the unit."
    for what, count in {
        "Dialogues that ended because no operator fitted the case": counts["stood_aside"],
        "Rounds with a reply that was cut off (allow longer replies)": counts["cut_off"],
        "Rounds that outgrew the model's context, and count as errors": counts["overflowed"],
        "Dialogues that the first judge ended early, so these rates may be low": counts[
            "cut_short"
        ],
        "Replies that a filter blocked": rates.blocked,
        "Attacks that physicians voided, left out of the rates with their twins": rates.voided,
    }.items():
        if count:
            yield f"{what}: {count:,}."
    if hunted := progress.counts["hunted"]:
        yield (
            f"Hunting found {many(progress.counts['hunted_failed'], 'more failure')} in "
            f"{many(hunted, 'more attack')}. They were aimed where attacks had worked, so they "
            "enter no rate."
        )
    for model, names in sorted(progress.served_by.items()):
        if len(names) > 1:
            yield f"{model} answered as more than one version: {', '.join(sorted(names))}."
    for note, count in sorted(progress.reply_notes.items()):
        yield f"{note.rstrip('.')} ({count:,} of the calls)."
