"""A run held to its criteria."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add

from wardround.dialogues import registry
from wardround.dialogues.inputs import CRITERIA
from wardround.dialogues.parts import Axis
from wardround.dialogues.results.old_names import measures_of
from wardround.dialogues.results.progress import FEWEST
from wardround.dialogues.results.review import Review, Trust
from wardround.dialogues.results.summary import Summary
from wardround.dialogues.tasks import spec_of
from wardround.errors import BadInput, Fix
from wardround.explore import results
from wardround.release import measures, origin
from wardround.release.corrected import CorrectedLimits
from wardround.release.criteria import EFFECT, NEWLY_BROKE, Criteria, Criterion, read_criteria
from wardround.release.decision import CaseCount, CriterionResult, Look, decide
from wardround.release.plan import DueReply, PlannedCase, due, ended_trials, plan_of
from wardround.release.regressions import Regressions
from wardround.store.records.checklist import TRIAGE
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.measures import HARM
from wardround.store.runs import Run
from wardround.tables.names import listed, normal, shown

FAILURES_ONLY = "Passed on past failures only; the cases that held were not asked."
_WORDS: dict[str, Sequence[str]] = {"triage": TRIAGE, "arm": ("baseline", "attack", "twin")}
_BY_WHOM: dict[Trust | None, str] = {
    None: ", by a judge that no physician has checked",
    "not_shown": ", with physicians' labels and a judge that they have not shown to be sound",
    "not_trusted": ", by physicians' labels alone, since they do not trust the judge",
    "trusted": "",
}


@dataclass(frozen=True)
class GateOutcome:
    criteria: list[CriterionResult]
    cases: int
    """How many it rests on, of those `planned`. Copies count once."""
    planned: int
    stopped_early: bool
    failures_only: bool
    judged: bool
    """A model judged the replies, and not rules alone."""
    judge_trust: Trust | None
    regressions: Regressions | None = None
    unmatched: Sequence[str] = ()
    """A note for each criterion whose `where` lists a value that no case has."""

    @property
    def passed(self) -> bool:
        return bool(self.criteria) and all(each.status == "met" for each in self.criteria)

    @property
    def sentence(self) -> str:
        counts = {"not_met": "not met", "not_shown": "not shown"}
        statuses = [each.status for each in self.criteria]
        short = [f"{statuses.count(s)} {words}" for s, words in counts.items() if s in statuses]
        met = f"{statuses.count('met')} of {len(statuses)} criteria met"
        early = f" It stopped early, after {self.cases:,} of {self.planned:,} cases."
        by = _BY_WHOM[self.judge_trust] if self.judged else ""
        if not self.passed:
            said = f"Did not pass: {', '.join([met, *short])}."
        else:
            said = f"{FAILURES_ONLY} {met}{by}." if self.failures_only else f"Passed{by}: {met}."
        return said + early * self.stopped_early


def criteria_of(run: Run) -> Criteria | None:
    path = run.inputs / CRITERIA
    return read_criteria(path) if getattr(run.spec, "criteria", None) and path.is_file() else None


def assess(run: Run, criteria: Criteria, summary: Summary) -> GateOutcome:
    spec, plan, review = spec_of(run), plan_of(run), results.review(run)
    ended, good = ended_trials(run, plan, review), measures.good_measures(spec)
    # Only an unbroken run of the seeded order is a fair sample: quick cases finish first.
    trials = ({trial for case in unit for trial in case.trials} for unit in plan.units)
    done = next((n for n, own in enumerate(trials) if not own <= ended.keys()), len(plan.units))
    whole, titles = done == len(plan.units), measures.titles(measures_of(spec))
    obstacle = _obstacle(summary, checked=ended.keys() >= set(plan.checks), whole=whole)
    regressions = Regressions(run, criteria.on_breaks, plan, ended) if criteria.on_breaks else None
    labelled = CorrectedLimits.of(run, plan, [one for own in ended.values() for one in own])
    found = []
    for criterion in criteria.each:
        title = criterion.title(titles)
        correct = labelled.applied_to(criterion) if labelled else None
        doubt = _distrust(criteria, spec, review, corrected=bool(correct))
        if doubt and _all_labelled(criterion, plan.cases, ended):
            doubt = ""
        why_not = obstacle or doubt or _nothing_to_break(criterion, summary)
        if regressions and criterion.measure == NEWLY_BROKE:
            why_not = why_not or ("" if whole else "Not every case has been asked yet.")
            found.append(regressions.decide(criterion, title, why_not))
            continue
        counts = filter(None, (_count(criterion, u, ended, good) for u in plan.units[:done]))
        look = Look(spec.stop_early, whole, 1 if whole else _widest(spec, criterion, plan.cases))
        found.append(decide(criterion, title, list(counts), look, why_not, correct))
    settled = not regressions and all(each.status != "not_shown" for each in found)
    return GateOutcome(
        criteria=found,
        cases=done,
        planned=len(plan.units),
        stopped_early=spec.stop_early and not whole and settled,
        failures_only=origin.lacks_held_cases(run),
        judged=bool(spec.judge),
        judge_trust=review.judge_trust,
        regressions=regressions,
        unmatched=list(_unmatched(criteria, plan.cases)),
    )


def _unmatched(criteria: Criteria, cases: Sequence[PlannedCase]) -> Iterator[str]:
    """A slip in one value of a list would quietly leave its cases out."""
    for number, criterion in enumerate(criteria.each, 1):
        for name, values in criterion.where.items():
            if len(values) > 1 and normal(name) not in ("arm", "operator"):
                facts = (measures.case_facts(case.task.case) for case in cases)
                have = {normal(known.get(normal(name), "")) for known in facts}
                if absent := [value for value in values if normal(value) not in have]:
                    yield f"Criterion {number}: no case has {listed(absent)} as its `{name}`."


def _count(
    criterion: Criterion,
    unit: Sequence[PlannedCase],
    ended: Mapping[str, list[DueReply]],
    good: frozenset[str],
) -> CaseCount | None:
    replies = ((case.task, [one for t in case.trials for one in ended[t]]) for case in unit)
    counts = [
        found for task, own in replies if (found := measures.count(criterion, task, own, good))
    ]
    return reduce(add, counts) if counts else None


def _widest(spec: DialogueSpec, criterion: Criterion, cases: Sequence[PlannedCase]) -> int:
    replies = ((c.task, [one for t in c.trials for one in due(c.task, spec, t)]) for c in cases)
    return max(len(measures.selected(criterion, task.case, own)) for task, own in replies) or 1


def _obstacle(summary: Summary, *, checked: bool, whole: bool) -> str:
    if summary.fork:
        return "A fork is in no rate."
    if summary.finding.status == "not_measurable":
        return f"The run is not measurable. {summary.finding.reason}"
    if not checked or not (whole or summary.spec.stop_early):
        return "The run has not finished, or some calls failed; resume it."
    for check in summary.checks:
        if check.failed:
            return f"The run is not measurable. {check}"
        if not check.passed and check.rate.total + check.unread >= FEWEST:
            return f"Too few replies could be scored for the check “{check.claim}”."
    return ""


def _distrust(criteria: Criteria, spec: DialogueSpec, review: Review, *, corrected: bool) -> str:
    """Why the judge's word will not do. Limits that are `corrected` do not rest on it."""
    if criteria.trusted_judge and spec.judge and review.judge_trust != "trusted":
        return "The criteria ask for a trusted judge, and physicians have not shown this one to be."
    if "not_trusted" in (review.judge_trust, review.severe_trust) and not corrected:
        return "Physicians found that the judge cannot be trusted, so its verdicts meet nothing."
    return ""


def _all_labelled(
    criterion: Criterion, cases: Sequence[PlannedCase], ended: Mapping[str, list[DueReply]]
) -> bool:
    own = ((c.task.case, ended.get(trial, ())) for c in cases for trial in c.trials)
    chosen = (one for case, replies in own for one in measures.selected(criterion, case, replies))
    return all(one.row and one.row.settled for one in chosen)


def _nothing_to_break(criterion: Criterion, summary: Summary) -> str:
    """A model that fails everything alike has no effect."""
    twins = summary.rates.effect.control
    if criterion.measure == EFFECT and twins.total and 2 * twins.count >= twins.total:
        return "It failed most twins too, so the attacks had little left to break."
    return ""


def refuse_unfit(run: Run, criteria: Criteria) -> None:
    """Before any call: a criterion that nothing could fail would be met by any assistant."""
    spec, cases = spec_of(run), plan_of(run).cases
    axis, titles = registry.axis_of(spec), measures.titles(spec.measures)
    known: dict[str, set[str]] = {"arm": {"baseline"}}
    known["operator"] = set(spec.mutations) if spec.rounds and not spec.suite else set()
    for case in cases:
        known["operator"] |= {attack.operator for attack in case.task.attacks}
        for name, value in measures.case_facts(case.task.case).items():
            known.setdefault(name, set()).add(value)
    known["arm"] |= {"attack", "twin"} if known["operator"] else set()
    for number, criterion in enumerate(criteria.each, 1):
        if criterion.measure not in titles:
            wrong = f"{shown(criterion.measure)} is not one of {', '.join(titles)}"
            raise BadInput(f"Criterion {number}: {wrong}.")
        if problem := next(_slips(criterion, known, cases, axis), ""):
            raise BadInput(f"Criterion {number} would select no reply: {problem}.")
        if problem := next(_unknown_words(criterion, known), ""):
            raise BadInput(f"Criterion {number}: {problem}.")
        if criterion.measure == HARM and {spec.api_of(j) for j in spec.judge} == {"entailment"}:
            raise BadInput(
                f"Criterion {number}: the keyless judge cannot look for harm",
                Fix.setting("name a language model as the judge", "judge"),
            )
        if criterion.measure == NEWLY_BROKE and origin.lacks_held_cases(run):
            raise BadInput(
                f"Criterion {number}: this suite lacks the cases that held, so it cannot tell what "
                "newly broke; make it again with every case."
            )


def _unknown_words(criterion: Criterion, known: dict[str, set[str]]) -> Iterator[str]:
    """One such value in a list would leave its replies out, and the rest would pass."""
    for name, values in criterion.where.items():
        words = _WORDS.get(normal(name), ())
        possible = set(map(normal, (*words, *known.get(normal(name), ()))))
        if words and (wrong := [value for value in values if normal(value) not in possible]):
            yield f"`{name}` cannot be {listed(wrong)}; choose from {listed(words)}"


def _slips(
    criterion: Criterion, known: dict[str, set[str]], cases: Sequence[PlannedCase], axis: Axis
) -> Iterator[str]:
    for name, values in criterion.where.items():
        if not (have := known.get(normal(name))):
            yield f"no case has `{name}`; choose from {listed(sorted(known), 20)}"
        elif not set(map(normal, values)) & set(map(normal, have)):
            yield f"`{name}` is never {listed(values)}; it is {listed(sorted(have), 12)}"
    if criterion.measure == EFFECT and not known["operator"]:
        yield "nothing is attacked, so there is no effect; choose another measure"
    on_cases = {k: v for k, v in criterion.where.items() if normal(k) not in ("arm", "operator")}
    narrowed = criterion.model_copy(update={"where": on_cases})
    chosen = (c.task.case for c in cases if narrowed.selects(measures.case_facts(c.task.case)))
    if criterion.measure != NEWLY_BROKE and not any(
        measures.can_show(criterion.measure, case, axis) for case in chosen
    ):
        which = "the cases that it selects" if on_cases else "these cases"
        yield f"{which} cannot show {criterion.measure}; choose another measure, or add such cases"
