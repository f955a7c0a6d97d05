"""The Gaussian copula graph: the public function."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count, check_fraction, check_lambdas
from scvstats._arrays import Floats, Ints
from scvstats._copula.numerics.graph import MAX_SWEEPS, correlations
from scvstats._copula.numerics.tuning import GraphSettings, fit_graph
from scvstats._copula.results import SCORE_NAMES, CopulaGraphResults
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._numerics.progress import Progress
from scvstats._prepare import Call, prepare, refuse_past
from scvstats.exceptions import ConvergenceWarning, ScvstatsError, ScvstatsWarning


def copula_graph(
    formula: str,
    data: Any,
    *,
    lambdas: float | Sequence[float] | Floats | None = None,
    tune: str = "ebic_refit",
    ebic_gamma: float = 0.5,
    cv: int = 5,
    penalize_diagonal: bool = False,
    tol: float = 1e-8,
    max_variables: int = 3_000,
    gaussianize: bool = True,
    groups: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> CopulaGraphResults:
    """Find which variables are directly related, given all the others, whatever their margins.

    This is the graphical lasso on the correlations of normal scores [1]_. The ways of tuning it
    are not from that paper.

    Parameters
    ----------
    formula : str
        With nothing on the left. Ordered categoricals and booleans enter by their codes.
    data : DataFrame
    lambdas : float or sequence, optional
        One value fixes the fit. By default 30, from the least that gives no edge to a tenth of it.
    tune : {"ebic_refit", "ebic", "stars", "cv"}
        The extended BIC of the maximum-likelihood refit on each set of edges, that of the
        penalised fit, stability over subsamples, or cross-validation, which gives too many edges.
    ebic_gamma : float
        From 0, the ordinary BIC, to 1.
    cv : int
        The number of folds for ``tune="cv"``.
    penalize_diagonal : bool
        As R's huge always does.
    tol : float
        The solver stops when no covariance moves by this much.
    max_variables : int
        The most variables accepted.
    gaussianize, groups, missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    CopulaGraphResults

    References
    ----------
    .. [1] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_chain_graph(p=20)
    >>> len(scvstats.copula_graph("~ .", data).edges)
    19
    """
    check_choice("tune", tune, SCORE_NAMES)
    check_choice("penalize_diagonal", penalize_diagonal, (True, False))
    settings = GraphSettings(
        tune=tune,
        lambdas=None if lambdas is None else check_lambdas(lambdas),
        penalize_diagonal=penalize_diagonal,
        ebic_gamma=check_fraction("ebic_gamma", ebic_gamma, zero=True, one=True),
        n_folds=check_count("cv", cv, 2),
        tol=check_fraction("tol", tol),
    )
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
    prepared = prepare(Needs("none", "codes"), call)
    design = prepared.design
    refuse_past(max_variables, design, "Choose a subset first, for instance with dcor_screen")
    if design.x.shape[1] < 2:
        raise ScvstatsError("A graph needs at least two variables. Add some to the formula.")
    is_unpenalised = settings.lambdas is not None and settings.lambdas[-1] == 0
    if is_unpenalised and np.linalg.eigvalsh(correlations(design.x))[0] < 1e-10:
        raise ScvstatsError(
            "lambdas includes 0, but these columns are linearly dependent. Use positive values."
        )

    graph, refit, path = fit_graph(prepared.sample, settings, prepared.runner)
    basics = prepared.basics(_cautions(path), keeps_rows=False)
    return CopulaGraphResults(**basics, _settings=settings, _graph=graph, _refit=refit, _trace=path)


def _cautions(path: dict[str, Floats | Ints]) -> list[ScvstatsWarning]:
    cautions: list[ScvstatsWarning] = []
    if len(unsolved := path["lambda"][~path["converged"].astype(bool)]):
        cautions.append(
            ConvergenceWarning(
                f"The solver did not converge in {MAX_SWEEPS} sweeps at {len(unsolved)} lambdas, "
                f"first {unsolved[0]:.4g}. See path, and use larger lambdas or a larger tol."
            )
        )
    if len(path["chosen"]) > 1 and path["chosen"][-1]:
        cautions.append(
            ScvstatsWarning("The smallest lambda won, so smaller lambdas may do better still.")
        )
    return cautions
