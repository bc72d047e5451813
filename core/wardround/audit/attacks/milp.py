"""The exact attack on boosted trees: one integer program for each patient.

After Kantchelian, Tygar and Joseph 2016, kept to the leaves that the patient's box can reach.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from wardround.audit.attacks.constraints import Box, on_grid
from wardround.audit.subject import Flags, Floats, Ints
from wardround.audit.subject.ensembles import Ensemble

_INFEASIBLE = 2
_STDOUT = threading.Lock()


@dataclass(frozen=True)
class _Reach:
    """What one patient's box leaves open."""

    either: Flags
    """The nodes that can go both ways."""
    leaves: Ints
    cost: Floats
    """Of each leaf, over the least of its tree."""
    floor: float
    """No record in the box has a smaller margin. The model is wrong below 0."""


@dataclass(frozen=True)
class TreeSolver:
    ensemble: Ensemble
    features_of: Callable[[Floats], Floats]
    column: Ints
    """For each node, the raw column that it splits on, or -1 where no budget moves it."""
    cut: Floats
    """For each node, the least raw value that goes right."""
    offset: float
    """The constant in the log odds, less the log odds at the model's threshold."""
    slack: float
    """A margin closer to 0 than this proves nothing: the model adds its leaves in float32."""
    seconds: float

    def plainly_robust(self, box: Box, y: Ints) -> Flags:
        """Right even if every tree took its worst leaf at once. Needs no program."""
        features = self.features_of(box.x)
        floors = [self._reach(box, i, features[i], y[i]).floor for i in range(len(box))]
        return np.array(floors) > self.slack

    def worst(self, box: Box, y: Ints, check: Callable[[], None]) -> tuple[Floats, Flags]:
        """A record that should flip the model, where there is one, and where there is proved to
        be none. A patient who ran out of time has neither."""
        rows, proved = box.x.copy(), np.zeros(len(box), dtype=bool)
        for i, features in enumerate(self.features_of(box.x)):
            check()
            rows[i], proved[i] = self._solve(box, i, self._reach(box, i, features, y[i]))
        return rows, proved

    def _reach(self, box: Box, i: int, features: Floats, label: int) -> _Reach:
        trees, j = self.ensemble, self.column
        either = (j >= 0) & (box.low[i, j] < self.cut) & (self.cut <= box.high[i, j])
        leaves = trees.reachable(trees.goes_left(features), either)
        sign, tree = 2 * label - 1, trees.tree[leaves]
        value = sign * trees.value[leaves]
        least = np.minimum.reduceat(value, np.flatnonzero(np.diff(tree, prepend=-1)))
        floor = sign * self.offset + least.sum()
        open_ = np.bincount(tree)[tree] > 1
        return _Reach(either, leaves[open_], (value - least[tree])[open_], float(floor))

    def _solve(self, box: Box, i: int, reach: _Reach) -> tuple[Floats, bool]:
        x = box.x[i]
        if reach.floor > self.slack or not len(reach.leaves):
            return x, reach.floor > self.slack
        leaf, node, right = self._paths(reach)
        j = self.column[node]
        above, below = _sides(x[j], self.cut[node], box.step[j])
        cuts, first, which = np.unique(
            np.column_stack([j, above]), axis=0, return_index=True, return_inverse=True
        )
        tree = np.unique(self.ensemble.tree[reach.leaves], return_inverse=True)[1]
        columns = cuts[:, 0].astype(int)
        cost = np.concatenate([reach.cost, np.zeros(len(cuts))])
        rules = _program(tree, columns, leaf, which.ravel(), right)
        with _no_solver_chatter():
            result = milp(
                cost,
                constraints=[*rules, LinearConstraint(cost, ub=self.slack - reach.floor)],
                integrality=np.arange(len(cost)) >= len(tree),
                bounds=(0, 1),
                options={"time_limit": self.seconds},
            )
        if result.x is None:
            return x, result.status == _INFEASIBLE
        row, beyond = x.copy(), result.x[len(tree) :] > 0.5
        np.maximum.at(row, columns[beyond], above[first][beyond])
        np.minimum.at(row, columns[~beyond], below[first][~beyond])
        return row, False

    def _paths(self, reach: _Reach) -> tuple[Ints, Ints, Flags]:
        """Each open split above each leaf: the leaf's position, the node, and the side."""
        trees, found = self.ensemble, []
        leaf, child = np.arange(len(reach.leaves)), reach.leaves
        while len(child):
            parent = trees.parent[child]
            leaf, child, parent = leaf[parent >= 0], child[parent >= 0], parent[parent >= 0]
            step = np.column_stack([leaf, parent, trees.right[parent] == child])
            found.append(step[reach.either[parent]])
            child = parent
        leaf, node, right = np.vstack(found).T
        return leaf, node, right.astype(bool)


def _sides(x: Floats, cut: Floats, step: Floats) -> tuple[Floats, Floats]:
    """The least allowed value from each cut up, and the greatest below it."""
    above, below = cut.copy(), np.nextafter(cut, -np.inf)
    grid = step > 0
    x, cut, step = x[grid], cut[grid], step[grid]
    steps = np.round((cut - x) / step)
    steps += on_grid(x, steps, step) < cut
    above[grid], below[grid] = on_grid(x, steps, step), on_grid(x, steps - 1, step)
    return above, below


def _program(
    tree: Ints, columns: Ints, leaf: Ints, cut: Ints, right: Flags
) -> list[LinearConstraint]:
    """The variables: a weight for each leaf, then for each cut whether the value is beyond it."""
    leaves, size = len(tree), len(tree) + len(columns)

    def matrix(rows: Ints, variables: Ints, weights: Floats | float = 1.0) -> sparse.csr_array:
        values = np.broadcast_to(weights, rows.shape)
        return sparse.csr_array((values, (rows, variables)), (rows.max(initial=0) + 1, size))

    one_leaf = matrix(tree, np.arange(leaves))

    lower = leaves + np.flatnonzero(columns[1:] == columns[:-1])
    pairs = np.arange(len(lower))
    in_order = matrix(pairs, lower) - matrix(pairs, lower + 1)

    # A tree's leaves on one side of a cut weigh no more than that side's indicator.
    sides, row = np.unique(np.column_stack([tree[leaf], cut, right]), axis=0, return_inverse=True)
    on_side = matrix(row.ravel(), leaf).minimum(1)
    indicator = matrix(np.arange(len(sides)), leaves + sides[:, 1], 1.0 - 2 * sides[:, 2])
    return [
        LinearConstraint(one_leaf, 1, 1),
        LinearConstraint(in_order, lb=0),
        LinearConstraint(on_side + indicator, ub=1 - sides[:, 2]),
    ]


@contextmanager
def _no_solver_chatter() -> Iterator[None]:
    """HiGHS now and then prints a debugging line from C, which would spoil `--json`."""
    with _STDOUT, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        kept = os.dup(1)
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            with suppress(OSError, TypeError, AttributeError):
                ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
            os.dup2(kept, 1)
            os.close(kept)
