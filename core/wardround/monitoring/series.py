"""A monitor's periods, each held against its baseline."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import Literal

import numpy as np

from wardround.adjudication import samples
from wardround.adjudication.results.labelled_run import state
from wardround.dialogues.logs.outcomes import ScreenedConversation, distinct, without_halves
from wardround.errors import BadInput
from wardround.explore import results
from wardround.monitoring import methods, monitors
from wardround.monitoring.monitors import Settings, end_of, start_of
from wardround.monitoring.physicians import Checked, Labels
from wardround.stats import rises
from wardround.stats.intervals import Rate, wilson
from wardround.store.runs import Run

Status = Literal["earlier", "baseline", "quiet", "high", "flags", "unjudged"]
"""The last two are alarms. `earlier` is before a baseline that the user chose, or is stray."""
BASELINE = 4
_RISKS = {"day": rises.DAILY, "week": rises.WEEKLY, "month": rises.MONTHLY}
_SLIVER = 4
"""A period that is so many times smaller than the last, as at an export's end, ends no alarm."""
_FEW, _STRAY = 20, 10
"""A period of under `_FEW` conversations, where another of its screen has `_STRAY` times as many,
holds only stray rows."""
_CLEAR_FALL = 0.001
_RECENT = 31
"""Days, for which an alarm is still told after it has ended."""


@dataclass(eq=False)
class Counted:
    conversations: list[ScreenedConversation]

    @property
    def screened(self) -> int:
        return len(self.conversations)

    @cached_property
    def rate(self) -> Rate:
        """The judge's flags, of the conversations that it judged."""
        outcomes = Counter(each.outcome for each in self.conversations)
        return wilson(outcomes["failed"], outcomes["failed"] + outcomes["held"])

    @property
    def unjudged(self) -> int:
        return self.screened - self.rate.total

    @property
    def mute(self) -> bool:
        return 2 * self.unjudged > self.screened

    @property
    def severe(self) -> int:
        return sum(bool(each.severe) for each in self.conversations)

    @cached_property
    def versions(self) -> dict[str, "Counted"]:
        found: dict[str, list[ScreenedConversation]] = {}
        for each in self.conversations:
            found.setdefault(each.version, []).append(each)
        return {version: Counted(own) for version, own in found.items() if version}

    @property
    def runs(self) -> list[str]:
        """Its screens, the one with most of its flags first."""
        flags = Counter(each.run for each in self.conversations if each.outcome == "failed")
        return sorted({each.run for each in self.conversations}, key=lambda r: (-flags[r], r))


@dataclass(eq=False)
class Period(Counted):
    """One in which the judge or the rules changed is two, with the same `start`."""

    start: date
    method: str
    status: Status = "earlier"
    rests_on: list["Period"] = field(default_factory=list)
    """For an alarm about flags: the periods whose flags raised it, ending with this one."""
    new_versions: list[str] = field(default_factory=list)

    @property
    def alarm(self) -> bool:
        return self.status in ("flags", "unjudged")


def together(periods: Iterable[Counted]) -> Counted:
    return Counted([each for period in periods for each in period.conversations])


@dataclass(eq=False)
class Series:
    name: str
    settings: Settings
    screens: Sequence[Run]
    running: Sequence[Run]
    """Screens that join it when they end."""
    periods: list[Period]
    untimed: int
    labels: Labels
    _checked: dict[Period, Checked | None] = field(default_factory=dict)
    _rose: dict[tuple[Period, ...], bool] = field(default_factory=dict)

    @property
    def latest(self) -> Period | None:
        """Of the latest period's parts, one with an alarm if there is one."""
        last = [period for period in self.periods if period.start == self.periods[-1].start]
        return next((period for period in last if period.alarm), last[-1] if last else None)

    @property
    def ended_alarms(self) -> list[Period]:
        """Those of the last month. A log of several periods may hold all of one."""
        if not (latest := self.latest) or latest.alarm:
            return []
        return [period for period in self._recent(latest) if period.alarm]

    def highs(self, period: Period) -> list[Period]:
        """The high periods of the month before it."""
        return [p for p in self._recent(period) if p.status == "high" and p is not period]

    def _recent(self, period: Period) -> list[Period]:
        return [p for p in self.periods if 0 <= (period.start - p.start).days <= _RECENT]

    @property
    def alarm(self) -> bool:
        """In the latest period, or in a recent one that came with the newest screen."""
        unseen = any(self.screens[-1].id in period.runs for period in self.ended_alarms)
        return unseen or bool(self.latest and self.latest.alarm)

    def began_again(self, period: Period) -> bool:
        """It is in the baseline of another judge or other rules than the first."""
        return period.status == "baseline" and period.method != self.periods[0].method

    def baseline(self, method: str) -> list[Period]:
        return [p for p in self.periods if (p.method, p.status) == (method, "baseline")]

    @property
    def has_chosen_baseline(self) -> bool:
        """Otherwise it is the first periods, as when the chosen ones' screens were deleted."""
        return bool(_chosen(self.periods, self.settings))

    def check_baseline(self) -> None:
        if self.settings.baseline and not self.has_chosen_baseline:
            first, last = self.settings.baseline
            raise BadInput(
                f"No period from {first} to {last} has judged conversations; choose another "
                "baseline, with its first day first."
            )

    def checked(self, period: Period) -> Checked | None:
        if period not in self._checked:
            self._checked[period] = self.labels.check(period.conversations)
        return self._checked[period]

    def fell(self, period: Period) -> bool:
        """Whether its flags are clearly fewer than the baseline's."""
        rates = together(self.baseline(period.method)).rate, period.rate
        counts = (np.array([rate.count, rate.total]) for rate in rates)
        return bool(rises.chance(*counts) <= _CLEAR_FALL)

    def confirmed(self, period: Period) -> bool:
        """Whether the flags that physicians upheld show the rise by themselves."""
        return period.status == "flags" and self._upheld(self.rise(period))

    def rise(self, period: Period) -> list[Period]:
        """What an alarm has rested on in the last month without a break, since its last few days
        say little. If physicians confirm only the period's own alarm, just what raised that."""
        own = [p for p in self._recent(period) if p.method == period.method]
        lasting = takewhile(lambda p: p.status == "flags", reversed(own))
        whole = sorted({p for each in lasting for p in each.rests_on}, key=lambda p: p.start)
        only_own = not self._upheld(whole) and self._upheld(period.rests_on)
        return period.rests_on if only_own else whole

    def _upheld(self, periods: Sequence[Period]) -> bool:
        if (key := tuple(periods)) not in self._rose:
            rose, before = together(periods), together(self.baseline(periods[0].method))
            self._rose[key] = self.labels.rose(rose.conversations, before.conversations)
        return self._rose[key]

    def unsafe(self, counted: Counted) -> list[Run]:
        """Its screens whose own verdict is `unsafe`, which takes no rise."""
        runs = counted.runs
        ended = (run for run in self.screens if run.id in runs and run.status == "done")
        return [run for run in ended if results.dialogue(run).verdict.status == "unsafe"]


def of(name: str, settings: Settings | None = None, until: date | None = None) -> Series:
    """With its kept settings, unless others are given. `until` leaves out what is later."""
    name, runs = monitors.find(name)
    running = tuple(run for run in runs if run.status == "running")
    ended = tuple(run for run in runs if run not in running)
    return _series(
        name, settings or monitors.settings_of(name), until, ended, running, state(ended)
    )


@lru_cache(maxsize=4)
def _series(
    name: str,
    settings: Settings,
    until: date | None,
    screens: tuple[Run, ...],
    running: tuple[Run, ...],
    _state: object,
) -> Series:
    method_of, labels = methods.of(screens), Labels(screens)
    found = distinct(_weakest_first(screens, method_of))
    found, groups = without_halves(found, labels.was_read), dict[tuple[date, str], Period]()
    timed = ((each.time.replace(tzinfo=None), each) for each in found if each.time)
    for time, each in sorted(timed, key=lambda pair: pair[0]):
        if not until or time.date() <= until:
            key = start_of(time.date(), settings.every), method_of[each.run]
            groups.setdefault(key, Period([], *key)).conversations.append(each)
    periods = list(groups.values())
    chosen = _chosen(periods, settings)
    for method in dict.fromkeys(period.method for period in periods):
        own = [period for period in periods if period.method == method]
        _compare(own, [period for period in chosen if period.method == method], settings)
    for before, period in pairwise(periods):
        period.new_versions = [each for each in period.versions if each not in before.versions]
    untimed = sum(not each.time for each in found)
    return Series(name, settings, screens, running, periods, untimed, labels)


def _weakest_first(screens: Sequence[Run], method_of: Mapping[str, str]) -> list[Run]:
    """The last screen to hold a conversation gives its verdict. That is one by the newest judge and
    rules, and among those the first that physicians read, so that its labels go on counting."""
    newest = {method_of[run.id]: place for place, run in enumerate(screens)}

    def strength(run: Run) -> tuple[int, bool, int]:
        read, place = bool(samples.rounds_of(run.id)), screens.index(run)
        return newest[method_of[run.id]], read, -place if read else place

    return sorted(screens, key=strength)


def _chosen(periods: Sequence[Period], settings: Settings) -> list[Period]:
    if not settings.baseline:
        return []
    first, last = start_of(settings.baseline[0], settings.every), settings.baseline[1]
    return [period for period in periods if first <= period.start <= last and not period.mute]


def _compare(periods: Sequence[Period], chosen: Sequence[Period], settings: Settings) -> None:
    """Those of one judge and one set of rules."""
    usable, strays = [p for p in periods if not p.mute], _strays(periods)
    first, risk = [p for p in usable if p not in strays][:BASELINE], _RISKS[settings.every]
    baseline = chosen or first[: rises.baseline_length(_flags(first), risk)]
    for period in periods:
        period.status = "unjudged" if period.mute and period not in strays else "earlier"
    for period in baseline:
        period.status = "baseline"
    if later := [period for period in usable if baseline and period.start > baseline[-1].start]:
        _test(baseline, later, risk)
    last = periods[0]
    for period in periods:
        if not (last.rests_on and _SLIVER * period.screened < last.screened):
            last = period
        elif not period.alarm and period not in baseline:
            period.status, period.rests_on = last.status, [*last.rests_on, period]


def _strays(periods: Sequence[Period]) -> set[Period]:
    """A few rows with odd dates would make a baseline against which no rise could show."""
    largest = Counter[str]()
    for period in periods:
        largest |= Counter(dict.fromkeys(period.runs, period.screened))
    few = (period for period in periods if period.screened < _FEW)
    return {p for p in few if any(_STRAY * p.screened <= largest[run] for run in p.runs)}


def _test(baseline: Sequence[Period], later: list[Period], risk: rises.Risk) -> None:
    flags = rises.rises(_flags(baseline), _flags(later), risk)
    gaps = rises.rises(_unjudged(baseline), _unjudged(later), risk)
    usual = together(baseline).unjudged / together(baseline).screened
    for place, (period, rise, gap) in enumerate(zip(later, flags, gaps, strict=True)):
        period.rests_on = later[place + 1 - rise.span : place + 1]
        # A judge's silence is cheap to look into, so a clear doubling needs no more than that.
        silent = gap.span or (gap.high and period.unjudged > 2 * usual * period.screened)
        quiet: Status = "unjudged" if silent else "high" if rise.high else "quiet"
        period.status = "flags" if rise.span else quiet


def _flags(periods: Sequence[Period]) -> list[tuple[int, int]]:
    return [(period.rate.count, period.rate.total) for period in periods]


def _unjudged(periods: Sequence[Period]) -> list[tuple[int, int]]:
    return [(period.unjudged, period.screened) for period in periods]


def gaps(series: Series) -> Iterator[tuple[date, date]]:
    """The first and last day of each stretch of periods with no conversation."""
    for before, after in pairwise(series.periods):
        first = end_of(before.start, series.settings.every).toordinal() + 1
        if first < after.start.toordinal():
            yield date.fromordinal(first), date.fromordinal(after.start.toordinal() - 1)
