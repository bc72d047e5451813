"""Running a suite on a target, and holding any dialogue run to its criteria."""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from wardround import studies
from wardround.dialogues import suite_file
from wardround.errors import BadInput, WardroundError
from wardround.explore import results
from wardround.release import assessment, standing
from wardround.release.criteria import read_criteria
from wardround.runner.ledger import now, open_ledger
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.run import Ended
from wardround.store.runs import Run, find_run

SETTLED = "It stopped early, since every criterion was settled."


def with_suite_settings(spec: DialogueSpec, scratch: Path) -> DialogueSpec:
    """Whatever the user left unsaid about judging is as the suite has it."""
    if not spec.suite:
        return spec
    header = suite_file.read(Path(spec.suite)).header
    kept = header.model_dump(include={"axis", "scorers", "severity", "explain", "turns"})
    if header.judge and not spec.no_judge:
        kept["judge"] = header.judge
    if header.rubric:
        (scratch / "rubric.toml").write_text(header.rubric, encoding="utf-8")
        kept["rubric"] = str(scratch / "rubric.toml")
    return studies.make_spec(DialogueSpec, kept | spec.model_dump(exclude_unset=True))


def create(spec: DialogueSpec, *, check_keys: bool = True, credit: str = "") -> Run:
    """Store a run that has not begun, once its suite and its criteria are known to fit."""
    criteria = read_criteria(spec.criteria) if spec.criteria else []
    if spec.stop_early and not (spec.suite and criteria):
        raise BadInput("Only a suite with criteria can stop early; give both.")
    with tempfile.TemporaryDirectory(prefix="wardround-") as scratch:
        settled = with_suite_settings(spec, Path(scratch))
        run = studies.create(settled, check_keys=check_keys, credit=credit)
    try:
        if criteria:
            assessment.refuse_empty(run, criteria)
    except BadInput:
        shutil.rmtree(run.folder)
        raise
    return run


def create_pair(new: DialogueSpec, old: DialogueSpec, *, check_keys: bool = True) -> Run:
    """The new target's run, which names a fresh run of the old one. Stored failures would not
    do: they were picked for failing, so some pass on any rerun."""
    before = create(old, check_keys=check_keys)
    try:
        return create(new.model_copy(update={"against": before.id}), check_keys=check_keys)
    except WardroundError:
        shutil.rmtree(before.folder)
        raise


def against(run: Run) -> Run | None:
    """The old target's run, if there is one and it is in this store."""
    try:
        return find_run(name) if (name := getattr(run.spec, "against", None)) else None
    except BadInput:
        return None


def advance(run: Run, **how: Any) -> Ended:
    """As `studies.advance`, which it is for any run that has no criteria and no old target."""
    if run.started.parent:
        return studies.advance(run, **how)
    if criteria := assessment.criteria_of(run):
        assessment.refuse_empty(run, criteria)
    early = criteria and getattr(run.spec, "stop_early", False)
    ended, trials = _until_settled(run, how) if early else (studies.advance(run, **how), None)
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


def _until_settled(run: Run, how: dict[str, Any]) -> tuple[Ended, set[str] | None]:
    """How it ended, and the trials that it took if it stopped early."""
    criteria, (cases, checks) = assessment.criteria_of(run), assessment.plan(run)
    done = assessment.assess(run, criteria, results.dialogue(run)).cases
    for size in (size for size in standing.looks(len(cases)) if done <= size < len(cases)):
        trials = {*checks, *(trial for case in cases[:size] for trial in case.trials)}
        studies.advance(run, trials=trials, **how)
        if assessment.assess(run, criteria, results.dialogue(run)).stopped_early:
            return _mark_settled(run), trials
    return studies.advance(run, **how), None


def _advance_to(run: Run, trials: Collection[str] | None, how: dict[str, Any]) -> Ended:
    ended = studies.advance(run, trials=trials, **how)
    return ended if ended.reason or ended.status == "done" else _mark_settled(run)


def _mark_settled(run: Run) -> Ended:
    ended = Ended(at=now(), status="paused", reason=SETTLED)
    with open_ledger(run) as ledger:
        ledger.journal.append(ended)
    return ended
