"""The report of an audit."""

from collections.abc import Iterator

from wardround.audit import charts, findings
from wardround.audit.findings import Findings
from wardround.audit.rows import TRIAL
from wardround.sharing import slides
from wardround.sharing.reports.document import Block, Chart, Figure, Report, Section, Table
from wardround.sharing.showcases import Star
from wardround.store.runs import Run

EXAMPLES = 3
_STRICT = {
    "pass": "It passes all four strict gates.",
    "fail": "It fails the strict audit.",
    "inconclusive": "The strict audit is inconclusive: these patients do not settle every gate.",
}


def build(run: Run, patient_rows: bool) -> Report:
    found = findings.read(run)
    subject, posture = found.subject, found.posture
    if subject is None or posture is None:
        return Report(["The audit has no result yet."], limits=["Nothing has been measured."])
    plain = f"The Security Posture Score (SPS) rates this model {posture.verdict}."
    report = Report(
        finding=[
            found.headline or f"{plain} {_STRICT.get(found.verdict or '', '')}",
            f"The model ({subject.model_type}) predicts “{subject.label}” from "
            f"{subject.features:,} features. It was trained on {subject.train_rows:,} rows and "
            f"tested on {subject.test_rows:,}, of which {subject.test_positives:,} are positive.",
        ],
        figures=[
            Figure("SPS", f"{posture.sps:.2f}", f"{posture.verdict}; {posture.protocol} protocol")
        ],
        limits=list(_limits(found)),
    )
    if found.verdict:
        report.figures.append(Figure("Strict audit", found.verdict.capitalize(), "its worst gate"))
    score = Chart(charts.components(posture), "The four components, from 0 to 1.")
    report.sections.append(Section("Security Posture Score", [score]))
    if found.gates:
        report.sections.append(Section("Strict audit", list(_strict(found))))
        report.sections.append(Section("Examples", _examples(run, found, patient_rows)))
    return report


def _strict(found: Findings) -> Iterator[Block]:
    gates: list[list[object]] = [
        [
            name.capitalize(),
            gate.status.capitalize(),
            f"{findings.figure(name, gate.estimate, gate.low, gate.high)}; "
            + findings.passing_rule(name, gate.threshold),
            " ".join((gate.meaning, *gate.notes)),
        ]
        for name, gate in found.gates.items()
    ]
    yield Table([["Gate", "Result", "Measure", "Meaning"], *gates])
    if robust := found.robust:
        how = findings.METHODS[robust.method]
        yield Chart(charts.robustness(robust), f"Patients still right as the change grows ({how}).")
        levels: list[list[object]] = [
            [f"{e.budget_sd:g} SD", e.rows, e.clean, e.correct, e.proved] for e in robust.evasion
        ]
        header: list[object] = [
            "Largest change",
            "Patients",
            "Right unchanged",
            "Still right",
            "Proved",
        ]
        yield Table([header, *levels])
    if found.calibrated and found.calibrated.bins:
        yield Chart(charts.reliability(found.calibrated), "Predicted risk against what happened.")
    if found.private and found.private.attacks:
        caption = "How well an attacker can tell who was in the training data."
        yield Chart(charts.membership_roc(found.private), caption)


def _examples(run: Run, found: Findings, patient_rows: bool) -> list[Block]:
    if not found.examples:
        return ["There is no broken patient to show."]
    if not patient_rows:
        return ["Examples would show patient rows, which were not asked for."]
    stars = [Star(run=run.id, trial=TRIAL, part=each.id) for each in found.examples]
    return [slides.build(star) for star in stars[:EXAMPLES]]


def _limits(found: Findings) -> Iterator[str]:
    for part in (found.subject, found.posture):
        yield from part.notes if part else ()
    if found.sps_check:
        yield from (note for note in found.sps_check.warnings if note not in found.headline)
    yield "The SPS attacks in the data's raw units, so it changes when the units do."
    if not found.gates:
        yield "Only the SPS was measured, and a model can score well on it and still break easily."
    yield "The results hold for these patients and attacks, not for another hospital or attacker."
