"""From scikit-learn's arrays and parameters to a formula, a table and keywords."""

# mypy: disable-error-code="misc"
# (scikit-learn has no type annotations, so its base classes are Any.)

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import base
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_is_fitted,
    validate_data,
)

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.rows import MIN_ROWS
from scvstats._wording import quoted
from scvstats.exceptions import DesignWarning, ScvstatsError

TRAINING = {"dtype": np.float64, "ensure_min_samples": MIN_ROWS}


class Wrapper(base.BaseEstimator):
    """The base of our estimators, which keeps its function's result as ``result_``."""

    result_: Any

    def _fit(self, method: Callable[..., Any], x: Floats, y: Any = None, **options: Any) -> None:
        table, response = self._table(x), "y"
        # Columns that are named one by one are all kept, which those of "." may not be.
        formula = f"~ {' + '.join(map(quoted, table.columns))}"
        if y is not None:
            while response in table:
                response += "_"
            table[response], formula = y, f"{response} {formula}"
        if "random_state" in options:
            options["rng"] = _as_seed(options.pop("random_state"))
        with warnings.catch_warnings():
            # An encoder often leaves constant columns in a fold, and they simply get no weight.
            warnings.filterwarnings("ignore", ".* do not vary: ", DesignWarning)
            self.result_ = method(formula, table, **options)

    def _names(self) -> list[str]:
        generated = [f"x{j}" for j in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", generated))

    def _table(self, x: Floats) -> pd.DataFrame:
        return pd.DataFrame(x, columns=self._names(), copy=False)

    def _new_rows(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._table(validate_data(self, X, dtype=np.float64, reset=False))

    def _support(self) -> Mask:
        return np.asarray(pd.Index(self._names()).isin(self.result_.selected))


def read_classes(y: Any) -> tuple[Any, Ints]:
    """The sorted classes, and each row's position among them."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise ScvstatsError("y has only one class, and a classifier needs two.")
    return classes, codes


def by_position(groups: Any) -> Any:
    """scikit-learn matches rows by position, whatever a Series' index says."""
    return None if groups is None else np.asarray(groups)


def _as_seed(random_state: Any) -> Any:
    """An integer seed or a Generator gives the function's own answer for it."""
    if isinstance(random_state, int | np.integer | np.random.Generator):
        return random_state
    return check_random_state(random_state).randint(2**31 - 1)
