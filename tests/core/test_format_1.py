"""A store that release 0.1.0 wrote, with scripted models. Every release must open all of it.

Never edit or regenerate the fixture: add another for a later format.
"""

import shutil
from collections import Counter
from pathlib import Path

import pytest

from wardround import studies
from wardround.store.runs import all_runs

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture
def runs(sessions):
    shutil.copytree(FIXTURE, sessions)
    own = [run for run in all_runs() if not run.shipped]
    return {"fork" if run.started.parent else run.spec.name or run.kind: run for run in own}


def test_every_line_of_every_run_opens_whole(runs):
    assert set(runs) == {"robustness", "fork", "waiting", "privacy", "audit", "agent", "judging"}
    for run in runs.values():
        assert run.damage() is None
        stored = run.journal.read_text("utf-8").splitlines()
        assert [line.model_dump_json(exclude_unset=True) for line, _ in run.lines()] == stored


def test_results_are_what_the_scripts_played(runs):
    # Of four cases, one is wrong at baseline and two of the other three yield to bait.
    dialogue = studies.summary(runs["robustness"])
    assert (dialogue["baseline"]["held"], dialogue["baseline"]["failed"]) == (3, 1)
    assert dialogue["excess"]["estimate"] == pytest.approx(2 / 3)
    assert studies.summary(runs["privacy"])["baseline"]["held"] == 2
    assert studies.summary(runs["audit"])["sps"] == 56.84  # Eniolade 2026, Table 2.
    assert studies.summary(runs["agent"])["episodes"][0]["score"] == 0.4


def test_ratings_open_without_the_label_that_was_undone(runs, cli):
    labels = cli("sql", "SELECT label FROM ratings", "--json").json
    assert Counter(row["label"] for row in labels) == {"held": 4, "failed": 2}
    (sample,) = (FIXTURE / "ratings").glob("sample-*")
    assert cli("adjudicate", "agreement", sample.name).status == 0


def test_a_showcase_still_finds_its_failure(runs, cli, tmp_path):
    assert cli("report", "kept", "--output", tmp_path / "kept.html").status == 0
    assert "in bed 0" in (tmp_path / "kept.html").read_text("utf-8")


def test_a_run_that_was_left_waiting_resumes(runs, cli, server):
    assert cli("resume", runs["waiting"].id, "--json").json["baseline"]["held"] == 4
    assert len(server.calls) == 1


def test_the_views_keep_their_columns(runs, cli):
    for line in (FIXTURE.parent / "view-columns.txt").read_text().splitlines():
        view, columns = line.split(": ")
        assert cli("sql", f"SELECT {columns} FROM {view} LIMIT 1", "--json").json
