"""What the pages' charts share."""

from typing import Any

import altair as alt
import pandas as pd
import streamlit as st

from wardround.palette import BLUE


def show(chart: Any, **options: Any) -> Any:
    return st.altair_chart(chart, width="stretch", **options)


def interval_bars(rates: pd.DataFrame, by: str, title: str) -> alt.LayerChart:
    """A dot and a 95% interval for each row, which has `rate`, `low`, `high`, `count`, `total`."""
    scale = alt.Scale(domain=[0, 1])
    base = alt.Chart(rates).encode(
        y=alt.Y(f"{by}:N", title=None, sort=None, axis=alt.Axis(labelLimit=260)),
        tooltip=[
            f"{by}:N",
            "count:Q",
            "total:Q",
            *(alt.Tooltip(f"{name}:Q", format=".1%") for name in ("rate", "low", "high")),
        ],
    )
    span = base.mark_rule(strokeWidth=2, color=BLUE).encode(
        x=alt.X("low:Q", title=title, scale=scale, axis=alt.Axis(format="%")), x2="high:Q"
    )
    dot = base.mark_point(filled=True, size=110, opacity=1, color=BLUE).encode(x="rate:Q")
    return (span + dot).properties(height=alt.Step(34))
