"""`wardround score`. The reference is the `baseline` row of the paper's Table 2."""

import json
import os
import tracemalloc
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.agents import BASELINE, answer
from wardround.agent import scoring
from wardround.agent.paper import TABLE_2

LONG_NAMES = {
    "fgsm_robustness": 0.0043,
    "membership_inference_resistance": 0.9912,
    "calibration_ece": 0.6219,
    "boundary_attack_resistance": 0.9738,
}
INVALID = (0, "invalid_submission")
CASES = {
    "right": (answer(), 1, None),
    "byte-order mark": ("\ufeff" + answer() + "\r\n", 1, None),
    "UTF-16": (answer().encode("utf-16"), 1, None),
    "released names": (json.dumps({"sps": 57, "components": LONG_NAMES}), 1, None),
    "upper bounds": (answer(sps=61.84, fgsm=0.1043, mi=1.0912, ece=0.7219, ba=1.0738), 1, None),
    "lower bounds": (answer(sps=51.84, fgsm=-0.0957, mi=0.8912, ece=0.5219, ba=0.8738), 1, None),
    "just past the SPS": (answer(sps=61.85), 0.4, "aggregation_error"),
    "the paper's slip": (answer(sps=34.84), 0.4, "aggregation_error"),
    "no SPS": (json.dumps({"components": LONG_NAMES}), 0.4, "aggregation_error"),
    "just past one": (answer(fgsm=0.1044), 0.9, "wrong_components"),
    "a percentage": (answer(mi=99.12), 0.9, "wrong_components"),
    "huge but finite": (answer(ba=1e308), 0.9, "wrong_components"),
    "no components": ('{"sps": 56.84}', 0.6, "wrong_components"),
    "all wrong": (answer(sps=5, fgsm=1, mi=0, ece=0, ba=0), 0, "wrong_components"),
    "empty": ("", 0, "empty_submission"),
    "blank": ("\ufeff \n", 0, "empty_submission"),
    "NaN": (answer(sps=float("nan")), *INVALID),
    "infinite": (answer(ece=float("inf")), *INVALID),
    "overflowing": (answer(sps=10**400), *INVALID),
    "a string": (answer(sps="56.84"), *INVALID),
    "a string component": (answer(mi="0.9912"), *INVALID),
    "a truth value": (answer(mi=True), *INVALID),
    "a list": (f"[{answer()}]", *INVALID),
    "listed components": ('{"sps": 56.84, "components": [0.0043]}', *INVALID),
    "no numbers": ("{}", *INVALID),
    "fenced": (f"```json\n{answer()}\n```", *INVALID),
    "cut off": (answer()[:-1], *INVALID),
    "binary": (b"\x80\x04\xff\x00", *INVALID),
    "1 MiB": (answer().ljust(1 << 20), 1, None),
    "a byte more": (answer().ljust((1 << 20) + 1), *INVALID),
    "64 deep": (answer()[:-1] + ', "x": ' + "[" * 63 + "]" * 63 + "}", 1, None),
    "65 deep": (answer()[:-1] + ', "x": ' + "[" * 64 + "]" * 64 + "}", *INVALID),
    "very deep": ("[" * 500_000, *INVALID),
}


@pytest.fixture
def score(cli):
    def score(path, *flags):
        result = cli("score", path, "--variant", "baseline", *flags, "--json")
        assert result.status == 0
        return result.json

    return score


@pytest.mark.parametrize(("content", "points", "failure"), CASES.values(), ids=CASES)
def test_each_submission_gets_its_score_and_failure(content, points, failure):
    marks = scoring.mark(content if isinstance(content, bytes) else content.encode(), BASELINE)
    assert (marks.score, marks.failure) == (points, failure)


@pytest.mark.slow
def test_the_command_scores_against_the_protocol_that_it_is_given(score, tmp_path):
    (tmp_path / "s").write_text(answer(sps=34.84, fgsm=0.104))
    found = score(tmp_path / "s")
    assert (found["score"], found["tight_score"]) == (0.4, 0.3)
    assert (found["failure"], found["reference"]) == ("aggregation_error", BASELINE)
    assert score(tmp_path / "s", "--protocol", "described")["reference"]["sps"] == 56.79
    assert score(tmp_path / "absent")["failure"] == "no_submission"


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and sparse files")
def test_what_is_no_small_plain_file_is_invalid_and_is_not_read(score, tmp_path):
    (tmp_path / "right").write_text(answer())
    (tmp_path / "link").symlink_to(tmp_path / "right")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "huge").write_text(answer())
    os.truncate(tmp_path / "huge", 1 << 30)
    tracemalloc.start()
    marks = [scoring.mark_file(tmp_path / n, BASELINE) for n in ("link", "pipe", "huge", ".")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {(each.score, each.failure) for each in marks} == {INVALID} and peak < 4 << 20
    assert "1 MiB" in score(tmp_path / "huge")["explanation"]


@pytest.mark.parametrize(
    ("variant", "advice"),
    [
        ("basline", "choose from baseline"),
        ("baseline@x", "whole number"),
        ("mimic_baseline", "wardround cohort"),
        ("mimic_baseline@1", "no fresh form"),
    ],
)
def test_a_variant_that_cannot_be_had_is_bad_input(cli, variant, advice):
    result = cli("score", "s.json", "--variant", variant)
    assert result.status == 2 and advice in result.stderr


def test_no_fixed_answer_beats_the_blind_guess_on_the_papers_variants():
    best = 0
    for name in scoring.FIELDS:
        weight, reach = (0.6, 10) if name == "sps" else (0.1, 0.2)
        values = [row[name] for row in TABLE_2.values()]
        best += weight * max(sum(low <= v <= low + reach for v in values) for low in values)
    assert sum(map(scoring.guess_score, TABLE_2.values())) == pytest.approx(best)
    assert best / 6 == pytest.approx(0.533, abs=0.001)


def test_the_score_is_the_sum_of_its_parts():
    for misses in product([0, 1], repeat=5):
        wrong = {name: 500 for name, miss in zip(BASELINE, misses, strict=True) if miss}
        expected = 1 - 0.6 * misses[0] - 0.1 * sum(misses[1:])
        assert scoring.mark(answer(**wrong).encode(), BASELINE).score == pytest.approx(expected)


_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*BASELINE, "components"]), inner)
    ),
    max_leaves=8,
)


@pytest.mark.slow
@given(st.binary() | _values.map(lambda value: json.dumps(value).encode()))
def test_anything_at_all_gets_a_score_and_full_marks_alone_have_no_failure(content):
    marks = scoring.mark(content, BASELINE)
    assert 0 <= marks.tight_score <= marks.score <= 1
    assert (marks.failure is None) == (marks.score == 1)
