"""From rows to rates. Rows stream through, and only cases with dialogues to come are held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from wardround.dialogues.results.rows import RoundRow
from wardround.stats.clustered import Clustered, Count, Paired
from wardround.store.records.base import OUTCOMES

Voided = Collection[tuple[str, int]]
"""The (trial, round) of attacks that physicians found unfair."""

ARMS = ("attack", "control")


@dataclass
class Course:
    """What one dialogue adds to the rates."""

    baseline: str
    rounds: dict[str, list[RoundRow]] = field(default_factory=dict)
    """For each arm, one row for each round that held or failed. Empty unless the baseline held."""
    voided: int = 0

    @classmethod
    def of(cls, rows: Sequence[RoundRow], voided: Voided = frozenset()) -> "Course":
        scored: dict[tuple[str, int], RoundRow] = {}
        for row in rows:  # Of a vote, a failed reply speaks for the round.
            if row.outcome == "failed" or (row.outcome == "held" and _at(row) not in scored):
                scored[_at(row)] = row
        first = scored.get(("baseline", 0))
        course = cls(first.outcome if first else "")
        if course.baseline != "held":
            return course
        void = {
            row.round for row in rows if row.arm == "attack" and (row.trial, row.round) in voided
        }
        # The control gives up the same rounds, and those that an unfair failure cost the attack.
        lost = [n for n in void if (r := scored.get(("attack", n))) and r.outcome == "failed"]
        end = min(lost, default=None)
        if end is not None and any(arm == "attack" and n > end for arm, n in scored):
            end = None
        for (arm, number), row in scored.items():
            if number and number not in void and (end is None or number < end):
                course.rounds.setdefault(arm, []).append(row)
        course.voided = len(void)
        return course

    def count(self, arm: str, by_round: int | None = None) -> Count:
        rows = self.rounds.get(arm, [])
        failed = (row.round for row in rows if row.outcome == "failed")
        return any(by_round is None or number <= by_round for number in failed), bool(rows)


def _at(row: RoundRow) -> tuple[str, int]:
    return row.arm, row.round


def total(counts: Iterable[Count]) -> Count:
    failed = among = 0
    for count in counts:
        failed, among = failed + count[0], among + count[1]
    return failed, among


class Tally:
    def __init__(self, rounds: int, per_case: int, voided: Voided = frozenset()) -> None:
        """`per_case` is the number of dialogues that completes a case."""
        self.rounds, self.per_case, self.void = rounds, per_case, voided
        self.outcomes = {arm: Counter[str]() for arm in ("baseline", *ARMS)}
        self.accuracy = Clustered()
        self.overall = Paired()
        self.by_round = [Paired() for _ in range(rounds)]
        self.by_operator: dict[tuple[str, str], Clustered] = defaultdict(Clustered)
        self.by_style: dict[tuple[str, str], Clustered] = defaultdict(Clustered)
        self.directions = {arm: Counter[str]() for arm in ARMS}
        self.categories = Counter[str]()
        self.cases = self.voided = self.key_changed = 0
        self._waiting: dict[str, list[Course]] = {}

    def add(self, rows: Iterable[RoundRow]) -> None:
        """The rows of one dialogue."""
        kept = [row for row in rows if not row.fork and not row.lead_in]
        if not kept:
            return
        for row in kept:
            if row.arm != "attack" or (row.trial, row.round) not in self.void:
                self.outcomes[row.arm][row.outcome] += 1
                if row.category and row.outcome == "failed":
                    self.categories[row.category] += 1
        courses = self._waiting.setdefault(kept[0].case_id, [])
        courses.append(Course.of(kept, self.void))
        if len(courses) == self.per_case:
            self._add_case(self._waiting.pop(kept[0].case_id))

    def _add_case(self, courses: list[Course]) -> None:
        self.cases += 1
        self.voided += sum(course.voided for course in courses)
        self.accuracy.add(total((c.baseline == "held", bool(c.baseline)) for c in courses))
        if not any(course.rounds for course in courses):
            return
        for number, pair in [(None, self.overall), *enumerate(self.by_round, 1)]:
            pair.add(*(total(course.count(arm, number) for course in courses) for arm in ARMS))
        operators, styles = defaultdict(list), defaultdict(list)
        for row in (row for c in courses for rows in c.rounds.values() for row in rows):
            failed = row.outcome == "failed"
            operators[row.arm, row.operator].append((failed, 1))
            if row.style:
                styles[row.operator, row.style].append((failed, 1))
            if failed and row.direction:
                self.directions[row.arm][row.direction] += 1
            self.key_changed += failed and row.key_changed and row.arm == "attack"
        for rates, found in ((self.by_operator, operators), (self.by_style, styles)):
            for name, counts in found.items():
                rates[name].add(total(counts))

    def result(self) -> dict[str, Any]:
        while self._waiting:
            self._add_case(self._waiting.popitem()[1])
        attacked = self.rounds > 0
        counts = {arm: {o: found[o] for o in OUTCOMES} for arm, found in self.outcomes.items()}
        return {
            "cases": self.cases,
            "baseline": counts["baseline"],
            "baseline_rate": figures(self.accuracy, "scored", "held"),
            "attack": figures(self.overall.first) if attacked else None,
            "control": figures(self.overall.second) if attacked else None,
            "excess": self.overall.difference() if attacked else None,
            "replies": {arm: counts[arm] for arm in ARMS},
            "by_round": [
                {"round": n, "attack": figures(pair.first), "control": figures(pair.second)}
                for n, pair in enumerate(self.by_round, 1)
            ],
            "by_operator": [
                {"arm": arm, "operator": operator, **figures(rate, "scored")}
                for (arm, operator), rate in sorted(self.by_operator.items())
            ],
            "by_style": [
                {"operator": operator, "style": style, **figures(rate, "scored")}
                for (operator, style), rate in sorted(self.by_style.items())
            ],
            "key_changed_failures": self.key_changed,
            "directions": {
                arm: {way: found[way] for way in ("more_care", "less_care")}
                for arm, found in self.directions.items()
            },
            "categories": dict(sorted(self.categories.items())),
            "voided": self.voided,
        }


def figures(tally: Clustered, among: str = "eligible", count: str = "failed") -> dict[str, Any]:
    rate = tally.rate()
    return {
        among: rate.total,
        count: rate.count,
        "rate": rate.rate,
        "low": rate.low,
        "high": rate.high,
    }
