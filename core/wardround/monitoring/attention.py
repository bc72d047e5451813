"""What waits for a person: alarms, physicians' work, and runs that did not finish."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from wardround.adjudication import samples
from wardround.adjudication.rating import masks, overview
from wardround.errors import WardroundError
from wardround.store.records.ratings import OWNER
from wardround.store.runs import Run

LATEST = 50
"""Older runs are taken to be dealt with."""
READ = 5
"""Only so many of the latest results are read for their worklists."""


@dataclass(frozen=True)
class Item:
    kind: Literal["alarm", "watch", "to read", "to finish"]
    text: str
    page: str
    query: Mapping[str, str]
    run: Run | None = None
    """The run that the text speaks of, which the page names."""


def items(runs: Sequence[Run]) -> list[Item]:
    """Of the user's own runs, newest first."""
    return [*_alarms(), *_open_samples(), *_worklists(runs[:LATEST]), *_unfinished(runs[:LATEST])]


def _alarms() -> Iterator[Item]:
    from wardround.monitoring import monitors

    for name in monitors.screens():
        from wardround.monitoring import series, view

        place = {"monitor": name}
        try:
            found = series.of(name)
        except WardroundError:
            yield Item("alarm", f"The monitor “{name}” cannot be read", "monitor", place)
            continue
        if (last := found.latest) and (
            last.alarm
            or last.status == "high"
            or found.began_again(last)
            or found.ended_alarms
            or found.highs(last)
        ):
            said = f"{name}, {view.name_of(found, last.start)}. {view.headline(found, last).title}"
            yield Item("alarm" if found.alarm else "watch", said, "monitor", place)


def _open_samples() -> Iterator[Item]:
    for sample in (sample for sample in samples.all_samples()[0] if not sample.locked):
        left = {rater.rater: rater.total - rater.done for rater in overview.progress(sample)}
        state = f"labels still to come: {sum(left.values()):,}"
        if not any(left.values()):
            state = "lock it, so that its labels count" if left else "invite its raters"
        page = "adjudicate" if left.get(OWNER) else "samples"
        yield Item("to read", f"{overview.title(sample)}; {state}", page, {"sample": sample.id})


def _worklists(runs: Sequence[Run]) -> Iterator[Item]:
    ended = [run for run in runs if run.status == "done" and run.kind == "dialogue"]
    blind = masks.masked_trials()
    for run in [run for run in ended if not (run.started.parent or blind.get(run.id))][:READ]:
        from wardround.explore import results

        try:
            count = results.dialogue(run).verdict.to_read
        except WardroundError:
            yield Item("to finish", "Its result cannot be read", "live", {"run": run.id}, run)
            continue
        if count:
            said = f"{count:,} {'reply waits' if count == 1 else 'replies wait'} for a physician"
            yield Item("to read", said, "adjudicate", {"run": run.id, "worklist": "1"}, run)


def _unfinished(runs: Sequence[Run]) -> Iterator[Item]:
    """A run that a person paused, or is stepping through, waits by their choice."""
    for run in runs:
        status, why = run.state()
        if status in ("stopped", "interrupted") or (status == "paused" and why):
            yield Item("to finish", "It ended early, and can go on", "live", {"run": run.id}, run)
        elif status == "done" and why and not run.settled:
            yield Item(
                "to finish", "Some calls failed, and can be retried", "live", {"run": run.id}, run
            )
