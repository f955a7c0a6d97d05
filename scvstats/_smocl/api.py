"""Monotone clustering: the public functions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count, check_lambdas
from scvstats._arrays import Floats
from scvstats._caller import give_warnings
from scvstats._formula.design import MAX_COLUMNS, Design
from scvstats._formula.needs import Needs
from scvstats._formula.rows import read_labels, read_ordered
from scvstats._formula.table import Table
from scvstats._numerics.progress import Progress
from scvstats._prepare import Call, prepare, refuse_past
from scvstats._smocl.numerics.agreement import unit_ranks
from scvstats._smocl.numerics.ordering import Ordering
from scvstats._smocl.numerics.search import (
    SEARCH_ROWS,
    SearchSettings,
    finish,
    order_pvalue,
    pose,
    search,
)
from scvstats._smocl.numerics.stability import stability
from scvstats._smocl.results import Candidate, SMOCLResults
from scvstats.exceptions import ConvergenceWarning, ScvstatsError

_AUTO = range(2, 7)


def smocl(
    formula: str,
    data: Any,
    *,
    n_clusters: int | str | Sequence[int] = "auto",
    rule: str = "adaptive",
    increasing: Any = None,
    start: Any = None,
    n_basis: int = 5,
    degree: int = 2,
    winsorize: bool | None = None,
    lambdas: Sequence[float] | Floats | None = None,
    n_subsamples: int = 10,
    max_variables: int = 2_000,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> SMOCLResults:
    """Find clusters that come in an order, with the few variables and curves that explain it.

    The clusters are intervals of a score, which is a sum of monotone curves of the variables [1]_.

    Parameters
    ----------
    formula : str
        With nothing on the left, such as ``"~ . - id - price"``. Ordered categoricals and
        booleans enter by their codes.
    data : DataFrame
    n_clusters : int, "auto" or sequence of int
        "auto" chooses among 2 to 6, and a sequence among its values, by stability over subsamples.
    rule : {"adaptive", "paper"}
        ``"paper"`` starts from the first principal component and takes the monotone fit with the
        fewest variables. ``"adaptive"`` is ours: it tries several starts, and prefers tight
        clusters whose order several variables follow.
    increasing : str or array, optional
        A column, which need not be in the formula, that is to rise with the labels. By default it
        is the variable whose curve varies most.
    start : str or array, optional
        A rough score or labels for each row, to start from in place of our starts.
    n_basis, degree : int
        The I-splines per variable, and the degree of their derivative: 2 gives cubic curves.
    winsorize : bool, optional
        Clip each variable a little beyond its 5% and 95% quantiles. On for the adaptive rule.
    lambdas : sequence, optional
        For the paper's rule, its penalties. By default 30 from 0.1 to 1.
    n_subsamples : int
        The number of 80% subsamples that choose ``n_clusters``.
    max_variables : int
        The most variables accepted.
    gaussianize, groups, missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    SMOCLResults

    References
    ----------
    .. [1] Chung, An, Cha & Ahn, "Monotone Clusters With Ordinal Interpretation", Statistical
       Analysis and Data Mining.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_smocl_simulation()
    >>> fit = scvstats.smocl("~ .", data, n_clusters=4, increasing="ord1")
    >>> fit.directions.to_dict()
    {'ord1': 1, 'ord2': -1, 'ord3': 1}
    """
    check_choice("rule", rule, ("adaptive", "paper"))
    settings = _read_settings(
        rule, n_basis, degree, rule != "paper" if winsorize is None else winsorize
    )
    if lambdas is not None:
        if rule != "paper":
            raise ScvstatsError("lambdas belongs to rule='paper'. Pass that too, or leave it out.")
        settings = replace(settings, lambdas=check_lambdas(lambdas)[::-1].copy())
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
    return _fit(
        settings, call, _Options(n_clusters, increasing, start, n_subsamples, max_variables)
    )


def mocl(
    formula: str,
    data: Any,
    *,
    n_clusters: int | str | Sequence[int] = "auto",
    increasing: Any = None,
    start: Any = None,
    n_basis: int = 5,
    degree: int = 2,
    winsorize: bool = True,
    n_subsamples: int = 10,
    max_variables: int = 2_000,
    gaussianize: bool = False,
    groups: Any = None,
    missing: str = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> SMOCLResults:
    """Monotone clustering without selection, for variables that are all known to belong.

    There is no penalty, and each curve takes the direction in which its variable correlates with
    the start (our reconstruction). A curve can still come out flat. The arguments and the result
    are those of :func:`smocl`.
    """
    settings = _read_settings("dense", n_basis, degree, winsorize)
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
    return _fit(
        settings, call, _Options(n_clusters, increasing, start, n_subsamples, max_variables)
    )


@dataclass(frozen=True)
class _Options:
    """The keywords that ``smocl`` and ``mocl`` share with no other method."""

    n_clusters: int | str | Sequence[int]
    increasing: Any
    start: Any
    n_subsamples: int
    max_variables: int


@dataclass(frozen=True)
class _Wishes:
    """The user's start, and the values that are to rise, with their design column if any."""

    start: Floats | None
    rising: Floats | None
    rising_column: int | None

    @classmethod
    def read(cls, data: Any, design: Design, increasing: Any, start: Any) -> "_Wishes":
        def values_of(argument: str, given: Any) -> Floats | None:
            if given is None:
                return None
            labels = read_labels(argument, given, Table(data))[1]
            values = read_ordered(argument, labels)[design.positions]
            if len(np.unique(values[np.isfinite(values)])) < 2:
                raise ScvstatsError(f"{argument} does not vary in the rows used. Choose another.")
            return values

        initial, names = values_of("start", start), design.blueprint.names
        if initial is not None and not np.isfinite(initial).all():
            raise ScvstatsError("start has missing or infinite values. Give every row a value.")
        if isinstance(increasing, str) and increasing in names:
            return cls(initial, design.x[:, names.index(increasing)], names.index(increasing))
        return cls(initial, values_of("increasing", increasing), None)

    def orient(self, ordering: Ordering, x: Floats) -> Ordering:
        if self.rising is None:
            spreads = [
                c(x[:, j]).std() for j, c in zip(ordering.columns, ordering.curves, strict=True)
            ]
            direction = ordering.directions[np.argmax(spreads)]
        elif self.rising_column in ordering.columns:
            direction = ordering.directions[ordering.columns == self.rising_column][0]
        else:
            known = ~np.isnan(self.rising)
            direction = np.dot(
                *unit_ranks(np.array([self.rising[known], ordering.scores(x)[known]]))
            )
        return ordering if direction >= 0 else ordering.reversed()


def _read_settings(rule: str, n_basis: int, degree: int, winsorize: bool) -> SearchSettings:
    check_choice("winsorize", winsorize, (True, False))
    degree = check_count("degree", degree)
    return SearchSettings(rule, check_count("n_basis", n_basis, degree), degree, winsorize)


def _read_candidates(n_clusters: Any, n: int) -> list[int]:
    if isinstance(n_clusters, str):
        check_choice("n_clusters", n_clusters, ("auto",))
        return [k for k in _AUTO if k <= max(n // 4, 2)]
    given = n_clusters if np.ndim(n_clusters) and len(n_clusters) else [n_clusters]
    candidates = sorted({check_count("n_clusters", k, 2) for k in given})
    if candidates[-1] >= n:
        raise ScvstatsError(f"n_clusters must be below the {n} rows used, not {candidates[-1]}.")
    return candidates


def _fit(settings: SearchSettings, call: Call, options: _Options) -> SMOCLResults:
    prepared = prepare(Needs("none", "codes"), call)
    refuse_past(options.max_variables, prepared.design, "Leave some out")
    wishes = _Wishes.read(call.data, prepared.design, options.increasing, options.start)
    x, n, runner = prepared.design.x, len(prepared.design.x), prepared.runner
    candidates = _read_candidates(options.n_clusters, n)
    sample, start = prepared.sample, wishes.start
    is_sampled = n > SEARCH_ROWS and settings.rule != "paper"
    if is_sampled:
        rows = np.sort(runner.generator("search").choice(n, SEARCH_ROWS, replace=False))
        sample = sample.take(rows)
        start = None if start is None else start[rows]
    table = None
    if len(candidates) > 1:
        count = check_count("n_subsamples", options.n_subsamples, 2)
        table = stability(sample, settings, start, candidates, count, runner)
    k = candidates[0] if table is None else candidates[table["chosen"].argmax()]

    found: list[Candidate] = []
    if problem := pose(sample, settings, start):
        result = search(problem, settings, k)
        for trial, criterion in zip(result.trials, result.criteria, strict=True):
            # Runners-up are seldom wanted, so they stay fitted to the rows searched.
            rows_used = sample.x if found else x
            if ordering := finish(problem, trial, rows_used, settings, k, is_sampled and not found):
                found.append(
                    Candidate(wishes.orient(ordering, x), criterion, order_pvalue(problem, trial))
                )
    if not found:
        raise ScvstatsError(
            f"No monotone score has {k} distinct levels in these data. Lower n_clusters, use "
            "variables with more values or, with rule='paper', other lambdas."
        )
    if not found[0].ordering.converged:
        message = "The clusters were still moving when the fit stopped. They may not be distinct."
        give_warnings([ConvergenceWarning(message)])
    return SMOCLResults(
        **prepared.basics(),
        _settings=settings,
        candidates=found,
        _search_path=result.path,
        _stability_table=table,
    )
