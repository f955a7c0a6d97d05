"""Several methods on the same folds: the public function."""

import inspect
import itertools
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count
from scvstats._arrays import Floats, Ints
from scvstats._centroids.results import CentroidsResults
from scvstats._compare.numerics import score
from scvstats._compare.results import ComparisonResults
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.held_out import read_held_out
from scvstats._formula.levels import Level
from scvstats._formula.namespace import resolved
from scvstats._formula.needs import Needs
from scvstats._formula.table import Table
from scvstats._numerics.parallel import Progress
from scvstats._prepare import Prepared, prepare
from scvstats._results.regression import RegressionResults
from scvstats.exceptions import ScvstatsError, ScvstatsWarning

_MAX_STRATIFIED_VALUES = 10  # Numbers with so few values may well be classes.


def compare(
    methods: Mapping[str, Callable[..., Any]],
    formula: str,
    data: Any,
    *,
    cv: int | Sequence[Sequence[int]] = 5,
    groups: Any = None,
    missing: str = "drop",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> ComparisonResults:
    """Cross-validate several methods on the same folds, with the whole procedure inside each.

    A method that fails is reported in a warning and in the result, and the others are kept.

    Parameters
    ----------
    methods : dict
        From a name to :func:`scv_gs`, :func:`scv_lv`, :func:`penalized`, :func:`best_penalized`,
        :func:`csuv` or :func:`shrunken_centroids`, a ``functools.partial`` of one, or your own
        function of ``(formula, data)`` that returns the result of one.
    formula, data
        As in :func:`scv_gs`. Classes are scored by error rate, and numbers by RMSE.
    cv : int or list
        The number of folds, or the held-out row positions of each. Folds are stratified if the
        response is classes or has at most ten values.
    groups, missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`. ``groups`` is also passed to each method. ``rng`` draws the folds,
        and ``n_jobs`` is the number of fits at a time.

    Returns
    -------
    ComparisonResults

    Examples
    --------
    >>> import functools, scvstats
    >>> data, truth = scvstats.datasets.make_lasso_example(n=200, noise=1)
    >>> mcp = functools.partial(scvstats.penalized, penalty="mcp")
    >>> result = scvstats.compare({"lasso": scvstats.penalized, "MCP": mcp}, "y ~ .", data)
    >>> result.selections.loc["x1"].to_dict()
    {'lasso': 1.0, 'MCP': 1.0}
    """
    _check_methods(methods, groups)
    prepared = prepare(Needs("either"), locals())
    design, folds = prepared.design, _read_folds(cv, prepared)
    contest = _Contest(
        methods=list(methods.values()),
        formula=formula,
        frame=Table(data).frame.iloc[design.positions],
        classes=design.response.classes,
        folds=folds,
        groups=design.groups if pd.api.types.is_list_like(groups) else groups,
        options={"eval_env": resolved(design.blueprint.constants), "max_columns": max_columns},
    )
    pairs = list(itertools.product(range(len(methods)), range(len(folds))))
    with warnings.catch_warnings():  # Threads share the filters, so restore them here.
        warnings.simplefilter("ignore", ScvstatsWarning)
        outcomes = prepared.runner.map(contest.attempt, pairs, "fits")
    by_method = {
        str(name): outcomes[number * len(folds) : (number + 1) * len(folds)]
        for number, name in enumerate(methods)
    }
    return _collect(prepared, folds, by_method)


@dataclass(frozen=True, eq=False)
class _Outcome:
    """One method on one fold. Predicted classes are positions, if the response has levels."""

    predictions: Floats
    terms: set[str]
    size: int
    seconds: float
    is_classifier: bool


@dataclass(frozen=True, eq=False)
class _Contest:
    """Everything that a worker needs to fit any method to any fold."""

    methods: list[Callable[..., Any]]
    formula: str
    frame: pd.DataFrame
    classes: list[Level] | None
    folds: list[Ints]
    groups: Any
    options: dict[str, Any]

    def attempt(self, pair: tuple[int, int]) -> _Outcome | str:
        """The outcome of a method on a fold, or why there is none."""
        try:
            with warnings.catch_warnings():
                # The whole table has given its warnings, and folds would only repeat them.
                warnings.simplefilter("ignore", ScvstatsWarning)
                return self._fit(self.methods[pair[0]], self.folds[pair[1]])
        except Exception as error:
            kind = "" if isinstance(error, ScvstatsError) else f"{type(error).__name__}: "
            return f"in fold {pair[1] + 1}: {kind}{error}"

    def _fit(self, method: Callable[..., Any], test: Ints) -> _Outcome:
        train = np.delete(np.arange(len(self.frame)), test)
        options = _accepted(method, self.options | {"progress": False})
        if self.groups is not None:
            options["groups"] = self.groups[train] if np.ndim(self.groups) else self.groups
        rows, start = self.frame.iloc[train], time.perf_counter()
        fit = method(self.formula, rows, **options)
        seconds = time.perf_counter() - start
        if not isinstance(fit, RegressionResults | CentroidsResults):
            raise ScvstatsError(f"it gave a {type(fit).__name__}, which predicts no response.")
        predictions = fit.predict(self.frame.iloc[test], unseen="nan")
        if predictions.isna().all():
            raise ScvstatsError("every held-out row has a factor level that the fit did not see.")
        if self.classes is not None and isinstance(fit, CentroidsResults):
            predictions = predictions.map({level: k for k, level in enumerate(self.classes)})
        terms = dict(zip(fit.model.blueprint.names, fit.model.blueprint.terms, strict=True))
        return _Outcome(
            predictions=predictions.to_numpy(dtype=float),
            terms={terms[name] for name in fit.selected},
            size=len(fit.selected),
            seconds=seconds,
            is_classifier=isinstance(fit, CentroidsResults),
        )


def _check_methods(methods: Any, groups: Any) -> None:
    if not (isinstance(methods, Mapping) and methods and all(map(callable, methods.values()))):
        raise ScvstatsError(
            "methods must be a dict from names to functions, such as {'lasso': "
            f"scvstats.penalized}}, not {methods!r:.60}."
        )
    if len(set(map(str, methods))) < len(methods):
        raise ScvstatsError("Two names in methods are the same as text. Rename one.")
    for name, method in methods.items():
        if groups is None and getattr(method, "keywords", {}).get("groups") is not None:
            raise ScvstatsError(
                f"{name!r} is given groups, but the folds would separate its subjects. Pass groups "
                "to compare instead."
            )


def _accepted(method: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """The options that a method takes and has not already been given."""
    parameters = inspect.signature(method).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {
        name: value
        for name, value in options.items()
        if (takes_any or name in parameters) and name not in getattr(method, "keywords", {})
    }


def _read_folds(cv: Any, prepared: Prepared) -> list[Ints]:
    design, sample, runner = prepared.design, prepared.sample, prepared.runner
    if not np.isscalar(cv):
        folds = read_held_out("cv", cv, design)
        if np.bincount(np.concatenate(folds)).max() > 1:
            raise ScvstatsError("cv holds out a row more than once. Use folds that do not overlap.")
        return folds
    values, strata = np.unique(sample.y, return_inverse=True)
    if design.response.classes is not None or len(values) <= _MAX_STRATIFIED_VALUES:
        sample = replace(sample, strata=strata)
    return sample.folds(runner.generator("folds"), check_count("cv", cv, 2))


def _collect(
    prepared: Prepared, folds: list[Ints], by_method: dict[str, list[_Outcome | str]]
) -> ComparisonResults:
    design = prepared.design
    y, terms = design.response.values, pd.Index(design.blueprint.terms).unique()
    predictions = np.full((len(by_method), len(y)), np.nan)
    sizes, seconds = np.full((2, len(by_method)), np.nan)
    failures, chosen, has_classes = {}, {}, design.response.classes is not None
    for number, (name, attempts) in enumerate(by_method.items()):
        outcomes = [each for each in attempts if isinstance(each, _Outcome)]
        if len(outcomes) < len(folds):
            failures[name] = next(each for each in attempts if isinstance(each, str))
            continue
        predictions[number, np.concatenate(folds)] = np.hstack([o.predictions for o in outcomes])
        sizes[number] = np.mean([each.size for each in outcomes])
        seconds[number] = np.median([each.seconds for each in outcomes])  # Not the compiling one.
        picks = pd.Series([term for each in outcomes for term in sorted(each.terms)], dtype=object)
        chosen[name] = picks.value_counts() / len(folds)
        terms = terms.union(chosen[name].index, sort=False)
        has_classes |= outcomes[0].is_classifier
    cautions = [ScvstatsWarning(f"{name!r} failed {why}") for name, why in failures.items()]
    if not chosen:
        raise ScvstatsError(f"No method could be fitted. {' '.join(map(str, cautions))}")

    errors = score(y, predictions, folds, design.groups, has_classes)
    if unscored := sum(map(len, folds)) - errors.n_scored:
        message = (
            f"{unscored:,} held-out rows have a factor level that their fold's fit did not see, "
            "and were scored for no method. Pool rare levels to include them."
        )
        cautions.append(ScvstatsWarning(message))
    shares = pd.DataFrame(chosen, terms).fillna(0).reindex(columns=list(by_method))
    return ComparisonResults(
        **prepared.basics(cautions, keeps_rows=False),
        methods=list(by_method),
        failures=failures,
        n_folds=len(folds),
        measure="error rate" if has_classes else "RMSE",
        errors=errors,
        sizes=sizes,
        seconds=seconds,
        terms=terms.tolist(),
        shares=shares.to_numpy(dtype=float),
    )
