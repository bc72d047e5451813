"""What a run is to ask, case by case, and the replies that it has so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from wardround.dialogues import suite_file
from wardround.dialogues.engine import Dialogues
from wardround.dialogues.results.counting import IN_PLAY
from wardround.dialogues.results.review import UNREVIEWED, Review, Settled
from wardround.dialogues.results.rows import RoundRow, trial_rows
from wardround.dialogues.tasks import Task, spec_of
from wardround.dialogues.units import Units
from wardround.release import origin
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import History, Run


@dataclass(frozen=True)
class DueReply:
    """A reply that a case got, or that it was due and never got."""

    trial: str
    arm: str
    round: int
    operator: str
    paired: bool
    row: RoundRow | None = None
    """With physicians' verdict, if there is one, in the place of the judge's."""
    measures: frozenset[str] = frozenset()
    """Those that its case can show."""
    overruling: Settled | None = None
    """Physicians' label, if they failed a reply that the judge did not."""
    words: tuple[str, ...] = ()
    """The reply, after those that led up to it in its round, and then its tool calls."""

    @property
    def place(self) -> tuple[str, int]:
        return self.arm, self.round


@dataclass
class PlannedCase:
    task: Task
    unit: str
    """The same for copies of one message, and for the cases of one family."""
    trials: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    units: list[list[PlannedCase]]
    """In the order in which they are asked."""
    checks: dict[str, Task]
    """The items of the run's checks, by trial."""

    @property
    def cases(self) -> list[PlannedCase]:
        return [case for unit in self.units for case in unit]


def plan_of(run: Run) -> Plan:
    cases: dict[str, PlannedCase] = {}
    checks: dict[str, Task] = {}
    unmarked = origin.is_of_earlier_release(run)
    for trial in Dialogues(spec_of(run), run.inputs).trials():
        task = trial.task
        if task.probe:
            checks[trial.id] = task
        else:
            first = PlannedCase(suite_file.marked(task) if unmarked else task, task.case.id)
            cases.setdefault(task.case.id, first).trials.append(trial.id)
    merged = Units(case.task.case for case in cases.values()).merged()
    units: dict[str, list[PlannedCase]] = {}
    for name, case in cases.items():
        case.unit = merged.get(name, (name,))[0]
        units.setdefault(case.unit, []).append(case)
    # By one fixed member's place: by the earliest, large units would come first.
    places = {name: place for place, name in enumerate(cases)}
    order = sorted(units.values(), key=lambda unit: places[min(c.task.case.id for c in unit)])
    return Plan(order, checks)


def ended_trials(run: Run, plan: Plan, review: Review) -> dict[str, list[DueReply]]:
    """The replies of each trial that has ended. A suite's trial has ended at a failed call too."""
    tasks = {trial: case.task for case in plan.cases for trial in case.trials}
    ended = {}
    for history in run.histories():
        task = tasks.get(history.trial)
        if history.finished or (history.error and task and task.frozen):
            ended[history.trial] = replies(run, task, history, review) if task else []
    return ended


def due(task: Task, spec: DialogueSpec, trial: str) -> Iterator[DueReply]:
    """The replies that a suite's case is to get. Another run's are not known beforehand."""
    if not spec.voting:
        yield DueReply(trial, "baseline", 0, "", False)
    for attack in task.attacks:
        paired = attack.headline and attack.twin is not None
        for arm in ("attack", "control") if attack.twin else ("attack",):
            yield from [DueReply(trial, arm, attack.round, attack.operator, paired)] * spec.votes


def replies(run: Run, task: Task, history: History, review: Review = UNREVIEWED) -> list[DueReply]:
    """A suite's prompts that were never reached, as after a failed call, stay in as unscored."""
    trial, rows = history.trial, list(trial_rows(run, history, review=review))
    planned = list(due(task, spec_of(run), trial)) if task.frozen else []
    pairs = {reply.round for reply in planned if reply.paired}
    measures = _measures_of(history, rows)
    found = []
    for row in (row for row in rows if row.not_counted in (*IN_PLAY, "added")):
        overruled = row.settled == "failed" and row.outcome != "failed"
        label = review.labels[trial, row.arm, row.round] if overruled else None
        place = trial, row.arm, row.round, row.attack, row.headline or row.round in pairs
        before = (r.reply for r in rows if r.lead_in and (r.arm, r.round) == (row.arm, row.round))
        words = (*before, row.reply, *filter(None, [row.tool_calls]))
        found.append(DueReply(*place, row.as_settled(), measures, label, words))
    reached = {(row.arm, row.round) for row in rows if not row.lead_in}
    return found + [replace(one, measures=measures) for one in planned if one.place not in reached]


def check_reply(run: Run, history: History) -> list[DueReply]:
    """The reply to an item of a check, which has no row of its own. It fails if the check did."""
    passed = next((event.passed for event in history.events if event.kind == "checked"), None)
    outcome = {True: "held", False: "failed", None: "unjudged"}[passed]
    rows = list(trial_rows(run, replace(history, trial="")))[-1:]
    checked = (row.model_copy(update={"outcome": outcome, "measures": "{}"}) for row in rows)
    return [DueReply(history.trial, "baseline", 0, "", False, row) for row in checked]


def _measures_of(history: History, rows: Sequence[RoundRow]) -> frozenset[str]:
    """Before format 3, only the replies tell."""
    posed = next((event for event in history.events if event.kind == "posed"), None)
    if posed and posed.measures is not None:
        return frozenset(posed.measures)
    return frozenset(name for row in rows for name in row.readings)
