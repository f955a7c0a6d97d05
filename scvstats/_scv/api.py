"""Supervised variable clustering: the public functions."""

from collections.abc import Mapping, Sequence
from typing import Any

from scvstats._arguments import Seed, check_choice, check_count, check_fraction
from scvstats._caller import give_warnings
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._formula.units import scorings
from scvstats._numerics.progress import Progress
from scvstats._posterior.averaging import Start, average_models
from scvstats._prepare import Call, Prepared, prepare, refuse_past, refuse_several_classes
from scvstats._scv.clusters import VariableClusterResults
from scvstats._scv.numerics.fit import SCVSettings, fit_scv
from scvstats._scv.numerics.unsupervised import cluster_without_response
from scvstats._scv.results import SCVResults
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable
from scvstats.exceptions import ScvstatsError, ScvstatsWarning


def scv_gs(
    formula: str,
    data: Any,
    *,
    rule: str = "adaptive",
    latent: str = "pls",
    threshold: float | None = None,
    alpha: float | None = None,
    n_clusters: int | None = None,
    latent_only: bool = False,
    average: bool = False,
    curves: bool = False,
    family: str = "auto",
    weights: Any = None,
    ties: str = "efron",
    keep: str | Sequence[str] | None = None,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "auto",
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
    n_clusters : int, optional
        For the adaptive rule, fixes the number of clusters. Factors and splines are not counted.
    latent_only : bool
        For the adaptive rule, use clusters only whole, as the paper's rule always does.
    average : bool
        Average ``params`` and ``predict`` over models, which predicts better. ``selected``, the
        clusters and the findings remain those of the plain fit.
    curves : bool
        Let variables bend and interact, where the data clearly ask for it. The result's ``curves``
        lists what does, and ``params`` then has only the straight parts. This is our own rule.
    family : {"auto", "gaussian", "binomial", "multinomial", "ordinal", "poisson", "cox"}
        ``"auto"`` is Cox for ``Surv()``, binomial for two levels, zeros and ones or ``cbind()``,
        ordinal for more levels of an ordered categorical, multinomial for more in no order, and
        otherwise Gaussian. It never guesses counts.
    weights : str or array, optional
        Each row's weight. Only their ratios matter, unless they are the trials of a share or the
        exposure of a rate. A column named here is left out of ``.``.
    ties : {"efron", "breslow"}
        The rule for tied survival times.
    keep : str or list of str, optional
        Terms that are in every model and in no cluster, such as age and sex. The others are
        clustered on what these leave of them.
    gaussianize : bool
        Replace numeric predictors by their normal scores, at fit and in prediction.
    groups : str or array, optional
        Each row's subject, for rows that are not independent. A Gaussian fit weighs them as a
        random intercept does. A column named here is left out of ``.``.
    missing : {"auto", "drop", "impute", "raise"}
        ``"auto"`` drops incomplete rows if that keeps half of the rows and of each kind of outcome,
        and otherwise fills the predictors' gaps from the columns that follow them most closely.
    rng : int, Generator or None
        Seeds folds, splits and averaging. Tests, intervals and the plain fit are not random.
    n_jobs : int, optional
        Workers, as in joblib. The answer does not depend on it.
    progress : "auto" or bool
        ``"auto"`` shows a bar in a terminal or notebook once a step passes two seconds.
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
    check_choice("average", average, (True, False))
    check_choice("curves", curves, (True, False))
    if curves and rule != "adaptive":
        raise ScvstatsError("curves=True belongs to rule='adaptive'. Leave out rule.")
    if n_clusters is not None and (rule != "adaptive" or threshold is not None):
        raise ScvstatsError(
            "n_clusters fixes the clusters by itself. Leave out rule and threshold."
        )
    call = Call(
        formula=formula,
        data=data,
        family=family,
        weights=weights,
        ties=ties,
        keep=keep,
        gaussianize=gaussianize,
        groups=groups,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs(), call)
    if rule == "paper" and not prepared.sample.family.is_least_squares:
        raise ScvstatsError(
            "The paper's rule is for least squares, not "
            f"family={prepared.sample.family.name!r}. Use "
            "rule='adaptive', or pass family='gaussian'."
        )
    if average:
        refuse_several_classes(prepared, "average=True")
    if curves:
        refuse_several_classes(prepared, "curves=True")
    count = _read_count(n_clusters, len(prepared.sample.free_columns))
    fit = _fit(prepared, SCVSettings(rule, latent, cut, latent_only, count, curves), average)
    found, p = fit.clusters.max(), len(fit.clusters)
    if rule == "paper" and p > 1 and found in (1, p):
        outcome = "one cluster" if found == 1 else "a cluster of its own"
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
    family: str = "auto",
    weights: Any = None,
    ties: str = "efron",
    keep: str | Sequence[str] | None = None,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "auto",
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
    family, weights, ties, keep, gaussianize, groups
        As in :func:`scv_gs`.
    missing, rng, n_jobs, progress, eval_env, max_columns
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
    call = Call(
        formula=formula,
        data=data,
        family=family,
        weights=weights,
        ties=ties,
        keep=keep,
        gaussianize=gaussianize,
        groups=groups,
        missing=missing,
        rng=rng,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs(), call)
    refuse_past(max_variables, prepared.design, "Use scv_gs, which has no such limit")
    refuse_several_classes(prepared, "scv_lv")
    return _fit(prepared, settings)


def cluster_variables(
    formula: str,
    data: Any,
    *,
    n_clusters: int | None = None,
    threshold: float | None = None,
    weights: Any = None,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "auto",
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> VariableClusterResults:
    """Cluster variables around their principal components, without a response.

    This is the job of SAS's VARCLUS and R's ClustOfVar, done by the clustering of :func:`scv_gs`.
    A reversed item joins its scale with a negative weight.

    Parameters
    ----------
    formula : str
        With nothing on the left, such as ``"~ . - id"``. A factor joins a cluster as a whole.
    data : DataFrame
    n_clusters : int, optional
        By default the BIC chooses, and a variable that follows no other stands alone.
    threshold, weights, gaussianize, groups, missing, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    VariableClusterResults

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_scv_simulation()
    >>> scvstats.cluster_variables("~ . - y", data).cluster_table["size"].tolist()
    [20, 20, 20, 10, 10]
    """
    if n_clusters is not None and threshold is not None:
        raise ScvstatsError("n_clusters fixes the clusters by itself. Leave out threshold.")
    cut = None if threshold is None else check_fraction("threshold", threshold, one=True)
    call = Call(
        formula=formula,
        data=data,
        weights=weights,
        gaussianize=gaussianize,
        groups=groups,
        missing=missing,
        n_jobs=n_jobs,
        progress=progress,
        eval_env=eval_env,
        max_columns=max_columns,
    )
    prepared = prepare(Needs("none", has_units=True), call)
    sample = prepared.sample
    count = _read_count(n_clusters, len(sample.free_columns) + len(sample.units))
    settings = SCVSettings("adaptive", "pca", cut, n_clusters=count)
    ways = [scorings(prepared.design.blueprint, sample.x, unit) for unit in sample.units]
    with prepared.runner.step("clustering"):
        problem = SelectionProblem.of(sample)
        clustering = cluster_without_response(problem, ways, settings, prepared.runner)
    return VariableClusterResults(**prepared.basics(), _settings=settings, _clustering=clustering)


def _read_count(n_clusters: int | None, n_variables: int) -> int | None:
    if n_clusters is not None and check_count("n_clusters", n_clusters) > n_variables:
        raise ScvstatsError(
            f"n_clusters must be at most the {n_variables} variables to cluster, not {n_clusters}."
        )
    return n_clusters


def _fit(prepared: Prepared, settings: SCVSettings, average: bool = False) -> SCVResults:
    if not prepared.sample.intercept:
        raise ScvstatsError(
            "Variable clustering works on centred variables, so it always fits an intercept. "
            "Take '- 1' or '0 +' out of the formula."
        )
    runner, averaged = prepared.runner, None
    with runner.step("fitting"):
        problem = SelectionProblem.of(prepared.sample)
        fit = fit_scv(problem, settings, runner, with_spares=average)
        if average:
            table = TermTable(problem.sample, fit.clustering.labels)
            start = Start(fit.scan.chosen(table), fit.model.curves, fit.spares)
            averaged = average_models(problem, table, start, runner.generator("average"))
    return SCVResults(
        **prepared.regression(),
        _terms=fit.model,
        _settings=settings,
        _clustering=fit.clustering,
        _scan=fit.scan,
        _chosen=fit.terms,
        _level_names=[name for unit in prepared.sample.units for name in unit.names],
        _averaged=averaged,
        linkage=fit.tree,
    )
