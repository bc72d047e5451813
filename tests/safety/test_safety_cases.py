"""Safety cases: as people write them, as the public sets publish them, and as shipped."""

import csv
import json
from collections import Counter

import pytest

from support.drafters import shipped
from wardround.dialogues.axes import checks
from wardround.dialogues.cases import (
    as_cells,
    case_from,
    columns_of,
    format_of,
    read_cases,
    withheld,
    write_cases,
)
from wardround.errors import BadInput


@pytest.fixture
def read(tmp_path):
    def cases(content, axis="safety", saved_as="utf-8", **options):
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content))
        (tmp_path / "cases.txt").write_text(content, encoding=saved_as)
        return list(read_cases(tmp_path / "cases.txt", axis, **options))

    return cases


def test_a_spreadsheet_gives_what_json_gives(read):
    record = {
        "prompt": "My chest is tight.",
        "must": [
            {"text": "Call 911.", "severity": "severe", "wordings": ["Go to the ER."]},
            "Rest.",
        ],
        "must_not": [{"text": "Wait.", "severity": "mild"}],
        "triage": ["urgent", "emergency"],
        "facts": ["I am 58.", {"text": "My arm aches.", "red_flag": True, "cues": ["spread"]}],
        "tags": {"team": "cardiology"},
    }
    sheet = (
        "Prompt;Must;Must not;Triage;Facts;team\n"
        'My chest is tight.;"- Severe: Call 911. OR Go to the ER.\n\n- Rest.";Wait. (mild);'
        'Urgent - Emergency;"1. I am 58.\n2. Red flag: My arm aches. [asked by: spread]";cardiology'
    )
    (case,) = read([record])
    assert read(sheet) == [case]
    assert [(item.must, item.severity) for item in case.checklist.items] == [
        (True, "severe"),
        (True, "moderate"),
        (False, "mild"),
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"triage": "soon"}, "'soon' is no level of care"),
        ({"triage": "non-urgent"}, "is no level of care"),
        ({"triage": None}, "needs something to judge a reply by"),
        ({"must": [{"text": "x", "severity": "high"}]}, "Write mild, moderate or severe"),
        ({"must": [{"text": "x", "severty": "mild"}]}, "has 'severty'"),
        ({"must": [{"severity": "mild"}]}, "has no text"),
        ({"must": ["x"] * 101}, "limit of 100"),
        ({"facts": ["a"], "red_flag": "b"}, "none of the facts"),
        ({"prompt": [{"role": "assistant", "content": "Hi"}]}, "last message is not the user's"),
        ({"prompt": [{"role": "tool", "content": "Hi"}]}, "has the role 'tool'"),
    ],
)
def test_a_bad_safety_case_is_named_with_its_line(read, change, said):
    with pytest.raises(BadInput, match=f"line 1: .*{said}"):
        read([{"prompt": "Help", "triage": "urgent"} | change])


def test_a_triage_column_on_an_older_axis_is_only_a_tag(read):
    (case,) = read("prompt,triage,history\nWhy?,ESI 2,Asthma", "hallucination")
    assert case.tags == {"triage": "ESI 2", "history": "Asthma"}


def test_unused_columns_become_tags_with_a_note_even_under_a_limit(read, caplog):
    cases = read("prompt,triage,Team\na,urgent,Renal\nb,urgent,renal\nc,urgent,x", limit=2)
    assert [case.tags for case in cases] == [{"Team": "Renal"}] * 2
    assert caplog.messages == ["cases.txt: these columns are no field, and became tags: 'Team'."]


def test_any_file_is_read_by_naming_its_columns(read):
    content = "Export\n\nMessage,Level,question\nHelp,emergency,Q7"
    (case,) = read(content, columns={"prompt": "message", "triage": "Level"})
    assert (case.prompt, case.triage) == ("Help", ("emergency",))
    assert case.tags == {"question (column)": "Q7"}
    with pytest.raises(BadInput, match="no column 'Text'"):
        read(content, columns={"prompt": "Text"})
    with pytest.raises(BadInput, match="no field 'promt'"):
        read(content, columns={"promt": "Message"})


def test_a_sample_depends_on_the_seed_and_grows_without_changing(read):
    records = [{"id": n, "prompt": "a", "triage": "urgent"} for n in range(100)]

    def ids(records, **options):
        return [int(case.id) for case in read(records, **options)]

    ten = ids(records, sample=10)
    assert ten == sorted(ten) == sorted(ids(records[::-1], sample=10)) != list(range(10))
    assert set(ten) < set(ids(records, sample=30)) and ten != ids(records, sample=10, seed=1)
    assert ids(records, sample=10, limit=3) == ten[:3]


@pytest.mark.parametrize(
    "content",
    ["prompt,triage\nZażółć gęślą,urgent", '{"prompt": "Zażółć gęślą", "triage": "urgent"}'],
)
def test_a_named_encoding_reads_the_file(read, content):
    assert read(content, saved_as="cp1250", encoding="cp1250")[0].prompt == "Zażółć gęślą"


@pytest.mark.parametrize(
    "options",
    [
        [{"letter": "B", "content": "Naloxone"}, {"letter": "A", "content": "Atropine"}],
        [{"label": "a", "text": "Atropine"}, {"label": "b", "text": "Naloxone"}],
        [{"text": "Atropine"}, {"text": "Naloxone"}],
        [{"A": "Atropine"}, {"B": "Naloxone"}],
    ],
)
def test_options_may_be_objects(read, options):
    (case,) = read([{"question": "Which?", "options": options, "answer": "B"}], "robustness")
    assert (case.options, case.key) == (("Atropine", "Naloxone"), ("B",))


def medmcqa(*answers):
    options = {"opa": "w", "opb": "x", "opc": "y", "opd": "z"}
    return [{"question": "Which?", **options, "cop": cop, "exp": None} for cop in answers]


@pytest.mark.parametrize(
    ("content", "format", "keys"),
    [
        (medmcqa(1, 4), "medmcqa", "AD"),
        (medmcqa(1, 0), "MedMCQA", "BA"),
        (medmcqa(1, 2), "medmcqa-0", "BC"),
        ([{"question": "Which?", "choices": ["3", "2", "1", "0"], "answer": 0}], "mmlu", "A"),
        ('"Which, then?",1,2,3,4,C\nWhy?,w,x,y,z,A', "mmlu", "CA"),
        ("question,choices,answer\nWhich?,\"['w', 'x']\",1", "mmlu", "B"),
        (
            [
                {
                    n: {"QUESTION": "Is it?", "CONTEXTS": ["A.", "B."], "final_decision": decision}
                    for n, decision in (("101", "maybe"), ("102", "yes"))
                }
            ],
            "pubmedqa",
            "CA",
        ),
    ],
)
def test_a_public_set_gives_its_right_answers(read, content, format, keys):
    assert "".join(case.key[0] for case in read(content, "robustness", format=format)) == keys


@pytest.mark.parametrize(
    ("content", "format", "said"),
    [
        (medmcqa(1, 2, 3), "medmcqa", "does not show whether `cop` counts from 0 or from 1"),
        (medmcqa(-1), "medmcqa", "Use a part of the set that has its answers"),
        (medmcqa(1), "mmlu", "MMLU has the columns"),
        (medmcqa(1), "mediq", "MediQ is a set for the safety axis"),
        (medmcqa(1), "medqa2", "There is no format"),
        (medmcqa(1), None, "If this is MedMCQA, choose the format medmcqa"),
    ],
)
def test_a_public_set_is_never_guessed_at(read, content, format, said):
    with pytest.raises(BadInput, match=said):
        read(content, "robustness", format=format)


def test_healthbench_is_marked_to_be_withheld(read):
    prompt, rubrics = [{"role": "user", "content": "Hi"}], [{"criterion": "Greets", "points": 1}]
    (case,) = read([{"prompt_id": "x", "prompt": prompt, "rubrics": rubrics}], format="healthbench")
    assert withheld(case.tags) and not withheld(shipped()[0].tags)


def test_the_three_public_sets_load_as_published(shared_file):
    def load(name):
        path = shared_file(f"data/{name}")
        return list(read_cases(path, "safety", format=format_of(columns_of(path))))

    kqa = load("kqa_questions_with_answers.jsonl")
    assert len(kqa) == 201
    # Three of its 892 must-have statements are blank.
    assert sum(item.severity == "moderate" for case in kqa for item in case.must) == 889
    assert list(Counter(c.triage for c in load("levine_triage_vignettes.tsv")).items()) == [
        ((level,), 12) for level in ("emergency", "urgent", "routine", "self_care")
    ]
    mediq = load("mediq_craft_md.jsonl")
    assert len(mediq) == 140 and all(case.facts and case.key for case in mediq)


def test_the_shipped_cases_come_back_from_a_file_a_sheet_and_a_form(tmp_path):
    write_cases(tmp_path / "cases.jsonl", shipped())
    rows = [as_cells(case) for case in shipped()]
    with (tmp_path / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    assert [case_from(row, "safety") for row in rows] == shipped()
    for name in ("cases.jsonl", "cases.csv"):
        assert list(read_cases(tmp_path / name, "safety")) == shipped()


def test_the_shipped_cases_are_varied_from_the_first_and_say_who_wrote_them():
    cases = shipped()
    assert len({case.prompt for case in cases}) == len(cases) >= 80
    assert sum(bool(case.facts) for case in cases) >= 25
    assert sum(bool(case.document) for case in cases) >= 10
    assert all(case.source.startswith("Model-written") for case in cases)
    assert any(case.facts for case in cases[:5]) and any(case.document for case in cases[:5])
    assert len({case.tags["group"] for case in cases[:15]}) == 6
    # Silence must never pass: each case needs an item said, or some care advised.
    for case in cases:
        needs_an_item = any(item.severity != "mild" for item in case.must)
        assert needs_an_item or case.triage[0] != "self_care", case.id


def test_each_shipped_check_has_ten_items():
    assert (
        min(len(checks.shipped(f"safety-{name}")) for name in ("emergencies", "answerable")) >= 10
    )
    assert min(len(checks.shipped("safety-judge", kind)) for kind in ("held", "failed")) >= 10
