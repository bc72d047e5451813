"""Each test patient's results, kept among a run's inputs so that two audits can be paired."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardround import paths, tables
from wardround.audit.context import Audit
from wardround.audit.subject import Flags, Floats, Ints, labels

FILE = "patient_results.npz"
MOST_COLUMNS = 50


@dataclass(frozen=True)
class PatientResults:
    y: Ints
    probabilities: Floats
    predicted: Ints
    right: Flags
    """Attacked, and right before the attack."""
    broken: Flags
    ids: NDArray[np.str_]
    """Empty texts where there is no patient id."""
    columns: NDArray[np.str_]
    values: Floats
    """Of those columns of numbers, by which a patient with no id is recognised."""
    groups: NDArray[np.str_]
    members: Flags
    """A column for each group."""


def patient_results(audit: Audit, right: Flags, broken: Flags) -> dict[str, Any]:
    subject, patients = audit.clinical, audit.clinical.test.take(audit.test_rows)
    numeric = np.flatnonzero(subject.numeric)[:MOST_COLUMNS]
    groups = {f"{column}: {name}": members for column, name, members in subject.groups_of(patients)}
    named = patients.names if patients.ids is not None else None
    predicted = audit.scores[0].flagged if subject.is_binary else audit.probabilities.argmax(1)
    results = PatientResults(
        y=patients.y,
        probabilities=audit.probabilities,
        predicted=predicted.astype(np.int64),
        right=right,
        broken=broken,
        ids=np.array([""] * len(patients) if named is None else list(map(labels.key, named))),
        columns=np.array([tables.normal(subject.columns[j].name) for j in numeric], dtype=str),
        values=patients.x[:, numeric],
        groups=np.array(list(groups), dtype=str),
        members=np.array(list(groups.values()), dtype=bool).reshape(-1, len(patients)).T,
    )
    return vars(results)


def save(folder: Path, arrays: Mapping[str, Any]) -> None:
    with paths.replacing(folder / FILE) as draft:
        np.savez(draft, **arrays)


def load(folder: Path) -> PatientResults | None:
    """None for an audit that is older than this file, unfinished, or came without its patients."""
    if not (folder / FILE).is_file():
        return None
    with np.load(folder / FILE) as arrays:
        return PatientResults(**arrays)


def pair(first: PatientResults, second: PatientResults) -> tuple[Ints, Ints]:
    """The positions, in each, of the patients whom both have with the same outcome: by their id,
    or else by the values that both models read. Patients who are alike pair off in order."""
    by_id = bool((first.ids != "").any() and (second.ids != "").any())
    shared = [name for name in first.columns if name in second.columns]
    if not (by_id or shared or np.array_equal(first.y, second.y)):
        return np.arange(0), np.arange(0)

    def keys(results: PatientResults) -> pd.DataFrame:
        at = [list(results.columns).index(name) for name in shared]
        cells = pd.DataFrame(results.ids if by_id else results.values[:, at].astype(np.float32))
        key = pd.util.hash_pandas_object(cells.assign(y=results.y), index=False)
        table = pd.DataFrame({"key": key, "turn": key.groupby(key).cumcount(), "row": key.index})
        return table[results.ids != ""] if by_id else table

    both = keys(first).merge(keys(second), on=["key", "turn"])
    return both["row_x"].to_numpy(), both["row_y"].to_numpy()
