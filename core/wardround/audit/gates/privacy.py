"""The private gate: can someone who has a record tell that it trained the model?"""

import time
from collections.abc import Sequence
from typing import Any, Literal

import joblib
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wardround.audit.attacks.refitting import CannotRefit, own_labels, recipe_of, refit_and_predict
from wardround.audit.attacks.surrogate import design
from wardround.audit.context import Audit
from wardround.audit.gates import checks, statistics
from wardround.audit.gates.stored import stored_rows
from wardround.audit.subject import Classifier, Feature, Flags, Floats, Patients, Subject, listed
from wardround.audit.subject.cautions import copied_rows
from wardround.audit.subject.served import ServedModel
from wardround.audit.wording import outcome_words
from wardround.store.records.audit import Check, MembershipAttack, Private, StoredEstimate

MOST_ROWS = 10_000
"""Of members, and of non-members. This many fix an AUC to within 0.01."""
LOW_FPR = 0.01
MARGIN = 0.05
WORTH_A_PROCESS = 1.0
"""Seconds for one fit. Quicker ones finish before a new process has imported its libraries."""
REMEDIES = {
    "attack_auc": "It has memorised its training patients: use stronger regularisation, larger "
    "leaves or early stopping.",
    "stored_rows": "Use a model that keeps no rows, or serve it and never share its file.",
}

ReferenceKind = Literal["refitted", "stand_in", "none"]


def private(audit: Audit) -> Private:
    subject, generator = audit.subject, np.random.default_rng(audit.seed)
    inside, outside = (
        part.take(np.sort(generator.permutation(len(part))[:MOST_ROWS]))
        for part in (subject.train.take(audit.one_row_each(subject.train)), audit.patients)
    )
    pool = inside.joined(outside)
    is_member = np.arange(len(pool)) < len(inside)
    confidence = _confidence(subject.model.by_label(pool.x), pool)
    scores: dict[Literal["loss", "rmia"], Floats] = {"loss": confidence}

    halves = _halves(pool, audit.policy.privacy.reference_models, generator)
    kind, usual = _references(audit, pool, halves, np.where(is_member, np.nan, confidence))
    notes = _limits(audit, kind)
    if kind != "none":
        # RMIA (Zarifzadeh, Liu and Shokri 2024) ranks a record by how much likelier the audited
        # model finds it than the reference models do. Half of those trained on it.
        scores["rmia"] = confidence / usual.mean(0)
        notes += _drift((usual * ~halves).sum(0) / (~halves).sum(0), is_member)
    scores = {name: score.round(9) for name, score in scores.items()}  # Rounding error breaks ties.

    def strongest(among: Flags) -> StoredEstimate:
        return _strongest(
            [statistics.auc(s[among & is_member], s[among & ~is_member]) for s in scores.values()]
        )

    # Within each class too: a common class that leaks nothing hides a rare one that leaks all.
    parts = {"": pool.y >= 0} | {
        outcome_words(subject.label, name): pool.y == k for k, name in enumerate(subject.classes)
    }
    limit = audit.policy.gates.private
    found = [
        checks.judged(
            checks.reported("attack_auc", "attack AUC", strongest(members), among),
            most=limit,
            margin=MARGIN,
            patients=len(outside),
        )
        for among, members in parts.items()
    ]
    status = checks.status_of(found)
    shown = max(found, key=lambda check: (check.status == status, check.estimate or 0))
    stored = stored_rows(subject)
    best = scores.get("rmia", scores["loss"])
    doubt = _wrong_split(subject, statistics.auc(best[is_member], best[~is_member]), limit)
    if stored:
        found.append(Check(name="stored_rows", title="training rows in the model", status="fail"))
    elif doubt:
        found.append(Check(name="split", title="training rows known", status="inconclusive"))
    by_group: dict[str, dict[str, StoredEstimate]] = {}
    for column, group, members in subject.groups_of(pool):
        by_group.setdefault(column, {})[group] = strongest(members)
    return Private(
        **checks.conclude(
            found,
            shown=shown,
            threshold=limit,
            patients=len(outside),
            meaning=_meaning(shown, stored, doubt),
            remedies=REMEDIES,
            notes=notes,
        ),
        members=len(inside),
        attacks=tuple(_attack(name, score, is_member) for name, score in scores.items()),
        reference_models=len(usual),
        reference_kind=kind,
        stored_rows=max(stored.values(), default=0),
        stored_in=tuple(sorted(stored)),
        by_group=by_group,
    )


def _strongest(areas: Sequence[StoredEstimate]) -> StoredEstimate:
    """The attack with the highest upper end must clear the bar too, should that be another one."""
    if areas[0].estimate is None:
        return StoredEstimate()
    return statistics.estimate(
        *(max(getattr(a, end) for a in areas) for end in StoredEstimate.model_fields)
    )


def _limits(audit: Audit, kind: ReferenceKind) -> list[str]:
    notes = []
    if kind == "stand_in":
        notes.append("The model cannot be refitted, so other models stood in, which may find less.")
    if isinstance(audit.subject.model.estimator, ServedModel):
        notes.append("The model is served, so its file was not searched for training rows.")
    return notes


def _drift(unseen: Floats, is_member: Flags) -> list[str]:
    drift = statistics.auc(unseen[is_member], unseen[~is_member])
    if drift.low is None or drift.low <= 0.55:
        return []
    return [
        "Models that saw neither also find the training patients easier than the test patients "
        f"(AUC {drift.estimate:.2f}), so part of this is a difference between the two groups, not "
        "memory."
    ]


def _wrong_split(subject: Subject, area: StoredEstimate, limit: float) -> str:
    """Why the test rows may have trained the model, if they may."""
    if subject.split_assumed:
        return "Nobody said which rows trained it"
    if copies := copied_rows(subject):
        return f"Of the test rows, {copies:,} are also training rows"
    if area.high is not None and area.high < 0.5 and (area.estimate or 0) < 1 - limit:
        return "It knows the test rows better than the training rows, as if the two were swapped"
    return ""


def _meaning(shown: Check, stored: dict[str, int], doubt: str) -> str:
    if stored:
        count = f"{max(stored.values()):,} " if any(stored.values()) else ""
        return (
            f"The model holds the records of {count}training patients ({listed(sorted(stored))}), "
            "so whoever has its file has their data."
        )
    if doubt and shown.status != "fail":
        return (
            f"{doubt}, so it cannot be shown to keep them private: on the wrong split, any model "
            "seems to."
        )
    if shown.estimate is None:
        return f"Too few patients are {shown.among} to set training patients against strangers."
    lead = {
        "pass": "It gives little away about who trained it",
        "fail": "It gives away who trained it",
        "inconclusive": "It may or may not give away who trained it",
    }[shown.status or "inconclusive"]
    alike = f", both {shown.among}," if shown.among else ","
    return (
        f"{lead}: shown one training patient and one stranger{alike} an attacker picks the right "
        f"one {shown.estimate:.0%} of the time, where guessing gives 50%."
    )


def _confidence(by_label: Floats, pool: Patients) -> Floats:
    """The probability given to the true label. It orders records as their loss does."""
    return by_label[np.arange(len(pool)), pool.y].clip(1e-12, 1)


def _attack(name: Literal["loss", "rmia"], score: Floats, is_member: Flags) -> MembershipAttack:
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
    audit: Audit, pool: Patients, halves: Flags, on_strangers: Floats
) -> tuple[ReferenceKind, Floats]:
    """The confidence that each reference model has in each row of the pool. `on_strangers` is the
    audited model's, with NaN for its members."""
    model = audit.subject.model
    try:
        return "refitted", _fit_all(
            audit, recipe_of(model), pool, own_labels(model, pool.y), halves
        )
    except CannotRefit:
        pass
    plain = Patients(design(pool.x, audit.subject.numeric), pool.y)
    columns = (Feature(""),) * plain.x.shape[1]
    kinds = (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        HistGradientBoostingClassifier(early_stopping=False),
    )

    def unlikeness(stand_in: Classifier) -> float:
        """On the patients whom neither it nor the audited model saw."""
        _, theirs = _fit_one(0, stand_in, plain, pool.y, halves[0], audit.seed)
        return float(np.nansum(np.abs(theirs - on_strangers)[~halves[0]]))

    try:
        stand_in = min(
            (Classifier(k, columns, outputs=model.outputs) for k in kinds), key=unlikeness
        )
        return "stand_in", _fit_all(audit, stand_in, plain, pool.y, halves)
    except CannotRefit:  # Too few patients of one class.
        return "none", np.empty((0, len(pool)))


def _fit_all(
    audit: Audit, recipe: Classifier, pool: Patients, labels: Any, halves: Flags
) -> Floats:
    audit.report(f"Training {len(halves)} reference models")
    began = time.perf_counter()
    done = dict([_fit_one(0, recipe, pool, labels, halves[0], audit.seed)])
    slow = time.perf_counter() - began > WORTH_A_PROCESS
    others = joblib.Parallel(
        n_jobs=min(audit.jobs, joblib.effective_n_jobs(-1)),
        prefer="processes" if slow else "threads",
        return_as="generator_unordered",
    )(
        joblib.delayed(_fit_one)(k, recipe, pool, labels, halves[k], audit.seed)
        for k in range(1, len(halves))
    )
    for k, confidence in others:
        audit.check()
        done[k] = confidence
    return np.array([done[k] for k in sorted(done)])


def _fit_one(
    k: int, recipe: Classifier, pool: Patients, labels: Any, rows: Flags, seed: int
) -> tuple[int, Floats]:
    output = refit_and_predict(recipe, pool.x[rows], labels[rows], pool.x, (seed + k) % 2**31)
    return k, _confidence(output, pool)
