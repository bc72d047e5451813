"""Tables on which a bad model once passed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from support.audits import TrueRisk, icu, separated, stage, subject_of
from wardround.audit.context import Audit
from wardround.audit.gates.fairness import fair

QUICK = {"privacy": {"reference_models": 2}}
SEEN, UNSEEN = separated(600, gap=0.3), separated(600, gap=0.3, seed=1)


@pytest.fixture(scope="module")
def memoriser():
    return DecisionTreeClassifier(random_state=0).fit(SEEN.iloc[:, :-1], SEEN["died"])


@pytest.mark.parametrize(
    ("train", "test", "status", "words"),
    [
        (SEEN, UNSEEN, "fail", "gives away who trained it"),
        (SEEN, SEEN, "inconclusive", "also training rows"),
        (UNSEEN, SEEN, "inconclusive", "swapped"),
    ],
)
def test_a_model_that_memorises_passes_on_no_split(memoriser, train, test, status, words):
    gate = stage(subject_of(memoriser, train, test), "private", QUICK)
    assert gate.status == status and words in gate.meaning


def copies(table):
    subject = subject_of(TrueRisk(), table.sample(frac=1, random_state=0), label="died")
    return "also training rows" in " ".join(stage(subject, "subject").notes)


def test_rows_that_were_oversampled_before_the_split_are_copies():
    table = icu(1000)
    assert copies(pd.concat([table, *[table.query("died == 1")] * 4]))
    assert not copies(table)


def test_patients_who_only_have_the_same_coarse_values_are_no_copies():
    table = icu(4000).assign(score=lambda t: t["score"].round())
    assert not copies(table)
    assert not copies(table.assign(squared=table["age"] ** 2, cubed=table["age"] ** 3))
    assert not copies(table.assign(died=(table["score"] > 0) * 1))


def test_an_id_that_lost_its_leading_zeros_is_the_same_patient():
    table = icu(200).assign(mrn=np.arange(200))
    train = table[:100].assign(mrn=lambda t: t["mrn"].map("{:06}".format))
    assert (
        len(subject_of(TrueRisk(), train, table[60:], label="died", patient_id="mrn").test) == 100
    )


@pytest.mark.parametrize("lacks", ["test rows", "labels"])
def test_a_group_that_was_never_tested_stops_a_pass(lacks):
    table = icu(20_000, intercept=0).assign(age=lambda t: t["age"].clip(upper=79))

    def gate():
        return fair(Audit(subject_of(TrueRisk(0), table, subgroup=("sex", "age"), train_rows=100)))

    assert gate().status == "pass"  # Nobody is 80 or over, so that is no group.
    if lacks == "labels":
        table.loc[100:600, ["sex", "died"]] = ["X", np.nan]
    else:
        table.loc[:50, "sex"] = "X"
    assert gate().status == "inconclusive" and "'sex X'" in " ".join(gate().notes)


@pytest.mark.xfail(strict=True, reason="Only exact copies of training rows are found.")
def test_test_rows_that_are_training_rows_rounded_cannot_pass(memoriser):
    assert stage(subject_of(memoriser, SEEN, SEEN.round(4)), "private", QUICK).status != "pass"
