"""An audit's JSON summary as text for a terminal."""

import textwrap
from collections.abc import Iterator
from typing import Any

from wardround.audit.findings import METHODS, figure, outcome_words, passing_rule

WIDTH = 96
COMPONENTS = {"fgsm": "FGSM", "mi": "membership", "ece": "calibration", "ba": "boundary"}


def describe(summary: dict[str, Any]) -> str:
    if summary["sps"] is None:
        return f"Run {summary['run']} has no result yet."
    blocks = [
        [_wrap(summary["contradiction"])] if summary.get("contradiction") else [],
        list(_score(summary)),
    ]
    if strict := summary.get("strict"):
        blocks += [list(_gates(strict)), list(_evasion(summary))]
    notes = list(summary["notes"])
    if summary.get("sps_check") and not summary["contradiction"]:
        notes += summary["sps_check"]["warnings"]
    blocks.append([_wrap(f"Note: {note}") for note in notes])
    blocks.append([f"Run {summary['run']}. A research measurement, which certifies nothing."])
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _wrap(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)


def _score(summary: dict[str, Any]) -> Iterator[str]:
    subject = summary["subject"]
    yield _wrap(
        f"{subject['name']} ({subject['model_type']}): {subject['train_rows']:,} training rows, "
        f"{subject['test_rows']:,} test rows, {subject['test_positives']:,} of them positive "
        f"({outcome_words(subject['label'], subject['classes'][1])})"
    )
    yield f"SPS {summary['sps']:.2f}, {summary['verdict']} ({summary['protocol']} protocol)"
    parts = (f"{COMPONENTS[name]} {score:.4f}" for name, score in summary["components"].items())
    yield "  " + ", ".join(parts)


def _gates(strict: dict[str, Any]) -> Iterator[str]:
    yield f"Strict audit: {(strict['verdict'] or 'unfinished').upper()}"
    for name, gate in strict["gates"].items():
        if gate is None:
            continue
        measured = figure(name, gate["estimate"], gate["low"], gate["high"])
        rule = passing_rule(name, gate["threshold"])
        yield f"  {name:<11}{gate['status'].upper():<13}{measured}; {rule}"
        yield _wrap(" ".join((gate["meaning"], *gate["notes"])), 13)


def _evasion(summary: dict[str, Any]) -> Iterator[str]:
    robust, evasion = summary["strict"]["gates"]["robust"], summary["strict"]["evasion"]
    if robust is None:
        return
    yield f"Evasion on {evasion[0]['rows']:,} test patients ({METHODS[robust['method']]})"
    yield "  budget    still right   proved   positives right   negatives right"
    unchanged = {key: {**evasion[0][key]} for key in ("positive", "negative")}
    for part in unchanged.values():
        part["correct"] = part["clean"]
    none = {"correct": evasion[0]["clean"], "proved": "", **unchanged}
    for budget, row in (("none", none), *((f"{r['budget_sd']:g} SD", r) for r in evasion)):
        classes = ("{correct:,} of {rows:,}".format(**row[key]) for key in unchanged)
        yield "  {:<10}{:>11}{:>9}{:>18}{:>18}".format(
            budget, row["correct"], row["proved"], *classes
        )
    if (median := summary["boundary"]["median"])["estimate"] is not None:
        yield f"  From labels alone, the median patient is {median['estimate']:.2f} SD from a flip."
    frozen = [f"{rule['name']} ({rule['why']})" for rule in summary["columns"] if rule["frozen"]]
    if frozen:
        more = f" and {len(frozen) - 12:,} more" if len(frozen) > 12 else ""
        yield _wrap(f"Held fixed: {', '.join(frozen[:12])}{more}.", 2)
    yield "  --json and the Audit page give every column's budget and range; --policy sets them."
