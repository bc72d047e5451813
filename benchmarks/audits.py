"""The label-only attack and extraction against ART, poisoning against chance, and the SPS's speed.

    pip install adversarial-robustness-toolbox
    python benchmarks/audits.py

Both attacks get the same model, patients and starting points, in units of the training SD with no
ranges, and ours gets no more queries than ART used. On the forest ART is timed on a sample of the
rows and its time is scaled up; distances are then compared on that sample.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path

import audit_threats
import numpy as np
from art.attacks.evasion import HopSkipJump
from art.estimators.classification import BlackBoxClassifier

from wardround.audit import sps
from wardround.audit.attacks.label_only import hop_skip_jump
from wardround.audit.subject.variants import load_variant

asked = []
"""The sizes of the calls to the model in the last go."""


def timed(work):
    """The last result, and the mean CPU time of as many goes as fill three seconds."""
    began, goes = time.process_time(), 0
    while not goes or time.process_time() - began < 3:
        asked.clear()
        result, goes = work(), goes + 1
    return result, (time.process_time() - began) / goes


def cpu_time(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def overhead(attack, estimator, sent):
    """The attack's CPU time over the model's own, for the same queries in one call."""
    attack(sent)
    rows = np.vstack(sent)
    ratios = [cpu_time(attack) / cpu_time(lambda: estimator.predict_proba(rows)) for _ in range(7)]
    print(
        f"  {np.median(ratios):.2f}x the model's own time for {len(rows):,} queries (median of 7)"
    )


def compare_attacks(name, rows, art_rows):
    subject = load_variant(name)
    centre, sd = subject.train.x.mean(0), subject.train.x.std(0)

    def decide(points, sent=None):
        rows = points.reshape(-1, len(sd)) * sd
        rows += centre
        asked.append(len(rows))
        if sent is not None:
            sent.append(rows)
        return subject.model.decide(rows).reshape(points.shape[:-1])

    origin, known = (subject.test.x[:rows] - centre) / sd, (subject.train.x - centre) / sd
    label, known_label = decide(origin), decide(known)
    apart = np.linalg.norm(origin[:, None] - known, axis=2)
    start = known[np.where(label[:, None] == known_label, np.inf, apart).argmin(1)]

    np.random.seed(0)
    box = BlackBoxClassifier(lambda x: np.eye(2)[decide(x).astype(int)], (len(sd),), 2, (-1e3, 1e3))
    art = HopSkipJump(box, batch_size=4096, max_iter=10, verbose=False)
    theirs, their_time = timed(lambda: art.generate(origin[:art_rows], x_adv_init=start[:art_rows]))
    their_queries = sum(asked) // art_rows

    def attack(sent=None):
        free, generator = np.ones(origin.shape, dtype=bool), np.random.default_rng(0)
        return hop_skip_jump(
            lambda points: decide(points, sent) != label,
            origin,
            start,
            free,
            their_queries,
            generator,
        )

    crossing, our_time = timed(attack)
    our_queries = sum(asked) // rows
    assert (decide(crossing.points) != label).all()
    ours = np.linalg.norm(crossing.points - origin, axis=1)
    their_median = np.median(np.linalg.norm(theirs - origin[:art_rows], axis=1))
    their_time *= rows / art_rows
    print(
        f"{name:<11}{art_rows:>9}{our_queries:>8}/{their_queries:<6}{our_time:>8.2f}"
        f"{their_time:>9.1f}{their_time / our_time:>7.0f}x"
        f"{np.median(ours[:art_rows]):>9.3f}/{their_median:.3f}",
        flush=True,
    )
    if name == "hardened":
        overhead(attack, subject.model.estimator, [])
    if name == "baseline":
        linear = subject.model.estimator[-1]
        optimum = np.abs(linear.decision_function(origin)) / np.linalg.norm(linear.coef_)
        over = ours / optimum - 1
        print(f"  over the optimum: median {np.median(over):.1%}, worst {over.max():.1%}")


def compare_sps(walks):
    """The peer is the boundary walk alone, as the paper's code takes it: one call for each step."""
    subject = load_variant("calibrated")
    x, estimator = subject.test.x, subject.model.estimator
    decided = estimator.predict(x)

    def walk(start):
        here, goal = x[start], x[np.argmax(decided != decided[start])]
        for step in range(1, sps.WALK_STEPS + 1):
            here = here + sps.STEP_LENGTH * (goal - here) / np.linalg.norm(goal - here)
            if estimator.predict(here[None])[0] != decided[start]:
                return step
        return sps.WALK_STEPS

    starts = sps.draw(len(x), sps.WALKS, 42)[:walks]
    posture, ours = timed(lambda: sps.posture(subject))
    steps, theirs = timed(lambda: [walk(start) for start in starts])
    assert np.mean(steps) == posture.mean_steps
    theirs *= sps.WALKS / walks
    print(
        f"\nSPS on calibrated: {ours:.2f} s for all four components, against {theirs:.0f} s for a "
        f"walk of single calls ({walks} of {sps.WALKS} walks timed): {theirs / ours:.0f}x"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--forest-rows", type=int, default=3, help="rows for ART on the forest")
    parser.add_argument("--walks", type=int, default=5, help="single-call walks to time, of 50")
    models = ("baseline", "hardened", "calibrated")
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--attacks-only", action="store_true", help="skip the SPS and the scaling")
    args = parser.parse_args()
    warnings.resetwarnings()  # As in an audit. A long list of filters slows a forest's every call.
    warnings.simplefilter("ignore")
    print("model       ART rows  queries ours/ART  ours s    ART s  ratio  median SD ours/ART")
    for name in args.models:
        compare_attacks(name, args.rows, args.forest_rows if name == "calibrated" else args.rows)
    audit_threats.compare(args.models)
    if args.attacks_only:
        return
    compare_sps(args.walks)
    print(flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name("audit_scaling.py")], check=True)


if __name__ == "__main__":
    main()
