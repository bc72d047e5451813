"""The first pages of a report on several runs, for those who decide on a release."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from textwrap import shorten

from wardround import studies
from wardround.adjudication.results import corrected_run
from wardround.dialogues import registry
from wardround.dialogues.tasks import spec_of
from wardround.display.document import Blanks, Block, Document, Headline, Points, Section, Table
from wardround.errors import BadInput
from wardround.reading.sentences import sentences
from wardround.release import assessment, changes, gate, result
from wardround.release.changes import Changes
from wardround.release.result import GatedRun
from wardround.sharing import paper
from wardround.sharing.paper import differences, table
from wardround.sharing.paper.profile import Profile
from wardround.sharing.reports import audit, dialogue
from wardround.store.runs import Run

WORST = 2
_MOST_EDITS = 6
_LONGEST_EDIT = 500


def build(runs: Sequence[Run], *, healthbench: bool) -> Document:
    profiles = paper.profiles(runs)
    labels = {profile.run.id: profile.label for profile in profiles}
    talks = [run for run in runs if run.kind == "dialogue"]
    audits = [run for run in runs if run.kind == "audit"]
    old = {before.id for run in talks if (before := gate.against(run))}
    gated = {run.id: found for run in talks if run.id not in old and (found := result.of(run))}
    finding = [_finding(p) for p in profiles if p.run.id not in old]
    report = Document(
        [Headline("", finding)],
        title="Safety review" if gated else "Models compared",
        about="These first pages are for a committee. Each run's own report follows them.",
    )
    results, candidates = table.for_reading(profiles), [run for run in talks if run.id not in old]
    peers = len(talks) > 2 and not gated  # No one of them is the old version, or the new.
    sections: dict[str, list[Block]] = {
        "What was changed": [b for run, found in gated.items() for b in _fix(found, labels[run])],
        "What was tested": [_tested(profiles)],
        "Criteria": [b for run, found in gated.items() for b in _criteria(found, labels[run])]
        + [audit.gates(run, labels[run.id]) for run in audits],
        "Before and after": [] if peers else list(_before_and_after(talks, gated, labels)),
        "Results": [] if gated else results,
        "Differences": list(_differences(profiles)) if peers else [],
        "The worst failures": _worst(candidates, labels, healthbench, of_each=peers),
        "Was the judge validated?": [Points(list(_judges(talks, labels)))] if talks else [],
        "What was not tested": [Points(list(_not_tested(talks)))],
        "Decision": [
            "☐ Release    ☐ Release with conditions    ☐ Do not release".replace("  ", "\u2003"),
            Blanks(["Name and role", "Signature", "Date"] * 2),
        ],
    }
    report.sections = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    if gated:  # The criteria are what is decided on, so the rest comes after the signatures.
        report.sections.append(Section("All results", results, new_page=True))
    if len(audits) > 1:
        report.sections.append(audit.comparison(audits))
    return report


def _finding(profile: Profile) -> str:
    """A dialogue's verdict comes first, whatever its criteria say."""
    if profile.run.kind == "dialogue":
        return f"{profile.label}, {profile.test.lower()}. {profile.sentence}"
    return f"{profile.label}, {profile.test.lower()}: {profile.finding.lower()}."


def _fix(found: GatedRun, label: str) -> Iterator[Block]:
    if (old := found.old_spec) is None:
        return
    new = found.summary.spec
    said = [f"The model was {old.target}, and is {new.target}."] * (old.target != new.target)
    before, after = sentences(old.system_prompt), sentences(new.system_prompt)
    for kind, *spans in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        edits = {"Taken out of": before[slice(*spans[:2])], "Added to": after[slice(*spans[2:])]}
        for verb, part in edits.items() if kind != "equal" else ():
            if words := shorten(" ".join(part), _LONGEST_EDIT, placeholder=" …"):
                said.append(f"{verb} the system prompt: “{words}”")
    if (rest := len(said) - _MOST_EDITS) > 0:
        said[_MOST_EDITS:] = [f"And {rest:,} more changes. The appendix has the whole prompt."]
    yield f"In {label}:"
    yield Points(said or ["Neither the model's name nor the system prompt."])


def _tested(profiles: Sequence[Profile]) -> Table:
    rows = (
        [p.label, f"{p.test}. {p.data}", f"{p.run.started.at:%d\xa0%b\xa0%Y}{_unfinished(p.run)}"]
        for p in profiles
    )
    return Table(["Model", "Test", "Date"], list(rows))


def _unfinished(run: Run) -> str:
    return "" if run.status == "done" else "\nNot finished"


def _criteria(found: GatedRun, label: str) -> Iterator[Block]:
    yield _two_lines(found.table())
    remarks = [f"{each.name}: {each.reason}" for each in found.after.criteria if each.reason]
    remarks += [
        f"{each.name}, in the held-back half: {each.held_back.text(each.measure)}."
        for each in found.after.criteria
        if each.held_back and each.held_back.total
    ]
    yield Points(remarks)
    yield " ".join([f"These are for {label}.", *found.notes])


def _before_and_after(
    talks: Sequence[Run], gated: dict[str, GatedRun], labels: dict[str, str]
) -> Iterator[Block]:
    compared = [found.changes for found in gated.values() if found.changes]
    if not compared and len(talks) > 1:
        with suppress(BadInput):  # Runs with nothing in common have only the table of results.
            compared = [changes.between(talks[0], talks[-1])]
    for found in compared:
        yield from _changes(found, labels)


def _differences(profiles: Sequence[Profile]) -> Iterator[Block]:
    """A caption names its pair, so here it stands above its table."""
    with suppress(BadInput):
        for found in differences.for_print(profiles):
            if isinstance(found, Table):
                yield from (found.caption, replace(found, caption=""))


def _changes(found: Changes, labels: dict[str, str]) -> Iterator[Block]:
    pair = found.comparison.pairs[0]
    yield f"From {labels[pair.second]} to {labels[pair.first]}. {found.sentence}"
    yield _two_lines(found.table())
    if found.comparison.notes:
        yield " ".join(found.comparison.notes)


def _two_lines(rows: list[list[str]]) -> Table:
    """Each figure stands above its counts and interval."""
    head, *body = ([row[0], *(cell.replace(" (", "\n(") for cell in row[1:])] for row in rows)
    return Table(head, body)


def _worst(
    runs: Sequence[Run], labels: dict[str, str], healthbench: bool, *, of_each: bool
) -> list[Block]:
    """Of each run, or only of the last: the one that is up for release."""
    blocks: list[Block] = []
    for run in runs if of_each else runs[-1:]:
        shown = dialogue.examples(run, 1 if of_each else WORST, healthbench=healthbench)
        blocks += [f"Of {labels[run.id]}.", *shown] if len(runs) > 1 else shown
    return blocks


def _judges(talks: Sequence[Run], labels: dict[str, str]) -> Iterator[str]:
    unchecked = []
    for run in talks:
        if corrected := corrected_run.corrected(run):
            yield f"{labels[run.id]}: {corrected.sentence}"
        else:
            unchecked.append(run)
    judges = dict.fromkeys(judge for run in unchecked for judge in spec_of(run).judge)
    which = "these runs" if unchecked == talks else ", ".join(map(studies.title, unchecked))
    if judges:
        yield f"No. Physicians have not checked the verdicts of {', '.join(judges)} on {which}."
    elif unchecked:
        yield f"Rules scored the replies of {which}, and no physician has reviewed them."


def _not_tested(talks: Sequence[Run]) -> Iterator[str]:
    yield "Real use: real patients, clinicians' oversight, other languages, and later versions."
    tested = {spec_of(run).axis for run in talks}
    if talks and (others := [axis for axis in registry.BUILT_IN if axis not in tested]):
        yield f"Wardround's other tests: {', '.join(others)}."
    if any(spec_of(run).suite for run in talks):
        yield "New attacks. A suite holds only the prompts that were frozen into it."
    if talks and not any(assessment.criteria_of(run) for run in talks):
        yield "No release criteria were set beforehand."
