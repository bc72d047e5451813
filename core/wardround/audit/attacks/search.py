"""The attack for any model with probabilities: a coordinate search over all patients at once."""

from collections.abc import Callable, Sequence

import numpy as np

from wardround.audit.attacks.constraints import Box
from wardround.audit.subject import Classifier, Floats, Ints

PROPOSALS = 16
SWEEP_EVERY = 10
SWEPT_COLUMNS = 48
PATIENCE = 8
"""Rounds without progress after which a patient is given up."""
CELLS = 20_000_000
"""The most that one call to the model holds."""


def search(
    model: Classifier,
    box: Box,
    y: Ints,
    starts: Sequence[Floats],
    rounds: int,
    generator: np.random.Generator,
    check: Callable[[], None],
) -> Floats:
    """For each record, the one in its box that took the model furthest toward being wrong."""
    best = box.x.copy()
    size = max(1, CELLS // (2 * SWEPT_COLUMNS * best.shape[1]))
    for first in range(0, len(box), size):
        rows = np.arange(first, min(first + size, len(box)))
        state = _Search(model, box.take(rows), y[rows], generator)
        state.offer(np.stack([box.x[rows], *(start[rows] for start in starts)]))
        for round_ in range(rounds):
            check()
            if not state.narrow():
                break
            if round_ % SWEEP_EVERY == 0:
                state.sweep()
            else:
                state.offer(state.proposals())
        best[rows] = state.best
    return best


class _Search:
    def __init__(self, model: Classifier, box: Box, y: Ints, generator: np.random.Generator):
        self.model, self.whole, self.y, self.generator = model, box, y, generator
        self.best = box.x.copy()
        self.margin = np.full(len(box), np.inf)
        self.stalled = np.zeros(len(box), dtype=int)
        self.rows, self.box = np.arange(len(box)), box

    def narrow(self) -> bool:
        """Keep to the patients who are still right and still worth trying."""
        right = (self.margin > 0) | ((self.margin == 0) & (self.y == 0))
        self.rows = np.flatnonzero(right & (self.stalled < PATIENCE) & self.whole.free.any(1))
        self.box = self.whole.take(self.rows)
        return bool(len(self.rows))

    def offer(self, candidates: Floats) -> Floats:
        """Score several records for each patient, keep the best, and return what each gained."""
        candidates, rows = self.box.nearest(candidates), self.rows
        risk = self.model.risk(candidates.reshape(-1, candidates.shape[2]))
        margin = (risk.reshape(-1, len(rows)) - self.model.threshold) * (2 * self.y[rows] - 1)
        gain = (self.margin[rows] - margin).round(9)
        pick = margin.round(9).argmin(0), np.arange(len(rows))
        better = margin[pick] <= self.margin[rows] + 1e-12  # Ties too, to cross level ground.
        self.best[rows[better]] = candidates[pick][better]
        self.margin[rows[better]] = margin[pick][better]
        self.stalled[rows] = np.where(gain[pick] > 0, 0, self.stalled[rows] + 1)
        return gain

    def sweep(self) -> None:
        """Try each column alone at both its ends, then the best of those moves together."""
        box, here = self.box, self.best[self.rows]
        columns = self.generator.permutation(np.flatnonzero(box.free.any(0)))[:SWEPT_COLUMNS]
        count = len(columns)
        probes = np.tile(here, (2 * count, 1, 1))
        probes[np.arange(count), :, columns] = box.low[:, columns].T
        probes[count + np.arange(count), :, columns] = box.high[:, columns].T
        down, up = np.split(self.offer(probes), 2)
        ends = np.where(up > down, box.high[:, columns].T, box.low[:, columns].T)
        gain = np.maximum(down, up)
        rank = (-gain).argsort(0, kind="stable").argsort(0)
        sizes = np.unique(np.geomspace(1, count, 6).round())
        together = np.tile(here, (len(sizes), 1, 1))
        for candidate, size in zip(together, sizes, strict=True):
            chosen = (rank < size) & (gain > 0)
            candidate[:, columns] = np.where(chosen, ends, here[:, columns].T).T
        self.offer(together)

    def proposals(self) -> Floats:
        """A few columns each, mostly to an end of their range."""
        box, here = self.box, self.best[self.rows]
        shape = (PROPOSALS, *here.shape)
        free = box.free.sum(1, keepdims=True)
        changed = np.maximum(2, free / 2) ** self.generator.random((PROPOSALS, len(here), 1))
        chosen = self.generator.random(shape) < changed / free
        share = (self.generator.random(shape) * 3 - 1).clip(0, 1)
        return np.where(chosen, box.low + share * (box.high - box.low), here)
