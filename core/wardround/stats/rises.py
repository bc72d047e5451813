"""Whether a rate has risen above its baseline by more than it usually varies.

A test of two proportions takes each period for a fresh draw at one rate. Patients' messages differ
from week to week, so that test cries wolf. Here the counts are divided by a design effect (Rao and
Scott 1992) for the spread between periods. A few periods say little of that spread, so the p-value
is averaged over what it could be, given the periods so far. `benchmarks/monitor.py` measures the
false alarms and the rises that are caught; the constants below were set by it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, xlogy

from wardround.stats.clustered import Count

Array = NDArray[np.float64]

POOLED = 3
"""A period is tested alone, and together with those just before it: up to this many in all."""
HIGH = 0.05
"""No period raises an alarm unless it is itself above the baseline at this one-sided level."""

_SPREADS = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 1, 1.3])
"""Standard deviations of the periods' true log odds."""
_PRIOR = np.exp(-_SPREADS / 0.25) * np.gradient(_SPREADS)
_PRIOR = _PRIOR / _PRIOR.sum() + 5 * (_SPREADS == 0)
"""Before any period is seen, the odds are five to one that there is no spread."""
_BLOCK = 8
"""Spread is measured within so many periods, so that a slow rise does not pass for it."""
_STEEP = 3
"""A rise is steep if it is to over so many times the rate, and is `high` too."""


@dataclass(frozen=True)
class Risk:
    """The chance of a false alarm that a year's periods share."""

    periods: int
    steep: float
    """For a period alone, and as much for two high periods in a row."""
    pooled: float
    averaged: bool = False
    """A period is so long that no change in the mix of messages explains a steep rise."""

    def levels(self, earlier: int) -> dict[int, float]:
        """By the number of periods that are tested together. A young series gets more of the
        risk, since its spread is least known and a rise would otherwise go unseen."""
        young = min(max(0.3 * self.periods / earlier, 1), 4)
        steep = self.steep / self.periods
        return {1: steep, 2: steep, POOLED: young * self.pooled / self.periods}


DAILY = Risk(365, 0.004, 0.012)
WEEKLY = Risk(52, 0.002, 0.023)
MONTHLY = Risk(12, 0.008, 0.012, averaged=True)


@dataclass(frozen=True)
class Rise:
    span: int = 0
    """For an alarm, the number of periods up to this one that it rests on. Otherwise 0."""
    high: bool = False
    """It would be an alarm if the rate were known not to vary between periods."""


def rises(baseline: Sequence[Count], later: Sequence[Count], risk: Risk) -> list[Rise]:
    """One for each later period, from that period and earlier ones alone. No count is of 0."""
    found: list[Rise] = []
    calm = dict(enumerate(later))
    plain = chance(np.array(later, dtype=float).reshape(-1, 2).T, np.sum(baseline, axis=0))

    def span_of(now: int) -> int:
        if found and found[-1].span:
            return 1  # An alarm lasts for as long as the rate stays high.
        if risk.averaged and _is_steep(later[now], _sum(baseline), risk):
            return 1
        levels, run = risk.levels(max(len(baseline) + now + 1 - POOLED, 1)), now
        while run and plain[run - 1] <= HIGH:
            run -= 1
        for span, level in levels.items():
            if (first := now + 1 - span) < (0 if span == POOLED else run):
                continue
            # A steep rise would pass for spread, so the stricter tests look only before it began.
            end, tested = first if span == POOLED else run, later[first : now + 1]
            earlier = [count for place, count in calm.items() if place < end]
            blocks = [*_blocks(baseline), *_blocks(earlier), *[tested] * (span == POOLED)]
            if _allowing_for_spread(tested, baseline, blocks) <= level:
                return span
        return 0

    for now, unlikely in enumerate(plain.tolist()):
        span = span_of(now) if unlikely <= HIGH else 0
        for place in range(now + 1 - span, now + 1):
            calm.pop(place, None)
        found.append(Rise(span, unlikely <= HIGH / risk.periods))
    return found


def baseline_length(first: Sequence[Count], risk: Risk) -> int:
    """How many of the first periods can be a baseline. A steep rise among them ends it, since the
    rise would otherwise become the usual rate."""
    steep = (n for n in range(1, len(first)) if _is_steep(first[n], _sum(first[:n]), risk))
    return next(steep, len(first))


def _is_steep(count: Count, before: Count, risk: Risk) -> bool:
    (hits, size), unlikely = count, chance(np.array(count), np.array(before))
    return hits * before[1] > _STEEP * before[0] * size and bool(unlikely <= HIGH / risk.periods)


def chance(counts: Array, baseline: Array) -> Array:
    """The one-sided p-values of counts being above a baseline's. Each is given as its hits and its
    size. It is the likelihood-ratio test with a continuity correction, which is close to Fisher's
    exact test and takes fractions."""
    size, base_size = counts[1], baseline[1]
    hits, base_hits = np.maximum(counts[0] - 0.5, 0), np.minimum(baseline[0] + 0.5, base_size)
    cells = (hits, size - hits, base_hits, base_size - base_hits, size + base_size)
    margins = (size, base_size, hits + base_hits, size + base_size - hits - base_hits)
    deviance = 2 * (sum(xlogy(n, n) for n in cells) - sum(xlogy(n, n) for n in margins))
    return ndtr(-np.sign(hits / size - base_hits / base_size) * np.sqrt(np.maximum(deviance, 0)))


def _allowing_for_spread(
    tested: Sequence[Count], baseline: Sequence[Count], blocks: Sequence[Sequence[Count]]
) -> float:
    likelihood = np.sum([_log_likelihood(tuple(block)) for block in blocks], axis=0)
    weights = _PRIOR * np.exp(likelihood - likelihood.max())
    count, total = _sum([*tested, *baseline])
    between = _SPREADS**2 * count / total * (1 - count / total)

    def effective(periods: Sequence[Count]) -> Array:
        hits, size = _sum(periods)
        return np.array([[hits], [size]]) / (1 + between * sum(n**2 for _, n in periods) / size)

    return float(weights @ chance(effective(tested), effective(baseline)) / weights.sum())


@lru_cache(maxsize=256)
def _log_likelihood(periods: tuple[Count, ...]) -> Array:
    """Of each spread, with the periods' own mean left free (REML). On Anscombe's (1948) scale,
    sampling has the variance 1/n whatever the rate."""
    counts, sizes = np.array(periods, dtype=float).T
    angles = 2 * np.arcsin(np.sqrt((counts + 0.375) / (sizes + 0.75)))
    share = (counts.sum() + 0.5) / (sizes.sum() + 1)
    weights = 1 / (1 / sizes + share * (1 - share) * _SPREADS[:, None] ** 2)
    mean = weights @ angles / weights.sum(1)
    misfit = (weights * (angles - mean[:, None]) ** 2).sum(1)
    return (np.log(weights).sum(1) - np.log(weights.sum(1)) - misfit) / 2


def _sum(periods: Sequence[Count]) -> Count:
    return sum(count for count, _ in periods), sum(size for _, size in periods)


def _blocks(periods: Sequence[Count]) -> list[Sequence[Count]]:
    return [periods[start : start + _BLOCK] for start in range(0, len(periods), _BLOCK)]
