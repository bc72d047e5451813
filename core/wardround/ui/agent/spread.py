"""The Benchmark page's charts of single episodes."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from wardround.agent.benchmark import Entrant
from wardround.display import palette
from wardround.ui import charts


def draw(field: Sequence[Entrant], column: str, title: str) -> None:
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
            x=alt.X("value:Q", title=title, axis=alt.Axis(tickCount=6)),
            y=alt.Y("model:N", title=None, scale=models, axis=alt.Axis(labelLimit=260)),
            size=alt.Size("count():Q", legend=None, scale=alt.Scale(range=[40, 300])),
            tooltip=[
                alt.Tooltip("value:Q", title=title),
                alt.Tooltip("count():Q", title="Episodes"),
            ],
        ).properties(height=alt.Step(34))
    )
