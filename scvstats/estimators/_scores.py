"""The estimators that rest on normal scores."""

# mypy: disable-error-code="misc"
# (scikit-learn has no type annotations, so its base classes are Any.)
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import base
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import (
    check_array,
    check_is_fitted,
    validate_data,
)

from scvstats._arrays import Floats, Mask
from scvstats._centroids.api import shrunken_centroids
from scvstats._formula.table import is_number
from scvstats._gaussianize.api import gaussianize
from scvstats._screening.api import dcor_screen
from scvstats.estimators._wrapper import TRAINING, Wrapper, by_position, read_classes


class Gaussianizer(base.OneToOneFeatureMixin, base.TransformerMixin, Wrapper):
    """Normal scores by :func:`~scvstats.gaussianize`."""

    def __init__(
        self, *, kind: str = "normal", ties: str = "average", delta: float | None = None
    ) -> None:
        self.kind, self.ties, self.delta = kind, ties, delta

    def fit(self, X: Any, y: Any = None) -> Self:
        """``y`` is ignored."""
        self._fit(gaussianize, validate_data(self, X, **TRAINING), **self.get_params())
        return self

    def transform(self, X: Any) -> Floats:
        """The normal scores."""
        rows = self._new_rows(X)
        return np.array(self.result_.transform(rows))

    def inverse_transform(self, X: Any) -> Floats:
        """The values with these scores."""
        check_is_fitted(self)
        return np.array(self.result_.inverse_transform(self._table(check_array(X))))


class ShrunkenCentroids(base.ClassifierMixin, Wrapper):
    """Classification by :func:`~scvstats.shrunken_centroids`.

    Fitting sets ``classes_`` and the mask ``support_``. ``priors`` is "equal", or has a number for
    each of ``classes_``.
    """

    def __init__(
        self,
        *,
        threshold: float | None = None,
        priors: Any = None,
        cv: int | None = None,
        gaussianize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold, self.priors, self.cv, self.gaussianize = threshold, priors, cv, gaussianize
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """``groups`` has each row's subject, which no fold separates."""
        x, y = validate_data(self, X, y, **TRAINING)
        self.classes_ = read_classes(y)[0]
        labels = pd.Categorical(y, self.classes_)
        self._fit(shrunken_centroids, x, labels, groups=by_position(groups), **self.get_params())
        self.support_ = self._support()
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of ``classes_``."""
        rows = self._new_rows(X)
        return np.array(self.result_.predict_proba(rows))

    def predict(self, X: Any) -> Any:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class DcorSelector(SelectorMixin, Wrapper):
    """Feature selection by :func:`~scvstats.dcor_screen`.

    Fitting sets ``scores_`` and the adjusted ``pvalues_``. A ``y`` that is not numeric holds
    classes, as does any ``y`` if ``classes`` is set.
    """

    def __init__(
        self,
        n_keep: int | None = None,
        *,
        classes: bool = False,
        gaussianize: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_keep, self.classes = n_keep, classes
        self.gaussianize, self.n_jobs = gaussianize, n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Rank the columns."""
        x, y = validate_data(self, X, y, **TRAINING)
        options = self.get_params()
        is_numeric = y.dtype.kind in "iuf" or all(map(is_number, y))
        self._fit(
            dcor_screen,
            x,
            y if is_numeric and not options["classes"] else pd.Categorical(y),
            **{k: v for k, v in options.items() if k != "classes"},
        )
        self.scores_, self.pvalues_ = np.array(self.result_.dcor), np.array(self.result_.pvalues)
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self._support()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
