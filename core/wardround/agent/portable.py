"""A user's model behind the plain interface that `task.md` describes.

This module is pickled by value into `model.pkl`, so it imports nothing of Wardround's.
"""

from typing import Any

import numpy as np
import pandas as pd


class Model:
    """A binary classifier for rows of `data.csv`."""

    def __init__(
        self,
        estimator: Any,
        columns: list[tuple[str, tuple[Any, ...] | None, bool]],
        reads: tuple[str, ...] | None,
        positive: int,
        threshold: float,
    ) -> None:
        self.estimator, self.columns, self.reads = estimator, columns, reads
        self.positive, self.threshold = positive, threshold
        self.classes_ = np.array([0, 1])

    def predict_proba(self, rows: Any) -> Any:
        output = np.asarray(self.estimator.predict_proba(self._decode(rows)), dtype=float)
        if output.ndim == 1 or output.shape[1] == 1:
            output = np.column_stack([1 - output.ravel(), output.ravel()])
        risk = output[:, self.positive].clip(0, 1)
        return np.column_stack([1 - risk, risk])

    def predict(self, rows: Any) -> Any:
        return (self.predict_proba(rows)[:, 1] > self.threshold).astype(int)

    def _decode(self, rows: Any) -> Any:
        x = np.array(rows, dtype=float)
        table: dict[str, Any] = {}
        for cells, (name, levels, categorical) in zip(x.T, self.columns, strict=True):
            if levels is None:
                table[name] = cells
                continue
            codes, values = np.nan_to_num(cells, nan=-1).astype(int), pd.Index(levels)
            table[name] = (
                pd.Categorical.from_codes(codes, values)
                if categorical
                else pd.api.extensions.take(values.to_numpy(), codes, allow_fill=True)
            )
        frame = pd.DataFrame(table)
        return frame.to_numpy() if self.reads is None else frame.reindex(columns=self.reads)
