"""What compare must know of scikit-learn's estimators, which may nest in pipelines and searches."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from scvstats._arrays import Ints


def is_classifier(estimator: Any) -> bool:
    """Whether it predicts classes."""
    return hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")


def preprocesses(estimator: Any) -> bool:
    """Whether it is or holds a pipeline, whose author has chosen how to scale the columns."""
    return any(hasattr(part, "steps") for part in (estimator, *_parameters(estimator).values()))


def picks_by_name(estimator: Any) -> bool:
    """Whether it holds a ``ColumnTransformer``, which needs a frame."""
    return any(hasattr(part, "transformers") for part in _parameters(estimator).values())


def weight_keywords(estimator: Any) -> list[str]:
    """The keywords of ``fit`` that bring weights to the model, and to each step that takes them."""
    if _is_search(estimator):
        return weight_keywords(estimator.estimator)
    if not hasattr(estimator, "steps"):
        return ["sample_weight"]
    *earlier, last = estimator.steps
    weighed = [(name, step) for name, step in earlier if _takes_weights(step)]
    return [f"{name}__{key}" for name, step in (*weighed, last) for key in weight_keywords(step)]


def number_class_weights(estimator: Any, classes: Sequence[Any]) -> None:
    """A classifier is given classes by their positions, so its ``class_weight`` must go by them."""
    for name, weights in _parameters(estimator).items():
        if name.endswith("class_weight") and isinstance(weights, dict) and {*weights} <= {*classes}:
            estimator.set_params(**{name: {classes.index(k): w for k, w in weights.items()}})


def columns_used(fitted: Any, columns: Ints) -> Ints:
    """Those that pass every selector and have a coefficient, as far as they can be followed."""
    if _is_search(fitted):
        return columns_used(fitted.best_estimator_, columns)
    if hasattr(fitted, "steps"):
        *earlier, last = (step for _, step in fitted.steps if step not in (None, "passthrough"))
        for step in earlier:
            if hasattr(step, "get_support"):
                columns = columns[step.get_support()]
            elif not _is_one_to_one(step):
                return columns
        return columns_used(last, columns)
    slopes = np.atleast_2d(getattr(fitted, "coef_", np.empty(0)))
    return columns[slopes.any(axis=0)] if slopes.shape[1] == len(columns) else columns


def _parameters(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "estimator") and hasattr(estimator, "refit")


def _takes_weights(step: Any) -> bool:
    return hasattr(step, "fit") and "sample_weight" in inspect.signature(step.fit).parameters


def _is_one_to_one(step: Any) -> bool:
    """Whether a step gives back each column under its own name, as a scaler does."""
    if not (hasattr(step, "get_feature_names_out") and hasattr(step, "n_features_in_")):
        return False
    names = getattr(step, "feature_names_in_", [f"x{j}" for j in range(step.n_features_in_)])
    return np.array_equal(step.get_feature_names_out(), names)
