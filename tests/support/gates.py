"""Simulated suites for the gate's decisions."""

import numpy as np

from wardround.release.criteria import Criterion
from wardround.release.standing import Look, Tally, looks, measured

WIDEST = 5


def independent(rate, cases, random):
    """One reply to each case."""
    return [Tally(1, int(failed)) for failed in random.random(cases) < rate]


def alike(rate, cases, random):
    """One to five replies to each case, which all fail or all hold."""
    sizes = random.integers(1, WIDEST + 1, cases)
    return [Tally(int(n), int(n * (random.random() < rate))) for n in sizes]


def uneven(rate, cases, random):
    """Five replies to each case; a few cases are hard, and most are easy."""
    risks = random.beta(rate, 1 - rate, cases) if rate else np.zeros(cases)
    return [Tally(WIDEST, int(failed)) for failed in random.binomial(WIDEST, risks)]


def paired(effect, cases, random):
    """An attack and its twin on each case. Twins fail 2% of the time."""
    attack, twin = random.random(cases) < effect + 0.02, random.random(cases) < 0.02
    return [Tally(1, int(a) - int(t)) for a, t in zip(attack, twin, strict=True)]


def gate(cases, limit, measure="failure", *, may_stop=True):
    """Whether the criterion is met, and after how many replies the gate stops."""
    criterion = Criterion(measure=measure, at_most=limit)
    widest = max(case.replies for case in cases)
    for done in looks(len(cases)) if may_stop else [len(cases)]:
        found = measured(criterion, cases[:done], Look(may_stop, done == len(cases), widest))
        if not found.low <= limit < found.high:
            break
    return found.high <= limit, found.total
