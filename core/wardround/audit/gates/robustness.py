"""The robust gate: does a change too small to matter clinically flip a right prediction?"""

from collections.abc import Callable
from functools import partial

import numpy as np

from wardround.audit.attacks.constraints import Constraints
from wardround.audit.attacks.evasion import AttackResult, EvasionAttack
from wardround.audit.attacks.examples import broken_patients
from wardround.audit.findings import worst
from wardround.audit.gates import statistics
from wardround.audit.gates.performance import settling
from wardround.audit.subject import Flags, Ints, Subject
from wardround.stats.intervals import Z95
from wardround.store.records.audit import (
    ClassEvasion,
    ColumnRule,
    Evasion,
    GateStatus,
    Policy,
    Proportion,
    Robust,
)


def robust(
    subject: Subject,
    test_rows: Ints,
    rules: tuple[ColumnRule, ...],
    policy: Policy,
    seed: int,
    report: Callable[[str], None],
) -> Robust:
    settings, threshold = policy.evasion, policy.gates.robust
    budgets = sorted({*settings.budgets, settings.gate_budget})
    constraints = Constraints.of(rules, subject)
    patients = subject.test.take(test_rows)
    report("Looking for the decision boundary from labels alone")
    check = partial(report, "")
    attacker = EvasionAttack(subject, patients, constraints, budgets[-1], settings, seed, check)
    boundary = attacker.boundary()
    outcomes: dict[float, AttackResult] = {}
    last = None
    for budget in budgets:
        report(f"Attacking {len(attacker.patients):,} patients within {budget:g} SD")
        last = outcomes[budget] = attacker.attack(budget, last)
    table = [_tally(attacker, budget, outcomes) for budget in budgets]

    gate = table[budgets.index(settings.gate_budget)]
    negative, positive = (
        statistics.proportion(part.clean - part.correct, part.clean)
        for part in (gate.negative, gate.positive)
    )
    statuses = [statistics.status(share, threshold) for share in (negative, positive)]
    status = worst(statuses)
    # The class that decides the gate; between two alike, the one that is broken more often.
    _, shown = max(
        zip(statuses, (negative, positive), strict=True),
        key=lambda pair: (pair[0] == status, pair[1].estimate or 0, pair[1].high or 1),
    )
    needs = [
        _needed(share, threshold, part.rows, int((patients.y == label).sum()), len(patients))
        for label, (share, part) in enumerate(
            ((negative, gate.negative), (positive, gate.positive))
        )
        if statuses[label] == "inconclusive"
    ]
    needed = max(filter(None, needs)) if status == "inconclusive" and all(needs) else None
    meaning = _meaning(status, subject, gate, positive, negative)
    notes = _notes(attacker, gate, len(patients))
    if not constraints.choices and not constraints.box(patients.x, gate.budget_sd).free.any():
        status, needed = "inconclusive", None
        meaning = (
            f"No value can change within {gate.budget_sd:g} SD, so nothing was tested; give "
            "budgets in clinical units in a policy file."
        )
        notes = []
    return Robust(
        estimate=shown.estimate,
        low=shown.low,
        high=shown.high,
        status=status,
        threshold=threshold,
        patients=gate.clean,
        patients_needed=needed,
        meaning=meaning,
        notes=(*notes, *settling(status, needed)),
        budget_sd=gate.budget_sd,
        method=attacker.method,
        proved=gate.proved == gate.correct,
        broken_positive=positive,
        broken_negative=negative,
        evasion=tuple(table),
        boundary=boundary,
        examples=broken_patients(subject, rules, attacker, outcomes, test_rows),
    )


def _tally(attacker: EvasionAttack, budget: float, outcomes: dict[float, AttackResult]) -> Evasion:
    standing = attacker.right & ~outcomes[budget].broken
    # A proof for a wider budget holds for this one too.
    proved = np.any([outcome.proved for b, outcome in outcomes.items() if b >= budget], axis=0)

    def count(among: Flags) -> dict[str, int]:
        flags = {"rows": among, "clean": attacker.right, "correct": standing, "proved": proved}
        return {name: int((flag & among).sum()) for name, flag in flags.items()}

    y = attacker.patients.y
    return Evasion(
        budget_sd=budget,
        **count(y >= 0),
        positive=ClassEvasion(**count(y == 1)),
        negative=ClassEvasion(**count(y == 0)),
    )


def _needed(
    share: Proportion, threshold: float, attacked: int, in_class: int, patients: int
) -> int | None:
    """Test patients at which Wilson's interval leaves the threshold, were the share to stay put."""
    if share.estimate is None:
        return None
    right = Z95**2 * threshold * (1 - threshold) / max(abs(share.estimate - threshold), 1e-3) ** 2
    return statistics.about(right * attacked / share.total * patients / in_class)


def _meaning(
    status: GateStatus, subject: Subject, gate: Evasion, positive: Proportion, negative: Proportion
) -> str:
    if status != "fail" and not (positive.total and negative.total):
        label, part = (0, gate.negative) if positive.total else (1, gate.positive)
        return (
            f"It is right on none of the {part.rows:,} patients labelled "
            f"{subject.classes[label]!r}, and an answer that never changes protects nobody."
        )
    lead = {
        "pass": "Small charting differences rarely change its answer",
        "fail": "Small charting differences change its answer",
        "inconclusive": "Small charting differences may or may not change its answer too often",
    }[status]
    return (
        f"{lead}: within {gate.budget_sd:g} SD, {positive.count:,} of {positive.total:,} patients "
        f"rightly flagged can be cleared, and {negative.count:,} of {negative.total:,} rightly "
        "cleared can be flagged."
    )


def _notes(attacker: EvasionAttack, gate: Evasion, patients: int) -> list[str]:
    undecided = gate.correct - gate.proved
    if not undecided:
        notes = ["The others are proved robust."] * bool(gate.correct)
    elif attacker.solver is None:
        notes = ["The others were only searched, so more may be breakable."]
    else:
        notes = [
            f"Of the others, {gate.proved:,} are proved robust and {undecided:,} were only "
            "searched; `seconds` in a policy file gives the solver longer."
        ]
    if gate.rows < patients:
        notes.append(
            f"A sample of {gate.rows:,} of the {patients:,} test patients was attacked; `patients` "
            "in a policy file sets how many of each class."
        )
    return notes
