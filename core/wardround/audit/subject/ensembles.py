"""The boosted trees of four libraries, in one form."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier

from wardround.audit.subject import Flags, Floats, Ints


@dataclass
class _Node:
    value: float = 0
    feature: int = -1
    """-1 for a leaf."""
    threshold: float = 0
    """A value up to and including this goes left."""
    missing_left: bool = False
    left: int = -1
    right: int = -1
    levels: frozenset[int] | None = None
    """For a split on a category: those that go left."""


@dataclass
class Ensemble:
    """Every tree's nodes in flat arrays. The log odds are a constant plus one leaf of each."""

    trees: list[list[_Node]]
    float32: bool
    """Whether values are rounded to float32 before they are compared."""
    prepare: Any = None
    """The model's own step in front of its trees."""

    def __post_init__(self) -> None:
        sizes = [len(tree) for tree in self.trees]
        nodes = [node for tree in self.trees for node in tree]
        self.roots: Ints = np.cumsum([0, *sizes[:-1]])
        self.tree: Ints = np.repeat(np.arange(len(sizes)), sizes)
        self.value: Floats = np.array([node.value for node in nodes], dtype=float)
        self.feature: Ints = np.array([node.feature for node in nodes])
        self.threshold: Floats = np.array([node.threshold for node in nodes], dtype=float)
        self.missing_left: Flags = np.array([node.missing_left for node in nodes], dtype=bool)
        self.left: Ints = np.array([node.left for node in nodes]) + self.roots[self.tree]
        self.right: Ints = np.array([node.right for node in nodes]) + self.roots[self.tree]
        self.on_category: Flags = np.array([node.levels is not None for node in nodes])
        self._levels = [node.levels for node in nodes if node.levels is not None]
        self.parent: Ints = np.full(len(nodes), -1)
        splits = np.flatnonzero(self.feature >= 0)
        self.parent[self.left[splits]] = self.parent[self.right[splits]] = splits

    def features(self, rows: Any) -> Floats:
        """What the trees compare, given what the last step of the pipeline receives."""
        values = as_matrix(self.prepare(rows) if self.prepare else rows)
        return values.astype(np.float32).astype(float) if self.float32 else values

    def goes_left(self, features: Floats) -> Flags:
        """For one record, at every node."""
        cells = features[self.feature]
        left = cells <= self.threshold
        codes = cells[self.on_category].tolist()
        left[self.on_category] = [c in s for c, s in zip(codes, self._levels, strict=True)]
        return np.where(np.isnan(cells), self.missing_left, left)

    def reachable(self, left: Flags, either: Flags) -> Ints:
        """The leaves, in order, that are reached when the nodes `either` may go both ways."""
        nodes, leaves = self.roots, []
        while len(nodes):
            is_leaf = self.feature[nodes] < 0
            leaves.append(nodes[is_leaf])
            nodes = nodes[~is_leaf]
            nodes = np.concatenate(
                [
                    self.left[nodes[(left | either)[nodes]]],
                    self.right[nodes[(~left | either)[nodes]]],
                ]
            )
        return np.sort(np.concatenate(leaves))

    def total(self, features: Floats) -> float:
        left = self.goes_left(features)
        return float(self.value[self.reachable(left, np.zeros_like(left))].sum())


def as_matrix(rows: Any) -> Floats:
    if sparse.issparse(rows):
        return rows.toarray().astype(float)
    if isinstance(rows, pd.DataFrame):
        coded = {
            name: cells.cat.codes.where(cells.notna())
            for name, cells in rows.items()
            if isinstance(cells.dtype, pd.CategoricalDtype)
        }
        rows = pd.DataFrame({name: coded.get(name, cells) for name, cells in rows.items()})
    return np.asarray(rows, dtype=float)


def read_ensemble(estimator: Any) -> Ensemble | None:
    """None for anything that is not a plain sum of trees."""
    name = type(estimator).__name__
    if type(estimator) is HistGradientBoostingClassifier:
        trees = [list(_histogram_tree(tree)) for (tree,) in estimator._predictors]
        return Ensemble(trees, False, lambda rows: estimator._preprocess_X(rows, reset=False))
    if type(estimator) is GradientBoostingClassifier and estimator.init in (None, "zero"):
        rate = estimator.learning_rate
        return Ensemble([list(_plain_tree(t.tree_, rate)) for (t,) in estimator.estimators_], True)
    if name in ("XGBClassifier", "XGBRFClassifier") and np.isnan(estimator.missing):
        model = json.loads(estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]
        if model["name"] != "gbtree":
            return None
        rounds = getattr(estimator, "best_iteration", -2) + 1
        used = model["model"]["trees"][: model["model"]["iteration_indptr"][rounds]]
        return Ensemble([list(_xgboost_tree(tree)) for tree in used], True)
    if name in ("LGBMClassifier", "LightGbmBooster"):
        roots = [tree["tree_structure"] for tree in estimator.booster_.dump_model()["tree_info"]]
        text = json.dumps(roots)
        if '"missing_type": "Zero"' not in text and "leaf_coeff" not in text:
            return Ensemble([list(_lightgbm_tree(root)) for root in roots], False)
    return None


def _plain_tree(tree: Any, rate: float) -> Iterator[_Node]:
    for k, (left, right) in enumerate(zip(tree.children_left, tree.children_right, strict=True)):
        if left < 0:
            yield _Node(rate * tree.value[k, 0, 0])
        else:
            yield _Node(0, tree.feature[k], tree.threshold[k], False, left, right)


def _histogram_tree(tree: Any) -> Iterator[_Node]:
    for node in tree.nodes:
        if node["is_leaf"]:
            yield _Node(node["value"])
            continue
        levels = None
        if node["is_categorical"]:
            bits = tree.raw_left_cat_bitsets[node["bitset_idx"]]
            levels = frozenset(k for k in range(256) if bits[k // 32] >> (k % 32) & 1)
        split = (node["feature_idx"], node["num_threshold"], node["missing_go_to_left"])
        yield _Node(0, *split, int(node["left"]), int(node["right"]), levels)


def _xgboost_tree(tree: dict[str, Any]) -> Iterator[_Node]:
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    listed = {
        node: frozenset(tree["categories"][start : start + size])
        for node, (start, size) in zip(tree["categories_nodes"], spans, strict=True)
    }
    for k, (left, right) in enumerate(
        zip(tree["left_children"], tree["right_children"], strict=True)
    ):
        condition, feature = np.float32(tree["split_conditions"][k]), tree["split_indices"][k]
        missing_left = bool(tree["default_left"][k])
        if left < 0:
            yield _Node(float(condition))
        elif k in listed:  # XGBoost sends the listed categories right.
            yield _Node(0, feature, 0, not missing_left, right, left, listed[k])
        else:  # And it goes left on `<`.
            below = float(np.nextafter(condition, np.float32(-np.inf)))
            yield _Node(0, feature, below, missing_left, left, right)


def _lightgbm_tree(root: dict[str, Any]) -> Iterator[_Node]:
    waiting = [root]
    for node in waiting:
        if "split_feature" not in node:
            yield _Node(node["leaf_value"])
            continue
        waiting += [node["left_child"], node["right_child"]]
        feature, children = node["split_feature"], (len(waiting) - 2, len(waiting) - 1)
        if node["decision_type"] == "==":
            levels = frozenset(int(level) for level in str(node["threshold"]).split("||"))
            yield _Node(0, feature, 0, False, *children, levels)
        else:  # Where training met no gap, a gap is read as 0.
            as_zero = node["missing_type"] == "None"
            missing_left = node["threshold"] >= 0 if as_zero else node["default_left"]
            yield _Node(0, feature, node["threshold"], missing_left, *children)
