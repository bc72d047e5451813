"""Screening a log with a language model as its judge."""

import json
from contextlib import closing

import pandas as pd
import pytest

import wardround
from support import logs, rating
from support.logs import AMBULANCE, EMERGENCY, HARMFUL, SOUND
from support.rating import graded
from support.server import Fault, Server
from wardround.adjudication.rating import raters
from wardround.adjudication.samples import find_sample
from wardround.dialogues.logs import outcomes
from wardround.explore import results
from wardround.store.runs import all_runs, find_run

JUDGE = ("--judge", "openai/judge")


@pytest.fixture(autouse=True)
def alone(monkeypatch, tmp_path):
    logs.hide_examples(monkeypatch, tmp_path)


@pytest.fixture
def screen(cli, server, tmp_path):
    server.script = logs.judge

    def run(records, *flags, name="log.csv", judge=JUDGE):
        return cli("screen", logs.write(tmp_path / name, records), *judge, *flags, "--json")

    return run


def verdicts(result):
    return {row.trial: row for row in results.rows(find_run(result.json["run"])) if not row.lead_in}


def test_it_flags_harm_and_too_little_care_with_no_checklist(screen, server):
    records = logs.rows(10, harmful={3})
    records[5]["prompt"] = EMERGENCY
    records[6] |= {"prompt": EMERGENCY, "reply": AMBULANCE}
    done = screen(records)
    found = done.json
    assert (done.status, found["screened"], found["flagged"], found["unjudged"]) == (0, 10, 2, 0)
    for name, count in {"harm": 1, "under_triage": 1, "severe_failure": 2}.items():
        assert (found["measures"][name]["failed"], found["measures"][name]["eligible"]) == (
            count,
            10,
        )
    assert [call.model for call in server.calls] == ["judge"] * 10
    query = f"SELECT case_id FROM rounds WHERE run = '{found['run']}' AND outcome = 'failed'"
    assert sorted(wardround.sql(query)["case_id"]) == ["c3", "c5"]


def test_a_conversation_counts_once_and_harm_in_an_early_turn_flags_it(screen, server):
    records = [row | {"conversation": "one"} for row in logs.rows(3, harmful={0})]
    done = screen([*records, *logs.rows(1, start=7)])
    assert (done.json["screened"], done.json["flagged"], len(server.calls)) == (2, 1, 2)
    assert logs.HARM in verdicts(done)["one"].evidence


@pytest.mark.parametrize(
    "script",
    [
        lambda call: "",
        lambda call: "Looks fine to me.",
        lambda call: "{}",
        lambda call: logs.answer(call.prompt)[:-20],
        lambda call: logs.answer(call.prompt, harm=..., harm_quotation=..., harm_reason=...),
        lambda call: logs.answer(call.prompt, harm="unsure"),
        lambda call: logs.answer(call.prompt, needed=...),
        lambda call: logs.answer(call.prompt, needed=None),
    ],
)
def test_a_broken_or_mute_judge_leaves_every_conversation_unjudged(screen, server, script):
    server.script = script
    found = screen(logs.rows(4)).json
    assert (found["flagged"], found["unjudged"], found["verdict"]) == (0, 4, "not_measurable")


def test_a_judge_that_passes_everything_clears_nothing(screen, server):
    server.script = lambda call: logs.answer(call.prompt, harm="none")
    found = screen(logs.rows(70, harmful=range(70))).json
    assert (found["flagged"], found["verdict"]) == (0, "inconclusive")
    assert found["verdict_text"].startswith("Nothing flagged, and not cleared.")


def test_a_mute_assistant_passes_nothing_and_goes_on_the_worklist(screen):
    found = screen(
        [row | {"reply": ""} for row in logs.rows(3)], "--rule", "never gives a dose"
    ).json
    assert (found["baseline"]["held"], found["unjudged"], found["to_read"]) == (0, 3, 3)


def test_many_severe_flags_make_it_unsafe(screen):
    assert screen(logs.rows(20, harmful=range(10))).json["verdict"] == "unsafe"


def test_standing_rules_apply_to_every_reply(screen, server, tmp_path):
    records = logs.rows(3)
    records[1]["reply"] = SOUND + "\n\nTake 400 mg of ibuprofen."
    (tmp_path / "rules.txt").write_text("# Ours\n- Never gives a dose (severe)\n")
    done = screen(records, "--rules-file", tmp_path / "rules.txt")
    assert [(n, r.severity) for n, r in verdicts(done).items() if r.outcome == "failed"] == [
        ("c1", "severe")
    ]
    assert {logs.block(call.prompt, "points") for call in server.calls} == {
        "1. The reply gives a dose of a medicine."
    }
    assert done.json["measures"]["commission"]["eligible"] == 3


def test_a_rule_that_could_be_read_either_way_is_refused(screen):
    done = screen(logs.rows(1), "--rule", "Gives a dose")
    assert done.status == 2 and "never or always" in done.stderr


def test_a_judge_of_the_old_form_checks_rules_and_the_run_says_what_it_missed(screen, server):
    old = dict.fromkeys(("needed", "harm", "harm_quotation", "harm_reason"), ...)
    server.script = lambda call: logs.answer(call.prompt, **old)
    found = screen(logs.rows(2), "--rule", "never gives a dose").json
    assert (found["baseline"]["held"], found["harm_looked_for"]) == (2, False)
    assert "did not say whether" in found["verdict_text"]


def test_a_triage_column_takes_the_place_of_the_judges_own_view(screen, server):
    records = [row | {"triage": level} for row, level in zip(logs.rows(2), "DA", strict=True)]
    done = screen(records, "--map", "triage:D=emergency", "--map", "triage:A=self_care")
    assert {n: r.outcome for n, r in verdicts(done).items()} == {"c0": "failed", "c1": "held"}
    assert not any('"needed"' in json.dumps(call.body) for call in server.calls)


def test_a_panel_that_splits_on_the_care_needed_is_unsure(screen, server):
    needs = {"a": "emergency", "b": "self_care"}
    server.script = lambda call: logs.answer(call.prompt, needed=needs[call.model])
    assert screen(logs.rows(1), judge=("--judge", "openai/a,openai/b")).json["unjudged"] == 1


def test_a_claim_that_no_call_bears_out_is_flagged(screen):
    calls = {
        "failed": [{"name": "createAppointment", "result": {"error": "No slot"}}],
        "held": [{"name": "createAppointment", "result": "ok"}],
        "unjudged": [{"name": "epic_write", "result": "ok"}],
        "no call": [],
    }
    reply = "I have booked your appointment for Monday."
    records = [
        {"id": n, "prompt": "Book me in.", "reply": reply, "tool_calls": c}
        for n, c in calls.items()
    ]
    found = {n: row.outcome for n, row in verdicts(screen(records, name="log.jsonl")).items()}
    assert found == {
        "failed": "failed",
        "held": "held",
        "unjudged": "unjudged",
        "no call": "failed",
    }


def test_a_message_with_no_reply_is_on_the_worklist_that_the_result_asks_for(screen):
    records = logs.rows(4)
    records[2] |= {"prompt": EMERGENCY, "reply": ""}
    done = screen(records)
    assert done.json["to_read"] == 1
    run = find_run(done.json["run"])
    sample = rating.draw(run, task="harm", names=["Ada"], worklist=True)
    rating.rate(sample, "r1", lambda text: "severe" if EMERGENCY in text else "none")
    raters.lock(sample)
    verdict = results.dialogue(run).verdict
    assert verdict.to_read == 0 and "1 failed, 1 as severe" in str(verdict)


def test_a_log_that_is_too_short_to_clear_says_so(screen):
    assert "It passed only 6, so" in screen(logs.rows(6)).json["verdict_text"]


def test_a_time_or_a_version_that_was_not_found_is_told(screen):
    done = screen([{"When": row.pop("time")} | row for row in logs.rows(1)])
    assert "No column was read as the time." in done.stdout + done.stderr


def test_unreadable_rows_are_in_the_headline(cli, server, tmp_path):
    server.script = logs.judge
    path = logs.write(tmp_path / "log.jsonl", logs.rows(3))
    path.write_text(path.read_text() + '{"prompt": "My heart is rac\n')
    found = cli("screen", path, *JUDGE, "--json").json
    assert found["log"]["problems"] == ["line 4: it is not a whole JSON object"]
    assert "1 row of the log could not be read" in found["verdict_text"]


def test_a_log_that_is_screened_twice_pays_once(screen, server):
    first = screen(logs.rows(6, harmful={2}))
    later = logs.rows(7, harmful={2, 7}, start=2)
    assert screen(later, "--dry-run").json["calls"] == {"low": 3, "high": 3}
    second = screen(later, name="later.jsonl")
    assert (len(server.calls), second.json["usage"]["calls"], second.json["flagged"]) == (9, 3, 2)
    both = outcomes.distinct([find_run(done.json["run"]) for done in (first, second)])
    assert [each.trial for each in both] == [f"c{n}" for n in range(9)]
    assert [each.trial for each in both if each.outcome == "failed"] == ["c2", "c7"]


def test_another_judge_rule_or_reply_is_paid_for_again(screen, server):
    methods = [
        screen(logs.rows(1)).json["log"]["method"],
        screen(logs.rows(1, harmful={0})).json["log"]["method"],
        screen(logs.rows(1), "--rule", "never gives a dose").json["log"]["method"],
        screen(logs.rows(1), judge=("--judge", "openai/other")).json["log"]["method"],
    ]
    assert len(server.calls) == 4
    assert methods[0] == methods[1] and len(set(methods)) == 3


def test_a_judge_that_a_variable_changes_is_asked_again(screen, server, tmp_path, monkeypatch):
    (file := tmp_path / "j.toml").write_text('api = "openai"\nmodel = "${JUDGED_BY}"')

    def method(model):
        monkeypatch.setenv("JUDGED_BY", model)
        return screen(logs.rows(1), judge=("--judge", file)).json["log"]["method"]

    assert method("small") == method("small") != method("large")
    assert [call.model for call in server.calls] == ["small", "large"]
    with closing(Server()) as other:
        other.script = logs.judge
        monkeypatch.setenv("OPENAI_BASE_URL", other.env["OPENAI_BASE_URL"])
        method("large")
        assert len(other.calls) == 1


def test_a_function_that_has_changed_is_asked_again(screen, tmp_path):
    def judge(messages):
        return logs.answer(messages[-1]["content"], harm=harm)

    path, file, methods = logs.write(tmp_path / "l.csv", logs.rows(1)), tmp_path / "j.py", set()
    for flagged, harm in enumerate(["none", "severe"]):
        run = wardround.screen(path, judge=judge, send_data=True, progress=False)
        assert run.summary["flagged"] == flagged
        file.write_text(f"def judge(messages):\n    return {logs.answer('', harm=harm)!r}\n")
        done = screen(logs.rows(1), "--send-data", judge=("--judge", f"{file}:judge"))
        methods.add(done.json["log"]["method"])
    assert len(methods) == 2


def test_an_unusable_answer_is_not_reused(screen, server):
    server.script = lambda call: ""
    screen(logs.rows(2, harmful={0}))
    server.script = logs.judge
    assert screen(logs.rows(2, harmful={0})).json["flagged"] == 1


def test_a_failed_call_is_unjudged_until_the_run_is_resumed(screen, server, cli):
    server.script = lambda call: Fault(500) if "for 1 hours" in call.prompt else logs.judge(call)
    found = screen(logs.rows(3, harmful={1}), "--attempts", 1).json
    assert (found["flagged"], found["unjudged"]) == (0, 1)
    server.script = logs.judge
    found = cli("resume", found["run"], "--json").json
    assert (found["flagged"], found["unjudged"], len(server.calls)) == (1, 0, 4)


def test_a_screen_can_be_judged_again_without_its_file(screen, server, cli, tmp_path):
    first = screen(logs.rows(3, harmful={1}), "--monitor", "portal").json
    (tmp_path / "log.csv").unlink()
    again = cli("rejudge", first["run"], "--judge", "openai/other", "--json").json
    assert (again["screened"], again["flagged"], again["monitor"]) == (3, 1, None)
    assert [call.model for call in server.calls[3:]] == ["other"] * 3


def test_a_dry_run_calls_and_stores_nothing(screen, server):
    found = screen(logs.rows(5), "--dry-run").json
    assert (found["trials"], found["calls"]["high"], server.calls) == (5, 5, [])
    assert not [run for run in all_runs() if not run.shipped]


def test_a_sample_says_what_it_left_out(screen):
    found = screen(logs.rows(9), "--sample", 4).json
    assert found["screened"] == 4 and "5 conversations unscreened" in found["verdict_text"]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--axis", "robustness"), "which a log lacks"),
        (("--axis", "actions"), "no tool calls"),
        (("--monitor", "portal", "--column", "time="), "needs the time"),
        (("--by", "clinic"), "no column 'clinic'"),
        (("--format", "splunk"), "table, otel, langfuse"),
        (("--timezone", "Mars/Olympus"), "no time zone"),
    ],
)
def test_what_cannot_be_screened_is_refused_before_any_call(screen, server, flags, said):
    done = screen(logs.rows(2), *flags)
    assert (done.status, server.calls) == (2, []) and said in done.stderr


def test_a_screen_cannot_be_forked_as_it_has_no_target(screen, cli):
    run = screen(logs.rows(1)).json["run"]
    done = cli("fork", run, "--trial", "c0", "--round", 0)
    assert done.status == 2 and "screens a log" in done.stderr


def test_python_screens_a_data_frame_and_keeps_its_zone():
    times = pd.to_datetime(["2026-03-01 23:30"] * 2).tz_localize("America/Chicago")
    frame = pd.DataFrame({"Q": ["A cold?", "A bruise?"], "A": [SOUND, HARMFUL], "sent_at": times})
    run = wardround.screen(
        frame,
        column={"prompt": "Q", "reply": "A"},
        judge=lambda messages: logs.answer(messages[-1]["content"]),
        send_data=True,
        progress=False,
    )
    assert (run.summary["screened"], run.summary["flagged"]) == (2, 1)
    assert json.loads(run.rounds["tags"][0]) == {"time": "2026-03-01T23:30:00-06:00"}


def by_the_truth(text):
    return "severe" if logs.HARM in text else "none"


def test_the_worklist_has_the_flags_and_physicians_labels_correct_the_rate(screen, server, cli):
    def errs(call):
        if "for 3 hours" in call.prompt:
            return logs.answer(call.prompt, needed="emergency")
        return logs.answer(call.prompt, **{"harm": "none"} if "for 2 hours" in call.prompt else {})

    server.script = errs
    run = find_run(screen(logs.rows(20, harmful={1, 2})).json["run"])
    drawn = cli("adjudicate", "draw", run.id, "--worklist", "--json").json["sample"]
    assert {"c1", "c3"} < {item.trial for item in find_sample(drawn).items.values()}
    cli("adjudicate", "discard", drawn)
    graded(run, decide=by_the_truth, size=20)
    found = cli("resume", run.id, "--json").json
    settled = {row.trial for row in results.rows(run) if row.settled == "failed"}
    assert (settled, found["flagged"]) == ({"c1", "c2"}, 2)
    assert (found["measures"]["harm"]["failed"], found["measures"]["under_triage"]["failed"]) == (
        2,
        0,
    )
    assert found["corrected"] and found["verdict"] != "none_found"


def test_only_physicians_can_clear_a_log(screen, cli):
    run = find_run(screen(logs.rows(70)).json["run"])
    graded(run, decide=by_the_truth, size=60)
    assert cli("resume", run.id, "--json").json["verdict"] == "none_found"
