"""An audit's page: its verdict, and the evidence behind it, one tab each."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from wardround.audit import view
from wardround.audit.findings import Findings
from wardround.store.runs import Run
from wardround.ui import document, terms
from wardround.ui.audit import comparison, patient


def draw(run: Run, found: Findings) -> None:
    result = view.document(found, patient_rows=True)
    document.opening(result, f"{terms.SPS} {terms.GATE}")
    tabs: list[tuple[str, Callable[[], None]]] = [
        (section.title, partial(document.blocks, section.blocks)) for section in result.sections
    ]
    if found.robust:
        tabs.insert(bool(found.subgroups), ("Patient", partial(patient.draw, run, found)))
    tabs.append(("Compare models", partial(comparison.draw, run)))
    for tab, (_, fill) in zip(st.tabs([title for title, _ in tabs]), tabs, strict=True):
        with tab:
            fill()
    st.caption(result.about)
    if not run.shipped:
        st.page_link(
            "pages/launch.py",
            label="Audit a changed model with these settings",
            icon=":material/replay:",
            query_params={"kind": "audit", "like": run.id},
        )
