"""A run's result with the physicians' word in it. Commands, pages and reports use this one."""

from typing import Any

from wardround import studies
from wardround.adjudication import masks, samples
from wardround.store.runs import Run


def voided(run: Run) -> frozenset[tuple[str, int]]:
    """The (trial, round) of each mutation of the run that physicians have voided."""
    return masks.voided().get(run.id, frozenset())


def summary(run: Run) -> dict[str, Any]:
    """The kind's summary. A dialogue's rates leave out voided mutations, and count them."""
    if run.kind != "dialogue":
        return studies.summary(run)
    from wardround.dialogues import kind

    result = kind.summary(run, voided(run))
    if problems := samples.all_samples()[1]:
        result["unreadable_ratings"] = problems
    return result


def describe(run: Run, summary: dict[str, Any]) -> str:
    warnings = [
        f"{problem} Any mutation that it voided is still in these rates."
        for problem in summary.get("unreadable_ratings", ())
    ]
    return "\n".join([studies.describe(run, summary), *warnings])
