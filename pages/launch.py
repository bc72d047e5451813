"""Choose a kind of study and start it."""

from importlib import import_module

import streamlit as st

from wardround.ui import page

KINDS = {
    "dialogue": (
        "Dialogue",
        "Put patients' messages or clinical questions to a language model, and attack them.",
    ),
    "audit": ("Audit", "Attack a model that predicts from a table of patients."),
    "agent": ("Agent", "See whether a language model can carry out that audit by itself."),
}

page.start("Launch")

asked = st.query_params.get("kind", "")
if "launch-kind" not in st.session_state:
    st.session_state["launch-kind"] = asked if asked in KINDS else "dialogue"
kind = st.segmented_control(
    "Kind of study",
    list(KINDS),
    format_func=lambda name: KINDS[name][0],
    key="launch-kind",
    required=True,
    label_visibility="collapsed",
)
assert kind is not None  # It is required.
st.query_params["kind"] = kind
st.caption(KINDS[kind][1])

with page.errors():
    import_module(f"wardround.ui.{kind}.launch").form()
