"""An audit on the Live page: what it is doing, and each result as it arrives."""

import streamlit as st

from wardround.audit import findings, view
from wardround.audit.rows import TRIAL
from wardround.runner import live
from wardround.store.runs import Run
from wardround.ui import blind, document, terms, text


def draw(run: Run) -> None:
    for stream in live.read(run):
        if doing := stream.text.strip().rpartition("\n")[2]:
            st.markdown(f":material/hourglass_top: {text.escape(doing)}")
    found = findings.read(run)
    if found.has_result and (not found.examples or blind.reveal(run.id, TRIAL)):
        document.opening(view.document(found), f"{terms.SPS} {terms.GATE}")
