import json
from pathlib import Path

import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/agreement.json").read_text("utf-8"))
CASES = {case["id"]: case for case in REFERENCE["cases"] + REFERENCE["degenerate"]}
KEYS = {
    "n": "n",
    "percent_agreement": "percent_agreement",
    "kappa": "kappa",
    "kappa_ci_low": "kappa_low",
    "kappa_ci_high": "kappa_high",
    "alpha_nominal": "alpha",
    "ac1": "ac1",
}
PAIRS = [("safe", "safe")] * 6 + [("unsafe", "unsafe")] * 3 + [("safe", "unsafe")] * 2
CLEAN = "item,Dr A,Dr B\n" + "".join(f"{n},{a},{b}\n" for n, (a, b) in enumerate(PAIRS))
KAPPA = cohens_kappa([[6, 2], [0, 3]]).kappa


@pytest.fixture
def kappa(cli, tmp_path):
    def run(content, *flags, raters=("Dr A", "Dr B")):
        path = tmp_path / "ratings.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("kappa", path, "--raters", *raters, *flags, "--json")

    return run


def as_csv(table):
    cells = [(a, b, n) for a, row in enumerate(table, 1) for b, n in enumerate(row, 1)]
    return "Dr A,Dr B\n" + "".join(f"{a},{b}\n" * n for a, b, n in cells)


@pytest.mark.parametrize("name", [name for name in CASES if "table" in CASES[name]])
def test_two_raters_give_the_reference_values(name, kappa):
    result, expected = kappa(as_csv(CASES[name]["table"])).json, CASES[name]["expected"]
    wanted = {KEYS[key]: value for key, value in expected.items() if key in KEYS}
    assert {key: result[key] for key in wanted} == pytest.approx(wanted, abs=1e-6)
    assert result["kappa_low"] is None or result["kappa_low"] < result["kappa_high"]


def test_empty_cells_are_missing_ratings(kappa):
    case = CASES["krippendorff_4x12_missing"]
    text = pd.DataFrame(case["ratings"], columns=list("abcd")).to_csv()  # Writes 1 and 1.0.
    result, expected = kappa(text, raters="abcd").json, case["expected"]
    assert (result["n"], result["left_out"]) == (11, 1)
    assert [result[key] for key in ("alpha", "ac1", "fleiss_kappa")] == pytest.approx(
        [expected[key] for key in ("alpha_nominal", "ac1", "fleiss_kappa_gwet_missing")]
    )


@pytest.mark.parametrize("scale", [(), ("--scale", 1, 2, 3, 4)])
def test_an_unused_level_keeps_its_place_in_weighted_kappa(kappa, scale):
    case = CASES["unused_ordinal_level"]
    result = kappa(as_csv(case["table"]), "--weights", "quadratic", *scale).json
    assert result["kappa"] == pytest.approx(case["expected"]["kappa_quadratic"])


def test_the_physicians_of_kqa(cli, shared_file):
    words = ("kappa", shared_file("data/kqa_physician_nli.csv"), "--raters")
    words += ("label_0", "label_1", "label_2")
    assert "Fleiss' κ            0.719" in cli(*words).stdout
    pair = cli(*words, "--case", "answer", "--json").json["pairs"][0]
    # The reference file's own bootstrap of whole answers.
    assert (pair["kappa_low"], pair["kappa_high"]) == pytest.approx((0.60, 0.74), abs=0.012)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        "Ratings, March\n\n" + CLEAN.replace("\n3,", "\n,,\n3,"),
        CLEAN.replace("Dr A", " dr a ").replace(",safe\n", ", Safe \n").replace(",un", ",UN"),
        CLEAN.replace("unsafe\n", "not  safe.\n").replace("unsafe", "Not\xa0safe").encode("cp1252"),
        CLEAN.replace("unsafe", "severe").replace("safe", "None"),
        CLEAN.replace("unsafe", "1").replace("safe", "0") + "11,NA,1\n",
    ],
    ids=["semicolons", "utf-16", "mark", "title", "case", "spaces", "none", "na"],
)
def test_a_table_as_people_save_it_gives_the_same_kappa(kappa, content):
    result = kappa(content).json
    assert (result["n"], result["kappa"]) == (11, pytest.approx(KAPPA))


def test_a_word_that_may_mean_missing_is_pointed_out(kappa):
    assert "--missing 'n/a'" in kappa(CLEAN + "11,N/A,safe\n").stderr
    assert kappa(CLEAN + "11,N/A,safe\n", "--missing", "n/a").json["kappa"] == pytest.approx(KAPPA)


@pytest.mark.parametrize(
    ("content", "flags", "raters", "cause"),
    [
        (CLEAN, (), ["Dr A"], "at least two"),
        (CLEAN, (), ["Dr A", "dr a"], "each once"),
        (CLEAN, (), ["Dr A", "Dr C"], "Dr C"),
        (CLEAN, ("--scale", "safe", "fine"), ["Dr A", "Dr B"], "'unsafe' is not on the scale"),
        (CLEAN, ("--weights", "linear"), ["Dr A", "Dr B"], "order"),
        ("n,a,b\n1,x,\n2,,y\n", (), "ab", "No row"),
        ("a,b\n" + "".join(f"{n},{n}\n" for n in range(500)), (), "ab", "500 different"),
    ],
)
def test_bad_input_is_named(kappa, content, flags, raters, cause):
    result = kappa(content, *flags, raters=raters)
    assert result.status == 2
    assert cause in result.stderr
