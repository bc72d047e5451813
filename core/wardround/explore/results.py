"""Results with the physicians' word in them. Commands, pages and reports use these."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wardround import studies
from wardround.adjudication import samples
from wardround.adjudication.rating import masks
from wardround.adjudication.rating.reviews import reviews
from wardround.adjudication.results.corrected_run import Corrected, corrected
from wardround.dialogues.results.review import UNREVIEWED, Review
from wardround.display import terminal
from wardround.display.document import Block, Card, Document, Figure, Figures, Link, Table
from wardround.errors import BadInput
from wardround.stats.estimate import CI
from wardround.store.runs import Run

if TYPE_CHECKING:
    from wardround.dialogues.results.compare import Comparison
    from wardround.dialogues.results.rows import RoundRow
    from wardround.dialogues.results.summary import Summary


def review(run: Run) -> Review:
    """The attacks of the run that physicians have voided, the replies that they settled, and
    what their labels say of its judge."""
    found = reviews().get(run.id, UNREVIEWED)
    return checked.added_to(found) if (checked := corrected(run)) else found


def rows(run: Run) -> Iterator["RoundRow"]:
    from wardround.dialogues.results.rows import rows

    return rows(run, review(run))


def dialogue(run: Run) -> "Summary":
    from wardround.explore import summaries

    found = summaries.remembered(run, review(run))
    warnings = [
        f"{problem} Any attack that it voided is still in these rates." for problem in _unread()
    ]
    if found.curve.sentences:
        found = replace(found, curve=found.curve.without(masks.masked_trials().get(run.id, ())))
    return replace(found, notes=[*found.notes, *warnings])


def comparison(runs: Sequence[Run]) -> "Comparison":
    from wardround.dialogues.results.compare import compare

    masked = masks.masked_trials()
    if any(masked.get(run.id) for run in runs):
        raise BadInput("One of these runs is being rated blind; lock its sample first.")
    found = compare(runs, {run.id: review(run) for run in runs})
    if not (labelled := {run.id: checked for run in runs if (checked := corrected(run))}):
        return found
    from wardround.adjudication.results.corrected_comparison import with_labels

    return with_labels(found, labelled)


def document(run: Run, summary: "Summary | None" = None) -> Document:
    """A run of any kind, for people. A dialogue's `summary` is worked out unless it is given."""
    if run.kind != "dialogue":
        return studies.document(run)
    from wardround.dialogues.results import view

    summary = summary or dialogue(run)
    if quoted := {sentence.trial for sentence in summary.curve.sentences}:
        masks.note_seen(run.id, quoted)
    found = view.document(summary)
    if summary.verdict.to_read and run.status == "done" and not run.started.parent:
        address = {"run": run.id, "worklist": "1"}
        found.opening.insert(1, Link("Read the worklist, as a physician", "adjudicate", address))
    if checked := corrected(run):
        link = Link("See how they agreed", "agreement", {"sample": checked.sample})
        rows = [
            (title, rate.corrected.brief(), rate.raw.brief())
            for title, rate in checked.rates.titled().items()
        ]
        head = ["", f"By their labels ({CI})", f"By the judge alone ({CI})"]
        blocks: list[Block] = [checked.sentence, Table(head, rows), link]
        found.opening.append(Card("Checked by physicians", blocks))
        if summary.spec.log and checked.failure_rate.estimate is not None:
            found.opening = [
                _of_a_log(checked) if isinstance(block, Figures) else block
                for block in found.opening
            ]
    return found


def _of_a_log(checked: Corrected) -> Figures:
    """The rate to report is the corrected one, which allows for what the judge missed."""
    rates = checked.rates
    labels, flags = f"from {rates.labels:,} labels", f"{rates.flagged:,} flags"
    return Figures(
        [
            Figure("Failed, by physicians' labels", rates.corrected, remark=labels),
            Figure("Flagged by the judge", rates.raw, remark=flags),
        ]
    )


def corrected_figures(checked: Corrected) -> list[Figure]:
    titled = checked.rates.titled().items()
    return [Figure(f"{title}, by physicians' labels", rate.corrected) for title, rate in titled]


def printed(run: Run) -> tuple[dict[str, Any], str]:
    """A run of any kind, as JSON and as text for a terminal."""
    if run.kind != "dialogue":
        return studies.summary(run), terminal.draw(document(run))
    from wardround.dialogues.results.as_json import as_json

    found = dialogue(run)
    problems = {"unreadable_ratings": unread} if (unread := _unread()) else {}
    checked = corrected(run)
    data = as_json(found) | problems | {"corrected": checked and checked.as_json()}
    return data, terminal.draw(document(run, found))


def summary(run: Run) -> dict[str, Any]:
    return printed(run)[0]


def _unread() -> list[str]:
    return samples.all_samples()[1]
