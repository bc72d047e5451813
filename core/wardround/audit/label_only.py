"""The distance to the decision boundary, from yes-or-no answers alone.

HopSkipJump (Chen, Jordan and Wainwright 2020), with every patient in each call to the model. The
patients also share their random probes, so a step costs little beyond the model's own time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wardround.audit.subject import Flags, Floats

Flipped = Callable[[Floats], Flags]
"""From points of shape (tries, patients, columns) to whether each changes its patient's label."""

BISECTIONS = 9
PROBE_RADIUS = 0.3
"""Of the distance so far. Far wider than the paper's, so that it sees past a tree's corners."""
MEMORY = 0.6
"""The weight that earlier estimates of the boundary's direction keep."""
JUMPS = np.array([1, 0.5, 0.25, 0.1])


@dataclass(frozen=True)
class Crossing:
    points: Floats
    queries: int
    """For each patient."""


def hop_skip_jump(
    flipped: Flipped,
    origin: Floats,
    start: Floats,
    free: Flags,
    queries: int,
    generator: np.random.Generator,
    rounds: int = 12,
) -> Crossing:
    """The nearest flipping point found for each row of `origin`, given one in `start`.

    Only `free` cells move. At most `queries` points are tried for each patient.
    """
    fixed_cost = BISECTIONS + len(JUMPS)
    rounds = max(0, min(rounds, (queries - BISECTIONS) // (3 * fixed_cost)))
    probes = (queries - BISECTIONS) // max(1, rounds) - fixed_cost
    everyone = np.arange(len(origin))
    here = best = _bisect(flipped, origin, start)
    normal = np.zeros_like(origin)
    for round_ in range(1, rounds + 1):
        distance = _length(here - origin)
        directions = _directions(probes, origin.shape[1], generator)
        answers = flipped(here + directions[:, None] * (PROBE_RADIUS * distance * free))
        votes = answers - answers.mean(0) + (answers.all(0) * 1.0 - ~answers.any(0))
        estimate = votes.T @ directions * free
        normal = MEMORY * normal + estimate / _length(estimate)

        jumps = here + JUMPS[:, None, None] * (distance / round_**0.5 * normal / _length(normal))
        landed = flipped(jumps)
        beyond = np.where(landed.any(0)[:, None], jumps[landed.argmax(0), everyone], here)
        here = _bisect(flipped, origin, beyond)
        best = np.where(_length(here - origin) < _length(best - origin), here, best)
    return Crossing(best, BISECTIONS + rounds * (probes + fixed_cost))


def _bisect(flipped: Flipped, origin: Floats, beyond: Floats) -> Floats:
    near, far = origin, beyond
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        crossed = flipped(middle[None])[0, :, None]
        near, far = np.where(crossed, near, middle), np.where(crossed, middle, far)
    return far


def _directions(count: int, columns: int, generator: np.random.Generator) -> Floats:
    """Unit vectors in orthogonal sets, which cover the space more evenly than independent ones."""
    size = min(count, columns)
    sets = generator.standard_normal((-(-count // size), columns, size))
    q, r = np.linalg.qr(sets)
    q = q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None]
    return q.transpose(0, 2, 1).reshape(-1, columns)[:count]


def _length(vectors: Floats) -> Floats:
    return np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
