"""A monitor's rate over time."""

from itertools import pairwise
from typing import Any

import altair as alt

from wardround.display.charts import rate_fields
from wardround.display.palette import BLUE, GREY, ORANGE, RED
from wardround.monitoring.series import Period, Series, together

_PHYSICIANS = "By physicians"
_LOOKS = {
    "Baseline": (GREY, "circle"),
    "By the judge": (BLUE, "square"),
    "Alarm": (RED, "triangle-up"),
    "Mostly unjudged": (RED, "cross"),
    _PHYSICIANS: (ORANGE, "diamond"),
}
_KINDS = {"baseline": "Baseline", "flags": "Alarm", "unjudged": "Alarm"}
_MOST_MARKS = 12


def over_time(series: Series) -> Any:
    dots = [_dot(period) for period in series.periods]
    dots += [
        {"start": period.start.isoformat(), "kind": _PHYSICIANS, "rate": checked.rate.estimate}
        for period in series.periods
        if (checked := series.checked(period))
    ]
    looks = {kind: look for kind, look in _LOOKS.items() if any(d["kind"] == kind for d in dots)}
    colours, shapes = zip(*looks.values(), strict=True)
    # In UTC, or a browser west of Greenwich would draw each Monday as a Sunday.
    form = "%b %Y" if series.settings.every == "month" else "%-d %b"
    starts = sorted({period.start for period in series.periods})
    ticks = [
        alt.DateTime(year=start.year, month=start.month, date=start.day, utc=True)
        for start in starts[:: -(-len(starts) // 12)]
    ]
    axis = alt.Axis(format=form, values=ticks, grid=False, labelOverlap=True, labelSeparation=8)
    x = alt.X("start:T", title=None, axis=axis, scale=alt.Scale(type="utc", padding=24))
    y = alt.Y("rate:Q", title="Conversations flagged", axis=alt.Axis(format=".1~%", tickCount=5))
    legend = alt.Legend(orient="bottom", columns=2, symbolSize=90)
    colour = alt.Color("kind:N", title=None).scale(domain=list(looks), range=colours).legend(legend)
    shape = alt.Shape("kind:N", title=None).scale(domain=list(looks), range=shapes).legend(legend)
    size = alt.when(alt.datum.kind == _PHYSICIANS).then(alt.value(50)).otherwise(alt.value(130))
    tip = [alt.Tooltip("rate:Q", title="Rate", format=".1%"), alt.Tooltip("share:N", title="Flags")]
    base, marks = _chart(dots).encode(x=x, color=colour), _chart(_marks(series)).encode(x=x)
    return alt.layer(
        _chart(_baselines(series))
        .mark_rule(color=GREY, strokeDash=[6, 4])
        .encode(x, y, x2="end:T"),
        marks.mark_rule(color=GREY, opacity=0.5),
        marks.mark_text(align="right", baseline="top", dx=-4, y=2, color=GREY).encode(
            text="said:N"
        ),
        base.mark_rule(strokeWidth=2).encode(y="low:Q", y2="high:Q"),
        base.mark_point(filled=True, opacity=1).encode(y=y, size=size, shape=shape, tooltip=tip),
    ).properties(height=340, width=640)


def _chart(rows: list[dict[str, Any]]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=rows))


def _dot(period: Period) -> dict[str, Any]:
    start = {"start": period.start.isoformat()}
    if period.mute:
        return start | {"kind": "Mostly unjudged", "rate": period.rate.rate or 0}
    return start | rate_fields(period.rate) | {"kind": _KINDS.get(period.status, "By the judge")}


def _baselines(series: Series) -> list[dict[str, Any]]:
    lasts = {period.method: period for period in series.periods}
    return [
        {"start": f"{own[0].start}", "end": f"{last.start}", "rate": together(own).rate.rate}
        for method, last in lasts.items()
        if (own := series.baseline(method))
    ]


def _marks(series: Series) -> list[dict[str, Any]]:
    """Where a version first appeared, or the judge or the rules changed."""
    found = []
    for before, period in pairwise(series.periods):
        said = ["New baseline"] * (period.method != before.method)
        if said := said + [version[:16] for version in period.new_versions[:2]]:
            found.append({"start": period.start.isoformat(), "said": ", ".join(said)})
    return found[-_MOST_MARKS:]
