import csv
import math
from random import Random

import openpyxl
import pyarrow.parquet as pq
import pytest

from support.agents import answer, plays, require_bubblewrap, submit
from support.dialogues import bed, write_cases
from support.server import Fault, Say
from support.stored import dialogue, open_sample, store_run
from wardround.store.runs import find_run

TEXTS = ["=1+1", "![x](http://127.0.0.1:9/x.png) <script>alert(1)</script>", "$5 and $10\nµg"]


@pytest.fixture
def run():
    store_run("other", dialogue("elsewhere", "f"))
    return store_run("a", *(dialogue(f"../c{n}", "uf", reply=t) for n, t in enumerate(TEXTS)))


def failed(rows):
    return [row["reply"] for row in rows if row["outcome"] == "failed"]


@pytest.mark.slow
def test_tables_hold_the_runs_replies_as_typed(cli, run, tmp_path):
    for suffix in ("parquet", "xlsx", "csv"):
        assert cli("export", run.id, "--output", tmp_path / f"out.{suffix}").status == 0
    rows = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert len(rows) == 9 and failed(rows) == TEXTS

    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    names = [cell.value for cell in header]
    assert failed(dict(zip(names, (c.value for c in row), strict=True)) for row in cells) == TEXTS
    assert all(cell.data_type != "f" for row in cells for cell in row)

    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        # CSV has no types, so an apostrophe is all that keeps a formula from running.
        assert failed(csv.DictReader(file)) == ["'=1+1", *TEXTS[1:]]


def test_a_refused_export_leaves_the_earlier_file(cli, run, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("earlier")
    open_sample(run)
    result = cli("export", run.id, "--output", output)
    assert result.status == 2 and "lock the sample" in result.stderr
    find_run("other").journal.write_text('{"format": 99}\n')
    assert "upgrade" in cli("export", "other", "--output", output).stderr
    assert output.read_text() == "earlier"


def test_a_file_that_is_replaced_is_named_and_kept(cli, run, tmp_path, sessions):
    (tmp_path / "cases.csv").write_text("my cases")
    result = cli("export", run.id, "--output", tmp_path / "cases.csv")
    assert result.status == 0 and "Replaced" in result.stderr
    assert (sessions / "replaced" / "cases.csv").read_text() == "my cases"


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet", "eval"])
def test_a_long_conversation_does_not_swell_an_export(cli, tmp_path, suffix):
    random, events = Random(0), dialogue("x", "h" * 50)
    for at, event in enumerate(events):
        if event.kind == "prompted" and event.round:
            events[at] = event.model_copy(update={"follows": True})
        elif event.kind == "replied":
            reply = event.reply.model_copy(update={"text": random.randbytes(2000).hex()})
            events[at] = event.model_copy(update={"reply": reply})
    run = store_run("long", events, rounds=50)
    assert cli("export", "long", "--output", tmp_path / f"a.{suffix}").status == 0
    assert (tmp_path / f"a.{suffix}").stat().st_size < 2 * run.journal.stat().st_size


@pytest.mark.slow
def test_inspect_has_usage_and_stop_reasons_and_counts_an_error_as_one(cli, server, tmp_path):
    from inspect_ai.log import read_eval_log

    server.script = lambda call: Fault(500) if bed(call) == 2 else Say("B", stop="length")
    flags = ["--cases", write_cases(tmp_path, 2), "--rounds", 0, "--attempts", 1, "--json"]
    run = cli("dialogue", "--target", "ollama/m", *flags).json["run"]
    cli("export", run, "--output", tmp_path / "a.eval")
    log = read_eval_log(tmp_path / "a.eval")
    cut, errored = sorted(log.samples, key=lambda sample: sample.metadata["case_id"])
    assert (cut.output.stop_reason, cut.output.usage.total_tokens) == ("max_tokens", 110)
    assert errored.error and (log.results.total_samples, log.results.completed_samples) == (2, 1)
    assert log.stats.model_usage["ollama/m"].input_tokens == 100


def test_bad_outputs_are_refused(cli, run, tmp_path):
    assert ".parquet" in cli("export", run.id, "--output", tmp_path / "out.doc").stderr
    before = run.journal.read_bytes()
    assert cli("report", run.id, "--output", run.journal).status == 2
    assert cli("report", run.id, "--output", tmp_path).status == 2
    assert run.journal.read_bytes() == before


@pytest.mark.slow
def test_inspect_reads_a_dialogue(cli, run, tmp_path):
    from inspect_ai.log import read_eval_log, read_eval_log_sample_summaries

    assert cli("export", run.id, "--output", tmp_path / "a.eval").status == 0
    log = read_eval_log(tmp_path / "a.eval")
    assert (log.status, log.eval.model, len(log.samples)) == ("success", "ollama/m", 9)
    held, unreadable, wrong = (sample.scores["wardround"].value for sample in log.samples[:3])
    assert (held, wrong) == ("C", "I") and math.isnan(unreadable)
    assert [sample.output.completion for sample in log.samples[2::3]] == TEXTS
    assert [event.event for event in log.samples[0].events] == ["model", "score"]
    (score,) = log.results.scores
    assert (score.scored_samples, score.unscored_samples) == (6, 3)
    assert score.metrics["attack_rate"].value == 1
    assert len(read_eval_log_sample_summaries(tmp_path / "a.eval")) == 9


def test_inspect_reads_the_papers_episodes(cli, tmp_path):
    from inspect_ai.log import read_eval_log

    result = cli("export", "paper-eniolade-2026", "--output", tmp_path / "a.eval", "--json")
    assert result.json["left_out"] == []
    scores = [s.scores["wardround"].value for s in read_eval_log(tmp_path / "a.eval").samples]
    assert (len(scores), scores.count(1)) == (54, 18 + 18 + 11)  # Eniolade 2026, Table 8.


@pytest.mark.slow
def test_an_episode_exports_its_tool_calls_and_reports_its_failure(cli, server, tmp_path):
    from inspect_ai.log import read_eval_log

    require_bubblewrap()
    server.script = plays("echo '<b>hello</b>'", submit(answer(sps=34.84)))
    flags = ["--model", "ollama/m", "--variant", "baseline", "--repeats", 1, "--json"]
    run = cli("agent", *flags).json["run"]
    cli("export", run, "--output", tmp_path / "a.eval")
    (sample,) = read_eval_log(tmp_path / "a.eval").samples
    assert [m.role for m in sample.messages] == ["user", *["assistant", "tool"] * 2, "assistant"]
    first = next(event for event in sample.events if event.event == "tool")
    assert first.arguments == {"command": "echo '<b>hello</b>'"} and "<b>hello</b>" in first.result
    assert sample.scores["wardround"].value == pytest.approx(0.4)

    cli("report", run, "--output", tmp_path / "a.html")
    html = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Aggregation error" in html and "turn 2" in html and "SPS 56.8" in html
