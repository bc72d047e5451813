"""The failure rate that physicians would find, from all of a judge's verdicts and a few labels.

With a yes-or-no judge, prediction-powered inference (Angelopoulos et al. 2023) at its best
weighting is the stratified estimator: each verdict's share of all replies, times the share of its
labelled replies that physicians failed. Wilson intervals of the strata are combined by recovering
their variances (MOVER; Zou and Donner 2008), since Wald's are too short for small shares.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from math import hypot, sqrt

from wardround.adjudication.agreement.coefficients import Estimate
from wardround.stats.intervals import Z95, wilson_bounds


def corrected_rate(
    sizes: Mapping[bool, int],
    flagged: Sequence[bool],
    failed: Sequence[bool],
    cases: Sequence[Hashable] | None = None,
    design_effect: float = 1.0,
) -> Estimate:
    """`sizes` counts all replies by whether the judge flagged them, and `design_effect` is that
    count's. The sequences describe the labelled replies. Undefined until each verdict has one."""
    total = sum(sizes.values())
    share = {verdict: size / total for verdict, size in sizes.items() if size > 0}
    labels = {v: [y for f, y in zip(flagged, failed, strict=True) if f == v] for v in share}
    if not (share and all(labels.values())):
        return Estimate()
    found = {verdict: sum(ys) / len(ys) for verdict, ys in labels.items()}
    rate = min(1.0, sum(share[verdict] * found[verdict] for verdict in share))

    residuals = [
        share[f] / len(labels[f]) * (y - found[f]) if f in share else 0.0
        for f, y in zip(flagged, failed, strict=True)
    ]
    clustering = clustering_effect(residuals, cases) if cases is not None else 1.0
    # The judge's own rate is an estimate too: other cases would have given another.
    between = sum(share[verdict] * (found[verdict] - rate) ** 2 for verdict in share)
    below = above = Z95 * sqrt(design_effect * between / total)
    for verdict in share:
        low, high = wilson_bounds(found[verdict], len(labels[verdict]) / clustering)
        below = hypot(below, share[verdict] * (found[verdict] - low))
        above = hypot(above, share[verdict] * (high - found[verdict]))
    return Estimate(rate, max(0.0, rate - below), min(1.0, rate + above), method="wilson")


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
