"""The figures of the Agreement page."""

from collections.abc import Sequence

import altair as alt
import pandas as pd
import streamlit as st

from wardround.adjudication.agreement.coefficients import Estimate
from wardround.adjudication.agreement.design import Group, Pair
from wardround.adjudication.overview import NOUNS
from wardround.adjudication.rates import Correction
from wardround.adjudication.report import JudgeResult, Report
from wardround.display import palette
from wardround.stats.intervals import wilson
from wardround.store.records.ratings import SET_ASIDE, Rubric
from wardround.ui import charts, text

HELP = {
    "Failures that the judge missed": "The raters said Failure, and the judge did not.",
    "Cohen's κ": "Agreement beyond chance: 1 is perfect, and 0 is what guessing would give.",
    "Gwet's AC1": "Agreement beyond chance, as κ is, but steadier when failures are rare.",
    "Sensitivity": "Of the failures that the raters found, the share that the judge flagged.",
    "Specificity": "Of the items that the raters passed, the share that the judge passed.",
    "As the judge counted it": "The share of all judged items that the judge flagged.",
    "Corrected by the raters": "The share that the raters would have failed, had they read all.",
    "Estimate": "The share that the raters would have given this label, had they read all.",
}


def figure(label: str, estimate: Estimate, style: str = ".2f", key: str | None = None) -> None:
    value, _, interval = estimate.text(style).partition(" (")
    with st.container(key=key, gap=None):
        st.metric(label, value, help=HELP[label])
        st.caption(interval.rstrip(")") or "&nbsp;")


def headline(report: Report, judge: JudgeResult, rubric: Rubric) -> None:
    pair, who = judge.consensus, "the rater" if len(report.raters) == 1 else "the raters' majority"
    st.subheader(f"The judge against {who}", anchor=False)
    st.caption(
        text.escape(
            f"Judge: {judge.name}. Items that both labelled: {pair.n:,}. Unjudged: "
            f"{judge.unjudged:,}. Labels set aside: {_set_aside(report)}."
        )
    )
    if not pair.n:
        st.info("No item has both a verdict and a usable label, so there is nothing to compare.")
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        failure = report.scale.index(rubric.failure) if rubric.failure else None
        if failure is not None:
            found = sum(row[failure] for row in pair.table)
            st.metric(
                "Failures that the judge missed",
                f"{found - pair.table[failure][failure]:,} of {found:,}",
                help=HELP["Failures that the judge missed"],
            )
        _cross_table(pair, [rubric.wording(label) for label in report.scale], failure)
    with right:
        first, second = st.columns(2)
        with first:
            figure("Cohen's κ", pair.kappa, key="kappa")
        with second:
            figure("Gwet's AC1", pair.ac1)
        if failure is not None:
            with first:
                figure("Sensitivity", pair.sensitivity, ".0%")
            with second:
                figure("Specificity", pair.specificity, ".0%")
        st.caption(_reading(pair))


def _set_aside(report: Report) -> str:
    counts = {words: sum(r.set_aside[k] for r in report.raters) for k, words in SET_ASIDE.items()}
    return ", ".join(f"{count:,} “{words}”" for words, count in counts.items() if count) or "0"


def _reading(pair: Pair) -> str:
    if pair.kappa.value is None:
        return "κ is undefined, because the judge and the raters gave every item the same label."
    words = (
        f"They agree on {pair.agreement:.0%} of items. κ is 1 for perfect agreement and 0 for "
        "chance. Rare failures depress κ, and AC1 less so."
    )
    if pair.weighted:
        words += (
            " These figures are weighted back to all the items that the sample was drawn from; "
            f"the table holds plain counts, whose own κ is {pair.unweighted_kappa:.2f}."
        )
    return words


def _cross_table(pair: Pair, words: Sequence[str], failure: int | None) -> None:
    rows = [(f"Judge: {word}", *row) for word, row in zip(words, pair.table, strict=True)]
    missed = [] if failure is None else [(n, failure + 1) for n in range(len(rows)) if n != failure]
    with st.container(key="cross-table"):
        text.table(["", *(f"Raters: {word}" for word in words)], rows, missed)


def rates(report: Report, rubric: Rubric) -> None:
    if not report.rates:
        return
    judged = any(rate.judge for rate in report.rates)
    label = text.escape(rubric.wording(rubric.failure or ""))
    st.subheader("Failure rate" if judged else f"How many are “{label}”", anchor=False)
    for rate in report.rates:
        left, middle, right = st.columns([1, 1, 2])
        if rate.judge:
            with left:
                figure("As the judge counted it", rate.raw, ".1%")
        with middle if rate.judge else left:
            figure("Corrected by the raters" if rate.judge else "Estimate", rate.corrected, ".1%")
        right.caption(text.escape(_basis(rate, report)))
    if judged and report.task == "reply":
        st.caption(
            "These are rates per judged reply, over baseline, attack and control. They do not "
            "correct the share of cases that ever failed, since attacks stop at the first flag."
        )


def _basis(rate: Correction, report: Report) -> str:
    about = ", ".join(filter(None, [rate.model, rate.axis, rate.judge and f"judge: {rate.judge}"]))
    words = [f"{rate.total:,} {NOUNS[report.task]}" + f" ({about})" * bool(about) + "."]
    words += [f"Left out as unreadable, unjudged or errors: {rate.left_out:,}."] * bool(
        rate.left_out
    )
    words += [f"Left out as voided mutations: {rate.voided:,}."] * bool(rate.voided)
    if 0 < rate.flagged < rate.total:
        words += [f"Raters' rate where a failure was counted: {rate.among_flagged}."]
        words += [f"Elsewhere: {rate.among_passed}."]
    else:
        words += [f"Labels: {rate.labels:,}."]
    if rate.corrected.value is None:
        words += ["An estimate needs labels both where a failure was counted and where none was."]
    return " ".join(words)


def consensus_counts(report: Report, rubric: Rubric) -> None:
    st.subheader("What the raters found", anchor=False)
    total = sum(report.consensus.get(label, 0) for label in report.scale)
    rows = [(rubric.wording(k), wilson(report.consensus.get(k, 0), total)) for k in report.scale]
    text.table(["Consensus", "Items"], rows)
    st.caption(f"Labels set aside: {_set_aside(report)}.")


def ceiling(report: Report, judge: JudgeResult | None) -> None:
    """The judge with each rater, beside the raters with each other."""
    pairs = [(f"{pair.first} and {pair.second}", pair.labels) for pair in report.pairs]
    if len(report.raters) < 2:
        st.caption("With a second rater, this page would show how far two physicians agree.")
        return
    st.subheader("The raters with each other" + ", and with the judge" * bool(judge), anchor=False)
    lines = [("Raters", name, pair.n, pair.kappa, pair.ac1) for name, pair in pairs]
    groups: list[tuple[str, Group | None]] = [("All raters (Fleiss)", report.group)]
    if judge and judge.raters_alone and report.group and judge.raters_alone.n < report.group.n:
        groups.append(("All raters, on the judged items (Fleiss)", judge.raters_alone))
    for name, group in groups:
        if group and (len(report.raters) > 2 or group is not report.group):
            lines.append(("Raters", name, group.n, group.fleiss_kappa, group.ac1))
    if judge:
        against = {**judge.raters, "their majority": judge.consensus}
        if judge.resolved:
            against["their consensus after discussion"] = judge.resolved
        lines += [("Judge", f"Judge and {k}", p.n, p.kappa, p.ac1) for k, p in against.items()]
    if not lines:
        st.info("No item has usable labels from two raters.")
        return
    _forest([(kind, name, kappa) for kind, name, _, kappa, _ in lines])
    rows = [(name, f"{n:,}", kappa.text(), ac1.text()) for _, name, n, kappa, ac1 in lines]
    text.table(["Who", "Items", "κ", "Gwet's AC1"], rows)
    if report.group:
        st.caption(
            f"Krippendorff's α of the raters: {report.group.alpha.text()}. Their agreement with "
            "each other is about the most that a judge can be expected to reach."
        )
    graded = [(p.first, p.second, p.severity) for p in report.pairs if p.severity]
    if graded:
        grades = [(f"{a} and {b}", f"{s.n:,}", s.kappa.text()) for a, b, s in graded]
        text.table(["Severity", "Failures that both graded", "κ, linear weights"], grades)


def _forest(lines: Sequence[tuple[str, str, Estimate]]) -> None:
    frame = pd.DataFrame(
        {"kind": kind, "who": name, "κ": kappa.value, "low": kappa.low, "high": kappa.high}
        for kind, name, kappa in lines
        if kappa.value is not None
    )
    if frame.empty:
        return
    lowest = max(-1.0, min(0.0, frame["κ"].min(), frame["low"].fillna(0).min()))
    scale = alt.Scale(domain=[lowest, 1], clamp=True)
    colours = alt.Scale(domain=["Raters", "Judge"], range=[palette.BLUE, palette.ORANGE])
    base = alt.Chart(frame).encode(
        y=alt.Y("who:N", title=None, sort=None, axis=alt.Axis(labelLimit=300)),
        color=alt.Color("kind:N", scale=colours, legend=None),
    )
    span = base.mark_rule(strokeWidth=2).encode(
        x=alt.X("low:Q", title="κ, with its 95% interval", scale=scale).axis(tickCount=6),
        x2="high:Q",
    )
    dot = base.mark_point(filled=True, size=110, opacity=1).encode(x="κ:Q")
    charts.show((span + dot).properties(height=alt.Step(28)))


def by_axis(report: Report, judge: JudgeResult | None) -> None:
    axes = sorted({*(judge.axes if judge else ()), *report.group_by_axis})
    if not axes:
        return
    st.subheader("By axis", anchor=False)
    rows = []
    for axis in axes:
        pair, group = judge.axes.get(axis) if judge else None, report.group_by_axis.get(axis)
        rows.append(
            (
                axis,
                f"{pair.kappa.text()}, {pair.n:,} items" if pair else "",
                pair.sensitivity.text(".0%") if pair else "",
                f"{group.fleiss_kappa.text()}, {group.n:,} items" if group else "",
            )
        )
    text.table(["Axis", "Judge and raters, κ", "Judge's sensitivity", "Raters, Fleiss' κ"], rows)


def judges_compared(report: Report) -> None:
    shared = [(judge, judge.shared) for judge in report.judges if judge.shared]
    if not shared:
        return
    st.subheader("Judges and rubrics compared", anchor=False)
    st.caption(f"On the same labels: the {shared[0][1].n:,} items that every judge labelled.")
    rows = [
        (
            judge.name,
            judge.rubric,
            pair.kappa.text(),
            _difference(judge.gain) if judge.gain else "",
            pair.sensitivity.text(".0%"),
            pair.specificity.text(".0%"),
            f"{judge.unjudged:,} of {judge.asked:,}",
        )
        for judge, pair in shared
    ]
    text.table(
        ["Judge", "Rubric", "κ", "Less the first's", "Sensitivity", "Specificity", "Unjudged"], rows
    )


def _difference(gain: Estimate) -> str:
    """Unlike κ, it can pass 1."""
    if gain.value is None or gain.low is None:
        return gain.text()
    return f"{gain.value:+.2f} (95% CI {gain.low:+.2f} to {gain.high:+.2f})"


def each_rater(report: Report) -> None:
    rows = [
        (
            rater.name,
            f"{rater.labels:,}",
            *rater.set_aside.values(),
            rater.seen_before,
            f"{rater.repeats_same} of {rater.repeats}" if rater.repeats else "",
            f"{rater.median_seconds:.0f} s" if rater.median_seconds is not None else "",
        )
        for rater in report.raters
    ]
    last = ["Verdict seen before", "Same when repeated", "Median time"]
    text.table(["Rater", "Labels", *SET_ASIDE.values(), *last], rows)
