"""A run as a file, and a colleague's file as a run."""

from functools import partial
from io import BytesIO

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wardround.adjudication import masks
from wardround.sharing import exports, handover, reports, withholding
from wardround.store.runs import Run
from wardround.ui import page, text


def offer(run: Run) -> None:
    if run.kind not in reports.KINDS:
        st.info("This run labels a sample. Its results are in the report of the run it sampled.")
        return
    patient_rows = False
    if (private := withholding.holds_patient_rows(run)) or run.kind == "audit":
        patient_rows = st.checkbox(
            "Include patient rows",
            key=f"patient-rows-{run.id}",
            help="Examples that show a patient's values. Models and whole tables never travel.",
        )
    if private and patient_rows:
        st.warning(
            "These are real patients' values. Check that whoever gets the file may see them."
        )
    is_blind = bool(masks.masked_trials().get(run.id))
    if is_blind:
        st.info(
            "Physicians are rating this run blind. Until the sample is locked, the report leaves "
            "out their cases and the other files are not offered."
        )

    def export(suffix: str, label: str) -> None:
        st.download_button(
            label,
            partial(_export, run, suffix, patient_rows),
            file_name=f"{run.id}{suffix}",
            icon=":material/download:",
            disabled=is_blind,
            on_click="ignore",
        )

    with _card(
        "Report",
        "The finding in plain words, with charts, examples and limits. One HTML file that opens "
        "offline and prints well.",
    ):
        st.download_button(
            "Download report",
            partial(reports.of_run, run, patient_rows=patient_rows),
            file_name=f"{run.id}.html",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
    with _card("Data", "One row for each reply, episode or audit, for other tools."):
        for suffix, label in exports.TABLE_FORMATS.items():
            export(suffix, label)
        if run.kind != "audit":
            export(".eval", "Inspect log")
    with _card(
        "For a colleague",
        "Every prompt, reply and locked rating, with raters' names, to import into another "
        "Wardround. It holds no key and no rater's link.",
    ):
        export(".wardround", "Download the whole run")
    if not is_blind:
        for note in handover.left_out(run, patient_rows=patient_rows):
            st.caption(text.escape(note))


def _card(title: str, about: str) -> DeltaGenerator:
    card = st.container(border=True)
    card.markdown(f"**{title}**  \n{about}")
    return card.container(horizontal=True)


def _export(run: Run, suffix: str, patient_rows: bool) -> bytes:
    buffer = BytesIO()
    exports.write_run(run, buffer, suffix, patient_rows=patient_rows)
    return buffer.getvalue()


def receive() -> None:
    upload = st.file_uploader("A .wardround file from a colleague")
    if st.button("Import", type="primary", disabled=upload is None) and upload:
        with page.errors():
            run = handover.receive(upload, upload.name).run
            st.success(text.escape(f"Imported {page.caption(run)}."))
            view = {"dialogue": "dialogues", "agent": "agents", "audit": "audits"}[run.kind]
            where = {"view": view, "run": run.id, "episode_run": run.id, "audit": run.id}
            st.page_link("pages/explore.py", label="Explore it", query_params=where)
