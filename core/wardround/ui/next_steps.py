"""What a person can do next with a run that has ended."""

from typing import TYPE_CHECKING

import streamlit as st

from wardround.store.runs import Run, all_runs
from wardround.ui import page, text

if TYPE_CHECKING:
    from wardround.adjudication.samples import Sample

_OF_KIND = {
    "audit": [("audit", "Open the full audit")],
    "agent": [("benchmark", "Compare with other models")],
}
Step = tuple[str, str, dict[str, str]]


def links(run: Run) -> None:
    for step in _steps(run):
        link(*step)


def link(name: str, label: str, place: dict[str, str]) -> None:
    icon = ":material/arrow_forward:"
    st.page_link(f"pages/{name}.py", label=label, icon=icon, query_params=place)


def after_labels(sample: "Sample") -> None:
    """Labels change a run's result, which offers what follows from there."""
    names = [population.run for population in sample.drawn.populations]
    with st.container(horizontal=True):
        for run in (run for run in all_runs() if run.id in names):
            which = text.escape(page.caption(run)) if len(names) > 1 else "the run"
            link("live", f"Back to the result of {which}", {"run": run.id})


def _steps(run: Run) -> list[Step]:
    spec, here = run.spec, {"run": run.id}
    steps = [(name, label, here) for name, label in _OF_KIND.get(spec.kind, ())]
    if spec.kind == "judging":
        steps.append(("agreement", "See how it agrees with the raters", {"sample": spec.sample}))
    elif spec.kind == "dialogue":
        steps.append(("adjudicate", "Check the verdicts blind", here))
        if spec.monitor:
            steps.append(("monitor", "See it over time", {"monitor": spec.monitor}))
        if not spec.log:
            steps.append(("rounds", "Step and fork", here))
        if spec.suite and spec.against:
            steps.append(("fix", "Compare the two versions", {"do": "results", "fix": run.id}))
        elif not (spec.log or run.started.parent):
            steps.append(("fix", "Mend what failed", here))
    return [*steps, ("share", "Report and export", here)]
