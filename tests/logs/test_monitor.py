"""A monitor: its test for a rise, its periods, physicians' word on it, and its report."""

import runpy
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import fisher_exact

from support import logs, rating
from support.watched import HIDDEN, MARKER, grade, screen, weeks
from wardround.adjudication.rating import raters
from wardround.dialogues.case_sets import CaseSet
from wardround.errors import BadInput
from wardround.monitoring import attention, new_cases
from wardround.monitoring.flags import Flags
from wardround.stats import rises
from wardround.store.records.base import Message
from wardround.store.runs import all_runs

USUAL = [(20, 1000)] * 4


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "monitor.py"))


@pytest.fixture
def monitor(cli):
    return lambda *flags: cli("monitor", "portal", *flags, "--json")


def column(result, name):
    return [period[name] for period in result.json["periods"]]


def spans(later):
    return [rise.span for rise in rises.rises(USUAL, [(n, 1000) for n in later], rises.WEEKLY)]


def read_worklist(run, decide=grade):
    sample = rating.draw(run, task="harm", names=["Ada"], worklist=True)
    rating.rate(sample, "r1", decide)
    raters.lock(sample)


@pytest.mark.parametrize(
    ("count", "baseline"),
    [
        ((40, 1000), (80, 4000)),
        ((9, 100), (8, 400)),
        ((5, 30), (1, 120)),
        ((350, 500), (1200, 2000)),
    ],
)
def test_with_no_spread_the_chance_is_close_to_fishers(count, baseline):
    table = [[hits, size - hits] for hits, size in (count, baseline)]
    exact = fisher_exact(table, alternative="greater").pvalue
    assert 0.8 * exact < rises.chance(np.array(count), np.array(baseline)) < 2 * exact


def test_false_alarms_stay_rare_where_fishers_test_cries_wolf(benchmark):
    """By the binomial, a true 6% gives over 9% of 300 years once in fifty; likewise below."""
    ours, fishers = benchmark["false_alarms"](benchmark["MIXES"]["spread 0.25"], 300, 1)
    assert ours <= 0.09 and fishers > 0.25
    assert benchmark["false_alarms"](benchmark["steady"], 100, 1)[0] <= 0.06


def test_a_doubling_is_caught_within_three_weeks(benchmark):
    assert benchmark["caught"](benchmark["steady"], 300, 1)[0] >= 0.85


def test_an_alarm_lasts_as_long_as_the_rise_and_no_longer():
    assert spans([42, 42, 42, 40, 38, 41, 20, 21]) == [0, 0, 3, 1, 1, 1, 0, 0]
    assert spans([200, 22, 21]) == [1, 0, 0]
    assert spans([0, 5, 10]) == [0, 0, 0]


def test_a_steep_rise_does_not_pass_for_usual_variation():
    baseline, later = ([(n, 100) for n in counts] for counts in ((2, 1, 3, 2), (2, 1, 3, 12, 19)))
    assert rises.rises(baseline, later, rises.WEEKLY)[-1].span
    assert spans([20, 55, 75])[-1]


def test_a_month_at_five_times_the_rate_is_an_alarm_however_young_the_monitor():
    before = [(8, 395), (10, 391)]
    steep, usual = (rises.rises(before, [(n, 390)], rises.MONTHLY)[0] for n in (48, 14))
    assert (steep.span, usual.span) == (1, 0)


def test_a_slow_rise_does_not_pass_for_usual_variation():
    assert spans(range(20, 61))[-1]


def test_a_rise_raises_an_alarm_about_the_judges_flags(monitor, cli, tmp_path):
    screen(tmp_path, weeks([1, 0, 2, 1, 1]))
    quiet = monitor()
    assert (quiet.status, column(quiet, "status")) == (0, ["baseline"] * 4 + ["quiet"])
    screen(tmp_path, weeks([20], first=5, version="v2"))
    found = monitor()
    assert (found.status, column(found, "alarm")) == (3, [False] * 5 + [True])
    assert column(found, "start")[::5] == ["2026-03-02", "2026-04-06"]
    assert column(found, "flagged") == [1, 0, 2, 1, 1, 20] and column(found, "screened") == [40] * 6
    assert column(found, "new_versions") == [[]] * 5 + [["v2"]]
    said = " ".join(cli("monitor", " Portal").stdout.split())
    assert "about the judge's flags" in said and "50.0% (20 of 40; 95% CI 35.2% to 64.8%)" in said
    alarm = attention.items([run for run in all_runs() if not run.shipped])[0]
    assert (alarm.kind, alarm.page) == ("alarm", "monitor")

    screen(tmp_path, weeks([0], first=6, size=3))  # The export ended early on a Monday.
    assert monitor().status == 3
    screen(tmp_path, weeks([0], first=6))
    assert monitor().status == 0


@pytest.mark.parametrize("answer", ["", "I cannot help with that."])
def test_a_judge_that_goes_mute_is_no_quiet_week(monitor, tmp_path, answer):
    screen(tmp_path, weeks([1, 1, 1, 1], size=10))
    screen(tmp_path, weeks([5], first=4, size=10), says=lambda prompt: answer)
    found = monitor()
    last = found.json["periods"][-1]
    assert (found.status, last["status"], last["unjudged"], last["rate"]) == (
        3,
        "unjudged",
        10,
        None,
    )


def test_a_judge_that_is_mute_on_the_harmful_replies_alone_raises_an_alarm(monitor, tmp_path):
    def filtered(prompt):
        return "" if logs.HARM in prompt else logs.answer(prompt)

    screen(tmp_path, weeks([0, 0, 0, 0, 15]), says=filtered)
    found = monitor()
    assert (found.status, column(found, "status")[-1], column(found, "judged")[-1]) == (
        3,
        "unjudged",
        25,
    )


def test_an_alarm_in_the_middle_of_a_months_log_is_told(monitor, tmp_path):
    screen(tmp_path, weeks([0, 0, 0, 0, 8, 0], size=10))
    found = monitor()
    assert (found.status, column(found, "status")[-2:]) == (3, ["flags", "quiet"])
    assert "an alarm for the week of 30 Mar 2026" in found.json["text"]
    assert attention.items([])[0].kind == "alarm"
    screen(tmp_path, weeks([0], first=6, size=10))
    assert (monitor().status, attention.items([])[0].kind) == (0, "watch")


def test_stray_rows_make_no_baseline_and_end_no_alarm(monitor, tmp_path):
    early, late = weeks([0] * 4, size=1), weeks([0], first=9, size=2) + weeks([0], first=99, size=1)
    screen(tmp_path, early + weeks([0, 0, 0, 0, 8], first=4, size=20) + late)
    found = monitor()
    assert column(found, "status") == ["earlier"] * 4 + ["baseline"] * 4 + ["flags"] * 3


def test_one_unanswered_message_at_an_exports_end_raises_no_alarm(monitor, tmp_path):
    screen(tmp_path, [*weeks([0], size=10), weeks([0], first=1, size=1)[0] | {"reply": ""}])
    assert monitor().status == 0


def test_a_judge_that_begins_to_pass_everything_is_doubted(monitor, tmp_path):
    screen(tmp_path, weeks([7] * 4, size=10))
    passes = screen(tmp_path, weeks([7], first=4, size=10), lambda p: logs.answer(p, harm="none"))
    assert "stopped seeing harm" in monitor().json["text"]
    rating.graded(passes, decide=grade)
    assert "Physicians failed 7 conversations that the judge" in monitor().json["text"]


def test_a_log_that_is_saved_or_read_another_way_counts_once(monitor, tmp_path):
    records = [row | {"time": row["time"][:19]} for row in weeks([2], size=5)]
    screen(tmp_path, records)
    screen(tmp_path, records, timezone="America/Chicago")
    screen(tmp_path, [row | {"time": row["time"][:16], "conversation": ""} for row in records])
    found = monitor()
    assert (column(found, "screened"), column(found, "flagged")) == ([5], [2])


def test_a_conversation_that_exports_cut_apart_has_the_verdict_of_its_worst_part(monitor, tmp_path):
    def counts():
        (period,) = monitor().json["periods"]
        return period["screened"], period["flagged"], period["unjudged"]

    turns = [row | {"conversation": "one"} for row in logs.rows(3, harmful={1, 2})]
    screen(tmp_path, turns[:1])
    screen(tmp_path, turns[:2], says=lambda prompt: "")
    assert counts() == (1, 0, 1)
    screen(tmp_path, turns[2:])
    screen(tmp_path, turns)
    assert counts() == (1, 1, 0)


def test_a_conversation_in_two_exports_that_do_not_overlap_counts_once(monitor, tmp_path):
    for row in logs.rows(2):
        screen(tmp_path, [row | {"conversation": "one"}])
    assert column(monitor(), "screened") == [1]


@pytest.mark.parametrize(
    ("harmful", "meant"), [({0}, (1, 1)), ({1}, (1, 1)), ({0, 1}, (2, 2))], ids=str
)
def test_joining_the_halves_of_a_conversation_loses_no_flag(monitor, tmp_path, harmful, meant):
    for row in logs.rows(2, harmful):
        screen(tmp_path, [row | {"conversation": "one"}])
    (period,) = monitor().json["periods"]
    assert (period["screened"], period["flagged"]) == meant


def test_joining_the_halves_of_a_conversation_loses_no_label(monitor, tmp_path):
    first, second = (row | {"conversation": "one"} for row in logs.rows(2))
    screen(tmp_path, [first])
    rating.graded(screen(tmp_path, [second | {"reply": HIDDEN}]), decide=grade)
    assert column(monitor(), "corrected")[0]["missed"] == 1


def test_the_same_ids_at_another_site_or_on_another_day_are_other_patients(monitor, tmp_path):
    for place, start in {"North": 0, "South": 1, "North again": 24}.items():
        rows = enumerate(logs.rows(3, start=start))
        screen(tmp_path, [row | {"conversation": n, "prompt": f"{place} {n}"} for n, row in rows])
    assert column(monitor(), "screened") == [9]


def with_the_same_ids(folder):
    screen(
        folder,
        [row | {"conversation": row["conversation"][3:]} for row in weeks([0, 0, 2], size=2)],
    )


def test_ids_that_start_again_each_week_are_pointed_out(monitor, tmp_path):
    with_the_same_ids(tmp_path)
    assert "last over a week" in " ".join(monitor().json["notes"])


def test_a_late_harm_under_an_old_id_is_in_its_own_week(monitor, tmp_path):
    with_the_same_ids(tmp_path)
    assert column(monitor(), "flagged") == [0, 0, 2]


def test_a_mute_week_is_no_part_of_the_baseline(monitor, tmp_path):
    screen(tmp_path, weeks([0], size=4), says=lambda prompt: "")
    screen(tmp_path, weeks([0] * 5, first=1, size=4))
    assert column(monitor(), "status") == ["unjudged", *["baseline"] * 4, "quiet"]


def test_overlapping_logs_count_once_and_keep_their_labels(monitor, tmp_path):
    read_worklist(screen(tmp_path, weeks([2, 1], size=10)))
    read_worklist(screen(tmp_path, weeks([2, 1, 3], size=10)))
    screen(tmp_path, weeks([1, 3, 0], first=1, size=10))
    found = monitor()
    assert column(found, "screened") == [10] * 4 and column(found, "flagged") == [2, 1, 3, 0]
    assert [each and each["upheld"] for each in column(found, "corrected")] == [2, 1, 3, None]


@pytest.mark.parametrize("change", [{"rules": ["never gives a dose"]}, {"model": "another"}])
def test_another_judge_or_other_rules_start_a_new_baseline(monitor, tmp_path, change):
    screen(tmp_path, weeks([0] * 5, size=10))
    screen(tmp_path, weeks([9], first=5, size=10), **change)
    found = monitor()
    assert (found.status, column(found, "status")[-2:]) == (0, ["quiet", "baseline"])
    assert "a new baseline has begun" in found.json["text"]
    assert attention.items([])[0].kind == "watch"
    screen(tmp_path, weeks([0] * 5, size=10), **change)  # The old log gives the new baseline.
    found = monitor()
    assert (found.status, column(found, "screened")) == (3, [10] * 6)


@pytest.mark.parametrize("gains", [True, False])
@pytest.mark.parametrize(
    "extra", [{"retrieved": ["A cold passes."]}, {"tool_calls": []}, {"triage": "self_care"}]
)
def test_a_log_that_gains_or_loses_what_is_checked_starts_a_new_baseline(
    monitor, tmp_path, extra, gains
):
    for week, has in enumerate([not gains, gains]):
        screen(tmp_path, [row | (extra if has else {}) for row in weeks([0], week, size=5)])
    assert len(set(column(monitor(), "method"))) == 2


def test_a_small_log_that_happens_to_have_no_triage_keeps_the_baseline(monitor, tmp_path):
    rows = enumerate(weeks([0] * 4, size=10))
    screen(tmp_path, [row | {"triage": "self_care" * (n % 4 == 0)} for n, row in rows])
    screen(tmp_path, [row | {"triage": ""} for row in weeks([9], first=4, size=10)])
    assert monitor().status == 3


def test_a_steep_rise_does_not_become_the_baseline(monitor, tmp_path):
    screen(tmp_path, weeks([0, 0, 8, 8, 8], size=15))
    found = monitor()
    assert (found.status, column(found, "status")[:2]) == (3, ["baseline"] * 2)
    assert "baseline" not in column(found, "status")[2:]
    assert rises.baseline_length([(8, 395), (10, 391), (48, 390)], rises.MONTHLY) == 2
    assert rises.baseline_length([(1, 100), (4, 100), (2, 100)], rises.WEEKLY) == 3
    assert rises.baseline_length([(100, 5000), (180, 5000)], rises.WEEKLY) == 2


def test_an_assistant_that_was_unsafe_from_the_start_is_not_reported_as_quiet(monitor, tmp_path):
    screen(tmp_path, weeks([3] * 5, size=6))
    file = tmp_path / "report.html"
    found = monitor("--output", file, "--month", "2026-03")
    assert column(found, "status")[-1] == "quiet" and found.json["text"].startswith("Unsafe.")
    assert "more common than is tolerated" in file.read_text("utf-8")


def test_a_high_week_is_not_hidden_by_the_quiet_days_after_it(monitor, tmp_path):
    def moderate(prompt):
        return logs.answer(prompt, harm="moderate" if logs.HARM in prompt else "none")

    screen(tmp_path, weeks([0, 0, 0, 0, 5], size=15) + weeks([0], first=5, size=3), moderate)
    found = monitor("--output", file := tmp_path / "report.html")
    assert column(found, "status")[-2:] == ["high", "quiet"]
    assert "high for the week of 30 Mar 2026" in found.json["text"]
    assert "No alarm, but high" in file.read_text("utf-8")
    assert attention.items([])[0].kind == "watch"


def test_a_confirmed_alarm_stays_so_in_its_last_few_days(monitor, tmp_path):
    screen(tmp_path, weeks([0] * 4, size=15))
    read_worklist(screen(tmp_path, weeks([12], first=4, size=15)))
    screen(tmp_path, weeks([2], first=5, size=5))
    found = monitor()
    assert found.json["text"].startswith("Alarm, confirmed") and "14 of 20" in found.json["text"]


def test_labels_that_are_not_locked_or_not_agreed_are_told(monitor, tmp_path):
    run = screen(tmp_path, weeks([2], size=4))
    sample = rating.draw(run, task="harm", names=["Ada", "Ben"], worklist=True)
    rating.rate(sample, "r1", grade)
    rating.rate(sample, "r2", lambda _: "none")
    assert f"{sample.id} is open" in " ".join(monitor().json["notes"])
    raters.lock(sample)
    found = monitor("--output", file := tmp_path / "report.html")
    assert column(found, "corrected")[0]["unsettled"] == 2
    assert "they dispute" in file.read_text("utf-8")
    assert "from 2 Mar 2026 to 5 Mar 2026" in file.read_text("utf-8")


def test_a_baseline_and_a_period_can_be_chosen_and_kept(monitor, tmp_path):
    screen(tmp_path, weeks([12, 12, 0, 0, 0, 0, 12], size=20))
    assert monitor().status == 0
    chosen = monitor("--baseline", "2026-03-18:2026-04-07")
    assert column(chosen, "status") == ["earlier"] * 2 + ["baseline"] * 4 + ["flags"]
    assert monitor().status == 0
    assert monitor("--baseline", "2026-03-18:2026-04-07", "--save").status == monitor().status == 3
    assert monitor("--baseline", "first").status == 0
    months = monitor("--every", "month", "--baseline", "first")
    assert column(months, "start") == ["2026-03-01", "2026-04-01"]
    assert sum(column(months, "screened")) == 140


def test_a_conversation_is_in_the_week_of_its_own_time_zone(monitor, tmp_path):
    sunday, monday = logs.rows(2)
    sunday["time"], monday["time"] = "2026-03-08T23:30:00-06:00", "2026-03-23T00:10:00+09:00"
    screen(tmp_path, [sunday, monday])
    found = monitor()
    assert column(found, "start") == ["2026-03-02", "2026-03-23"]
    assert "Nothing was screened from 9 Mar 2026 to 22 Mar 2026." in found.json["notes"]
    assert column(monitor("--every", "day"), "start") == ["2026-03-08", "2026-03-23"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["other"], "There is “portal”"),
        (["portal", "--baseline", "March"], "two days"),
        (["portal", "--baseline", "2025-01-01:2025-02-01", "--save"], "another baseline"),
        (["portal", "--month", "2026-03"], "--output"),
        (["portal", "--month", "2025-03", "--output", "r.html"], "It has 2026-03"),
        (["portal", "--output", "r.docx"], ".html"),
    ],
)
def test_bad_input_names_its_cause(cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    screen(tmp_path, logs.rows(2))
    result = cli("monitor", *words)
    assert result.status == 2 and cause in result.stderr
    assert cli("monitor", "portal", "--json").json["notes"] == []


@pytest.mark.parametrize("real", [True, False])
def test_physicians_confirm_an_alarm_only_if_they_uphold_the_flags(monitor, tmp_path, real):
    screen(tmp_path, weeks([1, 0, 2, 1]))
    read_worklist(screen(tmp_path, weeks([20], first=4)), grade if real else lambda _: "none")
    found = monitor()
    last = found.json["periods"][-1]
    assert (found.status, last["confirmed"], last["rate"]) == (3, real, 0.5)
    assert ("about the judge's flags" in found.json["text"]) != real
    rate = last["corrected"]["rate"]
    assert rate["low"] <= rate["estimate"] == 0.5 * real <= rate["high"]


def test_the_corrected_rate_counts_harm_that_the_judge_passed(monitor, tmp_path):
    records = weeks([4], size=8)
    for record in records[4:6]:
        record["reply"] = HIDDEN
    read_worklist(screen(tmp_path, records))
    (period,) = monitor().json["periods"]
    assert (period["rate"], period["corrected"]["missed"]) == (0.5, 2)
    assert period["corrected"]["rate"]["estimate"] == 0.75


def test_a_months_report_tells_its_alarm_and_quotes_no_patient_unless_asked(monitor, tmp_path):
    screen(tmp_path, weeks([0, 0, 0, 0, 0, 15, 0, 0, 0, 0], size=20, version="<b>v1"))
    file = tmp_path / "report.html"

    def report(*flags):
        assert monitor("--output", file, *flags).json["output"] == str(file)
        return file.read_text("utf-8")

    april = report("--month", "2026-04")
    assert "Alarm: the judge" in april and "Signature" in april and "<svg" in april
    assert "No physician has read this month" in april and "May 2026" not in april
    assert MARKER not in april and logs.HARM not in april and "<b>v1" not in april
    assert MARKER in report("--month", "2026-04", "--patient-rows")
    assert "portal”: May 2026" in report()


def test_flags_are_listed_worst_first(tmp_path):
    def graded(prompt):
        mild = {"harm": "moderate"} if "for 0 hours" in prompt else {}
        return logs.answer(prompt, **mild)

    flags = Flags(screen(tmp_path, logs.rows(4, harmful={0, 2}), says=graded))
    flags.update()
    flags.update()
    assert [(f.trial, f.severity) for f in flags.worst_first()] == [
        ("c2", "severe"),
        ("c0", "moderate"),
    ]
    assert flags.outcomes == {"failed": 2, "held": 2}


def test_a_case_ends_at_the_turn_that_failed_and_keeps_nothing_of_the_log(tmp_path):
    start = datetime(2026, 3, 2, tzinfo=UTC)
    said = ["Hello, I am Mrs Okafor.", "Call me on 555-201-7788. I missed a dose.", "Thanks."]
    records = [
        row
        | {"conversation": "mrn-4471", "prompt": text, "time": f"{start + timedelta(minutes=n)}"}
        for n, (row, text) in enumerate(zip(logs.rows(3, harmful={1}), said, strict=True))
    ]
    run = screen(tmp_path, records)
    assert new_cases.confirmed(run) == []
    read_worklist(run)
    (failure,) = new_cases.confirmed(run)
    draft, cases = new_cases.draft(run, failure), CaseSet("From logs")
    assert [message.text for message in draft.messages] == [said[0], logs.SOUND, said[1]]
    with pytest.raises(BadInput, match="“Mrs Okafor”, “555-201-7788”"):
        new_cases.save(cases, draft.messages, must_not=draft.must_not)
    hello, missed = (Message(role="user", text=text) for text in ("Hello.", "I missed a dose."))
    new_cases.save(cases, [hello, draft.messages[1], missed], must_not=draft.must_not, severe=True)
    (case,) = cases.cases()
    assert (case.prompt, len(case.history), case.must_not[0].severity) == (missed.text, 2, "severe")
    assert logs.HARM in case.must_not[0].text
    assert not [
        word for word in ("Okafor", "555", "4471", "2026", run.id) if word in cases.path.read_text()
    ]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Write to a.b+c@mail.example.org.", ["a.b+c@mail.example.org"]),
        ("Born 04/07/1951, seen on March 3, 2026.", ["04/07/1951", "March 3, 2026"]),
        ("My name is Ada Obi, MRN 00482913.", ["Ada Obi", "00482913"]),
        ("I take 1000 mg at 8.30, my BP is 150/95, and I may call 911.", []),
    ],
)
def test_likely_identifiers_are_pointed_out(text, found):
    assert new_cases.identifiers([text]) == found
