import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.runs import write_cases
from wardround.errors import BadInput
from wardround.store.runs import all_runs
from wardround.studies.study_file import read_study

STUDY = """seed = 7

[[run]]
kind = "dialogue"
name = "Café study"
target = "ollama/m"
cases = "cases.jsonl"
rounds = 0
max_tokens = 9
"""


def read(tmp_path, content):
    path = tmp_path / "study.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_study(path)


@pytest.mark.parametrize(
    "saved",
    [
        STUDY,
        STUDY.replace("\n", "\r\n").encode("utf-8-sig"),
        STUDY.encode("utf-16"),
        STUDY.encode("cp1252"),
        STUDY.replace("max_tokens", "Max-Tokens").replace('"dialogue"', '"Dialogue"'),
        STUDY.replace("[[run]]", "[run]"),
    ],
)
def test_a_study_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (spec,) = read(tmp_path, saved)
    assert (spec.name, spec.seed, spec.max_tokens) == ("Café study", 7, 9)
    assert spec.cases == str(tmp_path / "cases.jsonl")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "has no run"),
        (STUDY + "round = 3", "run 1: round: there is no such setting"),
        (STUDY + "limit = true", "limit"),
        (STUDY + "max-tokens = 3", "twice"),
        (STUDY.replace("dialogue", "chat"), "`kind` must be"),
        (STUDY.replace('"ollama/m"', "“ollama/m”"), "curly quotes"),
        ("variant = 2\n" + STUDY, "no run takes `variant`"),
        ("#" * (2**20 + 1), "1 MiB"),
        ("a = " + "[" * 100 + "]" * 100, "nested over 64"),
        ("a = " + "[" * 100_000, "nested over 64"),
        ("a." * 400_000 + "a = 1", "nested over 64"),
    ],
    ids=range(11),
)
def test_a_bad_study_file_is_refused_with_the_cause(tmp_path, text, says):
    with pytest.raises(BadInput, match=says):
        read(tmp_path, text)


def test_a_setting_at_the_top_holds_for_the_runs_that_take_it(tmp_path):
    runs = '[[run]]\nkind = "dialogue"\n[[run]]\nkind = "audit"\nvariant = "baseline"\n'
    dialogue, audit = read(tmp_path, f'cases = "mine.csv"\nseed = 3\n{runs}')
    assert (dialogue.cases, dialogue.seed, audit.seed) == (str(tmp_path / "mine.csv"), 3, 3)


@pytest.mark.slow
@settings(deadline=None, max_examples=60, derandomize=True)
@given(st.integers(0, len(STUDY)), st.text(max_size=4))
def test_a_slip_anywhere_gives_a_spec_or_a_message(tmp_path_factory, at, slip):
    try:
        specs = read(tmp_path_factory.mktemp("study"), STUDY[:at] + slip + STUDY[at + 1 :])
    except BadInput as error:
        assert "study.toml" in str(error)
    else:
        assert [spec.kind for spec in specs] == ["dialogue"]


def test_a_slip_in_the_last_run_is_found_before_the_first_begins(cli, server, tmp_path):
    write_cases(tmp_path / "cases.jsonl", 2)
    (tmp_path / "study.toml").write_text(STUDY + '[[run]]\nkind = "dialogue"\ncases = "absent.csv"')
    result = cli("run", tmp_path / "study.toml")
    assert (result.status, server.calls) == (2, [])
    assert "run 2" in result.stderr
    assert all(run.shipped for run in all_runs())
