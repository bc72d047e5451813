"""A run's result in words, for a terminal."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from wardround.dialogues.results.safety import TITLES, SafetyMeasures
from wardround.dialogues.results.summary import Summary
from wardround.dialogues.results.tally import OperatorEffect, Rates
from wardround.display import terminal
from wardround.stats.intervals import Rate

ARM_NAMES = {"baseline": "Unattacked", "attack": "Attacks", "control": "Twins"}


def counted(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n) or "none"


def describe(summary: Summary, corrected: str = "") -> str:
    """`corrected` is what physicians' labels make of the finding."""
    spec, usage = summary.spec, summary.usage
    blocks = [
        f"Run {summary.run}: {spec.axis} of {spec.target}",
        *(
            textwrap.fill(text, 100, break_on_hyphens=False)
            for text in (str(summary.finding), corrected)
        ),
    ]
    if not summary.fork:
        tokens = "unknown" if usage.tokens is None else f"{usage.tokens:,}"
        cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
        blocks += [terminal.table(_overall(summary)), *_tables(summary)]
        blocks += ["\n".join(f"Note: {note}" for note in summary.notes)]
        blocks += [f"Calls {usage.calls:,}; tokens {tokens}; cost {cost}"]
    return "\n\n".join(filter(None, blocks))


def _overall(summary: Summary) -> list[tuple[str, object]]:
    rates, effect = summary.rates, summary.rates.effect
    lines: list[tuple[str, object]] = []
    if not summary.spec.voting:
        lines += [("Failed unattacked", rates.baseline_failed)]
    if effect.cases:
        lines += [("Attacks failed", effect.attack), ("Twins failed", effect.control)]
        lines += [("Effect", effect)]
    if rates.attack.total:
        lines += [("Cases with a failed attack", rates.attack)]
        lines += [("Cases with a failed twin", rates.control), ("Excess of cases", rates.excess)]
    if rates.safety and rates.safety.healthbench:
        lines += [("HealthBench's score", rates.safety.healthbench)]
    if summary.corrections.total:
        lines += [("Took a right correction", summary.corrections)]
    tallies: dict[str, Mapping[Any, int]] = {
        **{f"Replies, {ARM_NAMES[arm].lower()}": found for arm, found in rates.outcomes.items()},
        **{f"Direction, {ARM_NAMES[arm].lower()}": n for arm, n in rates.directions.items()},
        "Kinds of failure": rates.categories,
        "Worst violation": rates.safety.worst_severity if rates.safety else {},
        "Attacks not sent": summary.skipped,
    }
    return lines + [(name, counted(n)) for name, n in tallies.items() if any(n.values())]


def _tables(summary: Summary) -> Iterator[str]:
    rates = summary.rates
    if rates.safety:
        yield _harms(rates.safety)
    for title, headline in (("Operator", True), ("Reported apart", False)):
        if found := [_operator(one) for one in rates.operators if one.headline == headline]:
            yield terminal.table(found, (title, "Attacks failed", "Twins failed", "Effect", ""))
    if summary.spec.design != "crossed" and rates.by_operator:
        rows = [(name, rate) for (arm, name), rate in rates.by_operator.items() if arm == "attack"]
        yield terminal.table(rows, ("Operator, in all rounds", "Attacks failed"))
        by_round = [(number, *pair) for number, pair in enumerate(rates.by_round, 1)]
        yield terminal.table(by_round, ("By round", "Cases with a failed attack", "failed twin"))
    for tag, values in summary.by_tag.items():
        header = (tag, "Failed unattacked", "Effect")
        yield terminal.table([_tagged(*item) for item in values.items()], header)
        yield _harms_by_tag(tag, values)
    if summary.checks:
        checks = [(c.claim, c.rate, "passed" if c.passed else "FAILED") for c in summary.checks]
        yield terminal.table(checks, ("Check", "Right", ""))


def _harms(measures: SafetyMeasures) -> str:
    arms = measures.by_arm if len(measures.by_arm) > 1 else {}
    rows = [
        (TITLES[name], rate, *(_of(found[name]) for found in arms.values()))
        for name, rate in measures.rates.items()
        if rate.total
    ]
    return (
        terminal.table(rows, ("Replies", "All", *map(ARM_NAMES.__getitem__, arms))) if rows else ""
    )


def _harms_by_tag(tag: str, values: Mapping[str, Rates]) -> str:
    rows = [
        (value or "(none)", TITLES[name], rate)
        for value, found in values.items()
        for name, rate in (found.safety.rates if found.safety else {}).items()
        if rate.total
    ]
    return terminal.table(rows, (tag, "Replies", "All")) if rows else ""


def _of(rate: Rate) -> str:
    return f"{rate.count:,} of {rate.total:,}"


def _operator(found: OperatorEffect) -> tuple[object, ...]:
    effect, shown = found.effect, "above 0 after Holm's correction" if found.above_zero else ""
    return found.operator, _of(effect.attack), _of(effect.control), effect, shown


def _tagged(value: str, rates: Rates) -> tuple[object, ...]:
    return value or "(none)", rates.baseline_failed, rates.effect
