"""A judging run's trials are read on the Agreement page, beside the raters' labels."""

from wardround.store.runs import Run
from wardround.ui.judging import live


def draw(run: Run, trial: str) -> None:
    live.draw(run)
