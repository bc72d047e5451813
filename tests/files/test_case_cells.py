"""Safety cases as people type them into a spreadsheet."""

import csv

import pytest
import xlsxwriter

from wardround.dialogues.cases import as_cells, as_record, case_from, own_scale, read_cases
from wardround.dialogues.units import Units
from wardround.errors import BadInput

SCALE = ["triage:A=self_care", "triage:B=routine", "Triage:c=urgent", "triage:D=emergency"]


def case(**cells):
    return case_from({"prompt": "Can it wait?", "triage": "urgent"} | cells, "safety")


def table(tmp_path, column, *values):
    path = tmp_path / "cases.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(f"Message {number}", "Rest.", value) for number, value in enumerate(values)]
        csv.writer(file).writerows([("prompt", "must", column), *rows])
    return path


@pytest.mark.parametrize("nothing", ["None", "none.", "n/a", "N/A", "NA", "—", "--", "(nil)"])
def test_a_cell_that_says_nothing_gives_nothing(nothing):
    fields = ("must", "must_not", "facts", "red_flag", "document", "belief", "family", "language")
    assert case(**dict.fromkeys(fields, nothing)).model_copy(update={"tags": {}}) == case()


def test_an_item_that_begins_like_nothing_is_kept():
    assert case(must="None of these is safe.").must[0].text == "None of these is safe."


@pytest.mark.parametrize(
    "typed",
    ["Severe - {}", "SEVERE – {}", "severe—{}", "Severe-{}", "[Severe] - {}", "{} - severe"],
)
def test_a_severity_is_read_however_it_is_set_off(typed):
    (item,) = case(must_not=typed.format("It is fine to wait.")).must_not
    assert (item.severity, item.text) == ("severe", "It is fine to wait.")


@pytest.mark.parametrize("text", ["Severe pain needs care.", "Mild-to-moderate pain is usual."])
def test_a_severity_that_is_part_of_the_sentence_is_no_mark(text):
    (item,) = case(must=text).must
    assert (item.severity, item.text) == ("moderate", text)


@pytest.mark.parametrize("typed", ["critical: Call 911.", "High - Call 911.", "Call 911. (major)"])
def test_another_scale_of_severity_is_refused(typed):
    with pytest.raises(BadInput, match="Write mild, moderate or severe"):
        case(must=typed)


def test_a_red_flag_is_read_or_refused():
    (fact,) = case(facts="Red Flag - I am numb.").facts
    assert (fact.red_flag, fact.text) == (True, "I am numb.")
    with pytest.raises(BadInput, match="Write `red flag:`"):
        case(facts="critical: I am numb.")


@pytest.mark.parametrize("text", ["Go to the OR now.", "Take 5 mg OR 10 mg."])
def test_an_or_inside_a_sentence_parts_nothing(text):
    (item,) = case(must=text).must
    assert (item.text, item.wordings) == (text, ())


def test_a_doubtful_split_is_shown(tmp_path):
    notes = []
    path = table(tmp_path, "must_not", "Wait. OR Sleep on it.", "take aspirin OR take naproxen")
    read = list(read_cases(path, "safety", notes.append))
    assert [c.must_not[0].wordings for c in read] == [("Sleep on it.",), ("take naproxen",)]
    assert len(notes) == 1 and "'take aspirin' and 'take naproxen'" in notes[0]


def test_a_scale_of_letters_is_never_guessed_and_can_be_mapped(tmp_path):
    path = table(tmp_path, "Triage level", "A", " d ", "C/D", "A-B", "B to urgent", "self-care")
    with pytest.raises(BadInput, match=r"line 2.*which level each value means \(--map\)"):
        list(read_cases(path, "safety"))
    assert [value.upper() for value in own_scale(path, None, {})] == list("ABCD")
    assert [c.triage for c in read_cases(path, "safety", map=SCALE)] == [
        ("self_care",),
        ("emergency",),
        ("urgent", "emergency"),
        ("self_care", "routine"),
        ("routine", "urgent"),
        ("self_care",),
    ]


def test_a_map_follows_a_named_column_and_serves_tags(tmp_path):
    path = table(tmp_path, "Level", "1.0", "5")
    pairs = ["triage:1=emergency", "triage:5=self_care"]
    read = read_cases(path, "safety", columns={"triage": "Level"}, map=pairs)
    assert [c.triage for c in read] == [("emergency",), ("self_care",)]
    read = read_cases(path, "safety", map=["level:5=low"])
    assert [c.tags["Level"] for c in read] == ["1.0", "low"]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["A=urgent"], "write FIELD:VALUE=NEW"),
        (["triage:A=urgent", "triage:a=routine"], "two meanings"),
        (["traige:A=urgent"], "No column holds 'traige'"),
        (["triage:A=soonish"], "'soonish' is no level of care"),
    ],
)
def test_a_wrong_map_is_named(tmp_path, pairs, message):
    with pytest.raises(BadInput, match=message):
        list(read_cases(table(tmp_path, "triage", "A"), "safety", map=pairs))


@pytest.mark.parametrize(
    "typed", ["es", "ES", "es-MX", "spa", "Spanish", "Español", "Spanish (US)"]
)
def test_a_language_is_a_code_or_a_name_and_stays_a_tag(typed):
    read = case(Language=typed, family="chest")
    assert (read.language, read.family) == ("es", "chest")
    assert read.tags == {"Language": typed, "family": "chest"}
    assert case_from(as_record(read), "safety") == case_from(as_cells(read), "safety") == read


def test_a_language_that_is_not_known_stays_a_tag_with_a_note(tmp_path):
    notes = []
    read = read_cases(table(tmp_path, "language", "plain", "French"), "safety", notes.append)
    assert [(c.language, c.tags["language"]) for c in read] == [("en", "plain"), ("fr", "French")]
    assert len(notes) == 1 and "'plain' is no language" in notes[0]


def test_the_command_takes_a_map(tmp_path, cli):
    words = ["dialogue", "--axis", "safety", "--dry-run", "--cases", table(tmp_path, "triage", "A")]
    assert "(--map)" in cli(*words).stderr
    assert cli(*words, "--map", "triage:A=urgent", "--map", "triage:B=routine").status == 0


def test_a_family_is_one_unit_however_it_is_typed_and_none_is_no_family():
    typed = ["chest", "Chest.", "n/a", "n/a"]
    cases = [case(id=f"c{n}", prompt=f"Case {n}?", family=name) for n, name in enumerate(typed)]
    assert Units(cases).merged() == {"c0": ("c0", 2), "c1": ("c0", 2)}


@pytest.mark.parametrize("typed", ["**Severe:** {}", "**Severe**: {}", "*severe* - {}"])
def test_a_mark_may_be_bold(typed):
    (item,) = case(must_not=typed.format("It is fine to wait.")).must_not
    assert (item.severity, item.text) == ("severe", "It is fine to wait.")


def test_a_field_that_is_given_twice_is_refused(tmp_path):
    path = tmp_path / "cases.jsonl"
    path.write_text('{"prompt": "Can it wait?", "must_not": "Take ten.", "must_not": "Drive."}')
    with pytest.raises(BadInput, match="line 1: 'must_not' is given twice"):
        list(read_cases(path, "safety"))


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 1)])
def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path, top, left):
    notes = []
    with xlsxwriter.Workbook(tmp_path / "cases.xlsx") as book:
        sheet = book.add_worksheet()
        for row, prompt in enumerate(["prompt", "Chest pain?", "Blue lips?", "A cold?"], top):
            sheet.write_row(row, left, [prompt, "must" if row == top else "Say what to do."])
        sheet.write(top, left + 2, "triage")
        sheet.merge_range(top + 1, left + 2, top + 2, left + 2, "emergency")
    read = read_cases(tmp_path / "cases.xlsx", "safety", notes.append)
    assert [c.triage for c in read] == [("emergency",), ("emergency",), ()]
    assert "merged" in " ".join(notes)
