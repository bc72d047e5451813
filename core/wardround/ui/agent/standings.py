"""The tables and charts of the Benchmark page."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd
import streamlit as st

from wardround.agent.benchmark import Comparison, Entrant, Standing
from wardround.display import palette
from wardround.display.wording import words
from wardround.explore.charts import rate_bars
from wardround.stats.intervals import Rate
from wardround.store.records.agent import FAILURES
from wardround.ui import charts, text
from wardround.ui.agent.steps import FIELD_NAMES


def success(standings: Sequence[Standing]) -> None:
    rates = {each.name: each.success for each in standings}
    with st.container(key=f"{charts.WIDE}success"):
        charts.show(rate_bars(rates, "Full success, with Wilson's 95% interval"))


def results(standings: Sequence[Standing]) -> None:
    _by_model({standing.name: _results(standing) for standing in standings})


def pass_rates(standings: Sequence[Standing]) -> None:
    _by_model(
        {
            each.name: {
                FIELD_NAMES[name]: f"{_count(rate)} ({_interval(rate)})"
                for name, rate in each.passed.items()
            }
            for each in standings
        }
    )


def failures(standings: Sequence[Standing]) -> None:
    _by_model({s.name: {words(kind): str(n) for kind, n in s.failures.items()} for s in standings})
    st.caption("  \n".join(f"**{words(kind)}.** {meaning}" for kind, meaning in FAILURES.items()))


def comparisons(pairs: Sequence[Comparison]) -> None:
    text.table(
        ["Model", "Success", "Against", "Success", "Variants", "Fisher p", "Also differs"],
        [
            [
                *(pair.first, _count(pair.first_success)),
                *(pair.second, _count(pair.second_success)),
                str(len(pair.variants)),
                f"{pair.p:.2g}",
                "\n".join(pair.differences).replace("max_turns", "turns allowed"),
            ]
            for pair in pairs
        ],
    )


def spread(field: Sequence[Entrant], column: str, title: str) -> None:
    """A dot for each episode. Its tooltip names no episode, since some may be rated blind."""
    dots = pd.DataFrame(
        [
            {"model": entrant.name, "value": value}
            for entrant in field
            for episode in entrant.scored
            if (value := getattr(episode, column)) is not None
        ],
        columns=["model", "value"],
    )
    models = alt.Scale(domain=[entrant.name for entrant in field])
    chart = alt.Chart(dots).mark_circle(color=palette.BLUE, opacity=0.6)
    charts.show(
        chart.encode(
            x=alt.X("value:Q", title=title),
            y=alt.Y("model:N", title=None, scale=models, axis=alt.Axis(labelLimit=260)),
            size=alt.Size("count():Q", legend=None, scale=alt.Scale(range=[40, 300])),
            tooltip=[
                alt.Tooltip("value:Q", title=title),
                alt.Tooltip("count():Q", title="Episodes"),
            ],
        ).properties(height=alt.Step(34))
    )


def _results(standing: Standing) -> dict[str, str]:
    def shown(pattern: str, *values: float | None) -> str:
        return "unknown" if None in values else pattern.format(*values)

    s = standing
    tokens = [
        None if count is None else count / 1000 for count in (s.input_tokens, s.output_tokens)
    ]
    error = shown("{:.3g} (of {} given)", s.mean_sps_error, s.sps_given)
    return {
        "Full success": _count(s.success),
        "Wilson 95% interval": _interval(s.success),
        "Mean score": shown("{:.3f}", s.mean_score),
        "Mean tight score": shown("{:.3f}", s.mean_tight_score),
        "A blind guess would score": shown("{:.3f}", s.mean_guess_score),
        "Mean absolute SPS error": error if s.sps_given else "no SPS given",
        "Mean turns (most)": shown("{:.2f} ({})", s.mean_turns, s.most_turns),
        "Input / output tokens, thousands": shown("{:,.1f} / {:,.1f}", *tokens),
        "Cost": shown("${:,.2f}", s.cost),
        "Not counted: errors / unfinished": f"{s.errors} / {s.unfinished}",
    }


def _count(rate: Rate) -> str:
    return f"{rate.count} of {rate.total}"


def _interval(rate: Rate) -> str:
    return f"{rate.low:.3f}–{rate.high:.3f}" if rate.total else "none"


def _by_model(columns: Mapping[str, Mapping[str, str]]) -> None:
    measures = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in measures]
    text.table(["", *columns], rows)
