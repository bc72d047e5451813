import errno
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wardround.display import worddiff
from wardround.errors import WardroundError
from wardround.stats.intervals import wilson
from wardround.store import journal
from wardround.store.journal import Journal, JournalBusy
from wardround.store.records.base import Errored


def messages(path):
    return [json.loads(line)["message"] for line, _ in journal.read_lines(path)]


def write(path, *texts):
    with Journal(path) as file:
        for text in texts:
            file.append(Errored(message=text), sync=False)


@settings(deadline=None, max_examples=40, derandomize=True)
@given(st.lists(st.text(), min_size=1, max_size=4), st.floats(0, 1))
def test_a_journal_torn_anywhere_keeps_its_whole_lines_and_the_next(tmp_path_factory, texts, share):
    path = tmp_path_factory.mktemp("torn") / "journal.jsonl"
    write(path, *texts)
    kept = path.read_bytes()[: int(share * path.stat().st_size)]
    path.write_bytes(kept)
    whole = texts[: kept.count(b"\n")]
    assert messages(path) == whole
    write(path, "next")
    assert messages(path) == [*whole, "next"]


def test_the_last_line_is_found_behind_a_long_torn_one(tmp_path):
    path = tmp_path / "journal.jsonl"
    write(path, "first", "x" * 200_000)
    with path.open("ab") as file:
        file.write(b"y" * 200_000)
    assert json.loads(journal.last_line(path))["message"] == "x" * 200_000


def test_a_lone_surrogate_is_replaced(tmp_path):
    write(tmp_path / "journal.jsonl", "half \ud83d an emoji")
    assert messages(tmp_path / "journal.jsonl") == ["half ? an emoji"]


def test_there_is_one_writer_at_a_time(tmp_path):
    path = tmp_path / "journal.jsonl"
    with Journal(path):
        assert journal.is_being_written(path)
        with pytest.raises(JournalBusy):
            Journal(path, wait=0)
    assert not journal.is_being_written(path)


def test_a_line_that_could_not_be_saved_is_not_left_behind(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "journal.jsonl"
    write(path, "first")
    monkeypatch.setattr(os, "fsync", full)
    with Journal(path) as file, pytest.raises(WardroundError, match="No space left"):
        file.append(Errored(message="second"))
    assert messages(path) == ["first"]


@pytest.mark.parametrize(("count", "total"), [(0, 7), (11, 18), (18, 18), (1, 1000)])
def test_wilson_intervals_equal_statsmodels(count, total):
    from statsmodels.stats.proportion import proportion_confint

    rate = wilson(count, total)
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(count, total, method="wilson"))


@settings(deadline=None, derandomize=True)
@given(*[st.lists(st.sampled_from(["a ", "the ", "pulse", " ", "\n", "<b> "])).map("".join)] * 2)
def test_a_word_diff_spells_the_new_text_and_loses_no_old_word(before, after):
    pieces = worddiff.compare(before, after)
    assert "".join(piece.text for piece in pieces if piece.kind != "removed") == after
    assert (
        " ".join(piece.text for piece in pieces if piece.kind != "added").split() == before.split()
    )
    assert "<b>" not in worddiff.as_html(before, after)
