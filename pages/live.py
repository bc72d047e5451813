"""Watch a run as it happens. Closing this page does not disturb it."""

from importlib import import_module

import streamlit as st

from wardround.ui import access, deleting, next_steps, page, running

access.require_owner()
page.frame("Live")
page.from_the_top()
with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
    st.title("Live", anchor=False, width="content")
    run = page.pick_run()
going = run.status == "running"
package = "monitoring" if getattr(run.spec, "log", None) else run.kind


@st.fragment(run_every=0.25 if going else None)
def view() -> None:
    if (run.status == "running") != going:
        st.rerun()
    with page.errors():
        with st.container():  # Keeps what follows in its place when the controls change.
            running.controls(run)
        import_module(f"wardround.ui.{package}.live").draw(run)


if not going:
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.status == "done":
            next_steps.links(run)
        deleting.button(run)
view()
