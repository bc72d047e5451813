from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from xgboost import XGBClassifier

from support.audits import (
    Opaque,
    changed_record,
    fitted,
    separated,
    stage,
    subject_of,
    ward,
    with_encoder,
)
from wardround.audit.attacks.constraints import Box, Constraints, infer_rules
from wardround.audit.attacks.evasion import EvasionAttack
from wardround.audit.attacks.exact import solver_for
from wardround.audit.attacks.label_only import hop_skip_jump
from wardround.audit.subject.variants import load_variant
from wardround.store.records.audit import EvasionPolicy, Policy

BUDGETS = (0.1, 0.25, 0.5)
BOOSTED = {
    "xgboost": lambda: XGBClassifier(n_estimators=25, max_depth=3, enable_categorical=True),
    "lightgbm": lambda: LGBMClassifier(n_estimators=25, verbose=-1, min_data_per_group=5),
    "histogram": lambda: HistGradientBoostingClassifier(max_iter=25, max_depth=3),
    "classic": lambda: with_encoder(GradientBoostingClassifier(n_estimators=25)),
}


def attacker_for(subject, widest=0.5, **settings):
    constraints = Constraints.of(infer_rules(subject, Policy()), subject)
    return EvasionAttack(
        subject, subject.test, constraints, widest, EvasionPolicy(**settings), 42, lambda: None
    )


def still_right(attacker):
    counts, outcome = [], None
    for budget in BUDGETS:
        outcome = attacker.attack(budget, outcome)
        counts.append(int((attacker.right & ~outcome.broken).sum()))
    return counts


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "method", "clean", "expected"),
    [
        ("baseline", "exact_linear", 110, [103, 82, 35]),
        ("hardened", "exact_trees", 109, [103, 91, 45]),
    ],
)
def test_exact_attacks_equal_the_reference_table(name, method, clean, expected):
    if name == "hardened" and stage(load_variant(name), "sps").sps != 91.68:
        pytest.skip("XGBoost grows other trees on this platform than those of the reference")
    robust = stage(load_variant(name), "robust")
    assert (robust.method, robust.evasion[0].clean) == (method, clean)
    assert [row.correct for row in robust.evasion] == expected
    assert [row.proved for row in robust.evasion] == expected


@pytest.mark.slow
def test_the_search_is_no_weaker_than_the_reference_on_a_forest():
    attacker = attacker_for(load_variant("calibrated"))
    assert (attacker.method, attacker.right.sum()) == ("search", 111)
    assert (np.array(still_right(attacker)) <= [104, 95, 67]).all()


def test_the_search_alone_finds_the_linear_optimum():
    subject = load_variant("baseline")
    hidden = replace(
        subject, model=replace(subject.model, estimator=Opaque(subject.model.estimator))
    )
    robust = stage(hidden, "robust")
    assert [(row.correct, row.proved) for row in robust.evasion] == [(103, 0), (82, 0), (35, 0)]
    assert not robust.proved and "only searched" in robust.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("library", BOOSTED)
def test_the_program_agrees_with_trying_every_record(library):
    table = ward(500).round({"heart rate": 0, "lactate": 0}).astype({"unit": "category"})
    subject = subject_of(fitted(BOOSTED[library](), table), table)
    attacker = attacker_for(subject)
    assert attacker.method == "exact_trees"
    x, y = subject.test.x[attacker.right], subject.test.y[attacker.right]
    box = attacker.constraints.box(x, 0.5)

    everything = [
        list(
            product(
                *(np.arange(a, b + 0.5) if a < b else [a] for a, b in zip(low, high, strict=True))
            )
        )
        for low, high in zip(box.low, box.high, strict=True)
    ]
    owner = np.repeat(np.arange(len(x)), [len(records) for records in everything])
    wrong = subject.model.decide(np.vstack(everything)) != y[owner]
    breakable = np.bincount(owner, wrong) > 0

    found, proved = attacker.solver.worst(box, y, lambda: None)
    assert 5 < breakable.sum() < len(x) - 5
    assert (proved == ~breakable).all()
    assert ((subject.model.decide(found) != y) == breakable).all() and box.holds(found).all()


@pytest.mark.slow
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "histogram", "classic"])
def test_the_proof_agrees_with_the_model_at_a_split_and_a_step_either_side(library, scaled):
    values = np.random.default_rng(0).uniform(36, 40, 400)
    table = pd.DataFrame({"temperature": values, "died": (values > 38.1).astype(int)})
    trees = (
        GradientBoostingClassifier(n_estimators=10) if library == "classic" else BOOSTED[library]()
    )
    model = subject_of(
        fitted(make_pipeline(*[StandardScaler()] * scaled, trees), table), table
    ).model
    low, high = 37.0, 39.0
    while np.nextafter(low, high) < high:
        middle = (low + high) / 2
        low, high = (low, middle) if model.decide(np.array([[middle]]))[0] else (middle, high)
    single = np.float32(high)
    edges = np.array([low, high, np.nextafter(single, 0), single, np.nextafter(single, 99)], float)[
        :, None
    ]

    for label, start in ((0, 37.0), (1, 39.0)):
        x, y = np.full_like(edges, start), np.full(len(edges), label)
        box = Box(x, np.minimum(x, edges), np.maximum(x, edges), np.zeros(1))
        found, proved = solver_for(model, box, 60).worst(box, y, lambda: None)
        flips = model.decide(edges) != label
        assert flips.any() and (proved == ~flips).all()
        assert ((model.decide(found) != label) == flips).all()


@pytest.mark.slow
def test_a_patient_who_runs_out_of_time_is_not_called_proved():
    attacker = attacker_for(load_variant("hardened"), seconds=1e-9, rounds=1)
    outcome = attacker.attack(0.5)
    assert (attacker.right & ~outcome.broken & ~outcome.proved).any()


@pytest.mark.parametrize("mixing", [PCA(2), PolynomialFeatures(2)])
def test_nothing_is_proved_through_a_step_that_mixes_columns(mixing):
    table = separated(300, gap=1)
    subject = subject_of(fitted(make_pipeline(mixing, LogisticRegression()), table), table)
    assert attacker_for(subject).method == "search"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    ("final", "method"),
    [
        (LogisticRegression(), "exact_linear"),
        (XGBClassifier(n_estimators=20), "exact_trees"),
        (RandomForestClassifier(10, random_state=0), "search"),
        (MLPClassifier((8,), learning_rate_init=0.05, max_iter=60, random_state=0), "search"),
    ],
)
def test_every_example_keeps_its_constraints_and_flips_the_real_model(final, method):
    table = ward(gaps=False)
    table = pd.get_dummies(table.iloc[:, :-1], dtype=int).assign(died=table["died"])
    model = fitted(make_pipeline(StandardScaler(), final), table)
    policy = {"evasion": {"budgets": [1.0], "gate_budget": 1.0}}
    robust = stage(subject_of(model, table), "robust", policy)
    assert robust.method == method and len(robust.examples) >= 20
    after = pd.DataFrame(map(changed_record, robust.examples))
    before = table.iloc[[320 + example.row for example in robust.examples]].reset_index(drop=True)

    assert (model.predict(before.iloc[:, :-1]) == before["died"]).all()
    assert (model.predict(after) != before["died"]).all()
    fixed = ["age", "male", "unit_cardiac", "unit_medical", "unit_surgical"]
    assert (after[fixed] == before[fixed]).all(axis=None)
    assert (after["gcs"] % 1 == 0).all() and (after["gcs"] != before["gcs"]).any()
    for name in ("gcs", "heart rate", "lactate"):
        assert after[name].between(table[name].min(), table[name].max()).all()
        assert ((after[name] - before[name]).abs() <= table[name][:320].std(ddof=0) + 1e-9).all()


@pytest.mark.slow
def test_a_policy_sets_budgets_in_clinical_units_and_frees_a_category():
    table = ward()
    model = fitted(with_encoder(LogisticRegression()), table)
    columns = {
        "Heart_Rate": {"budget": 5, "high": 100, "unit": "bpm"},
        "lactate": {"frozen": True},
        "unit": {"frozen": False},
    }
    policy = {"evasion": {"budgets": [0.1]}, "columns": columns}
    robust = stage(subject_of(model, table), "robust", policy)
    changes = pd.DataFrame(c.model_dump() for e in robust.examples for c in e.changes)
    assert set(changes["column"]) == {"heart rate", "unit"}
    pulse = changes[changes["column"] == "heart rate"]
    assert 2 < (pulse["after"] - pulse["before"]).abs().max() <= 5 + 1e-9
    assert (pulse["after"] <= np.maximum(100, pulse["before"])).all()

    test = table[320:]
    broken = np.zeros(len(test), dtype=bool)
    rate = test["heart rate"]
    ends = (
        np.maximum(rate - 5, table["heart rate"].min()),
        np.maximum(rate, np.minimum(rate + 5, 100)),
    )
    for end, unit in product(ends, table["unit"].unique()):
        broken |= model.predict(test.assign(**{"heart rate": end, "unit": unit})) != test["died"]
    assert robust.evasion[0].correct == robust.evasion[0].proved == (~broken).sum()


@pytest.mark.slow
def test_a_one_hot_group_that_may_change_stays_one_hot():
    table = ward(gaps=False)
    table = pd.get_dummies(table.iloc[:, :-1], dtype=int).assign(died=table["died"])
    subject = subject_of(
        fitted(make_pipeline(StandardScaler(), LogisticRegression()), table), table
    )
    robust = stage(subject, "robust", {"columns": {"unit_medical": {"frozen": False}}})
    after = pd.DataFrame(map(changed_record, robust.examples)).filter(like="unit_")
    assert any(c.column.startswith("unit_") for e in robust.examples for c in e.changes)
    assert after.isin([0, 1]).all(axis=None) and (after.sum(axis=1) == 1).all()


def test_a_budget_that_moves_nothing_is_not_a_pass():
    table = separated(2000, gap=3).round()
    robust = stage(subject_of(fitted(LogisticRegression(), table), table), "robust")
    assert robust.status == "inconclusive" and "nothing was tested" in robust.meaning


def test_the_label_only_attack_comes_within_5_percent_of_the_linear_optimum():
    generator = np.random.default_rng(0)
    normal = generator.normal(size=30)
    origin = generator.normal(size=(50, 30))
    side = origin @ normal > 0
    start = np.where(side[:, None], origin[~side][0], origin[side][0])
    asked = []

    def flipped(points):
        asked.append(len(points))
        return (points @ normal > 0) != side

    crossing = hop_skip_jump(flipped, origin, start, np.ones(origin.shape, bool), 2400, generator)
    ratio = (
        np.linalg.norm(crossing.points - origin, axis=1)
        * np.linalg.norm(normal)
        / np.abs(origin @ normal)
    )
    assert crossing.queries == sum(asked) <= 2400 and len(asked) < 150
    assert ratio.min() >= 1 and np.median(ratio) < 1.05
