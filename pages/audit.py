"""A tabular model's audit: the verdicts, the evidence, and a patient for whom it breaks."""

import streamlit as st

from wardround.audit import findings
from wardround.audit.rows import TRIAL
from wardround.store.runs import all_runs
from wardround.ui import blind, next_steps, page, running
from wardround.ui.audit import details, launch

page.start("Audit", "Strict gates on a model that predicts from a table, and whom it fails.")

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
    if not (found.has_result and blind.reveal(run.id, TRIAL)):
        st.stop()
    details.draw(run, found)
    next_steps.link("share", "Report and export", {"run": run.id})
