"""Penalised regression: the public functions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count, check_fraction, check_lambdas
from scvstats._arrays import Floats
from scvstats._caller import give_warnings
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.held_out import read_folds
from scvstats._formula.needs import Needs
from scvstats._numerics.progress import Progress
from scvstats._penalized.arguments import read_penalty, read_solver
from scvstats._penalized.numerics.tuning import PathSettings, fit_penalized
from scvstats._penalized.results import PenalizedResults
from scvstats._prepare import Call, Prepared, prepare, require_splittable
from scvstats._sample.folds import Fold
from scvstats.exceptions import ConvergenceWarning, ScvstatsError


def penalized(
    formula: str,
    data: Any,
    *,
    penalty: str = "lasso",
    by: str = "column",
    lambdas: float | Sequence[float] | Floats | None = None,
    tune: str = "cv",
    cv: Any = 10,
    keep: str | Sequence[str] | None = None,
    penalty_weights: Any = None,
    concavity: float | None = None,
    l1_ratio: float | None = None,
    relax: float | None = None,
    ebic_gamma: float | None = None,
    tol: float = 1e-4,
    max_sweeps: int = 10_000,
    family: str = "auto",
    weights: Any = None,
    ties: str = "efron",
    gaussianize: bool = False,
    groups: Any = None,
    strata: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> PenalizedResults:
    """Fit a lasso, elastic net, ridge, relaxed lasso, MCP or SCAD path, and choose a point on it.

    The loss is deviance / (2n) plus the penalty on standardised columns, with glmnet's and
    ncvreg's scale for λ. Coefficients are reported in the original units.

    Parameters
    ----------
    formula, data
        As in :func:`scv_gs`. Without an intercept nothing is centred.
    penalty : {"lasso", "enet", "ridge", "relaxed", "mcp", "scad"}
    by : {"column", "term"}
        By term, a factor or spline is in or out whole, and its coding does not matter.
    lambdas : float or sequence, optional
        The penalties, which are solved from largest to smallest. By default they fall evenly in
        the logarithm from the least that selects nothing, for as long as the error falls.
    tune : {"cv", "cv_1se", "ebic"}
        The least cross-validated error, the largest λ within a standard error of that, or the
        least extended BIC.
    cv : int, list or splitter
        The number of folds; the held-out row positions of each, or (train, test) pairs of
        positions; or a scikit-learn splitter, such as ``TimeSeriesSplit()``.
    keep : str or list of str, optional
        Terms that are in every model, unpenalised.
    penalty_weights : dict or sequence, optional
        Multiplies λ, by term or for each design column. The weights are not rescaled.
    concavity : float, optional
        MCP's gamma (default 3) or SCAD's (default 3.7).
    l1_ratio : float, optional
        The lasso's share of the elastic net (default 0.5).
    relax : float, optional
        The relaxed lasso is ``relax`` times the lasso plus the rest times least squares on its
        support. By default it is tuned with λ, among 0, 0.25, 0.5, 0.75 and 1.
    ebic_gamma : float, optional
        From 0, the ordinary BIC, to 1. By default 0.5, or 1 with ``groups`` or with no more rows
        than columns.
    tol : float
        A λ has converged when no standardised coefficient moves by ``tol`` times the SD of y.
    max_sweeps : int
        The most passes over the active columns for each λ.
    strata : str or array, optional
        Labels whose shares every fold keeps. A column named here stays in ``.``. For a baseline
        hazard in each stratum, write ``+ strata(site)`` in the formula instead.
    family, weights, ties, gaussianize, groups
        As in :func:`scv_gs`.
    missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    PenalizedResults

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_lasso_example(n=200, noise=1)
    >>> fit = scvstats.penalized("y ~ .", data, penalty="mcp", tune="ebic")
    >>> fit.params.nlargest(3).index.tolist()
    ['x1', 'x5', 'x2']
    """
    chosen = read_penalty("penalty", penalty, concavity, l1_ratio)
    check_choice("tune", tune, ("cv", "cv_1se", "ebic"))
    check_choice("by", by, ("column", "term"))
    if penalty == "ridge" and tune == "ebic":
        raise ScvstatsError(
            "tune='ebic' counts the columns in use, and ridge uses all. Use tune='cv'."
        )
    if relax is not None and penalty != "relaxed":
        raise ScvstatsError(f"relax belongs to penalty='relaxed', not {penalty!r}.")
    call = Call(
        formula=formula,
        data=data,
        family=family,
        weights=weights,
        ties=ties,
        keep=keep,
        gaussianize=gaussianize,
        groups=groups,
        strata=strata,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs(), call)
    design = prepared.design
    if ebic_gamma is None:
        ebic_gamma = (
            0.5 if design.x.shape[1] < len(design.x) and prepared.sample.groups is None else 1.0
        )
    folds = None if np.isscalar(cv) else read_folds("cv", cv, design)
    settings = PathSettings(
        penalties=[chosen],
        solver=read_solver(prepared, penalty_weights, tol, max_sweeps, by == "term"),
        tune=tune,
        n_folds=check_count("cv", cv if folds is None else len(folds), 2),
        lambdas=None if lambdas is None else check_lambdas(lambdas),
        relax=None if relax is None else check_fraction("relax", relax, zero=True, one=True),
        ebic_gamma=check_fraction("ebic_gamma", ebic_gamma, zero=True, one=True),
    )
    return _fit(prepared, settings, folds)


def best_penalized(
    formula: str,
    data: Any,
    *,
    methods: Sequence[str] = ("lasso", "mcp", "scad"),
    by: str = "ebic",
    n_resamples: int = 100,
    cv: int = 10,
    keep: str | Sequence[str] | None = None,
    family: str = "auto",
    weights: Any = None,
    ties: str = "efron",
    gaussianize: bool = False,
    groups: Any = None,
    strata: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> PenalizedResults:
    """Tune several penalties by cross-validation and keep one: the CSUV paper's comparators.

    Parameters
    ----------
    formula, data
        As in :func:`scv_gs`.
    methods : sequence of str
        The penalties, named as in :func:`penalized`.
    by : {"ebic", "half_cv"}
        ``"ebic"`` keeps the tuned fit with the least extended BIC (our reconstruction).
        ``"half_cv"`` is delete-n/2 cross-validation: tune each penalty on half the rows, score it
        on the rest, and fit the one with the least mean error to all rows.
    n_resamples : int
        The number of half splits for ``"half_cv"``.
    cv : int
        The number of folds.
    keep, strata
        As in :func:`penalized`.
    family, weights, ties, gaussianize, groups
        As in :func:`penalized`.
    missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`penalized`.

    Returns
    -------
    PenalizedResults
        The winner, with every penalty's score as ``candidates``.
    """
    names = [methods] if isinstance(methods, str) else list(methods) or [""]
    penalties = [read_penalty("methods", name) for name in names]
    check_choice("by", by, ("ebic", "half_cv"))
    call = Call(
        formula=formula,
        data=data,
        family=family,
        weights=weights,
        ties=ties,
        keep=keep,
        gaussianize=gaussianize,
        groups=groups,
        strata=strata,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs(), call)
    settings = PathSettings(
        penalties=penalties,
        solver=read_solver(prepared),
        n_folds=check_count("cv", cv, 2),
        referee=by,
        n_halves=check_count("n_resamples", n_resamples),
    )
    return _fit(prepared, settings, None)


def _fit(prepared: Prepared, settings: PathSettings, folds: list[Fold] | None) -> PenalizedResults:
    sample = replace(prepared.sample, kept=np.flatnonzero(settings.solver.weights == 0))
    if settings.tune != "ebic" and folds is None:
        require_splittable(prepared)
        settings = replace(settings, n_folds=min(settings.n_folds, sample.n_subjects))
    tuned, scores = fit_penalized(sample, settings, prepared.runner, folds)
    basics = replace(prepared, sample=sample).regression()
    fit = PenalizedResults(
        **basics, _terms=tuned.model, _settings=settings, _tuned=tuned, _referee_scores=scores
    )
    give_warnings([ConvergenceWarning(note) for note in fit._convergence_notes()])
    return fit
