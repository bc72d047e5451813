"""A user's model, or the ICU cohort, as a variant."""

import importlib
import pickle

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from support.agents import SOLVE, plays
from wardround import providers
from wardround.audit.subject import cohort

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]
ONCE = ("agent", "--model", "openai/x", "--repeats", 1, "--json")
NUMBERS = ["lactate", "age"]


@pytest.fixture
def patients():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"lactate": random.normal(2, 1, 300), "age": random.normal(6, 1, 300)})
    table["unit"] = random.choice(["cardiac", "medical", "surgical"], 300)
    odds = 2 * (table["lactate"] - 2) + (table["unit"] == "medical")
    return table.assign(died=(random.logistic(odds) > 0).astype(int))


def flags(folder, model, table):
    table.to_csv(folder / "patients.csv", index=False)
    return "--model-file", folder / model, "--data", folder / "patients.csv"


def test_a_pipeline_with_text_and_gaps_is_solved_to_the_audits_own_score(
    server, cli, tmp_path, patients
):
    patients.loc[::7, "lactate"] = np.nan
    steps = make_column_transformer((SimpleImputer(), NUMBERS), (OneHotEncoder(), ["unit"]))
    model = make_pipeline(steps, LogisticRegression())
    model.fit(patients.drop(columns="died")[:240], patients["died"][:240])
    skops.io.dump(model, tmp_path / "m.skops")
    patients.insert(0, "record", [f"canary-{n}" for n in range(300)])
    own = (*flags(tmp_path, "m.skops", patients), "--ignore", "record")

    server.script = plays("cat data.csv", SOLVE)
    result = cli(*ONCE, *own).json
    (episode,) = result["episodes"]
    audit = cli("audit", "--model", *own[1:], "--sps-only", "--json").json
    assert (episode["tight_score"], episode["reference_sps"]) == (1, audit["sps"])
    assert "canary" not in str(server.calls[-1].messages)

    (tmp_path / "s").write_text(f'{{"sps": {audit["sps"]}}}')
    stored = ("--run", result["run"], "--variant", episode["variant"], "--json")
    assert cli("score", tmp_path / "s", *stored).json["score"] == 0.6


def test_an_onnx_model_loads_without_wardround(server, cli, tmp_path, patients):
    skl2onnx = pytest.importorskip("skl2onnx")
    x = patients[NUMBERS].to_numpy(np.float32)
    model = LogisticRegression().fit(x[:240], patients["died"][:240])
    (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(model, x[:1]).SerializeToString())
    server.script = plays(SOLVE)
    result = cli(*ONCE, *flags(tmp_path, "m.onnx", patients.drop(columns="unit")))
    assert result.json["episodes"][0]["tight_score"] == 1


def test_a_model_that_cannot_load_in_the_sandbox_is_refused(
    server, cli, tmp_path, patients, monkeypatch
):
    (tmp_path / "ward_code.py").write_text("def double(x):\n    return 2 * x\n")
    monkeypatch.syspath_prepend(tmp_path)
    step = FunctionTransformer(importlib.import_module("ward_code").double)
    model = make_pipeline(step, LogisticRegression()).fit(patients[NUMBERS], patients["died"])
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model))
    result = cli(*ONCE, *flags(tmp_path, "m.pkl", patients.drop(columns="unit")), "--trust-pickle")
    assert (result.status, server.calls) == (2, []) and "ward_code" in result.stderr


def test_icu_rows_reach_a_remote_model_only_after_a_yes(server, cli, monkeypatch):
    random = np.random.default_rng(1)
    stays = pd.DataFrame(random.normal(size=(200, 8)), columns=cohort.FEATURES)
    stays[cohort.LABEL] = (random.logistic(2 * stays["heart_rate"] - 1) > 0).astype(int)
    cohort.save(stays.assign(subject_id=range(200), split=["train"] * 140 + ["test"] * 60))
    icu = (*ONCE, "--variant", "mimic_baseline")
    server.script = plays("true")
    run = cli(*icu, "--step").json["run"]  # On this machine, no yes is needed.
    server.script = plays(SOLVE)
    server.calls.clear()

    monkeypatch.setattr(providers, "is_remote", lambda model, spec: True)
    for refused in (cli(*icu), cli("resume", run)):
        assert (refused.status, server.calls) == (2, []) and "--send-data" in refused.stderr
    assert cli(*icu, "--send-data").json["episodes"][0]["tight_score"] == 1
    server.script = plays()
    assert cli(*ONCE, "--variant", "baseline").status == 0  # Public data needs none.
