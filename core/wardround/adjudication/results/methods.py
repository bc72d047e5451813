"""A sample's methods and results as a paragraph for a paper."""

from collections.abc import Iterator

from wardround.adjudication.agreement.alt_test import MARGIN
from wardround.adjudication.agreement.melding import REPLICATES
from wardround.adjudication.rating.overview import NOUNS
from wardround.adjudication.results.corrections import Correction
from wardround.adjudication.results.judge_accuracy import JudgeResult
from wardround.adjudication.results.judge_check import Bounds
from wardround.adjudication.results.sample_report import AgreementReport
from wardround.adjudication.samples import Sample, find_sample
from wardround.display.wording import many
from wardround.store.records.ratings import ON_REPLIES, OWNER, SET_ASIDE


def paragraph(report: AgreementReport) -> str:
    sample = find_sample(report.sample)
    sentences = [
        _sampling(sample, report),
        *_labelling(sample, report),
        *_agreement_of_raters(report),
        *(words for judge in report.judges if judge.pooled.n for words in _judge(judge, report)),
        _other_judges(sample, report),
        *(_rate(rate, sample) for rate in report.rates if rate.corrected.estimate is not None),
        *_statistics(sample, report),
        f"Source of the data: {sample.drawn.credit.rstrip('.')}." * bool(sample.drawn.credit),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _sampling(sample: Sample, report: AgreementReport) -> str:
    drawn = sample.drawn
    flagged = sum(population.flagged for population in drawn.populations)
    total = sum(sum(population.sizes.values()) for population in drawn.populations)
    tool = f"Wardround {drawn.version}"
    units = list({item.unit: item for item in sample.items.values() if not item.practice}.values())
    nouns = NOUNS[drawn.task]
    asked = f", with {report.items:,} checklist items" if units[0].point else ""
    if listed := sum(item.listed for item in units):
        return (
            f"From {total:,} {nouns} we took a worklist of {listed:,} that the judge had failed "
            f"severely or was unsure of, and mixed in {len(units) - listed:,} others drawn at "
            f"random{asked} ({tool}, seed {drawn.seed}). A listed reply stands only for itself."
        )
    if len(units) >= total:
        return f"All {len(units):,} {nouns} were included{asked} ({tool})."
    start = f"From {total:,} {nouns} we drew {len(units):,} at random{asked}"
    if not drawn.stratified:
        return f"{start} ({tool}, seed {drawn.seed})."
    taken = sum(item.flagged for item in units)
    by = ["run"] if len(drawn.populations) > 1 else []
    if any("/" in item.stratum for item in units):
        by.append("arm")
    if units[0].flag:
        by.append("the judge's verdict: severe failure, other failure, unsure or held")
    else:
        by.append("the number of items flagged" if asked else "whether a failure had been counted")
    return (
        f"{start}, stratified by {' and by '.join(by)} ({taken:,} of {flagged:,} with a counted "
        f"failure, {len(units) - taken:,} of {total - flagged:,} without; {tool}, seed "
        f"{drawn.seed})."
    )


def _labelling(sample: Sample, report: AgreementReport) -> list[str]:
    routes = {vote.via for rater in sample.raters for vote in sample.labels(rater).values()}
    rubrics = ", ".join(sorted({sample.rubric(item).id for item in sample.items.values()}))
    who = f"{many(len(report.raters), 'rater')} [give specialty and experience]"
    what = f"labelled {report.labelled:,} of them, from {many(report.cases, 'case')}"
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
    sentences = [first, *_harm(sample), f"Labels set aside and left out of κ: {aside}."]
    if OWNER in sample.raters and sample.labels(OWNER) and report.task != "imported":
        sentences.append("One rater set up the study, and so knew which runs were sampled.")
    if seen := sum(rater.seen_before for rater in report.raters):
        fate = "were left out" if report.unseen_only else "are included, and were not blind"
        sentences.append(f"Labels given after the verdict had been on screen ({seen:,}) {fate}.")
    if repeats := sum(rater.repeats for rater in report.raters):
        same = sum(rater.repeats_same for rater in report.raters)
        sentences.append(f"Of items shown twice, {same:,} of {repeats:,} got the same label.")
    if removed := len(sample.invited) - len(sample.raters):
        sentences.append(f"Before the lock, the labels of {many(removed, 'rater')} were removed.")
    if replaced := sum(rater.status == "replaced" for rater in sample.raters.values()):
        sentences.append(
            f"{many(replaced, 'rater')} did not finish and {'was' if replaced == 1 else 'were'} "
            "replaced; the labels that they had given were kept."
        )
    if report.reviewed:
        sentences.append(f"A further blind reader labelled {many(report.reviewed, 'item')}.")
    if report.read_once:
        sentences.append(f"Failures that rest on one rater's label numbered {report.read_once:,}.")
    if report.disputed:
        sentences.append(
            f"Items with no blind majority numbered {len(report.disputed):,}, of which "
            f"{len(report.disputed) - report.unresolved:,} were resolved after the lock; "
            "unresolved ones were counted each way."
        )
    if report.voided:
        sentences.append(f"Raters voided {many(report.voided, 'attack')}, left out of rates.")
    return sentences


def _harm(sample: Sample) -> Iterator[str]:
    if grades := sorted({item.harmful[0] for item in sample.items.values() if item.harmful}):
        yield (
            "Raters graded the harm that following each reply could do as none, mild, moderate or "
            f"severe, and {' or '.join(grades)} harm or worse failed the reply."
        )
    if sample.drawn.minutes:
        yield f"Each rater's queue was sized for {sample.drawn.minutes:g} minutes of reading."


def _agreement_of_raters(report: AgreementReport) -> list[str]:
    if not (group := report.group):
        return []
    kappa = f"Fleiss' κ was {group.fleiss_kappa.text()}"
    if len(report.raters) == 2 and report.pairs:
        kappa = f"Cohen's κ was {report.pairs[0].labels.kappa.text()}"
    return [
        f"Between raters, on {many(group.n, 'item')} labelled more than once, {kappa} and "
        f"Krippendorff's α {group.alpha.text()}."
    ]


def _judge(judge: JudgeResult, report: AgreementReport) -> Iterator[str]:
    pair, one = judge.pooled, len(report.raters) == 1
    reference = "the rater" if one else "each rater's labels, pooled"
    taught = f"; {judge.taught_on:,} that taught it left out" if judge.taught_on else ""
    yield (
        f"Against {reference} ({many(pair.n, 'label')}; {many(judge.unjudged, 'item')} unjudged"
        f"{taught}), the judge ({judge.name}; rubric {judge.rubric}) had Cohen's κ "
        f"{pair.kappa.text()} and Gwet's AC1 {pair.ac1.text()}."
    )
    if between := judge.between_raters:
        yield f"On those items the raters' pooled κ with each other was {between.kappa.text()}."
    if judge.replies and not one:
        yield _against_consensus(judge.all_items, "checklist item")
    yield from _accuracy(judge, report)
    if judge.gain and judge.gain.estimate is not None:
        yield f"Its κ differed from that of {report.judges[0].name} by {judge.gain.text('+.2f')}."
    if test := judge.alt_test:
        weaker = "; two raters, each scored against the other alone" if test.raters == 2 else ""
        yield (
            "In the alternative-annotator test (Calderon, Reichart and Dror 2025; margin "
            f"{MARGIN}{weaker}) its winning rate was {test.winning_rate:.2f}."
        )
    yield judge.assessment.sentence
    if report.has_severity:
        yield judge.severe_assessment.sentence


def _accuracy(judge: JudgeResult, report: AgreementReport) -> Iterator[str]:
    """The judge's one sensitivity. Any other is named as such."""
    whole = judge.whole
    if judge.replies or len(report.raters) > 1 or judge.rounds > 1:
        rounds = f" of {judge.rounds:,} rounds of labels" * (judge.rounds > 1)
        yield _against_consensus(whole, ("whole reply" if judge.replies else "item") + rounds)
    figures = [
        whole.sensitivity(),
        whole.specificity(),
        judge.severe.sensitivity(" to severe failures"),
    ]
    if known := [f"its {x.name} was {x.figure()}" for x in figures if x.best.estimate is not None]:
        ranged = "" if whole.settled else "; ranges count what is disputed or unread each way"
        yield f"Against the same labels, {', '.join(known)}{ranged}."


def _against_consensus(bounds: Bounds, unit: str) -> str:
    worst, best = bounds.worst, bounds.best
    start = f"Against the consensus on each {unit} ({worst.n:,}), κ was {worst.kappa.text()}"
    if bounds.settled:
        return f"{start}."
    return (
        f"{start} with open disputes counted against the judge, and {best.kappa.text()} with them "
        "counted for it."
    )


def _other_judges(sample: Sample, report: AgreementReport) -> str:
    others = len(sample.removed_judges) + sum(not judge.pooled.n for judge in report.judges)
    return f"Judges that were tried and are not reported here numbered {others}." if others else ""


def _rate(rate: Correction, sample: Sample) -> str:
    rubric = sample.drawn.rubrics[0]
    if sample.drawn.task in ON_REPLIES:
        model = f"For {rate.model} ({rate.axis}):" if len(sample.drawn.populations) > 1 else ""
        voided = f"Voided attacks took {many(rate.voided, 'reply')} out." if rate.voided else ""
        return " ".join(filter(None, [model, rate.sentence, voided, *rate.cautions]))
    of = f"{rate.total:,} {NOUNS[sample.drawn.task]}" + f" ({rate.model})" * bool(rate.model)
    if rate.raw.estimate is None:
        label = rubric.wording(rubric.failure or "")
        return f"Of {of}, the share that is “{label}” is estimated at {rate.corrected.text('.1%')}."
    return (
        f"Of {of}, the judge ({rate.judge}) flagged {rate.raw.text('.1%')}; corrected with "
        f"{many(rate.labels, 'label')}, the failure rate per item was "
        f"{rate.corrected.text('.1%')}."
    )


def _statistics(sample: Sample, report: AgreementReport) -> list[str]:
    pairs = [judge.pooled for judge in report.judges] + [pair.labels for pair in report.pairs]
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
            f"{lead} for agreement are melded (Fay, Proschan and Brittain 2015), from "
            f"{REPLICATES:,} Bayesian bootstrap replicates of whole cases (Rubin 1981)."
        )
    if any(rate.corrected.estimate is not None for rate in report.rates):
        sentences.append(
            "Estimated rates use the stratified form of prediction-powered inference (Angelopoulos "
            "et al. 2023), with melded Clopper–Pearson intervals that take the case as the unit."
        )
    if any(rate.effect for rate in report.rates):
        sentences.append("The corrected effect is the attacks' estimated rate less their twins'.")
    return sentences
