"""Extraction against ART's Knockoff Nets, and poisoning against random flips.

Both thieves hold the training rows without labels, get the model's probabilities, and make the
same number of queries. ART's copy is the best, on the scored rows, of three scikit-learn models.
Agreement is on the test patients and on 2,000 blends of two of them, since 114 patients alone
cannot tell two good copies apart.
"""

import warnings

import numpy as np
from art.attacks.extraction import KnockoffNets
from art.estimators.classification import BlackBoxClassifier
from art.estimators.classification.scikitlearn import ScikitlearnClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from wardround.audit.attacks.constraints import Constraints, infer_rules
from wardround.audit.subject.variants import load_variant
from wardround.audit.threats.extraction import steal
from wardround.audit.threats.poisoning import Poisoner, fewest_flips
from wardround.store.records.audit import Policy

QUERIES = (100, 400)
"""ART asks only about the rows that it holds, and there are 455."""
SEEDS = 5
PATIENTS = 3


class Thief(ScikitlearnClassifier):
    """ART passes its options for neural networks to any `fit`, and scikit-learn refuses them."""

    def fit(self, x, y, **_):
        super().fit(x, y)


def art_copies(subject, queries, seed):
    """For each kind of copy, a function from rows to its decisions."""
    centre, sd = subject.train.x.mean(0), subject.train.x.std(0)
    victim = BlackBoxClassifier(lambda x: subject.model.by_label(centre + x * sd), (len(sd),), 2)
    attack = KnockoffNets(
        victim, 4096, 4096, nb_stolen=queries, use_probability=True, verbose=False
    )
    for model in (LogisticRegression(), SVC(), RandomForestClassifier(50, random_state=seed)):
        np.random.seed(seed)
        attack.extract((subject.train.x - centre) / sd, thieved_classifier=Thief(model))
        yield lambda rows, model=model: model.predict((rows - centre) / sd) == 1


def compare_extraction(name):
    subject = load_variant(name)
    test, generator = subject.test.x, np.random.default_rng(0)
    start, goal = (test[generator.integers(len(test), size=2000)] for _ in range(2))
    scored = (test, start + generator.random((2000, 1)) * (goal - start))
    truths = [subject.model.decide(rows) for rows in scored]

    def agreement(decide):
        return [np.mean(decide(rows) == truth) for rows, truth in zip(scored, truths, strict=True)]

    constraints = Constraints.of(infer_rules(subject, Policy()), subject)
    for queries in QUERIES:
        copies = (next(steal(subject, constraints, [queries], seed))[1] for seed in range(SEEDS))
        ours = np.mean([agreement(copy.decide) for copy in copies], axis=0)
        kinds = [list(map(agreement, art_copies(subject, queries, seed))) for seed in range(SEEDS)]
        theirs = np.mean(kinds, axis=0).max(0)
        cells = "".join(f"{a:>12.1%}/{b:.1%}" for a, b in zip(ours, theirs, strict=True))
        print(f"{name:<11}{queries:>8}{cells}", flush=True)


def compare_poisoning(name):
    """The same search runs over our order of the training rows, and over a random one."""
    subject = load_variant(name)
    poisoner, generator = Poisoner(subject, 42), np.random.default_rng(0)
    flagged = poisoner.flags(np.arange(0), subject.test.x) & (subject.test.y == 1)
    found = []
    for patient in generator.permutation(subject.test.x[flagged])[:PATIENTS, None]:
        orders = poisoner.most_telling(patient), generator.permutation(poisoner.positives)
        counts = [
            fewest_flips(lambda rows, x=patient: not poisoner.flags(rows, x)[0], order, 6)
            for order in orders
        ]
        found.append("/".join(str(flips or f">{failed}") for flips, failed in counts))
    print(f"{name:<11}{'   '.join(found)}", flush=True)


def compare(models):
    print(f"\nmodel       queries  agreement ours/ART: patients, blends (mean of {SEEDS} seeds)")
    for name in models:
        compare_extraction(name)
    print(f"\nmodel      flips to clear each of {PATIENTS} patients, ours/random")
    for name in models:
        compare_poisoning(name)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compare(("baseline", "hardened", "calibrated"))
