"""scikit-learn estimators, for pipelines and searches. They need the extra ``sklearn``.

Each takes numbers without gaps and passes its parameters to the function that it wraps, whose
result it keeps as ``result_``. ``random_state`` is that function's ``rng``.
"""

# mypy: disable-error-code="misc"
# (scikit-learn has no type annotations, so its base classes are Any.)

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import base
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    validate_data,
)

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints, Mask
from scvstats._centroids.api import shrunken_centroids
from scvstats._csuv.api import csuv
from scvstats._formula.rows import MIN_ROWS
from scvstats._formula.table import is_number
from scvstats._gaussianize.api import gaussianize
from scvstats._screening.api import dcor_screen
from scvstats._scv.api import cluster_variables, scv_gs, scv_lv
from scvstats._smocl.api import smocl
from scvstats._wording import quoted
from scvstats.exceptions import DesignWarning, ScvstatsError

__all__ = [
    "CSUVRegressor",
    "DcorSelector",
    "Gaussianizer",
    "MonotoneClustering",
    "SCVClassifier",
    "SCVRegressor",
    "ShrunkenCentroids",
    "VariableClusterer",
]

_TRAINING = {"dtype": np.float64, "ensure_min_samples": MIN_ROWS}


class _Wrapper(base.BaseEstimator):
    """From scikit-learn's arrays and parameters to a formula, a table and keywords."""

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


class _Supervised(_Wrapper):
    def _regress(
        self,
        method: Callable[..., Any],
        x: Floats,
        y: Any,
        groups: Any,
        sample_weight: Any,
        **options: Any,
    ) -> Self:
        weights = (
            None
            if sample_weight is None
            else _check_sample_weight(sample_weight, x, ensure_non_negative=True)
        )
        if weights is not None and not weights.any():
            raise ScvstatsError("sample_weight is zero for every row. Give some a positive weight.")
        if groups is None:
            x, y, weights = _merge_repeats(x, y, weights)
        if hasattr(self, "classes_"):
            y = pd.Categorical.from_codes(y, range(len(self.classes_)))
        self._fit(method, x, y, groups=_by_position(groups), weights=weights, **options)
        self.support_ = self._support()
        return self

    def _coefficients(self) -> tuple[Any, Any]:
        params = self.result_.params
        return params.iloc[0], params.iloc[1:].reindex(self._names(), fill_value=0.0).to_numpy().T


class _Regressor(base.RegressorMixin, _Supervised):
    def _regress_numbers(
        self, method: Callable[..., Any], X: Any, y: Any, *rest: Any, **options: Any
    ) -> Self:
        x, y = validate_data(self, X, y, y_numeric=True, **_TRAINING)
        self._regress(method, x, y.astype(float), *rest, family="gaussian", **options)
        self.intercept_, self.coef_ = self._coefficients()
        return self

    def predict(self, X: Any) -> Floats:
        """One prediction per row."""
        rows = self._new_rows(X)
        return np.array(self.result_.predict(rows))


class SCVRegressor(_Regressor):
    """Regression by :func:`~scvstats.scv_gs` or, with ``method="lv"``, :func:`~scvstats.scv_lv`.

    ``threshold`` belongs to the adaptive rule, ``alpha`` to the paper's and ``gamma`` to "lv". Each
    is ignored elsewhere, so that one grid can search them all. Fitting sets ``coef_``,
    ``intercept_`` and the mask ``support_``.
    """

    def __init__(
        self,
        *,
        method: str = "gs",
        rule: str = "adaptive",
        latent: str = "pls",
        threshold: float | None = None,
        alpha: float | None = None,
        gamma: float = 0.10,
        n_clusters: int | None = None,
        average: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method, self.rule, self.latent = method, rule, latent
        self.threshold, self.alpha, self.gamma = threshold, alpha, gamma
        self.n_clusters, self.average = n_clusters, average
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """``groups`` has each row's subject."""
        check_choice("method", self.method, ("gs", "lv"))
        function: Callable[..., Any] = scv_lv
        names = ["gamma"]
        if self.method == "gs":
            function, names = (
                scv_gs,
                [
                    "rule",
                    "average",
                    *(["alpha"] if self.rule == "paper" else ["threshold", "n_clusters"]),
                ],
            )
        options = {k: getattr(self, k) for k in (*names, "latent", "random_state", "n_jobs")}
        return self._regress_numbers(function, X, y, groups, sample_weight, **options)


class SCVClassifier(base.ClassifierMixin, _Supervised):
    """Logistic or multinomial regression by :func:`~scvstats.scv_gs`.

    Fitting sets ``classes_``, ``coef_``, ``intercept_`` and the mask ``support_``. ``average``
    needs two classes.
    """

    def __init__(
        self,
        *,
        latent: str = "pls",
        threshold: float | None = None,
        n_clusters: int | None = None,
        average: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.latent, self.threshold, self.n_clusters, self.average = (
            latent,
            threshold,
            n_clusters,
            average,
        )
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """``groups`` has each row's subject."""
        x, y = validate_data(self, X, y, **_TRAINING)
        self.classes_, codes = _read_classes(y)
        present = np.unique(
            codes if sample_weight is None else codes[_check_sample_weight(sample_weight, x) > 0]
        )
        if len(present) == 1:
            raise ScvstatsError("Only one class has any weight, and a classifier needs two.")
        self._regress(scv_gs, x, codes, groups, sample_weight, **self.get_params())
        intercept, slopes = self._coefficients()
        self.intercept_, self.coef_ = np.atleast_1d(intercept), np.atleast_2d(slopes)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of ``classes_``."""
        rows = self._new_rows(X)
        chances = np.zeros((len(rows), len(self.classes_)))
        chances[:, self.result_.model.classes] = self.result_._means_or_chances(rows)
        return chances

    def predict(self, X: Any) -> Any:
        """The likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class VariableClusterer(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _Wrapper):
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
        self._fit(cluster_variables, validate_data(self, X, **_TRAINING), **self.get_params())
        self.labels_ = self.result_.clusters.reindex(self._names(), fill_value=0).to_numpy() - 1
        self.n_clusters_ = self._n_features_out = int(self.labels_.max()) + 1
        return self

    def transform(self, X: Any) -> Floats:
        """A column for each cluster."""
        rows = self._new_rows(X)
        return np.array(self.result_.transform(rows))


class CSUVRegressor(_Regressor):
    """Regression by :func:`~scvstats.csuv`.

    Fitting sets ``coef_``, ``intercept_`` and the mask ``support_``.
    """

    def __init__(
        self,
        *,
        methods: Any = ("lasso", "mcp", "scad"),
        n_resamples: int = 100,
        train_size: float = 0.5,
        q: float = 0,
        threshold: float = 0.5,
        select: str | int = "m",
        rule: str = "adaptive",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.methods, self.n_resamples, self.train_size = methods, n_resamples, train_size
        self.q, self.threshold, self.select, self.rule = q, threshold, select, rule
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """``groups`` has each row's subject, which no split separates."""
        return self._regress_numbers(
            csuv, X, y, groups, sample_weight, **self.get_params(deep=False)
        )


class MonotoneClustering(base.ClusterMixin, _Wrapper):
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
        x = validate_data(self, X, **_TRAINING)
        if np.array_equal(self.n_clusters, 1):
            self.result_, self.n_clusters_ = None, 1
            self.labels_, self.support_ = np.zeros(len(x), int), np.zeros(x.shape[1], bool)
            return self
        self._fit(smocl, x, groups=_by_position(groups), **self.get_params())
        self.labels_ = np.array(self.result_.labels) - 1
        self.n_clusters_, self.support_ = self.result_.n_clusters, self._support()
        return self

    def predict(self, X: Any) -> Ints:
        """Each row's cluster."""
        rows = self._new_rows(X)
        if self.result_ is None:
            return np.zeros(len(rows), int)
        return np.array(self.result_.predict(rows) - 1)


class Gaussianizer(base.OneToOneFeatureMixin, base.TransformerMixin, _Wrapper):
    """Normal scores by :func:`~scvstats.gaussianize`."""

    def __init__(
        self, *, kind: str = "normal", ties: str = "average", delta: float | None = None
    ) -> None:
        self.kind, self.ties, self.delta = kind, ties, delta

    def fit(self, X: Any, y: Any = None) -> Self:
        """``y`` is ignored."""
        self._fit(gaussianize, validate_data(self, X, **_TRAINING), **self.get_params())
        return self

    def transform(self, X: Any) -> Floats:
        """The normal scores."""
        rows = self._new_rows(X)
        return np.array(self.result_.transform(rows))

    def inverse_transform(self, X: Any) -> Floats:
        """The values with these scores."""
        check_is_fitted(self)
        return np.array(self.result_.inverse_transform(self._table(check_array(X))))


class ShrunkenCentroids(base.ClassifierMixin, _Wrapper):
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
        x, y = validate_data(self, X, y, **_TRAINING)
        self.classes_ = _read_classes(y)[0]
        labels = pd.Categorical(y, self.classes_)
        self._fit(shrunken_centroids, x, labels, groups=_by_position(groups), **self.get_params())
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


class DcorSelector(SelectorMixin, _Wrapper):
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
        x, y = validate_data(self, X, y, **_TRAINING)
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


def _read_classes(y: Any) -> tuple[Any, Ints]:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 1:
        raise ScvstatsError("y has only one class, and a classifier needs two.")
    return classes, codes


def _merge_repeats(x: Floats, y: Any, weights: Floats | None) -> tuple[Floats, Any, Floats | None]:
    """To scikit-learn a repeated row is a weight. Only where rows are few do the two differ for us:
    columns that can fit every distinct row would take the repeats for proof that there is no noise.
    """
    table = np.column_stack([x, y])
    if len(np.unique(table.sum(axis=1))) > x.shape[1] + 1:
        return x, y, weights
    _, rows, inverse = np.unique(table, axis=0, return_index=True, return_inverse=True)
    if (
        (weights is None and len(rows) == len(x))
        or len(rows) < MIN_ROWS
        or len(rows) > x.shape[1] + 1
    ):
        return x, y, weights
    totals = np.bincount(inverse.ravel(), weights)
    return x[rows[totals > 0]], y[rows[totals > 0]], 1.0 * totals[totals > 0]


def _as_seed(random_state: Any) -> Any:
    """An integer seed or a Generator gives the function's own answer for it."""
    if isinstance(random_state, int | np.integer | np.random.Generator):
        return random_state
    return check_random_state(random_state).randint(2**31 - 1)


def _by_position(groups: Any) -> Any:
    """scikit-learn matches rows by position, whatever a Series' index says."""
    return None if groups is None else np.asarray(groups)
