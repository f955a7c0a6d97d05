"""The graphical lasso and its unpenalised refit, by block descent on the covariance W.

A sweep visits every variable once, and returns the largest change in W. The caller repeats it,
so that a long fit can be interrupted.
"""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel

_MAX_PASSES = 1_000  # The next sweep takes up an unfinished lasso.


@kernel
def _combine_rows(target: Floats, matrix: Floats, rows: Ints, weights: Floats, count: int) -> None:
    for i in range(len(target)):
        target[i] = 0.0
    for position in range(count):
        row, weight = rows[position], weights[position]
        if weight != 0:
            for i in range(len(target)):
                target[i] += weight * matrix[row, i]


@kernel
def _replace_column(covariance: Floats, j: int, values: Floats) -> float:
    """Write row and column j, but for the diagonal. Returns the largest change."""
    largest = 0.0
    for k in range(len(values)):
        if k != j:
            largest = max(largest, abs(values[k] - covariance[j, k]))
            covariance[j, k] = covariance[k, j] = values[k]
    return largest


@kernel
def lasso_sweep(
    sample: Floats, penalty: float, covariance: Floats, slopes: Floats, precision: float
) -> float:
    """Update ``covariance`` and ``slopes`` in place, solving each lasso to ``precision``.

    Row j of ``slopes`` is the lasso of variable j on the others, with W as its Gram matrix.
    ``covariance`` must start positive definite and within ``penalty`` of ``sample``.
    """
    p = len(sample)
    active, beta, gradient, fitted = np.empty(p, np.int64), np.empty(p), np.empty(p), np.empty(p)
    is_active, gram = np.zeros(p, np.bool_), np.empty(p * p)
    largest = 0.0
    for j in range(p):
        count = 0
        for k in range(p):
            is_active[k] = slopes[j, k] != 0
            if is_active[k]:
                active[count], beta[count] = k, slopes[j, k]
                count += 1
        is_solved = False
        while True:
            _combine_rows(fitted, covariance, active, beta, count)
            before = count
            for k in range(p):
                if abs(sample[j, k] - fitted[k]) > penalty and k != j and not is_active[k]:
                    active[count], beta[count], is_active[k] = k, 0.0, True
                    count += 1
            if count == 0 or (is_solved and count == before):
                break
            for a in range(count):
                gradient[a] = sample[j, active[a]] - fitted[active[a]]
                for b in range(count):
                    gram[a * count + b] = covariance[active[a], active[b]]
            _lasso(gram[: count * count].reshape(count, count), gradient, beta, penalty, precision)
            is_solved = True
        for a in range(count):
            slopes[j, active[a]] = beta[a]
        largest = max(largest, _replace_column(covariance, j, fitted))
    return largest


@kernel
def _lasso(gram: Floats, gradient: Floats, beta: Floats, penalty: float, tol: float) -> None:
    for _ in range(_MAX_PASSES):
        largest = 0.0
        for a in range(len(gram)):
            pull = gradient[a] + gram[a, a] * beta[a]
            change = np.sign(pull) * max(abs(pull) - penalty, 0.0) / gram[a, a] - beta[a]
            if change != 0:
                beta[a] += change
                for b in range(len(gram)):
                    gradient[b] -= change * gram[a, b]
                largest = max(largest, abs(change))
        if largest < tol:
            return


@kernel
def completion_sweep(sample: Floats, edges: Mask, covariance: Floats) -> float:
    """Move toward a graph's maximum-likelihood covariance: ``sample`` on edges and diagonal."""
    p = len(sample)
    neighbours, beta, fitted = np.empty(p, np.int64), np.empty(p), np.empty(p)
    largest, factor = 0.0, np.empty((p, p))
    for j in range(p):
        count = 0
        for k in range(p):
            if edges[j, k]:
                neighbours[count] = k
                count += 1
        # Regress j on its neighbours, by Cholesky.
        for a in range(count):
            for b in range(a + 1):
                value = covariance[neighbours[a], neighbours[b]]
                for c in range(b):
                    value -= factor[a, c] * factor[b, c]
                factor[a, b] = value / factor[b, b] if b < a else np.sqrt(max(value, 1e-12))
            value = sample[j, neighbours[a]]
            for c in range(a):
                value -= factor[a, c] * beta[c]
            beta[a] = value / factor[a, a]
        for a in range(count - 1, -1, -1):
            beta[a] /= factor[a, a]
            for c in range(a):
                beta[c] -= factor[a, c] * beta[a]
        _combine_rows(fitted, covariance, neighbours, beta, count)
        largest = max(largest, _replace_column(covariance, j, fitted))
    return largest
