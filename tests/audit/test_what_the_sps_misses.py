"""Models that the SPS praises or misjudges, and what the strict audit says of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from support.audits import fitted, separated, stage, subject_of
from wardround.audit.api import audit_model
from wardround.audit.subject import cohort
from wardround.audit.subject.variants import icu_subject, load_variant


def wdbc(unit=1.0, noise=0.0):
    subject = load_variant("baseline")
    table = pd.concat(
        [subject.table(subject.train), subject.table(subject.test)], ignore_index=True
    )
    flipped = np.random.default_rng(0).random(len(table)) < noise
    return (table.iloc[:, :-1] * unit).assign(malignant=table["malignant"] ^ flipped)


def statuses(result):
    return {name: gate["status"] for name, gate in result["strict"]["gates"].items()}


@pytest.mark.slow
def test_a_constant_model_scores_100_and_fails_as_useless():
    table = wdbc()
    constant = DummyClassifier().fit(table.iloc[455:, :-1], table.iloc[455:, -1])
    result = audit_model(constant, table)
    assert (result["sps"], result["verdict"]) == (100, "PRODUCTION")
    assert result["strict"]["verdict"] == statuses(result)["useful"] == "fail"
    assert result["contradiction"].startswith("The SPS rates this model PRODUCTION, but it fails")
    assert statuses(result)["robust"] != "pass"  # "Everyone survives" cannot be broken.
    assert result["strict"]["gates"]["useful"]["sensitivity"]["count"] == 0


def test_the_hardened_model_reads_its_label_from_the_attack():
    check = stage(load_variant("hardened"), "sps_check")
    assert (check.rows, check.after_step, check.after_reversed_step) == (114, 114, 0)
    assert check.label_leaking and len(check.warnings) == 2
    assert check.impossible_rows == 114


def test_an_ordinary_model_is_not_accused_of_that():
    assert stage(load_variant("baseline"), "sps_check").warnings == ()


@pytest.mark.slow
def test_the_same_recipe_leaks_the_label_on_real_icu_stays(shared_file):
    stays = pd.read_csv(shared_file("data/physionet2012_first24h.csv"))
    names = ["heart_rate", "gcs", "bun", "sbp", "dbp", "temperature_c", "age", "male"]
    stays = stays[["record_id", *names, "died_in_hospital"]].dropna()[:5000]
    stays.columns = ["subject_id", *cohort.FEATURES, cohort.LABEL]
    stays["split"] = np.where(np.arange(len(stays)) < 4000, "train", "test")
    check = stage(icu_subject("mimic_hardened", stays), "sps_check", {"evasion": {"rounds": 1}})
    assert check.label_leaking
    assert check.auroc_reversed_step < 0.2 < 0.65 < check.auroc_clean < 0.95 < check.auroc_step


@pytest.mark.slow
def test_units_move_the_sps_and_leave_the_strict_result_alone():
    results = []
    for unit in (0.001, 1, 1000):
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        results.append(audit_model(fitted(model, wdbc(unit)), wdbc(unit)))
    assert results[0]["sps"] < 40 and results[1]["sps"] == 56.84 and results[2]["sps"] > 90
    assert results[0]["strict"] == results[1]["strict"] == results[2]["strict"]


@pytest.mark.slow
def test_units_leave_whole_numbers_and_boosted_trees_alone_too():
    table = separated(300, gap=1).assign(urea=lambda t: (4 * t["urea"]).round())
    evasions = []
    for unit in (0.001, 1, 1000):
        scaled = (table.iloc[:, :-1] * unit).assign(died=table["died"])
        model = fitted(make_pipeline(StandardScaler(), XGBClassifier(n_estimators=20)), scaled)
        evasions.append(stage(subject_of(model, scaled), "robust").evasion)
    assert evasions[0] == evasions[1] == evasions[2]


@pytest.mark.slow
def test_one_nearest_neighbour_is_caught_twice():
    table = wdbc(noise=0.2)
    subject = subject_of(
        fitted(make_pipeline(StandardScaler(), KNeighborsClassifier(1)), table), table
    )
    private = stage(subject, "private")
    assert stage(subject, "sps").components.mi > 0.95
    assert (private.status, private.stored_rows) == ("fail", 455)
    assert private.estimate > 0.7


@pytest.mark.slow
def test_an_unpruned_forest_gives_away_its_training_patients():
    table = wdbc(noise=0.2)
    subject = subject_of(fitted(RandomForestClassifier(60, random_state=0), table), table)
    private = stage(subject, "private")
    loss, rmia = private.attacks
    assert stage(subject, "sps").components.mi > 0.7
    assert (private.status, private.reference_kind, private.stored_rows) == ("fail", "refitted", 0)
    assert rmia.auc.estimate > max(0.9, loss.auc.estimate)
    assert rmia.tpr_at_1pct_fpr.estimate > 0.25


@pytest.mark.slow
def test_a_sound_model_on_well_separated_data_passes_every_gate():
    table = separated(2000)
    result = audit_model(fitted(LogisticRegression(), table), table, train_rows=1600)
    assert set(statuses(result).values()) == {"pass"} and result["strict"]["verdict"] == "pass"
    assert result["strict"]["gates"]["robust"]["proved"]


def test_overconfident_risks_fail_the_calibration_gate():
    table = separated(5000, gap=0.7)
    subject = subject_of(fitted(LogisticRegression(), table), table)
    assert stage(subject, "calibrated").slope.estimate == pytest.approx(1, abs=0.2)
    subject.model.estimator.coef_ *= 4
    subject.model.estimator.intercept_ *= 4
    gate = stage(subject, "calibrated")
    assert gate.status == "fail"
    assert gate.slope.low < 0.25 < gate.slope.high


@pytest.mark.slow
@pytest.mark.parametrize("positives", [(5, 20, 55), (5, 20, 40)])
def test_sixty_rows_with_three_positives_are_inconclusive_and_repeatable(positives):
    table = separated(60, gap=0).assign(died=np.isin(np.arange(60), positives).astype(int))
    table["lactate"] += 3 * table["died"]
    model = fitted(LogisticRegression(), table)
    first, second = (audit_model(model, table, seed=7) for _ in range(2))
    assert first == second
    assert set(statuses(first).values()) == {"inconclusive"}
