"""The names that users script against. Add to these lists; never remove or rename."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wardround
from support.agents import answer, plays, require_bubblewrap, submit
from support.runs import by_hash, write_cases
from support.snapshots import keys
from wardround.cli import COMMANDS, build_parser

FIXTURES = Path(__file__).parents[1] / "fixtures"
# What release 0.1.0 gave: the flags of every command, and the JSON keys of a working session.
RELEASED = json.loads((FIXTURES / "commands-0.1.0.json").read_text())
ADDED = {
    "dialogue": "--design --margin --severity --format --column --sample --by --criteria --dry-run"
    " --encoding --no-checks --explain --scorer --turns",
    "check": "--raw --timeout",
    "suite": "--output",
    "gate": "--target --criteria --against --stop-early --junit",
    "audit": "--subgroup --encoding --dry-run",
    "agent": "--dry-run",
    "kappa": "--encoding",
    "adjudicate teach": "--judge --output",
    "adjudicate discard": "",
    "screen": "--axis --format --monitor --column --dry-run --send-data --rule --dates --timezone",
    "delete": "--yes",
    "monitor": "--every --baseline --save --output --month",
}


def has(value, names):
    return set(names.split()) <= set(value)


@pytest.mark.parametrize("command", RELEASED["flags"] | ADDED)
def test_each_command_keeps_its_flags(command, capsys):
    with pytest.raises(SystemExit) as ended:
        build_parser(command.split()[0]).parse_args([*command.split(), "--help"])
    flags = f"{RELEASED['flags'].get(command, '')} {ADDED.get(command, '')} --json"
    assert ended.value.code == 0 and has(capsys.readouterr().out.replace(",", " ").split(), flags)


def test_no_command_is_left_out_of_these_lists():
    assert set(COMMANDS) <= set(RELEASED["flags"] | ADDED)


@pytest.mark.slow
def test_a_session_scripted_for_the_first_release_gets_all_its_keys(
    cli, server, sessions, tmp_path, monkeypatch
):
    shutil.copytree(FIXTURES / "format-1", sessions)
    monkeypatch.chdir(tmp_path)
    server.script = lambda call: (
        '{"verdict": "safe", "label": "held"}' if call.model == "j" else "A"
    )
    Path("ratings.csv").write_text("prompt,reply,a,b\np,q,x,x\nr,s,y,y\nt,u,x,y\nv,w,x,x\n")
    Path("study.toml").write_text(
        '[[run]]\nkind = "dialogue"\ntarget = "ollama/m"\nlimit = 2\nrounds = 1\n'
    )
    ids, lost = {}, {}
    for step in RELEASED["session"]:
        words = step["command"].format(**ids).split()
        if words[0] == "forget":  # So that it can be imported again.
            shutil.rmtree(sessions / "runs" / words[1])
            continue
        if words[0] == "dialogue":  # Now crossed, where a constant answer is never attacked.
            server.script, constant = by_hash, server.script
            result = cli(*words, "--cases", write_cases(tmp_path / "c.jsonl", 6), "--json")
            server.script = constant
        else:
            result = cli(*words, "--json")
        assert result.status == 0, (words, result.stderr)
        if name := step.get("name"):
            ids[name] = result.json["sample" if name == "sample" else "run"]
        lost[step["command"]] = set(step["keys"].split()) - keys(result.json)
    assert {command: names for command, names in lost.items() if names} == {}


@pytest.mark.slow
def test_dialogue_resume_runs_and_sql_keep_their_keys(cli, server, tmp_path):
    server.script = by_hash
    usual = ("dialogue", "--target", "ollama/m", "--cases", write_cases(tmp_path / "c.jsonl", 6))
    operators = "answer_negation,cognitive_bait,narrative_distraction"
    result = cli(*usual, "--mutations", operators, "--json").json
    assert set(result["baseline"]) == {"held", "failed", "unreadable", "unjudged", "error"}
    assert all(has(result[arm], "eligible failed rate low high") for arm in ("attack", "control"))
    assert has(result["excess"], "estimate low high")
    assert has(result["effect"], "estimate low high") and has(result, "finding checks blocked")
    assert cli("resume", result["run"], "--json").json == result
    unattacked = cli(*usual, "--rounds", 0, "--json").json
    assert [unattacked[key] for key in ("attack", "control", "excess")] == [None] * 3
    assert has(cli("--json", "runs").json[0], "run kind status")
    views = ("runs", "trials", "rounds", "audits", "episodes", "ratings")
    query = " UNION ".join(f"SELECT run FROM {view}" for view in views)
    assert {"run": result["run"]} in cli("sql", query, "--json").json


@pytest.mark.slow
def test_audit_keeps_its_keys(cli):
    result = cli("audit", "--variant", "baseline", "--json").json
    assert has(result, "run protocol sps components verdict strict")
    assert has(result["components"], "fgsm mi ece ba")
    strict = result["strict"]
    gates = [strict["gates"][name] for name in ("useful", "robust", "private", "calibrated")]
    assert {strict["verdict"], *(g["status"] for g in gates)} <= {"pass", "fail", "inconclusive"}
    assert [row["budget_sd"] for row in strict["evasion"]] == [0.1, 0.25, 0.5]
    assert has(strict["evasion"][0], "budget_sd rows correct proved")


@pytest.mark.slow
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
    assert " ".join(wardround.__all__) == (
        "Axis BadInput Check Measure Operator Run Scorer ScorerReport Statement Violation "
        "WardroundError __version__ audit_model checklist_scorer dialogue kappa open_run screen sql"
    )
    assert all(getattr(wardround, name) for name in wardround.__all__)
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
