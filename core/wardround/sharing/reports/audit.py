"""The report of an audit, with the tables that its page has."""

from collections.abc import Iterator, Sequence

from wardround import studies
from wardround.audit import charts, evidence, findings
from wardround.audit.evidence import TextTable
from wardround.audit.findings import Findings
from wardround.audit.rows import TRIAL
from wardround.sharing import slides
from wardround.sharing.reports.document import Block, Chart, Figure, Report, Section, Table
from wardround.sharing.showcases import Star
from wardround.store.runs import Run

EXAMPLES = 3
_STRICT = {
    "pass": "It passes every strict gate.",
    "fail": "It fails the strict audit.",
    "inconclusive": "The strict audit is inconclusive: these patients do not settle every gate.",
}


def build(run: Run, patient_rows: bool) -> Report:
    found = findings.read(run)
    if found.subject is None or not found.has_result:
        return Report(["The audit has no result yet."], limits=["Nothing has been measured."])
    plain = [_STRICT[found.verdict]] if found.verdict else []
    report = Report(finding=[], limits=list(_limits(found)))
    if found.verdict:
        report.figures.append(Figure("Strict audit", found.verdict.capitalize(), "its worst gate"))
    if posture := found.posture:
        plain.append(f"The Security Posture Score (SPS) rates this model {posture.verdict}.")
        detail = f"{posture.verdict}; {posture.protocol} protocol"
        report.figures.append(Figure("SPS", f"{posture.sps:.2f}", detail))
    verdicts = [] if found.headline else [" ".join(plain)]
    report.finding = [*found.leads, *verdicts, evidence.about(found.subject)]
    parts = {
        "Strict audit": _strict(found),
        "Who is worse off": _subgroups(found),
        "Remedies that were tried": _remedies(found),
        "Robustness": _robustness(found),
        "Calibration": _calibration(found),
        "Privacy": _privacy(found),
        "Extraction and poisoning": _threats(found),
        "Security Posture Score": _score(found),
        "Examples": _examples(run, found, patient_rows),
    }
    report.sections = [
        Section(title, made) for title, part in parts.items() if (made := list(part))
    ]
    return report


def comparison(runs: Sequence[Run]) -> Section:
    """Several audits side by side, and each pair patient by patient."""
    from wardround.audit import compare

    titles = {run.id: f"{studies.title(run)} ({run.id[-6:]})" for run in runs}
    blocks: list[Block] = [
        _table(evidence.side_by_side({titles[run.id]: findings.read(run) for run in runs}))
    ]
    for pair in compare.compare(runs):
        sides = f"First: {titles[pair.first]}. Second: {titles[pair.second]}."
        blocks.append(" ".join((sides, *pair.notes)))
        if pair.differences:
            blocks.append(_table(compare.table(pair)))
    return Section("The models compared", blocks)


def _table(table: TextTable) -> Table:
    return Table([table.head, *table.rows])


def _strict(found: Findings) -> Iterator[Block]:
    tables = evidence.gates(found), evidence.checks(found)
    yield from (_table(table) for table in tables if table.rows)


def _subgroups(found: Findings) -> Iterator[Block]:
    if found.subgroups:
        yield Chart(
            charts.subgroups(found.subgroups), "Sensitivity in each group, with 95% intervals."
        )
        yield _table(evidence.subgroups(found))


def _remedies(found: Findings) -> Iterator[Block]:
    for remedy in found.remedies:
        yield f"{remedy.action}. The gates after it, on patients who had no part in fitting it:"
        yield _table(evidence.remedy(remedy, found.gates))


def _robustness(found: Findings) -> Iterator[Block]:
    if robust := found.robust:
        caption = f"Patients still right as the change grows ({findings.METHODS[robust.method]})."
        yield Chart(charts.robustness(robust, found.rules), caption)
        yield _table(evidence.evasion(found))
        yield "What an attack could do at the gate's budget:"
        limits = evidence.limits(found)
        # A column's lowest and highest values are some patient's own.
        yield Table([row[:2] for row in (limits.head, *limits.rows)])


def _calibration(found: Findings) -> Iterator[Block]:
    if found.calibrated and found.useful:
        yield Chart(charts.reliability(found.calibrated), "Predicted risk against what happened.")
        yield _table(evidence.performance(found.useful, found.calibrated))


def _privacy(found: Findings) -> Iterator[Block]:
    if found.private:
        caption = "How well an attacker can tell who was in the training data."
        yield Chart(charts.membership_roc(found.private), caption)
        yield _table(evidence.membership(found.private))


def _threats(found: Findings) -> Iterator[Block]:
    if found.extraction:
        yield found.extraction.meaning
        yield _table(evidence.copies(found.extraction))
    if found.poisoning:
        yield f"Poisoning. {found.poisoning.meaning}"


def _score(found: Findings) -> Iterator[Block]:
    if found.posture:
        yield Chart(charts.components(found.posture), "The four components, from 0 to 1.")
    if found.sps_check:
        yield _table(evidence.stronger_attacks(found.sps_check))


def _examples(run: Run, found: Findings, patient_rows: bool) -> Iterator[Block]:
    if not found.robust:
        return
    if not found.examples:
        yield "There is no broken patient to show."
    elif not patient_rows:
        yield "Examples would show patient rows, which were not asked for."
    else:
        for example in found.examples[:EXAMPLES]:
            yield slides.build(Star(run=run.id, trial=TRIAL, part=example.id))


def _limits(found: Findings) -> Iterator[str]:
    yield from found.notes
    if found.subject and found.subject.key_class:
        yield f"Robustness and calibration: {evidence.WEAKEST_CLASS}"
    if found.sps_check:
        yield from (note for note in found.sps_check.warnings if note not in found.headline)
    if found.posture:
        yield "The SPS attacks in the data's raw units, so it changes when the units do."
    if not found.gates:
        yield "Only the SPS was measured, and a model can score well on it and still break easily."
    yield "The results hold for these patients and attacks, not for another hospital or attacker."
