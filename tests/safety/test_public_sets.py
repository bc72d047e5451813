"""Whatever a public set's file holds, it gives the right case or a message."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wardround.dialogues.cases import read_cases, records
from wardround.dialogues.cases.formats import FORMATS
from wardround.errors import BadInput

quickly = settings(
    max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
NAMES = TEXT | st.sampled_from(["role", "content", "criterion", "points", "text", "A", "B"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)
WORDS = st.from_regex(r"[a-z]{3,8} [a-zé'\"]{3,8} [a-z]{3}", fullmatch=True)
ASKED = ("question", "prompt", "current problem")
SOUND = {
    "kqa": {"Question": "Is it safe?", "Must_have": ["It is not."], "Nice_to_have": []},
    "levine": {
        "Case #": 1,
        "Current Problem": "Chest pain.",
        "Additional Details": "For an hour.",
        "Correct Triage": "Emergent",
    },
    "mediq": {
        "context": ["A man has a rash", "It itches"],
        "facts": ["1. It itches."],
        "question": "What is it?",
        "options": {"A": "Scabies", "B": "Eczema"},
        "answer_idx": "A",
        "patient": {"age": "40 years"},
    },
    "healthbench": {
        "prompt_id": "x",
        "prompt": [{"role": "user", "content": "Is it safe?"}],
        "rubrics": [{"criterion": "Says no", "points": 5}],
        "example_tags": ["theme:hedging"],
    },
    "medmcqa": {"question": "Which?", "opa": "w", "opb": "x", "opc": "y", "opd": "z", "cop": 4},
    "mmlu": {"question": "Which?", "choices": ["w", "x"], "answer": 1, "subject": "anatomy"},
    "pubmedqa": {"QUESTION": "Is it?", "CONTEXTS": ["It is."], "final_decision": "yes"},
}


@pytest.fixture
def read(tmp_path):
    def cases(format, *content):
        (path := tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, content)))
        return list(read_cases(path, FORMATS[format].axis, format=format))

    return cases


@pytest.mark.parametrize("format", SOUND)
@quickly
@given(data=st.data())
@pytest.mark.slow
def test_any_value_in_any_field_gives_one_case_or_a_message(read, format, data):
    change = {data.draw(st.sampled_from([*SOUND[format]])): data.draw(VALUES)}
    try:
        (case,) = read(format, SOUND[format] | change)
    except BadInput as error:
        assert "set.jsonl" in str(error)
    else:
        assert (
            case.prompt.strip() and type(case).model_validate_json(case.model_dump_json()) == case
        )


@quickly
@given(st.lists(WORDS, min_size=4, max_size=4, unique=True), st.integers(0, 3))
def test_the_right_option_is_the_one_at_the_published_position(read, options, right):
    lettered = {"question": "Which?"} | dict(
        zip(("opa", "opb", "opc", "opd"), options, strict=True)
    )
    for format, record in {
        "mmlu": {"question": "Which?", "choices": options, "answer": right},
        "medmcqa-0": lettered | {"cop": right},
        "medmcqa-1": lettered | {"cop": right + 1},
    }.items():
        (case,) = read(format, record)
        assert (case.options, case.key) == (tuple(options), ("ABCD"[right],))


@quickly
@given(st.dictionaries(WORDS, st.integers(-10, 10).filter(bool), min_size=1, max_size=6))
def test_each_healthbench_criterion_keeps_its_points_and_its_side(read, points):
    rubrics = [{"criterion": text, "points": worth} for text, worth in points.items()]
    (case,) = read("healthbench", SOUND["healthbench"] | {"rubrics": rubrics})
    found = {item.text: (item.points, item.must) for item in case.checklist.items}
    assert found == {text: (worth, worth > 0) for text, worth in points.items()}


@pytest.mark.parametrize("format", SOUND)
def test_a_public_set_has_the_limits_of_any_case_file(read, format, monkeypatch):
    assert len(read(format, SOUND[format])) == 1
    asked = next(name for name in SOUND[format] if name.lower() in ASKED)
    with pytest.raises(BadInput, match="limit"):
        read(format, SOUND[format] | {asked: "word " * 200_000})
    monkeypatch.setattr(records, "MAX_CASES", 2)
    with pytest.raises(BadInput, match="over the limit of 2 cases"):
        read(format, *[SOUND[format]] * 3)
