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
    "agent": ("Agent", "See whether a language model can audit a risk model by itself."),
}

page.start("Launch")

# The address decides. One that names no kind, as after Back, shows the kind last seen.
asked = st.query_params.get("kind", "")
kind = asked if asked in KINDS else st.session_state.get("launch-last-kind", "dialogue")
key = f"launch-kind-{kind}"


def choose() -> None:
    st.query_params["kind"] = st.session_state.get(key) or kind


st.session_state["launch-last-kind"] = kind
st.segmented_control(
    "Kind of study",
    list(KINDS),
    default=kind,
    format_func=lambda name: KINDS[name][0],
    key=key,
    on_change=choose,
    required=True,
    label_visibility="collapsed",
)
if asked != kind:
    st.query_params["kind"] = kind
st.caption(KINDS[kind][1])

with page.errors():
    import_module(f"wardround.ui.{kind}.launch").form()
