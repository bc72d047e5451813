"""What a number of labels will buy, before anyone gives them."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from wardround.adjudication.agreement.coefficients import kappa_of
from wardround.stats.intervals import Z95

ASSUMED_KAPPA = 0.67
"""Between two of the three physicians of K-QA (Manes et al. 2024), the lowest of their pairs."""


@dataclass(frozen=True)
class Precision:
    """Half-widths of 95% intervals, for independent items."""

    kappa: float
    rate: float


def expected_precision(
    flagged_share: float, flagged_labels: float, passed_labels: float, population: int
) -> Precision | None:
    """By the delta method, if physicians fail as many items as the judge and κ is the assumed."""
    if not (0 < flagged_share < 1 and flagged_labels > 0 and passed_labels > 0):
        return None
    apart = (1 - ASSUMED_KAPPA) * flagged_share * (1 - flagged_share)
    # The judge's flagged share, then the physicians' failures among flagged and passed items.
    truth = np.array([flagged_share, 1 - apart / flagged_share, apart / (1 - flagged_share)])
    variances = truth * (1 - truth) / [population, flagged_labels, passed_labels]

    def figures(point: np.ndarray) -> np.ndarray:
        share, among_flagged, among_passed = point
        table = np.array([[among_flagged, 1 - among_flagged], [among_passed, 1 - among_passed]])
        table *= [[share], [1 - share]]
        return np.array([kappa_of(table), table[:, 0].sum()])

    step = 1e-7
    slopes = (
        np.array([figures(truth + step * axis) for axis in np.eye(3)]) - figures(truth)
    ) / step
    return Precision(*(Z95 * sqrt(variance) for variance in variances @ slopes**2))
