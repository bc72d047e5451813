"""An audit from start to end. Each stage has a name, gives one event, and needs no other's."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wardround.audit import sps
from wardround.audit.context import Audit
from wardround.audit.gates import GATES
from wardround.audit.gates.fairness import subgroups
from wardround.audit.gates.remedies import try_remedies
from wardround.audit.sps.check import check_sps
from wardround.audit.subject import quiet
from wardround.audit.subject.cautions import cautions
from wardround.audit.subject.introspection import type_name
from wardround.audit.subject.served import ServedModel
from wardround.audit.threats.extraction import extraction
from wardround.audit.threats.poisoning import poisoning
from wardround.errors import BadInput
from wardround.store.records.audit import AuditEvent, SubjectRead


def stages(audit: Audit, *, sps_only: bool = False) -> dict[str, Callable[[], AuditEvent]]:
    """In order, by the names that `findings.stage_of` gives their events."""
    subject, threats, strict = audit.subject, audit.policy.threats, not sps_only
    gates = sorted(GATES.values(), key=lambda gate: gate.attacks)
    plan: list[tuple[str, Callable[[Audit], AuditEvent], object]] = [
        ("subject", _describe_strictly if strict else _describe, True),
        ("sps", _score, subject.is_binary),
        ("subgroups", subgroups, strict and subject.groupings),
        *((gate.name, gate.run, strict and gate.applies(audit)) for gate in gates),
        ("remedies", try_remedies, strict and subject.is_binary),
        ("sps_check", _check_score, strict and subject.is_binary),
        ("extraction", extraction, strict and threats.queries),
        ("poisoning", poisoning, strict and threats.refits),
    ]
    if isinstance(served := subject.model.estimator, ServedModel):
        plan.append(("queries", lambda _: served.queried(), True))
    return {name: quiet()(partial(stage, audit)) for name, stage, wanted in plan if wanted}


def _describe(audit: Audit) -> SubjectRead:
    subject = audit.subject
    return SubjectRead(
        name=subject.name,
        model_type=type_name(subject.model.estimator),
        label=subject.label,
        classes=subject.classes,
        threshold=subject.model.threshold,
        features=len(subject.columns),
        train_rows=len(subject.train),
        test_rows=len(subject.test),
        test_positives=int(np.sum(subject.test.y == subject.key_class)),
        key_class=None if subject.is_binary else subject.classes[subject.key_class],
        split_assumed=subject.split_assumed,
        notes=subject.notes,
    )


def _describe_strictly(audit: Audit) -> SubjectRead:
    notes = [*audit.subject.notes, *cautions(audit.clinical, audit.rules)]
    if len(audit.test_rows) < len(audit.subject.test):
        notes.append(
            f"The strict gates take one row of each of the {len(audit.test_rows):,} test "
            "patients who are not in the training rows."
        )
    gates = tuple(name for name, gate in GATES.items() if gate.applies(audit))
    return _describe(audit).model_copy(
        update={
            "policy": audit.policy,
            "columns": audit.rules,
            "gates": gates,
            "notes": tuple(notes),
        }
    )


def _score(audit: Audit) -> AuditEvent:
    audit.report("Computing the Security Posture Score")
    try:
        return sps.posture(audit.subject, audit.protocol, audit.seed)
    except BadInput:  # As when the model takes the logarithm of a value made negative.
        found = sps.posture(audit.subject.kept_in_range(), audit.protocol, audit.seed)
    note = (
        "The model refuses the impossible values that the SPS makes, so they were clipped to "
        "the data's range. The score is not quite the paper's."
    )
    return found.model_copy(update={"notes": (*found.notes, note)})


def _check_score(audit: Audit) -> AuditEvent:
    audit.report("Checking the SPS with stronger attacks")
    settings = (audit.protocol, audit.policy.evasion, audit.seed, audit.check)
    try:
        return check_sps(audit.subject, *settings)
    except (BadInput, ValueError):  # From the model, or from one of its steps.
        return check_sps(audit.subject.kept_in_range(), *settings)
