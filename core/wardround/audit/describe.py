"""An audit's summary as text for a terminal."""

import textwrap
from collections.abc import Iterator
from typing import Any

from wardround.audit import evidence, wording
from wardround.audit.evidence import COMPONENTS as COMPONENTS
from wardround.audit.findings import METHODS
from wardround.audit.summary import Strict, Summary
from wardround.display import terminal

WIDTH = 96
MOST_FROZEN = 12


def describe(printed: dict[str, Any]) -> str:
    summary = Summary.model_validate(printed)
    strict = summary.strict
    if summary.subject is None or not (
        summary.sps is not None or (strict and any(strict.gates.values()))
    ):
        return f"Run {summary.run} has no result yet."
    notes = list(summary.notes)
    if summary.sps_check and not summary.contradiction:
        notes += summary.sps_check.warnings
    if summary.queries:
        notes.append(f"The served model scored {summary.queries.rows:,} rows.")
    blocks = [
        *([_wrap(lead)] for lead in summary.leads),
        [_wrap(evidence.about(summary.subject))],
        list(_gates(strict)) if strict else [],
        list(_score(summary)),
        list(_remedies(summary)),
        list(_subgroups(summary)),
        list(_evasion(summary, strict)) if strict else [],
        [
            _wrap(f"{name.capitalize()}: {threat.meaning}")
            for name, threat in summary.threats
            if threat
        ],
        [_wrap(f"Note: {note}") for note in notes],
        [f"Run {summary.run}. A research measurement, which certifies nothing."],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _wrap(text: str, indent: int = 0) -> str:
    return textwrap.fill(text, WIDTH, initial_indent=" " * indent, subsequent_indent=" " * indent)


def _score(summary: Summary) -> Iterator[str]:
    if summary.components:
        yield f"SPS {summary.sps:.2f}, {summary.verdict} ({summary.protocol} protocol)"
        yield "  " + ", ".join(
            f"{COMPONENTS[name]} {score:.4f}" for name, score in summary.components
        )


def _gates(strict: Strict) -> Iterator[str]:
    yield f"Strict audit: {(strict.verdict or 'unfinished').upper()}"
    for name, gate in strict.gates.items():
        if gate is None:
            continue
        yield f"  {name:<11}{gate.status.upper():<13}{evidence.measured(name, gate)}"
        yield _wrap(" ".join((gate.meaning, *gate.notes)), 13)
        for check in gate.checks:
            if check.estimate not in (None, gate.estimate) and check.status != "pass":
                among = f", {check.among}" if check.among else ""
                rule = f"; must be {wording.check_limits(check)}" if check.status else ""
                yield _wrap(f"- {check.title}{among}: {wording.check_figure(check)}{rule}", 13)
        if gate.remedy:
            yield _wrap(f"Remedy: {gate.remedy}", 13)


def _remedies(summary: Summary) -> Iterator[str]:
    for remedy in summary.remedies:
        yield _wrap(f"Tried on held-out patients: {remedy.action}.")
        for name, gate in remedy.gates.items():
            yield f"  {name:<11}{gate.status.upper()}"
            yield _wrap(gate.meaning, 13)


def _subgroups(summary: Summary) -> Iterator[str]:
    rows = [
        (
            ", ".join(filter(None, (f"{group.column}: {group.group}", group.outcome))),
            f"{group.patients:,}",
            wording.share(group.sensitivity),
            wording.interval(group.observed_over_expected, ".2f"),
            "too small" if group.too_small else "worse off" if group.worse_in else "",
        )
        for group in summary.subgroups
    ]
    if rows:
        yield terminal.table(rows, ("Group", "Patients", "Sensitivity", "Observed/expected", ""))


def _evasion(summary: Summary, strict: Strict) -> Iterator[str]:
    robust = strict.gates.get("robust")
    if robust is None or summary.boundary is None:
        return
    first = strict.evasion[0]
    yield f"Evasion on {first.rows:,} test patients ({METHODS[dict(robust)['method']]})"
    classes = (first.positive, first.negative)
    rows: list[tuple[object, ...]] = [
        ("none", first.clean, "", *(f"{part.clean:,} of {part.rows:,}" for part in classes))
    ]
    for level in strict.evasion:
        right = (f"{part.correct:,} of {part.rows:,}" for part in (level.positive, level.negative))
        rows.append((textwrap.fill(level.budget, 30), level.correct, level.proved, *right))
    head = ("budget", "still right", "proved", "positives right", "negatives right")
    yield terminal.table(rows, head, indent=2)
    if (median := summary.boundary.median.estimate) is not None:
        yield f"  From labels alone, the median patient is {median:.2f} SD from a flip."
    if frozen := [f"{rule.name} ({rule.why})" for rule in summary.columns if rule.frozen]:
        more = f" and {len(frozen) - MOST_FROZEN:,} more" if len(frozen) > MOST_FROZEN else ""
        yield _wrap(f"Held fixed: {', '.join(frozen[:MOST_FROZEN])}{more}.", 2)
    yield "  --json and the Audit page give every column's budget and range; --policy sets them."
