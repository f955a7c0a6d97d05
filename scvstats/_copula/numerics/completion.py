"""The maximum-likelihood fit of a graph whose edges are given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._copula.numerics.graph import MAX_SWEEPS, Graph
from scvstats._numerics.tolerances import TINY

_QUICK_SWEEPS = 30  # Enough unless columns are collinear, and then sweeps crawl.
_MOST_UNKNOWNS = 1_500  # For Newton's method, which then takes a twentieth of a second a step.
_MOST_STEPS = 200  # Tens are usual; more mean that the likelihood has no maximum.


def refitted_loss(sample: Floats, graph: Graph) -> float:
    """The loss of the maximum-likelihood fit with the same edges; infinite if there is none."""
    loss = float(len(sample))
    for _, covariance in _completions(sample, graph):
        sign, log_determinant = np.linalg.slogdet(covariance)
        loss += log_determinant if sign > 0 else np.inf
    return loss


def refitted(sample: Floats, graph: Graph) -> Graph | None:
    """The maximum-likelihood fit with the same edges, if there is one."""
    precision = np.eye(len(sample))
    for members, covariance in _completions(sample, graph):
        if np.linalg.eigvalsh(covariance)[0] <= 0:
            return None
        precision[np.ix_(members, members)] = np.linalg.inv(covariance)
    values = precision[graph.sources, graph.targets]
    return replace(graph, diagonal=precision.diagonal().copy(), values=values)


def _completions(sample: Floats, graph: Graph) -> Iterator[tuple[Ints, Floats]]:
    """The members of each connected component, and their fitted covariance."""
    edges: Mask = graph.dense() != 0
    np.fill_diagonal(edges, False)
    for members in graph.components():
        block = np.ix_(members, members)
        # The ridge keeps columns with the same ranks from making every likelihood infinite.
        yield members, _complete(sample[block] + 1e-9 * np.eye(len(members)), edges[block])


def _complete(sample: Floats, edges: Mask) -> Floats:
    """The covariance of largest determinant that equals ``sample`` on the edges and diagonal."""
    from scvstats._copula.numerics.kernels import completion_sweep

    p, gaps, entries = (
        len(sample),
        np.triu(~edges, 1),
        np.triu(edges | np.eye(len(edges), dtype=bool)),
    )
    if gaps.sum() <= min(entries.sum(), _MOST_UNKNOWNS):
        return _maximise(sample, gaps, 0 * sample)
    covariance = sample.copy()
    for sweep in range(MAX_SWEEPS):
        if completion_sweep(sample, edges, covariance) < 1e-7:
            break
        if sweep == _QUICK_SWEEPS and entries.sum() <= _MOST_UNKNOWNS:
            return np.asarray(np.linalg.inv(_maximise(np.eye(p), entries, sample)))
    return np.nan_to_num(covariance)


def _maximise(matrix: Floats, free: Mask, prices: Floats) -> Floats:
    """The M of largest ln det M - tr(prices M), by Newton steps in its ``free`` upper entries."""
    i, j = np.nonzero(free)
    for _ in range(_MOST_STEPS * bool(len(i))):
        whitener = np.linalg.inv(np.linalg.cholesky(matrix))
        inverse = whitener.T @ whitener
        hessian = inverse[i][:, i] * inverse[j][:, j] + inverse[i][:, j] * inverse[j][:, i]
        hessian[np.diag_indices(len(i))] *= 1 + 1e-15
        step = np.zeros(matrix.shape)
        step[i, j] = np.linalg.solve(hessian, (inverse - prices)[i, j])
        step += step.T
        # Along the step, the determinant is a product over these.
        rates, lengths = (
            np.linalg.eigvalsh(whitener @ step @ whitener.T),
            np.geomspace(1e-3, 8, 118),
        )
        lengths = np.append(lengths, 1)
        factors = (1 + lengths[:, None] * rates).clip(TINY)
        gains = np.log(factors).sum(axis=1) - lengths * np.vdot(prices, step)
        gains[factors.min(axis=1) < 0.01] = -np.inf
        if gains.max() < 1e-9:
            break
        matrix = matrix + lengths[gains.argmax()] * step
    return matrix
