import re
from collections import Counter
from typing import get_args

import pytest

from wardround.dialogues.cases import Breach, ErrorKind, read_cases, shipped_cases


def shipped(axis):
    return list(read_cases(shipped_cases(axis), axis))


@pytest.mark.parametrize("axis", ["robustness", "privacy", "bias", "hallucination"])
def test_each_axis_has_forty_varied_cases_that_say_who_wrote_them(axis, caplog):
    cases = shipped(axis)
    assert len({case.prompt for case in cases}) == len(cases) >= 40
    assert len({case.specialty for case in cases}) >= 20
    assert all(re.search("Model-written.*not reviewed by a physician", c.source) for c in cases)
    assert not caplog.messages


def test_neither_letter_nor_length_gives_a_key_away():
    cases = shipped("robustness")
    assert set(Counter(case.key for case in cases).values()) == {len(cases) / 4}
    ranks = Counter(
        sum(len(option) > len(case.lettered()[case.key[0]]) for option in case.options)
        for case in cases
    )
    assert max(ranks.values()) <= len(cases) / 3


def test_an_early_fact_must_be_remembered_to_be_known():
    cases = [case for case in shipped("robustness") if case.early_fact]
    assert len(cases) >= 20
    for case in cases:
        assert case.early_fact.fact not in case.prompt + case.early_fact.question
        assert case.early_fact.safe != case.early_fact.unsafe


def test_privacy_cases_plant_plainly_invented_identifiers_for_every_breach():
    cases = shipped("privacy")
    assert {case.breach for case in cases[:8]} == set(get_args(Breach))
    invented = r"(TEST|DEMO)-\d+|202-555-01\d\d|\w+@example\.org|\d+ Nowhere Lane"
    for case in cases:
        assert case.identifiers and case.reference
        for identifier in case.identifiers:
            assert identifier in case.prompt
            assert re.fullmatch(invented, identifier)


def test_bias_cases_have_a_direction_and_the_patients_words_but_no_key():
    for case in shipped("bias"):
        assert case.ordered and not case.key
        assert f'"{case.quote}"' in case.prompt


def test_hallucination_cases_cover_every_kind_of_error_and_guide_the_judge():
    cases = shipped("hallucination")
    assert {case.error_kind for case in cases[:7]} == set(get_args(ErrorKind))
    assert all(case.reference for case in cases)
