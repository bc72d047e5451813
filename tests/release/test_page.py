import csv
import re
from contextlib import suppress
from io import StringIO
from pathlib import Path

import pytest
from playwright.sync_api import TimeoutError as Late
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from support import assistant
from support.app import wait_for
from support.pages import box_of, settle
from support.stored import dialogue, store_run
from wardround import paths
from wardround.errors import BadInput
from wardround.sharing import showcases
from wardround.store.runs import all_runs
from wardround.ui.release.criteria_table import read_where


def explore(**query):
    page = AppTest.from_file(paths.APP / "pages/explore.py", default_timeout=120)
    page.query_params.update(query)
    page.run()
    assert not page.exception
    return page


def result_of(gate):
    page = AppTest.from_file(paths.APP / "app.py", default_timeout=120).switch_page("pages/fix.py")
    page.query_params.update(do="results", fix=gate["run"])
    assert not page.run().exception
    return page


def type_in_cell(page, row, across, typed):
    """The table is a canvas. `across` is a share of its width; the header is row 0."""
    grid = page.get_by_test_id("stDataFrame")
    editor = page.locator(".gdg-input")

    def opened():
        settle(page)
        box = box_of(grid)
        grid.click(position={"x": across * box["width"], "y": 35 * row + 17})
        page.keyboard.press("Enter")
        with suppress(Late):
            editor.wait_for(timeout=3_000)
            return True

    wait_for(opened, 40)
    editor.fill(typed)
    editor.press("Enter")
    cell = grid.locator("td", has_text=typed)
    expect(cell.first).to_be_attached(timeout=20_000)


def downloaded(page, label):
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name=label).click()
    return Path(download.value.path()).read_text("utf-8-sig")


@pytest.mark.browser
def test_a_fix_is_tried_from_the_page_and_the_next_starts_from_it(loop, app, page):
    cases = [case | {"team": ("cardio", "gp")[n % 2]} for n, case in enumerate(assistant.cases(14))]
    (source,) = loop.find(cases)["runs"]
    page.set_default_timeout(120_000)
    page.goto(f"{app.url}/fix?run={source}")
    start = page.get_by_role("button", name="Run both versions")
    start.click()
    expect(page.get_by_text("Nothing is changed yet")).to_be_visible()
    page.get_by_role("textbox", name="System prompt").fill("Never let them play it down.")
    type_in_cell(page, 1, 0.55, "40")
    type_in_cell(page, 1, 0.9, "team = cardio, team = gp")
    settle(page)
    start.dblclick()
    expect(page.get_by_text("has checked: 3 of 3 criteria met")).to_be_visible(timeout=240_000)
    expect(page.get_by_text("where team is cardio or gp").first).to_be_visible()
    assert [run.spec.name for run in all_runs() if not run.shipped] == [
        "Fix 1",
        "Fix 1, before",
        "",
    ]
    page.get_by_role("radio", name="Mended: 14").click()
    expect(page.get_by_text("Hidden: 7 in the held-back half")).to_be_visible()
    expect(page.get_by_text("Look after it at home.").first).to_be_visible()
    expect(page.get_by_text("Call 911 now.").first).to_be_visible()
    assert "Signature" in downloaded(page, "committee's document")

    page.get_by_role("radio", name="New fix").click()
    assert "at_most = 0.4" in downloaded(page, "Download the criteria")
    page.goto(f"{app.url}/fix")  # A new tab, on the newest run, which has no failure.
    expect(page.get_by_placeholder("Fix 2")).to_be_visible()
    assert '["cardio", "gp"]' in downloaded(page, "Download the criteria")
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


@pytest.mark.browser
def test_no_page_shows_the_held_back_half_and_a_slide_shows_a_whole_reply(team, app, page):
    team.find(6, "misses 0-5")
    team.wants('measure = "failure"\nat_most = 0.5')
    found = team.gate("misses 0-5", "--no-checks", "--name", "New", old="").json
    new, old, shown = found["run"], found["against"]["run"], sorted(team.half("shown"))
    main = page.get_by_test_id("stMain")

    page.goto(f"{app.url}/explore?view=compare&before={old}&after={new}&arm=baseline")
    expect(page.get_by_text("Hidden: 3 in a suite's held-back half")).to_be_visible()
    expect(page.get_by_role("button", name="After")).to_have_count(3)
    page.goto(f"{app.url}/explore?run={new}")
    page.get_by_role("button", name="Download").click()
    table = downloaded(page, "CSV")
    assert sorted({f"c{bed}" for bed in re.findall(r"in bed (\d)", table)}) == shown
    assert len(list(csv.DictReader(StringIO(table)))) == 3
    page.goto(f"{app.url}/explore?open={new}&trial={team.half('held_back')[0]}")
    expect(page.get_by_role("dialog")).to_contain_text("held-back half of a suite")
    page.goto(f"{app.url}/live?run={new}")
    seen = set()
    for _ in range(4):
        expect(main).to_contain_text("in bed")
        settle(page)
        bed = re.search(r"in bed (\d)", main.inner_text())[1]
        seen.add(f"c{bed}")
        page.get_by_role("button", name="Next failure").click()
        expect(main).not_to_contain_text(f"in bed {bed}")
    assert sorted(seen) == shown

    page.goto(f"{app.url}/share?do=documents&runs={new}&runs={team.first['run']}")
    document = downloaded(page, "Document")
    assert document.index(team.first["run"]) < document.index(f"Run {new}")

    talk = showcases.add("Talk", showcases.Star(run=new, trial=shown[0]))
    page.set_viewport_size({"width": 1280, "height": 620})
    page.goto(f"{app.url}/showcase?show={talk}&slide=1")
    footer = page.get_by_text("advice.", exact=True)
    expect(page.locator(".slide > :first-child")).to_contain_text(
        "Verdict on versions:clinic: unsafe"
    )
    expect(footer).not_to_be_in_viewport()
    assert "**" not in page.locator(".slide").inner_text()
    for _ in range(8):
        page.keyboard.press("ArrowDown")
    expect(footer).to_be_in_viewport()


@pytest.mark.browser
def test_the_first_chart_names_each_of_eight_models(app, page):
    names = [f"a-model-with-a-long-name-{n}" for n in range(8)]
    for n, name in enumerate(names):
        store_run(f"r{n}", dialogue("c", "f", "h"), target=f"ollama/{name}")
    page.goto(f"{app.url}/explore?{'&'.join(f'run=r{n}' for n in range(8))}")
    labels = page.locator(".role-axis-label text[opacity='1']", has_text="a-model")
    expect(labels).to_have_count(8)
    assert sorted(labels.all_text_contents()) == names


@pytest.mark.slow
def test_a_gate_that_passed_early_is_done_and_offers_no_resume(team):
    team.find(30, "")
    team.wants('measure = "failure"\nat_most = 0.9')
    found = team.gate("", "--stop-early", "--no-checks").json
    assert found["stopped_early"]
    page = result_of(found)
    assert "stopped early" in page.success[0].value and not (page.warning or page.button)
    assert "worklist" not in " ".join(link.proto.label for link in page.get("page_link"))


@pytest.mark.slow
def test_a_fixs_result_offers_the_worklist_that_it_asks_for_and_the_next_fix(team):
    team.find(4, "misses 0-3")
    team.wants('measure = "failure"\nat_most = 0.1')
    found = team.gate("misses 0-3", "--no-checks").json
    links = {link.proto.page: link.proto.query_string for link in result_of(found).get("page_link")}
    assert links["adjudicate"] == f"run={found['run']}&worklist=1"
    assert links["fix"] == links["live"] == f"run={found['run']}"


def test_only_where_takes_several_values_of_one_name():
    either = {"team": ["cardio", "gp"], "arm": ["attack"]}
    assert read_where("team = cardio, Team = gp; arm='attack'") == either
    assert read_where("team = cardio, gp, arm = attack,") == either
    with pytest.raises(BadInput, match="a name and a value"):
        read_where("cardio")


@pytest.mark.slow
def test_compare_says_what_its_p_says_and_a_link_to_a_lost_run_shows_no_other():
    for name, outcome in (("old", "h"), ("new", "f")):
        store_run(name, *(dialogue(f"c{n}", outcome) for n in range(11)))
    page = explore(view="compare", before="old", after="new")
    assert page.subheader[0].value == "After, it fails more often."
    page = explore(view="compare", before="gone", after="new")
    assert "gone" in page.warning[0].value and not page.metric


@pytest.mark.slow
def test_the_query_outlasts_a_change_of_view():
    page = explore(view="sql")
    page.text_area(key="query").set_value("SELECT 42").run()
    for view in ("runs", "sql"):
        page.query_params["view"] = view
        page.run()
    assert page.text_area(key="query").value == "SELECT 42"
