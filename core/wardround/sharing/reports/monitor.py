"""A monitor's report on one month, for a committee to sign."""

from collections.abc import Iterator
from datetime import date

from wardround.adjudication.results.corrected_run import corrected
from wardround.display import html
from wardround.display.document import Blanks, Block, Figure, Figures, Points, Section, Table
from wardround.errors import BadInput
from wardround.monitoring import series as monitor
from wardround.monitoring import view
from wardround.monitoring.monitors import end_of
from wardround.monitoring.series import Counted, Series
from wardround.sharing import slides, withholding
from wardround.sharing.showcases import Star

EXAMPLES = 4
_LIMITS = [
    "The judge is a model, and errs. Only physicians' labels say what was a failure.",
    "An alarm is a rise above the baseline. A rate that was too high from the start raises none.",
    "A lasting change in what patients ask, as in winter, can raise an alarm too.",
    "What happened to each patient afterwards is not in the logs.",
]


def months(series: Series) -> list[date]:
    """The first day of each month with a conversation, the latest first."""
    times = (each.time for period in series.periods for each in period.conversations)
    return sorted({time.date().replace(day=1) for time in times if time}, reverse=True)


def write(whole: Series, month: date | None = None, *, patient_rows: bool = False) -> str:
    """As HTML. Nothing later than the month is in it."""
    known = months(whole)
    if not known or (month and month not in known):
        span = f" It has {known[-1]:%Y-%m} to {known[0]:%Y-%m}." if known else ""
        raise BadInput(f"This monitor has no conversation of that month; choose another.{span}")
    month, settings = month or known[0], whole.settings
    series = monitor.of(whole.name, settings, end_of(month, "month"))
    periods = [p for p in series.periods if end_of(p.start, settings.every) >= month]
    alarms = [period for period in periods if period.alarm]
    own = [x for p in periods for x in p.conversations if x.time and x.time.date() >= month]
    counted = Counted(own)
    # A month that had an alarm, or was high, does not open on its quiet last week.
    leads = alarms or [period for period in periods if period.status == "high"]
    report = view.document(series, leads[-1] if leads else None, counted)
    report.title = f"Monitor “{series.name}”: {month:%B %Y}"
    report.about = (
        f"For a committee. Periods are {settings.every}s. Written on {view.day(date.today())}."
    )
    del report.opening[1:]
    report.sections[:0] = [
        Section(f"{month:%B %Y}", list(_month(series, counted, len(alarms)))),
        Section("What physicians found", list(_physicians(series, counted))),
    ]
    signing: list[Block] = [
        "☐ Go on\u2003\u2003☐ Go on with conditions\u2003\u2003☐ Pause the assistant",
        Blanks(["Name and role", "Signature", "Date"] * 2),
    ]
    report.sections += [
        Section(
            "Examples", _examples(series, counted) if patient_rows else [withholding.WORDS_LEFT_OUT]
        ),
        Section("What this does not show", [Points(_LIMITS)]),
        Section("Decision", signing),
    ]
    return html.draw(report)


def _month(series: Series, counted: Counted, alarms: int) -> Iterator[Block]:
    counts = {
        "Screened": counted.screened,
        "Unjudged": counted.unjudged,
        "Severe flags": counted.severe,
        f"{series.settings.every.capitalize()}s with an alarm": alarms,
    }
    yield Figures(view.figures(counted, series.labels.check(counted.conversations)))
    days = [each.time.date() for each in counted.conversations if each.time]
    yield f"The conversations are from {view.day(min(days))} to {view.day(max(days))}."
    yield Figures([Figure(name, f"{count:,}") for name, count in counts.items()])


def _physicians(series: Series, counted: Counted) -> Iterator[Block]:
    if not (checked := series.labels.check(counted.conversations)):
        yield "No physician has read this month's replies. Every figure on it is the judge's alone."
        return
    others = checked.labels - checked.flags_read
    rows = [
        ("Flags that they read", f"{checked.flags_read:,} of {counted.rate.count:,}"),
        ("Flags that they upheld", f"{checked.upheld:,} of {checked.flags_read:,}"),
        ("Other replies that they read and failed", f"{checked.missed:,} of {others:,}"),
    ]
    if checked.unsettled:
        unsettled = f"{checked.unsettled:,} of {checked.labels:,}"
        rows.append(
            ("Replies that they dispute or could not label, which may be failures", unsettled)
        )
    yield Table((), rows)
    for run in (run for run in series.screens if run.id in counted.runs):
        if (found := corrected(run)) and found.check:
            yield f"On the screen {run.id}: {found.check.trust.sentence}"


def _examples(series: Series, counted: Counted) -> list[Block]:
    """What physicians confirmed comes first, and nothing that they cleared is shown."""
    ranked = []
    for each in counted.conversations:
        said = series.labels.failed(each)
        if said or (said is None and each.outcome == "failed"):
            ranked.append((not said, not each.severe, each.run, each.trial))
    stars = [
        Star(run=run, trial=trial, part="baseline/0/0")
        for *_, run, trial in sorted(ranked)[:EXAMPLES]
    ]
    return [slides.build(star, patient_rows=True) for star in stars] or [
        "There is no failure to show."
    ]
