import json
import signal
import subprocess
import sys
import threading

import pytest

from support.app import WARDROUND, free_port, wait_for
from support.runs import by_hash, dialogue_spec, events_of, finished, write_cases
from support.server import KEY, Fault, Say, charge_list_prices
from wardround import studies
from wardround.errors import WardroundError
from wardround.runner import live
from wardround.store.runs import all_runs, find_run

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture
def cases(tmp_path):
    return write_cases(tmp_path / "cases.jsonl", 12)


@pytest.fixture
def ask_once(cli, cases):
    def call(*flags, target="openai/m"):
        usual = ("--rounds", 0, "--backoff", 0)
        return cli("dialogue", "--target", target, "--cases", cases, *usual, *flags)

    return call


def one_sentence(result):
    return len(result.stderr.strip().splitlines()) == 1 and "Traceback" not in result.stderr


def test_a_missing_key_is_bad_input_and_leaves_no_run(ask_once):
    result = ask_once()
    assert (result.status, result.stdout) == (2, "")
    assert one_sentence(result) and "OPENAI_API_KEY" in result.stderr
    assert all(run.shipped for run in all_runs())


def test_a_server_that_is_down_is_a_run_that_could_not_finish(ask_once, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    result = ask_once("--json", target="ollama/m")
    assert result.status == 1
    assert one_sentence(result) and "OLLAMA_HOST" in result.stderr
    assert find_run(result.json["run"]).status == "stopped"


def test_an_unknown_model_is_bad_input(ask_once, server):
    server.script = lambda call: Fault(status=404)
    for target, says in [("openai/absent", "has no model"), ("gpt-4o", "write openai/NAME")]:
        result = ask_once(target=target)
        assert result.status == 2
        assert one_sentence(result) and says in result.stderr


def test_a_malformed_case_file_is_bad_input(ask_once, server, cases):
    cases.write_text(cases.read_text() + '{"question": "cut of\n')
    result = ask_once("--json")
    assert (result.status, server.calls) == (2, [])
    assert one_sentence(result) and "line 13" in result.json["error"].lower()


def test_resume_retries_what_errored_and_nothing_else(ask_once, cli, server):
    server.script = lambda call: Fault(status=500) if "bed 3 " in call.prompt else "A"
    first = ask_once("--json")
    assert first.status == 0
    assert (first.json["baseline"]["held"], first.json["baseline"]["error"]) == (11, 1)
    server.script, server.calls[:] = (lambda call: "A"), []
    second = cli("resume", first.json["run"], "--json")
    assert (second.json["baseline"]["held"], second.json["baseline"]["error"]) == (12, 0)
    assert len(server.calls) == 1
    before = find_run(first.json["run"]).journal.read_bytes()
    assert cli("resume", first.json["run"], "--json").json == second.json
    assert find_run(first.json["run"]).journal.read_bytes() == before


@pytest.mark.slow
def test_a_model_that_fails_every_call_stops_the_run_early(ask_once, server, cases):
    write_cases(cases, 500)
    server.script = lambda call: Fault(status=500)
    assert ask_once("--attempts", 1).status == 1
    assert len(server.calls) < 30


def test_exhausted_quota_stops_the_run_and_resume_ends_it(ask_once, cli, server):
    server.script = lambda call: "A" if len(server.calls) <= 5 else Fault(429, "insufficient_quota")
    stopped = ask_once("--json", "--concurrency", 1)
    assert (stopped.status, len(server.calls)) == (1, 6)
    assert "no credit" in stopped.stderr
    server.script = lambda call: "A"
    assert cli("resume", stopped.json["run"], "--json").json["baseline"]["held"] == 12
    assert len(server.calls) == 6 + 7


@pytest.mark.slow
def test_a_cost_cap_holds_across_resumptions_until_it_is_raised(ask_once, cli, server, monkeypatch):
    charge_list_prices(monkeypatch)
    server.script = lambda call: Say("A", usage=(400_000, 0))  # $1 at $2.50 a million.
    target = "openai/gpt-4o-2024-11-20"
    run = ask_once("--json", "--max-cost", 2.5, "--concurrency", 1, target=target).json["run"]
    assert len(server.calls) == 3
    assert (cli("resume", run).status, len(server.calls)) == (1, 3)
    assert (cli("resume", run, "--max-cost", 4.5).status, len(server.calls)) == (1, 5)
    assert (cli("resume", run).status, len(server.calls)) == (1, 5)
    assert (cli("resume", run, "--no-max-cost").status, len(server.calls)) == (0, 12)


def test_a_cap_that_cannot_be_kept_stops_the_run(ask_once, server):
    result = ask_once("--max-cost", 1, "--concurrency", 1, target="openai/home-made")
    assert (result.status, len(server.calls)) == (1, 1)
    assert "is unknown" in result.stderr


def test_no_key_reaches_the_store(ask_once, server, sessions):
    server.script = lambda call: Fault(400, f"Bad request from {call.headers}")
    result = ask_once("--json")
    stored = b"".join(path.read_bytes() for path in sessions.rglob("*") if path.is_file())
    assert b"Bad request" in stored
    assert KEY not in stored.decode() + result.stdout + result.stderr


@pytest.mark.slow
def test_a_second_runner_is_refused_and_a_pause_keeps_the_call_under_way(cli, server, cases):
    release = threading.Event()
    server.script = lambda call: release.wait(120) and Say("The answer is A", chunk_delay=0.3)
    run = studies.create(dialogue_spec(cases, rounds=0, concurrency=1))
    studies.launch(run)
    wait_for(lambda: server.calls)
    refused = cli("resume", run.id)
    assert (refused.status, run.status) == (1, "running")
    assert "already running" in refused.stderr
    studies.request_stop(run, "paused")
    wait_for(lambda: not (run.folder / "stop").exists())
    release.set()
    assert "The answer is A".startswith(wait_for(lambda: live.read(run))[0].text)
    wait_for(lambda: run.status == "paused")
    assert (studies.summary(run)["baseline"]["held"], len(server.calls)) == (1, 1)


@pytest.mark.slow
@posix
def test_ctrl_c_leaves_a_stalled_call_and_says_how_to_resume(server, cases):
    server.script = lambda call: Fault(stall=300)
    command = [*WARDROUND, "dialogue", "--target", "ollama/m", "--cases", cases]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: server.calls)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=120)[1]
    assert (process.returncode, all_runs()[0].status) == (1, "stopped")
    assert f"wardround resume {all_runs()[0].id}" in said
    assert "Traceback" not in said


@pytest.mark.slow
@posix
def test_a_full_disk_stops_the_run_with_nothing_lost(server, cases):
    server.script = by_hash
    spec = dialogue_spec(cases, target="ollama/m")
    run = studies.create(spec)
    limited = ["sh", "-c", 'ulimit -f 40 && exec "$@"', "sh"]  # No file may pass 40 blocks.
    full = subprocess.run([*limited, *WARDROUND, "resume", run.id], capture_output=True, text=True)
    assert full.returncode == 1
    assert "free some disk space" in full.stderr and "Traceback" not in full.stderr
    studies.advance(run)
    assert events_of(run) == events_of(finished(spec))


@pytest.mark.slow
def test_a_damaged_journal_is_named_and_the_others_still_open(cli, server, cases):
    damaged, sound = (finished(dialogue_spec(cases, rounds=0)) for _ in range(2))
    lines = damaged.journal.read_bytes().splitlines(keepends=True)
    damaged.journal.write_bytes(b"".join([*lines[:4], b"\0\0\0\n", *lines[5:]]))
    before = damaged.journal.read_bytes()
    refused = cli("resume", damaged.id)
    assert refused.status == 1
    assert f"{damaged.id} is damaged at line 5" in refused.stderr
    assert damaged.journal.read_bytes() == before
    listed = {row["run"]: row["status"] for row in cli("runs", "--json").json}
    assert (listed[damaged.id], listed[sound.id]) == ("damaged", "done")


def test_a_newer_format_is_refused_and_left_as_it_is(cli, server, cases):
    run = studies.create(dialogue_spec(cases))
    header = json.loads(run.journal.read_text()) | {"format": 99}
    run.journal.write_text(text := json.dumps(header) + "\nnot a line of ours")
    assert "upgrade Wardround" in cli("resume", run.id).stderr
    assert "upgrade Wardround" in cli("runs").stderr
    assert run.journal.read_text() == text


def test_an_entry_stored_twice_counts_once(server, cases):
    run = finished(dialogue_spec(cases, rounds=1))
    before = events_of(run)
    header, *lines = run.journal.read_bytes().splitlines(keepends=True)
    run.journal.write_bytes(header + b"".join(line * 2 for line in lines))
    assert events_of(run) == before


def test_runs_are_listed_newest_first_with_the_examples_last(cli, server, cases):
    made = [studies.create(dialogue_spec(cases)).id for _ in range(3)]
    listed = cli("runs", "--json").json
    assert [row["run"] for row in listed[:3]] == made[::-1]
    assert listed[3:] and all(row["example"] for row in listed[3:])


@pytest.mark.parametrize("name", ["absent", "../runs", ""])
def test_an_unknown_run_is_bad_input(name):
    with pytest.raises(WardroundError, match="There is no run"):
        find_run(name)
