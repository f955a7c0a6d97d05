"""Nearest shrunken centroids: the public function."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, as_floats, check_count
from scvstats._arrays import Floats, Ints
from scvstats._centroids.numerics import fit_centroids, tune
from scvstats._centroids.results import CentroidsResults
from scvstats._families.reading import Level
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.held_out import read_folds
from scvstats._formula.levels import as_level
from scvstats._formula.needs import Needs
from scvstats._numerics.progress import Progress
from scvstats._prepare import Call, prepare
from scvstats._sample.folds import cross_validation
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


def shrunken_centroids(
    formula: str,
    data: Any,
    *,
    threshold: float | None = None,
    priors: str | Mapping[Any, float] | Sequence[float] | None = None,
    cv: Any = None,
    gaussianize: bool = True,
    groups: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> CentroidsResults:
    """Classify by the nearest centroid, after shrinking most variables' differences to zero.

    The classifier is that of [1]_, applied to normal scores as in [2]_. Learning the scores
    again in each fold, and breaking ties toward fewer variables, are our choices.

    Parameters
    ----------
    formula : str
        The response holds the classes, as text, categories or numbers.
    data : DataFrame
    threshold : float, optional
        The shrinkage, in standard errors. By default the best of 30 by cross-validation.
    priors : "equal", dict or sequence, optional
        The classes' prior probabilities, which are rescaled to sum to 1. By default their shares.
    cv : int, list or splitter, optional
        The number of stratified folds, or the folds as in :func:`penalized`. By default 10, or
        the size of the smallest class if that is less.
    gaussianize, groups, missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    CentroidsResults

    References
    ----------
    .. [1] Tibshirani, Hastie, Narasimhan & Chu (2002), PNAS 99, 6567-6572.
    .. [2] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_two_classes(p=100)
    >>> scvstats.shrunken_centroids("y ~ .", data).predict_proba(data.head()).shape
    (5, 2)
    """
    if threshold is not None and not (
        isinstance(threshold, numbers.Real) and 0 <= threshold < np.inf
    ):
        raise ScvstatsError(f"threshold must be a number of at least 0, not {threshold!r}.")
    call = Call(
        formula=formula,
        data=data,
        gaussianize=gaussianize,
        groups=groups,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs("classes", "indicators"), call)
    design, runner, classes = prepared.design, prepared.runner, prepared.sample.y.astype(int)
    levels, sizes = design.response.classes or [], np.bincount(classes)
    if lone := [level for level, size in zip(levels, sizes, strict=True) if size < 2]:
        raise ScvstatsError(
            f"The classes {listing(lone)} of {design.response.name!r} have one row each, and need "
            "two. Merge or drop them; if the response is a measurement, use a regression method."
        )
    if cv is None or np.isscalar(cv):
        count = min(10, int(sizes.min())) if cv is None else check_count("cv", cv, 2)
        folds = cross_validation(
            replace(prepared.sample, strata=classes), runner.generator("folds"), count
        )
    else:
        folds = read_folds("cv", cv, design)

    centroids = fit_centroids(design.x, classes, _read_priors(priors, levels, sizes))
    top = centroids.entry_thresholds.max()
    thresholds = np.linspace(0, top, 30) if threshold is None else np.array([float(threshold)])
    return CentroidsResults(
        **prepared.basics(),
        _sizes=sizes,
        n_folds=len(folds),
        _fitted=centroids,
        _cross_validation=tune(prepared.sample, centroids, thresholds, folds, runner),
    )


def _read_priors(priors: Any, levels: list[Level], sizes: Ints) -> Floats:
    given = sizes if priors is None else priors
    if isinstance(priors, str) and priors == "equal":
        given = np.ones(len(levels))
    elif isinstance(priors, Mapping | pd.Series):
        by_level = {as_level(level): value for level, value in priors.items()}
        given = [by_level.get(level, np.nan) for level in levels]
    weights = as_floats(given)
    if weights.shape == sizes.shape and ((weights > 0) & (weights < np.inf)).all():
        return np.asarray(weights / weights.sum())
    raise ScvstatsError(
        f"priors must be 'equal', or a positive number for each of {listing(levels)}, "
        f"not {priors!r:.60}."
    )
