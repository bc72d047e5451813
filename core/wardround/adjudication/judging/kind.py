"""Judging a sample, as `studies.Kind` asks. Its labels show on the Agreement page, after the
sample's lock, and nowhere else."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wardround.adjudication import samples
from wardround.adjudication.judging import asking, rubrics
from wardround.errors import BadInput
from wardround.runner.study import Calls, Trial
from wardround.store import journal
from wardround.store.records.base import Record, Replied, derive_seed
from wardround.store.records.judging import Classified, JudgingSpec
from wardround.store.records.ratings import Item, Part, Rubric
from wardround.store.records.run import Event
from wardround.store.runs import Run

_QUESTIONS = "questions.jsonl"


class Question(Record):
    """An item with nothing hidden in it."""

    item: str
    parts: tuple[Part, ...]
    rubric: Rubric


def prepare(spec: JudgingSpec, inputs: Path) -> JudgingSpec:
    if spec.judge == "local":
        raise BadInput("The built-in model is too small to judge; name another with --judge.")
    sample = samples.find_sample(spec.sample)
    other = rubrics.load(spec.rubric) if spec.rubric else None
    cases: dict[str, list[Item]] = {}
    for item in sample.items.values():
        if not item.practice:
            cases.setdefault(item.case, []).append(item)
    count = 0
    with (inputs / _QUESTIONS).open("wb") as file:
        # Ordered by lot: in the order of their first items, large cases would come first.
        for case in sorted(cases, key=lambda case: (derive_seed(spec.seed, case), case)):
            if spec.limit and count >= spec.limit:
                break
            for item in cases[case]:
                rubric = sample.rubric(item)
                rubric = rubrics.in_place_of(other, rubric) if other else rubric
                file.write(journal.encode(Question(item=item.id, parts=item.parts, rubric=rubric)))
                count += 1
    return spec


class Judging:
    def __init__(self, spec: JudgingSpec, inputs: Path) -> None:
        self.spec, self.inputs = spec, inputs

    def models(self) -> Sequence[str]:
        return [self.spec.judge]

    def trials(self) -> Iterator[Trial]:
        for line, _ in journal.read_lines(self.inputs / _QUESTIONS):
            question = Question.model_validate_json(line)
            yield Trial(question.item, derive_seed(self.spec.seed, question.item), question)

    def advance(
        self, trial: Trial, history: Sequence[Event], calls: Calls
    ) -> Generator[Event, None, None]:
        rubric, parts = trial.task.rubric, trial.task.parts
        replied = next((event for event in history if isinstance(event, Replied)), None)
        if replied is None:
            request = asking.request(self.spec, rubric, parts, trial.seed)
            replied = calls.ask("judge", self.spec.judge, request)
            yield replied
        if not any(isinstance(event, Classified) for event in history):
            yield asking.read(self.spec, rubric, replied.reply)


def open_study(spec: JudgingSpec, inputs: Path) -> Judging:
    return Judging(spec, inputs)


def title(spec: JudgingSpec) -> str:
    return f"{spec.judge} judges a sample"


def rows(run: Run) -> Iterable[Record]:
    return ()


def summary(run: Run) -> dict[str, Any]:
    assert isinstance(run.spec, JudgingSpec)
    counts: Counter[str] = Counter()
    costs = []
    for history in run.histories():
        counts["errors"] += bool(history.error)
        for event in history.events:
            if isinstance(event, Classified):
                counts["judged" if event.label else "unjudged"] += 1
            elif isinstance(event, Replied):
                costs.append(event.reply.cost)
    return {
        "run": run.id,
        "sample": run.spec.sample,
        "judge": run.spec.judge,
        "items": run.started.trials,
        **{name: counts[name] for name in ("judged", "unjudged", "errors")},
        "cost": None if None in costs else sum(filter(None, costs)),
    }


def describe(summary: dict[str, Any]) -> str:
    cost = "unknown" if summary["cost"] is None else f"${summary['cost']:.2f}"
    return (
        f"Run {summary['run']}: {summary['judge']} labelled {summary['judged']:,} of "
        f"{summary['items']:,} items ({summary['unjudged']:,} unjudged, {summary['errors']:,} "
        f"errors; cost {cost}).\n"
        f"`wardround adjudicate agreement {summary['sample']}` sets them against the raters'."
    )
