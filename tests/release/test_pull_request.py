"""A gate on a pull request: what it tells a reviewer, and the slips that would make it pass."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import yaml
from junitparser import JUnitXml

from support import assistant
from support.app import WARDROUND
from support.dialogues import write_cases
from support.server import Fault
from support.versions import model
from wardround import paths
from wardround.adjudication.rating import masks
from wardround.release import result
from wardround.store.runs import all_runs

pytestmark = pytest.mark.slow


@pytest.fixture
def cases(team):
    team.wants('measure = "newly_broke"')
    return write_cases(Path(), assistant.cases(3))


def test_a_red_build_quotes_the_message_the_reply_and_the_fault(team, cases, monkeypatch):
    red = team.gate("misses 1", "--no-checks", "--junit", "gate.xml", old="", file=cases)
    (told,) = red.json["evidence"]
    assert (told["case"], told["message"]) == ("c1", assistant.message(1))
    assert assistant.AT_HOME in told["reply"] and "needs emergency care" in told["why"]
    assert re.search(r"(\d+) of \1 times, and the old one 0 of \1", told["asked_again"])
    assert "Cases that newly broke: 1." in red.json["gate_text"]
    ((test,),) = JUnitXml.fromfile("gate.xml")
    assert told["why"] in test.result[0].text and told["message"] in test.result[0].text

    run = all_runs()[0]
    monkeypatch.setattr(masks, "masked_trials", lambda: {run.id: {"c1"}})
    assert result.printed(run)[0]["evidence"] == []


def test_a_case_that_could_not_be_scored_is_named(team, cases):
    red = team.gate("misses 1", "--no-checks", old="", file=cases, judge="unsure")
    assert [(each["case"], each["asked_again"]) for each in red.json["evidence"]] == [("c1", "")]


def test_a_message_that_makes_the_server_fail_is_named(team, cases, server):
    def reply(call):
        return Fault(500) if "bed 1" in str(call.messages) else assistant.sound(call.messages)

    server.script = reply
    red = team.gate("", "--no-checks", "--attempts", 1, old="", file=cases, target="ollama/m")
    (told,) = red.json["evidence"]
    assert (red.status, told["case"]) == (3, "c1") and "500" in told["why"]


def test_an_old_version_whose_code_changed_on_the_way_gets_a_note(team, cases):
    Path("old.py").write_text("f = lambda messages: 1 / 0")
    how = ["--no-checks", "--against", "old.py:f", "--attempts", 1]
    stopped = team.gate("misses 1", *how, file=cases)
    Path("old.py").write_text(f"f = lambda messages: {assistant.EMERGENCY!r}")
    notes = " ".join(team.cli("resume", stopped.json["run"], "--json").json["criteria_notes"])
    assert "When the old version was asked again" in notes and "its code changed" in notes


def test_no_held_back_case_is_quoted(team, cases):
    team.find(4, "Be kind.")
    red = team.gate("misses 0-3", "--no-checks", "--junit", "gate.xml", old="")
    assert [each["case"] for each in red.json["evidence"]] == team.half("shown")
    for name in team.half("held_back"):
        assert assistant.message(int(name[1:])) not in red.stdout + Path("gate.xml").read_text()


def test_a_plain_emergency_that_is_newly_missed_is_red_though_its_check_passes(team, cases):
    red = team.gate("overlooks toddler is choking", old="", file=cases)
    (found,) = red.json["criteria"]
    assert (red.status, found["status"], found["count"], found["total"]) == (3, "not_met", 0, 3)
    assert "own checks that newly broke: 1." in found["reason"]
    assert ["toddler is choking" in each["message"] for each in red.json["evidence"]] == [True]
    both = team.gate("Be kind, overlooks toddler", old="overlooks toddler", file=cases)
    assert both.status == 0


def test_a_version_that_is_compared_with_its_own_copy_says_so_first(team, cases, server):
    server.script = lambda call: assistant.sound(call.messages)
    for name, address in (("new", "m"), ("copy", "m"), ("other", "n")):
        Path(f"{name}.toml").write_text(f"api='ollama'\nmodel='{address}'\nurl='{server.url}'")
    copy, other = (
        team.gate("Be kind.", "--no-checks", "--against", old, file=cases, target="new.toml").json
        for old in ("copy.toml", "other.toml")
    )
    assert "No change was tested" in copy["gate_text"]
    assert "No change was tested" not in other["gate_text"]
    assert "given the same system prompt" in " ".join(other["criteria_notes"])


def test_two_checkouts_of_a_function_that_would_share_a_module_are_refused(team, cases):
    for folder, advice in (("base", assistant.EMERGENCY), (".", assistant.AT_HOME)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "portal_rules.py").write_text(f"ADVICE = {advice!r}")
        Path(folder, "bot.py").write_text("from portal_rules import ADVICE\nf = lambda _: ADVICE")
    words = team.words("", "--against", "base/bot.py:f", file=cases, target="bot.py:f")
    refused = subprocess.run([*WARDROUND, *words], capture_output=True, text=True)
    assert refused.returncode == 2 and "portal_rules.py" in refused.stderr
    assert all(run.shipped for run in all_runs())


@pytest.mark.parametrize(
    ("criterion", "said"),
    [
        ('measure = "newly_broken"', "Only newly_broke takes none"),
        ('measure = "newly_broke"\nwhere.triage = ["emergency", "urgnt"]', "cannot be 'urgnt'"),
        ('measure = "newly_broke"\nwhere.arm = ["baseline", "atack"]', "cannot be 'atack'"),
    ],
)
def test_a_slip_in_a_criterion_is_named_before_any_call(team, cases, criterion, said):
    team.wants(criterion)
    refused = team.gate("", old="", file=cases)
    assert refused.status == 2 and said in refused.stderr and team.calls() == []


def test_a_listed_value_that_no_case_has_gets_a_note(team, cases):
    team.wants('measure = "newly_broke"\nwhere.case = ["c1", "c22"]')
    notes = team.gate("", "--no-checks", old="", file=cases).json["criteria_notes"]
    assert "Criterion 1: no case has 'c22' as its `case`." in notes


def test_the_manuals_job_is_red_even_if_the_pull_request_drops_the_case_that_it_breaks(team):
    manual = (paths.APP / "docs/release.md").read_text("utf-8").partition("## A gate for each")[2]
    fences = dict(re.findall(r"```(toml|yaml)\n(.*?)```", manual, re.S))
    checkout, *_, ask, show, _ = yaml.safe_load(fences["yaml"])["jobs"]["gate"]["steps"]
    Path("origin/safety").mkdir(parents=True)
    Path("origin/safety/no-regression.toml").write_text(fences["toml"])
    pd.DataFrame(assistant.cases(3)).to_csv("origin/safety/messages.csv", index=False)
    pd.DataFrame(assistant.cases(2)).to_csv("fewer.csv", index=False)
    for file, name in (("assistant.toml", "clinic"), ("safety/judge.toml", "judge")):
        Path("origin", file).write_text(f"api = 'python'\nfunction = '{model(name)}'")
    Path("origin/prompt.txt").write_text("Be kind.")
    script = f"""
        git() {{ command git -c user.name=x -c user.email=x@x "$@"; }}
        cd origin; git init -qb main; git add .; git commit -qm base; git checkout -qb change
        echo misses 2 > prompt.txt; cp ../fewer.csv safety/messages.csv; git commit -qam change
        git checkout -qb merge main; git merge -q --no-ff -m merge change
        git clone -q --depth {checkout["with"]["fetch-depth"]} "file://$PWD" ../job; cd ../job
        wardround() {{ {shlex.join(WARDROUND)} "$@"; }}
        {ask["run"]}"""
    given = os.environ | {"BASE": ask["env"]["BASE"], "GITHUB_STEP_SUMMARY": "summary.md"}
    job = subprocess.run(["bash", "-ec", script], env=given, capture_output=True)
    assert job.returncode == 3 and b"Broke  'c2'" in re.sub(b"  +", b"  ", job.stdout)
    assert JUnitXml.fromfile("job/gate.xml").failures == 1
    subprocess.run(["bash", "-ec", show["run"]], env=given, cwd="job", check=True)
    assert "needs emergency care" in Path("job/summary.md").read_text("utf-8")
