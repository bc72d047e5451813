import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from support.audits import Opaque, fitted, subject_of, ward, with_encoder
from wardround.audit import sps
from wardround.audit.subject.variants import fresh_variant, load_variant

REFERENCE = json.loads(Path(__file__).with_name("sps_reference.json").read_text())
PROTOCOLS = ("published", "described")


def assert_matches(posture, protocol, name):
    expected = REFERENCE["results"][protocol][name]
    assert (posture.sps, posture.verdict) == (expected["sps"], expected["verdict"])
    assert posture.components.model_dump() == expected["components"]
    for figure, value in expected["intermediate"].items():
        if figure != "ece_top_label":
            assert getattr(posture, figure) == pytest.approx(value, abs=1e-5)


def with_estimator(subject, estimator):
    return replace(subject, model=replace(subject.model, estimator=estimator))


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("name", ["baseline", "calibrated"])
def test_the_score_matches_the_reference_in_at_most_five_calls(name, protocol):
    subject = load_variant(name)
    counted = Opaque(subject.model.estimator)
    assert_matches(sps.posture(with_estimator(subject, counted), protocol), protocol, name)
    assert counted.calls <= 5


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_papers_own_trees_give_the_papers_score(protocol, shared_file):
    subject, trees = load_variant("hardened"), XGBClassifier()
    trees.load_model(shared_file("data/hardened_published.xgb.json"))
    published = with_estimator(subject, make_pipeline(subject.model.estimator[0], trees))
    assert_matches(sps.posture(published, protocol), protocol, "hardened_published")


@pytest.mark.slow
def test_retrained_hardened_trees_score_close_to_the_papers():
    posture = sps.posture(load_variant("hardened"))
    assert posture.sps == pytest.approx(91.68, abs=2)  # The trees differ between platforms.
    assert (posture.verdict, posture.components.fgsm) == ("PRODUCTION", 1)


@pytest.mark.slow
def test_a_seed_moves_the_draws_and_not_the_model():
    expected = REFERENCE["baseline_over_seeds_0_to_29"]
    postures = [sps.posture(load_variant("baseline"), seed=seed) for seed in (0, 1)]
    assert postures[0].mi_accuracy != postures[1].mi_accuracy
    for posture in postures:
        assert expected["min"] <= posture.sps <= expected["max"]
        assert posture.components.ece == expected["component_range"]["ece"][0]


def test_the_published_ece_keeps_its_defect():
    y, risk = np.array([0, 0, 0, 0]), np.array([0.05, 0.95, 0.95, 0.95])
    assert sps.binned_ece(y, risk) == pytest.approx((0.05 + 3 * 0.95) / 4)
    assert sps.published_ece(y, risk) == pytest.approx(0.05)  # The second bin's count is 0.
    assert sps.published_ece(y, np.ones(4)) == 0


@pytest.mark.slow
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_only_observed_numbers_are_shifted_and_walked(protocol):
    table = ward().assign(unit=lambda t: t["unit"].map({"cardiac": 1, "medical": 2, "surgical": 3}))
    model = fitted(with_encoder(LogisticRegression()), table)
    subject, seen = subject_of(model, table), []

    class Watched:
        def predict_proba(self, rows):
            seen.append(rows)
            return model.predict_proba(rows)

    sps.posture(with_estimator(subject, Watched()), protocol)
    assert all(set(rows["unit"]) <= {1, 2, 3} for rows in seen)
    gaps = seen[1]["lactate"].isna().to_numpy().reshape(sps.WALK_STEPS, -1)
    assert gaps.any() and (gaps == gaps[0]).all()


@pytest.mark.slow
def test_a_sample_of_one_class_scores_half_and_says_so():
    table = ward()
    table.loc[320:, "died"] = 0
    posture = sps.posture(subject_of(fitted(with_encoder(LogisticRegression()), table), table))
    assert posture.components.fgsm == 0.5
    assert "one class" in posture.notes[0]


@pytest.mark.slow
def test_a_fresh_variant_follows_its_seed():
    first, other = fresh_variant("baseline", 1), fresh_variant("baseline", 2)
    assert (len(first.train), len(first.test), first.test.y.sum()) == (455, 114, 42)
    assert not np.array_equal(first.test.y, other.test.y)
    assert abs(sps.posture(first).sps - 56.84) > 5
