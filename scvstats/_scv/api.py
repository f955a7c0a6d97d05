"""Supervised variable clustering: the public functions."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_fraction
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._numerics.parallel import Progress
from scvstats._numerics.standardise import standardise
from scvstats._prepare import Prepared, give_warnings, prepare, refuse_past
from scvstats._results.regression import Resampling
from scvstats._scv.numerics.fit import SCVSettings, fit_scv
from scvstats._scv.numerics.hierarchy import linkage
from scvstats._scv.results import SCVResults
from scvstats.exceptions import ScvstatsError, ScvstatsWarning


def scv_gs(
    formula: str,
    data: Any,
    *,
    rule: str = "adaptive",
    latent: str = "pls",
    threshold: float | None = None,
    alpha: float | None = None,
    latent_only: bool = False,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "drop",
    n_splits: int = 11,
    n_boot: int = 100,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> SCVResults:
    """Cluster the predictors by a Gram-Schmidt scan, and regress on the clusters that matter.

    Parameters
    ----------
    formula : str
        Such as ``"y ~ . - id"``.
    data : DataFrame
        From pandas or polars. It is never changed.
    rule : {"adaptive", "paper"}
        ``"paper"`` is the procedure of [1]_, with its tuning criterion reconstructed from the
        paper's prose. It splits true groups once there are a few hundred rows. ``"adaptive"`` is
        our own rule: a correlation threshold chosen by BIC, and a forward scan in which single
        variables compete with whole clusters.
    latent : {"pls", "pca"}
        Whether a cluster is summarised by its first PLS or first principal component.
    threshold : float, optional
        For the adaptive rule, fixes the least squared correlation between a member and its
        cluster's principal component. 1 means no clusters.
    alpha : float, optional
        For the paper's rule, fixes the level of the redundancy test.
    latent_only : bool
        For the adaptive rule, use clusters only whole, as the paper's rule always does.
    gaussianize : bool
        Replace numeric predictors by their normal scores, at fit and in prediction.
    groups : str or array, optional
        Each row's subject, which no resample separates. A column named here is left out of ``.``.
    missing : {"drop", "raise"}
        What to do about incomplete rows.
    n_splits, n_boot : int
        The numbers of half splits behind ``pvalues`` and of bootstrap samples behind ``bse``.
    rng : int, Generator or None
        Seeds those resamples. The fit itself is not random.
    n_jobs : int, optional
        Workers for the resamples, as in joblib. The answer does not depend on it.
    progress : "auto" or bool
        ``"auto"`` shows a bar in a terminal or notebook once resampling passes two seconds.
    eval_env : int or mapping
        Where the formula finds names that are not columns: so many frames above the caller, or
        in this mapping.
    max_columns : int
        The most columns that interactions and factors may make.

    Returns
    -------
    SCVResults

    References
    ----------
    .. [1] Liu, Wang & Wang (2019), doi:10.13700/j.bh.1001-5965.2019.0050.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_scv_simulation(n=200)
    >>> fit = scvstats.scv_gs("y ~ .", data)
    >>> fit.cluster_table["size"].sort_values().tolist()
    [10, 10, 20, 20, 20]
    >>> len(fit.selected)
    50
    """
    check_choice("rule", rule, ("adaptive", "paper"))
    check_choice("latent", latent, ("pls", "pca"))
    check_choice("latent_only", latent_only, (True, False))
    if threshold is not None and rule != "adaptive":
        raise ScvstatsError("threshold belongs to rule='adaptive'. The paper's rule takes alpha.")
    if alpha is not None and rule != "paper":
        raise ScvstatsError("alpha belongs to rule='paper'. Pass that too, or set threshold.")
    cut = None if threshold is None else check_fraction("threshold", threshold, one=True)
    cut = cut if alpha is None else check_fraction("alpha", alpha)
    prepared = prepare(Needs(), locals())
    design, resampling = prepared.design, Resampling.of(prepared.runner, n_splits, n_boot)

    fit = _fit(prepared, SCVSettings(rule, latent, cut, latent_only), resampling)
    n_clusters, p = len(fit.clustering.centres), design.x.shape[1]
    if rule == "paper" and p > 1 and n_clusters in (1, p):
        outcome = "one cluster" if n_clusters == 1 else "a cluster of its own"
        message = f"The paper's rule put every variable in {outcome}. Try rule='adaptive'."
        give_warnings([ScvstatsWarning(message)])
    return fit


def scv_lv(
    formula: str,
    data: Any,
    *,
    latent: str = "pls",
    gamma: float = 0.10,
    max_variables: int = 2_000,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "drop",
    n_splits: int = 11,
    n_boot: int = 100,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> SCVResults:
    """Cluster the predictors by trees that include the response, and regress on the clusters.

    This follows [1]_. The formulas of the stopping rule, and the deflation of the response
    between trees, are our reconstruction.

    Parameters
    ----------
    formula, data, latent
        As in :func:`scv_gs`.
    gamma : float
        A cluster stops growing before a merge that lowers its homogeneity by more than this share.
    max_variables : int
        The most predictors accepted. A tree takes memory for every pair of them.
    gaussianize, groups, missing, n_splits, n_boot, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    SCVResults
        With the first tree as ``linkage``.

    References
    ----------
    .. [1] Chen & Vigneau (2016), doi:10.1007/s11634-014-0191-5.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_scv_simulation()
    >>> fit = scvstats.scv_lv("y ~ .", data)
    >>> fit.latent.shape
    (50, 5)
    """
    check_choice("latent", latent, ("pls", "pca"))
    settings = SCVSettings("tree", latent, check_fraction("gamma", gamma, zero=True, one=True))
    prepared = prepare(Needs(), locals())
    refuse_past(max_variables, prepared.design, "Use scv_gs, which has no such limit")
    return _fit(prepared, settings, Resampling.of(prepared.runner, n_splits, n_boot))


def _fit(prepared: Prepared, settings: SCVSettings, resampling: Resampling) -> SCVResults:
    if not prepared.design.blueprint.intercept:
        raise ScvstatsError(
            "Variable clustering works on centred variables, so it always fits an intercept. "
            "Take '- 1' or '0 +' out of the formula."
        )
    x, y = prepared.sample.x, prepared.sample.y
    clustering, scan, terms = fit_scv(x, y, settings)
    tree = None
    if settings.rule == "tree":
        standardised = standardise(x, y)
        tree = linkage(np.vstack([standardised.columns, standardised.response]))
    return SCVResults(
        **prepared.basics(),
        terms=terms,
        resampling=resampling,
        settings=settings,
        clustering=clustering,
        scan=scan,
        linkage=tree,
    )
