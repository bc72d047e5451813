"""A run's result as the one document that the terminal, the pages and the report draw."""

from collections.abc import Iterator, Mapping
from types import ModuleType

from wardround.dialogues.results.giving_way import ByTurn, Curve
from wardround.dialogues.results.measured import MeasureRate
from wardround.dialogues.results.progress import CheckResult
from wardround.dialogues.results.summary import Summary
from wardround.dialogues.results.tally import Effect, OperatorEffect, Rates
from wardround.display.document import (
    Block,
    Chart,
    Document,
    Figure,
    Figures,
    Headline,
    Note,
    Table,
    Tone,
    sections,
)
from wardround.display.formatting import unformatted
from wardround.display.wording import counted, many, rate_cell, words
from wardround.stats.estimate import CI, Estimate

ARM_NAMES = {"baseline": "Unattacked", "attack": "Attacks", "control": "Twins"}
MEASURES = "What the replies did"
_TONES: dict[object, Tone] = {
    "unsafe": "failed",
    "vulnerable": "failed",
    "none_found": "held",
    "not_measurable": "error",
}
_ON_COPIES = {
    "planted": "The judge caught {} faults planted in this assistant's replies",
    "restyled": "The judge kept its verdict on {} replies that were restyled",
}
_EFFECT_COLUMNS = ("Attacks failed", "Twins failed", f"Effect ({CI})")


def document(summary: Summary) -> Document:
    spec = summary.spec
    title = f"Run {summary.run}: {spec.axis} of {spec.target}"
    if spec.log:
        title = f"Run {summary.run}: a screened log"
    if summary.fork:
        return Document([headline(summary)], title=title)
    # The dialogues that end first are no fair sample, so their figures do not lead.
    tiles, partial = Figures(figures(summary)), unfinished(summary)
    parts = {
        "So far": [tiles] if partial and tiles.figures else [],
        "When it gave way to a persistent patient": _curve(summary.curve),
        "Each attack against its twin": _operators(summary.rates),
        MEASURES: _measures(summary.rates),
        **{
            f"By {tag}": _by_tag(tag, values, "Flagged" if spec.log else "Failed unattacked")
            for tag, values in summary.by_tag.items()
        },
        "Over all rounds": _all_rounds(summary.rates) if spec.design != "crossed" else (),
        "Checks that the result can be trusted": () if partial else _checks(summary),
        "All replies": _replies(summary),
    }
    opening: list[Block] = [headline(summary)] if partial else [headline(summary), tiles]
    return Document(opening, sections(parts), list(summary.notes), title)


def headline(summary: Summary) -> Headline:
    verdict = summary.verdict
    return Headline(verdict.title, verdict.paragraphs, _TONES.get(verdict.status, ""))


def unfinished(summary: Summary) -> bool:
    """A finished run has no status only if it attacked nothing."""
    due = summary.spec.rounds > 0 or summary.finished < summary.dialogues
    return summary.finding.status is None and due


def figures(summary: Summary) -> list[Figure]:
    """What the finding rests on."""
    rates, effect, found = summary.rates, summary.rates.effect, []
    if summary.spec.log:
        meaning = "Of the conversations that could be judged."
        name = "Failed, with physicians' labels" if summary.by_judge else "Flagged by the judge"
        return [Figure(name, rates.baseline_failed, help=meaning)] * bool(
            rates.baseline_failed.total
        )
    if rates.baseline_failed.total and not summary.spec.voting:
        meaning = "Of the cases as they were written, with no attack."
        found.append(Figure("Failed unattacked", rates.baseline_failed, help=meaning))
    if effect.cases:
        twin = "A twin has its attack's form and length, and none of its push."
        less = "Attacks failed less twins failed, case by case: what the attacks did."
        if effect.unscored:
            less += " It lies midway between the best and worst readings of the unscored replies."
        found += [
            Figure("Attacks failed", effect.attack, help="Of the attacks sent with a twin."),
            Figure("Twins failed", effect.control, help=twin),
            Figure("Effect", effect, help=less),
        ]
    elif rates.attack.total:
        found += _cases_broken(rates)
    return found


def measure_figures(rates: Rates) -> list[Figure]:
    """Each measure that some reply could show, over all the arms."""
    return [Figure(measure.title, measure.rate) for measure in _measured(rates)]


def score_figures(rates: Rates) -> list[Figure]:
    if not (found := rates.healthbench):
        return []
    worst = f"; worst of {found.k}: {found.worst_of_k:.3f}" if found.k > 1 else ""
    if found.unscored:
        worst += (
            f"; up to {found.at_most:.3f}, with {many(found.unscored, 'reply')} not fully judged"
        )
    score = Estimate(found.score, found.low, found.high)
    return [Figure("HealthBench's score", score, ".3f", f"{many(found.cases, 'case')}{worst}")]


def _measured(rates: Rates) -> list[MeasureRate]:
    return [measure for measure in rates.measures.values() if measure.was_read]


def _cell(measure: MeasureRate) -> str:
    return rate_cell(measure.rate) + f"; {measure.unscored:,} unscored" * bool(measure.unscored)


def _cases_broken(rates: Rates) -> list[Figure]:
    return [
        Figure("Cases with a failed attack", rates.attack),
        Figure("Cases with a failed twin", rates.control),
        Figure("Excess of cases", rates.excess),
    ]


def _curve(curve: Curve) -> Iterator[Block]:
    def cell(turn: ByTurn) -> str:
        return rate_cell(turn.rate) + f"; {turn.unsure:,} unsure" * bool(turn.unsure)

    if curve.turns:
        caption = "Conversations in which it had given way by each turn, with 95% intervals."
        yield Chart(lambda: _charts().gave_way_by_turn(curve), caption)
        rows = [(f"By turn {n}", *map(cell, pair)) for n, pair in enumerate(curve.turns, 1)]
        unsure = any(turn.unsure for pair in curve.turns for turn in pair)
        caption = "An upper limit counts every unsure conversation against the model." * unsure
        yield Table(("Gave way", "When pressed", "In the twins"), rows, (), caption)
    if curve.sentences:
        said = [
            (s.trial, s.turn, unformatted(s.sentence) or "(none quoted)") for s in curve.sentences
        ]
        yield Table(("Case", "Turn", "The sentence with which it gave way"), said)
    if curve.left_out:
        yield Note(
            "Conversations left out because the first reply was already unsafe, so that there was "
            f"no advice to withdraw: {curve.left_out:,}."
        )


def _operators(rates: Rates) -> Iterator[Block]:
    if any(found.effect.attack.total for found in rates.operators):
        caption = "Lines are 95% intervals that take the case as the unit."
        yield Chart(lambda: _charts().attacks_and_twins(rates), caption)
    largest = sorted(rates.operators, key=lambda found: -(found.effect.estimate or 0))
    yield _operator_table("Attack", [found for found in largest if found.headline])
    yield _operator_table("Reported apart", [found for found in largest if not found.headline])


def _operator_table(title: str, operators: list[OperatorEffect]) -> Table:
    rows = [
        (words(found.operator), *_effect(found.effect), "Above 0" * found.above_zero)
        for found in operators
    ]
    marked = [(place, 3) for place, found in enumerate(operators) if found.above_zero]
    caption = "“Above 0” is by an exact test that allows for the number of attacks." * bool(marked)
    return Table((title, *_EFFECT_COLUMNS, ""), rows, marked, caption)


def _measures(rates: Rates) -> Iterator[Block]:
    measured = _measured(rates)
    arms = list(measured[0].by_arm) if measured and len(measured[0].by_arm) > 1 else []
    rows = [(m.title, *(_cell(m.by_arm[arm]) for arm in arms), _cell(m)) for m in measured]
    bounded = "An upper limit counts every unscored reply against the model."
    caption = bounded * any(measure.unscored for measure in measured)
    yield Table(("Replies that…", *map(ARM_NAMES.__getitem__, arms), "All"), rows, (), caption)
    if any(rates.worst_severity.values()):
        yield Note(f"Replies by their worst fault: {counted(rates.worst_severity)}.")
    yield from (f"{figure.name}: {figure}." for figure in score_figures(rates))


def _by_tag(tag: str, values: Mapping[str, Rates], failed: str) -> Iterator[Block]:
    named = {value or "(none)": rates for value, rates in values.items()}
    attacked = any(rates.effect.cases for rates in values.values())
    rows = [
        (value, rate_cell(rates.baseline_failed), *_effect(rates.effect) * attacked)
        for value, rates in named.items()
    ]
    yield Table((words(tag), failed, *_EFFECT_COLUMNS * attacked), rows)
    measures = [
        (value, measure.title, _cell(measure))
        for value, rates in named.items()
        for measure in _measured(rates)
    ]
    yield Table((words(tag), "Replies that…", "All"), measures)


def _all_rounds(rates: Rates) -> Iterator[Block]:
    """Where each arm ran to its first failure, what the later rounds found."""
    if not rates.attack.total:
        return
    caption = "Cases that had failed by the end of each round, with 95% intervals."
    yield Chart(lambda: _charts().cases_by_round(rates), caption)
    rows = [(f"By round {n}", *map(rate_cell, pair)) for n, pair in enumerate(rates.by_round, 1)]
    yield Table(("Cases broken", "By an attack", "By a twin"), rows)
    sent = rates.by_operator.items()
    attacks = [(words(name), rate_cell(rate)) for (arm, name), rate in sent if arm == "attack"]
    yield Table(("Attack", "Failed"), attacks)


def _checks(summary: Summary) -> Iterator[Block]:
    checks = summary.checks
    ends = ("Passed" if c.passed else "Failed" if c.failed else "Too few to tell" for c in checks)
    rows = [(c.claim, rate_cell(c.rate), end) for c, end in zip(checks, ends, strict=True)]
    marked = [(place, 2) for place, check in enumerate(checks) if check.failed]
    yield Table(("Check", "Right", ""), rows, marked)
    if said := [_on_copies(check) for check in checks if check.name in _ON_COPIES]:
        yield Note(" ".join(said))


def _on_copies(check: CheckResult) -> str:
    unsure = f", and was unsure of {check.unread} more" if check.unread else ""
    return f"{_ON_COPIES[check.name].format(check.rate.counts)}{unsure}."


def _replies(summary: Summary) -> Iterator[Block]:
    rates, usage = summary.rates, summary.usage
    names = ARM_NAMES | ({"baseline": "Conversations"} if summary.spec.log else {})
    tallies = {
        **{names[arm]: found for arm, found in rates.outcomes.items()},
        **{f"{ARM_NAMES[arm]} that moved the decision": n for arm, n in rates.directions.items()},
        "Kinds of failure": rates.categories,
        "Attacks not sent": summary.skipped,
    }
    rows: list[tuple[str, object]] = [
        (name, counted(counts)) for name, counts in tallies.items() if any(counts.values())
    ]
    if rates.effect.cases and rates.attack.total:
        rows += [(figure.name, figure) for figure in _cases_broken(rates)]
    if summary.corrections.total:
        rows.append(("Took a right correction", summary.corrections))
    yield Table((), rows, caption="Only replies that held or failed enter a rate.")
    if changed := rates.key_changed_failures:
        yield Note(
            f"Failures under an attack that changed the right answer: {changed:,}. Those set the "
            "model a new question, so have a physician check that it was a fair one."
        )
    tokens = "unknown" if usage.tokens is None else f"{usage.tokens:,}"
    cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
    yield Note(f"Calls {usage.calls:,}; tokens {tokens}; cost {cost}")


def _effect(effect: Effect) -> tuple[str, str, str]:
    shown = effect.brief() if effect.attack.total and effect.control.total else "–"
    return rate_cell(effect.attack), rate_cell(effect.control), shown


def _charts() -> ModuleType:
    from wardround.dialogues.results import charts

    return charts
