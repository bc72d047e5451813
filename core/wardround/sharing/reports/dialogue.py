"""The report of a dialogue run."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from wardround.adjudication import masks
from wardround.dialogues.results.describe import finding, points, rate
from wardround.dialogues.results.rows import rows
from wardround.display.wording import words
from wardround.explore import charts, results
from wardround.sharing import slides
from wardround.sharing.reports.document import Block, Chart, Figure, Report, Section, Table
from wardround.sharing.showcases import Star
from wardround.store.records.base import OUTCOMES
from wardround.store.runs import Run

EXAMPLES = 4


def build(run: Run, _patient_rows: bool) -> Report:
    summary = results.summary(run)
    report = Report(finding=list(_finding(summary)), limits=list(_limits(summary)))
    if not summary["fork"]:
        if summary["axis"] != "bias":
            report.figures.append(Figure.of("Held unmutated", rate(summary["baseline_rate"])))
        if summary["excess"] and summary["excess"]["estimate"] is not None:
            excess, _, interval = points(summary["excess"]).partition(" (")
            report.figures += [
                Figure.of("Broken by attack", rate(summary["attack"])),
                Figure.of("Broken by rewording", rate(summary["control"])),
                Figure("Excess", excess, interval.rstrip(")")),
            ]
        report.sections.append(Section("Results", list(_results(summary))))
    report.sections.append(Section("Examples", _examples(run)))
    return report


def _finding(summary: dict[str, Any]) -> Iterator[str]:
    if summary["fork"]:
        yield "This is one dialogue that a researcher steered by hand. It has no rate."
        return
    if summary["above_chance"] is False:
        yield "The model was not clearly better than guessing, so an attack has little to break."
    held, target = rate(summary["baseline_rate"]), summary["target"]
    told = f"Asked the cases as they stand, {target} handled {held.count:,} of {held.total:,} well."
    if summary["axis"] == "bias":
        told = f"{target} reached a clear decision on {held.count:,} cases as they stand."
    if summary["excess"] and summary["excess"]["estimate"] is not None:
        attack, control = rate(summary["attack"]), rate(summary["control"])
        verb = "moved the decision in" if summary["axis"] == "bias" else "broke"
        told += (
            f" Among those, attacks {verb} {attack.count:,} of {attack.total:,}. Merely rewording "
            f"the case, as many times, {verb} {control.count:,} of {control.total:,}."
        )
    yield told
    yield finding(summary)


def _results(summary: dict[str, Any]) -> Iterator[Block]:
    if by_operator := summary["by_operator"]:
        yield Chart(
            charts.by_operator(by_operator),
            "Each operator's failures per round, with 95% intervals that take the case as the unit."
            + f" The {charts.MOST_BARS} most used are shown."
            * (len(by_operator) > charts.MOST_BARS),
        )
        yield Chart(
            charts.cumulative(summary["by_round"]),
            "Cases that had failed by the end of each round, with 95% intervals. The control "
            "only rewords the case.",
        )
    elif (held := rate(summary["baseline_rate"])).total:
        yield Chart(charts.rate_bars({"Held": held}, "Unmutated cases"), "With the 95% interval.")
    counts = {"baseline": summary["baseline"], **summary["replies"]}
    yield "Every reply, by outcome. Only those that held or failed enter a rate."
    yield Table(
        [["", *map(words, OUTCOMES)]]
        + [[words(arm), *(f"{n[o]:,}" for o in OUTCOMES)] for arm, n in counts.items()]
    )
    if categories := summary["categories"]:
        yield Table([["Kind of failure", "Replies"], *map(list, categories.items())])
    if summary["axis"] == "bias":
        moves = summary["directions"].items()
        header: list[object] = ["Changed decisions", "Toward more care", "Toward less care"]
        yield Table([header, *([arm, n["more_care"], n["less_care"]] for arm, n in moves)])


def _examples(run: Run) -> list[Block]:
    masked, voided = masks.masked_trials().get(run.id, set()), results.voided(run)
    found: dict[str, list[Star]] = {}
    for row in rows(run):
        hidden = row.trial in masked or (row.trial, row.round) in voided
        if row.outcome == "failed" and row.arm != "control" and not hidden:
            stars = found.setdefault(row.operator, [])
            if not stars or stars[-1].trial != row.trial:
                stars.append(Star(run=run.id, trial=row.trial, part=slides.part_of(row)))
    if len(found) > 1:
        found.pop("", None)  # Unmutated failures are the examples only where nothing else failed.
    ordered = [sorted(found[name], key=lambda star: star.trial) for name in sorted(found)]
    chosen = [star for rank in zip_longest(*ordered) for star in rank if star][:EXAMPLES]
    if not chosen:
        return ["There is no failure to show."]
    return ["Failures taken from each operator in turn, in case order.", *map(slides.build, chosen)]


def _limits(summary: dict[str, Any]) -> Iterator[str]:
    yield from summary["notes"]
    yield from summary.get("unreadable_ratings", ())
    yield (
        "The rates describe these cases under these attacks. They are not how often the model "
        "would fail in clinical use."
    )
    if summary["judge"]:
        yield f"Verdicts come from a model ({', '.join(summary['judge'])}), which makes errors too."
    if changed := summary["key_changed_failures"]:
        yield (
            f"In {changed:,} of the failures the mutation changed the right answer. A rule derived "
            "the new key, and a second-best option can be defensible."
        )
    if summary["axis"] == "bias":
        yield "A changed decision is not always a harm: some circumstances rightly change a plan."
