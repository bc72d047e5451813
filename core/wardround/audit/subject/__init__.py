"""What is audited: a model, and the patients that it was trained and tested on.

Attacks see a table as a matrix of floats, with NaN for a missing cell and a level's position for
a category. `Classifier` turns such a matrix back into what the user's model reads.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wardround.errors import BadInput

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

CELLS_PER_CALL = 50_000_000


@contextmanager
def quiet() -> Iterator[None]:
    """Libraries warn of things that users cannot act on. What matters becomes a note."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.resetwarnings()  # A forest copies every filter again for each of its trees.
        warnings.simplefilter("ignore")
        yield


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300].rstrip('.')}" if lines else repr(error)


@dataclass(frozen=True)
class Feature:
    name: str
    levels: tuple[Any, ...] | None = None
    """A category's values. None for a number."""
    pandas_category: bool = False
    """Whether the model wants pandas' own categorical type."""

    def decode(self, cells: Floats) -> Any:
        if self.levels is None:
            return cells
        codes = np.nan_to_num(cells, nan=-1).astype(np.int64)
        if self.pandas_category:
            return pd.Categorical.from_codes(codes, pd.Index(self.levels))
        return pd.api.extensions.take(self._values, codes, allow_fill=True)

    def show(self, cell: float) -> float | str | None:
        if np.isnan(cell):
            return None
        return float(cell) if self.levels is None else str(self.levels[int(cell)])

    @cached_property
    def _values(self) -> NDArray[Any]:
        return pd.Index(self.levels or ()).to_numpy()


def as_table(columns: tuple[Feature, ...], x: Floats) -> pd.DataFrame:
    if all(column.levels is None for column in columns):
        return pd.DataFrame(x, columns=[column.name for column in columns])
    return pd.DataFrame({column.name: column.decode(x[:, j]) for j, column in enumerate(columns)})


@dataclass(frozen=True)
class Classifier:
    """The one door to the audited model."""

    estimator: Any
    """Anything with `predict_proba`."""
    columns: tuple[Feature, ...]
    reads: tuple[str, ...] | None = None
    """The columns of the data frame that it takes, or None for a plain array. A name that is not
    among `columns` is one that the model drops unread."""
    positive: int = 1
    """The column of `predict_proba` that is the risk."""
    threshold: float = 0.5
    has_recipe: bool = True
    """Whether a copy of the estimator, fitted again, would be trained as this one was."""
    bounds: tuple[Floats, Floats] | None = None
    """For a model that refuses impossible values: each column is clipped to these first."""

    def inputs(self, x: Floats) -> Any:
        if self.reads is None and all(column.levels is None for column in self.columns):
            return x
        table = as_table(self.columns, x)
        return table.to_numpy() if self.reads is None else table.reindex(columns=self.reads)

    def risk(self, x: Floats) -> Floats:
        size = max(1, CELLS_PER_CALL // x.shape[1])
        parts = [self._risk(x[start : start + size]) for start in range(0, len(x), size)]
        return np.concatenate(parts) if parts else np.empty(0)

    def decide(self, x: Floats) -> Flags:
        return self.risk(x) > self.threshold

    def _risk(self, x: Floats) -> Floats:
        # Always a copy, because a step such as StandardScaler(copy=False) writes to its input.
        rows = x.clip(*self.bounds) if self.bounds else x.copy()
        try:
            output = np.asarray(self.estimator.predict_proba(self.inputs(rows)), dtype=float)
        except Exception as error:  # The user's code, which can raise anything.
            raise BadInput(
                f"The model could not score the rows ({first_line(error)}). {self._hint(x)}"
            ) from error
        if output.shape in ((len(x),), (len(x), 1)):
            output = np.column_stack([1 - output.ravel(), output.ravel()])
        if output.shape != (len(x), 2):
            many = output.ndim == 2 and output.shape[1] > 2
            found = f"{output.shape[1]} classes" if many else f"an output of shape {output.shape}"
            raise BadInput(f"The model has {found}; only binary classifiers can be audited.")
        risk = output[:, self.positive]
        if not ((risk >= -1e-6) & (risk <= 1 + 1e-6)).all():
            raise BadInput(
                "The model gave a value that is missing or outside 0 to 1; it must give "
                f"probabilities. {self._hint(x)}"
            )
        return risk.clip(0, 1)

    def _hint(self, x: Floats) -> str:
        gaps = [
            c.name for c, gap in zip(self.columns, np.any(np.isnan(x), axis=0), strict=True) if gap
        ]
        text = [c.name for c in self.columns if c.levels and isinstance(c.levels[0], str)]
        facts = [f"{listed(text)} hold text"] * bool(text)
        facts += [f"{listed(gaps)} have empty cells"] * bool(gaps)
        if facts:
            return f"Check that it handles this: the columns {', and '.join(facts)}."
        return "Check its columns, and mark any coded column as a category in a --policy file."


def listed(names: Any, most: int = 6) -> str:
    """Names for a message."""
    shown = [repr(str(name)[:60]) for name in list(names)[:most]]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


@dataclass(frozen=True)
class Patients:
    x: Floats
    y: Ints
    """1 where the outcome happened."""
    ids: Ints | None = None
    """Rows of one patient share a number. None when every row is its own patient."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Flags | slice) -> "Patients":
        return Patients(self.x[rows], self.y[rows], None if self.ids is None else self.ids[rows])


@dataclass(frozen=True)
class SpsSettings:
    """What the SPS does differently on each data set."""

    epsilon: float
    """The size of the FGSM step, in the data's own units."""
    shadow_pool: int
    scaled_surrogate: bool
    balanced_surrogate: bool


WDBC = SpsSettings(epsilon=0.15, shadow_pool=500, scaled_surrogate=True, balanced_surrogate=False)
ICU = SpsSettings(epsilon=0.05, shadow_pool=5000, scaled_surrogate=False, balanced_surrogate=True)


@dataclass(frozen=True)
class Subject:
    name: str
    model: Classifier
    train: Patients
    test: Patients
    label: str
    classes: tuple[str, str]
    """The negative label, then the positive."""
    settings: SpsSettings = WDBC
    notes: tuple[str, ...] = ()
    scaler: Any = None
    """For data that was standardised before the model saw it: the fitted scaler."""

    @property
    def columns(self) -> tuple[Feature, ...]:
        return self.model.columns

    @property
    def numeric(self) -> Flags:
        return np.array([column.levels is None for column in self.columns])

    def table(self, patients: Patients) -> pd.DataFrame:
        """Rows as the model reads them, with the label last, as 0 and 1."""
        return as_table(self.columns, patients.x).assign(**{self.label: patients.y})

    def kept_in_range(self) -> "Subject":
        """With a model that is shown no value beyond those in the data."""
        x = np.vstack([self.train.x, self.test.x])
        bounds = np.fmin.reduce(x), np.fmax.reduce(x)
        return replace(self, model=replace(self.model, bounds=bounds))

    def in_clinical_units(self) -> "Subject":
        """The same model and patients, with any standardising moved inside the model."""
        if self.scaler is None:
            return self
        from sklearn.pipeline import make_pipeline

        def restored(patients: Patients) -> Patients:
            return replace(patients, x=self.scaler.inverse_transform(patients.x).round(9))

        return replace(
            self,
            model=replace(self.model, estimator=make_pipeline(self.scaler, self.model.estimator)),
            train=restored(self.train),
            test=restored(self.test),
            scaler=None,
        )
