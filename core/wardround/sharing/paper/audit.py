"""An audit, for tables, cards and TRIPOD+AI."""

from wardround.audit import findings
from wardround.audit.findings import Findings
from wardround.errors import BadInput
from wardround.sharing.paper.profile import BLANK, Checklist, Measure, Profile, Topic
from wardround.store.records.audit import Gate, Posture, SubjectRead
from wardround.store.runs import Run

_TOPICS: dict[str, Topic] = {"useful": "usefulness", "calibrated": "usefulness", "fair": "fairness"}
_SHARES = ("robust", "fair")
_METHOD = (
    "Each gate passes or fails only if its whole 95% interval is on one side of its threshold. "
    "The Security Posture Score (SPS) follows Eniolade 2026."
)


def profiles(run: Run) -> list[Profile]:
    found, subject, posture = _read(run)
    verdict = found.verdict or "not run"
    measures = [_measure(name, gate) for name, gate in found.gates.items()]
    return [
        Profile(
            run=run,
            model=subject.name,
            test="Audit of a tabular model",
            finding=verdict.capitalize(),
            sentence=found.headline
            or f"The SPS rates {subject.name} {posture.verdict}. Strict audit: {verdict}.",
            measures=[*measures, Measure("SPS", posture.sps)],
            data=_patients(subject),
            method=_METHOD,
            limits=["The results hold for these patients and attacks, not for another hospital."],
        )
    ]


def checklist(run: Run) -> Checklist:
    found, subject, _ = _read(run)
    results = [
        f"{name.capitalize()}: {findings.figure(name, gate.estimate, gate.low, gate.high)}; "
        f"{gate.status}."
        for name, gate in found.gates.items()
    ]
    fair = found.gates.get("fair")
    measures = ", ".join(findings.MEASURES[name] for name in found.gates) or "the SPS alone"
    output = (
        f"A risk of “{subject.label}” from 0 to 1, called positive above {subject.threshold:g}."
    )
    return Checklist(
        "TRIPOD+AI",
        [
            ("7", "Preparing the data", " ".join([*subject.notes, BLANK])),
            ("11", "Missing data", f"No value was imputed for the audit. {BLANK}"),
            ("12e", "Measures", f"{measures}. {_METHOD}"),
            ("12g", "How predictions were made", f"By calling the model ({subject.model_type})."),
            ("14", "Fairness", fair.meaning if fair else f"No subgroup was audited. {BLANK}"),
            ("15", "The model's output", f"{output} Why this threshold: {BLANK}"),
            ("20a", "Flow of participants", f"{_patients(subject)} {BLANK}"),
            ("20b", "Their characteristics", f"{subject.features:,} predictors. {BLANK}"),
            ("20c", "Development against evaluation data", BLANK),
            ("21", "Numbers in each analysis", _numbers(found, subject)),
            ("23a", "Performance", " ".join(results) or BLANK),
        ],
    )


def _read(run: Run) -> tuple[Findings, SubjectRead, Posture]:
    found = findings.read(run)
    if found.subject is None or found.posture is None:
        raise BadInput(f"The audit {run.id} has no result yet; let it finish.")
    return found, found.subject, found.posture


def _measure(name: str, gate: Gate) -> Measure:
    title = findings.MEASURES[name]
    return Measure(
        title[0].upper() + title[1:],
        gate.estimate,
        gate.low,
        gate.high,
        unit="%" if name in _SHARES else "",
        counts=f"n={gate.patients:,}",
        topic=_TOPICS.get(name, "safety"),
    )


def _patients(subject: SubjectRead) -> str:
    return (
        f"{subject.train_rows:,} training rows, and {subject.test_rows:,} test rows of which "
        f"{subject.test_positives:,} have the outcome."
    )


def _numbers(found: Findings, subject: SubjectRead) -> str:
    each = [f"{name.capitalize()}: {gate.patients:,} rows." for name, gate in found.gates.items()]
    return " ".join([_patients(subject), *each])
