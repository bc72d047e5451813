"""From a user's model and tables to a `Subject`: matching columns, labels and patients."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from wardround import tables
from wardround.audit.gates.policy import column_policies
from wardround.audit.subject import (
    Classifier,
    Feature,
    Flags,
    Floats,
    Ints,
    Patients,
    Subject,
    introspection,
    labels,
    listed,
    quiet,
)
from wardround.audit.subject.formats import Opened
from wardround.audit.subject.introspection import Coding
from wardround.errors import BadInput
from wardround.store.records.audit import AuditSpec, Policy

TRAINING_SHARE = 0.8
FEWEST_TRAINING_ROWS = 10
LARGEST = 1e30
"""Trees compare in float32, which ends near 3e38."""
CHECKED_ROWS = 5000


@quiet()
def assemble(
    name: str,
    opened: Opened,
    train: pd.DataFrame,
    test: pd.DataFrame | None,
    spec: AuditSpec,
    policy: Policy,
) -> Subject:
    """Without `test`, the leading 80% of `train` are the training rows and the rest the test."""
    estimator = opened.estimator
    check_fitted(estimator)
    notes = [*opened.notes, *train.attrs.get("notes", ())]
    headers = list(train.columns)
    label = _find(headers, spec.label) if spec.label else headers[-1]
    patient_id = _find(headers, spec.patient_id) if spec.patient_id else None
    ignored = {_find(headers, each) for each in spec.ignore}
    if label in ignored or label == patient_id:
        raise BadInput(f"{label!r} is taken as the label; name the outcome column with --label.")
    model_classes = getattr(estimator, "classes_", None)
    if model_classes is not None and len(model_classes) != 2:
        labels.risk_column(list(model_classes), ("0", "1"), None)  # Raises, before the table does.
    features = _features(estimator, headers, label, patient_id, ignored, notes)

    used = list(dict.fromkeys([*(f.header for f in features), label, *filter(None, [patient_id])]))
    if test is None:
        table, boundary = train, int(TRAINING_SHARE * len(train))
    else:
        notes += test.attrs.get("notes", ())
        table, boundary = _joined(train, test, used), len(train)
    y, classes = labels.outcomes(table[label], label, spec.positive)
    columns, x = _encode(table, features, estimator, policy, notes)
    everyone = Patients(x, y, _patient_numbers(table[patient_id]) if patient_id else None)
    train_rows, test_rows = _split(everyone, boundary, notes)

    model = Classifier(estimator, columns, introspection.feature_names(estimator))
    try:
        model = _settle(model, test_rows, classes, spec, notes)
    except BadInput as error:
        as_text = [note for note in train.attrs.get("notes", ()) if "as text" in note]
        raise BadInput(" ".join((str(error), *opened.notes, *as_text[:2]))) from error
    model = replace(model, has_recipe=opened.has_recipe)
    return Subject(
        name, model, train_rows, test_rows, label, classes, notes=tuple(dict.fromkeys(notes))
    )


@dataclass(frozen=True)
class _Source:
    name: str
    """As the model spells it."""
    header: str
    """As the table spells it."""
    position: int


def check_fitted(estimator: Any) -> None:
    if type(estimator).__module__.startswith(("sklearn.", "xgboost.", "lightgbm.")):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise BadInput("The model has not been fitted; fit it before saving it.") from None


def _find(headers: Sequence[str], wanted: str) -> str:
    return wanted if wanted in headers else tables.find_column(headers, wanted)


def _features(
    estimator: Any,
    headers: list[str],
    label: str,
    patient_id: str | None,
    ignored: set[str],
    notes: list[str],
) -> list[_Source]:
    names = introspection.feature_names(estimator)
    others = [h for h in headers if h not in ignored and h not in (label, patient_id)]
    if names is None:
        expected = getattr(estimator, "n_features_in_", None) or len(others)
        if expected != len(others) or not others:
            raise BadInput(
                f"The model takes {expected} columns, which it does not name, and the table has "
                f"{len(others)} beside the label ({listed(others)}); give the model's columns in "
                "its order, and leave out others with --ignore."
            )
        notes.append("The model does not name its columns, so it gets them in the table's order.")
        return [_Source(header, header, j) for j, header in enumerate(others)]

    dropped = introspection.dropped_columns(estimator)
    features, missing = [], []
    for position, name in enumerate(names):
        if position not in dropped:
            try:
                features.append(_Source(name, _find(headers, name), position))
            except BadInput:
                missing.append(name)
    if missing:
        raise BadInput(
            f"The table has no column {listed(missing)}, which the model needs; its columns are "
            f"{listed(headers, 12)}."
        )
    read = {feature.header for feature in features}
    if label in read:
        raise BadInput(
            f"{label!r} is taken as the label, but the model reads it as an input; name the "
            "outcome column with --label."
        )
    if needed := sorted(ignored & read):
        raise BadInput(f"The model reads {listed(needed)}, so take that out of --ignore.")
    if spare := [header for header in others if header not in read]:
        notes.append(f"Left out, because the model does not read them: {listed(spare)}.")
    return features


def _joined(train: pd.DataFrame, test: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    try:
        matching = [_find(list(test.columns), header) for header in used]
    except BadInput as error:
        raise BadInput(f"The test table differs from the training table. {error}") from None
    return pd.concat([train[used], test[matching].set_axis(used, axis=1)], ignore_index=True)


def _encode(
    table: pd.DataFrame,
    features: list[_Source],
    estimator: Any,
    policy: Policy,
    notes: list[str],
) -> tuple[tuple[Feature, ...], Floats]:
    codings = introspection.codings(estimator)
    said = column_policies(policy, [feature.name for feature in features])
    named = introspection.feature_names(estimator) is not None
    x = np.empty((len(table), len(features)))
    columns = []
    for j, feature in enumerate(features):
        cells, coding = table[feature.header].infer_objects(), codings.get(feature.position)
        is_number = pd.api.types.is_numeric_dtype(cells) or cells.isna().all()
        if is_number and coding is None and not said[j].category:
            x[:, j] = cells.to_numpy(dtype=float, na_value=np.nan)
            if (wild := np.abs(x[:, j]) > LARGEST).any():
                raise BadInput(
                    f"The column {feature.header!r} holds {x[wild.argmax(), j]:g} in data row "
                    f"{wild.argmax() + 1:,}; correct it, or leave the cell empty."
                )
            columns.append(Feature(feature.name))
        else:
            coding = coding or Coding(native=isinstance(cells.dtype, pd.CategoricalDtype))
            levels, x[:, j] = _category(cells, coding, notes)
            columns.append(Feature(feature.name, levels, coding.native and named))
    return tuple(columns), x


def _category(
    cells: "pd.Series[Any]", coding: Coding, notes: list[str]
) -> tuple[tuple[Any, ...], Floats]:
    """The levels as the model spells them, and each cell's position among them."""
    codes, found = pd.factorize(cells)
    exact = {level: level for level in coding.levels}
    known = {labels.key(level): level for level in reversed(coding.levels)}
    as_text = any(isinstance(value, str) for value in (*coding.levels, *found))
    values, strange = [], []
    for value in found.tolist():
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if value in exact or labels.key(value) in known:
            values.append(exact[value] if value in exact else known[labels.key(value)])
        elif coding.levels and value == "None":  # pandas read this as missing, in training.
            values.append(None)
        else:
            values.append(str(value) if as_text else value)
            strange.append(value)
    if strange and coding.levels:
        treated = ", which count as missing" if coding.native else ""
        notes.append(
            f"The column {cells.name!r} has values that the model never saw{treated}: "
            f"{listed(strange)}."
        )
    if coding.native and coding.levels:
        levels = coding.levels
    else:
        levels = tuple(
            sorted(set(values) - {None}, key=lambda level: (isinstance(level, str), level))
        )
    position = {level: float(k) for k, level in enumerate(levels)}
    return levels, np.array([position.get(value, np.nan) for value in values] + [np.nan])[codes]


def _patient_numbers(cells: "pd.Series[Any]") -> Ints:
    codes, values = pd.factorize(cells)
    same, _ = pd.factorize(np.array([labels.key(value) for value in values], dtype=object))
    unknown = -1 - np.arange(len(cells))  # A row with no id is a patient of its own.
    return np.where(codes < 0, unknown, np.append(same, 0)[codes])


def _split(everyone: Patients, boundary: int, notes: list[str]) -> tuple[Patients, Patients]:
    trained: Flags = np.arange(len(everyone)) < boundary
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
            "The training rows all have the same label. If the table is sorted by outcome, give "
            "the model's own split with --train and --test."
        )
    return train, test


def _settle(
    model: Classifier, test: Patients, classes: tuple[str, str], spec: AuditSpec, notes: list[str]
) -> Classifier:
    """Try the model, and find which of its outputs is the risk and where it says yes."""
    x = test.x[:CHECKED_ROWS]
    model, risk = _first_call(model, x)  # An ONNX model names its classes only once it has run.
    model_classes = list(getattr(model.estimator, "classes_", (0, 1)))
    positive = labels.risk_column(model_classes, classes, spec.positive_class)
    if labels.key(model_classes[positive]) != labels.key(classes[1]):
        notes.append(f"The model's class {model_classes[positive]} is read as {classes[1]!r}.")
    model = replace(model, positive=positive)
    if spec.threshold is not None:
        return replace(model, threshold=spec.threshold)
    risk = risk if positive else 1 - risk
    return replace(model, threshold=_own_threshold(model, x, risk, model_classes[positive], notes))


def _first_call(model: Classifier, x: Floats) -> tuple[Classifier, Floats]:
    """A user's own class may want a data frame or an array, and not say which."""
    if model.reads is None and not hasattr(model.estimator, "n_features_in_"):
        framed = replace(model, reads=tuple(column.name for column in model.columns))
        with suppress(BadInput):
            return framed, framed.risk(x)
    return model, model.risk(x)


def _own_threshold(model: Classifier, x: Floats, risk: Floats, yes: Any, notes: list[str]) -> float:
    estimator = model.estimator
    try:
        said_yes = np.asarray(estimator.predict(model.inputs(x.copy()))).ravel() == yes
        highest_no, lowest_yes = risk[~said_yes].max(initial=0), risk[said_yes].min(initial=1)
    except Exception:  # `predict` is optional.
        return 0.5
    stated = [getattr(estimator, name, None) for name in ("best_threshold_", "threshold")]
    guesses = [float(t) if model.positive else 1 - float(t) for t in stated if isinstance(t, float)]
    guesses += [0.5, *[(highest_no + lowest_yes) / 2] * bool(said_yes.any())]
    for guess in guesses:
        for threshold in (guess, float(np.nextafter(guess, 0))):  # `>`, or `>=`
            if 0 < threshold < 1 and np.array_equal(risk > threshold, said_yes):
                if guess != 0.5:
                    notes.append(f"The model says yes above a risk of about {guess:.3g}.")
                return float(threshold)
    notes.append(
        "The model's predict does not follow its probabilities, so a risk above 0.5 counts as "
        "positive; --threshold changes that."
    )
    return 0.5
