"""Screening by distance correlation: the public function."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._numerics.progress import Progress
from scvstats._prepare import Call, prepare
from scvstats._screening.numerics.dcor import screen
from scvstats._screening.results import ScreenResults
from scvstats._transforms.scores import Scoring


def dcor_screen(
    formula: str,
    data: Any,
    *,
    n_keep: int | None = None,
    test: str = "chi2",
    n_permutations: int = 999,
    gaussianize: bool = True,
    ties: str = "average",
    min_distinct: int = 1,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> ScreenResults:
    """Rank the predictors by their dependence of any kind with the response, one at a time.

    The measure is distance correlation between normal scores [1]_. The tests are our addition.

    Parameters
    ----------
    formula : str
        A response that is not numeric holds classes; write ``C(y)`` for numbered classes.
    data : DataFrame
    n_keep : int, optional
        How many columns to select. By default twice the whole part of n / ln n.
    test : {"chi2", "permutation"}
        A chi-square approximation with Holm's adjustment, or permutations of the response with
        each column compared with the largest statistic. Both take the rows as independent,
        or blocks of them where the index has dates and the response follows its predecessors.
    n_permutations : int
        For the permutation test.
    gaussianize : bool
        Replace numeric predictors and a numeric response by their normal scores.
    ties, min_distinct
        The tie rule of :func:`gaussianize`, and the fewest distinct values for a column to be
        transformed. The authors use ``"max"`` and 11.
    missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    ScreenResults

    References
    ----------
    .. [1] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_screening(p=200, noise="normal")
    >>> sorted(scvstats.dcor_screen("y ~ .", data, n_keep=4).selected)
    ['x1', 'x12', 'x2', 'x22']
    """
    check_choice("test", test, ("chi2", "permutation"))
    scoring = Scoring(ties=ties, min_distinct=check_count("min_distinct", min_distinct))
    permutations = check_count("n_permutations", n_permutations) if test == "permutation" else 0
    wanted = None if n_keep is None else check_count("n_keep", n_keep)
    needs = Needs("either", "indicators", scoring if gaussianize else None, one_by_one=True)
    call = Call(
        formula=formula,
        data=data,
        gaussianize=gaussianize,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(needs, call)
    sample, has_classes = prepared.sample, prepared.design.response.classes is not None
    n, p = sample.x.shape
    return ScreenResults(
        **prepared.basics(keeps_rows=False),
        _dependence=screen(
            sample.x,
            sample.y,
            sample.subjects,
            gaussianize,
            has_classes,
            permutations,
            prepared.runner,
        ),
        n_keep=min(wanted or 2 * int(n / np.log(n)), p),
        n_permutations=permutations,
    )
