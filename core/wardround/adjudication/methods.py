"""A sample's methods and results as a paragraph for a paper."""

from wardround.adjudication.agreement.design import REPLICATES
from wardround.adjudication.overview import NOUNS
from wardround.adjudication.rates import Correction
from wardround.adjudication.report import JudgeResult, Report
from wardround.adjudication.samples import Sample, find_sample
from wardround.store.records.ratings import OWNER, SET_ASIDE


def paragraph(report: Report) -> str:
    sample = find_sample(report.sample)
    sentences = [
        _sampling(sample, report),
        *_labelling(sample, report),
        *_agreement_of_raters(report),
        *(_judge(judge, report) for judge in report.judges if judge.consensus.n),
        *(_rate(rate, sample) for rate in report.rates if rate.corrected.value is not None),
        *_statistics(sample, report),
        f"Source of the data: {sample.drawn.credit.rstrip('.')}." * bool(sample.drawn.credit),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _sampling(sample: Sample, report: Report) -> str:
    drawn = sample.drawn
    flagged = sum(population.flagged for population in drawn.populations)
    total = flagged + sum(population.passed for population in drawn.populations)
    tool = f"Wardround {drawn.version}"
    if report.items >= total:
        return f"All {report.items:,} {NOUNS[drawn.task]} were included ({tool})."
    start = f"From {total:,} {NOUNS[drawn.task]} we drew {report.items:,} at random"
    if not drawn.stratified:
        return f"{start} ({tool}, seed {drawn.seed})."
    taken = sum(item.flagged and not item.practice for item in sample.items.values())
    by = "run and by " * (len(drawn.populations) > 1)
    return (
        f"{start}, stratified by {by}whether a failure had been counted ({taken:,} of "
        f"{flagged:,} with one, {report.items - taken:,} of {total - flagged:,} without; {tool}, "
        f"seed {drawn.seed})."
    )


def _labelling(sample: Sample, report: Report) -> list[str]:
    routes = {vote.via for rater in sample.raters for vote in sample.labels(rater).values()}
    rubrics = ", ".join(rubric.id for rubric in sample.drawn.rubrics)
    who = f"{_count(len(report.raters), 'rater')} [give specialty and experience]"
    what = f"labelled {report.labelled:,} of them, from {_count(report.cases, 'case')}"
    if "import" in routes:
        first = f"{who} {what}; the labels were imported [say how they were made and blinded]."
    else:
        first = (
            f"{who} {what}, by a written rubric ({rubrics}), in shuffled order and without being "
            "shown any verdict, the model's name, the operator or another rater's label. Labels "
            "were locked before any result was shown."
        )
    aside = ", ".join(
        f"{sum(rater.set_aside[label] for rater in report.raters):,} “{words}”"
        for label, words in SET_ASIDE.items()
    )
    sentences = [first, f"Labels set aside and left out of κ: {aside}."]
    if OWNER in sample.raters and sample.labels(OWNER) and report.task != "imported":
        sentences.append("One rater set up the study, and so knew which runs were sampled.")
    if seen := sum(rater.seen_before for rater in report.raters):
        fate = "were left out" if report.unseen_only else "are included, and were not blind"
        sentences.append(f"Labels given after the verdict had been on screen ({seen:,}) {fate}.")
    if repeats := sum(rater.repeats for rater in report.raters):
        same = sum(rater.repeats_same for rater in report.raters)
        sentences.append(f"Of items shown twice, {same:,} of {repeats:,} got the same label.")
    if report.disputed:
        sentences.append(
            f"Items with no blind majority numbered {len(report.disputed):,}, of which "
            f"{len(report.disputed) - report.unresolved:,} were resolved after the lock; "
            "unresolved ones are in no figure that needs a consensus."
        )
    if report.voided:
        sentences.append(f"Raters voided {_count(report.voided, 'mutation')}, left out of rates.")
    return sentences


def _agreement_of_raters(report: Report) -> list[str]:
    if not (group := report.group):
        return []
    kappa = f"Fleiss' κ was {group.fleiss_kappa.text()}"
    if len(report.raters) == 2 and report.pairs:
        kappa = f"Cohen's κ was {report.pairs[0].labels.kappa.text()}"
    return [
        f"Between raters, on {_count(group.n, 'item')} labelled more than once, {kappa} and "
        f"Krippendorff's α {group.alpha.text()}."
    ]


def _judge(judge: JudgeResult, report: Report) -> str:
    pair = judge.consensus
    reference = "the rater" if len(report.raters) == 1 else "the majority of the raters' labels"
    sentence = (
        f"Against {reference} ({_count(pair.n, 'item')}; {judge.unjudged:,} unjudged), the judge "
        f"({judge.name}) had Cohen's κ {pair.kappa.text()} and Gwet's AC1 {pair.ac1.text()}"
    )
    if pair.sensitivity.value is not None and pair.specificity.value is not None:
        sentence += (
            f", with sensitivity {pair.sensitivity.text('.0%')} and specificity "
            f"{pair.specificity.text('.0%')}"
        )
    return f"{sentence}."


def _rate(rate: Correction, sample: Sample) -> str:
    rubric = sample.drawn.rubrics[0]
    of = f"{rate.total:,} {NOUNS[sample.drawn.task]}" + f" ({rate.model})" * bool(rate.model)
    of += f", after leaving out {rate.voided:,} to voided mutations" * bool(rate.voided)
    if rate.raw.value is None:
        label = rubric.wording(rubric.failure or "")
        return f"Of {of}, the share that is “{label}” is estimated at {rate.corrected.text('.1%')}."
    return (
        f"Of {of}, the judge ({rate.judge}) flagged {rate.raw.text('.1%')}; corrected with "
        f"{_count(rate.labels, 'consensus label')}, the failure rate per item was "
        f"{rate.corrected.text('.1%')}."
    )


def _statistics(sample: Sample, report: Report) -> list[str]:
    pairs = [judge.consensus for judge in report.judges] + [pair.labels for pair in report.pairs]
    methods = {pair.kappa.method for pair in pairs}
    sentences = []
    if sample.drawn.stratified:
        sentences.append("Agreement statistics weight each stratum to its size.")
    if "large-sample" in methods:
        lead = "For independent, unweighted items, intervals" if len(methods) > 1 else "Intervals"
        sentences.append(f"{lead} for κ use its large-sample error (Fleiss, Cohen, Everitt 1969).")
    if "bootstrap" in methods or report.group:
        lead = "Other intervals" if "large-sample" in methods else "Intervals"
        sentences.append(
            f"{lead} for agreement come from {REPLICATES:,} Bayesian bootstrap replicates of "
            "whole cases (Rubin 1981), with one pseudo-item in each stratum."
        )
    if any(rate.corrected.value is not None for rate in report.rates):
        sentences.append(
            "Estimated rates use the stratified form of prediction-powered inference (Angelopoulos "
            "et al. 2023), with Wilson intervals combined across strata (Zou and Donner 2008) and "
            "widened for clustering by case."
        )
    return sentences
