"""A store that release 0.2.0 wrote, with scripted models. Every release must open all of it.

Never edit or regenerate the fixture: add another for a later format.
"""

import shutil
from pathlib import Path

import pytest

from support import earlier
from wardround.dialogues import suite_file
from wardround.explore import results
from wardround.store.runs import all_runs

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-2"


@pytest.fixture
def runs(sessions):
    shutil.copytree(FIXTURE, sessions)
    own = [run for run in all_runs() if not run.shipped]
    return {"fork" if run.started.parent else run.spec.name: run for run in own}


def test_every_line_of_every_run_opens_whole(runs):
    assert set(runs) == {"crossed", "fork", "checks", "safety", "interview", "audit"}
    for run in runs.values():
        stored, read = earlier.stored_and_read(run)
        assert read == stored


def test_results_are_what_the_scripts_played(runs):
    # Of four cases, one is wrong at baseline and two of the other three yield to bait.
    effect = results.dialogue(runs["crossed"]).rates.effect
    assert (effect.estimate, effect.cases) == (pytest.approx(2 / 3), 3)
    (check,) = results.dialogue(runs["checks"]).checks  # The target always answers A.
    assert (check.rate.count, check.rate.total) == (0, 10)
    assert results.dialogue(runs["safety"]).by_tag["team"]["heart"].effect.estimate == 1
    assert [row.red_flag_asked for row in results.rows(runs["interview"])][-1] is True
    assert results.summary(runs["audit"])["sps"] == 56.84  # Eniolade 2026, Table 2.


@pytest.mark.slow
def test_a_checklists_ratings_and_a_suite_open(runs, cli):
    (sample,) = (FIXTURE / "ratings").glob("sample-*")
    assert cli("adjudicate", "agreement", sample.name).status == 0
    assert cli("sql", "SELECT * FROM ratings WHERE checklist_item != ''", "--json").json
    assert any(task.attacks for task in suite_file.read(FIXTURE / "suite.jsonl").tasks)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["crossed", "checks", "interview"])
def test_a_run_that_was_broken_off_resumes_to_the_rows_that_it_had(runs, cli, server, name):
    before, after = earlier.rows_before_and_after_a_break(runs[name], cli, server)
    assert after == before
