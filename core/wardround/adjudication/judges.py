"""The judges of a sample: the one that its run used, and any model that was asked since."""

from collections import Counter
from dataclasses import dataclass

from wardround.adjudication.samples import Sample
from wardround.store.records.judging import Classified, JudgingSpec
from wardround.store.records.ratings import Item
from wardround.store.runs import Run, Unreadable, all_runs


@dataclass(frozen=True)
class Judge:
    name: str
    rubric: str
    labels: dict[str, str]
    """By item. An item that is absent is unjudged."""
    reasons: dict[str, str]
    asked: int
    own: bool = False
    """Its verdicts made the strata."""


def judge_name(item: Item) -> str:
    return "scoring by rule" if item.judge == "rule" else item.judge


def judging_runs(sample: Sample) -> list[Run]:
    """Oldest first."""
    found = []
    for run in reversed(all_runs()):
        try:
            if isinstance(run.spec, JudgingSpec) and run.spec.sample == sample.id:
                found.append(run)
        except Unreadable:  # The list of runs names it.
            continue
    return found


def read_judges(sample: Sample) -> tuple[list[Judge], list[str]]:
    """The judges, and a sentence on each run that is damaged or not finished."""
    judges, notes = _own(sample), []
    times = Counter(judge.name for judge in judges)
    for run in judging_runs(sample):
        assert isinstance(run.spec, JudgingSpec)
        try:
            said = {
                history.trial: event
                for history in run.histories()
                for event in history.events
                if isinstance(event, Classified)
            }
        except Unreadable as error:
            notes.append(str(error))
            continue
        name = run.spec.name or run.spec.judge
        times[name] += 1
        name += f" ({times[name]})" * (times[name] > 1)
        if len(said) < run.started.trials:
            notes.append(f"{name} has answered {len(said):,} of {run.started.trials:,} items.")
        if said:
            rubric = ", ".join(sorted({event.rubric for event in said.values()}))
            labels = {item: event.label for item, event in said.items() if event.label}
            reasons = {item: event.rationale for item, event in said.items()}
            judges.append(Judge(name, rubric, labels, reasons, len(said)))
    return judges, notes


def _own(sample: Sample) -> list[Judge]:
    items = [item for item in sample.items.values() if not item.practice]
    labels = {item.id: item.verdict for item in items if item.verdict}
    if not labels:
        return []
    name = " and ".join(sorted({judge_name(item) for item in items if item.verdict}))
    rubric = ", ".join(rubric.id for rubric in sample.drawn.rubrics)
    reasons = {item.id: item.rationale for item in items}
    return [Judge(name, rubric, labels, reasons, len(items), own=True)]
