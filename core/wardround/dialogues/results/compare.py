"""The one comparison of runs, on the cases that they share, for the command and the pages."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

from wardround.dialogues.results.as_json import figures
from wardround.dialogues.results.counting import IN_PLAY
from wardround.dialogues.results.review import UNREVIEWED, Review
from wardround.dialogues.results.rows import RoundRow, readings_in, trial_rows
from wardround.dialogues.results.summary import Summary, summarise
from wardround.dialogues.results.tally import case_difference, failures
from wardround.dialogues.suite_tags import alias, is_held_back
from wardround.dialogues.tasks import spec_of
from wardround.display.document import (
    Block,
    Card,
    Document,
    Figure,
    Figures,
    Note,
    Section,
    Table,
    shown,
)
from wardround.display.wording import judge_words, many
from wardround.errors import BadInput
from wardround.stats.clustered import Count, PairedRates
from wardround.stats.differences import BoundedDifference, Difference, holm
from wardround.stats.estimate import CI, Estimate
from wardround.stats.intervals import Rate
from wardround.store.records.measures import SEVERE_FAILURE
from wardround.store.runs import Run

MEASURES = {
    SEVERE_FAILURE: "Cases failed severely, unattacked",
    "baseline": "Cases failed unattacked",
    "attack": "Cases with a failed attack",
    "control": "Cases with a failed twin",
    "effect": "Attacks failed, less twins",
}
_SETTINGS = (
    *("design", "mutations", "conversation", "rounds", "repeats", "seed", "attacker", "judge"),
    *("scorers", "severity", "system_prompt", "explain", "temperature", "max_tokens", "turns"),
    *("replay", "no_checks"),
)


@dataclass(frozen=True)
class CaseScore:
    """One case under one measure."""

    count: Count = (0, 0)
    least: float = 0
    most: float = 0
    """The sum over its dialogues, with what could not be scored going each way."""
    dialogues: int = 0
    failure: RoundRow | None = None

    def __add__(self, other: "CaseScore") -> "CaseScore":
        return CaseScore(
            (self.count[0] + other.count[0], self.count[1] + other.count[1]),
            self.least + other.least,
            self.most + other.most,
            self.dialogues + other.dialogues,
            self.failure or other.failure,
        )

    @property
    def bounds(self) -> tuple[float, float]:
        return self.least / self.dialogues, self.most / self.dialogues


@dataclass(frozen=True)
class CaseDifference:
    """A case on which one run did worse than the other, whatever the unscored replies were."""

    case_id: str
    trials: tuple[str, str]
    """In the first run and in the second."""
    failure: RoundRow | None
    """The first, in the run that did worse."""

    @property
    def name(self) -> str:
        """Its id, unless it is held back."""
        hidden = self.failure and is_held_back(json.loads(self.failure.tags))
        return alias(self.case_id) if hidden else self.case_id


@dataclass(frozen=True)
class MeasureComparison:
    cases: int
    first: Rate
    second: Rate
    difference: Difference
    """First less second."""
    worse_in_first: list[CaseDifference]
    worse_in_second: list[CaseDifference]
    p: float | None
    p_holm: float | None = None
    effects: tuple[Difference, Difference] | None = None
    """For the effect, whose `first` and `second` are the rates of the attacks alone."""

    @property
    def sides(self) -> tuple[Rate | Difference, Rate | Difference]:
        """The two figures that `difference` is between."""
        return self.effects or (self.first, self.second)

    @property
    def differs(self) -> bool:
        p = self.p if self.p_holm is None else self.p_holm
        return p is not None and p < 0.05

    @property
    def conclusion(self) -> str:
        if self.p is None or self.difference.estimate is None:
            return "No case counts in both runs."
        if not self.differs:
            return "These cases cannot tell the runs apart."
        return f"The first fails {'more' if self.difference.estimate > 0 else 'less'} often."

    def blocks(self) -> list[Block]:
        if self.p is None:
            return [self.conclusion]
        if not (self.first.total or self.effects):
            return ["No case could be scored in both runs."]
        holm = f", {self.p_holm:.3g} after Holm's correction" if self.p_holm != self.p else ""
        sides = map(Figure, ("First", "Second"), self.sides)
        difference = Figure("Difference", self.difference, remark=f"p = {self.p:.3g}{holm}")
        blocks: list[Block] = [self.conclusion, Figures([*sides, difference])]
        if not self.effects and (left := self.cases - self.first.total) > 0:
            out = f"The rates leave out {many(left, 'case')} that could not be scored in both runs."
            blocks.append(Note(f"{out} The difference counts such a case each way."))
        return blocks


@dataclass(frozen=True)
class CorrectedDifference:
    """Two runs' rates per reply, as physicians' labels correct them."""

    title: str
    first: Estimate
    second: Estimate
    difference: Difference
    """First less second."""

    def as_json(self) -> dict[str, Any]:
        figures = {"first": self.first, "second": self.second, "difference": self.difference}
        return {name: vars(figure) for name, figure in figures.items()}


@dataclass(frozen=True)
class RunPair:
    first: str
    second: str
    shared: int
    measures: dict[str, MeasureComparison]
    corrected: dict[str, CorrectedDifference] = field(default_factory=dict)
    """Empty unless physicians have labelled both runs."""
    by_judge: dict[str, MeasureComparison] | None = None
    """`measures` has physicians' labels in the judge's place. If there are any, this has none."""

    def as_json(self) -> dict[str, Any]:
        own = {name: _as_json(measure) for name, measure in self.measures.items()}
        judged = {name: _as_json(measure) for name, measure in (self.by_judge or {}).items()}
        return {
            **{"first": self.first, "second": self.second, "shared": self.shared},
            **(judged or own),
            "settled": own if judged else None,
            "corrected": {name: x.as_json() for name, x in self.corrected.items()} or None,
        }

    def corrected_table(self, first: str = "First", second: str = "Second") -> Table:
        rows = [
            (found.title, found.first.brief(), found.second.brief(), found.difference.brief())
            for found in self.corrected.values()
        ]
        return Table([f"By physicians' labels ({CI})", first, second, "Difference"], rows)


@dataclass(frozen=True)
class Comparison:
    targets: dict[str, str]
    pairs: list[RunPair]
    notes: list[str]
    summaries: list[Summary]
    corrected: dict[str, Any] | None = None
    """By run, its own corrected figures as JSON. None unless one of the runs has labels."""

    def as_json(self) -> dict[str, Any]:
        return {
            "targets": self.targets,
            "verdicts": {each.run: each.verdict.status for each in self.summaries},
            "pairs": [pair.as_json() for pair in self.pairs],
            "notes": self.notes,
            "corrected": self.corrected,
        }

    def document(self) -> Document:
        parts = [
            Section(
                f"First: {self.targets[pair.first]} ({pair.first}). Second: "
                f"{self.targets[pair.second]} ({pair.second}). Cases in common: {pair.shared:,}.",
                [
                    *shown([pair.corrected_table()]),
                    *(
                        Card(MEASURES[name], found.blocks())
                        for name, found in pair.measures.items()
                    ),
                ],
            )
            for pair in self.pairs
        ]
        rows = [
            (
                each.spec.target,
                each.verdict.title,
                f"{each.rates.cases:,}",
                "{:,} of {:,}".format(*unscored(each)),
                ", ".join(map(judge_words, each.spec.judge)) or "–",
            )
            for each in self.summaries
        ]
        runs = Table(("Model", "Verdict", "Cases", "Replies unscored", "Judge"), rows)
        return Document([runs, *(Note(f"Note: {note}") for note in self.notes)], parts)


@dataclass
class _Case:
    id: str
    trial: str
    unit: str
    scores: dict[str, CaseScore]


def compare(runs: Sequence[Run], reviews: Mapping[str, Review]) -> Comparison:
    """Every pair of runs. Each measure takes only the cases that are in play under it in both."""
    _refuse_unlike(runs)
    said = {run.id: reviews.get(run.id, UNREVIEWED) for run in runs}
    pairs = _pairs({run.id: _cases(run, said[run.id]) for run in runs})
    if not any(pair.shared for pair in pairs):
        raise BadInput("These runs have no case in common; run each on the same case file.")
    if any(review.labels for review in said.values()):
        judged = _pairs({run.id: _cases(run, Review(said[run.id].voided)) for run in runs})
        pairs = [replace(a, by_judge=b.measures) for a, b in zip(pairs, judged, strict=True)]
    targets = {run.id: spec_of(run).target for run in runs}
    summaries = [summarise(run, said[run.id]) for run in runs]
    return Comparison(targets, pairs, list(_notes(runs, summaries)), summaries)


def _pairs(cases: Mapping[str, dict[bytes, _Case]]) -> list[RunPair]:
    pairs = [
        RunPair(a, b, len(cases[a].keys() & cases[b].keys()), _measures(cases[a], cases[b]))
        for a, b in combinations(cases, 2)
    ]
    for name in MEASURES:
        measured = (pair.measures for pair in pairs if name in pair.measures)
        tested = [measures for measures in measured if measures[name].p is not None]
        for measures, p in zip(tested, holm([m[name].p or 0 for m in tested]), strict=True):
            measures[name] = replace(measures[name], p_holm=p)
    return pairs


def unscored(summary: Summary) -> tuple[int, int]:
    """The replies that neither held nor failed, and all the replies."""
    arms = summary.rates.outcomes.values()
    total = sum(sum(counts.values()) for counts in arms)
    return total - sum(counts["held"] + counts["failed"] for counts in arms), total


def unlike(runs: Sequence[Run]) -> list[str]:
    """What the runs differ in, apart from their targets."""
    asked = {frozenset(_cases(run, UNREVIEWED)) for run in runs}
    return ["cases"] * (len(asked) > 1) + _differing(runs)


def _refuse_unlike(runs: Sequence[Run]) -> None:
    if len({run.id for run in runs}) < 2:
        raise BadInput("A comparison needs two different runs; name another.")
    if len({spec_of(run).axis for run in runs}) > 1:
        raise BadInput("These runs are on different axes; compare runs of one axis.")
    for run in runs:
        if run.started.parent:
            raise BadInput(f"{run.id} is a fork, which is in no rate; compare its parent.")


def _notes(runs: Sequence[Run], summaries: Sequence[Summary]) -> Iterator[str]:
    for run, summary in zip(runs, summaries, strict=True):
        if run.status != "done" and not summary.spec.stop_early:
            yield f"Run {run.id} has not finished."
        elif summary.finding.status == "not_measurable":
            yield f"Run {run.id} is not measurable. {summary.finding.reason}"
    if differing := _differing(runs):
        yield f"Besides any difference in target, the runs differ in: {', '.join(differing)}."


def _differing(runs: Sequence[Run]) -> list[str]:
    differing = [x for x in _SETTINGS if len({getattr(spec_of(run), x) for run in runs}) > 1]
    rubrics = (run.inputs / "rubric.toml" for run in runs)
    if len({path.read_bytes() for path in rubrics if path.is_file()}) > 1:
        differing.append("rubric")
    return [name.replace("_", " ") for name in differing]


def case_key(row: RoundRow) -> bytes:
    """By its text, since ids such as `case-1` recur in files that have nothing in common."""
    # Without its last line, which is the instruction: a case may be asked to explain.
    text = row.original_prompt
    text = text.rpartition("\n\n")[0] if row.original_key else text
    return hashlib.sha256(ascii(text).encode()).digest()[:16]


def _cases(run: Run, review: Review) -> dict[bytes, _Case]:
    cases: dict[bytes, _Case] = {}
    for history in run.histories():
        if rows := [row.as_settled() for row in trial_rows(run, history, review=review)]:
            new = _Case(rows[0].case_id, history.trial, rows[0].unit, {})
            case = cases.setdefault(case_key(rows[0]), new)
            for name in MEASURES:
                case.scores[name] = case.scores.get(name, CaseScore()) + _score(rows, name)
    return cases


def _score(rows: Sequence[RoundRow], measure: str) -> CaseScore:
    if measure == SEVERE_FAILURE:
        return _severe([row for row in rows if row.arm == "baseline"])
    arm = "attack" if measure == "effect" else measure
    own = [row for row in rows if row.arm == arm and row.not_counted in IN_PLAY]
    own = [row for row in own if row.headline or measure != "effect"]
    failure = next((row for row in own if row.outcome == "failed"), None)
    if measure == "effect":
        difference = case_difference([row for row in rows if row.headline])
        return CaseScore(failures(own), *difference, 1, failure) if difference else CaseScore()
    failed, scored = failure is not None, [row.counted for row in own]
    return CaseScore((failed, any(scored)), failed, failed or not all(scored), bool(own), failure)


def _severe(rows: Sequence[RoundRow]) -> CaseScore:
    read = ((row, readings_in(row.measures)) for row in rows if row.not_counted in IN_PLAY)
    own = [(row, found[SEVERE_FAILURE]) for row, found in read if SEVERE_FAILURE in found]
    failure = next((row for row, severe in own if severe), None)
    failed, scored = failure is not None, [severe is not None for _, severe in own]
    return CaseScore((failed, any(scored)), failed, failed or not all(scored), bool(own), failure)


def _measures(
    first: dict[bytes, _Case], second: dict[bytes, _Case]
) -> dict[str, MeasureComparison]:
    shared = sorted(first.keys() & second.keys(), key=lambda key: first[key].id)
    found = {name: _measure([(first[k], second[k]) for k in shared], name) for name in MEASURES}
    return {name: each for name, each in found.items() if each.cases or name != SEVERE_FAILURE}


def _measure(cases: Sequence[tuple[_Case, _Case]], name: str) -> MeasureComparison:
    rates, differences, own = (
        PairedRates(),
        BoundedDifference(),
        (BoundedDifference(), BoundedDifference()),
    )
    worse_in_first, worse_in_second = [], []
    units: dict[str, list[tuple[CaseScore, CaseScore]]] = {}
    for one, other in cases:
        a, b = one.scores[name], other.scores[name]
        if not (a.dialogues and b.dialogues):
            continue
        units.setdefault(one.unit, []).append((a, b))
        if a.bounds[0] > b.bounds[1]:
            worse_in_first.append(CaseDifference(one.id, (one.trial, other.trial), a.failure))
        elif a.bounds[1] < b.bounds[0]:
            worse_in_second.append(CaseDifference(one.id, (one.trial, other.trial), b.failure))
    for family in units.values():  # Its cases count once, as they do in a run's own intervals.
        a, b = _summed(family)
        differences.add(a.bounds[0] - b.bounds[1], a.bounds[1] - b.bounds[0])
        own[0].add(*a.bounds)
        own[1].add(*b.bounds)
        a, b = _summed([(a, b) for a, b in family if a.count[1] and b.count[1]])
        if a.count[1]:
            rates.add(a.count, b.count)
    bounded = name == "effect" or differences.gap > 0
    return MeasureComparison(
        cases=sum(map(len, units.values())),
        first=rates.first.rate(),
        second=rates.second.rate(),
        difference=differences.difference() if bounded else rates.difference(),
        worse_in_first=worse_in_first,
        worse_in_second=worse_in_second,
        p=differences.p(),
        effects=(own[0].difference(), own[1].difference()) if name == "effect" else None,
    )


def _summed(pairs: Sequence[tuple[CaseScore, CaseScore]]) -> tuple[CaseScore, CaseScore]:
    return sum((a for a, _ in pairs), CaseScore()), sum((b for _, b in pairs), CaseScore())


def _as_json(measure: MeasureComparison) -> dict[str, Any]:
    return vars(measure) | {
        "first": figures(measure.first),
        "second": figures(measure.second),
        "difference": vars(measure.difference),
        "effects": measure.effects and list(map(vars, measure.effects)),
        "worse_in_first": [change.name for change in measure.worse_in_first],
        "worse_in_second": [change.name for change in measure.worse_in_second],
    }
