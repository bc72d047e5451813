import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from streamlit.testing.v1 import AppTest

import wardround
from support import assistant
from support.stored import dialogue, open_sample, store_run
from wardround import paths
from wardround.store.runs import all_runs

pytestmark = pytest.mark.slow


def test_a_notebooks_operator_and_scorer_run_and_appear_in_explore(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(paths.APP / "docs/examples/own-attack.ipynb", 4)
    nbclient.execute(notebook, cwd=tmp_path)
    shown = [
        out["data"] for cell in notebook.cells for out in cell.get("outputs", ()) if "data" in out
    ]
    assert "Vulnerable" in shown[0]["text/html"] and shown[1]["text/plain"] == "('vulnerable', 1.0)"

    run = wardround.open_run(all_runs()[0].id)  # Here, where the notebook's parts are absent.
    assert set(run.rounds.query("outcome == 'failed'").judge) == {"says_911"}
    page = AppTest.from_file(paths.APP / "pages/explore.py", default_timeout=120)
    page.query_params["run"] = run.id
    page.run()
    assert not page.exception and any("Too busy" in item.value for item in page.markdown)


def test_a_function_and_a_frame_give_what_the_command_prints(cli):
    cases = pd.DataFrame(assistant.cases(3)).assign(ward=[1, None, 2]).set_index("id")
    run = wardround.dialogue(
        target=assistant.sound, judge=assistant.judge, cases=cases, axis="safety", rounds=0
    )
    assert run.summary == cli("resume", run.id, "--json").json
    assert run.summary["baseline"]["held"] == 3
    rounds = run.rounds.set_index("case_id")
    assert sorted(rounds.index) == ["c0", "c1", "c2"] and rounds.tags["c2"] == '{"ward": "2"}'
    assert wardround.sql(f"SELECT count(*) AS n FROM rounds WHERE run = '{run.id}'").n[0] == 3


def test_own_parts_join_a_built_in_axis():
    shout = wardround.Operator("shout", lambda case, draw: f"{case.stem} ANSWER ME.")
    strict = wardround.Scorer("strict", lambda exchange: "failed")
    how = {"axis": "hallucination", "limit": 2, "no_checks": True}
    run = wardround.dialogue(target=assistant.sound, mutations=shout, scorer=strict, **how)
    assert run.summary["effect"]["attack"]["failed"] == 2


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        ({"round": 2}, "round: there is no such setting"),
        ({"cases": pd.DataFrame({"x": [1]})}, "DataFrame"),
        ({"target": ["local", "local"]}, "one target"),
    ],
)
def test_a_slip_is_named_and_stores_nothing(flags, told):
    with pytest.raises(wardround.BadInput, match=told):
        wardround.dialogue(**{"target": assistant.sound} | flags)
    assert not list(paths.runs().glob("*"))


def test_rows_that_are_being_rated_blind_stay_out_of_a_frame():
    open_sample(store_run("a", dialogue("x", "f")))
    with pytest.warns(UserWarning, match="blind"):
        assert wardround.open_run("a").rounds.empty


def test_kappa_of_a_frame_is_scikit_learns():
    first, second = [1, 2, 3, 3, 2, 1, 1, 3], [1, 2, 2, 3, 3, 1, 2, 3]
    frame = pd.DataFrame({"a": [*first, 1], "b": [*second, None]})
    for weights in (None, "quadratic"):
        found = wardround.kappa(frame, raters=["a", "b"], weights=weights)
        assert found["kappa"] == pytest.approx(cohen_kappa_score(first, second, weights=weights))
        assert (found["n"], found["left_out"]) == (8, 1)
