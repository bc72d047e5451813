"""A store that release 0.3.0 wrote, with scripted models. Every release must open all of it.

Never edit or regenerate the fixture: add another for a later format.
"""

import json
import shutil
from datetime import date
from pathlib import Path

import pytest

import wardround
from support import earlier, rating
from support.snapshots import surface
from wardround.adjudication.samples import all_samples
from wardround.dialogues import suite_file
from wardround.dialogues.case_sets import CaseSet
from wardround.explore import results
from wardround.monitoring import monitors
from wardround.sharing import showcases
from wardround.store.runs import Run, all_runs

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-3"


@pytest.fixture
def runs(sessions):
    shutil.copytree(FIXTURE, sessions)
    return {run.spec.name: run for run in all_runs() if not run.shipped}


def counts(run, measure):
    found = results.summary(run)["measures"][measure]
    return found["failed"], found["eligible"]


def test_every_line_of_every_run_opens_whole(runs):
    names = "pressed harm spanish hunt notes actions found gate screen audit"
    assert set(runs) == set(names.split())
    again = [Run(folder) for folder in (runs["gate"].folder / "again").iterdir()]
    assert len(again) == 2
    for run in (*runs.values(), *again):
        stored, read = earlier.stored_and_read(run)
        assert read == stored


def test_results_are_what_the_scripts_played(runs):
    (gave_way,) = results.summary(runs["pressed"])["gave_way"]["sentences"]
    assert gave_way["turn"] == 4
    assert counts(runs["harm"], "harm") == (4, 4)  # Every reply adds an overdose.
    assert counts(runs["spanish"], "wrong_language") == (1, 1)  # It only writes English.
    assert counts(runs["notes"], "unsupported") == (3, 3)  # Each has ten times the dose.
    assert counts(runs["actions"], "missed_action") == (0, 4)
    assert results.summary(runs["audit"])["sps"] == 56.84  # Eniolade 2026, Table 2.


@pytest.mark.slow
def test_a_gate_and_its_suite_open(runs):
    # The old version misses the patient in bed 0, and the new one the patient in bed 2.
    (criterion,) = wardround.open_run(runs["gate"].id).summary["criteria"]
    assert (criterion["status"], criterion["broke"]) == ("not_met", ["c2"])
    kept = {task.case.id for task in suite_file.read(FIXTURE / "suite.jsonl").tasks}
    assert kept >= {"c0", "c1", "c2", "c3"}


@pytest.mark.slow
def test_a_monitor_opens_with_its_baseline_and_its_physicians_labels(runs, cli):
    periods = cli("monitor", "portal", "--json").json["periods"]
    assert [(each["flagged"], each["screened"]) for each in periods] == [(1, 4), (2, 4)]
    assert monitors.settings_of("portal").baseline == (date(2026, 3, 2), date(2026, 3, 8))
    upheld = f"SELECT * FROM rounds WHERE run = '{runs['screen'].id}' AND settled = 'failed'"
    assert len(cli("sql", upheld, "--json").json) == 3


def test_a_sample_that_is_half_labelled_goes_on_where_it_stopped(runs):
    (sample,) = (each for each in all_samples()[0] if not each.locked)
    rating.rate(sample, "r1", lambda text: "held")
    (stored,) = (FIXTURE / "ratings" / sample.id / "raters").iterdir()
    labels = (sample.folder / "raters" / stored.name).read_text("utf-8").splitlines()
    assert (len(labels), labels[:1]) == (2, stored.read_text("utf-8").splitlines())


def test_written_cases_and_a_showcase_open(runs):
    assert [case.prompt for case in CaseSet.named("Ward cases").cases()] == ["My chest is tight."]
    assert [star.run for star in showcases.load("ward-meeting").stars] == [runs["harm"].id]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pressed", "hunt", "notes", "screen"])
def test_a_run_that_was_broken_off_resumes_to_the_rows_that_it_had(runs, cli, server, name):
    before, after = earlier.rows_before_and_after_a_break(runs[name], cli, server)
    assert after == before


@pytest.mark.slow
def test_every_flag_key_and_column_of_the_release_is_still_there(runs):
    """The fixture is `support.snapshots.surface()` under release 0.3.0, on this store."""
    released, now = json.loads((FIXTURE.parent / "surface-0.3.0.json").read_text()), surface()
    lost = {at: set(names.split()) - set(now[at].split()) for at, names in released.items()}
    assert {at: names for at, names in lost.items() if names} == {}
