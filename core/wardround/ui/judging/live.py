"""The Live page for a judging run. It shows no label, as the sample may still be open."""

import streamlit as st

from wardround.adjudication.judging import kind
from wardround.store.records.judging import JudgingSpec
from wardround.store.runs import Run
from wardround.ui import page
from wardround.ui.rating import judging


def draw(run: Run) -> None:
    assert isinstance(run.spec, JudgingSpec)
    if run.status == "done" and run.spec.teach:
        with page.errors():
            judging.taught_judge(run)
    elif run.status != "running":
        found = kind.summary(run)
        st.write(
            f"The model labelled {found['judged']:,} of {found['items']:,} items "
            f"({found['unjudged']:,} unjudged, {found['errors']:,} errors)."
        )
    st.page_link(
        "pages/agreement.py",
        label="Its labels show on the Agreement page, once the sample is locked",
        icon=":material/arrow_forward:",
        query_params={"sample": run.spec.sample},
    )
