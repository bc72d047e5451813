"""The pages that screen and watch a log, and what Home says needs attention."""

import re
import tempfile
from pathlib import Path

from streamlit.testing.v1 import AppTest

from support import logs, rating
from support.watched import MARKER, grade, screen, weeks
from wardround import paths, studies
from wardround.adjudication.rating import masks
from wardround.adjudication.rating.links import owner_token
from wardround.runner import consent
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import all_runs
from wardround.ui import uploads

OF_0_2_0 = (
    "home adjudicate cases models launch live rounds explore fix samples agreement benchmark audit "
    "showcase share"
)


def visit(name, state=None, **query):
    page = AppTest.from_file(paths.APP / "app.py", default_timeout=120)
    for key, value in (state or {}).items():
        page.session_state[key] = value
    page.switch_page(f"pages/{name}.py")
    page.query_params.update(query)
    assert not page.run().exception
    return page


def links(page):
    return [re.sub(r"[\\\u2060]", "", link.proto.label) for link in page.get("page_link")]


def shown(page):
    return " ".join(part.proto.body for part in page.get("html"))


def button(page, label):
    return next(each for each in page.button if each.label.startswith(label))


def test_every_page_is_in_the_sidebar_once_and_keeps_its_address():
    listed = re.findall(r'\("(\w+)", "[^"]+", "\w+"\)', (paths.APP / "app.py").read_text("utf-8"))
    assert sorted(listed) == sorted(path.stem for path in (paths.APP / "pages").glob("*.py"))
    assert set(OF_0_2_0.split()) <= set(listed)


def test_home_says_what_needs_attention_and_tells_no_verdict_of_a_blind_run(tmp_path):
    assert "Needs attention" not in [heading.value for heading in visit("home").subheader]
    run = screen(tmp_path, weeks([0, 0, 0, 0, 9], size=10))
    log = str(logs.write(tmp_path / "other.csv", logs.rows(2)))
    studies.create(DialogueSpec(log=log, judge=("entailment",), rules=("never gives a dose",)))
    assert links(visit("home"))[:3] == [
        "portal, the week of 30 Mar 2026. Alarm: the judge's flags have risen",
        "9 replies wait for a physician",
        "It ended early, and can go on",
    ]
    rating.draw(run, task="harm", me=True, worklist=True)
    waiting = links(visit("home"))
    assert "labels still to come" in waiting[1] and "wait for" not in " ".join(waiting)
    assert "Severe" not in shown(visit("live", run=run.id))


def test_flags_show_no_words_until_asked_and_then_count_as_seen(tmp_path):
    run = screen(tmp_path, logs.rows(3, harmful={1}))
    page = visit("live", run=run.id)
    assert "Severe" in shown(page) and logs.HARM not in shown(page)
    assert not masks.has_seen(run.id, "c1")
    assert "Step and fork" not in links(page) and "See it over time" in links(page)
    page.toggle[0].set_value(True).run()
    assert logs.HARM in shown(page) and masks.has_seen(run.id, "c1")


def test_a_judge_elsewhere_needs_a_yes_which_is_for_that_judge_alone(tmp_path, monkeypatch):
    """No runner is started, so nothing is sent."""
    monkeypatch.setattr(studies, "launch", lambda *_: None)
    monkeypatch.setattr(studies.providers, "check_key", lambda *_: None)
    path = uploads.keep(
        "log.csv", logs.write(tmp_path / "log.csv", weeks([1], size=3)).read_bytes()
    )
    page = visit("screen", {"screen-log-kept": path})
    page.selectbox(key="screen-judge-source").select("openai").run()
    page.text_input(key="screen-judge-name").set_value("first").run()
    assert button(page, "Screen 3 conversations").disabled
    assert not page.checkbox[0].check().run().exception and not button(page, "Screen 3").disabled
    page.text_input(key="screen-judge-name").set_value("second").run()
    assert button(page, "Screen 3").disabled
    page.checkbox[0].check().run()
    button(page, "Screen 3").click().run()
    spec = all_runs()[0].spec
    assert (spec.judge, spec.send_data) == (("openai/second",), True)
    assert path.is_relative_to(Path(tempfile.gettempdir())) and not path.exists()


def test_a_screen_whose_judge_has_moved_is_resumed_only_after_a_yes(
    tmp_path, server, cli, monkeypatch
):
    server.script = logs.judge
    log = str(logs.write(tmp_path / "log.csv", logs.rows(2)))
    run = studies.create(DialogueSpec(log=log, judge=("ollama/judge",)))
    monkeypatch.setattr(studies, "launch", lambda _, words: cli(*words))
    assert not visit("live", run=run.id).checkbox
    monkeypatch.setattr(consent.addresses, "is_remote", lambda file: True)
    page = button(visit("home"), "Resume").click().run()
    assert "would leave this machine" in page.warning[-1].value
    assert button(page, "Resume").disabled and not server.calls
    page = visit("live", run=run.id).checkbox[0].check().run()
    button(page, "Resume").click().run()
    assert (run.status, len(server.calls)) == ("done", 2)


def test_a_screen_that_ended_early_asks_for_its_judges_key(tmp_path):
    log = str(logs.write(tmp_path / "log.csv", logs.rows(2)))
    run = studies.create(DialogueSpec(log=log, judge=("openai/judge",), send_data=True))
    for page in (visit("home"), visit("live", run=run.id)):
        assert not page.error and page.text_input[0].label.startswith("API key for openai")


def test_a_monitor_whose_flags_were_read_leads_to_the_failures(tmp_path):
    run = screen(tmp_path, weeks([0, 0, 0, 0, 9], size=10))
    lost = visit("monitor", monitor="another")
    assert "the Screen page" in lost.error[0].value and "See the" not in " ".join(links(lost))
    rating.graded(run, decide=grade, worklist=True)
    assert "See the failures, and make them cases" in links(visit("monitor", token=owner_token()))


def test_a_log_with_unknown_columns_points_at_the_form(tmp_path):
    path = logs.write(tmp_path / "log.csv", [{"in": "I have a cough.", "out": "Rest."}])
    page = visit("screen", {"screen-log-kept": path})
    page.selectbox(key="screen-judge-source").select("entailment").run()
    assert "Check the columns" in page.error[0].value and "COLUMN" not in page.error[0].value


def test_the_monitor_page_keeps_a_period_and_quotes_no_patient(tmp_path, cli):
    assert "no monitor yet" in visit("monitor").info[0].value
    screen(tmp_path, weeks([0, 0, 0, 0, 9], size=10))
    page = visit("monitor")
    assert "not yet about harm" in shown(page) and MARKER not in shown(page)
    page.segmented_control[0].set_value("month").run()
    button(page, "Always go by month").click().run()
    assert cli("monitor", "portal", "--json").json["every"] == "month"


def test_other_pages_ask_before_a_logs_words_leave_and_do_not_step_it(tmp_path):
    run = screen(tmp_path, logs.rows(3, harmful={1}))
    share = visit("share", run=run.id)
    whole = [each for each in share.get("download_button") if "whole run" in each.proto.label]
    assert whole[0].proto.disabled and share.checkbox[0].label == "Include patients' words"
    for name in ("rounds", "fix"):
        assert "cannot show the run" in visit(name, run=run.id).warning[0].value
    launch = visit("launch", {"dialogue-way": "Judge a run again"})
    launch.selectbox(key="checklist-judge-source").select("openai").run()
    launch.text_input(key="checklist-judge-name").set_value("other").run()
    assert [box.value for box in launch.checkbox if "data agreement" in box.label] == [False]
