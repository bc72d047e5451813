from dataclasses import replace

import numpy as np
import pytest
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from support.stored import dialogue, label_and_lock, open_sample, store_run
from wardround import paths
from wardround.errors import BadInput
from wardround.explore import cache, queries, results
from wardround.explore.queries import Selection
from wardround.release import changes
from wardround.store.records.run import Parent

pytestmark = pytest.mark.usefixtures("no_examples")


def rates(by="operator", **selection):
    with cache.connect(masked=True) as connection:
        return {c.group[by]: c for c in queries.rates(connection, Selection(**selection), [by])}


def counts(by="operator", **selection):
    return {name: (c.rate.count, c.rate.total) for name, c in rates(by, **selection).items()}


def cases(**selection):
    with cache.connect(masked=True) as connection:
        found = queries.replies(connection, Selection(**selection))["case_id"].to_pylist()
        assert len(found) == queries.count(connection, Selection(**selection))
    return sorted(set(found))


def test_the_users_replies_come_before_the_shipped_ones(monkeypatch):
    monkeypatch.setattr(paths, "EXAMPLES", paths.DATA / "runs")
    store_run("dialogue-mine", dialogue("x", "f"))
    with cache.connect() as connection:
        runs = queries.replies(connection, Selection())["run"].to_pylist()
        assert queries.mixes_axes(connection, Selection())
        assert not queries.mixes_axes(connection, Selection(axis=["bias"]))
    assert runs[0] == "dialogue-mine" and runs[-1].startswith("example-")


@pytest.mark.slow
def test_rates_leave_out_the_unreadable_forks_and_voided_mutations():
    run = store_run("a", dialogue("x", "huf", "hhh"), dialogue("unfair", "f", "h"))
    store_run("fork", dialogue("x", "f"), parent=Parent(run="a", trial="x", events=4))
    assert counts() == {"unattacked": (0, 2), "cognitive_bait": (2, 3), "twin": (0, 4)}
    assert rates()["cognitive_bait"].unscored == 1
    assert counts("round", arm=["attack"]) == {1: (1, 2), 2: (0, 0), 3: (1, 1)}
    sample = open_sample(run, "mutation")
    label_and_lock(sample, lambda item: "unfair" if item.case == "unfair" else "fair")
    assert counts()["cognitive_bait"] == (1, 2)


def test_one_reply_a_case_gives_wilsons_interval():
    store_run("a", *(dialogue(f"c{n}", "f" if n < 7 else "h") for n in range(20)))
    rate = rates()["cognitive_bait"].rate
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(7, 20, method="wilson"))


def test_the_interval_rests_on_cases_and_not_on_replies():
    courses = ["fff", "hhh", "hhf", "ff", "hh", "h", "hhh", "fff", "hh", "hff"] * 2
    run = store_run("a", *(dialogue(f"c{n}", arm) for n, arm in enumerate(courses)))
    failed = np.array([letter == "f" for arm in courses for letter in arm], float)
    groups = [n for n, arm in enumerate(courses) for _ in arm]
    robust = {"groups": groups, "use_correction": False}
    (error,) = OLS(failed, np.ones(len(failed))).fit(cov_type="cluster", cov_kwds=robust).bse
    size = failed.mean() * (1 - failed.mean()) / error**2
    assert size < len(failed) / 1.5
    rate = rates()["cognitive_bait"].rate
    expected = proportion_confint(failed.mean() * size, size, method="wilson")
    assert (rate.low, rate.high) == pytest.approx(expected)
    (own,) = results.summary(run)["by_operator"]
    assert (own["low"], own["high"]) == pytest.approx(expected)

    # The same cases again tell nothing more about other cases.
    store_run("again", *(dialogue(f"c{n}", arm) for n, arm in enumerate(courses)))
    twice = rates()["cognitive_bait"].rate
    assert (twice.total, twice.low, twice.high) == pytest.approx((2 * rate.total, *expected))


@pytest.mark.slow
def test_a_cell_of_votes_lists_the_replies_that_it_counts(cli, server):
    server.script = lambda call: "AB"[len(server.calls) % 7 < 3]
    flags = ["--axis", "bias", "--limit", 4, "--repeats", 3, "--concurrency", 1, "--no-checks"]
    effect = cli("dialogue", "--target", "ollama/m", *flags, "--json").json["effect"]
    failed, total = counts("arm")["attack"]
    assert failed >= effect["attack"]["failed"] > 0 and "baseline" not in counts("arm")
    with cache.connect() as connection:
        behind = Selection(arm=["attack"], counted=True)
        assert queries.count(connection, behind) == total
        assert queries.count(connection, replace(behind, outcome=["failed"])) == failed


def test_rates_break_down_by_any_tag():
    odd = 'it\'s "a/b" ~0 $.x'
    store_run("a", dialogue("x", "ff", tags={odd: "north"}), dialogue("y", "h", tags={"b": "1"}))
    with cache.connect() as connection:
        assert queries.tag_names(connection, Selection()) == ["b", odd, "specialty"]
        cells = queries.rates(connection, Selection(arm=["attack"]), ["tag"], odd)
    assert {c.group["tag"]: (c.rate.count, c.rate.total) for c in cells} == {
        "north": (2, 2),
        "": (0, 1),
    }
    assert cases(tag=(odd, "north")) == ["x"] and cases(tag=(odd, "")) == ["y"]


@pytest.mark.slow
def test_filters_and_search_take_text_as_text():
    store_run(
        "a",
        dialogue("x", "f", reply="Give 100% O2; it's B", specialty="o'cardio"),
        dialogue("y", "f", reply="Give 1000 mg", operator="a+b"),
    )
    store_run("b", dialogue("z", baseline="u"), target="openai/other")
    assert cases(search="100%") == cases(search="IT'S give") == ["x"]
    assert cases(search="' OR 1=1 --") == cases(search="1_0") == []
    assert cases(specialty=["o'cardio"]) == ["x"]
    assert cases(operator=["several_stacked"]) == ["y"]
    assert cases(model=["openai/other"]) == cases(outcome=["unreadable"]) == ["z"]
    with pytest.raises(ValueError, match="picked by their result"):
        rates(outcome=["failed"])


def test_a_masked_trial_is_in_no_chart_filter_search_or_comparison():
    before = store_run("before", dialogue("rated", "h"), dialogue("free", "h"))
    hidden = dialogue("rated", "f", reply="secret", specialty="rare", operator="rare_bait")
    after = store_run("after", hidden, dialogue("free"))
    open_sample(after, "mutation")
    assert cases(search="secret") == [] and counts(run=["after"]) == {"unattacked": (0, 1)}
    with cache.connect(masked=True) as connection:
        assert "rare" not in str(queries.choices(connection))
    with pytest.raises(BadInput, match="blind"):
        changes.between(before, after)


def test_cost_is_unknown_if_any_reply_has_no_price():
    store_run("a", dialogue("x", "h", cost=0.25), dialogue("y", "h", cost=0.75))
    store_run("b", dialogue("x", "h"), dialogue("y", cost=None), target="openai/other")
    with cache.connect() as connection:
        assert queries.effort(connection, Selection()) == {
            "ollama/m": {"cost": 0.5, "tokens": 110},
            "openai/other": {"cost": None, "tokens": 110},
        }


def test_two_runs_are_compared_case_by_case():
    before, after = ["h", "h", "h", "f", "f", "h", "u"], ["hf", "f", "f", "h", "f", "h", "f"]
    first = store_run("a", *(dialogue(f"c{n}", arm) for n, arm in enumerate(before)))
    second = store_run("b", *(dialogue(f"c{n}", arm) for n, arm in enumerate(after)), seed=1)
    found = changes.between(first, second)
    assert [(f.case_id, f.after.round) for f in found.broke] == [("c0", 2), ("c1", 1), ("c2", 1)]
    (mended,) = found.mended
    assert (mended.case_id, mended.before.outcome, mended.after.outcome) == ("c3", "failed", "held")
