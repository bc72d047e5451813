"""Things about the data that would make an audit's figures mislead."""

from collections.abc import Iterator
from math import prod

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from wardround.audit.subject import Flags, Floats, Subject, listed
from wardround.audit.subject.plausibility import impossible
from wardround.store.records.audit import ColumnRule

SAMPLE = 20_000
GIVEAWAY_AUROC = 0.995
FEWEST_OF_A_CLASS = 20
FEW_COPIES = 0.01
INFLATED = 3
"""An SD this many times that of the middle 98% of values is set by charting errors."""


def cautions(subject: Subject, rules: tuple[ColumnRule, ...]) -> Iterator[str]:
    train = subject.train.take(slice(None, None, 1 + len(subject.train) // SAMPLE))
    columns = list(zip(rules, train.x.T, strict=True))
    outcomes = [train.y == k for k in range(subject.is_binary, len(subject.classes))]
    if leaks := [r.name for r, c in columns if any(_gives_away(c, y, r.type) for y in outcomes)]:
        yield (
            f"The label can be read from {listed(leaks)} alone. If that is recorded after the "
            "outcome, every figure here flatters the model."
        )
    if ids := [rule.name for rule in rules if rule.why == "an identifier"]:
        yield f"The model reads what looks like an identifier: {listed(ids)}."
    everyone = np.vstack([subject.train.x, subject.test.x])
    if empty := [
        r.name for r, cells in zip(rules, everyone.T, strict=True) if np.isnan(cells).all()
    ]:
        yield (
            f"The model reads {listed(empty)}, but that is empty in every row. If it had values in "
            "training, these figures are not the model's."
        )
    if errors := list(_charting_errors(rules, everyone)):
        yield (
            "These look like charting errors. The model sees them, but they set no limit or budget "
            f"of the attack: {'; '.join(errors[:6])}{' and more' if errors[6:] else ''}."
        )
    by_sd = [(r, cells) for r, cells in columns if not (r.frozen or r.own_budget)]
    if wild := [r.name for r, cells in by_sd if _inflated(cells, r.scale)]:
        yield (
            f"A few extreme values inflate the SD, and so the attack's budget, of {listed(wild)}; "
            "give budgets in clinical units."
        )
    if copies := copied_rows(subject):
        yield (
            f"{copies:,} of the {len(subject.test):,} test rows are also training rows, which "
            "flatters the model's accuracy and its privacy."
        )


def _charting_errors(rules: tuple[ColumnRule, ...], x: Floats) -> Iterator[str]:
    for rule, cells in zip(rules, x.T, strict=True):
        if rule.type == "number" and len(wrong := cells[impossible(rule.name, cells)]):
            worst = wrong[np.abs(wrong - np.nanmedian(cells)).argmax()]
            more = f" and {len(wrong) - 1:,} more" if len(wrong) > 1 else ""
            yield f"{worst:g}{more} in {listed([rule.name])}"


def _gives_away(cells: Floats, y: Flags, kind: str) -> bool:
    if np.bincount(y, minlength=2).min() < FEWEST_OF_A_CLASS:
        return False
    seen = ~np.isnan(cells)
    scores = [seen.astype(float)]  # As with a time of death.
    if kind == "category":
        level = np.nan_to_num(cells, nan=-1).astype(int) + 1
        if len(np.unique(level)) < len(y) / FEWEST_OF_A_CLASS:
            scores.append((np.bincount(level, y) / np.maximum(1, np.bincount(level)))[level])
    elif seen.any():
        scores.append(np.where(seen, cells, np.median(cells[seen])))
    return any(abs(roc_auc_score(y, score) - 0.5) >= GIVEAWAY_AUROC - 0.5 for score in scores)


def _inflated(cells: Floats, scale: float) -> bool:
    seen = cells[~np.isnan(cells)]
    if len(seen) < 100:
        return False
    usual = seen.clip(*np.percentile(seen, [1, 99])).std()
    return bool(0 < INFLATED * usual < min(scale, seen.std()))


def copied_rows(subject: Subject) -> int:
    """The test rows that are training rows. 0 where patients may have the same values by chance,
    as they do with a few coarse scores."""
    train, test = (
        pd.util.hash_pandas_object(pd.DataFrame(part.x, copy=False), index=False)
        for part in (subject.train, subject.test)
    )
    shared, repeats = test.isin(train), train.duplicated()
    if shared.mean() <= FEW_COPIES:
        return 0
    if shared.mean() > FEW_COPIES + 3 * repeats.mean():
        return int(shared.sum())
    # Rows that were oversampled before the split repeat in training too. Unlike chance matches,
    # they have too many values to meet by accident, and they never differ in their outcome.
    distinct = pd.DataFrame(subject.train.x[~repeats.to_numpy()])
    alike = (cells.value_counts(normalize=True, dropna=False) for _, cells in distinct.items())
    by_accident = len(distinct) * prod(float((shares**2).sum()) for shares in alike)
    y = pd.Series(np.concatenate([subject.train.y, subject.test.y]))
    mixed = y.groupby(np.concatenate([train, test])).nunique()[test[shared].unique()] > 1
    return int(shared.sum()) if by_accident < 0.1 and mixed.mean() < FEW_COPIES else 0
