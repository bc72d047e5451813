"""Models and tables as users bring them, through the command and the Python function."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier, XGBRegressor

import wardround
from support.audits import fitted, separated, stage, subject_of, ward, with_encoder
from wardround.audit.gates.stored import stored_rows
from wardround.audit.subject import inputs
from wardround.errors import BadInput
from wardround.store.records.audit import AuditSpec

WARD = ward()
PLAIN = separated(300, gap=1)


@pytest.fixture
def load(tmp_path):
    """Save a model and a table, and read them back as a run would."""

    def load(model, table, **settings):
        if not isinstance(model, type(tmp_path)):
            skops.io.dump(model, tmp_path / "model.skops")
            model = tmp_path / "model.skops"
        if isinstance(table, pd.DataFrame):
            table.to_csv(tmp_path / "table.csv", index=False)
            table = tmp_path / "table.csv"
        spec = inputs.store(
            AuditSpec(model=str(model), data=str(table), **settings), tmp_path / "kept"
        )
        return inputs.restore(spec, tmp_path / "kept")

    (tmp_path / "kept").mkdir()
    return load


def assert_same_risks(subject, model, table):
    test = table[int(0.8 * len(table)) :]
    expected = model.predict_proba(test.iloc[:, :-1])[:, 1]
    assert subject.model.risk(subject.test.x) == pytest.approx(expected, abs=1e-5)
    assert subject.test.y.tolist() == test.iloc[:, -1].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m.json", "m.ubj", "m.txt", "h.skops", "x.skops", "l.joblib"])
def test_boosted_trees_with_categories_and_gaps_load_and_are_proved(name, load, tmp_path):
    table, file = (
        WARD.astype({"unit": pd.CategoricalDtype(["surgical", "cardiac", "medical"])}),
        tmp_path / name,
    )
    if name in ("m.txt", "l.joblib"):
        model = fitted(LGBMClassifier(n_estimators=10, verbose=-1, min_data_per_group=5), table)
    elif name == "h.skops":
        model = fitted(HistGradientBoostingClassifier(max_iter=10), table)
    else:
        model = fitted(XGBClassifier(n_estimators=10, enable_categorical=True), table)
    if file.suffix == ".skops":
        skops.io.dump(model, file)
    elif file.suffix == ".joblib":
        joblib.dump(model, file, compress=3)
    else:
        (model.booster_ if name == "m.txt" else model).save_model(file)
    subject = load(file, table, trust_pickle=name == "l.joblib")
    assert_same_risks(subject, model, table)
    assert stage(subject, "robust").method == "exact_trees"
    private = stage(subject, "private", {"privacy": {"reference_models": 2}})
    assert private.reference_kind == ("stand_in" if name.startswith("m.") else "refitted")


@pytest.mark.slow
@pytest.mark.parametrize("named", [False, True])
def test_onnx_takes_a_matrix_or_named_columns(named, load, tmp_path):
    from skl2onnx import to_onnx

    table = ward(gaps=False)[["lactate", "gcs", "unit", "died"]].astype({"lactate": "float32"})
    if named:
        from skl2onnx.common.data_types import FloatTensorType, StringTensorType
        from sklearn.preprocessing import OneHotEncoder

        encode = make_column_transformer((OneHotEncoder(), ["unit"]), remainder="passthrough")
        model = fitted(make_pipeline(encode, LogisticRegression()), table)
        types = [(n, FloatTensorType([None, 1])) for n in ("lactate", "gcs")]
        graph = to_onnx(model, initial_types=[*types, ("unit", StringTensorType([None, 1]))])
    else:
        table = table.drop(columns="unit")
        model = fitted(LogisticRegression(), table)
        graph = to_onnx(model, np.zeros((1, 2), np.float32), options={"zipmap": False})
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    subject = load(tmp_path / "m.onnx", table)
    assert_same_risks(subject, model, table)
    robust = stage(subject, "robust")
    assert robust.method == "search"
    assert [r.correct for r in robust.evasion] == [
        r.correct for r in stage(load(model, table), "robust").evasion
    ]
    assert stored_rows(subject) == {}


def test_neighbours_exported_to_onnx_still_hold_their_rows(load, tmp_path):
    from skl2onnx import to_onnx

    graph = to_onnx(fitted(KNeighborsClassifier(), PLAIN), np.zeros((1, 3), np.float32))
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    assert stored_rows(load(tmp_path / "m.onnx", PLAIN)) == {"the ONNX graph": 240}


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["model.pkl", "model.skops", "model.json"])
def test_a_pickle_is_not_loaded_without_trust_whatever_its_name(name, load, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    with pytest.raises(BadInput, match="--trust-pickle"):
        load(tmp_path / name, PLAIN)
    assert not (tmp_path / "ran").exists()


def test_unknown_types_in_a_skops_file_are_named_and_need_trust(load):
    model = fitted(
        make_pipeline(FunctionTransformer(pd.DataFrame.abs), LogisticRegression()), PLAIN
    )
    with pytest.raises(BadInput, match=r"could run code: 'pandas.*abs'"):
        load(model, PLAIN)


def test_a_version_mismatch_is_named(load, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.3.2")
        joblib.dump(fitted(LogisticRegression(), PLAIN), tmp_path / "old.joblib")
    notes = load(tmp_path / "old.joblib", PLAIN, trust_pickle=True).notes
    assert f"scikit-learn 1.3.2 and this is {sklearn.__version__}" in notes[0]


def test_columns_and_labels_are_matched_as_people_write_them(load, tmp_path):
    model = fitted(with_encoder(LogisticRegression()), WARD)
    messy = WARD.assign(
        unit=[f" {unit.upper()}" if k % 2 else unit for k, unit in enumerate(WARD["unit"])],
        died=[
            ("Survived", "Died ", "survived", "DIED")[y + 2 * (k % 2)]
            for k, y in enumerate(WARD["died"])
        ],
        comment=["see notes" if k == 7 else str(k) for k in range(len(WARD))],
    )
    messy = messy.iloc[:, ::-1].rename(columns={"heart rate": "Heart_Rate ", "gcs": "GCS"})
    text = "ICU extract\n\n" + messy.to_csv(index=False, sep=";", decimal=",")
    (tmp_path / "export.csv").write_text(text, encoding="utf-16")
    subject = load(model, tmp_path / "export.csv", label="DIED", positive="died")
    assert_same_risks(subject, model, WARD)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "tsv"])
def test_other_table_formats_give_the_same_patients(suffix, load, tmp_path):
    file = tmp_path / f"table.{suffix}"
    writers = {"xlsx": WARD.to_excel, "parquet": WARD.to_parquet}
    writers.get(suffix, lambda path, index: WARD.to_csv(path, index=index, sep="\t"))(
        file, index=False
    )
    model = fitted(with_encoder(LogisticRegression()), WARD)
    assert_same_risks(load(model, file), model, WARD)


@pytest.mark.slow
def test_the_positive_label_may_be_the_models_first_class(load):
    text = PLAIN.assign(died=PLAIN["died"].map({1: "died", 0: "survived"}))
    for make in (LogisticRegression, lambda: HistGradientBoostingClassifier(max_iter=10)):
        worded = load(fitted(make(), text), text, positive="died")
        numbered = load(fitted(make(), PLAIN), PLAIN)
        assert worded.model.positive == 0
        assert stage(worded, "useful").estimate == stage(numbered, "useful").estimate > 0.7
        assert stage(worded, "robust").evasion == stage(numbered, "robust").evasion


def test_labels_coded_the_other_way_round_are_pointed_out(load):
    model = fitted(LogisticRegression(), PLAIN.assign(died=1 - PLAIN["died"]))
    assert "wrong way round" in stage(load(model, PLAIN), "useful").notes[0]
    assert stage(load(model, PLAIN, positive_class="0"), "useful").status == "pass"


def test_the_models_own_threshold_is_used():
    model = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.2), PLAIN)
    subject, test = subject_of(model, PLAIN), PLAIN[240:]
    assert subject.model.threshold == 0.2
    caught = (model.predict(test.iloc[:, :-1]) & test["died"]).sum()
    assert stage(subject, "useful").sensitivity.count == caught


def test_a_column_that_the_model_drops_may_be_absent(load):
    table = PLAIN.assign(mrn=np.arange(300))[["mrn", *PLAIN.columns]]
    keep = make_column_transformer(("passthrough", ["lactate", "urea"]))
    model = fitted(make_pipeline(keep, LogisticRegression()), table)
    assert_same_risks(load(model, PLAIN), model, table)


@pytest.mark.slow
def test_odd_columns_are_frozen_and_pointed_out():
    table = PLAIN.assign(
        patient_id=np.arange(300),
        empty=np.nan,
        site=1,
        hours_to_death=np.where(PLAIN["died"], 5, np.nan),
    )
    table = table[[*table.columns.drop("died"), "died"]]
    table.loc[3, "urea"] = 390_709
    result = wardround.audit_model(fitted(RandomForestClassifier(5, random_state=0), table), table)
    why = {rule["name"]: rule["why"] for rule in result["columns"] if rule["frozen"]}
    assert why == {
        "patient_id": "an identifier",
        "empty": "always missing",
        "site": "constant",
        "hours_to_death": "constant",
    }
    _, leak, identifier, empty, outlier = result["notes"]
    assert "'empty', but that is empty in every row" in empty
    assert "'hours_to_death'" in leak and "'patient_id'" in identifier and "'urea'" in outlier


def test_testing_on_the_training_rows_is_pointed_out():
    subject = subject_of(fitted(LogisticRegression(), PLAIN), PLAIN, PLAIN[:50])
    assert "50 of the 50 test rows are also training rows" in stage(subject, "subject").notes[0]


@pytest.mark.slow
def test_any_object_with_predict_proba_is_audited_without_a_warning_or_a_file(sessions, capfd):
    class Score:
        def predict_proba(self, patients):
            return 1 / (1 + np.exp((patients["gcs"] - 9) / 3 - (patients["unit"] == "medical")))

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = wardround.audit_model(Score(), WARD, policy={"privacy": {"reference_models": 2}})
    assert result["strict"]["gates"]["useful"]["estimate"] > 0.6
    assert {change["column"] for e in result["examples"] for change in e["changes"]} == {"gcs"}
    assert capfd.readouterr() == ("", "") and not sessions.exists()


THREE = PLAIN.assign(died=np.arange(300) % 3)
REFUSED = {
    "nobody in 'died' is '2'": (LogisticRegression(), THREE, PLAIN, {}),
    "no predict_proba": (LinearRegression(), PLAIN, PLAIN, {}),
    "no column 'urea'": (LogisticRegression(), PLAIN, PLAIN.drop(columns="urea"), {}),
    "holds 3 different values": (LogisticRegression(), PLAIN, THREE, {}),
    "say which means that the outcome": (
        LogisticRegression(),
        PLAIN,
        PLAIN.assign(died=PLAIN["died"] + 1),
        {},
    ),
    "not 'dead'": (LogisticRegression(), PLAIN, PLAIN, {"positive": "dead"}),
    "reads it as an input": (LogisticRegression(), PLAIN, PLAIN.iloc[:, ::-1], {}),
    "cannot be left out": (LogisticRegression(), PLAIN, PLAIN, {"ignore": ["urea"]}),
    "'urea' have empty cells": (
        LogisticRegression(),
        PLAIN,
        PLAIN.assign(urea=PLAIN["urea"].where(PLAIN.index != 290)),
        {},
    ),
    "'urea' hold text": (LogisticRegression(), PLAIN, PLAIN.assign(urea="high"), {}),
    "all have the same label": (
        LogisticRegression(),
        PLAIN,
        PLAIN.assign(died=(PLAIN.index > 280) * 1),
        {},
    ),
    "4 usable training rows": (LogisticRegression(), PLAIN, PLAIN[:5], {}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_audited_is_named(message, load):
    model, trained_on, table, settings = REFUSED[message]
    with pytest.raises(BadInput, match=message):
        load(fitted(model, trained_on), table, **settings)


def test_unusable_model_files_are_named(load, tmp_path):
    file = tmp_path / "model.json"
    for model, table, message in (
        (XGBRegressor(n_estimators=2), PLAIN, "reg:squarederror"),
        (XGBClassifier(n_estimators=2), THREE, "3 classes"),
    ):
        fitted(model, table).save_model(file)
        with pytest.raises(BadInput, match=message):
            load(file, PLAIN)
    for content in (file.read_bytes()[:500], b"", b"a,b\n1,2\n", b"PK\x03\x04", b"\x08\x01junk"):
        file.write_bytes(content)
        with pytest.raises(BadInput, match=r"model\.json"):
            load(file, PLAIN)
    with pytest.raises(BadInput, match="not been fitted"):
        load(LogisticRegression(), PLAIN)


def test_a_model_without_column_names_needs_the_right_number(load):
    model = LogisticRegression().fit(PLAIN.iloc[:240, :-1].to_numpy(), PLAIN["died"][:240])
    table = PLAIN.assign(mrn=np.arange(300))
    with pytest.raises(BadInput, match=r"takes 3 columns.*has 4.*--ignore"):
        load(model, table, label="died")
    assert "table's order" in load(model, table, label="died", ignore=["mrn"]).notes[0]


def test_an_object_that_wants_an_array_gets_one():
    class Score:
        def predict_proba(self, x):
            return 1 / (1 + np.exp(-x[:, 0]))

    assert subject_of(Score(), PLAIN).model.reads is None


@pytest.mark.slow
def test_a_model_that_takes_logarithms_survives_the_spss_negative_values():
    table = PLAIN.assign(lactate=np.exp(PLAIN["lactate"]) / 20)
    logs = make_column_transformer(
        (FunctionTransformer(np.log), ["lactate"]), remainder="passthrough"
    )
    result = wardround.audit_model(fitted(make_pipeline(logs, LogisticRegression()), table), table)
    assert any("clipped to the data's range" in note for note in result["notes"])
    assert result["strict"]["gates"]["robust"]["method"] == "exact_linear"
