"""The robust gate: does a change too small to matter clinically flip a right prediction?"""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from wardround.audit.attacks.constraints import Constraints
from wardround.audit.attacks.evasion import AttackResult, EvasionAttack
from wardround.audit.attacks.examples import MOST_EXAMPLES, broken_patients
from wardround.audit.context import Audit
from wardround.audit.gates import checks
from wardround.audit.gates.statistics import proportion
from wardround.audit.pairing import patient_results
from wardround.audit.subject import Flags, Subject
from wardround.audit.wording import budget_words
from wardround.store.records.audit import Check, ClassEvasion, Evasion, Proportion, Robust

REMEDIES = {
    "broken": "Smooth the model, by stronger regularisation, shallower trees or training on values "
    "with charting noise added; or send patients near the threshold to a person."
}


@dataclass(frozen=True)
class _Attacked:
    """One binary subject's gate, and what happened to each patient at the gate's budget."""

    gate: Robust
    attack: EvasionAttack
    result: AttackResult


def robust(audit: Audit) -> Robust:
    subject = audit.clinical
    if subject.is_binary:
        attacked = [_attack(audit, subject)]
        gate = attacked[0].gate
    else:
        attacked = [_attack(audit, subject.against_rest(k)) for k in range(len(subject.classes))]
        gate = _several_classes(audit, attacked)

    right, broken = np.zeros((2, len(audit.patients)), dtype=bool)
    for each in attacked:
        # With several classes, a patient counts in the attack on their own.
        own = each.attack.right & (subject.is_binary | (each.attack.patients.y == 1))
        right[each.attack.rows[own]] = True
        broken[each.attack.rows[own & each.result.broken]] = True
    audit.keep(patient_results(audit, right, broken))
    by_group: dict[str, dict[str, Proportion]] = {}
    for column, group, members in subject.groups_of(audit.patients):
        share = proportion(broken[members].sum(), right[members].sum())
        by_group.setdefault(column, {})[group] = share
    return gate.model_copy(update={"by_group": by_group})


def _attack(audit: Audit, subject: Subject) -> _Attacked:
    settings, limit = audit.policy.evasion, audit.policy.gates.robust
    budgets = sorted({*settings.budgets, settings.gate_budget})
    constraints = Constraints.of(audit.rules, subject)
    patients = subject.test.take(audit.test_rows)
    audit.report("Looking for the decision boundary from labels alone")
    attack = EvasionAttack(
        subject, patients, constraints, budgets[-1], settings, audit.seed, audit.check
    )
    boundary = attack.boundary()
    results: dict[float, AttackResult] = {}
    last = None
    for budget in budgets:
        within = budget_words(audit.rules, budget)
        audit.report(f"Attacking {len(attack.patients):,} patients within {within}")
        last = results[budget] = attack.attack(budget, last)
    table = [_tally(attack, budget, results) for budget in budgets]

    level = table[budgets.index(settings.gate_budget)]
    within = budget_words(audit.rules, level.budget_sd)
    found = [
        _check(part, among, limit, float(np.mean(patients.y == label)), len(patients))
        for label, part, among in (
            (1, level.positive, "rightly flagged"),
            (0, level.negative, "rightly cleared"),
        )
    ]
    meaning, notes = _meaning(found, subject, level, within), _notes(attack, level, len(patients))
    if not constraints.choices and not constraints.box(patients.x, level.budget_sd).free.any():
        untested = {"status": "inconclusive", "patients_needed": None, "margin": None}
        found, notes = [check.model_copy(update=untested) for check in found], []
        meaning = (
            f"No value can change within {within}, so nothing was tested; give budgets in "
            "clinical units."
        )
    status = checks.status_of(found)
    # The class that decides the gate; between two alike, the one that is broken more often.
    shown = max(found, key=lambda c: (c.status == status, c.estimate or 0, c.high or 1))
    gate = Robust(
        **checks.conclude(
            found,
            shown=shown,
            threshold=limit,
            patients=level.clean,
            meaning=meaning,
            remedies=REMEDIES,
            notes=notes,
        ),
        budget_sd=level.budget_sd,
        method=attack.method,
        proved=level.proved == level.correct,
        broken_positive=_broken(level.positive),
        broken_negative=_broken(level.negative),
        evasion=tuple(table),
        boundary=boundary,
        examples=broken_patients(subject, audit, attack, results),
    )
    return _Attacked(gate, attack, results[level.budget_sd])


def _broken(part: ClassEvasion) -> Proportion:
    return proportion(part.clean - part.correct, part.clean)


def _check(
    part: ClassEvasion, among: str, limit: float, class_share: float, patients: int
) -> Check:
    def size(margin: float) -> float:
        return checks.size_for_share(limit, margin) * part.rows / part.clean / class_share

    figure = checks.reported("broken", "share broken", _broken(part), among, percent=True)
    return checks.judged(
        figure, most=limit, margin=limit / 2, patients=patients, size=size if part.clean else None
    )


def _several_classes(audit: Audit, attacked: list[_Attacked]) -> Robust:
    subject, order = audit.clinical, audit.subject.care_order
    by_class = {name: each.gate for name, each in zip(subject.classes, attacked, strict=True)}
    shares = [gate.broken_positive for gate in by_class.values()]
    changed = proportion(sum(each.count for each in shares), sum(each.total for each in shares))
    more = [checks.reported("broken", "share broken", changed, "top prediction", percent=True)]
    for rank, label in enumerate(order[1:], 1):
        share = _toward_less_care(audit, subject.against_rest(*order[rank:]), attacked[label])
        among = f"{subject.classes[label]}: rightly flagged"
        more.append(checks.reported("less_care", "share moved to less care", share, among, True))
    in_turn = zip_longest(*(gate.examples for gate in by_class.values()))
    examples = [each for turn in in_turn for each in turn if each][:MOST_EXAMPLES]
    examples.sort(key=lambda example: example.budget_sd)
    gate = checks.worst_class("robust", by_class, more)
    return gate.model_copy(update={"examples": tuple(examples)})


def _toward_less_care(audit: Audit, enough_care: Subject, earlier: _Attacked) -> Proportion:
    """Of one class's right patients, those who can be moved to a class that gets less care. Only
    those whom some change broke need be tried."""
    own = earlier.attack.patients.y == 1
    broken, count = own & earlier.result.broken, 0
    if broken.any():
        budget, settings = earlier.gate.budget_sd, audit.policy.evasion
        patients, constraints = earlier.attack.patients.take(broken), earlier.attack.constraints
        attack = EvasionAttack(
            enough_care, patients, constraints, budget, settings, audit.seed, audit.check
        )
        attack.leads = earlier.result.records[broken]
        count = int(attack.attack(budget).broken.sum())
    return proportion(count, (own & earlier.attack.right).sum())


def _tally(attack: EvasionAttack, budget: float, results: dict[float, AttackResult]) -> Evasion:
    standing = attack.right & ~results[budget].broken
    # A proof for a wider budget holds for this one too.
    proved = np.any([result.proved for b, result in results.items() if b >= budget], axis=0)

    def count(among: Flags) -> dict[str, int]:
        flags = {"rows": among, "clean": attack.right, "correct": standing, "proved": proved}
        return {name: int((flag & among).sum()) for name, flag in flags.items()}

    y = attack.patients.y
    return Evasion(
        budget_sd=budget,
        **count(y >= 0),
        positive=ClassEvasion(**count(y == 1)),
        negative=ClassEvasion(**count(y == 0)),
    )


def _meaning(found: list[Check], subject: Subject, level: Evasion, within: str) -> str:
    status, (positive, negative) = checks.status_of(found), found
    if status != "fail" and not (positive.total and negative.total):
        label, part = (0, level.negative) if positive.total else (1, level.positive)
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
        f"{lead}: within {within}, {positive.count:,} of {positive.total:,} patients rightly "
        f"flagged can be cleared, and {negative.count:,} of {negative.total:,} rightly cleared "
        "can be flagged."
    )


def _notes(attack: EvasionAttack, level: Evasion, patients: int) -> list[str]:
    undecided = level.correct - level.proved
    if not undecided:
        notes = ["The others are proved robust."] if level.correct else []
    elif attack.solver is None:
        notes = ["The others were only searched, so more may be breakable."]
    else:
        notes = [
            f"Of the others, {level.proved:,} are proved robust and {undecided:,} were only "
            "searched, since the solver ran out of time."
        ]
    if level.rows < patients:
        notes.append(f"A sample of {level.rows:,} of the {patients:,} test patients was attacked.")
    return notes
