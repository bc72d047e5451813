"""Running a suite or a file of cases on a target, and holding any dialogue run to its criteria."""

import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from wardround import studies
from wardround.dialogues import registry, suite_file
from wardround.dialogues.suite_file import Header
from wardround.dialogues.tasks import spec_of
from wardround.errors import BadInput, Fix, WardroundError
from wardround.explore import results
from wardround.release import assessment, decision, origin, regressions, versions
from wardround.release.criteria import Criteria, read_criteria
from wardround.release.plan import ended_trials, plan_of
from wardround.runner.ledger import now, open_ledger
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.run import SETTLED, Ended
from wardround.store.runs import Run, find_run

_ASKING_AGAIN = "It had not finished asking both versions again about the cases that failed."


def with_suite_settings(spec: DialogueSpec, scratch: Path) -> DialogueSpec:
    """Whatever the user left unsaid about judging is as the suite has it."""
    if not spec.suite:
        return spec
    header = suite_file.read(Path(spec.suite)).header
    kept = header.model_dump(include={"axis", "scorers", "severity", "explain", "turns"})
    given = spec.model_dump(exclude_unset=True)
    if not (spec.judge or spec.no_judge):
        _refuse_other_judge(header)
        given |= {"judge": header.judge, "no_judge": header.no_judge}
    if header.rubric:
        (scratch / "rubric.toml").write_text(header.rubric, encoding="utf-8")
        kept["rubric"] = str(scratch / "rubric.toml")
    return studies.make_spec(DialogueSpec, kept | given)


def _refuse_other_judge(header: Header) -> None:
    """A suite cannot carry a model file, and the axis's usual judge must not stand in for one."""
    names, unnamed = header.own_judge, False
    if not (header.keeps or header.judge) and header.runs:  # Release 0.2.0 did not say.
        try:
            names = spec_of(find_run(header.runs[0])).judge
        except WardroundError:
            unnamed = header.axis in registry.BUILT_IN and bool(
                registry.axis(header.axis).default_judge
            )
    if names or unnamed:
        raise BadInput(
            f"The suite's run was judged by {', '.join(names) or 'a judge of your own'}, which a "
            "suite cannot carry",
            Fix.setting("name that judge again", "judge"),
        )


def create(
    spec: DialogueSpec,
    old: DialogueSpec | None = None,
    *,
    check_keys: bool = True,
    credit: str = "",
) -> Run:
    """Store a run that has not begun, once its cases and its criteria are known to fit.

    The `old` version is asked afresh. Its stored failures would not do: they were picked for
    failing, so some pass on any rerun. With `newly_broke` alone, it is asked only the suspects.
    """
    criteria = read_criteria(spec.criteria) if spec.criteria else None
    if spec.stop_early and not (spec.suite and criteria):
        raise BadInput("Only a suite with criteria can stop early; give both.")
    on_breaks = criteria.on_breaks if criteria else []
    if on_breaks and not old:
        raise BadInput(
            "The criterion newly_broke compares two versions",
            Fix.command("run {}, and name the old version", "gate --against MODEL"),
        )
    if old is None:
        return _create(spec, criteria, check_keys, credit)
    before = _create(old, criteria, check_keys, credit)
    in_full = criteria is None or len(on_breaks) < len(criteria.each)
    try:
        named = spec.model_copy(update={"against": before.id}) if in_full else spec
        run = _create(named, criteria, check_keys, credit)
    except WardroundError:
        shutil.rmtree(before.folder)
        raise
    try:
        versions.refuse_shared_code(spec_of(run), spec_of(before))
    except WardroundError:
        for each in (run, before):
            shutil.rmtree(each.folder)
        raise
    if on_breaks:
        regressions.prepare(run, before)
    if not in_full:
        shutil.rmtree(before.folder)
    return run


def _create(spec: DialogueSpec, criteria: Criteria | None, check_keys: bool, credit: str) -> Run:
    with tempfile.TemporaryDirectory(prefix="wardround-") as scratch:
        settled = with_suite_settings(spec, Path(scratch))
        run = studies.create(settled, check_keys=check_keys, credit=credit)
    try:
        if spec.suite:
            origin.keep(run, suite_file.read(Path(spec.suite)))
        if criteria:
            assessment.refuse_unfit(run, criteria)
    except BadInput:
        shutil.rmtree(run.folder)
        raise
    return run


def against(run: Run) -> Run | None:
    """The old target's run, if there is one and it is in this store."""
    with suppress(BadInput):
        return find_run(name) if (name := getattr(run.spec, "against", None)) else None
    return None


def advance(run: Run, **how: Any) -> Ended:
    """As `studies.advance`, which it is for any run that has no criteria and no old target."""
    if run.started.parent:
        return studies.advance(run, **how)
    criteria = assessment.criteria_of(run)
    if criteria and spec_of(run).stop_early:
        ended, trials = _until_settled(run, criteria, how)
    else:
        ended, trials = studies.advance(run, **how), None
    if criteria and criteria.on_breaks:
        ended = _ask_again(run, criteria, ended, how)
    before = against(run)
    if before and before.status != "running" and not before.shipped:
        try:
            reason = _advance_to(before, trials, how).reason
        except WardroundError as error:
            reason = str(error)
        if reason and reason != SETTLED:
            reasons = (ended.reason, f"The old target's run, {before.id}: {reason}")
            return ended.model_copy(update={"reason": " ".join(filter(None, reasons))})
    return ended


def _ask_again(run: Run, criteria: Criteria, ended: Ended, how: dict[str, Any]) -> Ended:
    """It holds the gate's own journal, which so reads as running, or as stopped if killed."""
    plan = plan_of(run)
    first = ended_trials(run, plan, results.review(run))
    found = regressions.Regressions(run, criteria.on_breaks, plan, first)
    if not (found.has_old and found.cases("ask")):
        return ended
    with open_ledger(run) as ledger:
        ledger.journal.append(Ended(at=now(), status="stopped", reason=_ASKING_AGAIN))
        try:
            problem = found.ask_again(how | {"overrides": ledger.overrides})
        except WardroundError as error:
            error.run = run.id
            ledger.journal.append(
                Ended(at=now(), status="stopped", reason=str(error), **error.parts())
            )
            raise
        ended = Ended(at=now(), status="done", reason=f"{ended.reason} {problem}".strip())
        ledger.journal.append(ended)
    return ended


def _until_settled(
    run: Run, criteria: Criteria, how: dict[str, Any]
) -> tuple[Ended, set[str] | None]:
    """How it ended, and the trials that it took if it stopped early."""
    plan = plan_of(run)
    done = assessment.assess(run, criteria, results.dialogue(run)).cases
    for size in (
        size for size in decision.looks(len(plan.units)) if done <= size < len(plan.units)
    ):
        cases = (case for unit in plan.units[:size] for case in unit)
        trials = {*plan.checks, *(trial for case in cases for trial in case.trials)}
        studies.advance(run, trials=trials, **how)
        if assessment.assess(run, criteria, results.dialogue(run)).stopped_early:
            return _mark_settled(run), trials
    return studies.advance(run, **how), None


def _advance_to(run: Run, trials: Collection[str] | None, how: dict[str, Any]) -> Ended:
    ended = studies.advance(run, trials=trials, **how)
    return ended if ended.reason or ended.status == "done" else _mark_settled(run)


def _mark_settled(run: Run) -> Ended:
    ended = Ended(at=now(), status="done", reason=SETTLED)
    with open_ledger(run) as ledger:
        ledger.journal.append(ended)
    return ended
