import numpy as np
import pytest
import skops.io
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from support.audits import Opaque, fitted, separated, stage, subject_of
from wardround.audit.threats.poisoning import Poisoner, fewest_flips

TABLE = separated(600, gap=1)
LINEAR = fitted(LogisticRegression(), TABLE)


def test_a_linear_model_is_copied_exactly_within_the_queries_that_are_reported():
    asked = []

    class Counted:
        def predict_proba(self, rows):
            asked.append(len(rows))
            return LINEAR.predict_proba(rows)

    subject = subject_of(Counted(), TABLE)
    asked.clear()
    found = stage(subject, "extraction", {"threats": {"queries": [20, 60]}})
    assert [(copy.queries, copy.agreement.estimate) for copy in found.copies] == [(20, 1), (60, 1)]
    assert found.constant_agreement.estimate < 0.6
    assert found.transferred.count == found.transferred.total > 10
    assert sum(asked) == 60 + len(subject.test) + found.transferred.total


def test_a_copy_of_noise_agrees_no_better_than_chance():
    class Noise:
        def predict_proba(self, rows):
            return (rows["urea"] * 1e6) % 1

    found = stage(subject_of(Noise(), TABLE), "extraction", {"threats": {"queries": [200]}})
    assert found.copies[0].agreement.low < 0.5


@pytest.mark.parametrize(
    "model", [LINEAR, fitted(DecisionTreeClassifier(min_samples_leaf=9, random_state=42), TABLE)]
)
def test_the_chosen_flips_really_clear_the_patient_and_random_ones_do_not(model):
    subject = subject_of(model, TABLE)
    found, patient = stage(subject, "poisoning"), TABLE.iloc[480:, :-1]
    assert model.predict(patient)[found.row] == TABLE["died"][480 + found.row] == 1
    flipped = Poisoner(subject, 42).most_telling(subject.test.x[[found.row]])[: found.flips]
    labels = TABLE["died"][:480] ^ np.isin(np.arange(480), flipped)
    poisoned = type(model)(**model.get_params()).fit(TABLE.iloc[:480, :-1], labels)
    assert poisoned.predict(patient)[found.row] == 0 and found.random_cleared.count == 0


def test_the_search_for_the_fewest_flips_reports_only_what_it_saw():
    assert fewest_flips(lambda rows: len(rows) >= 37, np.arange(1000), 30) == (37, 36)
    assert fewest_flips(lambda rows: False, np.arange(1000), 6)[0] is None


def test_a_model_that_cannot_be_refitted_says_so():
    found = stage(subject_of(Opaque(LINEAR), TABLE), "poisoning")
    assert found.flips is None and found.meaning.startswith("Not tried")


@pytest.mark.slow
def test_audits_are_compared_patient_by_patient_in_any_order_of_rows(cli, tmp_path):
    weak = LogisticRegression().fit(TABLE[["urea"]][:300], TABLE["died"][:300])
    test, runs = TABLE[300:], []
    TABLE[:300].to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "p.toml").write_text(
        "[threats]\nqueries = []\nrefits = 0\n[privacy]\nreference_models = 2"
    )
    for model, rows in ((weak, test), (LINEAR, test.sample(frac=1, random_state=0))):
        skops.io.dump(model, tmp_path / "m.skops")
        rows.to_csv(tmp_path / "test.csv", index=False)
        files = {
            "--model": "m.skops",
            "--train": "train.csv",
            "--test": "test.csv",
            "--policy": "p.toml",
        }
        words = [word for flag, name in files.items() for word in (flag, tmp_path / name)]
        runs.append(cli("audit", *words, "--json").json["run"])

    (pair,) = cli("compare", *runs, "--json").json["pairs"]
    area, caught = pair["differences"][:2]
    before, after = (
        weak.predict_proba(test[["urea"]])[:, 1],
        LINEAR.predict_proba(test.iloc[:, :-1])[:, 1],
    )
    assert pair["shared"] == 300 and area["p_holm"] < 0.01
    assert [area["first"], area["second"]] == pytest.approx(
        [roc_auc_score(test["died"], r) for r in (before, after)]
    )
    gained, lost = (
        ((a > 0.5) & (b <= 0.5))[test["died"] == 1].sum()
        for a, b in ((after, before), (before, after))
    )
    assert caught["p"] == pytest.approx(binomtest(gained, gained + lost).pvalue)
    assert "second is better" in cli("compare", *runs).stdout

    assert "only the gates are compared" in cli("compare", runs[0], "example-audit-hardened").stdout
    assert (
        cli("compare", runs[0], runs[0]).status
        == cli("compare", runs[0], "paper-eniolade-2026").status
        == 2
    )
