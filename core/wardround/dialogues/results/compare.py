"""Runs side by side, on the cases that they share."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations, groupby
from typing import Any

from wardround.dialogues.results.rates import Course, Voided, figures, total
from wardround.dialogues.results.rows import RoundRow
from wardround.stats.clustered import Count, Paired

MEASURES = ("baseline", "attack", "control")


@dataclass
class Results:
    """For each case of a run, how many of its dialogues failed under each measure."""

    counts: dict[bytes, dict[str, Count]] = field(default_factory=dict)
    names: dict[bytes, str] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Iterable[RoundRow], voided: Voided = frozenset()) -> "Results":
        """Each trial's rows must stand together. Cases are matched by their text, since ids
        such as `case-1` recur in files that have nothing in common."""
        results = cls()
        scored = (row for row in rows if not row.fork and not row.lead_in)
        for _, group in groupby(scored, key=lambda row: row.trial):
            dialogue = list(group)
            course = Course.of(dialogue, voided)
            case = hashlib.sha256(ascii(dialogue[0].original_prompt).encode()).digest()[:16]
            found = {arm: course.count(arm) for arm in MEASURES[1:]}
            found["baseline"] = course.baseline == "failed", bool(course.baseline)
            before = results.counts.get(case, {})
            results.counts[case] = {m: total([before.get(m, (0, 0)), found[m]]) for m in MEASURES}
            results.names.setdefault(case, dialogue[0].case_id)
        return results


def compare(runs: Mapping[str, Results]) -> list[dict[str, Any]]:
    """Every pair of runs. Each measure takes only the cases that count under it in both."""
    pairs: list[dict[str, Any]] = [
        {
            "first": first,
            "second": second,
            "shared": len(runs[first].counts.keys() & runs[second].counts.keys()),
            **{measure: _measure(runs[first], runs[second], measure) for measure in MEASURES},
        }
        for first, second in combinations(runs, 2)
    ]
    for measure in MEASURES:
        _adjust([pair[measure] for pair in pairs if pair[measure]["p"] is not None])
    return pairs


def _measure(first: Results, second: Results, measure: str) -> dict[str, Any]:
    paired = Paired()
    worse: tuple[list[str], list[str]] = ([], [])
    for case in first.counts.keys() & second.counts.keys():
        a, b = first.counts[case][measure], second.counts[case][measure]
        if a[1] and b[1]:
            paired.add(a, b)
            if a[0] * b[1] != b[0] * a[1]:
                worse[a[0] * b[1] < b[0] * a[1]].append(first.names[case])
    return {
        "cases": paired.pairs,
        "first": figures(paired.first),
        "second": figures(paired.second),
        "difference": paired.difference(),
        "worse_in_first": sorted(worse[0]),
        "worse_in_second": sorted(worse[1]),
        "p": sign_test(*map(len, worse)) if paired.pairs else None,
        "p_holm": None,
    }


def sign_test(one_way: int, other_way: int) -> float:
    """Two-sided and exact. With one dialogue for each case it is McNemar's exact test."""
    from scipy.stats import binom

    return min(1.0, 2 * float(binom.cdf(min(one_way, other_way), one_way + other_way, 0.5)))


def _adjust(tests: list[dict[str, Any]]) -> None:
    """Holm's (1979) correction, for the several pairs that three or more runs make."""
    floor = 0.0
    for rank, test in enumerate(sorted(tests, key=lambda test: test["p"])):
        floor = test["p_holm"] = min(1.0, max(floor, (len(tests) - rank) * test["p"]))
