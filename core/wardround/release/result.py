"""A gated run's whole result, for commands, pages and documents alike."""

import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from wardround.dialogues.results.summary import Summary
from wardround.display import terminal
from wardround.errors import BadInput
from wardround.explore import results
from wardround.release import assessment, changes, gate
from wardround.release.assessment import Assessment
from wardround.release.changes import Changes
from wardround.release.standing import STATUS_WORDS
from wardround.store.runs import Run

LIMITS = "Each limit is a one-sided 95% limit that counts a case once, however many replies it has."


@dataclass(frozen=True)
class Result:
    summary: Summary
    after: Assessment
    old: Run | None = None
    before: Assessment | None = None
    """The old target, held to the same criteria."""
    changes: Changes | None = None

    @property
    def notes(self) -> list[str]:
        spec = self.summary.spec
        notes = [assessment.NOT_IN_USE] if spec.rounds or spec.suite else []
        if not self.summary.checks:
            notes.append("No check was run, so a model that says nothing useful might pass.")
        return [*notes, LIMITS]

    def table(self) -> list[list[str]]:
        """A header, then a row for each criterion."""
        sides = {"Before": self.before, "After": self.after} if self.before else {}
        sides = sides or {"Result": self.after}
        rows = [["Criterion", "At most", *sides]]
        for number, criterion in enumerate(self.after.criteria):
            found = (side.criteria[number] for side in sides.values() if side)
            cells = [f"{STATUS_WORDS[each.status]}: {each.result}" for each in found]
            rows.append([criterion.name, criterion.limit, *cells])
        return rows


def of(run: Run, old: Run | None = None) -> Result | None:
    """None for a run that has no criteria. `old` takes the place of the run's own old target."""
    if not (criteria := assessment.criteria_of(run)):
        return None
    summary = results.dialogue(run)
    after = assessment.assess(run, criteria, summary)
    if (old := old or gate.against(run)) is None:
        return Result(summary, after)
    before = assessment.assess(old, criteria, results.dialogue(old))
    compared = None
    with suppress(BadInput):  # They share no case yet, or one is being rated blind.
        compared = changes.between(old, run)
    return Result(summary, after, old, before, compared)


def printed(run: Run) -> tuple[dict[str, Any], str]:
    """A run of any kind as JSON and as text, with its criteria if it has any."""
    data, text = results.printed(run)
    if (found := of(run)) is None:
        return data, text
    data |= _as_json(found.after) | {"criteria_notes": found.notes}
    if found.old and found.before:
        data["against"] = {"run": found.old.id, **_as_json(found.before)}
        for name in ("mended", "broke") if found.changes else ():
            flips = getattr(found.changes, name)
            data["against"][name] = {
                "count": len(flips),
                "shown": [flip.case_id for flip in flips if not flip.held_back],
            }
        data["against"]["comparison"] = found.changes and found.changes.comparison.as_json()
    return data, "\n\n".join([text, *_blocks(found)])


def _as_json(found: Assessment) -> dict[str, Any]:
    criteria = [each.model_dump(mode="json") for each in found.criteria]
    return {"passed": found.passed, "criteria": criteria, "stopped_early": found.stopped_early}


def _blocks(found: Result) -> Iterator[str]:
    for number, criterion in enumerate(found.after.criteria):
        lines = [f"Now: {criterion.result}", *criterion.halves]
        if found.before:
            lines.append(f"Before: {found.before.criteria[number].result}")
        rows = [line.split(": ", 1) for line in lines]
        title = f"{STATUS_WORDS[criterion.status].upper()}  {criterion.name}"
        reason = textwrap.fill(criterion.reason, 100, initial_indent="  ", subsequent_indent="  ")
        parts = (f"{title}: at most {criterion.limit}", terminal.table(rows, indent=2), reason)
        yield "\n".join(filter(None, parts))
    yield "\n".join(f"Note: {note}" for note in found.notes)
    if found.changes:
        yield found.changes.sentence
    yield found.after.sentence
