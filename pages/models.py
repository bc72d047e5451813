"""Add a model or an application, try it, and keep it by name for the other pages."""

import hashlib

import streamlit as st
import tomli_w

from wardround.errors import BadInput
from wardround.providers import catalog, model_file
from wardround.studies.check import check
from wardround.ui import page, running, text
from wardround.ui.models import keys, trying
from wardround.ui.models.form import Form

page.start("Models", "Add a model or an application once, then pick it by name on any page.")


def show_next(name: str, notice: str) -> None:
    """Begin the page afresh, with that model chosen."""
    st.session_state["models-next"] = name, notice
    st.session_state["models-edition"] = st.session_state.get("models-edition", 0) + 1
    st.rerun()


def save(document: catalog.Document, in_place_of: str) -> None:
    name = document["name"]
    if name.casefold() != in_place_of.casefold() and catalog.saved_path(name).exists():
        raise BadInput(f"There is already a model called {name}; choose another name.")
    catalog.save(document)
    if in_place_of and catalog.saved_path(in_place_of) != catalog.saved_path(name):
        catalog.saved_path(in_place_of).unlink()
    show_next(name, f"Saved. Every page now offers {name}.")


chosen, notice = st.session_state.pop("models-next", (None, ""))
if chosen is not None:
    st.session_state["models-chosen"] = chosen
edition = st.session_state.get("models-edition", 0)

left, right = st.columns(2, gap="large", vertical_alignment="bottom")
chosen = left.selectbox(
    "Model",
    ["", *catalog.saved()],
    format_func=lambda name: name or "Add a new one",
    key="models-chosen",
    persist_state="session",
)
saved: catalog.Document = {}
with page.errors():
    if chosen:
        saved = catalog.document_of(chosen)
    else:
        with right.popover("Start from a model file", icon=":material/upload:"):
            file = st.file_uploader("Model file", type=["toml"], key=f"models-file-{edition}")
        if file:
            saved = catalog.document_of(str(running.upload(file)))
if chosen:
    with right, st.container(horizontal=True):
        content = tomli_w.dumps(model_file.masked(saved))
        st.download_button(
            "Its model file", content, catalog.saved_path(chosen).name, icon=":material/download:"
        )
        with st.popover("Delete", icon=":material/delete:", key=f"models-delete-{edition}"):
            st.caption("Runs that used it keep their own copy.")
            if st.button(text.escape(f"Delete {chosen}"), key=f"delete-{chosen}"):
                catalog.saved_path(chosen).unlink(missing_ok=True)
                show_next("", f"Deleted {chosen}.")
if notice:
    st.toast(text.escape(notice), icon=":material/check:")

saved = catalog.hold_secrets_in_memory(saved) if saved else {}
key = f"model-{edition}-{hashlib.sha256(repr(saved).encode()).hexdigest()[:8]}"
with st.container(border=True):
    form = Form(saved, key)
    for variable in catalog.other_variables(saved):
        keys.field(variable.replace("_", " ").capitalize(), variable, key)

with st.container(horizontal=True, vertical_alignment="center"):
    tried = running.start_button("Try it", "models-try", icon=":material/science:", primary=False)
    saving = running.start_button("Save", "models-save", icon=":material/save:")
    st.caption("Trying makes up to seven short calls, with no patient's data.")
with page.errors():
    if saving:
        save(form.document(), chosen)
    if tried:
        st.session_state.pop("models-checked", None)
        with st.spinner("Calling it"):
            st.session_state["models-checked"] = key, check(catalog.unsaved(form.document()))
checked_for, checked = st.session_state.get("models-checked", (None, None))
if checked_for == key:
    trying.show(checked)
