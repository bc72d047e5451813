"""Training the audited model again, on other rows or other labels."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from wardround.audit.subject import Classifier, Floats, Ints, quiet
from wardround.audit.subject.introspection import steps_of
from wardround.errors import BadInput


class CannotRefit(Exception):
    pass


def recipe_of(model: Classifier) -> Classifier:
    """An unfitted copy. A search is replaced by what it chose, and frozen steps are thawed."""
    if not model.has_recipe:
        raise CannotRefit
    try:
        steps = [clone(step) for step in steps_of(model.estimator)]
        recipe = Pipeline([(f"step{k}", step) for k, step in enumerate(steps)])
        settings = recipe.get_params().values()
    except Exception as error:
        raise CannotRefit from error
    if any(isinstance(value, FrozenEstimator) for value in settings):
        raise CannotRefit  # A copy would keep what the audited model learned, and hide it.
    return replace(model, estimator=recipe)


def own_labels(model: Classifier, y: Ints) -> np.ndarray:
    """`y` as the model names its classes."""
    classes = np.asarray(getattr(model.estimator, "classes_", range(model.outputs)))
    return classes[y if model.positive or model.outputs > 2 else 1 - y]


@quiet()
def refit_and_predict(
    recipe: Classifier, x: Floats, labels: np.ndarray, asked: Floats, seed: int
) -> Floats:
    """The probabilities, by label, that a model fitted to `x` gives to the rows `asked`."""
    estimator = clone(recipe.estimator)
    fixed = {"random_state": seed, "n_jobs": 1, "verbose": False, "early_stopping_rounds": None}
    settings = {
        name: fixed[last]
        for name in estimator.get_params()
        if (last := name.rpartition("__")[2]) in fixed
    }
    for name, part in estimator.get_params().items():
        if type(part).__name__ == "LGBMClassifier":
            settings[f"{name}__verbose"] = -1
    try:
        estimator.set_params(**settings).fit(recipe.inputs(x.copy()), labels)
    except Exception as error:  # Such as a step that needs arguments that only the user knows.
        raise CannotRefit from error
    try:
        return replace(recipe, estimator=estimator).by_label(asked)
    except BadInput as error:  # Such as a rare category that these rows lack.
        raise CannotRefit from error
