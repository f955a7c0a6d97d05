"""Newton's method for any family, and the two steps of it that penalised paths share.

``z`` has a variable in each row. With several linear predictors, the coefficient of variable a in
predictor c has the slot ``a * width + c``.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import CURVATURE, STATE_ROWS, Curvature, KernelRows
from scvstats._families.kernels import derivatives, times_hessian
from scvstats._numerics.cholesky_kernels import solve_supports
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.tolerances import TIE, TINY
from scvstats._numerics.vector_kernels import dot, dot_rows, subtract, subtract_rows

MAX_NEWTON = 200  # Steps. A handful is usual, but MCP can creep away from one of its minima.
_EACH_TOL = 1e-9  # The last step is then under a ten-thousandth of a standard error.
_SLOW = 1e-3  # Of the last step's gain. An old Hessian whose step leaves more is renewed.
_BATCH = 64  # Rows of the Hessian that one matrix product makes.


class Iterate(NamedTuple):
    """A likelihood at the present linear predictor ``eta``, with its ``score`` and ``state``.

    The variables are ``z * scale``, and ``pull`` is ``score * scale`` in the precision of z.
    """

    rows: KernelRows
    scale: Floats
    eta: Floats
    score: Floats
    state: Floats
    pull: Floats


@kernel
def first_iterate(rows: KernelRows, z: Floats, scale: Floats, offset: Floats) -> Iterate:
    """Room for the iterates of the variables z, starting where every coefficient is 0."""
    width, n = offset.shape
    score, state = np.empty((width, n)), np.zeros((max(width, STATE_ROWS), n))
    return Iterate(rows, scale, offset.copy(), score, state, np.zeros((width, n), z.dtype))


@kernel
def take_step(at: Iterate, z: Floats, step: Floats, gradient: Floats) -> float:
    """Move by a ``step`` in the coefficients, write their ``gradient``, and return the loss."""
    eta, score, pull, scale = at.eta, at.score, at.pull, at.scale
    width, n = eta.shape
    for c in range(width):
        pull[c, :] = 0.0  # It is free for now, and gathers the fall in the linear predictor.
        subtract_rows(pull[c], step[c : len(z) * width : width], z, np.arange(len(z)))
        for i in range(n):
            eta[c, i] -= pull[c, i] * scale[i]
    loss = derivatives(at.rows, eta, score, at.state)
    for c in range(width):
        for i in range(n):
            pull[c, i] = score[c, i] * scale[i]
        dot_rows(z, pull[c], gradient[c::width])
    return loss


@kernel
def fill_hessian(
    rows: KernelRows, state: Floats, z: Floats, scale: Floats, first: int, hessian: Floats
) -> None:
    """Write the Hessian's rows and columns for the variables ``z[first:] * scale``."""
    k, n = z.shape
    width = len(rows.targets)
    vector, out, step = np.empty(n), np.empty((width, n)), max(_BATCH // width, 1)
    for start in range(first, k, step):
        end = min(start + step, k)
        for c in range(width):
            pushed = np.empty(((end - start) * width, n), z.dtype)
            for a in range(start, end):
                for i in range(n):
                    vector[i] = z[a, i] * scale[i]
                times_hessian(rows, state, vector, c, out)
                for d in range(width):
                    for i in range(n):
                        pushed[(a - start) * width + d, i] = out[d, i] * scale[i]
            products = np.dot(pushed, z[:end].T)
            for row in range(len(products)):
                slot = (start + row // width) * width + c
                for b in range(end):
                    other = b * width + row % width
                    hessian[slot, other] = hessian[other, slot] = products[row, b]


@kernel
def newton(
    rows: KernelRows,
    z: Floats,
    offset: Floats,
    precisions: Floats,
    beta: Floats,
    tol: float,
    curvature: Curvature,
) -> float:
    """Move ``beta`` to the mode under normal priors of these ``precisions``. Returns the loss."""
    at = first_iterate(rows, z, np.ones(offset.shape[1]), offset)
    return _find_mode(at, z, precisions, beta, tol, curvature)


@interruptible
@kernel
def fit_each(
    rows: KernelRows, shared: Floats, sets: Floats, offset: Floats, precision: float, start: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Fit each set of variables beside the ``shared`` ones, from its own ``start``.

    Returns their slopes and variances, by comparison with the first linear predictor (if there are
    several), set and variable; and each fit's loss and Pearson's χ².
    """
    (count, size, n), width, k = sets.shape, len(offset), len(shared)
    z, precisions = np.empty((k + size, n)), np.full(k + size, precision)
    z[:k] = shared
    at, total = first_iterate(rows, z, np.ones(n), offset), (k + size) * width
    n_effects, hessian = max(width - 1, 1), np.empty((total, total))
    curvature = Curvature(hessian, np.empty((0, 0)), 0)
    contrasts = np.zeros((n_effects * size, total))
    for row in range(len(contrasts)):
        first = (k + row % size) * width
        contrasts[row, first] = -1.0  # One predictor is compared with nothing, and overwrites this.
        contrasts[row, first + row // size + (width > 1)] = 1.0
    slopes, variances = np.empty((n_effects, count, size)), np.empty((n_effects, count, size))
    losses, chi_squares = np.empty(count), np.zeros(count)
    for s in range(count):
        beta = start[s].reshape(-1)
        for i in range(n):
            for a in range(size):
                z[k + a, i] = sets[s, a, i]
            for c in range(width):
                at.eta[c, i] = offset[c, i]
        losses[s] = _find_mode(at, z, precisions, beta, _EACH_TOL, curvature)
        for i in range(n * (width == 1)):
            chi_squares[s] += at.score[0, i] ** 2 / max(at.state[CURVATURE, i], TINY)
        solved = np.ascontiguousarray(np.linalg.solve(hessian, contrasts.T).T)
        for row in range(len(contrasts)):
            slopes[row // size, s, row % size] = dot(contrasts[row], beta)
            variances[row // size, s, row % size] = dot(contrasts[row], solved[row])
    return slopes, variances, losses, chi_squares


@kernel
def _find_mode(
    at: Iterate, z: Floats, precisions: Floats, beta: Floats, tol: float, curvature: Curvature
) -> float:
    """``newton`` from an iterate whose η is the offset. It leaves the last ``curvature``."""
    rows, size, width, gradient = at.rows, len(beta), len(at.eta), np.empty(len(beta))
    every, slots, step = np.ones((1, size), np.bool_), np.arange(size), beta.copy()
    best, loss, gain, last = np.inf, np.inf, np.inf, beta.copy()
    hessian, state, known = curvature
    for _ in range(MAX_NEWTON):
        loss = take_step(at, z, step, gradient)
        objective = loss
        for slot in range(size):
            objective += precisions[slot // width] * beta[slot] ** 2
            gradient[slot] -= precisions[slot // width] * beta[slot]
        if not objective <= best + TIE * abs(best) and best < np.inf:  # Go back half way.
            for slot in range(size):
                last[slot] /= 2
                step[slot] = -last[slot]
                beta[slot] += step[slot]
            known = 0
            continue
        best = objective
        if known > 0:
            _fill_with_prior(rows, state, z, at.scale, known, precisions, hessian)
            step = solve_supports(hessian, gradient, every, slots)[0]
        if known == 0 or dot(step, gradient) > _SLOW * gain:
            _fill_with_prior(rows, at.state, z, at.scale, 0, precisions, hessian)
            step = solve_supports(hessian, gradient, every, slots)[0]
            for row in range(len(state)):
                for i in range(state.shape[1]):
                    state[row, i] = at.state[row, i]
        last, gain, known = step.copy(), dot(step, gradient), len(z) * (len(state) > 0)
        subtract(beta, -1.0, step)
        if gain < tol:
            return loss - gain
    return loss


@kernel
def _fill_with_prior(
    rows: KernelRows,
    state: Floats,
    z: Floats,
    scale: Floats,
    first: int,
    precisions: Floats,
    hessian: Floats,
) -> None:
    fill_hessian(rows, state, z, scale, first, hessian)
    width = len(rows.targets)
    for slot in range(first * width, len(hessian)):
        hessian[slot, slot] += precisions[slot // width]
