import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from support.audits import fitted, separated, stage, subject_of
from wardround.audit.context import Audit
from wardround.audit.gates import GATES
from wardround.audit.gates.stored import stored_rows

TABLE = separated(300, gap=1)


@pytest.mark.parametrize(
    ("model", "place"),
    [
        (make_pipeline(KNNImputer(), LogisticRegression()), "KNNImputer._fit_X"),
        (CalibratedClassifierCV(make_pipeline(StandardScaler(), SVC())), "SVC.support_vectors_"),
        (make_pipeline(Nystroem(n_components=20), LogisticRegression()), "Nystroem.components_"),
        (
            VotingClassifier([("a", GaussianNB()), ("b", KNeighborsClassifier())], voting="soft"),
            "KNeighborsClassifier._fit_X",
        ),
    ],
)
def test_rows_are_found_inside_pipelines_calibrators_and_ensembles(model, place):
    assert place in stored_rows(subject_of(fitted(model, TABLE), TABLE))


@pytest.mark.parametrize("form", ["frame", "lists", "scaled"])
def test_rows_are_found_under_any_name(form):
    model = fitted(make_pipeline(StandardScaler(), LogisticRegression()), TABLE)
    rows = TABLE[:100]
    model[-1].background = {
        "frame": {"for explanations": rows},
        "lists": rows.iloc[:, :-1].to_numpy().tolist(),
        "scaled": model[0].transform(rows.iloc[:, :-1]).astype(np.float32),
    }[form]
    private = stage(subject_of(model, TABLE), "private")
    assert (private.status, private.stored_rows) == ("fail", 100)
    assert private.stored_in == ("LogisticRegression.background",)


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(5),
        HistGradientBoostingClassifier(max_iter=5),
        make_pipeline(QuantileTransformer(n_quantiles=240), GaussianNB()),
    ],
)
def test_a_model_that_keeps_no_rows_is_not_accused(model):
    assert stored_rows(subject_of(fitted(model, TABLE), TABLE)) == {}


@pytest.mark.slow
def test_a_frozen_model_is_not_its_own_reference():
    table = separated(600, gap=0.3)
    tree = fitted(DecisionTreeClassifier(random_state=0), table)
    private = stage(
        subject_of(fitted(CalibratedClassifierCV(FrozenEstimator(tree)), table), table), "private"
    )
    assert (private.reference_kind, private.status) == ("stand_in", "fail")


@pytest.mark.slow
def test_reference_models_give_the_same_result_in_parallel():
    subject = subject_of(fitted(RandomForestClassifier(5), TABLE), TABLE)
    alone, together = (GATES["private"].run(Audit(subject, jobs=jobs)) for jobs in (1, 4))
    assert alone == together and alone.reference_models == 8


def test_a_harder_test_period_is_told_apart_from_memory():
    train, test = separated(800, gap=2), separated(400, gap=0.5, seed=1)
    model = LogisticRegression().fit(train.iloc[:, :-1], train["died"])
    assert "not memory" in stage(subject_of(model, train, test), "private").notes[0]


def test_a_patient_counts_once_and_on_one_side():
    table = pd.concat([TABLE.assign(mrn=np.arange(300))] * 2).sort_values("mrn", kind="stable")
    table.iloc[-2:, -1] = 0  # A training patient comes back.
    model = fitted(LogisticRegression(), TABLE)
    subject = subject_of(model, table, label="died", patient_id="MRN")
    private = stage(subject, "private")
    assert (len(subject.test), private.members, private.patients) == (118, 240, 59)
    assert any("2 of the test rows" in note for note in subject.notes)
