"""Matching the values in a table to the values that a model knows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from wardround.audit.subject import Ints, listed
from wardround.errors import BadInput

_YES = {"1", "yes", "y", "positive", "pos"}
_NO = {"0", "-1", "no", "n", "negative", "neg"}


def key(value: Any) -> str:
    """Equal for values that a person would call the same: `Died ` and `died`, `1.0` and true."""
    text = " ".join(str(value).split()).casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    if "." in text:
        with suppress(ValueError, OverflowError):
            return str(int(float(text))) if float(text).is_integer() else repr(float(text))
    return text


def spellings(values: Iterable[Any]) -> dict[str, str]:
    """For each key, the first way in which it is written."""
    spelt: dict[str, str] = {}
    for value in values:
        if key(value):
            spelt.setdefault(key(value), value.strip() if isinstance(value, str) else key(value))
    return spelt


def means_yes(value: Any) -> bool:
    return key(value) in _YES


def outcomes(
    cells: "pd.Series[Any]", name: str, positive: str | None
) -> tuple[Ints, tuple[str, str]]:
    """1 and 0 for each row, or -1 where the label is empty; and the two labels, positive last."""
    codes, values = pd.factorize(cells)
    keys = [key(value) for value in values]
    spelt = spellings(values)
    if len(spelt) != 2:
        found = f" ({listed(sorted(spelt.values()))})" if spelt else ""
        raise BadInput(
            f"The label column {name!r} holds {len(spelt):,} different "
            f"value{'s' * (len(spelt) != 1)}{found}, and a binary outcome has two; correct them, "
            "or name the right column with --label."
        )
    yes = _positive_key(spelt, name, positive)
    (no,) = set(spelt) - {yes}
    numbers = np.array([{yes: 1, no: 0}.get(k, -1) for k in keys] + [-1])
    return numbers[codes], (spelt[no], spelt[yes])


def _positive_key(spelt: dict[str, str], name: str, positive: str | None) -> str:
    choices = " and ".join(repr(label) for label in sorted(spelt.values()))
    if positive is not None:
        if key(positive) not in spelt:
            raise BadInput(f"--positive is {positive!r}, but the labels in {name!r} are {choices}.")
        return key(positive)
    if _YES & set(spelt) and _NO & set(spelt):
        return (_YES & set(spelt)).pop()
    raise BadInput(
        f"The labels in {name!r} are {choices}; say with --positive which means that the outcome "
        "happened."
    )


def risk_column(model_classes: Sequence[Any], labels: tuple[str, str], named: str | None) -> int:
    """Which of the model's two probabilities belongs to the positive label."""
    keys = [key(value) for value in model_classes]
    if len(keys) != 2:
        raise BadInput(
            f"The model has {len(keys)} class{'es' * (len(keys) != 1)} ({listed(model_classes)}); "
            "only binary classifiers can be audited."
        )
    if named is not None:
        if key(named) not in keys:
            raise BadInput(
                f"--positive-class is {named!r}, but the model's classes are "
                f"{listed(model_classes)}."
            )
        return keys.index(key(named))
    if key(labels[1]) in keys and key(labels[0]) in keys:
        return keys.index(key(labels[1]))
    if _YES & set(keys) and _NO & set(keys):
        return int(keys[1] in _YES)
    raise BadInput(
        f"The model's classes are {listed(model_classes)} and the table's labels are "
        f"{listed(labels)}; say with --positive-class which class means {labels[1]!r}."
    )
