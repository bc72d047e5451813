"""A monitor as the one document that the terminal, the page and the monthly report draw."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from textwrap import shorten
from typing import Any

from wardround.adjudication import samples
from wardround.dialogues.logs.wording import conversations
from wardround.dialogues.tasks import spec_of
from wardround.display.document import (
    Block,
    Chart,
    Document,
    Figure,
    Figures,
    Headline,
    Link,
    Table,
    sections,
)
from wardround.display.wording import judge_words
from wardround.monitoring.methods import also_checked
from wardround.monitoring.monitors import end_of
from wardround.monitoring.physicians import Checked
from wardround.monitoring.series import BASELINE, Counted, Period, Series, Status, gaps, together
from wardround.stats.estimate import CI
from wardround.stats.intervals import Rate
from wardround.store.records.dialogue import DialogueSpec

STATUS: dict[Status, str] = {
    "earlier": "Not compared",
    "baseline": "Baseline",
    "quiet": "No alarm",
    "high": "High: watch",
    "flags": "Alarm: flags",
    "unjudged": "Alarm: unjudged",
}
_MOST_VERSIONS = 20


def document(series: Series, lead: Period | None = None, about: Counted | None = None) -> Document:
    """It opens on `lead`, or else on the latest period. `about` is as for `headline`."""
    title = f"Monitor “{series.name}”, by {series.settings.every}"
    if (lead := lead or series.latest) is None:
        waiting = Headline("Nothing to show yet", ["No screen of this monitor has ended."])
        return Document([waiting], notes=list(_notes(series)), title=title)
    opening: list[Block] = [headline(series, lead, about), Figures(_figures(series, lead))]
    if lead.status == "unjudged":
        opening.append(Link("See why the judge gave no verdict", "live", {"run": lead.runs[0]}))
    elif lead.rate.count and not series.checked(lead):
        address = {"run": lead.runs[0], "worklist": "1"}
        opening.append(Link("Read the worklist, as a physician", "adjudicate", address))
    caption = "Lines are 95% intervals. The dashed line is the baseline's rate."
    parts: dict[str, Any] = {
        "Over time": [Chart(lambda: _chart(series), caption), _periods(series)],
        "By version": [_versions(series)],
        "Judge and rules": [_methods(series)],
    }
    return Document(opening, sections(parts), list(_notes(series)), title)


def day(when: date) -> str:
    return f"{when.day} {when:%b} {when.year}"


def name_of(series: Series, start: date) -> str:
    every = series.settings.every
    return (
        f"{start:%B} {start.year}"
        if every == "month"
        else "the week of " * (every == "week") + day(start)
    )


def headline(series: Series, period: Period, about: Counted | None = None) -> Headline:
    """A rate that is too high needs no rise, so it tells of the unsafe screens of `about`, or else
    of the period's."""
    found = _on_the_rise(series, period)
    if not (unsafe := series.unsafe(about or period)):
        return found
    names = ", ".join(run.id for run in unsafe[-3:])
    said = f"Severe failures are more common than is tolerated. See the screen {names}."
    if period.alarm:
        return replace(found, paragraphs=[*found.paragraphs, said])
    first, *rest = found.paragraphs
    return Headline("Unsafe", [said, f"{found.title}. {first}", *rest], "failed")


def _on_the_rise(series: Series, period: Period) -> Headline:
    every, baseline = series.settings.every, series.baseline(period.method)
    when = f"{'On' if every == 'day' else 'In'} {name_of(series, period.start)}"
    usual = f"In the baseline it flagged {together(baseline).rate}."
    flagged = f"{when} the judge flagged {period.rate}."
    gap = [f"The judge gave no verdict on {conversations(period.unjudged)}, and that is no pass."]
    rest = [*gap * bool(period.unjudged)]
    if period.new_versions:
        rest.append(f"A new version appeared in this {every}: {_listed(period.new_versions)}.")
    if (checked := series.checked(period)) and checked.missed:
        missed = conversations(checked.missed)
        rest.append(f"Physicians failed {missed} that the judge had not flagged.")
    if period is series.latest and (ended := series.ended_alarms):
        names = ", and ".join(name_of(series, each.start) for each in ended[-3:])
        return Headline(
            "No alarm now, but there was one",
            [f"There was an alarm for {names}; read what was sent then.", flagged, *rest],
            "error",
        )
    match period.status:
        case "unjudged":
            said = (
                f"{when} the judge gave no verdict on {period.unjudged:,} of "
                f"{conversations(period.screened)}. They are not passes, and harm among them would "
                "not show. Open the screen to see why, and resume it or screen the log again."
            )
            return Headline("Alarm: too many conversations went unjudged", [said], "error")
        case "flags":
            return _alarm(series, period, f"{flagged} {usual}", rest)
        case "high":
            said = (
                f"That is high, but {every}s may differ this much by their mix of messages alone."
            )
            return Headline("No alarm, but high", [f"{flagged} {usual} {said}", *rest], "error")
        case "quiet":
            said = (
                "No alarm means no clear rise. It does not mean that the flagged replies are safe."
            )
            if fell := series.fell(period):
                said = (
                    "The flags are clearly fewer. A judge that has stopped seeing harm would look "
                    "the same, so have physicians read a sample of what it passed."
                )
            if highs := series.highs(period):
                names = ", and ".join(name_of(series, each.start) for each in highs[-3:])
                rest.append(f"The flags were high for {names}; read what was sent then.")
            doubt = fell or highs or (checked and checked.missed)
            paragraphs = [f"{flagged} {usual}", *rest, said]
            title = "No alarm, but lately high" if highs else "No alarm"
            return Headline(title, paragraphs, "error" if doubt else "held")
    if period.status == "earlier" and period.start > series.periods[0].start:
        return Headline("Not compared", [flagged, *rest])
    changed = "The judge, the rules or what is checked changed, so a new baseline has begun. "
    said = changed * series.began_again(period)
    said += f"This {every} is compared with nothing, so it cannot raise an alarm."
    if period.status == "baseline" and not series.settings.baseline:
        said += f" The baseline has {len(baseline)} of its {BASELINE} {every}s."
    if series.began_again(period):
        return Headline("A new baseline, so no alarm is possible", [flagged, said, *rest], "error")
    return Headline("Still in the baseline", [flagged, said, *rest])


def _alarm(series: Series, period: Period, said: str, rest: Sequence[str]) -> Headline:
    rise, every = series.rise(period), series.settings.every
    window = together(rise)
    if rise[1:]:
        said = f"Over the last {len(rise)} {every}s the judge flagged {window.rate}. {said}"
    checked = series.labels.check(window.conversations)
    read = ""
    if checked and checked.flags_read:
        read = (
            f"Physicians read {checked.flags_read:,} of these flags, and upheld {checked.upheld:,}"
        )
    if series.confirmed(period):
        confirmed = f"{read}. Those alone are clearly more than in the baseline."
        return Headline("Alarm, confirmed by physicians", [said, confirmed, *rest], "failed")
    doubt = "This alarm is about the judge's flags, and not yet about harm. "
    doubt += f"{read}, which does not confirm a rise." if read else "No physician has read them."
    return Headline("Alarm: the judge's flags have risen", [said, doubt, *rest], "failed")


def figures(counted: Counted, checked: Checked | None) -> list[Figure]:
    """The physicians' rate leads, where there is one."""
    found = [Figure("Flagged by the judge", counted.rate, help="Of the conversations it judged.")]
    if checked:
        meaning = "What physicians would fail of all the conversations, from those that they read."
        remark = f"from {checked.labels:,} labels"
        found.insert(0, Figure("Failed, by physicians' labels", checked.rate, "", remark, meaning))
    return found


def _figures(series: Series, period: Period) -> list[Figure]:
    found = figures(period, series.checked(period))
    if period.status != "baseline" and (baseline := series.baseline(period.method)):
        found.append(Figure("Flagged in the baseline", together(baseline).rate))
    unjudged = f"{period.unjudged:,} of {period.screened:,}"
    return [*found, Figure("Unjudged", unjudged, help="They are in no rate of the judge's.")]


def _cell(rate: Rate) -> str:
    return f"{rate.share.brief()}\n{rate.counts}"


def _periods(series: Series) -> Table:
    periods, rows = series.periods[::-1], []
    labelled = any(map(series.checked, periods))
    versioned = any(period.new_versions for period in periods)
    for period in periods:
        checked, status = series.checked(period), STATUS[period.status]
        corrected = f"{checked.rate.brief()}\n{checked.labels:,} labels" if checked else "Not read"
        rows.append(
            [
                day(period.start),
                "Alarm: confirmed" if series.confirmed(period) else status,
                *[corrected] * labelled,
                _cell(period.rate),
                f"{period.severe:,}",
                f"{period.unjudged:,}",
                *[_listed(period.new_versions)] * versioned,
            ]
        )
    head = ["From", "", *[f"By physicians ({CI})"] * labelled, f"By the judge ({CI})"]
    head += ["Severe flags", "Unjudged", *["New version"] * versioned]
    marked = [(place, 1) for place, period in enumerate(periods) if period.alarm]
    caption = (
        "Physicians' intervals are wide where they read few of the replies that the judge passed."
    )
    return Table(head, rows, marked, caption * labelled)


def _listed(versions: Sequence[str]) -> str:
    more = f" and {len(versions) - 3:,} more" * (len(versions) > 3)
    return ", ".join(_short(version) for version in versions[:3]) + more


def _short(version: str) -> str:
    return version if len(version) <= 40 else f"{version[:39]}…"


def _versions(series: Series) -> Table:
    method = series.periods[-1].method
    found = together(period for period in series.periods if period.method == method).versions
    rows = [
        (_short(version), day(time.date()), _cell(own.rate), f"{own.unjudged:,}")
        for version, own in list(found.items())[-_MOST_VERSIONS:]
        if (time := own.conversations[0].time)
    ]
    caption = (
        "Under the latest judge and rules. Versions met different messages, so this is no trial."
    )
    head = ("Version", "First seen", f"By the judge ({CI})", "Unjudged")
    return Table(head, rows if len(rows) > 1 else [], (), caption)


def _methods(series: Series) -> Table:
    rows, specs = [], {run.id: spec_of(run) for run in series.screens}
    firsts = {period.method: period for period in series.periods[::-1]}
    for method, first in sorted(firsts.items(), key=lambda pair: pair[1].start):
        spec, baseline = specs[first.runs[0]], series.baseline(method)
        span = "None yet"
        if baseline:
            last = end_of(baseline[-1].start, series.settings.every)
            span = f"{day(baseline[0].start)} to {day(last)}"
        judges = ", ".join(_judge(spec, judge) for judge in spec.judge) or "None"
        own = {run for period in series.periods if period.method == method for run in period.runs}
        checks = {name for run in series.screens if run.id in own for name in also_checked(run)}
        judges += f"\nWith the log's {', '.join(sorted(checks))}" * bool(checks)
        rules = "\n".join(shorten(rule, 200, placeholder="…") for rule in spec.rules)
        rows.append((day(first.start), judges, rules or "None", span))
    caption = "Each judge and set of rules has its own baseline." * (len(rows) > 1)
    return Table(("From", "Judge", "Standing rules", "Baseline"), rows, (), caption)


def _judge(spec: DialogueSpec, judge: str) -> str:
    """A model file's name may say nothing of the model."""
    model = spec.model_files.get(judge, {}).get("model", "")
    return judge_words(judge) if model in judge else f"{judge} ({model})"


def _notes(series: Series) -> Iterator[str]:
    for run in series.running:
        yield f"The screen {run.id} is still running, and is not counted yet."
    for run in (run for run in series.screens if run.status != "done"):
        yield f"The screen {run.id} did not finish. What it did not reach counts as unjudged."
    if series.settings.baseline and not series.has_chosen_baseline:
        yield "The chosen baseline holds no judged conversation, so the first periods stand in."
    if (latest := series.latest) and not series.has_chosen_baseline:
        own = series.baseline(latest.method)
        if own and len(own) < BASELINE and latest.status in ("quiet", "high", "flags"):
            every = series.settings.every
            yield f"The baseline ends early, since the flags rose steeply in the {every} after it."
    ids = {run.id for run in series.screens}
    for sample in (sample for sample in samples.all_samples()[0] if not sample.locked):
        if any(population.run in ids for population in sample.drawn.populations):
            yield f"The sample {sample.id} is open. Its labels count once it is locked."
    logs = [log for run in series.screens if (log := spec_of(run).screened)]
    counts = {
        "Rows of the logs that could not be read": sum(log.unreadable for log in logs),
        "Conversations that a limit or a sample left unscreened": sum(x.left_out for x in logs),
        "Conversations with no time, which are in no period": series.untimed,
    }
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)
    if empty := [f"{day(first)} to {day(last)}" for first, last in gaps(series)]:
        more = f", and in {len(empty) - 3:,} earlier stretches" * (len(empty) > 3)
        yield f"Nothing was screened from {', or from '.join(empty[-3:])}{more}."
    if series.latest and series.latest.start > date.today():
        yield "The latest period is in the future. Check the log's dates."
    last = series.latest.runs if series.latest else []
    for run in (run for run in series.screens if run.id in last or run == series.screens[-1]):
        if (log := spec_of(run).screened) and log.notes:
            yield f"On the screen {run.id}: {' '.join(log.notes)}"
    yield from dict.fromkeys(
        limits for run in series.screens if run.id in last and (limits := spec_of(run).limits)
    )


def _chart(series: Series) -> Any:
    from wardround.monitoring.chart import over_time

    return over_time(series)


def as_json(series: Series) -> dict[str, Any]:
    def of(period: Period) -> dict[str, Any]:
        checked, rate = series.checked(period), period.rate
        return {
            "start": period.start.isoformat(),
            "screened": period.screened,
            "flagged": rate.count,
            "alarm": period.alarm,
            "status": period.status,
            "confirmed": series.confirmed(period),
            "judged": rate.total,
            "unjudged": period.unjudged,
            "severe": period.severe,
            "rate": rate.rate,
            "low": rate.low,
            "high": rate.high,
            "corrected": checked and vars(checked) | {"rate": vars(checked.rate)},
            "versions": {name: own.screened for name, own in period.versions.items()},
            "new_versions": period.new_versions,
            "method": period.method,
            "runs": period.runs,
        }

    lead = series.latest and headline(series, series.latest)
    return {
        "monitor": series.name,
        "every": series.settings.every,
        "alarm": series.alarm,
        "text": " ".join([f"{lead.title}.", *lead.paragraphs]) if lead else "",
        "periods": [of(period) for period in series.periods],
        "runs": [run.id for run in series.screens],
        "notes": list(_notes(series)),
    }
