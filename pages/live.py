"""Watch a run as it happens. Closing this page does not disturb it."""

from importlib import import_module

import streamlit as st

from wardround.ui import access, page, running

NEXT = {
    "dialogue": [("adjudicate", "Check the verdicts blind"), ("rounds", "Step and fork")],
    "audit": [("audit", "Open the full audit")],
    "agent": [("benchmark", "Compare with other models")],
}

access.require_owner()
page.frame("Live")
with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
    st.title("Live", anchor=False, width="content")
    run = page.pick_run()
going = run.status == "running"


@st.fragment(run_every=0.25 if going else None)
def view() -> None:
    if (run.status == "running") != going:
        st.rerun()
    with page.errors():
        with st.container():  # Keeps what follows in its place when the controls change.
            running.controls(run)
        import_module(f"wardround.ui.{run.kind}.live").draw(run)


if run.status == "done":
    with st.container(horizontal=True):
        for name, label in [*NEXT.get(run.kind, ()), ("share", "Report and export")]:
            icon = ":material/arrow_forward:"
            st.page_link(f"pages/{name}.py", label=label, icon=icon, query_params={"run": run.id})
view()
