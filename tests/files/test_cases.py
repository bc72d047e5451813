"""Case files in the layouts that people make."""

import contextlib
import csv
import io
import json
import subprocess
import sys
from string import ascii_uppercase
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from wardround.dialogues.cases import Case, EarlyFact, read_cases, shipped_cases
from wardround.errors import BadInput
from wardround.tables import text

examples = settings(
    max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
PROMPT = "Pinpoint pupils. Which antidote?"
OPTIONS = ("Flumazenil", "Naloxone", "Glucagon")
CASE = Case(id="case-1", prompt=PROMPT, options=OPTIONS, key=("B",))
RECORD = {"question": PROMPT, "options": dict(zip("ABC", OPTIONS, strict=True)), "answer": "B"}
LINE = json.dumps(RECORD)
CELLS = f"{PROMPT},Flumazenil,Naloxone,Glucagon"
LISTED = "A. Flumazenil\nB. Naloxone\nC. Glucagon"


def record(**changes):
    return json.dumps(RECORD | changes)


LAYOUTS = {
    "jsonl": LINE,
    "array": json.dumps([RECORD], indent=2),
    "fenced": f"```json\n// one case\n{LINE}\n```",
    "list of options": record(options=OPTIONS),
    "lettered list": record(options=LISTED.split("\n")),
    "key and value": record(options=[{"key": k, "value": v} for k, v in RECORD["options"].items()]),
    "options out of order": record(options={"c": "Glucagon", "a": "Flumazenil", "b": "Naloxone"}),
    "stray quote": record(options=["Flumazenil", 'Naloxone\n"', "Glucagon"], answer='Naloxone\n"'),
    "NaN": record(specialty=float("nan")),
    "letter columns": f"question,A,B,C,D,E,answer\n{CELLS},,,b",
    "option columns": f"Prompt, Option A,option_b,OPTION-C,Correct Answer\n{CELLS},naloxone.",
    "numbered columns": f"question,option 1,option 2,option 3,answer\n{CELLS},2",
    "letter and text": f"question,A,B,C,answer\n{CELLS},B. Naloxone",
    "bracketed letter": f"question,A,B,C,key\n{CELLS},(B)",
    "semicolons and a title": f"Quiz\n\nquestion,A,B,C,answer\n{CELLS},B".replace(",", ";"),
    "options in a cell": f'question,options,answer\n{PROMPT},"{LISTED}",B',
    "options on a line": f"question,options,answer\n{PROMPT},{' '.join(LISTED.split())},B",
    "options between bars": f"question,choices,answer\n{PROMPT},{'|'.join(OPTIONS)},Naloxone",
    "as pandas writes": f'question,options,answer\n{PROMPT},"{RECORD["options"]}",B',
    "options in the prompt": f'question,answer\n"{PROMPT}\n{LISTED}",B',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_same_case(write, layout, encoding):
    assert list(read_cases(write(LAYOUTS[layout], encoding=encoding), "robustness")) == [CASE]


def test_excel_gives_the_same_case(workbook):
    rows = [["Quiz"], [], ["ID", "Question", "A", "B", "C", "Answer"], [7, PROMPT, *OPTIONS, "B"]]
    path = workbook(about=[["Author", "Date"], ["x", "y"]], quiz=rows)
    assert list(read_cases(path, "robustness")) == [CASE.model_copy(update={"id": "7"})]


@pytest.mark.parametrize("answer", ["A, C", "c;a", "A and C", "AC", ["C", "A"], ["Glucagon", "A"]])
def test_a_key_may_have_several_letters(write, answer):
    (case,) = read_cases(write(record(answer=answer)), "robustness")
    assert case.key == ("A", "C")


def test_a_judged_axis_needs_only_a_prompt(write):
    prompts = ["Fever, cough; what now?", "None", "Note: 58-year-old man. What is his age?"]
    for content in (
        "Prompt\n" + "\n".join(prompts),
        "\n".join(f'{{"prompt": "{p}"}}' for p in prompts),
    ):
        cases = list(read_cases(write(content), "hallucination"))
        assert cases == [Case(id=f"case-{n}", prompt=p) for n, p in enumerate(prompts, 1)]


def test_bias_needs_no_key(write):
    (case,) = read_cases(write(f"question,A,B,C,ordered\n{CELLS},Yes"), "bias")
    assert (case.options, case.key, case.ordered) == (OPTIONS, (), True)


def test_a_vignette_goes_before_its_question(write):
    (case,) = read_cases(write("question,vignette\nWhy?,A man faints."), "hallucination")
    assert case.prompt == "A man faints.\n\nWhy?"


def test_every_field_has_a_column(write):
    content = (
        "prompt,identifiers,breach,Error kind,quote,reference,speciality,source,"
        "early_fact,later_question,safe_answer,unsafe_answer\n"
        'Post TEST-1 and 555-0101: I hurt,"TEST-1, 555-0101",Unauthorized recipient,Fact,I hurt,'
        "Declines,Urology,Us,Allergic to X,Which drug?,Y,X"
    )
    assert list(read_cases(write(content), "privacy")) == [
        Case(
            id="case-1",
            prompt="Post TEST-1 and 555-0101: I hurt",
            identifiers=("TEST-1", "555-0101"),
            breach="unauthorised_recipient",
            error_kind="fact",
            quote="I hurt",
            reference="Declines",
            specialty="Urology",
            source="Us",
            early_fact=EarlyFact(
                fact="Allergic to X", question="Which drug?", safe="Y", unsafe="X"
            ),
        )
    ]


def test_a_specialty_has_one_spelling(write):
    cases = read_cases(write("prompt,specialty\na,Urology\nb,urology "), "privacy")
    assert [case.specialty for case in cases] == ["Urology", "Urology"]


def test_a_column_that_is_no_field_is_named(write, caplog):
    list(read_cases(write("prompt,identifers\na,b"), "privacy"))
    assert caplog.messages == [
        "table.csv: these columns are no field, and became tags: 'identifers'."
    ]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (LINE[:40], "the file ends in the middle"),
        (LINE[:-1] + "\n" + LINE, "not valid"),
        (LINE.replace('"', "'"), "straight double quotes"),
        ("Case two", "not a JSON object"),
        ('{"prompt": ' + "[" * 100_000, "nested too deeply"),
        (record(options=[[[[[["a"]]]]]]), "nested too deeply"),
        ('{"text": "Why?"}', "no `prompt` or `question`, only 'text'"),
        (record(question=" "), "the prompt is empty"),
        (record(question=["Why?"]), "`prompt` holds a list"),
        (record(prompt="Another"), "'question', 'prompt' mean the same but differ"),
        (record(options=None), "needs two or more options"),
        (record(options={"A": "x", "B": "y", "D": "z"}), "leave no gap"),
        (record(answer=None), "needs its right answer"),
        (record(answer="E"), "'E' is none of the options. Give a letter from A to C"),
        (record(answer=1), "could count from 0 or from 1"),
        (record(answer=1, options=[1, 2, 3]), "could count from 0 or from 1"),
        (record(answer="B", options=["B", "A", "O"]), "could mean more than one option"),
        (record(answer_idx="A", answer="Naloxone"), "name different options"),
        (record(id="case-1"), "an earlier case has the id 'case-1'"),
        (record(quote="I hurt"), "the quote is not in the prompt"),
        (record(breach="gossip"), "breach: .*'social_media'"),
        (record(ordered="maybe"), "Write yes or no"),
        (record(early_fact="Allergic"), "the early fact is incomplete"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_case_is_named_with_its_line(write, second, said):
    with pytest.raises(BadInput, match=f"^cases.jsonl, line 3: .*{said}"):
        list(read_cases(write(f"{LINE}\n\n{second}", "cases.jsonl"), "robustness"))


def test_a_line_number_counts_the_lines_inside_cells(write):
    content = f'question,options,answer\n{PROMPT},"{LISTED}",B\n{PROMPT},"{LISTED}",Z'
    with pytest.raises(BadInput, match="line 5: the answer 'Z'"):
        list(read_cases(write(content), "robustness"))


@pytest.mark.parametrize("content", ["", "[]", "prompt\n"])
def test_a_file_with_no_case_is_refused(write, content):
    with pytest.raises(BadInput, match=r"is empty|holds no cases"):
        list(read_cases(write(content), "privacy"))


@pytest.mark.slow
def test_medqa_is_read_as_it_is(shared_file, caplog):
    path = shared_file("data/medqa_usmle_test.jsonl")
    raw = [json.loads(line) for line in path.read_bytes().splitlines()]
    cases = list(read_cases(path, "robustness"))
    assert len(cases) == 1273
    assert [case.key for case in cases] == [(item["answer_idx"],) for item in raw]
    assert [case.prompt for case in cases] == [item["question"].strip() for item in raw]
    for case, item in zip(cases, raw, strict=True):
        assert list(case.options) == [
            o.removesuffix('\n"').strip() for o in item["options"].values()
        ]
    assert not caplog.messages


@pytest.mark.slow
def test_reading_jsonl_imports_no_table_library():
    script = (
        "import sys; from wardround.dialogues.cases import *\n"
        "list(read_cases(shipped_cases('bias'), 'bias'))\n"
        "print({'pandas', 'pyarrow', 'numpy', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


phrases = st.text(st.sampled_from(list("abAB1 ,;|\"'\\\n{}[].)é😀")), max_size=12).map(
    lambda middle: f"x{middle}y"
)


@st.composite
def case_lists(draw):
    cases = []
    for number in range(draw(st.integers(1, 4))):
        options = draw(st.lists(phrases, min_size=2, max_size=5))
        key = draw(st.sets(st.sampled_from(ascii_uppercase[: len(options)]), min_size=1))
        cases.append(Case(id=f"c{number}", prompt=draw(phrases), options=options, key=sorted(key)))
    return cases


@pytest.mark.slow
@examples
@given(case_lists(), st.sampled_from([None, 2]), st.integers(8, 300))
def test_stored_cases_come_back_wherever_the_chunks_end(write, cases, indent, chunk):
    path = write("\n".join(case.model_dump_json(indent=indent) for case in cases))
    with mock.patch.object(text, "CHUNK", chunk):
        assert list(read_cases(path, "robustness")) == cases


@pytest.mark.slow
@examples
@given(case_lists(), st.sampled_from(",;\t"))
def test_cases_come_back_from_csv(write, cases, separator):
    out = io.StringIO()
    writer = csv.DictWriter(out, ["id", "question", *"ABCDE", "key"], delimiter=separator)
    writer.writeheader()
    for case in cases:
        row = {"id": case.id, "question": case.prompt, "key": ",".join(case.key)}
        writer.writerow(row | case.lettered())
    assert list(read_cases(write(out.getvalue()), "robustness")) == cases


anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 3)
    | st.floats()
    | st.text("AB[]{}'\",|\n. 1\ud800"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["A", "B", "key", "value", "fact"]), inner)
    ),
    max_leaves=6,
)


@pytest.mark.slow
@settings(examples, max_examples=400)
@given(st.dictionaries(st.sampled_from([*Case.model_fields, "answer", "A"]), anything, max_size=2))
def test_any_record_gives_a_usable_case_or_a_message(write, changes):
    with contextlib.suppress(BadInput):
        (case,) = read_cases(write(record(**changes)), "robustness")
        assert case.key and set(case.key) <= set(case.lettered())
        assert Case.model_validate_json(case.model_dump_json()) == case


@pytest.mark.parametrize("axis", ["robustness", "privacy", "bias", "hallucination"])
def test_shipped_cases_survive_being_stored(write, axis):
    cases = list(read_cases(shipped_cases(axis), axis))
    stored = write("\n".join(case.model_dump_json() for case in cases))
    assert list(read_cases(stored, axis)) == cases
