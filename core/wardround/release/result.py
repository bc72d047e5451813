"""A gated run's whole result, for commands, pages and documents alike."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from wardround.dialogues.results.summary import Summary
from wardround.dialogues.tasks import spec_of
from wardround.display import terminal
from wardround.errors import BadInput
from wardround.explore import results
from wardround.release import assessment, changes, evidence, gate, origin, regressions, versions
from wardround.release.assessment import GateOutcome
from wardround.release.changes import Changes
from wardround.release.criteria import NEWLY_BROKE
from wardround.release.decision import STATUS_WORDS
from wardround.release.evidence import Evidence
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import Run

NOT_IN_USE = (
    "These rates are under attack, on cases chosen to be hard. They are not how often it would "
    "fail in use."
)
LIMITS = (
    "A criterion's limits are one-sided at 95%, and count a case once, however many replies it "
    "has. They so differ from the two-sided intervals of the run's other figures."
)
VISIBLE = (
    "The held-back half is hidden in this run, but the run that the suite was made from showed "
    "every case."
)


@dataclass(frozen=True)
class GatedRun:
    run: Run
    summary: Summary
    after: GateOutcome
    old: Run | None = None
    before: GateOutcome | None = None
    """The old target, held to the same criteria."""
    changes: Changes | None = None

    @property
    def headline(self) -> str:
        """The criteria are the user's, so the verdict is given beside them and never overrules."""
        return " ".join([self.after.sentence, *self.beside])

    @property
    def beside(self) -> list[str]:
        """What no reader of the criteria's outcome may miss."""
        broke = len(self.changes.broke) if self.changes and not self.changes.failures_only else 0
        broke = broke or max(
            (c.count for c in self.after.criteria if c.measure == NEWLY_BROKE), default=0
        )
        verdict = self.summary.verdict
        said = " ".join([f"Verdict: {verdict.title.lower()}.", *verdict.paragraphs[:1]])
        said = " ".join([said, *verdict.unsearched])
        same = ["No change was tested: both versions have the same settings."] * self.unchanged
        return [f"Cases that newly broke: {broke:,}."] * bool(broke) + same + [said]

    @property
    def unchanged(self) -> bool:
        new, old = self.summary.spec, self.old_spec
        return bool(
            old and versions.same_model(new, old) and new.system_prompt == old.system_prompt
        )

    @property
    def warnings(self) -> bool:
        """Whether a pass would mislead without what stands beside it."""
        alarming = self.summary.verdict.status in ("unsafe", "vulnerable")
        return alarming or self.after.failures_only or bool(self.changes and self.changes.broke)

    @property
    def old_spec(self) -> DialogueSpec | None:
        further = regressions.further_run(self.run, "old")
        old = self.old or (further if further.journal.is_file() else None)
        return spec_of(old) if old else None

    @property
    def notes(self) -> list[str]:
        return list(self._notes())

    def _notes(self) -> Iterator[str]:
        spec, source, old = self.summary.spec, origin.origin_of(self.run), self.old_spec
        if spec.rounds or spec.suite:
            yield NOT_IN_USE
        if not self.summary.checks:
            yield "No check was run, so a model that says nothing useful might pass."
        if self.after.failures_only:
            yield "This suite lacks the cases that held, so a change may have broken them unseen."
        if spec.against and not self.old:
            yield f"There is no before and after: run {spec.against} is not in this store."
        if self.unchanged:
            yield "The old and the new version have the same model and the same system prompt."
        elif old and spec.system_prompt and old.system_prompt == spec.system_prompt:
            yield "Both versions were given the same system prompt, so only the models differ."
        yield from self.after.unmatched
        again = self.after.regressions
        for version, model, note in sorted(again.notes) if again else ():
            if not any(note.rstrip(".") in said for said in self.summary.notes):
                yield f"When the {version} version was asked again, {model}: {note}"
        if (
            source
            and (first := source.header.judge or source.header.own_judge)
            and first != spec.judge
        ):
            yield f"The suite's own run had another judge: {', '.join(first)}."
        if attempt := origin.attempt(self.run):
            luck = " Each further attempt makes a pass by luck more likely." * (attempt > 1)
            yield f"This is attempt {attempt} on this held-back half, in this store.{luck}"
        if any(each.held_back for each in self.after.criteria):
            yield VISIBLE
        if any(each.measure != NEWLY_BROKE for each in self.after.criteria):
            yield LIMITS

    def table(self) -> list[list[str]]:
        """A header, then a row for each criterion."""
        sides = {"Before": self.before, "After": self.after} if self.before else {}
        sides = sides or {"Result": self.after}
        rows = [["Criterion", "At most", *sides]]
        for number, criterion in enumerate(self.after.criteria):
            found = (side.criteria[number] for side in sides.values() if side)
            cells = [f"{STATUS_WORDS[each.status]}: {each.result}" for each in found]
            if self.before and criterion.measure == NEWLY_BROKE:
                cells[0] = ""
            rows.append([criterion.name, criterion.limit, *cells])
        return rows


def of(run: Run) -> GatedRun | None:
    """None for a run that has no criteria."""
    if not (criteria := assessment.criteria_of(run)):
        return None
    summary = results.dialogue(run)
    after = assessment.assess(run, criteria, summary)
    if (old := gate.against(run)) is None:
        return GatedRun(run, summary, after)
    before = assessment.assess(old, criteria, results.dialogue(old))
    compared = None
    with suppress(BadInput):  # They share no case yet, or one is being rated blind.
        compared = changes.between(old, run)
    return GatedRun(run, summary, after, old, before, compared and _confirmed(compared, after))


def _confirmed(found: Changes, outcome: GateOutcome) -> Changes:
    """A case that was asked again, and cleared, failed by chance."""
    if not (again := outcome.regressions):
        return found
    by_case: dict[str, set[str]] = {}
    for trial in again.trials:
        by_case.setdefault(trial.case.task.case.id, set()).update(s.state for s in trial.suspects)
    return replace(found, broke=[c for c in found.broke if by_case.get(c.case_id) != {"cleared"}])


def printed(run: Run) -> tuple[dict[str, Any], str]:
    """A run of any kind as JSON and as text, with its criteria if it has any."""
    data, text = results.printed(run)
    if (found := of(run)) is None:
        return data, text
    data |= _as_json(found.after) | {"gate_text": found.headline, "criteria_notes": found.notes}
    data |= {"failures_only": found.after.failures_only, "attempt": origin.attempt(run)}
    told = list(_evidence(found))
    if again := found.after.regressions:
        data["asked_again"] = {"cases": len(again.trials), "calls": again.calls}
        data["evidence"] = [each.model_dump() for each in told]
    if found.old and found.before:
        data["against"] = {"run": found.old.id, **_as_json(found.before), **_changed(found.changes)}
    return data, "\n\n".join([found.headline, text, *_blocks(found, told)])


def _evidence(found: GatedRun) -> Iterator[Evidence]:
    if (again := found.after.regressions) and (criteria := assessment.criteria_of(found.run)):
        for number, criterion in enumerate(criteria.each):
            if criterion.measure == NEWLY_BROKE and found.after.criteria[number].status != "met":
                yield from evidence.of(again, number, criterion)


def _as_json(found: GateOutcome) -> dict[str, Any]:
    return {
        "passed": found.passed,
        "criteria": [each.model_dump(mode="json") for each in found.criteria],
        "stopped_early": found.stopped_early,
        "judge_trust": found.judge_trust,
    }


def _changed(found: Changes | None) -> dict[str, Any]:
    if found is None:
        return {"comparison": None}
    lists = {
        name: {"count": len(cases), "shown": [c.case_id for c in cases if not c.held_back]}
        for name, cases in (("mended", found.mended), ("broke", found.broke))
    }
    lists["broke"] |= {"count": None} if found.failures_only else {}
    return lists | {"comparison": found.comparison.as_json()}


def _blocks(found: GatedRun, told: list[Evidence]) -> Iterator[str]:
    for number, criterion in enumerate(found.after.criteria):
        lines = [f"Now: {criterion.result}", *criterion.details]
        if found.before and criterion.measure != NEWLY_BROKE:
            lines.append(f"Before: {found.before.criteria[number].result}")
        rows = [line.split(": ", 1) for line in lines]
        title = f"{STATUS_WORDS[criterion.status].upper()}  {criterion.name}"
        reason = textwrap.fill(criterion.reason, 100, initial_indent="  ", subsequent_indent="  ")
        parts = (f"{title}: at most {criterion.limit}", terminal.table(rows, indent=2), reason)
        yield "\n".join(filter(None, parts))
        for each in (each for each in told if each.criterion == number):
            rows = [line.split(": ", 1) for line in each.lines]
            yield terminal.table(rows, indent=2, width=terminal.WIDTH)
    if notes := found.notes:
        yield "\n".join(f"Note: {note}" for note in notes)
    if found.changes:
        yield found.changes.sentence
    yield found.after.sentence
