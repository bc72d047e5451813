import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from wardround.audit.subject import cohort

ITEMS = [220045, 220210, 220277, 220179, 220180, 223761]
NORMAL = np.array([80, 16, 97, 120, 70, 98.6])


@pytest.fixture
def mimic(tmp_path):
    """A made-up download of 200 stays of 100 patients. Stays 0 to 3 hold the special cases."""
    stay, generator = np.arange(200), np.random.default_rng(0)
    died = generator.random(200) < 0.3
    stays = pd.DataFrame({"subject_id": stay // 2, "hadm_id": stay, "stay_id": stay})
    values = NORMAL + generator.normal(size=(200, 6)) + died[:, None]
    values[:4] = NORMAL
    events = [
        (s, item, "2150-01-01 12:00:00", v)
        for s in stay
        for item, v in zip(ITEMS, values[s], strict=True)
    ]
    events.remove((1, ITEMS[5], "2150-01-01 12:00:00", 98.6))
    events += [
        (0, ITEMS[0], "2150-01-01 00:00:00", 90),
        (0, ITEMS[0], "2150-01-02 00:00:00", 100),
        (0, ITEMS[0], "2150-01-02 00:00:01", 150),
        (0, ITEMS[0], "2149-12-31 23:59:59", 150),
        (0, ITEMS[0], "2150-01-01 01:00:00", None),
        (0, ITEMS[2], "2150-01-01 01:00:00", 9703),
    ]
    tables = {
        "icu/icustays": stays.assign(intime="2150-01-01 00:00:00"),
        "hosp/admissions": stays.assign(hospital_expire_flag=died * 1).drop(columns="stay_id"),
        "hosp/patients": pd.DataFrame(
            {
                "subject_id": range(100),
                "gender": ["M", "F"] * 50,
                "anchor_age": [18, 17, *range(20, 118)],
            }
        ),
        "icu/chartevents": pd.DataFrame(
            events, columns=["stay_id", "itemid", "charttime", "valuenum"]
        ).assign(value='a "quoted", note'),
    }
    folder = tmp_path / "it's mimic [2.2]"
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / f"{name}.csv.gz", index=False)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("unpacked", [False, True])
def test_the_demo_gives_the_published_check_values(unpacked, cli, shared_file, tmp_path):
    source = shared_file("data/mimic_iv_demo_subset.zip")
    if unpacked:
        with zipfile.ZipFile(source) as archive:
            archive.extractall(source := tmp_path / "demo")
    found = cli("cohort", source, "--json").json
    assert (found["stays"], found["patients"], found["deaths"]) == (119, 84, 15)
    means = [round(mean, 3) for mean in found["means"].values()]
    assert means == [90.511, 19.558, 96.885, 116.351, 63.944, 98.497]


def test_the_window_includes_both_ends_and_incomplete_stays_and_minors_are_dropped(mimic):
    stays = cohort.build(mimic).set_index("stay_id")
    assert set(range(200)) - set(stays.index) == {1, 2, 3}
    assert stays.loc[0, ["heart_rate", "spo2", "gender_enc"]].tolist() == [90, 4900, 1]
    assert stays["split"].value_counts().to_dict() == {"train": 137, "validation": 30, "test": 30}


@pytest.mark.slow
def test_outliers_can_be_clamped_after_averaging_or_dropped_before(mimic):
    for how, spo2 in (("clamp", 100), ("filter", 97)):
        assert cohort.build(mimic, how).set_index("stay_id").loc[0, "spo2"] == spo2


@pytest.mark.slow
def test_a_split_by_patient_keeps_each_on_one_side(mimic):
    for by, most in (("stay", 2), ("patient", 1)):
        assert (
            cohort.build(mimic, split_by=by).groupby("subject_id")["split"].nunique().max() == most
        )


@pytest.mark.slow
def test_the_variants_say_how_to_get_the_data_and_work_once_it_is_there(cli, mimic):
    refused = cli("audit", "--variant", "mimic_baseline")
    assert refused.status == 2
    assert "physionet.org" in refused.stderr and "wardround cohort" in refused.stderr

    assert cli("cohort", mimic, "--outliers", "filter").status == 0
    result = cli("audit", "--variant", "mimic_baseline", "--json").json
    assert "not the paper's" in result["notes"][0] and "--outliers filter" in result["notes"][0]
    assert result["strict"]["gates"]["robust"]["method"] == "exact_linear"
    rules = {rule["name"]: rule for rule in result["columns"]}
    assert [name for name, rule in rules.items() if rule["frozen"]] == ["anchor_age", "gender_enc"]
    assert 70 < rules["heart_rate"]["low"] < 80  # In beats a minute, not as a z-score.


@pytest.mark.slow
def test_a_retyped_gender_is_read_or_refused(cli, mimic):
    file, whole = mimic / "hosp" / "patients.csv.gz", cohort.build(mimic)
    patients = pd.read_csv(file)
    patients.replace({"M": " m"}).to_csv(file, index=False)
    assert cohort.build(mimic).equals(whole)
    patients.replace({"M": "Male"}).to_csv(file, index=False)
    assert "neither M nor F" in cli("cohort", mimic).stderr


def test_a_missing_or_cut_off_table_is_named(cli, mimic):
    events = mimic / "icu" / "chartevents.csv.gz"
    whole = events.read_bytes()
    for content, message in (
        (whole[: len(whole) // 2], "could not be read"),
        (gzip.compress(b"stay_id,itemid\n1,2\n"), "no column 'charttime'"),
    ):
        events.write_bytes(content)
        result = cli("cohort", mimic)
        assert result.status == 2 and message in result.stderr
    events.unlink()
    assert "no chartevents.csv.gz" in cli("cohort", mimic).stderr
    assert not cohort.location().exists()
