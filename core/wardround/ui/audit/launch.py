"""The form that starts an audit, of a variant or of the user's own files."""

from pathlib import Path
from typing import Any

import streamlit as st

from wardround import studies, tables
from wardround.store.records.audit import AuditSpec
from wardround.ui import page, running, text

VARIANTS = {
    "baseline": "Breast cancer: logistic regression (baseline)",
    "calibrated": "Breast cancer: calibrated random forest (calibrated)",
    "hardened": "Breast cancer: adversarially trained XGBoost (hardened)",
    "mimic_baseline": "ICU mortality: logistic regression (mimic_baseline)",
    "mimic_calibrated": "ICU mortality: calibrated XGBoost (mimic_calibrated)",
    "mimic_hardened": "ICU mortality: adversarially trained XGBoost (mimic_hardened)",
}
PROTOCOLS = {
    "published": "As the paper's code computes it",
    "described": "As its text describes it",
}
TABLES = "CSV, TSV, Excel or Parquet"
OWN = "Your own model"


def form() -> None:
    source = st.radio("What to audit", ["One of the paper's models", OWN], horizontal=True)
    settings: dict[str, Any] | None
    if source == OWN:
        settings = _own_files()
    else:
        chosen = st.selectbox("Model", list(VARIANTS), index=2, format_func=VARIANTS.__getitem__)
        settings = {"variant": chosen}
    more = _more_settings()
    if st.button("Start the audit", type="primary", disabled=settings is None) and settings:
        with page.errors():
            running.start(studies.make_spec(AuditSpec, settings | more))


def _own_files() -> dict[str, Any] | None:
    """None until everything that an audit needs has been given."""
    left, right = st.columns(2)
    model = left.file_uploader("Model", help="skops, XGBoost, LightGBM, ONNX, pickle or joblib")
    trusted = left.checkbox(
        "I trust this file to run code", help="Pickle and joblib files run code when they load."
    )
    first = right.file_uploader(
        "Patients", help=f"{TABLES}. Alone, its leading 80% of rows are the training rows."
    )
    test = right.file_uploader(
        "Test patients, if they are in a separate file",
        help="With this, every row of the first table is a training row.",
    )
    st.caption("The files stay on the machine that runs Wardround. The run keeps a copy.")
    if first is None:
        return None
    table = running.upload(first)
    roles = None
    with page.errors():
        roles = _roles(table)
    if model is None or roles is None:
        return None
    files = {"train": table, "test": running.upload(test)} if test else {"data": table}
    files["model"] = running.upload(model)
    return {name: str(path) for name, path in files.items()} | roles | {"trust_pickle": trusted}


def _roles(table: Path) -> dict[str, Any] | None:
    from wardround.audit.subject import labels

    rows, values = _outline(table)
    headers = list(values)
    st.caption(f"{rows:,} rows and {len(headers):,} columns.")
    columns = st.columns(4)
    label = columns[0].selectbox("Outcome column", headers, index=len(headers) - 1)
    found = values[label]
    positive = columns[1].selectbox(
        "Its value when the outcome happened",
        found,
        index=next((k for k, value in enumerate(found) if labels.means_yes(value)), None),
    )
    others = [header for header in headers if header != label]
    patient_id = columns[2].selectbox(
        "Patient id", others, index=None, placeholder="None", help="Keeps a patient on one side."
    )
    ignore = columns[3].multiselect(
        "Columns to leave out", others, help="Needed only if the model does not name its columns."
    )
    if len(found) != 2:
        st.warning(text.escape(f"{label} does not hold two values. Choose the outcome column."))
    if len(found) != 2 or positive is None:
        return None
    return {"label": label, "positive": positive, "patient_id": patient_id, "ignore": ignore}


@st.cache_data(max_entries=4, show_spinner="Reading the table")
def _outline(table: Path) -> tuple[int, dict[str, list[str]]]:
    """The number of rows, and each column's values where it has only a few."""
    from wardround.audit.subject import labels

    frame = tables.read_table(table, may_be_text=lambda _: True)
    values = {}
    for header in frame.columns:
        distinct = frame[header].dropna().unique()[:50]
        values[header] = sorted(labels.spellings(distinct).values())[:10]
    return len(frame), values


def _more_settings() -> dict[str, Any]:
    with st.expander("More settings"):
        left, right = st.columns(2)
        protocol = left.radio("SPS protocol", list(PROTOCOLS), format_func=PROTOCOLS.__getitem__)
        sps_only = left.checkbox("The SPS alone, without the strict gates")
        name = left.text_input("Title", max_chars=200)
        seed = left.number_input("Seed", 0, 2**31 - 1, 42)
        threshold = right.number_input(
            "Risk threshold", 0.001, 0.999, None, 0.01, "%.3f", placeholder="The model's own"
        )
        positive_class = right.text_input(
            "The model's name for the outcome", placeholder="Only if it differs from the table's"
        )
        policy = right.file_uploader("Policy", help="Thresholds, budgets and ranges, in TOML.")
    return {
        "protocol": protocol,
        "sps_only": sps_only,
        "name": name.strip(),
        "seed": seed,
        "threshold": threshold,
        "positive_class": positive_class.strip() or None,
        "policy": str(running.upload(policy)) if policy else None,
    }
