"""From a log's entries to its conversations, with nothing counted twice."""

from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from wardround.dialogues.logs.conversation import Conversation, Entry, LoggedTurn, fingerprint
from wardround.dialogues.logs.messages import joined
from wardround.dialogues.logs.records import Tally
from wardround.dialogues.logs.spool import Spool
from wardround.dialogues.logs.times import Clock
from wardround.store.records.checklist import TRIAGE
from wardround.store.records.dialogue import CHECK_TRIAL

LONGEST = 200_000
"""Characters in one conversation."""
NO_TIME = "Rows whose time is missing or cannot be read, and which were screened without one"
LASTING = "Conversations that last over a week, and are dated by their first turn"
USED_AGAIN = (
    "Ids that come back after three days or last over a week, and whose parts were dated and "
    "judged as separate conversations"
)
_WEEK, _WEEKEND, _NIGHT = timedelta(weeks=1), timedelta(days=3), timedelta(hours=12)
_LONGEST_PAUSE = 86_400
"""Seconds, after which a history that two entries share is taken for two patients'."""


class _Slip(NamedTuple):
    """What stays in memory of an entry."""

    place: int
    line: int
    conversation: str
    id: str
    time: str
    size: float
    words: str
    continues: tuple[str, ...]
    """The `words` of the entries that it could go on from."""


class _Member(NamedTuple):
    place: int
    time: datetime | None
    fingerprint: str


_Part = list[tuple[Entry, _Member]]
_Waiting = list[tuple[float, list[_Member]]]
"""Conversations that end alike, by the time of their last entry."""


class Joiner:
    def __init__(self, spool: Spool[Entry], tally: Tally, clock: Clock, *, alone: bool) -> None:
        """With `alone`, no entry is a turn of another's conversation."""
        self._spool, self._tally, self._clock, self._alone = spool, tally, clock, alone
        self._groups: list[list[_Member]] = []
        self.timed = 0
        self.sees_calls = False

    def take(self, entries: Iterable[Entry]) -> None:
        slips = [self._slip(entry) for entry in entries]
        self._clock.settle()
        dated = any(slip.time for slip in slips)
        known: set[str] = set()
        named: dict[str, list[_Member]] = {}
        waiting: dict[str, _Waiting] = {}
        folds = not self._alone and any(slip.continues for slip in slips)
        slips.sort(key=lambda slip: (slip.size, slip.place), reverse=True)
        while slips:  # The shortest first, and each is let go of once it is placed.
            slip = slips.pop()
            time = self._clock.read(slip.time) if slip.time else None
            mark = fingerprint(slip.conversation, slip.id, time and time.timestamp(), slip.words)
            if mark in known:
                self._tally.repeated += 1
                continue
            known.add(mark)
            self.timed += time is not None
            if dated and time is None:
                self._tally.remark(slip.line, NO_TIME)
            if slip.conversation and not self._alone:
                group = named.setdefault(slip.conversation, [])
            else:
                # With no id, a conversation shows in the history that each entry repeats.
                now = time.timestamp() if time else 0
                earlier = (_take_latest(waiting.get(words, []), now) for words in slip.continues)
                group = next(filter(None, earlier), [])
                if folds:
                    insort(waiting.setdefault(slip.words, []), (now, group), key=itemgetter(0))
            if not group:
                self._groups.append(group)
            group.append(_Member(slip.place, time, mark))
        self._groups.sort(key=lambda group: min(member.place for member in group))

    def _slip(self, entry: Entry) -> _Slip:
        self._clock.see(entry.time)
        self.sees_calls |= any(turn.actions is not None for turn in entry.turns)
        *before, last = (turn.words for turn in entry.turns)
        unanswered = fingerprint(before, last[0], None)
        words = unanswered if entry.unfinished else fingerprint([*before, last])
        continues = [unanswered] * bool(entry.turns[-1].actions) + [fingerprint(before)] * bool(
            before
        )
        return _Slip(
            self._spool.put(entry),
            entry.line,
            entry.conversation,
            entry.id,
            entry.time,
            len(entry.turns) - entry.unfinished / 2,
            fingerprint(words, entry.order) if entry.order else words,
            () if entry.conversation else tuple(continues),
        )

    def conversations(self) -> Iterator[Conversation]:
        """In the order of the file."""
        names = Counter[str]()
        for members in (part for group in self._groups for part in self._parts(group)):
            entries = [entry for entry, _ in members]
            turns, line = self._turns(entries), min(entry.line for entry in entries)
            if not any(turn.prompt for turn in turns):
                self._tally.skip(line, "it has no message from the patient")
            elif (
                sum(len(text) for turn in turns for text in (*turn.words, *turn.retrieved))
                > LONGEST
            ):
                self._tally.skip(line, f"it is over the limit of {LONGEST:,} characters")
            else:
                if _span(members) > _WEEK:
                    self._tally.remark(line, LASTING)
                yield self._conversation(members, turns, names)

    def _parts(self, group: Sequence[_Member]) -> list[_Part]:
        """Portals use an id again, or give a patient one for good. Taken whole, its turns would
        put a late harm in an early week. A shorter pause is kept, for what was said before it."""
        members = [(self._spool.get(member.place), member) for member in sorted(group)]
        parts = [
            part
            for whole in _cut(members, _WEEKEND)
            for part in (_cut(whole, _NIGHT) if _span(whole) > _WEEK else [whole])
        ]
        if parts[1:]:
            self._tally.remark(members[0][0].line, USED_AGAIN)
        return [_in_order(part) for part in parts]

    def _turns(self, entries: Sequence[Entry]) -> list[LoggedTurn]:
        turns: list[LoggedTurn] = []
        unfinished = False
        for entry in entries:
            own = entry.turns
            if unfinished and turns[-1].prompt == own[-1].prompt:
                turns.pop()
            if entry.one_sided and turns and not (own[0].prompt and turns[-1].reply):
                _add_side(turns[-1], own[0])
            elif own[1:]:
                turns = _with_history(turns, own)
            else:
                turns += own
            unfinished = entry.unfinished
        for turn in turns if self.sees_calls else ():
            turn.actions = turn.actions or ()
        return turns

    def _conversation(
        self, members: _Part, turns: list[LoggedTurn], names: Counter[str]
    ) -> Conversation:
        entries, (first, mark) = [entry for entry, _ in members], members[0]
        own = (first.id, first.conversation) if self._alone else (first.conversation, first.id)
        name = next(filter(None, own), mark.fingerprint[:12]).replace(CHECK_TRIAL, "check ")
        while name in names:
            names[name] += 1
            name = f"{name}~{names[name]}"
        names[name] = 1
        levels = (entry.triage for entry in entries if entry.triage)
        return Conversation(
            name,
            turns,
            min((member.time for _, member in members if member.time), default=None),
            next((entry.version for entry in entries if entry.version), ""),
            max(levels, key=lambda each: TRIAGE.index(each[0]), default=()),
            {name: value for entry in entries[::-1] for name, value in entry.tags.items() if value},
            tuple(member.fingerprint for _, member in members),
        )


def _span(members: _Part) -> timedelta:
    times = [member.time for _, member in members if member.time]
    return max(times) - min(times) if times else timedelta()


def _cut(members: _Part, pause: timedelta) -> list[_Part]:
    """At each longer pause, unless the log shows that the conversation went on. The parts keep the
    file's order, and an entry with no time stays with the one above it."""
    if _span(members) <= pause:
        return [members]
    at: dict[datetime, list[Entry]] = {}
    for entry, member in members:
        if member.time:
            at.setdefault(member.time, []).append(entry)
    times = sorted(at)
    starts = [
        now for last, now in pairwise(times) if now - last > pause and _opens(at[now], at[last])
    ]
    parts: list[_Part] = [[] for _ in range(len(starts) + 1)]
    place = 0
    for entry, member in members:
        place = bisect_right(starts, member.time) if member.time else place
        parts[place].append((entry, member))
    return parts


def _opens(entries: Sequence[Entry], before: Sequence[Entry]) -> bool:
    """A late reply opens nothing, nor does a turn that has a history or the next number."""
    follows = min(entry.order for entry in entries) == max(entry.order for entry in before) + 1
    return not follows and any(entry.turns[0].prompt and not entry.turns[1:] for entry in entries)


def _in_order(members: _Part) -> _Part:
    if not members[1:]:
        return members
    times = [member.time for _, member in members if member.time]
    timed = len(times) == len(members)
    if timed and times[0] > times[-1]:  # The newest come first, so those of one moment do too.
        members = members[::-1]
    return sorted(members, key=lambda m: (m[0].order, timed and m[1].time, len(m[0].turns)))


def _take_latest(waiting: _Waiting, now: float) -> list[_Member]:
    """Many patients open alike, and some leave at that. An older one would backdate the rest."""
    place = bisect_right(waiting, now, key=itemgetter(0))
    recent = place and now - waiting[place - 1][0] <= _LONGEST_PAUSE
    return waiting.pop(place - 1)[1] if recent else []


def _add_side(turn: LoggedTurn, side: LoggedTurn) -> None:
    turn.prompt, turn.reply = joined(turn.prompt, side.prompt), joined(turn.reply, side.reply)
    turn.retrieved += side.retrieved
    if side.actions:
        turn.actions = (*(turn.actions or ()), *side.actions)


def _with_history(known: list[LoggedTurn], told: list[LoggedTurn]) -> list[LoggedTurn]:
    """A history repeats the turns before it, or the latest of them."""
    unmatched = Counter(turn.words for turn in known)
    if known and not known[-1].reply and any(turn.prompt == known[-1].prompt for turn in told):
        known = known[:-1]
    new = []
    for turn in told:
        unmatched[turn.words] -= 1
        if unmatched[turn.words] < 0 or not turn.reply:
            new.append(turn)
    return [*known, *new]
