"""Which of a monitor's screens measure the same thing, and so share a baseline."""

from collections.abc import Sequence

from wardround.dialogues.logs.conversation import fingerprint
from wardround.dialogues.logs.ways import way_of
from wardround.dialogues.tasks import spec_of
from wardround.store.runs import Run

_EXPECTED = 5
"""A screen that would have held fewer than so many of something may lack it by chance."""


def also_checked(run: Run) -> dict[str, int]:
    """What the log gave a screen to check besides the words, and in how many conversations."""
    spec = spec_of(run)
    if not ((log := spec.screened) and way_of(spec.axis).checklist):
        return {}
    found = {"sources": log.with_sources, "tool calls": log.with_calls, "triage": log.with_triage}
    return {name: count for name, count in found.items() if count}


def of(screens: Sequence[Run]) -> dict[str, str]:
    """Each screen's fingerprint: its judge and rules, and what its log clearly lacks."""
    logs = {run.id: log for run in screens if (log := spec_of(run).screened)}
    checked = {run.id: also_checked(run) for run in screens}
    found = {}
    for run, log in logs.items():
        alike = [other for other in logs if logs[other].method == log.method]
        lacks = []
        for name in sorted({name for other in alike for name in checked[other]} - {*checked[run]}):
            having = [other for other in alike if name in checked[other]]
            count = sum(checked[other][name] for other in having)
            share = count / sum(logs[other].conversations for other in having)
            lacks += [name] * (min(count, share * log.conversations) >= _EXPECTED)
        found[run] = fingerprint(log.method, lacks) if lacks else log.method
    return {run.id: found.get(run.id, "") for run in screens}
