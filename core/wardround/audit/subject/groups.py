"""Dividing patients into the groups that are compared, such as bands of age."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from wardround import tables
from wardround.audit.subject import Floats, Grouping, Ints, Subject, as_table, labels
from wardround.errors import BadInput
from wardround.store.records.audit import Policy

NOT_RECORDED = "not recorded"
AGE_BANDS = (65.0, 80.0)
MOST_GROUPS = 20
FEW_VALUES = 10
"""A column of numbers with no more values than this is a set of codes, and is not banded."""

_USUAL = {"age", "sex", "gender", "male", "female"}


def usual_columns(headers: Sequence[str]) -> list[str]:
    """Those named like age and sex, which are shown when the user names none."""
    return [header for header in headers if labels.words(header) & _USUAL][:4]


def divide(
    table: pd.DataFrame, named: Sequence[str], policy: Policy
) -> tuple[tuple[Grouping, ...], Ints]:
    """The groupings, and for each row its group in each."""
    columns = list(named) or usual_columns(list(table.columns))
    bands = {tables.normal(name): edges for name, edges in policy.bands.items()}
    if strays := bands.keys() - set(map(tables.normal, columns)):
        raise BadInput(
            f"The policy gives bands for {min(strays)!r}, which is not a subgroup column."
        )
    groupings, codes = [], []
    for column in columns:
        with suppress(*() if named else (BadInput,)):  # Only what the user asked for must work.
            names, found = _groups(table[column], bands.get(tables.normal(column)))
            groupings.append(Grouping(column, (*names, NOT_RECORDED)))
            codes.append(np.where(found < 0, len(names), found))
    return tuple(groupings), np.array(codes, dtype=np.int64).reshape(len(codes), len(table)).T


def of_variant(subject: Subject, named: Sequence[str], policy: Policy) -> Subject:
    """A variant's groups come from the model's own columns."""
    clinical = subject.in_clinical_units()
    table = as_table(subject.columns, np.vstack([clinical.train.x, clinical.test.x]))
    columns = dict.fromkeys(tables.find_column(list(table.columns), name) for name in named)
    groupings, codes = divide(table, list(columns), policy)
    train = replace(subject.train, groups=codes[: len(subject.train)])
    test = replace(subject.test, groups=codes[len(subject.train) :])
    return replace(
        subject, train=train, test=test, groupings=groupings, judged_by_group=bool(named)
    )


def _groups(cells: "pd.Series[Any]", edges: Sequence[float] | None) -> tuple[list[str], Ints]:
    """The groups' names, and each row's position among them, or -1."""
    codes, values = pd.factorize(cells)
    numeric = pd.api.types.is_numeric_dtype(cells)
    if numeric and (edges or len(values) > FEW_VALUES):
        numbers = cells.to_numpy(dtype=float, na_value=np.nan)
        cuts = sorted(set(edges or _usual_edges(str(cells.name), numbers[~np.isnan(numbers)])))
        found = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers, side="right"))
        between = [f"{low:g} to under {high:g}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]:g}", *between, f"{cuts[-1]:g} or over"]
        used = np.unique(found[found >= 0])  # A band that holds nobody is no group.
        names, found = [names[k] for k in used], np.where(found < 0, -1, used.searchsorted(found))
    elif edges:
        raise BadInput(f"{cells.name!r} holds text, so it cannot be cut into bands.")
    else:
        spelt = labels.spellings(sorted(values, key=float if numeric else str))
        spelt.pop(NOT_RECORDED, None)  # Those words and an empty cell are one group.
        position = {key: number for number, key in enumerate(spelt)}
        found = np.array([position.get(labels.key(value), -1) for value in values] + [-1])[codes]
        names = [name[:60] for name in spelt.values()]
    count = len(np.unique(found[found >= 0]))
    if not 2 <= count <= MOST_GROUPS:
        raise BadInput(
            f"{cells.name!r} makes {count:,} group{'s' * (count != 1)}, and a comparison takes 2 "
            f"to {MOST_GROUPS}; merge rare values, correct any text among numbers, or choose "
            "another column."
        )
    return names, found


def _usual_edges(name: str, numbers: Floats) -> Sequence[float]:
    """Adults' ages as studies band them. Anything else in thirds, at round values."""
    if (
        "age" in labels.words(name)
        and np.mean(numbers >= AGE_BANDS[0]) > 0.05
        and np.median(numbers) < 110
    ):
        return AGE_BANDS
    thirds = {
        float(f"{edge:.3g}") for edge in np.quantile(numbers, [1 / 3, 2 / 3], method="higher")
    }
    lowest = numbers.min()
    return [edge for edge in thirds if edge > lowest] or [numbers[numbers > lowest].min()]
