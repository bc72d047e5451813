"""Agreement between raters, from Python."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from wardround.adjudication.agreement import ratings_table
from wardround.adjudication.agreement.coefficients import Weighting
from wardround.errors import BadInput


def kappa(
    frame: pd.DataFrame,
    raters: Sequence[str],
    *,
    scale: Sequence[object] = (),
    weights: Weighting | None = None,
    missing: Sequence[object] = (),
    case: str | None = None,
) -> dict[str, Any]:
    """What `wardround kappa --json` prints for a frame with a row an item and a column a rater."""
    if not isinstance(frame, pd.DataFrame) or not frame.columns.is_unique:
        raise BadInput("Give the ratings as a pandas DataFrame whose columns have distinct names.")
    if weights not in (None, "linear", "quadratic"):
        raise BadInput('`weights` is "linear" or "quadratic"; or leave it out.')
    texts = frame.rename(columns=str).astype("str")
    ratings = ratings_table.ratings_in(
        texts, _texts(raters), scale=_texts(scale), missing=_texts(missing), case=case
    )
    if weights and not scale:
        ratings = ratings_table.numeric_scale(ratings)
    return ratings_table.measure(ratings, weights)


def _texts(values: Sequence[object]) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values]
