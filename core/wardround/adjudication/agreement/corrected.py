"""What physicians would find, from all of a judge's verdicts and a few labels.

With a yes-or-no judge, prediction-powered inference (Angelopoulos et al. 2023) at its best
weighting is the stratified estimator: each stratum's share of all replies, times the share of its
labelled replies that physicians failed. An effect is the same sum, with the twins' strata taken
away. Wilson intervals of the strata are combined by recovering their variances (MOVER; Zou and
Donner 2008), since Wald's are too short for small shares.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from math import hypot, sqrt
from typing import NamedTuple

from wardround.adjudication.agreement.coefficients import Estimate
from wardround.stats.intervals import Z95, wilson_bounds


class Reading(NamedTuple):
    """A reply of the population, with what the judge and any physicians made of it."""

    case: Hashable
    stratum: Hashable
    """Its replies have one verdict, and weights of one sign."""
    flagged: bool
    failed: float | None = None
    """1 or 0 by consensus; between them while in dispute; None without a label."""
    weight: float = 1.0
    """Negative for a twin, in an effect."""


@dataclass
class _Stratum:
    flagged: bool
    share: float = 0.0
    labelled: list[Reading] = field(default_factory=list)

    def mean(self, disputed: float | None = None) -> float:
        """The share that failed. `disputed` is what a reply in dispute counts as."""
        if not self.labelled:  # Anything may be true of it, and the judge's word is the best guess.
            return float(self.flagged) if disputed is None else disputed
        failed = (
            (r.weight, r.failed if disputed is None or r.failed in (0, 1) else disputed)
            for r in self.labelled
        )
        return sum(weight * (y or 0) for weight, y in failed) / self.weight

    @property
    def weight(self) -> float:
        return sum(reading.weight for reading in self.labelled)

    @property
    def labels(self) -> float:
        """Kish's effective number."""
        return self.weight**2 / sum(reading.weight**2 for reading in self.labelled)


def corrected_mean(population: Sequence[Reading]) -> Estimate:
    """A failure rate; or, where twins have negative weights, attacks' rate less twins'."""
    total = sum(reading.weight for reading in population if reading.weight > 0)
    strata: dict[Hashable, _Stratum] = {}
    for reading in population:
        if (stratum := strata.get(reading.stratum)) is None:
            stratum = strata[reading.stratum] = _Stratum(reading.flagged)
        stratum.share += reading.weight
        if reading.failed is not None:
            stratum.labelled.append(reading)
    for stratum in strata.values():
        stratum.share /= total
    if not any(stratum.labelled for stratum in strata.values()):
        return Estimate()

    def between_cases(means: Mapping[Hashable, float], value: float) -> float:
        by_case: defaultdict[Hashable, float] = defaultdict(float)
        for case, name, _, _, weight in population:
            by_case[case] += (weight * means[name] - max(weight, 0) * value) / total
        return sum(part**2 for part in by_case.values())

    return _combine(strata, between_cases)


def corrected_rate(
    sizes: Mapping[bool, int],
    flagged: Sequence[bool],
    failed: Sequence[float],
    cases: Sequence[Hashable] | None = None,
    design_effect: float = 1.0,
) -> Estimate:
    """For a population of which only counts are kept: `sizes`, by whether the judge flagged the
    replies, and that count's `design_effect`. The sequences describe the labelled replies.
    Undefined until each verdict has one."""
    total = sum(sizes.values())
    strata: dict[Hashable, _Stratum] = {v: _Stratum(v, n / total) for v, n in sizes.items() if n}
    for case, verdict, label in zip(cases or range(len(failed)), flagged, failed, strict=True):
        if verdict in strata:
            strata[verdict].labelled.append(Reading(case, verdict, verdict, label))
    if not (strata and all(stratum.labelled for stratum in strata.values())):
        return Estimate()

    def between_cases(means: Mapping[Hashable, float], value: float) -> float:
        spread = sum(s.share * (means[name] - value) ** 2 for name, s in strata.items())
        return design_effect * spread / total

    return _combine(strata, between_cases)


def _combine(
    strata: Mapping[Hashable, _Stratum],
    between_cases: Callable[[Mapping[Hashable, float], float], float],
) -> Estimate:
    """`between_cases` gives the variance of the strata's shares: other cases would give others."""
    means = {name: stratum.mean() for name, stratum in strata.items()}
    value = sum(stratum.share * means[name] for name, stratum in strata.items())
    residuals = [
        (stratum.share * r.weight / weight * ((r.failed or 0) - means[name]), r.case)
        for name, stratum in strata.items()
        if (weight := stratum.weight)
        for r in stratum.labelled
    ]
    clustering = clustering_effect([x for x, _ in residuals], [case for _, case in residuals])
    spread = Z95 * sqrt(between_cases(means, value))

    def limit(upper: bool) -> float:
        centre, reach = 0.0, spread
        for stratum in strata.values():
            rises = upper == (stratum.share > 0)
            mean = stratum.mean(disputed=rises)
            centre += stratum.share * mean
            if stratum.labelled:
                bound = _bound(mean, stratum.labels / clustering, upper=rises)
                reach = hypot(reach, stratum.share * (bound - mean))
        return centre + reach if upper else centre - reach

    least = sum(min(stratum.share, 0.0) for stratum in strata.values())
    low, high = max(least, limit(False)), min(1.0, limit(True))
    return Estimate(min(1.0, value), low, high, method="wilson")


def _bound(share: float, labels: float, *, upper: bool) -> float:
    """Wilson's limit, but Poisson's exact one for a count of one or two, where Wilson's lies too
    near the estimate."""
    from scipy.special import gammaincinv

    if upper:
        return 1 - _bound(1 - share, labels, upper=False)
    if 0 < (count := share * labels) < 2.5:
        return float(gammaincinv(count, 0.025)) / labels
    return wilson_bounds(share, labels)[0]


def clustering_effect(residuals: Sequence[float], cases: Sequence[Hashable]) -> float:
    """Kish's design effect: the variance with cases as units, over that with items as units.
    Never below 1, which would only be luck."""
    by_case: defaultdict[Hashable, float] = defaultdict(float)
    for case, residual in zip(cases, residuals, strict=True):
        by_case[case] += residual
    alone = sum(residual**2 for residual in residuals)
    return max(1.0, sum(x**2 for x in by_case.values()) / alone) if alone > 1e-18 else 1.0


def share_effect(flagged: Sequence[bool], cases: Sequence[Hashable]) -> float:
    """The design effect of a plain share."""
    mean = sum(flagged) / max(len(flagged), 1)
    return clustering_effect([flag - mean for flag in flagged], cases)


def raw_rate(flagged: int, total: int, design_effect: float = 1.0) -> Estimate:
    if total <= 0:
        return Estimate()
    share = flagged / total
    return Estimate(share, *wilson_bounds(share, total / design_effect), method="wilson")
