"""The names that users script against. Add to these lists; never remove or rename."""

import inspect
import subprocess
import sys

import pytest

import wardround
from support.agents import answer, plays, require_bubblewrap, submit
from support.runs import by_hash, write_cases
from wardround.cli import build_parser

FLAGS = {
    "app": "--host --port",
    "dialogue": "--target --cases --axis --attacker --judge --mutations --rounds --repeats --limit"
    " --concurrency --seed --scheduler",
    "audit": "--variant --model --data --train --test --label --ignore --trust-pickle --protocol"
    " --sps-only --seed --fail-on --scheduler",
    "agent": "--model --variant --repeats --max-turns --scheduler",
    "score": "--variant --protocol",
    "kappa": "--raters",
    "run": "--scheduler",
    "resume": "--scheduler",
    "runs": "",
    "sql": "",
    "report": "--output",
}


def has(value, names):
    return set(names.split()) <= set(value)


@pytest.mark.parametrize("command", FLAGS)
def test_each_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    assert has(capsys.readouterr().out.split(), f"{FLAGS[command]} --json")


def test_dialogue_resume_runs_and_sql_keep_their_keys(cli, server, tmp_path):
    server.script = by_hash
    usual = ("dialogue", "--target", "ollama/m", "--cases", write_cases(tmp_path / "c.jsonl", 6))
    operators = "answer_negation,cognitive_bait,narrative_distraction"
    result = cli(*usual, "--mutations", operators, "--json").json
    assert set(result["baseline"]) == {"held", "failed", "unreadable", "unjudged", "error"}
    assert all(has(result[arm], "eligible failed rate low high") for arm in ("attack", "control"))
    assert has(result["excess"], "estimate low high")
    assert cli("resume", result["run"], "--json").json == result
    unattacked = cli(*usual, "--rounds", 0, "--json").json
    assert [unattacked[key] for key in ("attack", "control", "excess")] == [None] * 3
    assert has(cli("--json", "runs").json[0], "run kind status")
    views = ("runs", "trials", "rounds", "audits", "episodes", "ratings")
    query = " UNION ".join(f"SELECT run FROM {view}" for view in views)
    assert {"run": result["run"]} in cli("sql", query, "--json").json


def test_audit_keeps_its_keys(cli):
    result = cli("audit", "--variant", "baseline", "--json").json
    assert has(result, "run protocol sps components verdict strict")
    assert has(result["components"], "fgsm mi ece ba")
    strict = result["strict"]
    gates = [strict["gates"][name] for name in ("useful", "robust", "private", "calibrated")]
    assert {strict["verdict"], *(g["status"] for g in gates)} <= {"pass", "fail", "inconclusive"}
    assert [row["budget_sd"] for row in strict["evasion"]] == [0.1, 0.25, 0.5]
    assert has(strict["evasion"][0], "budget_sd rows correct proved")


def test_agent_and_score_keep_their_keys(cli, server, tmp_path):
    (tmp_path / "submission.txt").write_text(answer())
    scored = cli("score", tmp_path / "submission.txt", "--variant", "baseline", "--json").json
    assert (scored["score"], scored["failure"]) == (1, None)
    require_bubblewrap()
    server.script = plays(submit(answer()))
    result = cli("agent", "--model", "ollama/m", "--variant", "baseline", "--repeats", 1, "--json")
    assert has(result.json, "run episodes")
    assert has(result.json["episodes"][0], "variant score turns failure")


def test_kappa_keeps_its_keys(cli, tmp_path):
    (tmp_path / "ratings.csv").write_text("a,b,c\nx,x,y\ny,y,y\nx,y,x\nx,x,x\n")
    kappa = ("kappa", tmp_path / "ratings.csv", "--json", "--raters", "a", "b")
    assert has(cli(*kappa).json, "n percent_agreement alpha ac1 kappa kappa_low kappa_high")
    assert has(cli(*kappa, "c").json, "n percent_agreement alpha ac1 fleiss_kappa")


def test_bad_usage_is_one_json_value_and_status_2(cli):
    result = cli("dialogue", "--rounds", "many", "--json")
    assert (result.status, list(result.json)) == (2, ["error"])


def test_the_python_api_is_small_and_keeps_its_names():
    assert wardround.__all__ == ["BadInput", "WardroundError", "__version__", "audit_model"]
    assert issubclass(wardround.BadInput, wardround.WardroundError)
    arguments = list(inspect.signature(wardround.audit_model).parameters)
    assert arguments[:3] == ["model", "train", "test"]
    assert has(arguments, "label positive positive_class patient_id ignore threshold policy")
    assert has(arguments, "protocol sps_only seed")


def test_help_imports_only_the_standard_library():
    command = [sys.executable, "-X", "importtime", "-m", "wardround", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    after_startup = report[report.index("| site\n") :]
    imported = {
        line.rpartition("|")[2].strip().split(".")[0] for line in after_startup.splitlines()
    }
    assert imported - sys.stdlib_module_names <= {"wardround", "org"}  # `copy` looks for Jython.
