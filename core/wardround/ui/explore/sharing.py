"""A run as a file, and a colleague's file as a run."""

from functools import partial
from io import BytesIO

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from wardround import studies
from wardround.adjudication.rating import masks
from wardround.sharing import documents, exports, handover, paper, reports, withholding
from wardround.sharing.paper import table
from wardround.sharing.reports import printing
from wardround.store.runs import Run, all_runs, find_run
from wardround.studies.kinds import KINDS
from wardround.ui import document, page, running, terms, text
from wardround.ui.explore import url


def offer(run: Run) -> None:
    if not KINDS[run.kind].has_report:
        st.info("This run labels a sample. Its results are in the report of the run it sampled.")
        return
    patient_rows, screen = False, withholding.is_screen(run)
    if (private := withholding.holds_patient_rows(run)) or run.kind == "audit":
        patient_rows = st.checkbox(
            "Include patients' words" if screen else "Include patient rows",
            key=f"patient-rows-{run.id}",
            help=withholding.WORDS_LEFT_OUT
            if screen
            else "Examples that show a patient's values. Models and whole tables never travel.",
        )
    if private and patient_rows:
        what = "words" if screen else "values"
        st.warning(
            f"These are real patients' {what}. Check that whoever gets the file may see them."
        )
    healthbench = _asks_for_healthbench([run])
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
            disabled=is_blind
            or (screen and not patient_rows and suffix not in exports.TABLE_FORMATS),
            on_click="ignore",
        )

    with _card(
        "Report",
        "The finding in plain words, with charts, examples and limits. One HTML file that opens "
        "offline and prints well.",
    ):
        st.download_button(
            "Download report",
            partial(reports.of_run, run, patient_rows=patient_rows, healthbench=healthbench),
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
        "Wardround. It holds no API key and no rater's link.",
    ):
        export(".wardround", "Download the whole run")
    if screen and not patient_rows:
        st.caption("The whole run and the Inspect log need “Include patients' words”, above.")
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


def _asks_for_healthbench(runs: list[Run]) -> bool:
    firsts = (next(run.histories(), None) for run in runs)
    if not any(first and withholding.quotes_healthbench(first) for first in firsts):
        return False
    return st.checkbox("Include examples from HealthBench", help=withholding.HEALTHBENCH)


def offer_documents() -> None:
    kinds = {run: studies.listing(run).kind for run in all_runs()}
    runs = {
        run.id: run
        for run, kind in kinds.items()
        if kind and KINDS[kind].has_report and not run.started.parent
    }
    names = url.several(
        "Runs",
        "runs",
        list(runs),
        wording=lambda name: page.caption(runs[name]) if name in runs else name,
        placeholder="Choose one or more",
    )
    if not (chosen := sorted(map(find_run, names), key=lambda run: run.started.at)):
        return
    head, *_ = profiles = paper.profiles(chosen)
    document.blocks(table.for_reading(profiles))
    if any(run.kind == "dialogue" for run in chosen):
        st.caption(terms.TWIN)
    healthbench = _asks_for_healthbench(chosen)

    def button(label: str, name: str, *, disabled: bool = False) -> None:
        part, _, ending = name.partition(".")
        make = partial(documents.of_runs, chosen, part, f".{ending}", healthbench=healthbench)
        icon = ":material/download:"
        st.download_button(label, make, name, icon=icon, on_click="ignore", disabled=disabled)

    with _card("For a committee", "What was tested, before and after, and room to sign."):
        button("Document", "document.html")
        button("As PDF", "document.pdf", disabled=printing.browser() is None)
    with _card("For a paper", "The table as LaTeX, charts as SVG and PDF, and a TRIPOD appendix."):
        button("All of them", "paper.zip")
    with _card("For a registry", "A draft of CHAI's model card, from the runs of one model."):
        button("Model card", "card.xml", disabled=any(p.label != head.label for p in profiles))


def receive() -> None:
    upload = st.file_uploader("A .wardround file from a colleague")
    if running.start_button("Import", "import", icon=None, disabled=upload is None) and upload:
        with page.errors():
            run = running.once(upload.file_id, lambda: handover.receive(upload, upload.name)).run
            st.success(text.escape(f"Imported {page.caption(run)}."))
            view = {"dialogue": "dialogues", "agent": "agents", "audit": "audits"}[run.kind]
            where = {"view": view, "run": run.id, "episode_run": run.id, "audit": run.id}
            st.page_link("pages/explore.py", label="Explore it", query_params=where)
