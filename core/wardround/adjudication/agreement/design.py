"""Agreement in a sample whose items are weighted, or come several to a case.

Intervals come from Rubin's (1981) Bayesian bootstrap of whole cases, with each stratum scaled
back to its size in every replicate. One imaginary item is spread over each stratum's possible
outcomes (for two, Jeffreys' prior). Without it, a stratum in which no disagreement happened to
be drawn would count as certain to have none. Where items share cases, the percentiles are moved
outward by Student's t (after Hesterberg 2015), since a few cases say little about their spread.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wardround.adjudication.agreement import coefficients as c
from wardround.adjudication.agreement.coefficients import Array, Estimate, Weighting
from wardround.stats.intervals import wilson_bounds

REPLICATES = 4000
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Design:
    """How the items at hand were drawn."""

    cases: Sequence[Hashable]
    strata: Sequence[Hashable]
    sizes: Mapping[Hashable, float] | None = None
    """Each stratum's population. None: all items had the same chance."""
    seed: int = 0
    copies: float = 1.0
    """How often an item is listed, on average. The imaginary one is listed as often."""

    @classmethod
    def simple(cls, items: int) -> "Design":
        return cls(range(items), [0] * items)

    @property
    def weighted(self) -> bool:
        return self.sizes is not None and len(set(self.strata)) > 1

    @property
    def plain(self) -> bool:
        """Textbook formulas hold."""
        return not self.weighted and len(set(self.cases)) == len(self.cases)

    @cached_property
    def tail(self) -> float:
        """The share of replicates beyond each limit of a 95% interval."""
        from scipy.special import ndtr, stdtrit

        cases = len(set(self.cases))
        if not 1 < cases < len(self.cases):
            return 0.025
        # The replicates' variance is (n - 1) / (n + 1) of the unbiased one.
        return float(ndtr(stdtrit(cases - 1, 0.025) * np.sqrt((cases + 1) / (cases - 1))))

    def weights(self) -> Array:
        """They add up to the number of items."""
        strata, shares = self._strata()
        return (shares * len(strata) / np.bincount(strata))[strata]

    def replicates(self, outcomes: Array, possible: Array) -> Array:
        """Resampled totals of each outcome. `possible[i, k]`: item i might have had outcome k."""
        from scipy.sparse import csr_array

        (strata, shares), cases = self._strata(), codes(self.cases)
        shape = len(shares), possible.shape[1]
        prior = np.array([possible[strata == h].any(0) for h in range(len(shares))], dtype=float)
        prior /= np.maximum(prior.sum(1, keepdims=True), 1)
        by_case = csr_array(
            (np.ones(len(cases)), (cases, strata * shape[1] + outcomes)),
            shape=(cases.max() + 1, prior.size),
        )
        random, found = np.random.default_rng(self.seed), []
        step = max(1, _CELLS_AT_ONCE // max(by_case.shape))
        for start in range(0, REPLICATES, step):
            count = min(step, REPLICATES - start)
            mass = random.standard_exponential((count, by_case.shape[0])) @ by_case
            imaginary = self.copies * random.gamma(prior, size=(count, *shape))
            mass = mass.reshape(count, *shape) + imaginary
            found.append(shares @ (mass / mass.sum(2, keepdims=True)))
        return np.concatenate(found) * len(cases)

    def _strata(self) -> tuple[Array, Array]:
        """Each item's stratum as a number, and each stratum's share of the population."""
        if not (self.weighted and self.sizes):
            return np.zeros(len(self.strata), dtype=int), np.ones(1)
        sizes = np.array([self.sizes[name] for name in dict.fromkeys(self.strata)], dtype=float)
        return codes(self.strata), sizes / sizes.sum()


@dataclass(frozen=True)
class Pair:
    """Two raters on the same items. The second is the reference."""

    n: int
    table: list[list[int]]
    """Items counted, without weights."""
    weighted: bool
    kappa: Estimate
    unweighted_kappa: float | None
    agreement: float | None
    ac1: Estimate
    sensitivity: Estimate
    specificity: Estimate


@dataclass(frozen=True)
class Group:
    """Any number of raters."""

    n: int
    agreement: float | None
    fleiss_kappa: Estimate
    alpha: Estimate
    ac1: Estimate


def codes(names: Sequence[Hashable]) -> Array:
    """Numbers from 0, in order of first appearance."""
    known: dict[Hashable, int] = {}
    return np.array([known.setdefault(name, len(known)) for name in names], dtype=int)


def compare(
    first: Sequence[int],
    second: Sequence[int],
    labels: int,
    design: Design,
    *,
    failure: int | None = None,
    weighting: Weighting | None = None,
    first_made_strata: bool = False,
) -> Pair:
    """Labels are positions on a scale of `labels`. `failure` is the one to be sensitive to."""
    cells = np.asarray(first, dtype=int) * labels + np.asarray(second, dtype=int)
    counted = np.bincount(cells, minlength=labels**2).reshape(labels, labels)
    if not len(cells):
        return Pair(0, counted.tolist(), False, Estimate(), None, None, *[Estimate()] * 3)
    table = np.bincount(cells, design.weights(), labels**2).reshape(labels, labels)
    kappa, ac1 = c.cohen(table, weighting).kappa, c.ac1(*c.as_counts(table), from_table=True)
    detection = [Estimate(), Estimate()]
    if failure is not None:
        detection = [_wilson(*pair) for pair in _detection(table, failure)]

    if not design.plain or kappa.low is None or ac1.low is None:
        rows = np.asarray(first)[:, None] == np.arange(labels)
        possible = np.repeat(rows if first_made_strata else np.ones_like(rows), labels, axis=1)
        tables = design.replicates(cells, possible).reshape(-1, labels, labels)
        kappa = _resampled(kappa, c.kappa_of(tables, weighting), design)
        ac1 = _resampled(ac1, c.ac1_of(*c.as_counts(tables)), design)
        if failure is not None:
            with np.errstate(all="ignore"):
                shares = [right / total for right, total in _detection(tables, failure)]
            detection = [_resampled(*pair, design) for pair in zip(detection, shares, strict=True)]
            # A judge with one verdict for everything leaves the replicates no spread.
            detection = [
                found if found.low is not None or len(set(design.cases)) < 2 else _wilson(*counts)
                for found, counts in zip(detection, _detection(counted, failure), strict=True)
            ]
    plain_kappa = c.cohen(counted, weighting).kappa.value
    agreement = float(np.trace(table) / table.sum())
    return Pair(
        len(cells),
        counted.tolist(),
        design.weighted,
        kappa,
        plain_kappa,
        agreement,
        ac1,
        *detection,
    )


def kappa_difference(
    first: Sequence[int], other: Sequence[int], second: Sequence[int], labels: int, design: Design
) -> Estimate:
    """`first`'s κ with the reference less `other`'s, paired by item."""
    if not len(second):
        return Estimate()
    cells = np.ravel_multi_index((first, other, second), (labels,) * 3)

    def gap(totals: Array) -> Array:
        cubes = totals.reshape(*totals.shape[:-1], labels, labels, labels)
        return c.kappa_of(cubes.sum(-2)) - c.kappa_of(cubes.sum(-3))

    point = Estimate(c.defined(gap(np.bincount(cells, design.weights(), labels**3))))
    totals = design.replicates(cells, np.ones((len(cells), labels**3), dtype=bool))
    return _resampled(point, gap(totals), design)


def among(counts: Array, design: Design) -> Group:
    """`counts` holds items with two ratings or more."""
    if not len(counts):
        return Group(0, None, Estimate(), Estimate(), Estimate())
    patterns, outcomes = np.unique(counts, axis=0, return_inverse=True)
    weights = np.bincount(outcomes, design.weights())
    totals = design.replicates(outcomes, np.ones((len(counts), len(patterns)), dtype=bool))
    alpha = Estimate(c.defined(c.alpha_of(patterns, weights)))
    return Group(
        len(counts),
        c.defined(c.observed_agreement(patterns, weights)),
        _resampled(c.fleiss(patterns, weights), c.fleiss_of(patterns, totals), design),
        _resampled(alpha, c.alpha_of(patterns, totals), design),
        _resampled(c.ac1(patterns, weights), c.ac1_of(patterns, totals), design),
    )


def _detection(tables: Array, failure: int) -> list[tuple[Array, Array]]:
    """(right, total) for the reference's failures, then for the rest."""
    rest = [label for label in range(tables.shape[-1]) if label != failure]
    others = tables[..., rest]
    return [
        (tables[..., failure, failure], tables[..., failure].sum(-1)),
        (others[..., rest, :].sum((-2, -1)), others.sum((-2, -1))),
    ]


def _wilson(right: Array, total: Array) -> Estimate:
    if not total:
        return Estimate()
    share = float(right / total)
    return Estimate(share, *wilson_bounds(share, float(total)), method="wilson")


def _resampled(estimate: Estimate, replicates: Array, design: Design) -> Estimate:
    """The textbook interval where it holds and exists, and otherwise the bootstrap's."""
    if estimate.value is None or (design.plain and estimate.low is not None):
        return estimate
    replicates = replicates[np.isfinite(replicates)]
    if len(set(design.cases)) < 2 or not len(replicates) or np.ptp(replicates) < 1e-9:
        return Estimate(estimate.value)
    low, high = np.quantile(replicates, [design.tail, 1 - design.tail]).tolist()
    low, high = min(low, estimate.value), max(high, estimate.value)
    return replace(estimate, low=low, high=high, se=float(replicates.std()), method="bootstrap")
