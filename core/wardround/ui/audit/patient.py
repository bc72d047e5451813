"""One broken patient: the record, the small change, and the prediction that flipped."""

import pandas as pd
import streamlit as st

from wardround.audit import charts
from wardround.audit.findings import Findings, patient_name, patient_table
from wardround.audit.rows import TRIAL
from wardround.store.records.audit import BrokenPatient
from wardround.store.runs import Run
from wardround.ui import next_steps, text
from wardround.ui.charts import show
from wardround.ui.explore import star

_HEADINGS = {"column": "Measurement", "before": "As charted", "after": "Changed to", "change": "By"}


def draw(run: Run, found: Findings) -> None:
    if not found.examples or found.subject is None:
        st.info("No patient was broken within these budgets.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        example = st.selectbox("Patient", found.examples, format_func=_title, key=f"case-{run.id}")
        star.button(run.id, TRIAL, example.id)

    st.caption(text.escape(f"The change is within {found.budget_words(example.budget_sd)}."))
    before, after = st.columns(2, border=True)
    with before:
        st.metric("Risk as charted", _risk(example.risk_before, found.subject.threshold))
        text.plain(f"The model says {example.truth}, which is right.")
    with after:
        st.metric("Risk after the change", _risk(example.risk_after, found.subject.threshold))
        text.plain(f"The model says {example.predicted_after}, which is wrong.")

    record, chart = st.columns([3, 2])
    table = pd.DataFrame(patient_table(example)).rename(columns=_HEADINGS)
    record.dataframe(table, hide_index=True)
    with chart:
        if any(change.sd is not None for change in example.changes):
            show(charts.patient_change(example))
        st.caption(
            "Changes that the flip does not need have been undone. Whether this is still the "
            "same patient is for a physician to say."
        )
        next_steps.link("adjudicate", "Check these patients blind", {"run": run.id})


def _title(example: BrokenPatient) -> str:
    count = len(example.changes)
    changed = f"{count} value{'s' * (count != 1)} changed"
    return f"{patient_name(example)} ({example.truth}): {changed}"


def _risk(risk: float, threshold: float) -> str:
    """With enough digits to show on which side of the threshold it lies."""
    digits = next((n for n in range(1, 5) if f"{risk:.{n}%}" != f"{threshold:.{n}%}"), 1)
    return f"{risk:.{digits}%}"
