"""A tabular model's audit: the verdicts, the evidence, and a patient for whom it breaks."""

import streamlit as st

from wardround.audit import findings
from wardround.audit.rows import TRIAL
from wardround.store.runs import all_runs
from wardround.ui import blind, page, running
from wardround.ui.audit import comparison, details, launch, overview, patient

page.start("Audit", "The published Security Posture Score, and four strict gates beside it.")

has_audits = any(run.status != "damaged" and run.kind == "audit" for run in all_runs())
with st.expander("Start a new audit", expanded=not has_audits, icon=":material/add:"):
    launch.form()
if not has_audits:
    st.stop()

run = page.pick_run("audit", "Audit")
with page.errors():
    if run.status == "running":
        st.page_link("pages/live.py", label="Still running: watch it", query_params={"run": run.id})
    else:
        running.controls(run)
    found = findings.read(run)
    if not (found.subject and found.posture and blind.reveal(run.id, TRIAL)):
        st.stop()
    overview.draw(found)

    views = {
        "Patient": found.robust,
        "Robustness": found.robust,
        "Calibration": found.calibrated,
        "Privacy": found.private,
        "SPS": found.posture,
        "Attack limits": found.subject.columns,
        "Compare models": True,
    }
    names = [name for name, evidence in views.items() if evidence]
    tabs = dict(zip(names, st.tabs(names), strict=True))
    if found.robust:
        with tabs["Patient"]:
            patient.draw(run, found)
        with tabs["Robustness"]:
            details.robustness(found.robust)
    if found.calibrated and found.useful:
        with tabs["Calibration"]:
            details.calibration(found.calibrated, found.useful)
    if found.private:
        with tabs["Privacy"]:
            details.privacy(found.private)
    with tabs["SPS"]:
        details.score(found.posture, found.sps_check)
    if found.subject.columns:
        with tabs["Attack limits"]:
            details.limits(found.subject)
    with tabs["Compare models"]:
        comparison.draw(run)
    st.page_link("pages/share.py", label="Report and export", query_params={"run": run.id})
