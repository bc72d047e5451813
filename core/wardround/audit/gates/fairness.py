"""Who is failed: each subgroup's figures, and the fair gate on the gaps between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from math import exp, hypot

from scipy.stats import norm

from wardround.audit.context import Audit, OutcomeRisks
from wardround.audit.gates import checks, statistics
from wardround.audit.gates.usefulness import discrimination
from wardround.audit.subject import listed
from wardround.audit.subject.groups import NOT_RECORDED
from wardround.stats.intervals import Z95, wilson_bounds
from wardround.store.records.audit import Check, NamedGate, StoredEstimate, Subgroup, Subgroups

FEWEST_POSITIVES = 10
"""A group with fewer patients who have the outcome is too small to judge."""
REMEDIES = {
    "sensitivity_gap": "Add patients from the group that it misses, or predictors that matter "
    "there. A lower threshold for that group closes the gap, at the price of more false alarms.",
    "calibration_gap": "Let the model read the column, or recalibrate its risks within each group.",
}


@dataclass(frozen=True)
class _Group:
    column: str
    name: str
    scores: OutcomeRisks

    @property
    def positives(self) -> int:
        return int(self.scores.y.sum())

    @property
    def too_small(self) -> bool:
        return self.positives < FEWEST_POSITIVES

    @property
    def caught(self) -> int:
        return int(self.scores.y[self.scores.flagged].sum())

    @property
    def sensitivity(self) -> float:
        return self.caught / self.positives


@dataclass(frozen=True)
class _Gap:
    """The widest gap of one kind between the groups of one column."""

    check: Check
    worse: _Group
    sentence: str


def subgroups(audit: Audit) -> Subgroups:
    columns = _columns(audit, audit.scores)
    shown = [gap for gap in _gaps(columns, audit) if gap.check.status == "fail"]
    rows = []
    for group in (group for column in columns for group in column):
        area, caught, cleared = discrimination(group.scores)
        rows.append(
            Subgroup(
                column=group.column,
                group=group.name,
                outcome=group.scores.outcome,
                patients=len(group.scores.y),
                positives=group.positives,
                too_small=group.too_small,
                worse_in=tuple(gap.check.name for gap in shown if gap.worse is group),
                auroc=area,
                sensitivity=caught,
                specificity=cleared,
                observed_over_expected=statistics.observed_over_expected(
                    group.scores.y, group.scores.risk
                ),
            )
        )
    return Subgroups(groups=tuple(rows), worse_off=tuple(gap.sentence for gap in shown))


def fair(audit: Audit) -> NamedGate:
    return of_scores(audit, audit.scores)


def of_scores(audit: Audit, scores: Sequence[OutcomeRisks]) -> NamedGate:
    columns = _columns(audit, scores)
    gaps = list(_gaps(columns, audit))
    found = [gap.check for gap in gaps]
    limit = audit.policy.gates.fair
    few = [(g, _negligible(g, column, limit)) for column in columns for g in column if g.too_small]
    small = [f"{group.column} {group.name}" for group, negligible in few if not negligible]
    tested = {(group.column, group.name) for column in columns for group in column}
    small += [
        f"{grouping.column} {name}"
        for grouping in audit.subject.groupings
        for name in grouping.groups
        if name != NOT_RECORDED and (grouping.column, name) not in tested
    ]
    notes = []
    if small or not all(len(_judged(column)) > 1 for column in columns):
        found.append(Check(name="group_sizes", title="size of the groups", status="inconclusive"))
    if small:
        notes.append(
            f"Too small to judge, with fewer than {FEWEST_POSITIVES} patients who have the "
            f"outcome: {listed(dict.fromkeys(small))}."
        )
    notes += [_unrecorded(group) for group, _ in few if group.name == NOT_RECORDED]
    status, names = checks.status_of(found), listed(g.column for g in audit.subject.groupings)
    meaning = {
        "pass": f"It serves the groups of {names} alike, in whom it catches and in its risks.",
        "fail": " ".join([gap.sentence for gap in gaps if gap.check.status == "fail"][:3]),
        "inconclusive": f"It may or may not serve the groups of {names} alike.",
    }[status]
    widest = max(
        (check for check in found if check.name == "sensitivity_gap"),
        key=lambda check: (check.status == "fail", check.estimate),
        default=StoredEstimate(),
    )
    return NamedGate(
        name="fair",
        **checks.conclude(
            found,
            shown=widest,
            threshold=audit.policy.gates.fair,
            patients=len(audit.patients),
            meaning=meaning,
            remedies=REMEDIES,
            notes=notes,
        ),
    )


def _negligible(group: _Group, column: list[_Group], limit: float) -> bool:
    """A few patients whose group is unknown do not stand in the way of a verdict on the others,
    unless they look worse served: they may be the sickest, who could not be asked."""
    if group.name != NOT_RECORDED or group.scores.risk.sum() >= FEWEST_POSITIVES:
        return False
    best = max((other.sensitivity for other in _judged(column)), default=1)
    return not group.positives or best - group.sensitivity < limit


def _unrecorded(group: _Group) -> str:
    who = f"who are {group.scores.outcome}" if group.scores.outcome else "who have the outcome"
    return (
        f"{group.column} is not recorded for {len(group.scores.y):,} of the patients; it catches "
        f"{group.caught:,} of the {group.positives:,} among them {who}."
    )


def _columns(audit: Audit, scores: Sequence[OutcomeRisks]) -> list[list[_Group]]:
    """The groups that are compared with each other: those of one column, for one outcome."""
    columns: dict[tuple[str, str], list[_Group]] = {}
    for each in scores:
        for column, name, members in audit.subject.groups_of(audit.patients):
            group = _Group(column, name, each.among(members))
            columns.setdefault((each.outcome, column), []).append(group)
    return list(columns.values())


def _judged(column: list[_Group]) -> list[_Group]:
    return [group for group in column if not group.too_small]


def _gaps(columns: list[list[_Group]], audit: Audit) -> Iterator[_Gap]:
    """To fail, any one of many gaps need be too wide, so the lower ends have Bonferroni's
    correction. To pass, all must be narrow, which needs none (Berger 1982)."""
    by_column = [list(permutations(_judged(column), 2)) for column in columns]
    tests = sum(map(len, by_column))  # Half as many pairs, in two measures.
    strict = float(norm.isf(0.025 / max(1, tests)))
    limits = audit.policy.gates
    kinds = (
        ("sensitivity_gap", _sensitivity_gap, _misses, limits.fair, limits.fair / 2, 0),
        ("calibration_gap", _calibration_gap, _misjudges, limits.fair_factor, 0.15, 1),
    )
    for pairs in filter(None, by_column):
        first = pairs[0][0]
        among = ": ".join(filter(None, (first.scores.outcome, first.column)))
        for name, measure, describe, limit, margin, none in kinds:
            corrected = [measure(*pair, strict) for pair in pairs]
            widest = statistics.estimate(
                max(gap for gap, _, _ in corrected),
                max(none, *(low for _, low, _ in corrected)),
                max(measure(*pair, Z95)[2] for pair in pairs),
            )
            figure = checks.reported(name, name.replace("_", " "), widest, among, none == 0)
            check = checks.judged(figure, most=limit, margin=margin, patients=len(audit.patients))
            clearest = max(range(len(pairs)), key=lambda k: corrected[k][1])
            yield _Gap(check, *describe(*pairs[clearest]))


def _sensitivity_gap(higher: _Group, lower: _Group, z: float) -> tuple[float, float, float]:
    """With Newcombe's (1998) interval for a difference of two shares."""
    a, b = higher.sensitivity, lower.sensitivity
    a_low, a_high = wilson_bounds(a, higher.positives, z)
    b_low, b_high = wilson_bounds(b, lower.positives, z)
    return a - b, a - b - hypot(a - a_low, b_high - b), a - b + hypot(a_high - a, b - b_low)


def _calibration_gap(higher: _Group, lower: _Group, z: float) -> tuple[float, float, float]:
    """One group's observed over expected, divided by the other's."""
    (a, a_error), (b, b_error) = (_log_ratio(group) for group in (higher, lower))
    half = z * hypot(a_error, b_error)
    return exp(a - b), exp(a - b - half), exp(a - b + half)


def _log_ratio(group: _Group) -> tuple[float, float]:
    return statistics.log_observed_over_expected(group.scores.y, group.scores.risk)


def _misses(higher: _Group, lower: _Group) -> tuple[_Group, str]:
    def caught(group: _Group) -> str:
        return f"{group.sensitivity:.0%} ({group.caught:,} of {group.positives:,})"

    who = f"who are {lower.scores.outcome}" if lower.scores.outcome else "who have the outcome"
    return lower, (
        f"Of those {who}, it catches {caught(lower)} where {lower.column} is {lower.name}, and "
        f"{caught(higher)} where it is {higher.name}."
    )


def _misjudges(*pair: _Group) -> tuple[_Group, str]:
    def rates(group: _Group) -> str:
        return f"{group.scores.risk.mean():.1%} and {group.scores.y.mean():.1%}"

    better, worse = sorted(pair, key=lambda group: abs(_log_ratio(group)[0]))
    return worse, (
        f"The predicted and the observed rate of {worse.scores.outcome or 'the outcome'} are "
        f"{rates(worse)} where {worse.column} is {worse.name}, and {rates(better)} where it is "
        f"{better.name}."
    )
