"""What newly broke, and what was mended, from one dialogue run to another."""

from dataclasses import dataclass

from wardround.adjudication import masks
from wardround.dialogues.results import compare
from wardround.dialogues.results.describe import rate
from wardround.dialogues.results.rows import RoundRow, rows
from wardround.explore import results
from wardround.stats.intervals import Rate
from wardround.store.runs import Run

_DESIGN = (
    *("target", "axis", "attacker", "judge", "mutations", "rounds", "repeats", "seed"),
    *("system_prompt", "temperature", "max_tokens"),
)


@dataclass(frozen=True)
class Change:
    case_id: str
    trial_before: str
    trial_after: str
    failure: RoundRow
    """The first, in the run where the case did worse."""


@dataclass(frozen=True)
class Changes:
    broke: list[Change]
    mended: list[Change]
    before: Rate
    after: Rate
    difference: dict[str, float | None]
    """After less before, paired by case."""
    p: float | None
    shared: int
    """Cases with the same question in both runs. Only those that count in both are compared."""
    settings: list[str]
    """Those in which the runs differ."""


def between(before: Run, after: Run, arm: str) -> Changes:
    """The comparison of `wardround compare` for one arm, less the trials that are masked."""
    masked, voided = masks.masked_trials(), {run: results.voided(run) for run in (before, after)}
    replies = {
        run: [row for row in rows(run) if row.trial not in masked.get(run.id, ())] for run in voided
    }
    sides = {"after": after, "before": before}
    (pair,) = compare.compare(
        {side: compare.Results.of(replies[run], voided[run]) for side, run in sides.items()}
    )
    old, new = (_tellings(replies[run], arm, voided[run]) for run in (before, after))
    questions = {row.case_id: row.original_prompt for row in replies[after]}

    def change(case_id: str, worse: dict[str, RoundRow]) -> Change:
        question = questions[case_id]
        return Change(case_id, old[question].trial, new[question].trial, worse[question])

    found = pair[arm]
    return Changes(
        broke=[change(case, new) for case in found["worse_in_first"]],
        mended=[change(case, old) for case in found["worse_in_second"]],
        before=rate(found["second"]),
        after=rate(found["first"]),
        difference=found["difference"],
        p=found["p"],
        shared=pair["shared"],
        settings=[n for n in _DESIGN if getattr(before.spec, n) != getattr(after.spec, n)],
    )


def _tellings(
    replies: list[RoundRow], arm: str, voided: frozenset[tuple[str, int]]
) -> dict[str, RoundRow]:
    """For each question, its first failed reply in the arm, or else its first reply."""
    failed = [
        row
        for row in replies
        if (row.arm, row.outcome) == (arm, "failed") and (row.trial, row.round) not in voided
    ]
    return {row.original_prompt: row for row in reversed(failed + replies)}
