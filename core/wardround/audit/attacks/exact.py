"""Attacks that find the worst case, and so can prove that there is none.

They see through preprocessing only where each step is known to keep every column in order and to
itself. Anything else is left to the search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier

from wardround.audit.attacks.constraints import Box
from wardround.audit.attacks.milp import TreeSolver
from wardround.audit.subject import Classifier, Floats, Ints
from wardround.audit.subject.ensembles import Ensemble, as_matrix, read_ensemble
from wardround.audit.subject.introspection import ENCODERS, branches, steps_of

_LINEAR = (LogisticRegression, LogisticRegressionCV, SGDClassifier, LinearDiscriminantAnalysis)
_ORDER_KEEPING = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.Binarizer,
)
CHECKED_ROWS = 200


@dataclass(frozen=True)
class LinearSolver:
    direction: Floats
    """For each column, the way in which the risk rises."""

    def worst(self, box: Box, y: Ints) -> Floats:
        return box.toward((1 - 2 * y)[:, None] * self.direction)


def solver_for(model: Classifier, box: Box, seconds: float) -> LinearSolver | TreeSolver | None:
    """An exact attack that holds anywhere within `box`, if the model allows one."""
    *front, last = steps_of(model.estimator)
    readable = model.verified and model.outputs == 2 and not model.bounds
    if not (len(box) and readable and _keep_order(front)):
        return None

    def received(x: Floats) -> Any:
        rows = model.inputs(x.copy())
        for step in front:
            rows = step.transform(rows)
        return rows

    movable = np.flatnonzero(box.free.any(0))
    low, high = box.x[0].copy(), box.x[0].copy()
    low[movable] = np.nanmin(box.low[:, movable], axis=0)
    high[movable] = np.nanmax(box.high[:, movable], axis=0)
    probes = np.tile(low, (1 + len(movable), 1))
    probes[1 + np.arange(len(movable)), movable] = high[movable]
    sign = 1 if model.positive else -1

    if type(last) in _LINEAR:
        features = as_matrix(received(probes))
        effects = sign * (features[1:] - features[0]) * np.ravel(last.coef_)
        if not np.isfinite(effects).all() or ((effects > 0).any(1) & (effects < 0).any(1)).any():
            return None  # A column that enters twice, pulling both ways, may peak in between.
        direction = np.zeros(len(low))
        direction[movable] = np.sign(effects.sum(1))
        rows = _checked_rows(box)
        score = sign * as_matrix(received(rows)) @ np.ravel(last.coef_)
        follows = (np.diff(model.risk(rows)[np.argsort(score)]) > -1e-6).all()
        return LinearSolver(direction) if follows else None

    ensemble = read_ensemble(last)
    # To XGBoost the zeros of a sparse matrix are missing values, which breaks their order.
    if ensemble is None or (hasattr(last, "get_booster") and sparse.issparse(received(probes))):
        return None

    def features_of(x: Floats) -> Floats:
        return ensemble.features(received(x))

    ends = features_of(probes)
    moved = (ends[1:] != ends[0]) & ~(np.isnan(ends[1:]) & np.isnan(ends[0]))
    if (moved.sum(0) > 1).any() or not (ends[1:] > ends[0])[moved].all():
        return None
    source = np.full(ends.shape[1], -1)
    source[np.nonzero(moved)[1]] = movable[np.nonzero(moved)[0]]
    column = np.where(ensemble.feature >= 0, source[ensemble.feature], -1)
    if (column[ensemble.on_category] >= 0).any():
        return None
    ensemble.value *= sign
    agreed = _offset(ensemble, features_of, model, box)
    if agreed is None:
        return None
    offset, slack = agreed
    cut = _raw_cuts(ensemble, column, features_of, low, high)
    offset -= logit(model.threshold)
    return TreeSolver(ensemble, features_of, column, cut, offset, slack, seconds)


def _keep_order(steps: list[Any], raw: bool = True) -> bool:
    """`raw`: the columns are still the table's own, so those of an encoder are known categories,
    which no budget moves."""
    for step in steps:
        if type(step) is ColumnTransformer:
            kept = all(_keep_order(steps_of(part), raw) for part, _ in branches(step))
        elif type(step) in (SimpleImputer, MissingIndicator):
            kept = pd.isna(step.missing_values)
        elif type(step) is preprocessing.FunctionTransformer:
            kept = step.func in (None, np.log1p, np.log, np.sqrt)
        elif isinstance(step, SelectorMixin):
            kept = type(step).__module__.startswith("sklearn.")
        else:  # A string is "drop" or "passthrough".
            kept = type(step) in (str, *_ORDER_KEEPING) or (raw and type(step) in ENCODERS)
        if not kept:
            return False
        raw = raw and type(step) is SimpleImputer
    return True


def _checked_rows(box: Box) -> Floats:
    """Where our reading of a model must give its own risks: on patients, and at random corners."""
    some = box.take(np.arange(len(box))[:: 1 + len(box) // CHECKED_ROWS])
    return np.vstack([some.x, some.toward(np.random.default_rng(0).standard_normal(some.x.shape))])


def _offset(
    ensemble: Ensemble, features_of: Callable[[Floats], Floats], model: Classifier, box: Box
) -> tuple[float, float] | None:
    """The constant in the log odds, and how far to doubt it. None unless our reading of the trees
    gives the model's own risks."""
    rows = _checked_rows(box)
    totals = np.array([ensemble.total(features) for features in features_of(rows)])
    risk = model.risk(rows)
    best = np.abs(risk - 0.5).argmin()
    offset = logit(risk[best]) - totals[best]
    if not np.abs(expit(offset + totals) - risk).max() < 1e-5:
        return None
    return float(offset), float(1e-4 + 2e-7 / (risk[best] * (1 - risk[best])))


def _raw_cuts(
    ensemble: Ensemble,
    column: Ints,
    features_of: Callable[[Floats], Floats],
    low: Floats,
    high: Floats,
) -> Floats:
    """For each split, the least raw value that goes right.

    Bisecting through the real preprocessing, over the floats themselves, leaves no rounding to
    reason about. A split that cannot go both ways between `low` and `high` gets infinity.
    """
    cut = np.full(len(column), np.inf)
    nodes = np.flatnonzero(column >= 0)
    if not len(nodes):
        return cut
    keys = np.column_stack([column[nodes], ensemble.feature[nodes], ensemble.threshold[nodes]])
    splits, which = np.unique(keys, axis=0, return_inverse=True)
    j, feature, threshold = splits[:, 0].astype(int), splits[:, 1].astype(int), splits[:, 2]
    row = np.arange(len(j)) - np.searchsorted(j, j)  # Columns are independent, so they share rows.

    def goes_right(values: Floats) -> Any:
        probes = np.tile(low, (row.max() + 1, 1))
        probes[row, j] = values
        return features_of(probes)[row, feature] > threshold

    left, right = _ordered(low[j].view(np.int64)), _ordered(high[j].view(np.int64))
    for _ in range(64):
        middle = (left >> 1) + (right >> 1) + (left & right & 1)
        beyond = goes_right(_ordered(middle).view(float))
        left, right = np.where(beyond, left, middle), np.where(beyond, middle, right)
    crossed = ~goes_right(low[j]) & goes_right(high[j])
    cut[nodes] = np.where(crossed, _ordered(right).view(float), np.inf)[which.ravel()]
    return cut


def _ordered(bits: Ints) -> Ints:
    """Between a float's bits and an integer that sorts as the float does, either way."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
