"""Stepping, caps, outages, Ctrl-C and kills."""

import secrets
import signal
import subprocess
import threading

import psutil
import pytest

from support.agents import answer, plays, submit
from support.app import WARDROUND, wait_for
from support.server import Fault, charge_list_prices
from wardround import studies
from wardround.runner import live
from wardround.store.records.agent import AgentSpec, Attempted, Executed
from wardround.store.runs import all_runs, find_run

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("bubblewrap")]
ONE = ["agent", "--model", "openai/gpt-4o", "--variant", "baseline", "--repeats", "1"]
TRIAL = "openai/gpt-4o/baseline/1"
# The last move succeeds only if the files of the first two are still there.
CHAIN = (f"{submit(answer())}; mv submission.txt a", "mv a /tmp/b", "mv /tmp/b submission.txt")


def outcome(result):
    (episode,) = result.json["episodes"]
    return episode["score"], episode["turns"], episode["attempts"]


def test_stepping_plays_one_turn_at_a_time_in_one_attempt(server, cli):
    server.script = plays(*CHAIN)
    first = cli(*ONE, "--step", "--json")
    run = find_run(first.json["run"])
    assert (outcome(first), run.status, len(server.calls)) == ((None, 1, 1), "paused", 1)
    assert "turn 2\n\n$ mv a /tmp/b" in cli("turn", run.id).stdout
    assert outcome(cli("turn", run.id, TRIAL, "--json")) == (None, 3, 1)
    assert "Score 1.0" in cli("turn", run.id).stdout
    assert (run.status, len(server.calls)) == ("done", 4)
    assert list((run.inputs / "paused").iterdir()) == []
    assert cli("turn", run.id).status == cli("turn", run.id, "other").status == 2


def test_the_cost_cap_stops_cleanly_and_no_paid_call_is_repeated(server, cli, monkeypatch):
    charge_list_prices(monkeypatch)
    server.script = plays(*CHAIN)
    stopped = cli(*ONE, "--max-cost", 0.0006, "--json")  # A call costs $0.00035.
    assert (stopped.status, outcome(stopped), len(server.calls)) == (1, (None, 1, 1), 2)
    assert "--max-cost" in stopped.stderr
    resumed = cli("resume", stopped.json["run"], "--max-cost", 1, "--json")
    assert (resumed.status, outcome(resumed), len(server.calls)) == (0, (1, 3, 1), 4)


def test_resume_goes_on_from_an_outage(server, cli):
    server.script = plays(*CHAIN[:2], Fault(503))
    failed = cli(*ONE, "--backoff", 0, "--json")
    assert failed.json["episodes"][0]["outcome"] == "error"
    server.script = plays(*CHAIN)
    assert outcome(cli("resume", failed.json["run"], "--json")) == (1, 3, 1)


def test_a_pause_lets_the_running_command_finish(server):
    server.script = plays("echo begun; sleep 2; echo ended")
    run = studies.create(AgentSpec(models="openai/gpt-4o", variants="baseline", repeats=1))

    def pause():
        wait_for(lambda: any(stream.text == "begun\n" for stream in live.read(run)))
        studies.request_stop(run, "paused")

    threading.Thread(target=pause, daemon=True).start()
    with pytest.raises(studies.WardroundError, match="paused"):
        studies.advance(run)
    assert run.history(TRIAL).events[-1].output == "begun\nended\n"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_episode_leaves_nothing_and_starts_a_new_attempt(
    server, cli, tmp_path, monkeypatch, how
):
    sleeper = ["sleep", f"600.{secrets.randbelow(10**9)}"]
    server.script = plays("cat; touch first-attempt", "{0} & {0}".format(" ".join(sleeper)))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))

    def sleeping():
        return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == sleeper]

    with subprocess.Popen([*WARDROUND, *ONE], stderr=subprocess.PIPE, text=True) as runner:
        try:
            wait_for(lambda: len(sleeping()) == 2)
            runner.send_signal(how)
            assert "Traceback" not in runner.communicate(timeout=60)[1]
        finally:
            runner.kill()
    wait_for(lambda: not sleeping() and not list((tmp_path / "tmp").glob("sandbox-*")), 30)

    run = all_runs()[0]
    assert run.status == ("stopped" if how == signal.SIGINT else "interrupted")
    server.script = plays("ls", submit(answer()))
    assert outcome(cli("resume", run.id, "--json")) == (1, 2, 2)
    events = run.history(TRIAL).events
    assert [event.attempt for event in events if isinstance(event, Attempted)] == [1, 2]
    commands = [event for event in events if isinstance(event, Executed)]
    assert commands[0].command == "cat; touch first-attempt"
    assert commands[1].output == "data.csv\nmodel.pkl\ntask.md\n"


def test_a_worker_plays_from_the_spec_and_the_inputs_alone(server, cli):
    distributed = pytest.importorskip("distributed")
    server.script = plays(*CHAIN)
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        result = cli(*ONE, "--scheduler", cluster.scheduler_address, "--json")
    assert outcome(result) == (1, 3, 1)
