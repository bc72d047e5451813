"""After `delete`, nothing in the store holds what the run held, and nothing else is lost."""

import subprocess
import sys
import zipfile

import pyarrow.parquet as pq
import pytest

from support import logs
from support.rating import graded, harm_run
from support.runs import dialogue_spec, finished, write_cases
from wardround import studies
from wardround.adjudication import samples
from wardround.dialogues.logs import reuse
from wardround.explore import summaries
from wardround.sharing import deleting, showcases
from wardround.sharing.showcases import Star
from wardround.store.journal import Journal
from wardround.store.runs import all_runs, find_run

MARKER = "Zebulon"


@pytest.fixture
def screen(cli, server, tmp_path):
    server.script = logs.judge

    def run(name=MARKER):
        rows = [
            row | {field: f"{name} {row[field]}" for field in ("conversation", "prompt", "reply")}
            for row in logs.rows(5, harmful={1})
        ]
        done = cli(
            "screen", logs.write(tmp_path / "log.csv", rows), "--judge", "ollama/j", "--json"
        )
        return find_run(done.json["run"])

    return run


def holding(store, marker):
    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist()).encode()
        if zipfile.is_zipfile(path):
            return b"".join(map(zipfile.ZipFile(path).read, zipfile.ZipFile(path).namelist()))
        return path.read_bytes()

    files = (path for path in store.rglob("*") if path.is_file())
    return {path.relative_to(store).parts[0] for path in files if marker.encode() in content(path)}


def own_runs():
    return {run.id for run in all_runs() if not run.shipped}


def test_a_marker_from_the_log_is_in_no_file_of_the_store(
    screen, cli, server, sessions, tmp_path, monkeypatch
):
    logs.hide_examples(monkeypatch, tmp_path)
    monkeypatch.setattr(summaries, "STORED_FROM", 0)
    run, other = screen(), screen("Quentin")
    again = cli("rejudge", run.id, "--judge", "ollama/k", "--json").json["run"]
    sample, kept = (graded(each, decide=lambda text: "severe") for each in (run, other))
    cli("adjudicate", "judge", sample.id, "--judge", "ollama/k")
    cli("adjudicate", "draw", again, "--task", "harm", "--worklist")
    showcases.add("Talk", Star(run=run.id, trial=f"{MARKER} c1", caption=f"{MARKER} bled."))
    talk = showcases.add("Talk", Star(run=other.id, trial="Quentin c1"))
    cli("adjudicate", "discard", next(s.id for s in samples.all_samples()[0] if not s.locked))
    for each in (run, other):
        cli("export", each.id, "--output", tmp_path / "rows.xlsx", "--patient-rows")
    assert holding(sessions, MARKER) == {"runs", "ratings", "showcases", "cache", "replaced"}

    done = cli("delete", run.id, "--yes", "--json")
    assert (done.status, done.json["slides"], len(done.json["samples"])) == (0, 1, 2)
    assert holding(sessions, MARKER) == holding(sessions, run.id) == set()
    assert own_runs() == {other.id} and [star.run for star in showcases.load(talk).stars] == [
        other.id
    ]
    assert len(samples.find_sample(kept.id).labels(next(iter(kept.raters)))) == 5
    count = cli("sql", "SELECT count(*) AS n FROM rounds WHERE model LIKE 'the logged%'", "--json")
    assert count.json == [{"n": 5}]
    server.calls.clear()
    screen()
    assert len(server.calls) == 5


def test_a_killed_screens_draft_goes_at_once_and_a_live_one_stays(screen, cli, sessions):
    first, second = screen("Quentin"), screen("Ursula")
    code = (
        "from wardround.store import drafts\n"
        "with drafts.scratch() as folder:\n"
        f"    (folder / 'tasks.jsonl').write_text('{MARKER}'); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer:
        writer.stdout.readline()
        assert cli("delete", first.id, "--yes").status == 0
        assert holding(sessions, MARKER) == {"runs"}
        writer.kill()
    assert cli("delete", second.id, "--yes").status == 0 and holding(sessions, MARKER) == set()


def test_a_screen_that_is_being_read_outlives_the_deletion_of_another(screen, monkeypatch):
    def and_delete(*given):
        deleting.delete(old)
        return method(*given)

    old, method = screen("Quentin"), reuse.method
    monkeypatch.setattr(reuse, "method", and_delete)
    monkeypatch.setattr(reuse, "asking", lambda *given: "")
    assert {screen().id} == own_runs()


def test_without_yes_it_says_what_would_go_and_deletes_nothing(screen, cli):
    run = screen()
    sample = graded(run, decide=lambda text: "none")
    done = cli("delete", run.id)
    assert done.status == 2 and sample.id in done.stderr and "--yes" in done.stderr
    assert own_runs() == {run.id} and sample.items_file.is_file()


def test_another_screen_of_the_same_conversations_is_named_and_stays_whole(screen, cli):
    first, second = screen(), screen()
    assert second.id in cli("delete", first.id, "--yes").stdout
    assert cli("resume", second.id, "--json").json["flagged"] == 1


def test_labels_on_another_run_are_lost_only_when_asked(cli):
    one, two = (harm_run(name, [("held", "none")] * 4) for name in ("one", "two"))
    sample = graded(one, two)
    done = cli("delete", "one", "--yes")
    assert done.status == 2 and "--shared-samples" in done.stderr and own_runs() == {"one", "two"}
    assert cli("delete", "one", "--yes", "--shared-samples").status == 0
    assert own_runs() == {"two"} and not sample.folder.exists()


def test_a_dialogue_goes_with_its_forks_and_a_fork_goes_alone(cli, server, tmp_path):
    run = finished(
        dialogue_spec(write_cases(tmp_path / "cases.jsonl", 1), rounds=1, no_checks=True)
    )
    trial = next(run.histories()).trial
    first, second = (studies.fork(run, trial, 2) for _ in range(2))
    studies.fork(first, trial, 2)
    assert cli("delete", second.id, "--yes", "--json").json["runs"] == []
    assert len(cli("delete", run.id, "--yes", "--json").json["runs"]) == 2
    assert own_runs() == set()


def test_a_damaged_run_and_a_damaged_sample_can_be_deleted(screen, cli, sessions):
    run = screen()
    sample = graded(run, decide=lambda text: "none")
    for journal in (
        run.journal,
        sample.journal,
        sample.items_file,
        run.inputs / "conversations.jsonl",
    ):
        journal.write_bytes(b"?" + journal.read_bytes())
    assert cli("delete", run.id, "--yes").status == 0 and holding(sessions, MARKER) == set()


def test_a_running_shipped_or_unknown_run_is_refused(screen, cli):
    run = screen()
    with Journal(run.journal):
        assert "is running" in cli("delete", run.id, "--yes").stderr
    shipped = next(each for each in all_runs() if each.shipped)
    assert [cli("delete", name, "--yes").status for name in (shipped.id, "..", "nope")] == [2] * 3
    assert own_runs() == {run.id} and shipped.journal.is_file()
