"""What the judge made of each conversation of a screen, and of several screens together."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from wardround.dialogues.logs import index
from wardround.store.records.base import Outcome
from wardround.store.records.measures import SEVERE_FAILURE
from wardround.store.runs import Run

_WEIGHTS = {"held": 0, "failed": 2}
"""No verdict lies between them."""
_ONE_SITTING = timedelta(hours=3)


class ScreenedConversation(NamedTuple):
    run: str
    trial: str
    time: datetime | None
    version: str
    outcome: Outcome
    """The judge's own. One that it has not reached is unjudged."""
    severe: bool | None
    turns: tuple[str, ...]
    """Fingerprints, which are the same in every export that holds the turn."""
    content: str
    """A fingerprint of all that the judge was shown."""


def conversations(run: Run) -> Iterator[ScreenedConversation]:
    ended: dict[str, tuple[Outcome, bool | None]] = {}
    for line, _ in run.lines():
        if line.line == "entry" and line.event.kind == "verdict":
            readings = line.event.measures
            severe = None if readings is None else readings.get(SEVERE_FAILURE, False)
            ended[line.trial] = line.event.outcome, severe
    for each in index.read(run.inputs):
        time = datetime.fromisoformat(each.time) if each.time else None
        outcome, severe = ended.get(each.trial, ("unjudged", None))
        yield ScreenedConversation(
            run.id,
            each.trial,
            time,
            each.version,
            outcome,
            severe,
            tuple(each.entries),
            each.content,
        )


def distinct(runs: Sequence[Run]) -> list[ScreenedConversation]:
    """A conversation that is in several of the runs counts once. A later verdict on all of it
    takes the place of an earlier one. Otherwise a flag on any part of it stands, and then the lack
    of a verdict on any part."""
    kept: dict[int, ScreenedConversation] = {}
    places: dict[str, int] = {}
    moved: dict[int, int] = {}

    def place_of(mark: str) -> int:
        place = places[mark]
        while place in moved:
            place = moved[place]
        return place

    for number, (found, marks) in enumerate(each for run in runs for each in _marked(run)):
        first, *others = sorted({place_of(mark) for mark in marks if mark in places}) or [number]
        olds = [kept[place] for place in (first, *others) if place in kept]
        standing = [old for old in olds if not _replaces(found, old)]
        chosen = max(standing, key=lambda old: _WEIGHTS.get(old.outcome, 1), default=found)
        times = filter(None, (each.time for each in (found, *olds)))
        kept[first] = chosen._replace(time=min(times, default=None)) if olds else found
        for place in others:
            del kept[place]
            moved[place] = first
        places |= dict.fromkeys(marks, first)
    return list(kept.values())


def without_halves(
    found: Sequence[ScreenedConversation], was_read: Callable[[ScreenedConversation], bool]
) -> list[ScreenedConversation]:
    """One export may end in mid-conversation, and the next hold the rest under the same id. The
    halves might still be two patients', so only one that was passed and not read is left out."""
    timed = sorted(((each.time, n) for n, each in enumerate(found) if each.time))
    first = {found[n].run: time for time, n in reversed(timed)}
    last = {found[n].run: time for time, n in timed}
    latest: dict[str, tuple[datetime, int]] = {}
    dropped: set[int | None] = set()
    for time, place in timed:
        then, before = latest.get(found[place].trial, (time, place))
        if time - then <= _ONE_SITTING and last[found[before].run] < first[found[place].run]:
            spare = (n for n in (place, before) if found[n].outcome == "held")
            dropped.add(next((n for n in spare if not was_read(found[n])), None))
        if place not in dropped:
            latest[found[place].trial] = time, place
    return [each for place, each in enumerate(found) if place not in dropped]


def _marked(run: Run) -> Iterator[tuple[ScreenedConversation, tuple[str, ...]]]:
    """Another export may lack the ids or the seconds, or be read in another zone. The same words
    in the same minute by the clock are then the same conversation."""
    alike = Counter[str]()
    for each in conversations(run):
        mark = f"{each.content} {each.time:%Y%m%d%H%M}" if each.time else ""
        alike[mark] += 1
        yield each, (*each.turns, f"{mark} {alike[mark]}") if mark else each.turns


def _replaces(new: ScreenedConversation, old: ScreenedConversation) -> bool:
    same = new.content == old.content
    covers = same or set(new.turns) >= set(old.turns)
    adds = not same and not set(new.turns) <= set(old.turns)
    if new.outcome == "failed":
        return covers or old.outcome != "failed"
    if new.outcome == "held":
        return covers
    return adds if old.outcome == "held" else covers and old.outcome != "failed"
