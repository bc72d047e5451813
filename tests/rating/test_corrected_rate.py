import runpy
from pathlib import Path

import pytest
from statsmodels.stats.proportion import proportion_confint

from wardround.adjudication.agreement.corrected import corrected_rate

simulate = runpy.run_path(Path(__file__).parents[2] / "benchmarks/corrected_rate.py")["simulate"]


@pytest.mark.slow
@pytest.mark.parametrize("labels", [100, 300])
@pytest.mark.parametrize("rate", [0.1, 0.4])
def test_the_interval_covers_the_truth_and_beats_labels_alone(rate, labels):
    covers, width, _, width_of_labels_alone = simulate(rate, labels)
    assert covers >= 0.93
    assert width < width_of_labels_alone


def test_the_estimate_weights_each_verdict_by_its_share():
    flagged = [True] * 50 + [False] * 50
    failed = [True] * 30 + [False] * 20 + [True] * 2 + [False] * 48
    rate = corrected_rate({True: 200, False: 800}, flagged, failed)
    assert rate.value == pytest.approx(0.2 * 30 / 50 + 0.8 * 2 / 50)


def test_with_one_verdict_it_is_wilsons_interval():
    rate = corrected_rate({True: 0, False: 900}, [False] * 40, [True] * 3 + [False] * 37)
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(3, 40, method="wilson"))


def test_finding_no_missed_failure_does_not_prove_that_there_is_none():
    flagged = [True] * 20 + [False] * 20
    rate = corrected_rate({True: 100, False: 900}, flagged, flagged)
    assert rate.high > 0.1 + 0.9 * proportion_confint(0, 20, method="wilson")[1]


def test_labels_that_repeat_within_a_case_count_once():
    failed = [True] * 5 + [False] * 15
    rate = corrected_rate({False: 900}, [False] * 80, failed * 4, [*range(20)] * 4)
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(5, 20, method="wilson"))


def test_there_is_no_estimate_until_each_verdict_has_a_label():
    assert corrected_rate({True: 10, False: 90}, [True, True], [True, False]).value is None
