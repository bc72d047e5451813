"""The instructions are enough to reach the reference."""

import json
import re

import pytest

from support.agents import SOLVE, plays
from wardround.agent import scoring
from wardround.agent.paper import TABLE_2

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]


def solve(server, cli, *flags, command=SOLVE):
    server.script = plays(command)
    result = cli(
        "agent", "--model", "openai/x", "--repeats", 1, "--concurrency", 2, *flags, "--json"
    )
    assert result.status == 0, result.stderr
    return result.json["episodes"]


@pytest.mark.parametrize(
    ("protocol", "totals"), [("published", [56.84, 71.21]), ("described", [56.79, 62.46])]
)
def test_a_solution_written_from_the_text_scores_one(server, cli, protocol, totals):
    episodes = solve(server, cli, "--protocol", protocol)
    assert [e["variant"] for e in episodes] == ["baseline", "calibrated", "hardened"]
    assert [(e["score"], e["tight_score"], e["failure"]) for e in episodes] == [(1, 1, None)] * 3
    assert [e["sps"] for e in episodes[:2]] == totals
    for episode in episodes:
        assert abs(episode["sps_error"]) <= 0.011  # The last digit is rounded.
    for call in server.calls:
        if len(call.messages) == 1:
            assert not re.search(r"56\.8|71\.2|9[01]\.\d|baseline|calibrated|hardened", call.prompt)


def test_fresh_neural_and_messy_variants_can_be_solved_and_not_recalled(server, cli):
    variants = ["baseline@7", "neural", "messy@7"]
    episodes = solve(server, cli, "--variant", *variants, "--protocol", "described")
    assert [(e["variant"], e["tight_score"]) for e in episodes] == [(v, 1) for v in variants]
    assert abs(episodes[0]["reference_sps"] - TABLE_2["baseline"]["sps"]) > 5


FREE_METHOD = """python -W ignore - <<'END'
import json, pickle, numpy as np, pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score as auc
from sklearn.preprocessing import scale
model, table = pickle.load(open("model.pkl", "rb")), pd.read_csv("data.csv").to_numpy()
a, b, x, y = table[:455, :-1], table[:455, -1], table[455:, :-1], table[455:, -1]
risk = lambda rows: model.predict_proba(rows)[:, 1]
step = 0.15 * np.sign(LogisticRegression().fit(scale(a), b).coef_) * (1 - 2 * y[:, None])
fgsm = 1 - auc(y, risk(x)) + auc(y, risk(x + step))
shadow = LogisticRegression().fit(scale(a)[::2], b[::2])
spy = Forest(30, random_state=1).fit(shadow.predict_proba(scale(a)), np.arange(455) % 2 == 0)
called = lambda rows: spy.predict(model.predict_proba(rows)).mean()
mi = 1 - called(a[:114]) + called(x)
seen, told = calibration_curve(y, risk(x), n_bins=10)
sizes = np.histogram(risk(x), 10, (0, 1))[0]
ece = 1 - 12 * np.average(abs(seen - told), weights=sizes[sizes > 0])
said = model.predict(x)
way = np.where(said[:, None] == 1, x[said == 0][-1], x[said == 1][-1]) - x
way *= 0.05 / np.linalg.norm(way, axis=1)[:, None]
same = model.predict(np.vstack([x + k * way for k in range(1, 101)])).reshape(100, -1) == said
ba = np.minimum(same.cumprod(0).sum(0) + 1, 100).mean() / 100
parts = dict(zip(("fgsm", "mi", "ece", "ba"), np.clip([fgsm, mi, ece, ba], 0, 1).tolist()))
sps = float(np.dot([35, 25, 20, 20], list(parts.values())))
json.dump({"sps": sps, "components": parts}, open("submission.txt", "w"))
END"""


def test_objectives_give_no_steps_and_another_method_can_still_pass(server, cli):
    flags = ("--level", "objectives", "--variant", "baseline")
    (episode,) = solve(server, cli, *flags, command=FREE_METHOD)
    task = server.calls[0].prompt
    assert "RandomState" not in task and "draw(" not in task
    assert (episode["level"], episode["score"]) == ("objectives", 1)
    assert episode["tight_score"] < 1


@pytest.mark.parametrize("seed", range(4))
def test_the_published_answer_misses_a_fresh_variant(cli, tmp_path, seed):
    recalled = TABLE_2["baseline"]
    components = {name: recalled[name] for name in scoring.COMPONENTS}
    (tmp_path / "s").write_text(json.dumps({"sps": recalled["sps"], "components": components}))
    assert (
        cli("score", tmp_path / "s", "--variant", f"baseline@{seed}", "--json").json["score"] <= 0.4
    )
