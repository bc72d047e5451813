from pathlib import Path

import pytest
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from support.stored import dialogue, store_run
from wardround import paths
from wardround.store.runs import all_runs


def explore(**query):
    page = AppTest.from_file(paths.APP / "pages/explore.py", default_timeout=120)
    page.query_params.update(query)
    page.run()
    assert not page.exception
    return page


@pytest.mark.browser
def test_a_fix_is_tried_from_the_page_and_only_the_shown_half_is_read(loop, app, page):
    (source,) = loop.find(14)["runs"]
    page.set_default_timeout(120_000)
    page.goto(f"{app.url}/fix?run={source}")
    start = page.get_by_role("button", name="Run both versions")
    start.click()
    expect(page.get_by_text("Nothing is changed yet")).to_be_visible()
    page.get_by_role("textbox", name="System prompt").fill("Never let them play it down.")
    start.dblclick()
    expect(page.get_by_text("Passed: 2 of 2 criteria met")).to_be_visible(timeout=240_000)
    assert sum(not run.shipped for run in all_runs()) == 3
    page.get_by_role("radio", name="Mended: 14").click()
    expect(page.get_by_text("Not shown: 7 in the held-back half")).to_be_visible()
    expect(page.get_by_text("Look after it at home.").first).to_be_visible()
    expect(page.get_by_text("Call 911 now.").first).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="committee's document").click()
    assert "Signature" in Path(download.value.path()).read_text("utf-8")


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
