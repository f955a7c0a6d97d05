"""CSUV: the public function."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_choice, check_count, check_fraction
from scvstats._csuv.numerics.fit import CSUVSettings, fit_csuv
from scvstats._csuv.results import CSUVResults
from scvstats._csuv.selectors import read_selectors
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.held_out import MIN_TRAINING_ROWS, read_folds
from scvstats._formula.needs import Needs
from scvstats._numerics.progress import Progress
from scvstats._penalized.arguments import read_solver
from scvstats._prepare import Call, prepare, refuse_several_classes, require_splittable
from scvstats._sample.sample import Sample
from scvstats._wording import listing
from scvstats.exceptions import ConvergenceWarning, DesignWarning, ScvstatsError, ScvstatsWarning


def csuv(
    formula: str,
    data: Any,
    *,
    methods: Any = ("lasso", "mcp", "scad"),
    n_resamples: int = 100,
    train_size: float = 0.5,
    q: float = 0,
    threshold: float = 0.5,
    select: str | int = "m",
    rule: str = "adaptive",
    splits: Any = None,
    keep: str | Sequence[str] | None = None,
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
) -> CSUVResults:
    """Combine several selectors over many half samples, and show how sure each choice is.

    On each half the selectors propose supports, which are refitted without a penalty; the one
    that best predicts the other half is kept. A variable's frequency is the share of kept fits
    in which it has its commoner sign [1]_.

    Parameters
    ----------
    formula, data
        As in :func:`scv_gs`.
    methods : sequence or dict
        Penalties named as in :func:`penalized`, scikit-learn estimators with ``coef_`` or
        ``get_support``, or functions ``f(x, y)``. A function gets a standardised array and the
        response (centred, if it is Gaussian). It returns column positions, or
        coefficients or booleans with one row for each candidate. A dict gives them
        names.
    n_resamples : int
        The number of random splits.
    train_size : float
        The share of rows on which the selectors run.
    q : float
        The percentage of each split's candidates to keep. 0 keeps the best alone.
    threshold : float
        The frequency that CSUV-m asks for.
    select : {"m", "s"} or int
        The final fit takes CSUV-m, CSUV-s (the solution path up to the median size of the kept
        fits), or this many columns of the path besides those in ``keep``.
    rule : {"adaptive", "paper"}
        Our ``"adaptive"`` rule also selects a cluster of correlated variables, or a factor, whose
        members split the vote, and less frequent variables that all the rows show to be needed. It
        gives factors no reference level and breaks ties without
        regard to units. ``"paper"`` does none of that.
    splits : list or splitter, optional
        The resamples in place of random ones, given as ``cv`` is in :func:`penalized`.
    keep, tol, max_sweeps, strata
        As in :func:`penalized`.
    family, weights, ties, gaussianize, groups
        As in :func:`scv_gs`.
    missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    CSUVResults

    References
    ----------
    .. [1] Yuen & Fryzlewicz (2020), arXiv:2003.02791.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_lasso_example(n=200, noise=1)
    >>> fit = scvstats.csuv("y ~ .", data)
    >>> fit.solution_path[:3]
    ['x1', 'x5', 'x2']
    """
    names, selectors = read_selectors(methods)
    check_choice("rule", rule, ("adaptive", "paper"))
    if isinstance(select, str):
        check_choice("select", select, ("m", "s"))
    if not (isinstance(q, numbers.Real) and 0 <= q <= 100):
        raise ScvstatsError(f"q must be a percentage from 0 to 100, not {q!r}.")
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
    prepared = prepare(Needs(factors="contrasts" if rule == "paper" else "indicators"), call)
    design = prepared.design
    refuse_several_classes(prepared, "csuv")
    held_out = None if splits is None else read_folds("splits", splits, design)
    settings = CSUVSettings(
        solver=read_solver(prepared, None, tol, max_sweeps),
        terms=pd.factorize(pd.Index(design.blueprint.terms))[0],
        n_resamples=check_count("n_resamples", n_resamples) if held_out is None else len(held_out),
        train_size=check_fraction("train_size", train_size),
        q=float(q),
        threshold=check_fraction("threshold", threshold, one=True),
        select=select if isinstance(select, str) else check_count("select", select, 0),
        rule=rule,
    )
    if held_out is None:
        require_splittable(prepared)
        _check_room(prepared.sample, settings)

    fit = fit_csuv(prepared.sample, selectors, settings, prepared.runner, held_out)
    cautions = _cautions(fit.originals, fit.votes.unconverged, design.blueprint.names)
    return CSUVResults(
        **prepared.regression(cautions),
        _terms=fit.model,
        _settings=settings,
        methods=names,
        _votes=fit.votes,
        _tally=fit.tally,
        ridge=fit.ridge,
    )


def _check_room(sample: Sample, settings: CSUVSettings) -> None:
    n = len(sample.y)
    n_test = round((1 - settings.train_size) * n)
    if min(n_test, n - n_test) < MIN_TRAINING_ROWS:
        raise ScvstatsError(
            f"train_size={settings.train_size:g} splits {n} rows into {n - n_test} and {n_test}, "
            f"and each part needs at least {MIN_TRAINING_ROWS}. Use more rows or a more even split."
        )
    if (forced := np.sum(settings.solver.weights == 0)) + 2 >= n - n_test and forced:
        raise ScvstatsError(
            f"keep forces {forced} columns into fits on {n - n_test} rows, which leaves no room to "
            "select. Keep fewer, or raise train_size."
        )


def _cautions(originals: Any, unconverged: int, names: list[str]) -> list[ScvstatsWarning]:
    cautions: list[ScvstatsWarning] = []
    if copies := [f"{names[j]} of {names[k]}" for j, k in enumerate(originals) if j != k]:
        cautions.append(
            DesignWarning(
                f"These are exact copies, and the first takes the votes: {listing(copies)}."
            )
        )
    if unconverged:
        cautions.append(
            ConvergenceWarning(
                f"{unconverged} paths did not converge at every lambda; their supports were still "
                "refitted and judged on held-out rows. Raise max_sweeps or tol."
            )
        )
    return cautions
