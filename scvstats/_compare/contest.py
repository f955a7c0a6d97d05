"""One method on one fold: ours by its formula, scikit-learn's on the standardised design."""

import inspect
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import seeded_copy
from scvstats._arrays import Floats, Ints
from scvstats._centroids.results import CentroidsResults
from scvstats._formula.design import build_design
from scvstats._formula.levels import Level, as_level
from scvstats._formula.needs import Needs
from scvstats._formula.replay import replay
from scvstats._results.regression import RegressionResults
from scvstats.exceptions import ScvstatsError, ScvstatsWarning


@dataclass(frozen=True, eq=False)
class Outcome:
    """``means`` is a Series, or a frame of the probabilities of the classes that the fit saw."""

    means: Any
    terms: set[str]
    size: int
    seconds: float


@dataclass(frozen=True, eq=False)
class Contest:
    """Everything that a worker needs to fit any method to any fold.

    ``by_row`` are the groups and weights, each a column's name or an array.
    """

    methods: list[Any]
    formula: str
    frame: pd.DataFrame
    family: str
    folds: list[Ints]
    by_row: dict[str, Any]
    options: dict[str, Any]
    seed: int

    def attempt(self, pair: tuple[int, int]) -> Outcome | str:
        """The outcome of a method on a fold, or why there is none."""
        method, test = self.methods[pair[0]], self.folds[pair[1]]
        train = np.delete(np.arange(len(self.frame)), test)
        by_row = {
            name: given[train] if np.ndim(given) else given for name, given in self.by_row.items()
        }
        try:
            with warnings.catch_warnings():
                # The whole table has given its warnings, and folds would only repeat them.
                warnings.simplefilter("ignore", ScvstatsWarning)
                run = self._estimator if hasattr(method, "fit") else self._function
                outcome = run(method, self.frame.iloc[train], self.frame.iloc[test], by_row)
            if np.isnan(outcome.means.to_numpy()).all():
                raise ScvstatsError(
                    "every held-out row has a factor level that the fit did not see."
                )
            return outcome
        except Exception as error:
            kind = "" if isinstance(error, ScvstatsError) else f"{type(error).__name__}: "
            return f"in fold {pair[1] + 1}: {kind}{error}"

    def _function(
        self,
        method: Callable[..., Any],
        train: pd.DataFrame,
        test: pd.DataFrame,
        by_row: dict[str, Any],
    ) -> Outcome:
        start = time.perf_counter()
        fit = method(
            self.formula, train, **_accepted(method, self.options | {"progress": False}), **by_row
        )
        seconds = time.perf_counter() - start
        if not isinstance(fit, RegressionResults | CentroidsResults):
            raise ScvstatsError(f"it gave a {type(fit).__name__}, which predicts no response.")
        predict = fit.predict_proba if isinstance(fit, CentroidsResults) else fit.predict
        means = predict(test, unseen="nan")
        if fit.model.family == "binomial" and fit.model.classes:
            means = pd.DataFrame(np.column_stack([1 - means, means]), columns=fit.model.classes)
        terms = dict(zip(fit.model.blueprint.names, fit.model.blueprint.terms, strict=True))
        return Outcome(means, {terms[name] for name in fit.selected}, len(fit.selected), seconds)

    def _estimator(
        self, estimator: Any, train: pd.DataFrame, test: pd.DataFrame, by_row: dict[str, Any]
    ) -> Outcome:
        if self.family == "cox":
            raise ScvstatsError("scikit-learn's estimators take no survival response.")
        options = {name: self.options[name] for name in ("missing", "max_columns")}
        design = build_design(
            self.formula,
            train,
            Needs(family=self.family),
            caller=self.options["eval_env"],
            **options,
            **by_row,
        )
        new, y, weights = (
            replay(design.blueprint, test, "nan"),
            design.response.values,
            design.weights,
        )
        means = np.average(design.x, axis=0, weights=weights)
        spreads = np.sqrt(np.average((design.x - means) ** 2, axis=0, weights=weights))
        if (
            design.offset is not None and self.family == "poisson"
        ):  # A rate, weighted by its exposure.
            y, weights = (
                y / np.exp(design.offset),
                np.exp(design.offset) * (1 if weights is None else weights),
            )
        elif design.offset is not None and self.family == "gaussian":
            y = y - design.offset
        elif design.offset is not None:
            raise ScvstatsError("scikit-learn's classifiers take no offset.")
        fitted, start = seeded_copy(estimator, self.seed), time.perf_counter()
        is_classifier = hasattr(fitted, "predict_proba") or hasattr(fitted, "decision_function")
        labels = np.unique(y)
        y = np.asarray(labels.searchsorted(y) if is_classifier else y)
        fitted.fit(
            (design.x - means) / spreads,
            y,
            **{} if weights is None else {"sample_weight": weights / weights.mean()},
        )
        seconds = time.perf_counter() - start

        known, z = ~np.isnan(new.x).any(axis=1), np.nan_to_num((new.x - means) / spreads)
        found: Any
        if is_classifier:
            chances = (
                fitted.predict_proba(z)
                if hasattr(fitted, "predict_proba")
                else np.eye(len(labels))[fitted.predict(z)]
            )
            found = pd.DataFrame(
                chances, columns=design.response.classes or list(map(as_level, labels))
            )
        else:
            values = np.ravel(fitted.predict(z))
            found = pd.Series(
                values * np.exp(new.offset) if self.family == "poisson" else values + new.offset
            )
        found.loc[~known] = np.nan
        slopes = np.atleast_2d(getattr(fitted, "coef_", np.empty(0)))
        used = (
            np.flatnonzero(slopes.any(axis=0))
            if slopes.shape[1] == len(means)
            else range(len(means))
        )
        return Outcome(found, {design.blueprint.terms[j] for j in used}, len(used), seconds)


def as_chances(means: Any, classes: list[Level], codes: Floats) -> Floats:
    """A column for each class. A regression's number is split between the nearest ``codes``."""
    if isinstance(means, pd.DataFrame):
        return np.asarray(means.reindex(columns=classes, fill_value=0).to_numpy(dtype=float))
    return np.column_stack([np.interp(means, codes, each) for each in np.eye(len(codes))])


def _accepted(method: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """The options that a method takes and has not already been given."""
    parameters = inspect.signature(method).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {
        name: value
        for name, value in options.items()
        if (takes_any or name in parameters) and name not in getattr(method, "keywords", {})
    }
