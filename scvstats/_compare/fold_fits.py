"""One method on one fold: ours by its formula, scikit-learn's on the design's columns."""

import inspect
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import seeded_copy
from scvstats._arrays import Floats
from scvstats._centroids.results import CentroidsResults
from scvstats._compare import foreign
from scvstats._compare.outcome import Outcome
from scvstats._families.base import Family
from scvstats._families.reading import FamilyChoice
from scvstats._formula.design import Design, build_design
from scvstats._formula.levels import as_level
from scvstats._formula.needs import Needs
from scvstats._formula.replay import replay
from scvstats._results.regression import RegressionResults
from scvstats._sample.folds import Fold
from scvstats.exceptions import ScvstatsError, ScvstatsWarning


@dataclass(frozen=True, eq=False)
class FoldFits:
    """Everything that a worker needs to fit any method to any fold.

    ``by_row`` are the groups and weights, each a column's name or an array.
    """

    methods: list[Any]
    formula: str
    frame: pd.DataFrame
    family: Family
    folds: list[Fold]
    by_row: dict[str, Any]
    options: dict[str, Any]
    seed: int

    def attempt(self, pair: tuple[int, int]) -> Outcome | str:
        """The outcome of a method on a fold, or why there is none."""
        method, (train, test) = self.methods[pair[0]], self.folds[pair[1]]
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
        return Outcome.of(fit, test, "nan", seconds)

    def _estimator(
        self, estimator: Any, train: pd.DataFrame, test: pd.DataFrame, by_row: dict[str, Any]
    ) -> Outcome:
        options = {name: self.options[name] for name in ("missing", "max_columns")}
        # To scikit-learn ordered levels are classes, and a fold may lack one.
        family = "multinomial" if self.family.is_ordered else self.family.name
        design = build_design(
            self.formula,
            train,
            Needs(family=FamilyChoice(family)),
            caller=self.options["eval_env"],
            **options,
            **by_row,
        )
        y, weights = self.family.without_offset(
            design.response.values, design.weights, design.offset
        )
        new = replay(design.blueprint, test, "nan")
        x, unseen = _as_given(estimator, design, new.x)
        fitted, classes = seeded_copy(estimator, self.seed), design.response.classes
        if foreign.is_classifier(fitted):
            classes = classes or list(map(as_level, np.unique(y)))
            y = np.asarray(np.unique(y, return_inverse=True)[1])
            foreign.number_class_weights(fitted, classes)
        elif classes and design.blueprint.variables[0].levels is None:
            y = np.array(classes, dtype=float)[y.astype(int)]  # A regression goes by their codes.
        keywords = {}
        if weights is not None:
            keywords = dict.fromkeys(foreign.weight_keywords(fitted), weights / weights.mean())
        start = time.perf_counter()
        fitted.fit(x, y, **keywords)
        seconds = time.perf_counter() - start

        found: Any
        ranking, lacks_chances = None, False
        if hasattr(fitted, "predict_proba"):
            found = pd.DataFrame(fitted.predict_proba(unseen), columns=classes)
        elif hasattr(fitted, "decision_function"):
            found = pd.DataFrame(np.eye(int(y.max()) + 1)[fitted.predict(unseen)], columns=classes)
            ranking = fitted.decision_function(unseen) if y.max() == 1 else None
            lacks_chances = True
        else:
            values = np.ravel(fitted.predict(unseen))
            found = pd.Series(self.family.with_offset(values, new.offset))
            ranking = found.to_numpy(copy=True)
        found.loc[np.isnan(new.x).any(axis=1)] = np.nan
        used = foreign.columns_used(fitted, np.arange(design.x.shape[1]))
        terms = {design.blueprint.terms[j] for j in used}
        return Outcome(found, terms, len(used), seconds, ranking, lacks_chances)


def _as_given(estimator: Any, design: Design, new: Floats) -> tuple[Any, Any]:
    """The training and held-out columns: standardised, unless the estimator prepares its own."""
    means = np.average(design.x, axis=0, weights=design.weights)
    parts = design.x, np.where(np.isnan(new), means, new)
    if foreign.picks_by_name(estimator):
        names = design.blueprint.names
        return pd.DataFrame(parts[0], columns=names), pd.DataFrame(parts[1], columns=names)
    if foreign.preprocesses(estimator):
        return parts
    spreads = np.sqrt(np.average((design.x - means) ** 2, axis=0, weights=design.weights))
    return (parts[0] - means) / spreads, (parts[1] - means) / spreads


def _accepted(method: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """The options that a method takes and has not already been given."""
    parameters = inspect.signature(method).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {
        name: value
        for name, value in options.items()
        if (takes_any or name in parameters) and name not in getattr(method, "keywords", {})
    }
