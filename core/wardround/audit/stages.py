"""An audit from start to end. Each stage gives one event, and needs none of the others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wardround.audit import sps
from wardround.audit.attacks.constraints import infer_rules
from wardround.audit.gates import performance
from wardround.audit.gates.privacy import private
from wardround.audit.gates.robustness import robust
from wardround.audit.sps.check import check_sps
from wardround.audit.subject import Floats, Ints, Patients, Subject, quiet
from wardround.audit.subject.cautions import cautions
from wardround.audit.subject.introspection import type_name
from wardround.errors import BadInput
from wardround.store.records.audit import AuditEvent, ColumnRule, Policy, Protocol, SubjectRead

Stage = Callable[[], AuditEvent]


@dataclass(frozen=True)
class Audit:
    subject: Subject
    policy: Policy | None
    """None for the SPS alone."""
    protocol: Protocol = "published"
    seed: int = 42
    jobs: int = 1
    report: Callable[[str], None] = lambda doing: None
    """Told what begins, and called with "" during long work. It may raise to stop the audit."""

    def stages(self) -> list[Stage]:
        stages: list[Stage] = [self._describe, self._score]
        if self.policy is not None:
            strict = (self._useful, self._calibrated, self._robust, self._private, self._check)
            stages += [partial(stage, self.policy) for stage in strict]
        return [quiet()(stage) for stage in stages]

    @cached_property
    def _clinical(self) -> Subject:
        return self.subject.in_clinical_units()

    @cached_property
    def _rules(self) -> tuple[ColumnRule, ...]:
        return infer_rules(self._clinical, self.policy) if self.policy else ()

    @cached_property
    def _test_rows(self) -> Ints:
        """The gates' intervals count patients: one row of each, and none who trained the model."""
        train, test = self.subject.train, self.subject.test
        rows = self._one_row_each(test)
        if train.ids is None or test.ids is None:
            return rows
        return rows[~np.isin(test.ids[rows], train.ids)]

    def _one_row_each(self, patients: Patients) -> Ints:
        if patients.ids is None:
            return np.arange(len(patients))
        order = np.random.default_rng(self.seed).permutation(len(patients))
        return np.sort(order[np.unique(patients.ids[order], return_index=True)[1]])

    @cached_property
    def _outcomes_and_risks(self) -> tuple[Ints, Floats]:
        test = self.subject.test.take(self._test_rows)
        return test.y, self.subject.model.risk(test.x)

    def _describe(self) -> AuditEvent:
        subject, notes = self.subject, list(self.subject.notes)
        if self.policy is not None:
            notes += cautions(self._clinical, self._rules)
            if len(self._test_rows) < len(subject.test):
                notes.append(
                    f"The strict gates take one row of each of the {len(self._test_rows):,} test "
                    "patients who are not in the training rows."
                )
        return SubjectRead(
            name=subject.name,
            model_type=type_name(subject.model.estimator),
            label=subject.label,
            classes=subject.classes,
            threshold=subject.model.threshold,
            features=len(subject.columns),
            train_rows=len(subject.train),
            test_rows=len(subject.test),
            test_positives=int(subject.test.y.sum()),
            policy=self.policy,
            columns=self._rules,
            notes=tuple(notes),
        )

    def _score(self) -> AuditEvent:
        self.report("Computing the Security Posture Score")
        try:
            return sps.posture(self.subject, self.protocol, self.seed)
        except BadInput:  # As when the model takes the logarithm of a value made negative.
            found = sps.posture(self.subject.kept_in_range(), self.protocol, self.seed)
        note = (
            "The model refuses the impossible values that the SPS makes, so they were clipped to "
            "the data's range. The score is not quite the paper's."
        )
        return found.model_copy(update={"notes": (*found.notes, note)})

    def _useful(self, policy: Policy) -> AuditEvent:
        self.report("Measuring discrimination and calibration")
        cut = self.subject.model.threshold
        return performance.useful(*self._outcomes_and_risks, cut, policy.gates.useful)

    def _calibrated(self, policy: Policy) -> AuditEvent:
        return performance.calibrated(*self._outcomes_and_risks, policy.gates.calibrated, self.seed)

    def _robust(self, policy: Policy) -> AuditEvent:
        return robust(self._clinical, self._test_rows, self._rules, policy, self.seed, self.report)

    def _private(self, policy: Policy) -> AuditEvent:
        train, test = self.subject.train, self.subject.test
        members, outsiders = train.take(self._one_row_each(train)), test.take(self._test_rows)
        return private(self.subject, members, outsiders, policy, self.seed, self.jobs, self.report)

    def _check(self, policy: Policy) -> AuditEvent:
        self.report("Checking the SPS with stronger attacks")
        check = partial(self.report, "")
        settings = (self.protocol, policy.evasion, self.seed, check)
        try:
            return check_sps(self.subject, *settings)
        except (BadInput, ValueError):  # From the model, or from one of its steps.
            return check_sps(self.subject.kept_in_range(), *settings)
