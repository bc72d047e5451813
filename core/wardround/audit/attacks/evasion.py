"""Running the attacks and keeping score. No attack grades itself: a record counts only if it keeps
to the constraints and the real model, asked again, gets it wrong."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import pairwise_distances

from wardround.audit.attacks.constraints import Box, Constraints
from wardround.audit.attacks.exact import LinearSolver, solver_for
from wardround.audit.attacks.label_only import hop_skip_jump
from wardround.audit.attacks.milp import TreeSolver
from wardround.audit.attacks.search import search
from wardround.audit.attacks.surrogate import risk_direction
from wardround.audit.gates import statistics
from wardround.audit.subject import WDBC, Flags, Floats, Ints, Patients, Subject
from wardround.store.records.audit import BoundaryDistance, EvasionPolicy, Method

KNOWN_ROWS = 5000
"""The training rows from which an attack takes its bearings."""
LINEAR_CELLS = 20_000_000
LABEL_ONLY_PATIENTS = 100
LABEL_ONLY_QUERIES = 1000
NEIGHBOURS = 8


@dataclass(frozen=True)
class AttackResult:
    """At one budget. A patient who is right, and neither broken nor proved, had no attack found."""

    broken: Flags
    proved: Flags
    records: Floats
    """For the broken, a record that the model gets wrong."""


class EvasionAttack:
    """Attacks a sample of `patients` within `constraints`, at budgets up to `widest`."""

    def __init__(
        self,
        subject: Subject,
        patients: Patients,
        constraints: Constraints,
        widest: float,
        policy: EvasionPolicy,
        seed: int,
        check: Callable[[], None],
    ) -> None:
        self.model, self.constraints, self.policy = subject.model, constraints, policy
        self.generator, self.check = np.random.default_rng(seed), check
        order = self.generator.permutation(len(patients))
        self._choose(patients, order, policy.patients)
        if isinstance(self._solver_for(widest), LinearSolver):
            self._choose(patients, order, max(policy.patients, LINEAR_CELLS // patients.x.shape[1]))
        self.solver = self._solver_for(widest)
        self.right = self.model.decide(self.patients.x) == self.patients.y

        self.known = subject.train.take(self.generator.permutation(len(subject.train))[:KNOWN_ROWS])
        self.known_decision = self.model.decide(self.known.x)
        self.direction = risk_direction(self.known, subject.numeric, WDBC)
        self.leads = self.patients.x.copy()
        """For each patient, the most promising record from earlier attacks."""

    def _choose(self, patients: Patients, order: Ints, most: int) -> None:
        chosen = [order[patients.y[order] == label][:most] for label in (0, 1)]
        self.rows = np.sort(np.concatenate(chosen))
        self.patients = patients.take(self.rows)

    def _solver_for(self, budget: float) -> LinearSolver | TreeSolver | None:
        box = self.constraints.box(self.patients.x, budget)
        return solver_for(self.model, box, self.policy.seconds)

    @property
    def method(self) -> Method:
        if self.solver is None:
            return "search"
        return "exact_linear" if isinstance(self.solver, LinearSolver) else "exact_trees"

    def attack(self, budget: float, before: AttackResult | None = None) -> AttackResult:
        """`before` is the outcome at a smaller budget, whose broken patients stay broken."""
        broken = before.broken.copy() if before else np.zeros(len(self.patients), dtype=bool)
        records = (before.records if before else self.patients.x).copy()
        standing = np.flatnonzero(self.right & ~broken)
        starts, whose = self.constraints.alternatives(self.patients.x[standing])
        owner = standing[whose]
        box, y = self.constraints.box(starts, budget), self.patients.y[owner]
        safe = np.zeros(len(box), dtype=bool)

        def open_rows() -> Ints:
            return np.flatnonzero(~safe & ~broken[owner])

        def replay(rows: Ints, found: Floats) -> None:
            wins = box.take(rows).holds(found) & (self.model.decide(found) != y[rows])
            broken[owner[rows[wins]]] = True
            records[owner[rows[wins]]] = found[wins]

        if isinstance(self.solver, LinearSolver):
            replay(open_rows(), self.solver.worst(box, y))
            safe[:] = True
        elif len(box):
            replay(open_rows(), box.x)
            safe |= ~box.free.any(1)
            if self.solver:
                safe |= self.solver.plainly_robust(box, y)
            if len(rows := open_rows()):  # Far quicker than a program at finding a break.
                replay(rows, self._search(box.take(rows), owner[rows]))
            if self.solver and len(rows := open_rows()):
                found, safe[rows] = self.solver.worst(box.take(rows), y[rows], self.check)
                replay(rows, found)
        proved = self.right & ~broken
        proved[owner[~safe]] = False
        return AttackResult(broken, proved, records)

    def _search(self, box: Box, owner: Ints) -> Floats:
        y = self.patients.y[owner]
        wrong_way = (1 - 2 * y)[:, None] * self.direction
        other = self._others(box.x, y, 1)[0]
        starts = [box.toward(wrong_way), box.toward(-wrong_way), box.toward(other - box.x), other]
        starts += [self.leads[owner], box.toward(self.leads[owner] - box.x)]
        found = search(self.model, box, y, starts, self.policy.rounds, self.generator, self.check)
        self.leads[owner] = found
        return found

    def _others(self, x: Floats, y: Ints, count: int) -> Floats:
        """The nearest training rows to which the model gives the other label."""
        unit = np.where(self.constraints.scale > 0, self.constraints.scale, np.inf)
        centre = np.nan_to_num(np.nanmean(self.known.x, axis=0))
        ours, theirs = (np.nan_to_num((rows - centre) / unit) for rows in (x, self.known.x))
        distance = pairwise_distances(ours, theirs).round(6)
        distance[y[:, None] == self.known_decision] = np.inf
        return self.known.x[distance.argsort(1, kind="stable")[:, :count].T]

    def boundary(self) -> BoundaryDistance:
        """How far right patients are from a flip, to someone who sees only the labels."""
        chosen = np.sort(
            self.generator.permutation(np.flatnonzero(self.right))[:LABEL_ONLY_PATIENTS]
        )
        distance, queries = np.full(len(chosen), np.inf), 0
        x, y = self.patients.x[chosen], self.patients.y[chosen]
        box = self.constraints.box(x, 1e9)  # The ranges alone.
        moving = np.any(box.free, axis=0)
        if moving.any():
            wrong_way = (1 - 2 * y)[:, None] * self.direction
            corners = [box.toward(sign * wrong_way) for sign in (1, -1)]
            starts = box.nearest(np.concatenate([self._others(x, y, NEIGHBOURS), corners]))
            flips = self.model.decide(starts.reshape(-1, x.shape[1])).reshape(-1, len(x)) != y
            if (found := flips.any(0)).any():
                start = starts[flips.argmax(0), np.arange(len(x))][found]
                self.leads[chosen[found]], distance[found], queries = self._cross(
                    box.take(found), y[found], start, moving
                )
                queries += len(starts)
        return BoundaryDistance(
            patients=len(chosen),
            found=int(np.isfinite(distance).sum()),
            queries=queries,
            median=statistics.median(distance),
        )

    def _cross(self, box: Box, y: Ints, start: Floats, moving: Flags) -> tuple[Floats, Floats, int]:
        unit = self.constraints.sd[moving]

        def records(points: Floats) -> Floats:
            rows = np.tile(box.x, (len(points), 1, 1))
            rows[..., moving] += points * unit
            return box.nearest(rows)

        def flipped(points: Floats) -> Flags:
            self.check()
            rows = records(points).reshape(-1, box.x.shape[1])
            return self.model.decide(rows).reshape(len(points), -1) != y

        def in_sd(rows: Floats) -> Floats:
            return np.nan_to_num((rows - box.x)[:, moving] / unit)

        crossing = hop_skip_jump(
            flipped,
            in_sd(box.x),
            in_sd(start),
            box.free[:, moving],
            LABEL_ONLY_QUERIES,
            self.generator,
        )
        found = records(crossing.points[None])[0]
        return found, np.linalg.norm(in_sd(found), axis=1), crossing.queries
