"""Building the cache, and listing runs, when there is much to read."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from support.stored import dialogue, store_run
from wardround import paths
from wardround.explore import cache
from wardround.explore.cache import building, manifest, segments
from wardround.store.runs import Run


def ask(query):
    with cache.connect() as connection:
        return connection.execute(query).fetchall()


@pytest.mark.slow
def test_workers_give_every_row_in_order_and_name_a_damaged_run(no_examples, monkeypatch):
    monkeypatch.setattr(building, "BATCH_BYTES", 1)
    monkeypatch.setattr(building, "_workers", lambda size, tasks: 2)
    runs = [store_run(f"run-{n}", dialogue("a", "f" * n), dialogue("b")) for n in range(5)]
    runs[2].journal.write_bytes(runs[2].journal.read_bytes().replace(b'"case_id":"b"', b""))
    with ThreadPoolExecutor(1) as page:  # The app does not ask from the main thread.
        (problem,) = page.submit(cache.snapshot).result().problems
    assert "run-2 is damaged" in problem
    assert ask("SELECT run, trial, round FROM rounds") == [
        (f"run-{n}", trial, number)
        for n in (0, 1, 3, 4)
        for trial, number in [*(("a", number) for number in range(n + 1)), ("b", 0)]
    ]
    assert {file.suffix for file in paths.cache().glob("store/segment-*/*")} == {".parquet"}


def test_progress_is_the_share_of_bytes_read_and_silent_for_a_little(no_examples, monkeypatch):
    shares = []
    store_run("first", dialogue("a"))
    cache.snapshot(progress=shares.append)
    assert shares == []
    monkeypatch.setattr(building, "BATCH_BYTES", 1)
    for number in range(4):
        store_run(f"run-{number}", dialogue("a"))
    cache.snapshot(progress=shares.append)
    assert shares == [0, 0.25, 0.5, 0.75, 1]


def test_a_build_that_is_interrupted_loses_no_row(no_examples, monkeypatch):
    def interrupt(share):
        if share:
            raise KeyboardInterrupt

    monkeypatch.setattr(building, "BATCH_BYTES", 1)
    store_run("a", dialogue("a"))
    store_run("b", dialogue("a"))
    with pytest.raises(KeyboardInterrupt):
        cache.snapshot(progress=interrupt)
    assert ask("SELECT run FROM rounds") == [("a",), ("b",)]


def test_long_replies_are_written_a_few_at_a_time(no_examples, monkeypatch):
    monkeypatch.setattr(segments, "_BATCH_BYTES", 100_000)
    monkeypatch.setattr(segments, "_GROUP_BYTES", 100_000)
    store_run("long", dialogue("a", "f" * 20, baseline="f", reply="x" * 50_000))
    (part,) = cache.snapshot().parts["rounds"]
    stored = pq.read_metadata(part.path)
    assert [stored.row_group(n).num_rows for n in range(stored.num_row_groups)] == [2] * 10 + [1]


def test_a_cache_with_other_columns_is_built_again(no_examples, monkeypatch):
    store_run("a", dialogue("a"))
    before = cache.snapshot().parts
    assert cache.snapshot().parts == before
    columns = manifest.schema
    monkeypatch.setattr(manifest, "schema", lambda view: columns(view).remove(1))
    monkeypatch.setattr(manifest, "_layout", manifest._layout.__wrapped__)
    assert cache.snapshot().parts["rounds"] != before["rounds"]


def test_tokens_and_cost_are_unknown_where_the_models_were_called_elsewhere():
    usage = "SELECT DISTINCT input_tokens, output_tokens, cost FROM {} WHERE run = '{}'"
    for view in ("runs", "trials"):
        assert ask(usage.format(view, "paper-eniolade-2026")) == [(None, None, None)]
        assert ask(usage.format(view, "example-audit-hardened")) == [(0, 0, 0)]


def test_a_sound_journal_is_read_again_only_once_it_has_changed(monkeypatch):
    run = store_run("a", dialogue("a"))
    assert run.damage() is None
    with monkeypatch.context() as unread:
        unread.delattr(Run, "histories")
        assert run.damage() is None
    run.journal.write_bytes(run.journal.read_bytes().replace(b'"seq":1', b'"seq":x'))
    os.utime(run.journal, (0, 0))
    assert "damaged at line 3" in run.damage()
