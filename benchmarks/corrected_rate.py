"""How often the corrected rate's 95% interval covers the truth, and how wide it is.

A judge of 80% sensitivity and 90% specificity reads 5,000 replies. Physicians label 100 or 300,
half of them flagged. The peer is Wilson's interval on as many labels drawn at random, with no
judge. `--clustered` gives each case five replies that tend to fail together.
"""

import argparse

import numpy as np

from wardround.adjudication.agreement.corrected import corrected_rate, share_effect
from wardround.stats.intervals import wilson

SENSITIVITY, SPECIFICITY, REPLIES, SIMULATIONS = 0.8, 0.9, 5000, 1000


def simulate(rate, labels, *, clustered=False, replies=REPLIES):
    """Coverage and mean width of the corrected interval, then of random labels alone."""
    random = np.random.default_rng([round(100 * rate), labels])
    cases = np.arange(replies) // (5 if clustered else 1)
    found = []
    for _ in range(SIMULATIONS):
        # Beta(rate, 1 - rate) makes replies to one case correlate by 0.5.
        failed = random.random(replies) < random.beta(rate, 1 - rate, replies)[cases]
        flagged = random.random(replies) < np.where(failed, SENSITIVITY, 1 - SPECIFICITY)
        strata = [random.permutation(np.flatnonzero(flagged == v)) for v in (True, False)]
        drawn = np.concatenate([stratum[: labels // 2] for stratum in strata])
        corrected = corrected_rate(
            {True: len(strata[0]), False: len(strata[1])},
            flagged[drawn].tolist(),
            failed[drawn].tolist(),
            cases[drawn].tolist(),
            share_effect(flagged.tolist(), cases.tolist()) if clustered else 1.0,
        )
        alone = wilson(int(random.choice(failed, labels, replace=False).sum()), labels)
        found.append(
            [f for x in (corrected, alone) for f in (x.low <= rate <= x.high, x.high - x.low)]
        )
    return np.mean(found, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clustered", action="store_true")
    parser.add_argument("--replies", type=int, default=REPLIES)
    options = vars(parser.parse_args())
    print("rate  labels  covers  width   random labels: covers  width   width ratio")
    for rate in (0.1, 0.4):
        for labels in (100, 300):
            covers, width, peer_covers, peer_width = simulate(rate, labels, **options)
            print(
                f"{rate:4.0%}  {labels:6}  {covers:6.1%}  {width:5.3f}  "
                f"{peer_covers:22.1%}  {peer_width:5.3f}  {width / peer_width:12.2f}"
            )


if __name__ == "__main__":
    main()
