import re

import pytest
import skops.io
from playwright.sync_api import expect
from sklearn.ensemble import HistGradientBoostingClassifier

from support.audits import fitted, ward, with_encoder
from wardround.store.runs import all_runs

MARKUP = "![x](http://127.0.0.1:9/x.png) $a$"


@pytest.mark.browser
def test_uploaded_files_are_audited_and_every_view_draws(app, page, tmp_path, cli):
    table = ward().rename(columns={"heart rate": MARKUP})
    model = fitted(with_encoder(HistGradientBoostingClassifier(max_iter=20)), table)
    skops.io.dump(model, tmp_path / "ward.skops")
    table.assign(died=table["died"].map({0: "No", 1: "Yes"})).to_csv(
        tmp_path / "ward.csv", index=False
    )
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    page.goto(f"{app.url}/audit")
    if any(run.kind == "audit" for run in all_runs()):  # With examples, the form starts closed.
        page.get_by_text("Start a new audit").click()
    page.get_by_text("Your own model").click()
    uploads = page.locator("input[type=file]")
    expect(page.get_by_text("I trust this file to run code")).to_be_visible()
    uploads.nth(0).set_input_files(tmp_path / "ward.skops")
    uploads.nth(1).set_input_files(tmp_path / "ward.csv")
    expect(page.get_by_text("400 rows and 7 columns.")).to_be_visible()
    page.get_by_role("button", name="Start the audit").click()
    expect(page.get_by_text("Say which rows trained the model.")).to_be_visible()
    page.get_by_text("The first rows").click()
    page.get_by_label("How many").fill("320")
    page.get_by_label("How many").press("Enter")
    expect(page.get_by_text("Say which rows trained the model.")).to_have_count(0)
    page.get_by_role("button", name="Start the audit").click()
    page.get_by_role("link", name="Open the full audit").click(timeout=300_000)

    page.get_by_role("tab", name="Patient").click()
    expect(page.get_by_text("Risk after the change")).to_be_visible()
    run = re.search(r"run=([\w-]+)", page.url)[1]
    stored = cli("resume", run, "--json").json
    expect(page.get_by_text(f"{stored['sps']:.2f}", exact=True).first).to_be_visible()
    for gate in stored["strict"]["gates"].values():
        expect(page.get_by_text(gate["meaning"], exact=True)).to_be_visible()
    for tab in (
        "Who is worse off",
        "Robustness",
        "Calibration",
        "Privacy",
        "SPS",
        "Compare models",
    ):
        page.get_by_role("tab", name=tab).click()
        expect(page.locator("[data-testid=stVegaLiteChart]:visible").first).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)
    assert not [url for url in fetched if "x.png" in url]
