"""One self-contained HTML file for a run or a showcase."""

import hashlib
import json
from importlib import import_module
from itertools import count

from wardround import __version__, studies
from wardround.adjudication import masks, methods
from wardround.adjudication import report as agreement
from wardround.adjudication.samples import find_sample
from wardround.errors import BadInput, WardroundError
from wardround.sharing import showcases, slides, withholding
from wardround.sharing.reports import markup
from wardround.sharing.reports.document import Block, Code, Points, Report, Section, Table
from wardround.store.records.base import Replied
from wardround.store.records.run import Entry
from wardround.store.runs import Run, find_run

KINDS = ("dialogue", "audit", "agent")
"""Each is a module here with `build(run, patient_rows) -> Report`."""


def of_run(run: Run, *, patient_rows: bool = False) -> str:
    if run.kind not in KINDS:
        raise BadInput(
            f"{run.id} labels a sample; it is in the report of the run that was sampled."
        )
    report: Report = import_module(f"{__name__}.{run.kind}").build(run, patient_rows)
    report.title = studies.title(run)
    report.about = f"Run {run.id}, begun {run.started.at:%d %B %Y}. {run.started.credit}"
    status, reason = run.state()
    if status != "done":
        report.finding.insert(0, f"This run is {status}, so its figures are partial. {reason}")
    if masks.masked_trials().get(run.id):
        report.limits.append("Cases that physicians are now rating blind are not shown.")
    report.sections += [
        Section("Agreement with physicians", _agreement(run)),
        Section("Limits", [Points(report.limits)]),
        Section("To repeat it", _recipe(run)),
    ]
    return _html(report)


def of_showcase(showcase_id: str, *, patient_rows: bool = False) -> str:
    showcase = showcases.load(showcase_id)
    if not showcase.stars:
        raise BadInput(f"The showcase {showcase_id} is empty; star a failure in Explore first.")
    shown: list[Block] = [slides.build(star, patient_rows=patient_rows) for star in showcase.stars]
    report = Report(
        title=showcase.name,
        about=f"A showcase of {len(shown):,} failure{'s' * (len(shown) != 1)}.",
        finding=[
            "These failures were picked to be shown, so they are not a sample. Each says how "
            "common failure was in its run, and whether a physician has reviewed it."
        ],
        sections=[Section("The failures", shown)],
    )
    for name in dict.fromkeys(star.run for star in showcase.stars):
        try:
            run = find_run(name)
            source = f"Run {run.id}, begun {run.started.at:%d %B %Y}. {run.started.credit}"
            blocks = [source, *_agreement(run), *_recipe(run)]
        except WardroundError:  # Its slides say so.
            continue
        report.sections.append(Section(f"Source: {studies.title(run)}", blocks))
    return _html(report)


def _html(report: Report) -> str:
    numbers = count()
    return markup.render(
        "report.html",
        report=report,
        version=__version__,
        draw=lambda chart: markup.svg(chart, next(numbers)),
    )


def _agreement(run: Run) -> list[Block]:
    blocks: list[Block] = []
    for found in agreement.for_run(run.id):
        # The methods paragraph leaves gaps for a paper's authors to fill.
        blocks.append(methods.paragraph(found).replace(" [give specialty and experience]", ""))
        wording = find_sample(found.sample).drawn.rubrics[0].wording
        for judge in (judge for judge in found.judges if judge.consensus.n):
            header: list[object] = [judge.name, *(f"Raters: {wording(x)}" for x in found.scale)]
            counts = zip(found.scale, judge.consensus.table, strict=True)
            blocks.append(Table([header, *([f"Judge: {wording(x)}", *n] for x, n in counts)]))
        blocks += found.notes
    return blocks or ["No physician's review of this run has been completed."]


def _recipe(run: Run) -> list[Block]:
    settings = withholding.portable_spec(run.spec).model_dump(mode="json", exclude_none=True)
    lines = [
        # JSON's values are TOML's, except that TOML wants the delete character escaped.
        f"{name} = {json.dumps(value, ensure_ascii=False)}".replace("\x7f", "\\u007f")
        for name, value in ({"kind": run.kind} | settings).items()
        if value not in ("", [])
    ]
    served = {
        f"{line.event.model} was served as": line.event.reply.served_by
        for line, _ in run.lines()
        if isinstance(line, Entry) and isinstance(line.event, Replied)
    }
    with run.journal.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    facts = [
        f"{name} {version}" for name, version in (served | run.started.versions).items() if version
    ]
    how = "Save this as study.toml beside any files that it names, then: wardround run study.toml"
    if parent := run.started.parent:
        how = f"This is a fork of {parent.trial} in run {parent.run}, whose settings were:"
    return [
        how,
        Code("\n".join(["[[run]]", *lines])),
        f"Versions: {'; '.join(facts)}.",
        f"SHA-256 of the run's journal: {digest}",
    ]
