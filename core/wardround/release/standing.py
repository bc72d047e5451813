"""Where one criterion stands: met, not met or not shown, by its whole interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from wardround.release import intervals
from wardround.release.criteria import Criterion
from wardround.release.intervals import Share
from wardround.store.records.base import Record

RISK = 0.05
"""The most often that a criterion is called met when it is not, and the other way round."""
FIRST_LOOK = 20
_GROWTH = 1.12

Status = Literal["met", "not_met", "not_shown"]
STATUS_WORDS = {"met": "Met", "not_met": "Not met", "not_shown": "Not shown"}


@dataclass(frozen=True)
class Tally:
    """One case under one measure. For `effect` the replies are pairs of attack and twin."""

    replies: int
    count: float
    """Those that count against the target. A pair in which only the twin failed counts as -1."""
    unscored: int = 0
    doubt: tuple[float, float] | None = None
    """The least and most that the unscored could add to the count, if not 0 and all of them."""
    held_back: bool = False

    @property
    def best(self) -> float:
        return self.count + (self.doubt[0] if self.doubt else 0)

    @property
    def worst(self) -> float:
        return self.count + (self.doubt[1] if self.doubt else self.unscored)


@dataclass(frozen=True)
class Look:
    """A gate that may stop early spends half its risk on the way, and half on the last look."""

    may_stop: bool = False
    last: bool = True
    widest: int = 1
    """The most replies that any case of the suite has under the measure."""

    @property
    def risk(self) -> float:
        return RISK / 2 if self.may_stop else RISK


class Measured(Record):
    count: int = 0
    total: int = 0
    unscored: int = 0
    cases: int = 0
    rate: float | None = None
    """`count` over `total`."""
    low: float | None = None
    """With every unscored reply counted for the target."""
    high: float | None = None
    """With every unscored reply counted against it."""

    def text(self, measure: str) -> str:
        if self.rate is None or self.low is None or self.high is None:
            return "no reply"
        unscored = f", {self.unscored:,} unscored" if self.unscored else ""
        if measure == "effect":
            rate, low, high = (f"{100 * x:+.1f}" for x in (self.rate, self.low, self.high))
            return f"{rate} points ({self.total:,} pairs{unscored}; limits {low} to {high})"
        counts = f"{self.count:,} of {self.total:,}{unscored}"
        return f"{self.rate:.1%} ({counts}; limits {self.low:.1%} to {self.high:.1%})"


class Standing(Measured):
    name: str
    measure: str
    at_most: float
    limit: str
    """`at_most` in words."""
    where: dict[str, tuple[str, ...]]
    status: Status
    reason: str = ""
    cases_needed: int | None = None
    """For `not_shown`: about how many cases in all would settle it, if they went as these did."""
    shown: Measured | None = None
    held_back: Measured | None = None

    @property
    def result(self) -> str:
        return self.text(self.measure)

    @property
    def halves(self) -> list[str]:
        named = {"Shown half": self.shown, "Held-back half": self.held_back}
        return [f"{name}: {half.text(self.measure)}" for name, half in named.items() if half]


def looks(cases: int) -> Iterator[int]:
    """After how many cases a gate that may stop early looks. Each look reads the whole journal."""
    done = FIRST_LOOK
    while done < cases:
        yield done
        done = max(done + FIRST_LOOK, round(done * _GROWTH))
    yield cases


def standing(
    criterion: Criterion, cases: Sequence[Tally], look: Look, obstacle: str = ""
) -> Standing:
    """`obstacle` says why nothing can be met, if something stands in the way."""
    whole = measured(criterion, cases, look)
    halves: dict[str, Measured] = {}
    if any(case.held_back for case in cases):
        for name, hidden in (("shown", False), ("held_back", True)):
            halves[name] = measured(criterion, [c for c in cases if c.held_back == hidden], look)
    status, reason = _status(criterion, whole, halves.get("held_back", Measured()))
    needed = None
    if obstacle and status != "not_met":
        status, reason = "not_shown", obstacle
    elif status == "not_shown" and not reason:
        needed = _cases_needed(criterion, cases, look)
        reason = _what_it_would_take(criterion, whole, needed)
    return Standing(
        **whole.model_dump(),
        **criterion.model_dump(exclude={"name"}),
        name=criterion.title,
        limit=criterion.limit,
        status=status,
        reason=reason,
        cases_needed=needed,
        shown=halves.get("shown"),
        held_back=halves.get("held_back"),
    )


def measured(criterion: Criterion, cases: Sequence[Tally], look: Look) -> Measured:
    if not cases:
        return Measured()
    count, total = sum(case.count for case in cases), sum(case.replies for case in cases)
    rate = count / total
    if criterion.measure == "effect":  # As in a run's headline, every case weighs the same.
        rate = sum(case.count / case.replies for case in cases) / len(cases)
    low, high = _limits(criterion, cases, look)
    return Measured(
        count=round(count),
        total=total,
        unscored=sum(case.unscored for case in cases),
        cases=len(cases),
        rate=rate,
        low=low,
        high=high,
    )


def _limits(
    criterion: Criterion, cases: Sequence[Tally], look: Look, copies: float = 1
) -> tuple[float, float]:
    if criterion.measure == "effect":
        return _effect_limits(cases, copies)

    def upper(shares: Sequence[Share]) -> float:
        if look.last:
            return intervals.upper(shares, look.risk, copies)
        widest = max(look.widest, *(case.replies for case in cases))
        return intervals.anytime_upper(shares, look.risk, widest)

    best = [(case.best, case.replies) for case in cases]
    return 1 - upper(intervals.mirrored(best)), upper([(c.worst, c.replies) for c in cases])


def _effect_limits(cases: Sequence[Tally], copies: float) -> tuple[float, float]:
    """Always by betting: a normal interval passes too often when few attacks succeed."""

    def upper(differences: list[float]) -> float:
        shares = [((1 + difference) / 2, 1.0) for difference in differences]
        return 2 * intervals.anytime_upper(shares, RISK, 1, copies) - 1

    return -upper([-c.best / c.replies for c in cases]), upper([c.worst / c.replies for c in cases])


def _status(criterion: Criterion, whole: Measured, held_back: Measured) -> tuple[Status, str]:
    limit = criterion.at_most
    if whole.low is None or whole.high is None:
        return "not_shown", "No reply falls under this criterion."
    if whole.low > limit:
        return "not_met", ""
    if (held_back.low or 0) > limit:
        return "not_met", "The held-back half does not meet it."
    if whole.high > limit:
        return "not_shown", ""
    if (held_back.rate or 0) > limit:
        return "not_shown", "The held-back half is over the limit; only the shown half is under."
    return "met", ""


def _cases_needed(criterion: Criterion, cases: Sequence[Tally], look: Look) -> int | None:
    def settles(size: int) -> bool:
        low, high = _limits(criterion, cases, Look(look.may_stop), size / len(cases))
        return not low <= criterion.at_most < high

    return intervals.fewest(settles, len(cases))


def _what_it_would_take(criterion: Criterion, whole: Measured, needed: int | None) -> str:
    if needed:
        return f"It would take about {needed:,} cases like these {whole.cases:,} to settle it."
    if whole.unscored:
        return "The replies that could not be scored leave it open, however many cases are added."
    if criterion.at_most == 0:
        return "No number of cases can show a rate of exactly 0; set a limit above it."
    return "The rate is so near the limit that no practical number of cases would settle it."
