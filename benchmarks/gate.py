"""How often a gate passes at the criterion's edge, and the calls that stopping early saves.

python benchmarks/gate.py [SIMULATIONS]
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import gates
from wardround.display import terminal
from wardround.stats.intervals import wilson

CASES, LIMIT = 1_000, 0.05
SUITES = {
    "one reply a case": (gates.independent, "failure"),
    "replies that all agree": (gates.alike, "failure"),
    "hard and easy cases": (gates.uneven, "failure"),
    "attack and twin": (gates.paired, "effect"),
}


def simulate(suite, rate, draws):
    """How often the gate passes, and its mean share of the whole suite's calls."""
    make, measure = SUITES[suite]
    passes, calls = 0, []
    for seed in range(draws):
        cases = make(rate, CASES, np.random.default_rng(seed))
        passed, replies = gates.gate(cases, LIMIT, measure)
        passes += passed
        calls.append(replies / sum(case.replies for case in cases))
    return wilson(passes, draws), f"{np.mean(calls):.0%}"


def main():
    draws = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    rows = [
        [suite, f"{rate:.1%}", *simulate(suite, rate, draws)]
        for suite in SUITES
        for rate in (LIMIT, 0.0, 0.005, 0.2)
    ]
    print(f"A limit of {LIMIT:.0%}, {CASES:,} cases, stopping early")
    print(terminal.table(rows, ["Suite", "True rate", "Passed", "Calls used"]))


if __name__ == "__main__":
    main()
