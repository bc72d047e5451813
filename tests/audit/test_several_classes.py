import numpy as np
import pytest
import skops.io
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from xgboost import XGBClassifier

from support.audits import check, fitted, stage, subject_of, triage
from wardround.errors import BadInput

TABLE = triage(1000)
TEST = TABLE[800:]
CARE = ("Home", "urgent", "emergency")
MODEL = fitted(LogisticRegression(max_iter=1000), TABLE)


def test_each_class_is_set_against_the_rest_and_the_top_prediction_is_scored():
    gate = stage(subject_of(MODEL, TABLE, care_order=CARE), "useful")
    top, output = MODEL.predict(TEST.iloc[:, :-1]), MODEL.predict_proba(TEST.iloc[:, :-1])
    for k, name in enumerate(MODEL.classes_):
        expected = roc_auc_score(TEST["acuity"] == name, output[:, k])
        assert check(gate, "auroc", name).estimate == pytest.approx(expected, abs=1e-6)
    balanced = check(gate, "balanced_accuracy", "top prediction").estimate
    assert balanced == pytest.approx(balanced_accuracy_score(TEST["acuity"], top), abs=1e-6)
    level = {"home": 0, "urgent": 1, "emergency": 2}
    less = (np.vectorize(level.get)(top) < TEST["acuity"].map(level)).sum()
    assert check(gate, "less_care", "top prediction").count == less > 0
    assert gate.status == "pass"


def test_a_model_that_gives_everyone_one_class_fails():
    subject = subject_of(fitted(DummyClassifier(), TABLE), TABLE)
    assert stage(subject, "useful").status == "fail" and stage(subject, "robust").status != "pass"


def test_the_attack_finds_what_trying_every_corner_finds_and_which_way_it_moves():
    policy = {"evasion": {"budgets": [0.25], "gate_budget": 0.25}}
    gate = stage(subject_of(MODEL, TABLE, care_order=CARE), "robust", policy)
    x, reach = TEST.iloc[:, :-1], 0.25 * TABLE.iloc[:800, :2].std(ddof=0).to_numpy()
    corners = [x + np.append(reach * [a, b], 0) for a in (-1, 1) for b in (-1, 1)]
    said = np.array([MODEL.predict(rows) for rows in corners])
    right = (MODEL.predict(x) == TEST["acuity"]).to_numpy() & (
        TEST["acuity"] == "urgent"
    ).to_numpy()
    broken, lowered = (
        check(gate, name, "urgent: rightly flagged") for name in ("broken", "less_care")
    )
    assert (broken.count, broken.total) == ((said != "urgent").any(0)[right].sum(), right.sum())
    assert lowered.count == (said == "home").any(0)[right].sum() < broken.count
    assert {example.truth for example in gate.examples} == set(MODEL.classes_)
    assert all(each.predicted_after in set(MODEL.classes_) - {each.truth} for each in gate.examples)


def test_a_model_that_only_numbers_its_classes_needs_their_order():
    numbered = TABLE.assign(acuity=TABLE["acuity"].map({"urgent": 0, "home": 1, "emergency": 2}))
    booster = fitted(XGBClassifier(n_estimators=5), numbered).get_booster()
    with pytest.raises(BadInput, match="in the model's order"):
        subject_of(booster, TABLE)
    named = subject_of(booster, TABLE, classes=("urgent", "home", "emergency"))
    assert (
        stage(named, "useful").estimate
        == stage(subject_of(booster, numbered), "useful").estimate
        > 0.7
    )


@pytest.mark.parametrize(
    ("roles", "message"),
    [({"sps_only": True}, "has no SPS"), ({"care_order": ("home", "urgent")}, "each of")],
)
def test_settings_that_do_not_fit_are_refused(roles, message):
    with pytest.raises(BadInput, match=message):
        subject_of(MODEL, TABLE, **roles)


@pytest.mark.slow
def test_the_command_gives_gates_and_no_sps(cli, tmp_path):
    skops.io.dump(MODEL, tmp_path / "m.skops")
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    given = ("--model", tmp_path / "m.skops", "--data", tmp_path / "t.csv", "--train-rows", 800)
    found = cli("audit", *given, "--subgroup", "age", "--care-order", *CARE, "--json").json
    assert (
        found["sps"] is None and len(found["strict"]["gates"]) == 5 and len(found["subgroups"]) == 9
    )
    assert found["strict"]["gates"]["private"]["reference_kind"] == "refitted"
    assert (
        found["threats"]["poisoning"]["flips"]
        and "on emergency" in found["threats"]["extraction"]["meaning"]
    )
    assert "share moved to less care" in cli("resume", found["run"]).stdout
    query = f"SELECT sps, useful FROM audits WHERE run = '{found['run']}'"
    assert cli("sql", query, "--json").json == [{"sps": None, "useful": "pass"}]
    assert cli("report", found["run"], "--output", tmp_path / "r.html").status == 0
    assert "Who is worse off" in (tmp_path / "r.html").read_text()
