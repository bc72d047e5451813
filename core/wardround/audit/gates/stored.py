"""Finding training rows inside a model object, which anyone who has the file can read."""

from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from wardround.audit.subject import Floats, Subject
from wardround.audit.subject.served import ServedModel
from wardround.audit.subject.wrappers import OnnxModel

ROW_ATTRIBUTES = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_")
"""Where scikit-learn keeps rows: neighbours and their imputer, support vector machines,
Gaussian processes, kernel methods and label spreading."""
FEWEST_MATCHES = 5
MOST_OBJECTS = 500_000


def stored_rows(subject: Subject) -> dict[str, int]:
    """Each place that holds training rows, raw or preprocessed, and how many."""
    estimator = subject.model.estimator
    if isinstance(estimator, ServedModel):
        return {}
    if isinstance(estimator, OnnxModel):
        return _in_onnx(estimator.saved, subject.train.x)
    found: dict[str, int] = {}
    tables, pipelines = [], []
    for place, part in _parts(estimator):
        attribute = place.rpartition(".")[2]
        if isinstance(part, Pipeline):
            pipelines.append(part)
        elif (table := _as_numbers(part)) is None:
            continue
        elif attribute in ROW_ATTRIBUTES or place == "Nystroem.components_":
            found[place] = max(found.get(place, 0), len(table))
        elif len(table) >= FEWEST_MATCHES and table.shape[1] > 1:
            tables.append((place, table))
    if tables:
        for view in _views(subject, pipelines):
            for place, table in tables:
                if table.shape[1] == view.shape[1] and (count := _matches(table, view)):
                    found[place] = max(found.get(place, 0), count)
    return found


def _parts(root: Any) -> Iterator[tuple[str, Any]]:
    """Every object that `root` holds, named by the class and attribute that hold it."""
    waiting = [(type(root).__name__, root)]
    seen: set[int] = set()
    while waiting and len(seen) < MOST_OBJECTS:
        place, part = waiting.pop()
        if id(part) in seen or isinstance(
            part, str | bytes | int | float | type | ModuleType | FunctionType
        ):
            continue
        seen.add(id(part))
        yield place, part
        if isinstance(part, dict):
            waiting += [(place, value) for value in part.values()]
        elif isinstance(part, list | tuple | set):
            waiting += [(place, value) for value in part]
        elif isinstance(part, MethodType):
            waiting.append((place, part.__self__))
        elif isinstance(part, np.ndarray):
            waiting += [(place, value) for value in part.flat] if part.dtype == object else []
        elif not isinstance(part, pd.DataFrame | pd.Series):
            held = getattr(part, "__dict__", {})
            waiting += [(f"{type(part).__name__}.{name}", value) for name, value in held.items()]


def _as_numbers(part: Any) -> Floats | None:
    if sparse.issparse(part):
        part = part.toarray()
    elif isinstance(part, list | tuple) and part and isinstance(part[0], list | tuple | np.ndarray):
        with suppress(ValueError, TypeError):
            part = np.array(part, dtype=float)
    if isinstance(part, np.ndarray) and part.ndim == 2 and part.dtype == object:
        part = pd.DataFrame(part).infer_objects()
    if isinstance(part, pd.DataFrame):
        part = part.select_dtypes(["number", "bool"]).to_numpy(dtype=float, na_value=np.nan)
    is_table = isinstance(part, np.ndarray) and part.ndim == 2 and part.dtype.kind in "fiub"
    return part if is_table and part.size else None


def _views(subject: Subject, pipelines: list[Pipeline]) -> Iterator[Floats]:
    """The training rows as each step of the model saw them."""
    train, given = subject.train, subject.model.inputs(subject.train.x.copy())
    views = [train.x[:, subject.numeric], given, subject.table(train)]
    yield from (table for view in views if (table := _as_numbers(view)) is not None)
    for pipeline in pipelines:
        rows = given
        for _, step in pipeline.steps[:-1]:
            try:
                rows = step.transform(rows) if hasattr(step, "transform") else rows
            except Exception:  # An inner pipeline, which takes other columns.
                break
            if (table := _as_numbers(rows)) is not None:
                yield table


def _matches(table: Floats, train: Floats) -> int:
    """How many of `table`'s rows are training rows; 0 where that could be coincidence, as it is
    for a few rows of zeros and ones."""
    held, known = _fingerprints(table), _fingerprints(train)
    is_known = np.isin(held, known)
    distinct = len(np.unique(held[is_known]))
    telling = len(np.unique(table[is_known][:1000])) > 3
    most = distinct >= min(len(np.unique(held)), len(np.unique(known))) / 2
    return int(is_known.sum()) if telling and most and distinct >= FEWEST_MATCHES else 0


def _fingerprints(table: Floats) -> Any:
    """The same for a row in float32 and with its columns in any order."""
    cells = np.sort(np.nan_to_num(table.astype(np.float32)), axis=1)
    return pd.util.hash_pandas_object(pd.DataFrame(cells), index=False).to_numpy()


def _in_onnx(saved: bytes, train: Floats) -> dict[str, int]:
    """A graph keeps its tensors as packed floats, so a raw row is found by its bytes."""
    sample = train[:: max(1, len(train) // 200)]
    sample = sample[[len(np.unique(row)) > 2 for row in sample]]
    hits = sum(any(row.astype(t).tobytes() in saved for t in ("<f4", "<f8")) for row in sample)
    found = {"the ONNX graph": hits * len(train) // len(sample)} if hits >= FEWEST_MATCHES else {}
    if b"support_vectors" in saved:
        found["the ONNX graph's support vectors"] = 0  # They are there; the count is not known.
    return found
