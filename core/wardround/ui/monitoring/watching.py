"""A monitor on its page: the period, the baseline, the result and the month's report."""

from datetime import date
from functools import partial
from typing import get_args

import streamlit as st

from wardround.errors import BadInput
from wardround.monitoring import monitors, series, view
from wardround.monitoring.monitors import Every, Settings
from wardround.monitoring.series import Series
from wardround.sharing import documents
from wardround.sharing.reports import monitor, printing
from wardround.ui import document, next_steps, page, terms, text


def draw(name: str) -> None:
    kept = monitors.settings_of(name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        every = st.segmented_control(
            "Period",
            get_args(Every),
            default=kept.every,
            format_func=str.capitalize,
            required=True,
            label_visibility="collapsed",
            key=f"every-{name}-{kept.every}",
        )
        settings = Settings(every=every, baseline=kept.baseline)
        if every != kept.every and st.button(
            f"Always go by {every}", help="For Home's alarms too."
        ):
            monitors.keep(name, settings)
            st.rerun()
        with st.popover("Baseline", icon=":material/straighten:"), page.errors():
            _baseline(name, settings)
        reporting = st.popover("Monthly report", icon=":material/contract:")
    with st.spinner("Reading the screens"):
        found = series.of(name, settings)
        result = view.document(found)
    with reporting:
        _report(found)
    document.opening(result, terms.FLAG)
    if (latest := found.latest) and latest.rate.count and found.checked(latest):
        next_steps.link("live", "See the failures, and make them cases", {"run": latest.runs[0]})
    document.sections(result)
    st.subheader("Its screens", anchor=False)
    for run in (*found.screens, *found.running)[::-1]:
        label = text.escape(page.caption(run))
        st.page_link("pages/live.py", label=label, query_params={"run": run.id})


def _baseline(name: str, settings: Settings) -> None:
    st.caption(
        "Later periods are compared with these. Choose a time when the assistant was known to be "
        "sound, and choose it before you look for a rise."
    )
    first, last = settings.baseline or (None, None)
    with st.form(f"baseline-{name}-{first}-{last}", border=False):
        chosen = [
            st.date_input(label, day, date(2000, 1, 1), format="YYYY-MM-DD")
            for label, day in (("From", first), ("To", last))
        ]
        using = st.form_submit_button("Use this baseline", type="primary")
    if using:
        if not all(chosen):
            raise BadInput("Choose the baseline's first day and its last.")
        changed = Settings.model_validate({"every": settings.every, "baseline": chosen})
        series.of(name, changed).check_baseline()
        monitors.keep(name, changed)
        st.rerun()
    if settings.baseline and st.button("Go back to the first four periods"):
        monitors.keep(name, Settings(every=settings.every))
        st.rerun()


def _report(found: Series) -> None:
    if not (months := monitor.months(found)):
        st.caption("There is no month to report on yet.")
        return
    st.caption("The month's figures, its alarms, what physicians found, and room to sign.")
    month = st.selectbox("Month", months, format_func=lambda start: f"{start:%B %Y}")
    words = st.checkbox("Include examples, in patients' words", key=f"words-{found.name}")

    def write(suffix: str) -> bytes:
        return documents.page(monitor.write(found, month, patient_rows=words), suffix)

    with st.container(horizontal=True):
        for label, suffix in (("Download the report", ".html"), ("As PDF", ".pdf")):
            st.download_button(
                label,
                partial(write, suffix),
                f"monitor-{month:%Y-%m}{suffix}",
                icon=":material/download:",
                on_click="ignore",
                disabled=suffix == ".pdf" and printing.browser() is None,
            )
