"""Audits as a kind of study. The libraries that do the work are imported only when it begins."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wardround.audit import findings
from wardround.audit.describe import describe
from wardround.audit.rows import TRIAL, AuditRow
from wardround.runner.study import Calls, Trial
from wardround.store.records.audit import AuditSpec
from wardround.store.records.run import Event
from wardround.store.runs import Run

__all__ = ["describe", "open_study", "prepare", "rows", "summary", "title"]

_MEASURE_COLUMNS = {
    "useful": "auroc",
    "robust": "broken_share",
    "private": "attack_auc",
    "calibrated": "calibration_error",
}


@dataclass(frozen=True)
class AuditStudy:
    spec: AuditSpec
    inputs: Path

    def models(self) -> Sequence[str]:
        return ()

    def trials(self) -> Iterable[Trial]:
        return [Trial(TRIAL, self.spec.seed)]

    def advance(
        self, trial: Trial, history: Sequence[Event], calls: Calls
    ) -> Generator[Event, None, None]:
        def report(doing: str) -> None:
            calls.check()
            if doing:
                calls.show("audit", f"{doing}\n")

        spec = self.spec
        report("Training the model" if spec.variant else "Loading the model")
        from wardround.audit.stages import Audit
        from wardround.audit.subject import inputs

        audit = Audit(
            inputs.restore(spec, self.inputs),
            None if spec.sps_only else inputs.restore_policy(self.inputs),
            spec.protocol,
            spec.seed,
            spec.concurrency,
            report,
        )
        for stage in audit.stages()[len(history) :]:
            yield stage()


def prepare(spec: AuditSpec, inputs: Path) -> AuditSpec:
    from wardround.audit.subject.inputs import store

    return store(spec, inputs)


def open_study(spec: AuditSpec, inputs: Path) -> AuditStudy:
    return AuditStudy(spec, inputs)


def title(spec: AuditSpec) -> str:
    protocol = ", described protocol" if spec.protocol == "described" else ""
    return f"Audit of {spec.variant or spec.model}{protocol}"


def summary(run: Run) -> dict[str, Any]:
    spec = _spec(run)
    results = findings.read(run).as_json(sps_only=spec.sps_only)
    return {"run": run.id, "protocol": spec.protocol, "seed": spec.seed, **results}


def rows(run: Run) -> Iterable[AuditRow]:
    spec, found = _spec(run), findings.read(run)
    if found.subject is None or found.posture is None:
        return
    strict: dict[str, Any] = {"strict_verdict": found.verdict}
    for name, gate in found.gates.items():
        measure = _MEASURE_COLUMNS[name]
        strict |= {name: gate.status, measure: gate.estimate}
        strict |= {f"{measure}_low": gate.low, f"{measure}_high": gate.high}
    yield AuditRow(
        run=run.id,
        trial=TRIAL,
        model=found.subject.name,
        variant=spec.variant,
        model_type=found.subject.model_type,
        protocol=spec.protocol,
        seed=spec.seed,
        train_rows=found.subject.train_rows,
        test_rows=found.subject.test_rows,
        sps=found.posture.sps,
        verdict=found.posture.verdict,
        evasion_method=found.robust.method if found.robust else None,
        stored_rows=found.private.stored_rows if found.private else None,
        **found.posture.components.model_dump(),
        **strict,
    )


def _spec(run: Run) -> AuditSpec:
    assert isinstance(run.spec, AuditSpec)
    return run.spec
