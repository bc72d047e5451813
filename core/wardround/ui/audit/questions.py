"""What the audit's form asks about the patients: outcome, training rows, groups and limits."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import streamlit as st

from wardround import tables
from wardround.errors import BadInput
from wardround.ui import running, text

MOST_VALUES = 20
FIRST_ROWS, BY_COLUMN, UNKNOWN = "The first rows", "A column says which", "I do not know"


@dataclass
class Answers:
    settings: dict[str, Any] = field(default_factory=dict)
    """The fields of an `AuditSpec`."""
    policy: dict[str, Any] = field(default_factory=dict)
    served: dict[str, Any] = field(default_factory=dict)
    """A served model's file."""
    missing: list[str] = field(default_factory=list)

    def give(self, name: str, value: object, if_missing: str) -> None:
        self.settings[name] = value
        if not value:
            self.missing.append(if_missing)

    def require_all(self) -> None:
        if self.missing:
            raise BadInput(" ".join(self.missing))

    def of_column(self, name: str) -> dict[str, Any]:
        return self.policy.setdefault("columns", {}).setdefault(name, {})


@dataclass(frozen=True)
class Outline:
    rows: int
    values: dict[str, list[str]]
    """Each column's values, or just over `MOST_VALUES` of them."""
    numeric: list[str]
    notes: list[str]


def patients(answers: Answers) -> None:
    left, right = st.columns(2)
    with left:
        table = running.remembered_upload(
            "Patients", "audit-table", help="CSV, TSV, Excel or Parquet"
        )
    with right:
        test = running.remembered_upload(
            "Test patients, if they are in a separate file",
            "audit-test",
            help="With this, every row of the first table is a training row.",
        )
    st.caption("The run keeps a copy. Rows go nowhere else, except to a server that you name.")
    answers.give("train" if test else "data", table and str(table), "Upload the patients.")
    if table is None:
        return
    answers.settings["test"] = test and str(test)
    encoding = st.text_input(
        "Encoding", placeholder="Only if letters look wrong: cp1250", width=300
    )
    answers.settings["encoding"] = encoding.strip() or None
    outline = _outline(table, answers.settings["encoding"])
    size = f"{outline.rows:,} rows and {len(outline.values):,} columns."
    st.caption(text.escape(" ".join((size, *outline.notes))))

    _outcome(answers, outline)
    # Every list offers every column: a widget forgets its answer when its options change.
    columns = list(outline.values)
    if not test:
        _training_rows(answers, outline, columns)
    left, right = st.columns(2)
    patient_id = left.selectbox(
        "Patient id", columns, index=None, placeholder="None", help="Keeps a patient on one side."
    )
    ignore = right.multiselect(
        "Columns that the model does not read",
        columns,
        help="Needed only if the model is on a server, or does not name its columns.",
    )
    answers.settings |= {"patient_id": patient_id, "ignore": ignore}
    groups(answers, columns)
    limits(answers, columns, outline.numeric)


@st.cache_data(max_entries=4, show_spinner="Reading the table")
def _outline(table: Path, encoding: str | None) -> Outline:
    from wardround.audit.subject import labels

    frame = tables.read_table(table, may_be_text=lambda _: True, encoding=encoding)
    values = {
        str(header): sorted(labels.spellings(cells.dropna().unique()[:100]).values())[
            : MOST_VALUES + 1
        ]
        for header, cells in frame.items()
    }
    numeric = list(frame.select_dtypes("number").columns)
    return Outline(len(frame), values, numeric, list(frame.attrs.get("notes", ())))


def _outcome(answers: Answers, outline: Outline) -> None:
    from wardround.audit.subject import labels

    left, middle, right = st.columns(3)
    headers = list(outline.values)
    label: str = left.selectbox("Outcome column", headers, index=len(headers) - 1)
    found = outline.values[label]
    answers.settings["label"] = label
    if len(found) == 2:
        yes = next((k for k, value in enumerate(found) if labels.means_yes(value)), None)
        positive = middle.selectbox("Its value when the outcome happened", found, index=yes)
        answers.give("positive", positive, "Say which value means that the outcome happened.")
        with right:
            threshold(answers)
    elif 2 < len(found) <= MOST_VALUES:
        answers.settings["care_order"] = middle.multiselect(
            "Its classes, from least care to most", found, placeholder="If they have an order"
        )
        answers.settings["classes"] = right.multiselect(
            "Its classes, in the model's order", found, placeholder="If the model only numbers them"
        )
    else:
        answers.missing.append("Choose the outcome column.")
        st.warning(text.escape(f"{label} does not hold 2 to {MOST_VALUES} classes."))


def threshold(answers: Answers) -> None:
    percent = st.number_input(
        "Risk threshold, in %", 0.1, 99.9, None, 1.0, "%.1f", placeholder="The model's own"
    )
    answers.settings["threshold"] = percent and percent / 100


def _training_rows(answers: Answers, outline: Outline, columns: list[str]) -> None:
    how = st.radio(
        "Which rows trained the model?", [FIRST_ROWS, BY_COLUMN, UNKNOWN], None, horizontal=True
    )
    left, right = st.columns(2)
    if how == FIRST_ROWS:
        count = left.number_input("How many", 1, max(1, outline.rows - 1), None)
        answers.give("train_rows", count, "Say how many rows trained the model.")
    elif how == BY_COLUMN:
        few = [name for name in columns if 2 <= len(outline.values[name]) <= MOST_VALUES]
        column = left.selectbox("That column", few, index=None)
        values = right.multiselect(
            "Its values in the training rows", outline.values[column] if column else []
        )
        answers.settings["split_column"] = column
        answers.give("train_values", values, "Say which column and values mark the training rows.")
    elif how == UNKNOWN:
        st.warning(
            "The first 80% will be assumed. If that is wrong, every figure flatters the "
            "model, so privacy cannot pass."
        )
    else:
        answers.missing.append("Say which rows trained the model.")


def groups(answers: Answers, columns: list[str]) -> None:
    from wardround.audit.subject.groups import usual_columns

    answers.settings["subgroup"] = st.multiselect(
        "Groups that it must serve alike",
        columns,
        usual_columns(columns),
        help="The model need not read these columns. Age is cut at 65 and 80, and other numbers "
        "into thirds. With none, there is no fair gate.",
    )


def limits(answers: Answers, columns: list[str], numeric: list[str]) -> None:
    left, right = st.columns(2)
    frozen = left.multiselect(
        "Columns that an attack may not change",
        columns,
        help="Categories, yes-or-no columns, age and sex are held fixed anyway.",
    )
    for name in frozen:
        answers.of_column(name)["frozen"] = True
    budgeted = right.multiselect(
        "Columns with a budget in clinical units",
        numeric,
        help="The largest change that should not matter. Any other column may change by 0.1 SD.",
    )
    for name in budgeted:
        with right.container(horizontal=True):
            label, key = text.escape(f"{name} may change by"), f"audit-budget-{name}"
            budget = st.number_input(label, 0.0, None, None, 1.0, "%g", key=key)
            unit = st.text_input("Unit", max_chars=40, key=f"{key}-unit", placeholder="bpm")
        answers.of_column(name).update(budget=budget, unit=unit.strip())
        if not budget:
            answers.missing.append(f"Give {name} a budget above 0.")
