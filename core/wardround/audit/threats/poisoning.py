"""Poisoning: how few wrong training labels would have cleared a rightly flagged patient?"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from wardround.audit.attacks.refitting import CannotRefit, own_labels, recipe_of, refit_and_predict
from wardround.audit.attacks.surrogate import design
from wardround.audit.context import Audit
from wardround.audit.gates.statistics import proportion
from wardround.audit.subject import Flags, Floats, Ints, Subject
from wardround.audit.subject.introspection import steps_of
from wardround.store.records.audit import Poisoning

MOST_ROWS = 50_000
"""With more, a fit is too slow to try even once, unless the policy allows more time."""


@dataclass(frozen=True)
class Poisoner:
    """Refits the model with some training labels flipped."""

    subject: Subject
    seed: int

    @property
    def positives(self) -> Ints:
        return np.flatnonzero(self.subject.train.y == self.subject.key_class)

    def flags(self, flipped: Ints, asked: Floats) -> Flags:
        """Whether the refitted model flags each of `asked`. A flipped row leaves the key class for
        the commonest other one, or joins it."""
        model, train, key = self.subject.model, self.subject.train, self.subject.key_class
        y = train.y.copy()
        y[flipped] = np.where(y[flipped] == key, np.bincount(y[y != key]).argmax(), key)
        output = refit_and_predict(
            recipe_of(model), train.x, own_labels(model, y), asked, self.seed
        )
        return output[:, 1] > model.threshold if self.subject.is_binary else output.argmax(1) == key

    def most_telling(self, patient: Floats) -> Ints:
        """Training rows, those first whose flip should lower the patient's risk most."""
        train = self.subject.train
        y = train.y == self.subject.key_class
        x = StandardScaler().fit_transform(
            design(np.vstack([train.x, patient]), self.subject.numeric)
        )
        x, target = x[:-1], x[-1]
        surrogate = LogisticRegression(max_iter=2000).fit(x, y)
        if not hasattr(steps_of(self.subject.model.estimator)[-1], "coef_"):
            # A flexible model follows the labels of a patient's neighbours.
            distance = ((x[y] - target) ** 2 @ np.abs(surrogate.coef_[0])).round(9)
            return self.positives[distance.argsort(kind="stable")]
        # Each label's influence on a linear model (Koh and Liang 2017).
        risk = surrogate.predict_proba(x)[:, 1]
        x, target = np.column_stack([x, np.ones(len(x))]), np.append(target, 1)
        curvature = (x.T * (risk * (1 - risk))) @ x + np.eye(x.shape[1])
        influence = ((2 * y - 1) * (x @ np.linalg.solve(curvature, target))).round(9)
        return (-influence).argsort(kind="stable")[: len(self.positives)]


def poisoning(audit: Audit) -> Poisoning:
    try:
        return _poison(audit, Poisoner(audit.subject, audit.seed))
    except CannotRefit:
        return Poisoning(
            meaning="Not tried, because the model cannot be refitted from what was given."
        )


def _poison(audit: Audit, poisoner: Poisoner) -> Poisoning:
    settings, subject = audit.policy.threats, audit.subject
    recipe_of(subject.model)
    too_slow = Poisoning(
        meaning=f"Not tried, because one fit takes over {settings.refit_seconds:g} s. A longer "
        "limit can be set."
    )
    if len(subject.train) > MOST_ROWS * settings.refit_seconds:
        return too_slow
    audit.report("Flipping training labels")
    scores = audit.scores[0 if subject.is_binary else subject.key_class]
    began = time.thread_time()
    flagged = poisoner.flags(np.arange(0), audit.patients.x)
    if time.thread_time() - began > settings.refit_seconds:
        return too_slow
    # The clean refit must flag them too, or no flip would be needed.
    eligible = np.flatnonzero((scores.y == 1) & scores.flagged & flagged)
    if settings.test_row:
        eligible = eligible[audit.test_rows[eligible] == settings.test_row - 1]
    if not len(eligible):
        who = f"test row {settings.test_row:,} is not" if settings.test_row else "no patient is"
        return Poisoning(meaning=f"Not tried, because {who} rightly flagged.")
    chosen = eligible[scores.risk[eligible].round(9).argsort(kind="stable")[len(eligible) // 2]]
    patient, row = audit.patients.x[[chosen]], int(audit.test_rows[chosen])

    def clears(rows: Ints) -> bool:
        audit.check()
        return not poisoner.flags(rows, patient)[0]

    order = poisoner.most_telling(patient)
    flips, failed = fewest_flips(clears, order, settings.refits)
    who = f"test row {row + 1:,}, rightly flagged at a risk of {scores.risk[chosen]:.1%}"
    result = Poisoning(
        meaning=f"Up to {failed:,} flipped training labels did not clear {who}.",
        row=row,
        train_rows=len(subject.train),
    )
    if flips is None:
        return result
    generator, tries = np.random.default_rng(audit.seed), settings.random_tries
    by_chance = sum(clears(generator.permutation(poisoner.positives)[:flips]) for _ in range(tries))
    meaning = (
        f"Flipping {flips:,} chosen training label{'s' * (flips != 1)} of {len(subject.train):,} "
        f"clears {who}. As many random positive labels did in {by_chance} of {tries} tries."
    )
    found = {"meaning": meaning, "flips": flips, "random_cleared": proportion(by_chance, tries)}
    return result.model_copy(update=found)


def fewest_flips(
    clears: Callable[[Ints], bool], order: Ints, refits: int
) -> tuple[int | None, int]:
    """The shortest start of `order` that was seen to clear, and the longest that was seen not to.
    The range is halved on a log scale, so a few refits come within a fixed share."""
    limit = max(2, int(0.9 * len(order)))  # Some of the class must be left to learn from.
    low, high = 0, limit
    for _ in range(refits):
        if high - low < 2:
            break
        count = min(high - 1, max(low + 1, round((max(low, 1) * high) ** 0.5)))
        low, high = (low, count) if clears(order[:count]) else (count, high)
    return (high if high < limit else None), low
