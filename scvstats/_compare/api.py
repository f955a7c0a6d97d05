"""Several methods on the same folds: the public function."""

import itertools
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count
from scvstats._compare.fold_fits import FoldFits
from scvstats._compare.outcome import Outcome
from scvstats._compare.results import ComparisonResults
from scvstats._compare.scoring import scored_fields
from scvstats._families.reading import Level
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.held_out import read_folds
from scvstats._formula.levels import as_level
from scvstats._formula.namespace import resolved
from scvstats._formula.needs import Needs
from scvstats._formula.table import Table
from scvstats._numerics.progress import Progress
from scvstats._prepare import Call, Prepared, prepare, require_splittable
from scvstats._sample.folds import Fold, cross_validation
from scvstats.exceptions import ScvstatsError, ScvstatsWarning

_MAX_STRATIFIED_VALUES = 10  # Numbers with so few values may well be classes.


def compare(
    methods: Mapping[str, Any],
    formula: str,
    data: Any,
    *,
    cv: Any = 5,
    family: str = "auto",
    weights: Any = None,
    ties: str = "efron",
    groups: Any = None,
    missing: str = "auto",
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
        function of ``(formula, data)`` that returns the result of one. Or to a scikit-learn
        estimator. A pipeline, also within a search, gets the design's columns as they are, and
        any other estimator gets them standardised.
    formula, data
        As in :func:`scv_gs`. Numbers are scored by RMSE, classes by error rate, counts by mean
        deviance, and survival by one minus the concordance.
    cv : int, list or splitter
        The number of folds, or the folds as in :func:`penalized`. Folds are stratified if the
        response is classes or has at most ten values.
    family, weights, ties, groups, missing
        As in :func:`scv_gs`, and passed to each method. Gaps are filled within each fold.
    rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`. ``n_jobs`` is the number of fits at a time.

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
    call = Call(
        formula=formula,
        data=data,
        family=family,
        weights=weights,
        ties=ties,
        groups=groups,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs(), call)
    design, folds = prepared.design, _read_folds(cv, prepared)
    options = {
        "eval_env": resolved(design.blueprint.constants),
        "max_columns": max_columns,
        "missing": design.missing,
        "ties": ties,
    }
    arrays = {"groups": (groups, design.groups), "weights": (weights, design.weights)}
    fits = FoldFits(
        methods=list(methods.values()),
        formula=formula,
        frame=Table(data).frame.iloc[design.positions],
        family=design.response.family,
        folds=folds,
        by_row={
            name: used if pd.api.types.is_list_like(given) else given
            for name, (given, used) in arrays.items()
            if given is not None
        },
        options=options if family == "auto" else options | {"family": family},
        seed=int(prepared.runner.generator("estimators").integers(2**31)),
    )
    pairs = list(itertools.product(range(len(methods)), range(len(folds))))
    with warnings.catch_warnings():  # Threads share the filters, so restore them here.
        warnings.simplefilter("ignore", ScvstatsWarning)
        outcomes = prepared.runner.map(fits.attempt, pairs, "fits")
    by_method = {
        str(name): outcomes[number * len(folds) : (number + 1) * len(folds)]
        for number, name in enumerate(methods)
    }
    return _collect(prepared, folds, by_method)


def _check_methods(methods: Any, groups: Any) -> None:
    if not (
        isinstance(methods, Mapping)
        and methods
        and all(callable(each) or hasattr(each, "fit") for each in methods.values())
    ):
        raise ScvstatsError(
            "methods must be a dict from names to functions or estimators, such as {'lasso': "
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


def _read_folds(cv: Any, prepared: Prepared) -> list[Fold]:
    design, sample, runner = prepared.design, prepared.sample, prepared.runner
    if not np.isscalar(cv):
        folds = read_folds("cv", cv, design)
        if np.bincount(np.concatenate([fold.test for fold in folds])).max() > 1:
            raise ScvstatsError("cv holds out a row more than once. Use folds that do not overlap.")
        return folds
    if sample.family.kinds(sample.y) is not None:
        require_splittable(prepared)
    elif len((found := np.unique(sample.y, return_inverse=True))[0]) <= _MAX_STRATIFIED_VALUES:
        sample = replace(sample, strata=found[1])
    return cross_validation(sample, runner.generator("folds"), check_count("cv", cv, 2))


def _collect(
    prepared: Prepared, folds: list[Fold], by_method: dict[str, list[Outcome | str]]
) -> ComparisonResults:
    design, sample = prepared.design, prepared.sample
    outcomes, failures = {}, {}
    for name, attempts in by_method.items():
        if causes := [each for each in attempts if isinstance(each, str)]:
            failures[name] = causes[0]
        outcomes[name] = [each for each in attempts if isinstance(each, Outcome) and not causes]
    cautions = [ScvstatsWarning(f"{name!r} failed {why}") for name, why in failures.items()]
    if len(failures) == len(by_method):
        raise ScvstatsError(f"No method could be fitted. {' '.join(map(str, cautions))}")

    classes, codes = design.response.classes, dict[Level, float]()
    if classes or any(each.means.ndim == 2 for own in outcomes.values() for each in own):
        numbers, positions = np.unique(sample.y, return_inverse=True)
        if not classes:  # Numbers, which a classifier has taken for classes.
            classes = design.blueprint.variables[0].levels or list(map(as_level, numbers))
        elif design.blueprint.variables[0].levels is None:
            numbers = np.array(classes, dtype=float)
        sample = replace(sample, y=positions.astype(float))
        codes = dict(zip(classes, numbers, strict=True))
    fields = scored_fields(sample, design.index, codes, folds, outcomes, design.blueprint.terms)
    if unscored := sum(len(fold.test) for fold in folds) - fields["_errors"].n_scored:
        message = (
            f"{unscored:,} held-out rows have a factor level that their fold's fit did not see, "
            "and were scored for no method. Pool rare levels to include them."
        )
        cautions.append(ScvstatsWarning(message))
    basics = prepared.basics(cautions, keeps_rows=False)
    return ComparisonResults(**basics, **fields, failures=failures, n_folds=len(folds))
