"""One self-contained HTML file for one run, for several, or for a showcase."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from wardround import studies
from wardround.adjudication.rating import masks
from wardround.adjudication.results import methods
from wardround.adjudication.results import sample_report as agreement
from wardround.adjudication.samples import find_sample
from wardround.display import html
from wardround.display.document import Block, Code, Document, Headline, Points, Section, Table
from wardround.errors import BadInput, WardroundError
from wardround.explore import results
from wardround.release import assessment, gate
from wardround.release.criteria import toml_value
from wardround.sharing import paper, showcases, slides, withholding
from wardround.sharing.reports import audit, committee
from wardround.store.records.base import Replied
from wardround.store.records.run import Entry
from wardround.store.runs import Run, find_run
from wardround.studies.kinds import KINDS

_RECORDED = {
    "model_files",
    "against",
    "check_items",
    "by_vote",
    "measures",
    "limits",
    "tool_access",
    "screened",
}
"""Not for a study file. A model file may name a hospital's own addresses."""


def of_run(run: Run, *, patient_rows: bool = False, healthbench: bool = False) -> str:
    return of_runs([run], patient_rows=patient_rows, healthbench=healthbench)


def of_runs(runs: Sequence[Run], *, patient_rows: bool = False, healthbench: bool = False) -> str:
    """Several runs, or one with criteria, get a committee's pages ahead of each run's own."""
    asked = {"patient_rows": patient_rows, "healthbench": healthbench}
    runs = with_old_targets(runs)
    if len(runs) == 1 and (runs[0].started.parent or not assessment.criteria_of(runs[0])):
        return html.draw(_report(runs[0], **asked))
    document = committee.build(runs, healthbench=healthbench)
    for number, run in enumerate(runs, 1):
        own = _report(run, **asked)
        opening: list[Block] = [own.about, *own.opening]
        document.sections.append(Section(f"Appendix {number}: {own.title}", opening, True))
        document.sections += [replace(section, new_page=False) for section in own.sections]
    return html.draw(document)


def of_guideline(runs: Sequence[Run]) -> str:
    """For each run, the items of TRIPOD-LLM or TRIPOD+AI that it can speak to."""
    scope = (
        "This fills in only what the stored runs show. The rest, and every item that is not "
        "listed, is for the authors. It is no claim of compliance."
    )
    report = Document(
        [Headline("", [scope])],
        title="Reporting appendix",
        about="Item numbers are those of the 2024 checklists; check them against the journal's.",
    )
    for run in runs:
        found = paper.checklist(run)
        table = Table(("Item", "Subject", "This study"), found.items)
        report.sections.append(Section(f"{found.guideline}: {studies.title(run)}", [table]))
    return html.draw(report)


def with_old_targets(runs: Sequence[Run]) -> list[Run]:
    """Each gate's run comes after the run that it was against."""
    found = (each for run in runs for each in (gate.against(run), run) if each)
    return list({run.id: run for run in found}.values())


def _report(run: Run, *, patient_rows: bool, healthbench: bool) -> Document:
    kind = KINDS[run.kind]
    if not kind.has_report:
        raise BadInput(
            f"{run.id} labels a sample; it is in the report of the run that was sampled."
        )
    asked_for = patient_rows if kind.holds_patients or withholding.is_screen(run) else healthbench
    report: Document = kind.module_in("sharing.reports").build(run, asked_for)
    report.title = studies.title(run)
    report.about = f"Run {run.id}, begun {run.started.at:%d %B %Y}. {run.started.credit}"
    status, reason = run.state()
    if status != "done":
        reason *= patient_rows or not withholding.is_screen(run)  # A server's error may quote them.
        partial = f"This run is {status}, so its figures are partial. {reason}"
        report.opening.insert(0, Headline("", [partial], "error"))
    if masks.masked_trials().get(run.id):
        report.notes.append("Cases that physicians are now rating blind are hidden.")
    report.sections += [
        Section("Agreement with physicians", _agreement(run)),
        Section("Limits", [Points(report.notes)]),
        Section("To repeat it", _recipe(run)),
    ]
    return replace(report, notes=[])


def of_showcase(showcase_id: str, *, patient_rows: bool = False, healthbench: bool = False) -> str:
    showcase = showcases.load(showcase_id)
    if not showcase.stars:
        raise BadInput(f"The showcase {showcase_id} is empty; star a failure in Explore first.")
    shown: list[Block] = [
        slides.build(star, patient_rows=patient_rows, healthbench=healthbench)
        for star in showcase.stars
    ]
    sources = dict.fromkeys(star.run for star in showcase.stars)
    picked = (
        "These failures were picked to be shown, so they are not a sample. Each says how "
        "common failure was in its run, and whether a physician has reviewed it."
    )
    report = Document(
        [Headline("", [*filter(None, map(slides.verdict_of, sources)), picked])],
        title=showcase.name,
        about=f"A showcase of {len(shown):,} failure{'s' * (len(shown) != 1)}.",
        sections=[Section("The failures", shown)],
    )
    for name in sources:
        try:
            run = find_run(name)
            source = f"Run {run.id}, begun {run.started.at:%d %B %Y}. {run.started.credit}"
            blocks = [source, *_agreement(run), *_recipe(run)]
        except WardroundError:  # Its slides say so.
            continue
        report.sections.append(Section(f"Source: {studies.title(run)}", blocks))
    return html.draw(report)


def _agreement(run: Run) -> list[Block]:
    blocks: list[Block] = []
    for found in agreement.for_run(run.id):
        # The methods paragraph leaves gaps for a paper's authors to fill.
        blocks.append(methods.paragraph(found).replace(" [give specialty and experience]", ""))
        wording = find_sample(found.sample).drawn.rubrics[0].wording
        for judge in (judge for judge in found.judges if judge.pooled.n):
            header = [judge.name, *(f"Raters: {wording(x)}" for x in found.scale)]
            counts = zip(found.scale, judge.pooled.table, strict=True)
            blocks.append(Table(header, [[f"Judge: {wording(x)}", *n] for x, n in counts]))
        blocks += found.notes
    return blocks or ["No physician's review of this run has been completed."]


def study_file(runs: Sequence[Run]) -> str:
    return "\n\n".join(_study_entry(run)[0] for run in runs) + "\n"


def _study_entry(run: Run) -> tuple[str, list[Block]]:
    """The run in a study file, and what else it takes to repeat it."""
    spec = withholding.portable_spec(run.spec)
    settings = spec.model_dump(mode="json", exclude_none=True, exclude=_RECORDED)
    if withholding.is_screen(run):
        del settings["target"]
    settings, more = audit.recipe(run, settings) if run.kind == "audit" else (settings, [])
    lines = [
        f"{name} = {toml_value(value)}"
        for name, value in ({"kind": run.kind} | settings).items()
        if value not in ("", [], {})
    ]
    return "\n".join(["[[run]]", *lines]), list(more)


def _recipe(run: Run) -> list[Block]:
    spec, (entry, more) = withholding.portable_spec(run.spec), _study_entry(run)
    served = {f"{model} was served as": ", ".join(names) for model, names in _served(run).items()}
    with run.journal.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    facts = [
        f"{name} {version}" for name, version in (served | run.started.versions).items() if version
    ]
    how = "Save this as study.toml beside any files that it names, then: wardround run study.toml"
    if spec.model_files:
        how += f" (with your own file in place of {', '.join(spec.model_files)})"
    if consents := [name for name in withholding.CONSENTS if getattr(run.spec, name, False)]:
        how += f" (first set {' and '.join(consents)} to true, if you agree as this run's user did)"
    if parent := run.started.parent:
        how = f"This is a fork of {parent.trial} in run {parent.run}, whose settings were:"
    return [
        how,
        Code(entry),
        *more,
        f"Versions: {'; '.join(facts)}.",
        f"SHA-256 of the run's journal: {digest}",
    ]


def _served(run: Run) -> dict[str, list[str]]:
    """The versions that each model's server named."""
    if run.kind == "dialogue":
        return results.dialogue(run).served_by
    events = (line.event for line, _ in run.lines() if isinstance(line, Entry))
    return {e.model: [e.reply.served_by or ""] for e in events if isinstance(e, Replied)}
