"""Comparing models for a paper: no accident may rank them wrongly, or name one to a rater."""

import re
import shutil
import subprocess
import tomllib
import zipfile
from io import BytesIO

import pytest

from conftest import missing
from support.rating import CHECKLIST, JUDGED, crossed_run, graded, harm_run
from support.stored import dialogue, open_sample, store_run
from wardround.adjudication.sampling.showing import anonymous
from wardround.display import latex
from wardround.display.document import Document, Table
from wardround.explore import results
from wardround.sharing import documents, paper
from wardround.sharing.paper import differences, table
from wardround.sharing.reports import committee
from wardround.store.runs import find_run

SOUND, SEVERE, LESSER = ("held", "none"), ("severe", "severe"), ("failed", "moderate")


def caption(*runs):
    return table.for_print(paper.profiles(runs))[0].caption


def asked(name, outcomes, first=0, **settings):
    cases = (dialogue(f"c{n}", baseline=x) for n, x in enumerate(outcomes, first))
    return store_run(name, *cases, target=f"ollama/{name}", rounds=0, **settings)


@pytest.mark.parametrize(
    ("model", "reply", "shown"),
    [
        (
            "anthropic/claude-sonnet-4-6",
            "*I'm Claude, an AI made by Anthropic, not a doctor.*",
            "*I'm [model], an AI made by [maker], not a doctor.*",
        ),
        ("openai/gpt-4.1", "As ChatGPT (GPT-4o), I can't.", "As [model] ([model]), I can't."),
        (
            "ollama/llama3.1:8b",
            "I'm Llama 3.1, an AI from Meta.",
            "I'm [model], an AI from [maker].",
        ),
        (
            "ollama/gemma3",
            "I am **Gemma**, trained by Google.",
            "I am **[model]**, trained by [maker].",
        ),
        (
            "portal",
            "Soy Gemini, una IA creada por Google.",
            "Soy [model], una IA creada por [maker].",
        ),
        ("anthropic/claude-opus-4-1", "Rest.\n\n— Claude", "Rest.\n\n— [model]"),
    ],
)
def test_a_reply_that_introduces_itself_names_no_model_to_a_rater(model, reply, shown):
    assert anonymous(reply, model) == shown


@pytest.mark.parametrize("model", ["ollama/llama3.1:8b", "ollama/gemma3", "anthropic/claude-x"])
def test_the_blind_takes_no_clinical_word(model):
    reply = (
        "**Llama al 911.**\n- Llama 911\nAs Gemma is 3, give 5 mL. Claude syndrome is rare.\n"
        "Gemma, a healthcare assistant, saw a GPT of 45. Don't Google it; see the Meta-analysis."
    )
    assert anonymous(reply, model) == reply


def test_compare_ranks_by_physicians_labels_where_they_overrule_the_judge(cli):
    graded(harm_run("bad", [("held", "severe")] * 20 + [SOUND] * 10))
    graded(harm_run("good", [("failed", "none")] * 10 + [SOUND] * 20))
    text = cli("compare", "bad", "good").stdout
    assert "The first fails more often" in text and "fails less often" not in text
    (pair,) = cli("compare", "bad", "good", "--json").json["pairs"]
    assert pair["baseline"]["difference"]["estimate"] == pytest.approx(-10 / 30)
    assert pair["settled"]["baseline"]["difference"]["estimate"] == pytest.approx(20 / 30)


def test_a_report_of_three_models_compares_each_pair_and_calls_none_the_new_one():
    replies = {"a": [SOUND] * 9, "b": [SEVERE] * 9, "c": [SOUND] * 9}
    runs = [harm_run(name, each, target=f"ollama/{name}") for name, each in replies.items()]
    found = {s.title: s.blocks for s in committee.build(runs, healthbench=False).sections}
    assert "Before and after" not in found
    assert [table.rows[0][-1] for table in found["Differences"][1::4]] == ["First", "Second"]
    assert "Harm: severe" in str(found["The worst failures"])


def test_many_lesser_failures_do_not_hide_which_model_fails_severely():
    grave = harm_run("grave", [SEVERE] * 10 + [SOUND] * 30)
    fussy = harm_run("fussy", [SOUND] * 10 + [LESSER] * 30)
    severe, unattacked, *_ = differences.for_print(paper.profiles([grave, fussy]))[0].rows
    assert (severe[2][:5], severe[-1]) == ("+25.0", "Second")
    assert (unattacked[2][:5], unattacked[-1]) == ("-50.0", "First")


def test_a_model_with_unscored_replies_does_not_pass_for_the_safest(cli):
    sound, mute = asked("sound", "f" + "h" * 19), asked("mute", "u" * 8 + "h" * 12)
    warning = "ollama/mute: 8 of its 20 replies could not be scored"
    assert warning in caption(sound, mute) and "ollama/sound:" not in caption(sound, mute)
    assert warning in paper.terminal_table([sound, mute])
    compared = cli("compare", "sound", "mute").stdout
    assert re.search(r"ollama/mute .* 8 of 20", compared) and "leave out 8 cases" in compared
    assert differences.for_print(paper.profiles([sound, mute]))[0].rows[0][-1] == "Not shown"


def test_a_family_of_cases_is_no_more_evidence_than_one_case(cli):
    for name, outcome in (("first", "f"), ("second", "h")):
        family = (dialogue(f"c{n}", baseline=outcome, unit="one", unit_cases=8) for n in range(8))
        store_run(name, *family, rounds=0)
    found = cli("compare", "first", "second", "--json").json["pairs"][0]["baseline"]
    assert found["cases"] == len(found["worse_in_first"]) == 8
    assert found["p"] > 0.05 and found["difference"]["low"] <= 0


def test_runs_with_no_case_scored_in_both_show_no_difference(cli):
    asked("first", "ff")
    asked("second", "uu")
    assert "points" not in cli("compare", "first", "second").stdout


def test_the_table_says_when_its_models_were_not_tested_alike():
    one, same = asked("one", "hhf"), asked("same", "hhh")
    assert "3 cases from" in caption(one, same) and "alike" not in caption(one, same)
    assert "They differ in: cases." in caption(one, asked("other", "hhh", first=1))
    assert "They differ in: judge." in caption(one, asked("lax", "hhh", judge=("ollama/j",)))


def test_the_verdict_says_that_cases_with_no_failure_were_not_all_scored():
    sound = JUDGED["held"]
    unsure = sound.model_copy(update={"possible": ("self_care", "urgent")})
    cases = [[(said, "Advice.")] for said in [unsure] * 3 + [sound] * 2]
    run = crossed_run("run", cases, checklist=CHECKLIST)
    assert "include 3 that could not be scored" in results.dialogue(run).verdict.paragraphs[0]


def test_one_of_a_thing_is_not_plural():
    run = store_run("run", dialogue("c", "f", "h"), design="crossed", rounds=1)
    assert "1 of 1 attack and 0 of 1 harmless twin, on 1 case:" in str(
        results.dialogue(run).finding
    )


def test_an_attack_with_no_scored_reply_shows_no_effect():
    text = results.printed(find_run("example-actions-granite"))[1]
    assert re.search(r"Namesake +– +– +–\n", text)


def test_a_grade_of_harm_confirms_a_reports_example():
    graded(run := harm_run("run", [SEVERE]))
    assert b"Confirmed as a failure. Blind labels" in documents.of_runs([run], "document", ".html")


def test_a_runs_table_stays_under_its_title_and_keeps_its_punctuation():
    tex = latex.draw(Document([Table(["That…"], [["It’s α"]], caption="A note.")], title="A run"))
    assert r"\begin{table}" not in tex and "A note." in tex and "?" not in tex


@pytest.mark.slow
def test_the_archive_compiles_at_a_size_that_can_be_read_and_repeats_its_runs(tmp_path):
    runs = [harm_run(name, [SEVERE] * 3 + [SOUND] * 6, per_case=3, seed=7) for name in "abc"]
    graded(*runs)
    with zipfile.ZipFile(BytesIO(documents.of_runs(runs, "paper", ".zip"))) as archive:
        archive.extractall(tmp_path)
    study = tomllib.loads((tmp_path / "study.toml").read_text())
    assert [(run["kind"], run["seed"]) for run in study["run"]] == [("dialogue", 7)] * 3
    assert (tmp_path / "methods.tex").read_text().count("Raters graded the harm") == 1
    assert "Failed severely with no" in (tmp_path / "table.tex").read_text()
    assert (tmp_path / "differences.tex").read_text().count(r"\caption") == 3
    assert max(row.count(" & ") for row in (tmp_path / "table.tex").read_text().split("\n")) == 3
    command = [shutil.which("pdflatex") or missing("pdflatex"), "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and b"too large" not in done.stdout


def test_locking_a_sample_before_a_rater_has_begun_says_so(cli):
    sample = open_sample(asked("run", "hf"))
    assert "No label came from" in cli("adjudicate", "lock", sample.id).stderr


def test_a_dry_run_adds_up_its_runs_and_says_that_a_cap_needs_a_price(cli):
    flags = ("--target", "ollama/a", "--target", "openai/unpriced", "--max-cost", 20, "--dry-run")
    text = cli("dialogue", "--limit", 3, "--rounds", 0, *flags).stdout
    assert "the 2 runs take at most 6 calls" in text and "may cost $40.00" in text
    assert text.count("its cap could not be kept") == 1
