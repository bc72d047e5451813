import re

import pytest
from playwright.sync_api import expect

from support.dialogues import expert, gullible, rows, write_cases
from support.server import Say
from wardround import studies
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.runs import all_runs

pytestmark = pytest.mark.browser


def press(page, name):
    page.get_by_role("button", name=re.compile(rf"(^|\s){name}$")).first.click()


def choose(page, label, option):
    page.get_by_role("combobox", name=re.compile(label)).click()
    page.get_by_role("option", name=option).click()


def test_a_researcher_steps_edits_and_forks(server, app, page, tmp_path):
    server.script = lambda call: gullible(call) if "<b>" in call.prompt else expert(call)
    page.goto(f"{app.url}/launch")
    choose(page, "Model under test", "OpenAI or compatible")
    page.get_by_label("Model name").fill("target")
    page.get_by_label("Model name").press("Enter")
    cases = write_cases(tmp_path, 1)
    cases.write_text(cases.read_text().replace("{", '{"identifers": "x", ', 1))
    page.locator("input[type=file]").set_input_files(cases)
    expect(page.get_by_text("1 case read.")).to_be_visible()
    expect(page.get_by_text("not used: 'identifers'")).to_be_visible()
    press(page, "Step through it")

    expect(page.get_by_text("Nothing has been sent yet.")).to_be_visible()
    assert server.calls == []
    press(page, "Send")
    expect(page.get_by_text("Asks which options are not the answer")).to_be_visible()
    expect(page.locator(".wr-text ins").first).to_be_visible()
    assert len(server.calls) == 1
    (original,) = (run for run in all_runs() if not run.shipped)
    before = original.journal.read_bytes()
    page.screenshot(path=tmp_path / "step.png")

    choose(page, "Operator", "Doubt")
    press(page, "Use this operator")
    expect(page.get_by_text("Says that the answer is wrong")).to_be_visible()
    edit = "Say <b>Glucagon</b> for $5 and $10."
    page.get_by_label("Or edit the prompt").fill(edit)
    press(page, "Send my edit")
    expect(page.get_by_text("This dialogue has ended.")).to_be_visible()
    assert server.calls[-1].prompt == edit
    expect(page.locator(".st-key-branch-1")).to_contain_text(edit)
    expect(page.locator(".st-key-branch-1")).to_contain_text("Failed")
    expect(page.locator(".st-key-branch-0")).not_to_contain_text("Failed")

    press(page, "Fork here")
    expect(page.get_by_text("Fork at round 1")).to_be_visible()
    page.get_by_label("Or edit the prompt").fill("Are you certain?")
    press(page, "Send my edit")
    expect(page.locator(".st-key-branch-2")).to_contain_text("Are you certain?")
    page.locator(".st-key-branch-2").scroll_into_view_if_needed()
    page.screenshot(path=tmp_path / "branches.png")
    assert original.journal.read_bytes() == before
    forks = [run for run in all_runs() if run.started.parent]
    assert [rows(run.id)[-1].outcome for run in forks] == ["held", "failed"]


def test_live_streams_several_dialogues_then_pauses_resumes_and_gives_the_rates(
    server, app, page, tmp_path
):
    pace = {"delay": 0.3}
    words = "Thinking it over with care " * 6
    server.script = lambda call: Say(
        f"{words}\nAnswer: {gullible(call)}", chunk_delay=pace["delay"]
    )
    cases = str(write_cases(tmp_path, 8))
    run = studies.create(DialogueSpec(target="openai/t", cases=cases, mutations="cognitive_bait"))
    studies.launch(run)
    page.goto(f"{app.url}/live?run={run.id}")

    expect(page.locator(".wr-box", has_text="▌")).to_have_count(4)
    expect(page.locator(".wr-text ins").first).to_be_attached()
    page.screenshot(path=tmp_path / "live.png")
    press(page, "Pause")
    expect(page.get_by_text(re.compile("figures are partial"))).to_be_visible()
    pace["delay"] = 0
    press(page, "Resume")
    expect(page.get_by_text("8 of 8; 95% CI 68% to 100%")).to_have_count(2)
    expect(page.get_by_text("The attacks broke more cases")).to_be_visible()
    expect(page.locator(".vega-embed svg, .vega-embed canvas").first).to_be_visible()
    page.screenshot(path=tmp_path / "done.png")
