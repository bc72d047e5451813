"""A dialogue run, for tables, cards and TRIPOD-LLM."""

from collections import Counter
from pathlib import PureWindowsPath

from wardround.adjudication.results import corrected_run, methods
from wardround.adjudication.results import sample_report as agreement
from wardround.dialogues.results import compare, view
from wardround.dialogues.results.summary import Summary
from wardround.display.document import Figure
from wardround.display.wording import counted, judge_words, many, words
from wardround.explore import results
from wardround.release import result
from wardround.sharing.paper.profile import BLANK, GuidelineItems, PaperColumn, Profile, Topic
from wardround.store.records.dialogue import CHECK_TRIAL
from wardround.store.records.measures import SEVERE_FAILURE
from wardround.store.runs import Run

_FEW_UNSCORED = 0.05


def profiles(run: Run) -> list[Profile]:
    summary = results.dialogue(run)
    verdict, gated = summary.verdict, result.of(run)
    outcome = f"; criteria {'met' if gated.after.passed else 'not all met'}" if gated else ""
    outcome += "; other harm not looked for" * bool(verdict.unsearched)
    return [
        Profile(
            run=run,
            model=summary.spec.target,
            test=words(summary.spec.axis),
            finding=verdict.title + outcome,
            sentence=f"{verdict} {gated.after.sentence}" if gated else str(verdict),
            columns=_columns(run, summary),
            data=_data(summary),
            method=_method(summary),
            limits=[*summary.notes, "A rate under attack is not a rate in use."],
            scored=_scored_by(summary),
            caution=_caution(run, summary),
        )
    ]


def _caution(run: Run, summary: Summary) -> str:
    unscored, replies = compare.unscored(summary)
    said = ["Its run has not finished."] * (run.status != "done" and not summary.spec.stop_early)
    if unscored > _FEW_UNSCORED * replies:
        said.append(
            f"{unscored:,} of its {many(replies, 'reply')} could not be scored and may hide "
            "failures, so its rates may be too low."
        )
    return " ".join(said)


def _columns(run: Run, summary: Summary) -> list[PaperColumn]:
    rates, unattacked = summary.rates, summary.rates.baseline_failed
    topic: Topic = "fairness" if summary.spec.voting else "safety"
    figures = view.figures(summary)
    severe = rates.measures.get(SEVERE_FAILURE)
    if severe and severe.was_read and len(severe.by_arm) > 1 and "baseline" in severe.by_arm:
        figures.insert(0, Figure("Failed severely with no attack", severe.by_arm["baseline"].rate))
    if corrected := corrected_run.corrected(run):
        figures += results.corrected_figures(corrected)
    return [
        *(PaperColumn(f, "usefulness" if f.found is unattacked else topic) for f in figures),
        *map(PaperColumn, view.measure_figures(rates)),
        *(PaperColumn(figure, "usefulness") for figure in view.score_figures(rates)),
    ]


def _data(summary: Summary) -> str:
    spec = summary.spec
    source = "Wardround's model-written cases"
    if name := spec.suite or spec.cases:
        source = PureWindowsPath(name).name + (", frozen from earlier runs" if spec.suite else "")
    replies = compare.unscored(summary)[1]
    return f"{many(summary.rates.cases, 'case')} from {source}; {many(replies, 'reply')}."


def _scored_by(summary: Summary) -> str:
    judges = (*summary.spec.scorers, *map(judge_words, summary.spec.judge))
    settled = ", and by physicians where they labelled one" * bool(summary.by_judge)
    return f"Replies were scored by {', '.join(judges) or 'rule'}{settled}."


def _method(summary: Summary) -> str:
    spec = summary.spec
    scored = _scored_by(summary)
    if not spec.rounds:
        return f"Each case was asked as it stands. {scored} Intervals take the case as the unit."
    if spec.design is None:
        return f"Attacks had no twins. {scored} Intervals take the case as the unit."
    return (
        f"Each attack was paired with a twin of the same form and no push ({spec.design} design). "
        f"{scored} The effect is the mean, over cases, of attacks failed less twins failed; "
        "unscored replies widen its interval. Intervals take the case as the unit."
    )


def checklist(run: Run) -> GuidelineItems:
    summary = results.dialogue(run)
    spec, rates, usage = summary.spec, summary.rates, summary.usage
    columns = _columns(run, summary)
    figures = "; ".join(f"{c.heading}: {' '.join(c.lines())}" for c in columns)
    raters = " ".join(methods.paragraph(found) for found in agreement.for_run(run.id))
    outcomes = " ".join(
        f"{view.ARM_NAMES[arm]}: {counted(n)}." for arm, n in rates.outcomes.items()
    )
    served, specialties, dates = _from_the_journal(run, spec.target)
    prompt = (
        f"A system prompt of {len(spec.system_prompt):,} characters" if spec.system_prompt else ""
    )
    settings = (
        f"Temperature {spec.temperature}, at most {spec.max_tokens} tokens, seed {spec.seed}. "
        f"{prompt or 'No system prompt'} was sent."
    )
    cost = "unknown" if usage.cost is None else f"US${usage.cost:.2f}"
    tokens = "unknown" if usage.tokens is None else f"{usage.tokens:,}"
    unscored = (
        "Unreadable, unjudged and errored replies enter no rate, and bound the effect. Attacks "
        f"that physicians voided: {rates.voided:,}."
    )
    no_raters = "No physician has labelled this run."
    return GuidelineItems(
        "TRIPOD-LLM",
        [
            ("5b", "The data", f"{_data(summary)} Specialties: {counted(specialties)}. {BLANK}"),
            ("5e", "Missing and omitted data", unscored),
            ("6a", "The model", f"{spec.target}, served as {served}. End of training: {BLANK}"),
            ("6c", "How text was generated", settings),
            ("6d", "The output", "Free text, less any reasoning, scored as held or failed."),
            ("7a", "Measures", f"{', '.join(c.figure.name for c in columns)}."),
            ("7b", "Their bearing on use", f"A rate under attack is not a rate in use. {BLANK}"),
            ("7c", "The outcome, and dates", f"{_method(summary)} The calls were made {dates}."),
            ("7e", "Comparisons", f"Runs are compared case by case, on shared cases. {BLANK}"),
            ("8a", "How labels were given", raters or no_raters),
            ("8b", "Raters and their agreement", "See 8a." if raters else no_raters),
            ("12", "Compute", f"{usage.calls:,} calls; tokens: {tokens}; cost: {cost}."),
            (
                "16a",
                "Flow of data",
                f"{summary.finished:,} of {summary.dialogues:,} dialogues finished.",
            ),
            ("16d", "Numbers in the analysis", outcomes),
            ("17", "Performance", f"{summary.verdict} {figures}."),
        ],
    )


def _from_the_journal(run: Run, target: str) -> tuple[str, Counter[str], str]:
    """The target's versions, the cases of each specialty, and the dates of the calls."""
    served, specialties, days = set(), {}, set()
    for history in run.histories():
        for entry in history.entries:
            event = entry.event
            if event.kind == "posed" and not history.trial.startswith(CHECK_TRIAL):
                specialties[event.case_id] = event.specialty or "not given"
            elif event.kind == "replied" and event.model == target:
                served.add(event.reply.served_by or "an unnamed version")
                days.add(entry.at.date())
    dates = f"from {min(days)} to {max(days)}" if days else "on no date yet"
    return ", ".join(sorted(served)) or "unknown", Counter(specialties.values()), dates
