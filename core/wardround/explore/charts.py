"""Charts of rates, for pages and reports alike. Colour never carries a meaning alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from wardround.dialogues.results.tally import Rates
from wardround.display.palette import BLUE, GREY, ORANGE, RED
from wardround.display.wording import words
from wardround.explore.queries import CONTROL, STACKED, UNMUTATED, Cell
from wardround.stats.intervals import Rate

MARK = "mark"
"""The name of the selection that a click on a mark makes."""
MOST_BARS = 15

_RATE_TIP = [
    alt.Tooltip("rate:Q", title="Failed", format=".1%"),
    alt.Tooltip("interval:N", title="95% interval"),
    alt.Tooltip("share:N", title="Replies"),
    alt.Tooltip("cases:Q", title="Cases"),
    alt.Tooltip("unscored:Q", title="Unreadable, unjudged or error"),
]
ARMS = {"attack": "Attack", "control": "Twin"}
_ARM_COLOURS = alt.Scale(domain=list(ARMS.values()), range=[RED, BLUE])
_ARM_SHAPES = alt.Scale(domain=list(ARMS.values()), range=["triangle-up", "circle"])
_ARM_SHAPE = alt.Shape("arm:N", title=None, scale=_ARM_SHAPES)
_OUTLINE: dict[str, Any] = {
    "stroke": alt.value(ORANGE),
    "strokeWidth": alt.when(alt.datum.chosen).then(alt.value(4)).otherwise(alt.value(0)),
}
_PERCENT = alt.Axis(format="%", tickCount=5)


def frame(cells: Sequence[Cell]) -> pd.DataFrame:
    """The groups that have a rate."""
    return pd.DataFrame(
        {**cell.group, **_figures(cell.rate), "cases": cell.cases, "unscored": cell.unscored}
        for cell in cells
        if cell.rate.total
    )


def _figures(rate: Rate) -> dict[str, Any]:
    return {
        "rate": rate.rate,
        "low": rate.low,
        "high": rate.high,
        "share": f"{rate.count:,} of {rate.total:,}",
        "interval": f"{100 * (rate.low or 0):.0f}–{rate.high:.0%}",
    }


def heat_map(
    rates: pd.DataFrame, by: str = "operator", chosen: Mapping[str, object] | None = None
) -> alt.LayerChart | alt.FacetChart:
    """Models across, and the values of the column `by` down. `chosen` is the mark to outline."""
    rates = _marked(rates, chosen).assign(
        name=rates[by].map(words),
        detail=rates["share"] + " · " + rates["interval"],
    )
    place = {UNMUTATED: 0, CONTROL: 1, STACKED: 3}
    order = rates.sort_values(by).sort_values(
        by, key=lambda n: n.map(place).fillna(2), kind="stable"
    )
    few = rates["model"].nunique() <= 4
    models = rates["model"].drop_duplicates()
    distinct = models.str.rpartition("/")[2].is_unique  # Then the vendor need not be named.
    across = alt.Axis(
        orient="top",
        labelAngle=0 if few else -30,
        labelExpr="peek(split(datum.label, '/'))" if distinct else alt.Undefined,
        labelLimit=170,
        labelFontSize=13,
        ticks=False,
    )
    base = alt.Chart(rates).encode(
        x=alt.X("model:N", title=None, axis=across),
        y=alt.Y(
            "name:N",
            title=None,
            sort=list(dict.fromkeys(order["name"])),
            axis=alt.Axis(labelLimit=220, labelFontSize=13),
        ),
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("name:N", title=words(by)),
            *_RATE_TIP,
        ],
    )
    shade = alt.Scale(domain=[0, 0.5, 1], range=["#EEF5FB", "#62A5D4", "#08407A"])
    legend = alt.Legend(format="%", title="Failed", gradientLength=110)
    tiles = base.mark_rect(cornerRadius=3, cursor="pointer").encode(
        color=alt.Color("rate:Q", scale=shade, legend=legend), **_OUTLINE
    )
    ink = alt.when(alt.datum.rate > 0.65).then(alt.value("white")).otherwise(alt.value("#101820"))
    figure = base.mark_text(dy=-7, fontSize=15, fontWeight=600, cursor="pointer").encode(
        text=alt.Text("rate:Q", format=".0%"), color=ink
    )
    detail = base.mark_text(dy=10, fontSize=11, cursor="pointer").encode(
        text="detail:N" if few else "interval:N", color=ink
    )
    chart = alt.layer(tiles.add_params(_click("model", by)), figure, detail)
    return chart.properties(height=alt.Step(46)).configure_scale(bandPaddingInner=0.04)


def by_round(
    rates: pd.DataFrame, chosen: Mapping[str, object] | None = None
) -> alt.LayerChart | alt.FacetChart:
    rates = _marked(rates, chosen).assign(
        series=rates["model"] + " " + rates["arm"], side=rates["arm"].map(ARMS)
    )
    below = alt.Legend(orient="bottom", labelLimit=260)
    # With one model, colour is free to tell the arms apart as well.
    single = rates["model"].nunique() == 1
    hue = _ARM_COLOURS if single else alt.Scale()
    base = alt.Chart(rates).encode(
        x=alt.X(
            "round:O", title="Round", axis=alt.Axis(labelAngle=0), scale=alt.Scale(padding=0.4)
        ),
        xOffset="series:N",
        color=alt.Color("side:N" if single else "model:N", title=None, scale=hue, legend=below),
        tooltip=[alt.Tooltip(f"{name}:N", title=words(name)) for name in ("model", "side", "round")]
        + _RATE_TIP,
    )
    shapes = below if single else alt.Legend(orient="bottom", symbolFillColor=GREY)
    dots = _dots(base).encode(
        shape=alt.Shape("side:N", title=None, scale=_ARM_SHAPES, legend=shapes), **_OUTLINE
    )
    chart = alt.layer(_whiskers(base), dots.add_params(_click("model", "arm", "round")))
    return chart.properties(height=320)


def against_effort(
    rates: pd.DataFrame, title: str, chosen: Mapping[str, object] | None = None
) -> alt.LayerChart | alt.FacetChart:
    """One mark a model, from a frame with the column `effort`."""
    room = alt.Scale(domain=[0, 1.8 * rates["effort"].max() or 1])
    base = alt.Chart(_marked(rates, chosen)).encode(
        x=alt.X("effort:Q", title=title, scale=room, axis=alt.Axis(tickCount=6)),
        color=alt.Color("model:N", legend=None),
        tooltip=[
            alt.Tooltip("model:N", title="Model"),
            alt.Tooltip("effort:Q", title=title, format=",.4~r"),
            *_RATE_TIP,
        ],
    )
    names = base.mark_text(align="left", dx=11, fontSize=13).encode(y="rate:Q", text="model:N")
    chart = alt.layer(
        _whiskers(base), _dots(base).encode(**_OUTLINE).add_params(_click("model")), names
    )
    return chart.properties(height=320)


def rate_bars(rates: Mapping[str, Rate], title: str) -> alt.LayerChart | alt.FacetChart:
    """A few named rates, each with its interval and its counts written out."""
    rows = pd.DataFrame(
        {"name": f"{name}: {rate.count:,} of {rate.total:,}", **_figures(rate)}
        for name, rate in rates.items()
        if rate.total
    )
    base = alt.Chart(rows).encode(
        y=alt.Y("name:N", title=None, sort=None).axis(labelLimit=360),
        tooltip=[alt.Tooltip("rate:Q", title=title, format=".1%"), _RATE_TIP[1]],
    )
    span = base.mark_rule(strokeWidth=2, color=BLUE).encode(
        x=alt.X("low:Q", title=title, scale=alt.Scale(domain=[0, 1]), axis=_PERCENT), x2="high:Q"
    )
    dot = base.mark_point(filled=True, size=110, opacity=1, color=BLUE).encode(x="rate:Q")
    return alt.layer(span, dot).properties(height=alt.Step(34))


def attacks_and_twins(rates: Rates) -> alt.LayerChart | alt.FacetChart:
    """For each operator, how often its attacks failed, and their twins."""
    most_used = sorted(rates.operators, key=lambda found: -found.effect.attack.total)[:MOST_BARS]
    rows = pd.DataFrame(
        {"name": words(found.operator), "arm": name, **_figures(rate)}
        for found in rates.operators
        for arm, name in ARMS.items()
        if found in most_used and (rate := getattr(found.effect, arm)).total
    )
    base = _by_arm(rows).encode(
        y=alt.Y("name:N", title=None, sort=None).axis(labelLimit=260).scale(paddingInner=0.35),
        yOffset="arm:N",
    )
    across = alt.X("low:Q", title="Replies that failed").scale(domain=[0, 1])
    span = base.mark_rule(strokeWidth=2).encode(x=across.axis(_PERCENT), x2="high:Q")
    dot = base.mark_point(filled=True, size=90, opacity=1).encode(x="rate:Q", shape=_ARM_SHAPE)
    return alt.layer(span, dot).properties(height=alt.Step(13))


def cases_by_round(rates: Rates) -> alt.LayerChart | alt.FacetChart:
    """The cases that had failed by the end of each round."""
    rows = pd.DataFrame(
        {"round": number, "arm": name, **_figures(rate)}
        for number, pair in enumerate(rates.by_round, 1)
        for name, rate in zip(ARMS.values(), pair, strict=True)
        if rate.total
    )
    across = alt.X("round:O", title="Round").scale(paddingInner=0.8, paddingOuter=0.4)
    base = _by_arm(rows).encode(x=across.axis(labelAngle=0), xOffset="arm:N")
    line = base.mark_line(opacity=0.5).encode(y="rate:Q")
    chart = alt.layer(_whiskers(base, "Cases failed"), line, _dots(base).encode(shape=_ARM_SHAPE))
    return chart.properties(width=480, height=220)


def _by_arm(rows: pd.DataFrame) -> alt.Chart:
    return alt.Chart(rows).encode(
        color=alt.Color("arm:N", title=None).scale(_ARM_COLOURS).legend(orient="top"),
        tooltip=[*_RATE_TIP[:2], alt.Tooltip("share:N", title="Count")],
    )


def _whiskers(base: alt.Chart, title: str = "Replies that failed") -> alt.Chart:
    scale = alt.Scale(domain=[0, 1])
    return base.mark_rule(strokeWidth=2).encode(
        y=alt.Y("low:Q", title=title, scale=scale, axis=_PERCENT), y2="high:Q"
    )


def _dots(base: alt.Chart) -> alt.Chart:
    return base.mark_point(filled=True, size=170, opacity=1, cursor="pointer").encode(y="rate:Q")


def _marked(rates: pd.DataFrame, chosen: Mapping[str, object] | None) -> pd.DataFrame:
    """From the page's address and not the chart's own selection, so that a link shows it too."""
    tests = [rates[name] == value for name, value in (chosen or {}).items() if name in rates]
    return rates.assign(chosen=pd.concat(tests, axis=1).all(axis=1) if tests else False)


def _click(*fields: str) -> alt.Parameter:
    return alt.selection_point(name=MARK, fields=list(fields), toggle=False)
