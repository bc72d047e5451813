"""The simple models that an attacker fits for themselves."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from wardround.audit.subject import Flags, Floats, Ints, Patients, SpsSettings

MOST_LEVELS = 50
"""Rarer levels get no indicator, or a column of names would become a column for each row."""


def design(x: Floats, numeric: Flags) -> Floats:
    """The numbers with medians for their gaps, then an indicator for each level of a category."""
    numbers = x if numeric.all() else x[:, numeric]
    gaps = np.isnan(numbers)
    if gaps.any():
        numbers = numbers.copy()
        for j in np.flatnonzero(gaps.any(0)):
            seen = numbers[~gaps[:, j], j]
            numbers[gaps[:, j], j] = np.median(seen) if len(seen) else 0
    blocks = [numbers]
    for j in np.flatnonzero(~numeric):
        codes = np.nan_to_num(x[:, j], nan=-1)
        levels, counts = np.unique(codes, return_counts=True)
        common = np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
        blocks.append(codes[:, None] == common)
    return numbers if len(blocks) == 1 else np.hstack(blocks)


def risk_direction(train: Patients, numeric: Flags, settings: SpsSettings) -> Floats:
    """The sign of each numeric column's weight in a logistic regression; 0 for the others."""
    direction = np.zeros(len(numeric))
    if len(np.unique(train.y)) < 2:
        return direction
    x = design(train.x, numeric)
    if settings.scaled_surrogate:
        x = StandardScaler().fit_transform(x)
    weights = "balanced" if settings.balanced_surrogate else None
    fitted = LogisticRegression(max_iter=2000, class_weight=weights).fit(x, train.y)
    direction[numeric] = np.sign(fitted.coef_[0, : numeric.sum()])
    return direction


def shift(x: Floats, y: Ints, direction: Floats, epsilon: float) -> Floats:
    """One FGSM step toward the wrong label, unclipped. A missing cell stays missing."""
    return x + epsilon * (1 - 2 * y)[:, None] * direction
