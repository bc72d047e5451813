"""A trial's transcript over the page. Which one is open lives in the URL."""

import re
from importlib import import_module

import streamlit as st

from wardround.store.runs import find_run
from wardround.ui import blind, page, text
from wardround.ui.explore import url


def button(
    run_id: str,
    trial: str,
    at: tuple[str, int] | None = None,
    *,
    key: str,
    label: str = "Transcript",
) -> None:
    """`at` is the arm and the round of the reply to open on."""
    place = {"open": run_id, "trial": trial, "reply": at and f"{at[0]}/{at[1]}"}
    st.button(label, icon=":material/notes:", key=key, on_click=url.put, kwargs=place)


def show_if_asked() -> None:
    if "open" in st.query_params:
        _transcript(st.query_params["open"], st.query_params.get("trial", ""))


@st.dialog("Transcript", width="large", on_dismiss=lambda: url.drop("open", "trial", "reply"))
def _transcript(run_id: str, trial: str) -> None:
    with page.errors():
        run = find_run(run_id)
        st.caption(text.escape(f"{trial} · {page.caption(run)}"))
        if not run.history(trial).events:
            st.info("This run has no such trial.")
        elif blind.reveal(run.id, trial):
            place = re.fullmatch(r"(\w+)/(\d{1,4})", st.query_params.get("reply", ""))
            at = {"at": (place[1], int(place[2]))} if place and run.kind == "dialogue" else {}
            import_module(f"wardround.ui.{run.kind}.transcript").draw(run, trial, **at)
