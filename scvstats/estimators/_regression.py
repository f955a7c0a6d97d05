"""The estimators that fit a regression."""

# mypy: disable-error-code="misc"
# (scikit-learn has no type annotations, so its base classes are Any.)
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import base
from sklearn.utils.validation import (
    _check_sample_weight,
    validate_data,
)

from scvstats._arguments import check_choice
from scvstats._arrays import Floats
from scvstats._csuv.api import csuv
from scvstats._scv.api import scv_gs, scv_lv
from scvstats.estimators._wrapper import TRAINING, Wrapper, by_position, read_classes
from scvstats.exceptions import ScvstatsError


class _Supervised(Wrapper):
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
        if hasattr(self, "classes_"):
            y = pd.Categorical.from_codes(y, range(len(self.classes_)))
        self._fit(method, x, y, groups=by_position(groups), weights=weights, **options)
        self.support_ = self._support()
        return self

    def _coefficients(self) -> tuple[Any, Any]:
        params = self.result_.params
        return params.iloc[0], params.iloc[1:].reindex(self._names(), fill_value=0.0).to_numpy().T


class _Regressor(base.RegressorMixin, _Supervised):
    def _regress_numbers(
        self, method: Callable[..., Any], X: Any, y: Any, *rest: Any, **options: Any
    ) -> Self:
        x, y = validate_data(self, X, y, y_numeric=True, **TRAINING)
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
    ``intercept_`` and the mask ``support_``. With ``curves`` the first two are the straight parts.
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
        curves: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method, self.rule, self.latent = method, rule, latent
        self.threshold, self.alpha, self.gamma = threshold, alpha, gamma
        self.n_clusters, self.average, self.curves = n_clusters, average, curves
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """``groups`` has each row's subject."""
        check_choice("method", self.method, ("gs", "lv"))
        function: Callable[..., Any] = scv_lv
        names = ["gamma"]
        if self.method == "gs":
            cuts = ["alpha"] if self.rule == "paper" else ["threshold", "n_clusters"]
            function, names = scv_gs, ["rule", "average", "curves", *cuts]
        options = {k: getattr(self, k) for k in (*names, "latent", "random_state", "n_jobs")}
        return self._regress_numbers(function, X, y, groups, sample_weight, **options)


class SCVClassifier(base.ClassifierMixin, _Supervised):
    """Logistic or multinomial regression by :func:`~scvstats.scv_gs`.

    Fitting sets ``classes_``, ``coef_``, ``intercept_`` and the mask ``support_``. ``average``
    and ``curves`` need two classes.
    """

    def __init__(
        self,
        *,
        latent: str = "pls",
        threshold: float | None = None,
        n_clusters: int | None = None,
        average: bool = False,
        curves: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.latent, self.threshold = latent, threshold
        self.n_clusters, self.average, self.curves = n_clusters, average, curves
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """``groups`` has each row's subject."""
        x, y = validate_data(self, X, y, **TRAINING)
        self.classes_, codes = read_classes(y)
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
