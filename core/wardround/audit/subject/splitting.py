"""Which rows trained the model, and which rows are one patient."""

from typing import Any

import numpy as np
import pandas as pd

from wardround.audit.subject import Flags, Floats, Ints, Patients, labels, listed
from wardround.errors import BadInput, Fix
from wardround.store.records.audit import AuditSpec

ASSUMED_SHARE = 0.8
FEWEST_TRAINING_ROWS = 10
TRAIN_WORDS = ("train", "training")
ASSUMED = (
    "The split was assumed: the leading 80% of rows are taken to have trained the model. If it was "
    "trained on shuffled rows, every figure here flatters it."
)


def training_rows(
    table: pd.DataFrame, spec: AuditSpec, column: str | None, notes: list[str]
) -> Flags:
    """`column` is the spec's split column, as the table spells it."""
    if column is None:
        if spec.train_rows is None:
            notes.append(ASSUMED)
        return np.arange(len(table)) < (spec.train_rows or int(ASSUMED_SHARE * len(table)))
    codes, values = pd.factorize(table[column])
    if (codes < 0).any():
        raise BadInput(
            f"{column!r} is empty in data row {codes.argmin() + 1:,}; say of every row whether it "
            "trained the model."
        )
    spelt = labels.spellings(values)
    wanted = {labels.key(value) for value in spec.train_values} or set(TRAIN_WORDS) & set(spelt)
    if not wanted or wanted - set(spelt):
        raise BadInput(
            f"{column!r} holds {listed(sorted(spelt.values()))}",
            Fix.setting("say which of those mark the training rows", "train_values"),
        )
    if len(others := [word for key, word in spelt.items() if key not in wanted]) > 1:
        notes.append(f"The test rows are those whose {column!r} is {listed(sorted(others))}.")
    return np.array([labels.key(value) in wanted for value in values])[codes]


def patients(x: Floats, y: Ints, ids: "pd.Series[Any] | None", row_numbers: Ints) -> Patients:
    if ids is None:
        return Patients(x, y, names=row_numbers.astype(f"U{len(str(len(y)))}"))
    codes, values = pd.factorize(ids)
    keys = [labels.key(value) for value in values]
    # A spreadsheet may have dropped the leading zeros in one of the two tables.
    same, _ = pd.factorize(np.array([k.lstrip("0") if k.isdigit() else k for k in keys], object))
    unknown = -1 - np.arange(len(ids))  # A row with no id is a patient of its own.
    spelt = labels.spellings(values)
    names = np.array([spelt.get(key, "")[:64] for key in keys] + [""])
    return Patients(x, y, np.where(codes < 0, unknown, np.append(same, 0)[codes]), names[codes])


def split(everyone: Patients, trained: Flags, notes: list[str]) -> tuple[Patients, Patients]:
    kept = everyone.y >= 0
    if not kept.all():
        notes.append(f"Left out, because their label is empty: {(~kept).sum():,} of the rows.")
    if everyone.ids is not None:
        seen = ~trained & np.isin(everyone.ids, everyone.ids[trained])
        kept &= ~seen
        if seen.any():
            notes.append(
                f"Left out, because their patient is also in the training rows: {seen.sum():,} "
                "of the test rows."
            )
    train, test = everyone.take(trained & kept), everyone.take(~trained & kept)
    if len(train) < FEWEST_TRAINING_ROWS or not len(test):
        raise BadInput(
            f"There are {len(train):,} usable training rows and {len(test):,} test rows; an audit "
            f"needs at least {FEWEST_TRAINING_ROWS}, and test rows from other patients."
        )
    if len(np.unique(train.y)) < 2:
        raise BadInput(
            "The training rows all have the same label.",
            Fix.setting(
                "If the table is sorted by outcome, give the model's own split",
                "train",
                "test",
                "split_column",
            ),
        )
    return train, test
