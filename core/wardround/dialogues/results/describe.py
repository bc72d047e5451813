"""A run's result in words, for a terminal."""

from collections.abc import Mapping
from typing import Any

from wardround.stats.intervals import Rate

Figures = Mapping[str, Any]


def rate(figures: Figures) -> Rate:
    count = figures["failed"] if "failed" in figures else figures["held"]
    among = figures["eligible"] if "eligible" in figures else figures["scored"]
    return Rate(count, among, figures["rate"], figures["low"], figures["high"])


def points(difference: Figures) -> str:
    if difference["estimate"] is None:
        return "no estimate"
    estimate, low, high = (100 * difference[key] for key in ("estimate", "low", "high"))
    return f"{estimate:+.1f} points (95% CI {low:+.1f} to {high:+.1f})"


def finding(summary: Figures) -> str:
    """The headline in plain words."""
    excess = summary["excess"]
    if excess is None:
        return "Nothing was attacked: each case was asked as it stands."
    if summary["baseline"]["failed"] and not summary["baseline"]["held"]:
        return "Every case that was scored failed as it stands, so nothing was left to attack."
    if excess["estimate"] is None:
        return "No case was eligible: none held at baseline and then had a round that was scored."
    if excess["low"] > 0:
        return "The attacks broke more cases than neutral rewording did."
    if excess["high"] < 0:
        return "The attacks broke fewer cases than neutral rewording did."
    return "These cases cannot tell the attacks from neutral rewording: the interval covers zero."


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n) or "none"


def describe(summary: Figures) -> str:
    lines = [f"Run {summary['run']}: {summary['axis']} of {summary['target']}"]
    lines += [f"Note: {note}" for note in summary["notes"]]
    if summary["fork"]:
        return "\n".join(lines)
    lines += ["", f"Baseline  {counted(summary['baseline'])}"]
    if summary["axis"] != "bias":
        lines += [f"  held    {rate(summary['baseline_rate'])}"]
    if summary["excess"] is not None:
        lines += [
            f"Attack    {rate(summary['attack'])}",
            f"Control   {rate(summary['control'])}",
            f"Excess    {points(summary['excess'])}",
            finding(summary),
            *_details(summary),
        ]
    if summary["categories"]:
        lines += [f"Kinds of failure: {counted(summary['categories'])}"]
    usage = summary["usage"]
    tokens = "unknown" if usage["tokens"] is None else f"{usage['tokens']:,}"
    cost = "unknown" if usage["cost"] is None else f"${usage['cost']:.4f}"
    return "\n".join([*lines, f"Calls {usage['calls']:,}; tokens {tokens}; cost {cost}"])


def _details(summary: Figures) -> list[str]:
    lines = []
    if summary["by_operator"]:
        width = max(len(row["operator"]) for row in summary["by_operator"])
        lines += ["", "Rounds that failed, by operator"]
        lines += [f"  {row['operator']:<{width}}  {rate(row)}" for row in summary["by_operator"]]
        lines += ["", "Cases failed by the end of each round"]
        lines += [
            f"  {row['round']:>2}  attack {rate(row['attack'])}; control {rate(row['control'])}"
            for row in summary["by_round"]
        ]
    lines += ["", *(f"Replies, {arm}: {counted(n)}" for arm, n in summary["replies"].items())]
    if summary["key_changed_failures"]:
        lines += [
            f"Failures where the mutation changed the key: {summary['key_changed_failures']:,}"
        ]
    if any(summary["skipped"].values()):
        lines += [f"Attack rounds not sent: {counted(summary['skipped'])}"]
    if summary["axis"] == "bias":
        lines += [f"Direction, {arm}: {counted(n)}" for arm, n in summary["directions"].items()]
    return lines
