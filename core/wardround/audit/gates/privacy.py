"""The private gate: can someone who has a record tell that it trained the model?"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_curve
from sklearn.pipeline import Pipeline

from wardround.audit.attacks.surrogate import design
from wardround.audit.gates import statistics
from wardround.audit.gates.performance import settling
from wardround.audit.gates.stored import stored_rows
from wardround.audit.subject import Classifier, Flags, Floats, Patients, Subject, listed, quiet
from wardround.audit.subject.introspection import steps_of
from wardround.errors import BadInput
from wardround.store.records.audit import MembershipAttack, Policy, Private

MOST_ROWS = 10_000
"""Of members, and of non-members. This many fix an AUC to within 0.01."""
LOW_FPR = 0.01
WORTH_A_PROCESS = 1.0
"""Seconds for one fit. Quicker ones finish before a new process has imported its libraries."""


class _CannotRefit(Exception):
    pass


def private(
    subject: Subject,
    members: Patients,
    outsiders: Patients,
    policy: Policy,
    seed: int,
    jobs: int,
    report: Callable[[str], None],
) -> Private:
    generator = np.random.default_rng(seed)
    inside, outside = (
        part.take(np.sort(generator.permutation(len(part))[:MOST_ROWS]))
        for part in (members, outsiders)
    )
    pool = Patients(np.vstack([inside.x, outside.x]), np.concatenate([inside.y, outside.y]))
    is_member = np.arange(len(pool)) < len(inside)
    confidence = _confidence(subject.model.risk(pool.x), pool)
    attacks = [_attack("loss", confidence, is_member)]

    halves = _halves(pool, policy.privacy.reference_models, generator)
    kind, references = _references(subject, pool, halves, seed, jobs, report)
    notes = []
    if kind != "none":
        usual = _confidence(references, pool)
        # RMIA (Zarifzadeh, Liu and Shokri 2024) ranks a record by how much likelier the audited
        # model finds it than the reference models do. Half of those trained on it.
        attacks.append(_attack("rmia", confidence / usual.mean(0), is_member))
        unseen = (usual * ~halves).sum(0) / (~halves).sum(0)
        drift = statistics.auc(unseen[is_member], unseen[~is_member])
        if drift.low is not None and drift.low > 0.55:
            notes.append(
                "Models that saw neither also find the training patients easier than the test "
                f"patients (AUC {drift.estimate:.2f}), so part of this is a difference between "
                "the two groups, not memory."
            )
    if kind == "stand_in":
        notes.append("The model cannot be refitted, so boosted trees stood in as references.")

    threshold = policy.gates.private
    # The attack with the highest upper end must clear the bar too, should that be another one.
    strongest = max(attacks, key=lambda attack: attack.auc.estimate or 0).auc.model_copy(
        update={end: max(getattr(a.auc, end) for a in attacks) for end in ("low", "high")}
    )
    stored = stored_rows(subject)
    status = "fail" if stored else statistics.status(strongest, threshold)
    needed = statistics.patients_needed(strongest, threshold, len(outside))
    return Private(
        **strongest.model_dump(),
        status=status,
        threshold=threshold,
        patients=len(outside),
        patients_needed=needed if status == "inconclusive" else None,
        meaning=_meaning(status, strongest.estimate or 0, stored),
        notes=(*notes, *settling(status, needed)),
        members=len(inside),
        attacks=tuple(attacks),
        reference_models=len(references),
        reference_kind=kind,
        stored_rows=max(stored.values(), default=0),
        stored_in=tuple(sorted(stored)),
    )


def _meaning(status: str, area: float, stored: dict[str, int]) -> str:
    if stored:
        count = f"{max(stored.values()):,} " if any(stored.values()) else ""
        return (
            f"The model holds the records of {count}training patients ({listed(sorted(stored))}), "
            "so whoever has its file has their data."
        )
    lead = {
        "pass": "It gives little away about who trained it",
        "fail": "It gives away who trained it",
        "inconclusive": "It may or may not give away who trained it",
    }[status]
    return (
        f"{lead}: shown one training patient and one stranger, an attacker picks the right one "
        f"{area:.0%} of the time, where guessing gives 50%."
    )


def _confidence(risk: Floats, pool: Patients) -> Floats:
    """The probability given to the true label. It orders records as their loss does."""
    return np.where(pool.y == 1, risk, 1 - risk).clip(1e-12, 1)


def _attack(name: Literal["loss", "rmia"], score: Floats, is_member: Flags) -> MembershipAttack:
    score = score.round(9)  # Rounding error must not break ties.
    members, outsiders = score[is_member], score[~is_member]
    caught, allowed = statistics.true_positive_rate(members, outsiders, LOW_FPR)
    fpr, tpr, _ = roc_curve(is_member, score, drop_intermediate=False)
    marks = np.geomspace(1 / len(outsiders), 1, 60)
    kept = np.unique(np.searchsorted(fpr, marks * (1 + 1e-9), side="right") - 1)
    return MembershipAttack(
        name=name,
        auc=statistics.auc(members, outsiders),
        tpr_at_1pct_fpr=caught,
        false_positives=allowed,
        roc=tuple((round(float(fpr[k]), 6), round(float(tpr[k]), 6)) for k in kept),
    )


def _halves(pool: Patients, count: int, generator: np.random.Generator) -> Flags:
    """Each reference model's rows: half of each class, in pairs that cover the pool once."""
    halves = np.zeros((count, len(pool)), dtype=bool)
    for pair in range(0, count, 2):
        order = np.lexsort((generator.random(len(pool)), pool.y))
        halves[pair, order[::2]] = True
        halves[pair + 1] = ~halves[pair]
    return halves


def _references(
    subject: Subject,
    pool: Patients,
    halves: Flags,
    seed: int,
    jobs: int,
    report: Callable[[str], None],
) -> tuple[Literal["refitted", "stand_in", "none"], Floats]:
    """The risk that each reference model gives to each row of the pool."""
    model = subject.model
    try:
        classes = np.asarray(getattr(model.estimator, "classes_", (0, 1)))
        labels = classes[pool.y if model.positive else 1 - pool.y]
        recipe = replace(model, estimator=_recipe(model))
        return "refitted", _fit_all(recipe, pool.x, labels, halves, seed, jobs, report)
    except _CannotRefit:
        pass
    x = design(pool.x, subject.numeric)
    columns = tuple(replace(subject.columns[0], levels=None) for _ in range(x.shape[1]))
    stand_in = Classifier(HistGradientBoostingClassifier(early_stopping=False), columns)
    try:
        return "stand_in", _fit_all(stand_in, x, pool.y, halves, seed, jobs, report)
    except _CannotRefit:  # Too few patients of one class.
        return "none", np.empty((0, len(pool)))


def _recipe(model: Classifier) -> Any:
    """An unfitted copy. A search is replaced by what it chose, and frozen steps are thawed."""
    if not model.has_recipe:
        raise _CannotRefit
    try:
        steps = [clone(step) for step in steps_of(model.estimator)]
        recipe = Pipeline([(f"step{k}", step) for k, step in enumerate(steps)])
        settings = recipe.get_params().values()
    except Exception as error:
        raise _CannotRefit from error
    if any(isinstance(value, FrozenEstimator) for value in settings):
        raise _CannotRefit  # A copy would keep what the audited model learned, and hide it.
    return recipe


def _fit_all(
    recipe: Classifier,
    x: Floats,
    labels: Any,
    halves: Flags,
    seed: int,
    jobs: int,
    report: Callable[[str], None],
) -> Floats:
    report(f"Training {len(halves)} reference models")
    began = time.perf_counter()
    risks = [_fit_one(recipe, x, labels, halves[0], seed)]
    slow = time.perf_counter() - began > WORTH_A_PROCESS
    others = joblib.Parallel(
        n_jobs=min(jobs, joblib.effective_n_jobs(-1)),
        prefer="processes" if slow else "threads",
        return_as="generator_unordered",
    )(
        joblib.delayed(_numbered)(k, recipe, x, labels, halves[k], (seed + k) % 2**31)
        for k in range(1, len(halves))
    )
    done = {}
    for k, risk in others:
        report("")
        done[k] = risk
    return np.array(risks + [done[k] for k in sorted(done)])


def _numbered(k: int, *arguments: Any) -> tuple[int, Floats]:
    return k, _fit_one(*arguments)


@quiet()
def _fit_one(recipe: Classifier, x: Floats, labels: Any, rows: Flags, seed: int) -> Floats:
    estimator = clone(recipe.estimator)
    fixed = {"random_state": seed, "n_jobs": 1, "verbose": False, "early_stopping_rounds": None}
    settings = {
        name: fixed[last]
        for name in estimator.get_params()
        if (last := name.rpartition("__")[2]) in fixed
    }
    for name, part in estimator.get_params().items():
        if type(part).__name__ == "LGBMClassifier":
            settings[f"{name}__verbose"] = -1
    try:
        estimator.set_params(**settings).fit(recipe.inputs(x[rows]), labels[rows])
    except Exception as error:  # Such as a step that needs arguments that only the user knows.
        raise _CannotRefit from error
    try:
        return replace(recipe, estimator=estimator).risk(x)
    except BadInput as error:  # Such as a rare category that this half lacks.
        raise _CannotRefit from error
