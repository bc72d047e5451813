"""Broken patients for people to read: as few changes as will do, in round figures."""

import numpy as np

from wardround.audit.attacks.constraints import Box
from wardround.audit.attacks.evasion import AttackResult, EvasionAttack
from wardround.audit.context import Audit
from wardround.audit.subject import Classifier, Flags, Floats, Ints, Subject
from wardround.audit.wording import outcome_words
from wardround.store.records.audit import BrokenPatient, Change, ColumnRule

MOST_EXAMPLES = 40
MOST_COLUMNS = 100
PRUNINGS = 3
PRUNED_COLUMNS = 200


def broken_patients(
    subject: Subject,
    audit: Audit,
    attacker: EvasionAttack,
    results: dict[float, AttackResult],
) -> tuple[BrokenPatient, ...]:
    """Those broken by the smallest budgets, from each class in turn. Where `subject` sets one of
    several classes against the rest, only that class's patients."""
    rules, classes = audit.rules, audit.subject.classes
    x, y, model = attacker.patients.x, attacker.patients.y, subject.model
    examples: list[BrokenPatient] = []
    shown = (y == 0) & (not audit.subject.is_binary)
    for budget, result in results.items():
        fresh = np.flatnonzero(result.broken & ~shown)
        turn = np.where(y[fresh] == 1, np.cumsum(y[fresh]), np.cumsum(1 - y[fresh]) + 0.5)
        chosen = fresh[np.argsort(turn)][: MOST_EXAMPLES - len(examples)]
        shown |= result.broken
        if not len(chosen):
            continue
        after = _pruned(model, x[chosen], y[chosen], result.records[chosen], rules)
        start = np.where(attacker.constraints.scale > 0, x[chosen], after)
        after = _rounded(model, attacker.constraints.box(start, budget), y[chosen], after)
        outputs = zip(model.by_label(x[chosen]), model.by_label(after), strict=True)
        for i, record, (was, now) in zip(chosen, after, outputs, strict=True):
            outcome = 1 if audit.subject.is_binary else model.positive
            truth, said = (y[i], 1 - y[i]) if audit.subject.is_binary else (outcome, now.argmax())
            changed = np.flatnonzero(np.abs(record - x[i]) > 0)
            kept = np.union1d(
                changed, np.arange(len(record))[: max(0, MOST_COLUMNS - len(changed))]
            )
            changes = [_change(subject, rules[j], int(j), x[i, j], record[j]) for j in changed]
            row = int(audit.test_rows[attacker.rows[i]])
            examples.append(
                BrokenPatient(
                    id=f"row-{row}",
                    row=row,
                    patient=_name(subject, row),
                    budget_sd=budget,
                    truth=outcome_words(subject.label, classes[truth]),
                    predicted_after=outcome_words(subject.label, classes[said]),
                    risk_before=was[outcome],
                    risk_after=now[outcome],
                    record={rules[j].name: subject.columns[j].show(x[i, j]) for j in kept},
                    changes=tuple(sorted(changes, key=lambda c: -round(abs(c.sd or 1e9), 6))),
                )
            )
    return tuple(examples)


def _name(subject: Subject, row: int) -> str:
    name = "" if subject.test.names is None else subject.test.names[row]
    return f"{subject.named_by} {name}" if name else ""


def _change(subject: Subject, rule: ColumnRule, j: int, before: float, after: float) -> Change:
    return Change(
        column=rule.name,
        before=subject.columns[j].show(before),
        after=subject.columns[j].show(after),
        unit=rule.unit,
        sd=float((after - before) / (rule.sd or rule.scale)) if rule.type == "number" else None,
    )


def _margin(model: Classifier, rows: Floats, y: Ints) -> Floats:
    """How safely right the model is, for rows of shape (tries, patients, columns)."""
    risk = model.risk(rows.reshape(-1, rows.shape[2])).reshape(len(rows), -1)
    return (risk - model.threshold) * (2 * y - 1)


def _wrong(model: Classifier, rows: Floats, y: Ints) -> Flags:
    return model.decide(rows.reshape(-1, rows.shape[2])).reshape(len(rows), -1) != y


def _pruned(
    model: Classifier, x: Floats, y: Ints, after: Floats, rules: tuple[ColumnRule, ...]
) -> Floats:
    """Undo as many changes as can go, those that matter least first."""
    # Undoing one column of a one-hot group would leave the group invalid.
    separable = np.array([rule.type != "one_hot" for rule in rules])
    for _ in range(PRUNINGS):
        columns = np.flatnonzero((np.abs(after - x) > 0).any(0) & separable)[:PRUNED_COLUMNS]
        if not len(columns):
            break
        tries = np.tile(after, (len(columns), 1, 1))
        tries[np.arange(len(columns)), :, columns] = x[:, columns].T
        rank = _margin(model, tries, y).round(9).argsort(0, kind="stable").argsort(0)
        for count, rows in enumerate(tries):
            rows[:, columns] = np.where(count >= rank.T, x[:, columns], after[:, columns])
        works = _wrong(model, tries, y)
        longest = len(tries) - 1 - works[::-1].argmax(0)
        after = np.where(np.any(works, axis=0)[:, None], tries[longest, np.arange(len(x))], after)
    return after


def _rounded(model: Classifier, box: Box, y: Ints, after: Floats) -> Floats:
    """Each change to the fewest digits at which the record still keeps its bounds and flips."""
    change = np.nan_to_num(after - box.x)
    loose = (change != 0) & (box.step == 0)
    size = np.floor(np.log10(np.where(loose, np.abs(change), 1)))
    tries = []
    for digits in (1, 2, 3, 4):
        scale = 10.0 ** (digits - size)
        outward = np.where(change > 0, np.ceil(after * scale), np.floor(after * scale))
        inward = (outward - np.sign(change)) / scale
        fits = (outward / scale >= box.low) & (outward / scale <= box.high)
        tries.append(np.where(loose, np.where(fits, outward / scale, inward), after))
    rows = np.array(tries)
    works = _wrong(model, rows, y) & box.holds(rows)
    return np.where(np.any(works, axis=0)[:, None], rows[works.argmax(0), np.arange(len(y))], after)
