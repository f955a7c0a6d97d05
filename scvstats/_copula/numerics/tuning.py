"""Choosing the graphical lasso's penalty."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._copula.numerics.completion import refitted, refitted_loss
from scvstats._copula.numerics.graph import (
    Graph,
    correlations,
    default_lambdas,
    solve_path,
)
from scvstats._numerics.parallel import Runner
from scvstats._sample.folds import Fold, cross_validation, hold_out
from scvstats._sample.sample import Sample

_PATIENCE = 5  # The refitted criterion is ragged, so one rise does not show its minimum.
_STARS_SUBSAMPLES, _STARS_LIMIT = 20, 0.05  # Those of Liu, Roeder & Wasserman.
_RESAMPLE_TOL = 1e-5  # Only a resample's edges or loss are used, so it needs few digits.


@dataclass(frozen=True, eq=False)
class GraphSettings:
    """``tune`` is "ebic_refit", "ebic", "stars" or "cv"."""

    tune: str
    lambdas: Floats | None
    penalize_diagonal: bool
    ebic_gamma: float
    n_folds: int
    tol: float


def fit_graph(
    sample: Sample, settings: GraphSettings, runner: Runner
) -> tuple[Graph, Graph | None, dict[str, Floats | Ints]]:
    """The chosen graph, its refit without a penalty if there is one, and a trace of the path."""
    n: float = len(sample.x)
    p, matrix = sample.x.shape[1], correlations(sample.x)
    if sample.subjects.repeat:
        n = sample.subjects.effective_rows(sample.standardised(reduce=False).columns, n)
    lambdas = default_lambdas(matrix) if settings.lambdas is None else settings.lambdas
    scores = np.full(len(lambdas), np.nan)
    is_resampled = len(lambdas) > 1 and settings.tune in ("stars", "cv")
    if is_resampled:
        scores = (_instability if settings.tune == "stars" else _cv_loss)(
            sample, settings, lambdas, runner
        )

    graphs: list[Graph] = []
    for k, graph in enumerate(
        solve_path(matrix, lambdas, settings.penalize_diagonal, settings.tol)
    ):
        graphs.append(graph)
        if is_resampled or len(lambdas) == 1:
            continue
        cost = len(graph.values) * (np.log(n) + 4 * settings.ebic_gamma * np.log(p))
        if settings.tune == "ebic":
            scores[k] = n * graph.loss(matrix) + cost
            continue
        scores[k] = np.inf if _is_crowded(graph, n) else n * refitted_loss(matrix, graph) + cost
        if settings.lambdas is None and _is_exhausted(scores[: k + 1], graphs):
            break

    scores = scores[: len(graphs)]
    if settings.tune == "stars":
        chosen = max(int(np.sum(np.maximum.accumulate(scores) <= _STARS_LIMIT)) - 1, 0)
    else:
        chosen = int(np.argmin(scores.round(6)))
    refit = None if _is_crowded(graphs[chosen], n) else refitted(matrix, graphs[chosen])
    return (
        graphs[chosen],
        refit,
        {
            "lambda": lambdas[: len(graphs)],
            "n_edges": np.array([len(graph.values) for graph in graphs]),
            "score": scores,
            "converged": np.array([graph.converged for graph in graphs]),
            "chosen": np.arange(len(graphs)) == chosen,
        },
    )


def _is_crowded(graph: Graph, n: float) -> bool:
    """Whether a variable has so many edges that the likelihood is barely bounded."""
    return bool(np.bincount(np.append(graph.sources, graph.targets), minlength=1).max() >= n / 2)


def _is_exhausted(scores: Floats, graphs: list[Graph]) -> bool:
    """Whether several new graphs in a row have failed to beat the best.

    Repeats do not count: one strong edge can stand alone over a long stretch of the path.
    """
    sizes = [len(graph.values) for graph in graphs[int(np.argmin(scores.round(6))) :]]
    return bool(np.isinf(scores[-1]) or np.count_nonzero(np.diff(sizes)) >= _PATIENCE)


def _instability(
    sample: Sample, settings: GraphSettings, lambdas: Floats, runner: Runner
) -> Floats:
    """StARS (Liu, Roeder & Wasserman 2010): how often two subsamples disagree about a pair."""
    p = sample.x.shape[1]
    edge_lists = runner.repeat(
        partial(_subsample_edges, sample, settings, lambdas), _STARS_SUBSAMPLES, "stars"
    )
    instability = []
    for at_one_lambda in zip(*edge_lists, strict=True):
        shares = np.unique(np.concatenate(at_one_lambda), return_counts=True)[1] / _STARS_SUBSAMPLES
        instability.append(np.sum(2 * shares * (1 - shares)) / (p * (p - 1) / 2))
    return np.array(instability)


def _subsample_edges(
    sample: Sample, settings: GraphSettings, lambdas: Floats, rng: np.random.Generator
) -> list[Ints]:
    n = sample.n_subjects
    rows = hold_out(sample, rng, int(10 * np.sqrt(n) if n > 144 else 0.8 * n) / n).test
    matrix = correlations(sample.learnt_on(rows).x, rows)
    path = solve_path(matrix, lambdas, settings.penalize_diagonal, _RESAMPLE_TOL)
    return [graph.sources * len(matrix) + graph.targets for graph in path]


def _cv_loss(sample: Sample, settings: GraphSettings, lambdas: Floats, runner: Runner) -> Floats:
    folds = cross_validation(sample, runner.generator("folds"), settings.n_folds)
    losses = runner.map(partial(_fold_loss, sample, settings, lambdas), folds, "folds")
    return np.asarray(np.average(losses, axis=0, weights=[len(fold.test) for fold in folds]))


def _fold_loss(sample: Sample, settings: GraphSettings, lambdas: Floats, fold: Fold) -> list[float]:
    train, test = fold
    x = sample.learnt_on(train).x
    seen = x[train]
    spreads = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0), np.inf)
    held_out = (x[test] - seen.mean(axis=0)) / spreads
    products = held_out.T @ held_out / len(test)
    path = solve_path(correlations(x, train), lambdas, settings.penalize_diagonal, _RESAMPLE_TOL)
    return [graph.loss(products) for graph in path]
