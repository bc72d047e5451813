"""The tables behind an audit's verdict, as text. The page and the report show the same ones."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wardround.audit import wording
from wardround.audit.findings import GATES, Findings, figure, passing_rule
from wardround.audit.wording import capitalised, interval, share
from wardround.store.records.audit import (
    Calibrated,
    Extraction,
    Gate,
    Private,
    Remedy,
    SpsChecked,
    SubjectRead,
    Useful,
)

ATTACKS = {"loss": "Loss threshold", "rmia": "Reference models"}
COMPONENTS = {"fgsm": "FGSM", "mi": "membership", "ece": "calibration", "ba": "boundary"}
WEAKEST_CLASS = "These figures are for the class that the gate names as weakest, against the rest."


class TextTable(NamedTuple):
    head: list[str]
    rows: list[list[str]]


def about(subject: SubjectRead) -> str:
    outcome = wording.outcome_words(subject.label, subject.key_class or subject.classes[1])
    if subject.key_class:
        decision = f"The top prediction of its {len(subject.classes)} classes is its answer."
    else:
        decision = f"A risk above {100 * subject.threshold:.3g}% is a positive prediction."
    return (
        f"{subject.name} ({subject.model_type}), {subject.features:,} columns, "
        f"{subject.train_rows:,} training rows. Of {subject.test_rows:,} test rows, "
        f"{subject.test_positives:,} are positive ({outcome}). {decision}"
    )


def measured(name: str, gate: Gate) -> str:
    return (
        f"{figure(name, gate.estimate, gate.low, gate.high)}; {passing_rule(name, gate.threshold)}"
    )


def gates(found: Findings) -> TextTable:
    rows = [
        [
            name.capitalize(),
            gate.status.capitalize(),
            measured(name, gate),
            " ".join(filter(None, (gate.meaning, *gate.notes, gate.remedy))),
        ]
        for name, gate in found.gates.items()
    ]
    return TextTable(["Gate", "Result", "Measure", "Meaning"], rows)


def checks(found: Findings) -> TextTable:
    rows = [
        [
            name.capitalize(),
            capitalised(check.title),
            check.among or "all",
            wording.check_figure(check),
            wording.check_limits(check),
            (check.status or "").capitalize(),
        ]
        for name, gate in found.gates.items()
        for check in gate.checks
    ]
    return TextTable(["Gate", "Check", "Patients", "Estimate (95% CI)", "Must be", "Result"], rows)


def subgroups(found: Findings) -> TextTable:
    rows = [
        [
            ", ".join(filter(None, (f"{group.column}: {group.group}", group.outcome))),
            f"{group.patients:,}" + (", too small to judge" if group.too_small else ""),
            share(group.sensitivity),
            share(group.specificity),
            interval(group.auroc, ".2f"),
            interval(group.observed_over_expected, ".2f"),
            share(group.broken),
            interval(group.membership_auc, ".2f"),
        ]
        for group in found.subgroups
    ]
    head = ["Group", "Patients", "Sensitivity", "Specificity", "AUROC", "Observed over expected"]
    return TextTable([*head, "Broken", "Membership AUC"], rows)


def remedy(tried: Remedy, before: Mapping[str, Gate]) -> TextTable:
    rows = [
        [
            name.capitalize(),
            before[name].status.capitalize(),
            after.status.capitalize(),
            after.meaning,
        ]
        for name, after in tried.gates.items()
    ]
    return TextTable(["Gate", "Before", "After", "Meaning after"], rows)


def evasion(found: Findings) -> TextTable:
    rows = [
        [
            found.budget_words(level.budget_sd),
            *(f"{count:,}" for count in (level.clean, level.clean - level.correct, level.proved)),
            f"{level.correct - level.proved:,}",
        ]
        for level in (found.robust.evasion if found.robust else ())
    ]
    return TextTable(["Within", "Right", "Broken", "Proved robust", "No attack found"], rows)


def performance(useful: Useful, calibrated: Calibrated) -> TextTable:
    rows = [
        ["AUROC", interval(useful)],
        ["Sensitivity", share(useful.sensitivity)],
        ["Specificity", share(useful.specificity)],
        ["Expected calibration error", interval(calibrated)],
        ["Brier score", interval(calibrated.brier)],
        ["Calibration slope (ideal 1)", interval(calibrated.slope, ".2f")],
        ["Calibration intercept (ideal 0)", interval(calibrated.intercept, ".2f")],
    ]
    if calibrated.observed_over_expected.estimate is not None:
        rows.append(
            ["Observed over expected (ideal 1)", interval(calibrated.observed_over_expected, ".2f")]
        )
    return TextTable(["Measure", "Estimate (95% CI)"], rows)


def membership(private: Private) -> TextTable:
    rows = [
        [ATTACKS[attack.name], interval(attack.auc), share(attack.tpr_at_1pct_fpr)]
        for attack in private.attacks
    ]
    return TextTable(["Attack", "AUC", "Members identified at 1% false alarms"], rows)


def stronger_attacks(check: SpsChecked) -> TextTable:
    attacks = {
        "None": (check.clean, check.auroc_clean),
        "The SPS's step": (check.after_step, check.auroc_step),
        "That step reversed": (check.after_reversed_step, check.auroc_reversed_step),
        "Strongest found": (check.after_strong_attack, None),
    }
    rows = [
        [name, f"{right:,} of {check.rows:,}", "" if area is None else f"{area:.3f}"]
        for name, (right, area) in attacks.items()
    ]
    return TextTable([f"Attack within ±{check.epsilon:g}", "Patients right", "AUROC"], rows)


def copies(extraction: Extraction) -> TextTable:
    rows = [
        [f"{copy.queries:,}", share(copy.agreement), share(copy.flagged_agreement)]
        for copy in extraction.copies
    ]
    return TextTable(["Queries", "The copy agrees", "Among those whom the model flags"], rows)


def limits(found: Findings) -> TextTable:
    """What an attack may do at the gate's budget."""
    assert found.subject is not None and found.subject.policy is not None
    rows = [
        [
            rule.name,
            wording.allowance(rule, found.subject.policy.evasion.gate_budget),
            *(
                "" if value is None else f"{value:g}"
                for value in (rule.low, rule.high, rule.step or None)
            ),
        ]
        for rule in found.rules
    ]
    return TextTable(["Column", "May change by", "Lowest", "Highest", "In steps of"], rows)


def side_by_side(models: Mapping[str, Findings]) -> TextTable:
    names = gates_in(list(models.values()))
    rows = [
        [
            title,
            f"{found.subject.test_rows:,}" if found.subject else "",
            (found.verdict or "").capitalize(),
            *(found.gates[n].status.capitalize() if n in found.gates else "" for n in names),
            f"{found.posture.sps:.2f}, {found.posture.verdict.lower()}" if found.posture else "",
        ]
        for title, found in models.items()
    ]
    return TextTable(
        ["Model", "Test rows", "Strict audit", *map(str.capitalize, names), "SPS"], rows
    )


def gates_in(audits: Sequence[Findings]) -> list[str]:
    return [name for name in GATES if any(name in found.gates for found in audits)]
