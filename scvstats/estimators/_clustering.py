"""The estimators that cluster variables or rows."""

# mypy: disable-error-code="misc"
# (scikit-learn has no type annotations, so its base classes are Any.)
from typing import Any, Self

import numpy as np
from sklearn import base
from sklearn.utils.validation import (
    validate_data,
)

from scvstats._arrays import Floats, Ints
from scvstats._scv.api import cluster_variables
from scvstats._smocl.api import smocl
from scvstats.estimators._wrapper import TRAINING, Wrapper, by_position


class VariableClusterer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, Wrapper):
    """Each cluster's principal component, by :func:`~scvstats.cluster_variables`.

    Fitting sets ``n_clusters_``, and ``labels_`` for the features: from 0, or -1 if constant.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        threshold: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.threshold, self.n_jobs = n_clusters, threshold, n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """``y`` is ignored."""
        self._fit(cluster_variables, validate_data(self, X, **TRAINING), **self.get_params())
        self.labels_ = self.result_.clusters.reindex(self._names(), fill_value=0).to_numpy() - 1
        self.n_clusters_ = self._n_features_out = int(self.labels_.max()) + 1
        return self

    def transform(self, X: Any) -> Floats:
        """A column for each cluster."""
        rows = self._new_rows(X)
        return np.array(self.result_.transform(rows))


class MonotoneClustering(base.ClusterMixin, Wrapper):
    """Ordered clusters by :func:`~scvstats.smocl`, numbered from 0 as scikit-learn expects.

    Fitting sets ``labels_``, ``n_clusters_`` and the mask ``support_``. A search may try
    ``n_clusters=1``, which fits nothing and has no ``result_``.
    """

    def __init__(
        self,
        n_clusters: Any = "auto",
        *,
        rule: str = "adaptive",
        increasing: str | None = None,
        n_basis: int = 5,
        degree: int = 2,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.rule, self.increasing = n_clusters, rule, increasing
        self.n_basis, self.degree = n_basis, degree
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """``y`` is ignored. ``groups`` has each row's subject, which no subsample separates."""
        x = validate_data(self, X, **TRAINING)
        if np.array_equal(self.n_clusters, 1):
            self.result_, self.n_clusters_ = None, 1
            self.labels_, self.support_ = np.zeros(len(x), int), np.zeros(x.shape[1], bool)
            return self
        self._fit(smocl, x, groups=by_position(groups), **self.get_params())
        self.labels_ = np.array(self.result_.labels) - 1
        self.n_clusters_, self.support_ = self.result_.n_clusters, self._support()
        return self

    def predict(self, X: Any) -> Ints:
        """Each row's cluster."""
        rows = self._new_rows(X)
        if self.result_ is None:
            return np.zeros(len(rows), int)
        return np.array(self.result_.predict(rows) - 1)
