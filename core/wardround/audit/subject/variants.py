"""The six models of Eniolade 2026, trained here from its recipes."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wardround.audit.attacks.surrogate import risk_direction, shift
from wardround.audit.subject import (
    ICU,
    WDBC,
    Classifier,
    Feature,
    Patients,
    SpsSettings,
    Subject,
    cohort,
    libraries,
    quiet,
)
from wardround.errors import BadInput
from wardround.store.records.audit import VARIANTS

PAPER_SEED = 42
AUGMENTATION_STEP = 0.15
FOLDS = 5


def load_variant(name: str, cohort_file: Path | None = None) -> Subject:
    """`cohort_file` stands in for the user's current cohort, as a run's own copy of it does."""
    check_variant(name, cohort_file)
    if name.startswith("mimic_"):
        return icu_subject(name, cohort.load(cohort_file))
    return _wdbc_subject(name, PAPER_SEED, unit=1)


def check_variant(name: str, cohort_file: Path | None = None) -> None:
    """Raise `BadInput` unless the variant can be trained. Trains nothing."""
    if name not in VARIANTS:
        raise BadInput(f"There is no variant {name!r}; choose from {', '.join(VARIANTS)}.")
    if name.startswith("mimic_"):
        _check_size(cohort.load(cohort_file))


def feature_names(name: str) -> tuple[str, ...]:
    if name.startswith("mimic_"):
        return cohort.FEATURES
    return tuple(str(feature) for feature in load_breast_cancer().feature_names)


def fresh_variant(name: str, seed: int) -> Subject:
    """A WDBC variant whose scores are published nowhere.

    A new split alone moves the SPS by less than the benchmark's tolerance, so the units change
    too, up or down by a factor of 30 to 1,000. The SPS depends on them strongly.
    """
    if name not in VARIANTS[:3]:
        raise BadInput(f"A fresh variant is one of {', '.join(VARIANTS[:3])}, not {name!r}.")
    generator = np.random.default_rng(seed)
    unit = float(f"{10 ** (generator.choice([-1, 1]) * generator.uniform(1.5, 3)):.2g}")
    return replace(_wdbc_subject(name, seed, unit), name=f"{name}@{seed}")


def augmented(train: Patients, settings: SpsSettings) -> Patients:
    """The paper's hardening: the training rows, then each again after one FGSM step."""
    direction = risk_direction(train, np.ones(train.x.shape[1], dtype=bool), settings)
    shifted = shift(train.x, train.y, direction, AUGMENTATION_STEP)
    return Patients(np.vstack([train.x, shifted]), np.tile(train.y, 2))


@lru_cache(maxsize=6)
@quiet()
def _wdbc_subject(name: str, seed: int, unit: float) -> Subject:
    wdbc = load_breast_cancer()
    everyone = Patients(wdbc.data * unit, 1 - wdbc.target)
    rows = train_test_split(
        np.arange(len(everyone)), test_size=0.2, stratify=everyone.y, random_state=seed
    )
    train, test = (everyone.take(part) for part in rows)
    if name == "baseline":
        final = LogisticRegression(max_iter=2000, random_state=seed)
    elif name == "calibrated":
        final = _platt(RandomForestClassifier(200, random_state=seed))
    else:
        final = _boosted_trees(seed)
    seen = augmented(train, WDBC) if name == "hardened" else train
    estimator = make_pipeline(StandardScaler(), final).fit(seen.x, seen.y)
    model = Classifier(estimator, tuple(Feature(feature) for feature in feature_names(name)))
    return Subject(name, model, train, test, "malignant", ("benign", "malignant"))


@quiet()
def icu_subject(name: str, stays: pd.DataFrame) -> Subject:
    raw = stays[list(cohort.FEATURES)].to_numpy(dtype=float)
    part = stays["split"].to_numpy()
    scaler = StandardScaler().fit(raw[part == "train"])
    everyone = Patients(
        scaler.transform(raw),
        stays[cohort.LABEL].to_numpy(dtype=np.int64),
        stays["subject_id"].to_numpy(dtype=np.int64),
    )
    train, test = everyone.take(part == "train"), everyone.take(part == "test")
    if name == "mimic_baseline":
        estimator = LogisticRegression(max_iter=2000, class_weight="balanced")
    else:
        estimator = _platt(_boosted_trees(PAPER_SEED))
    seen = augmented(train, ICU) if name == "mimic_hardened" else train
    estimator.fit(seen.x, seen.y)
    model = Classifier(estimator, tuple(Feature(feature) for feature in cohort.FEATURES))
    notes = cohort.differences_from_paper(stays)
    classes = ("survived", "died")
    return Subject(name, model, train, test, cohort.LABEL, classes, ICU, notes, scaler)


def _check_size(stays: pd.DataFrame) -> None:
    outcomes = stays.loc[stays["split"] == "train", cohort.LABEL]
    rarer = int(min(outcomes.sum(), (1 - outcomes).sum()))
    if rarer < FOLDS or not (stays["split"] == "test").any():
        raise BadInput(
            f"The ICU cohort has {len(stays):,} stays, and {rarer} training stays with the rarer "
            "outcome, which is too few to train on; build it from the whole of MIMIC-IV."
        )


def _platt(estimator: Any) -> CalibratedClassifierCV:
    return CalibratedClassifierCV(estimator, method="sigmoid", cv=FOLDS)


def _boosted_trees(seed: int) -> Any:
    return libraries.load("xgboost").XGBClassifier(
        n_estimators=300,
        max_depth=4,
        learning_rate=0.05,
        subsample=0.8,
        colsample_bytree=0.8,
        reg_alpha=0.1,
        random_state=seed,
        n_jobs=1,  # Threads only slow tables of this size, badly so on a busy machine.
    )
