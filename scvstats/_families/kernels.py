"""Each family's log-likelihood, with its first two derivatives in the linear predictor η.

Throughout, the loss is -2 ln L, the score is ∂ ln L / ∂η, and the Hessian is -∂² ln L / ∂η².
η and the score have a row for each linear predictor. A family whose rows are independent and
have one predictor needs only its case in ``_rowwise_derivatives``.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.cox_kernels import cox_derivatives, cox_times_hessian
from scvstats._families.kernel_codes import (
    BINOMIAL,
    COX,
    CURVATURE,
    GAUSSIAN,
    MULTINOMIAL,
    ORDINAL,
    POISSON,
    KernelRows,
)
from scvstats._families.ordinal_kernels import ordinal_derivatives, ordinal_times_hessian
from scvstats._numerics.jit import kernel, kernel_as_written


@kernel
def derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, write the ``score``, and leave in ``state`` what the Hessian needs."""
    if rows.code == COX:
        return cox_derivatives(rows, eta[0], score[0], state)
    if rows.code == ORDINAL:
        return ordinal_derivatives(rows, eta[0], score[0], state)
    if rows.code == MULTINOMIAL:
        return _multinomial_derivatives(rows, eta, score, state)
    return _rowwise_derivatives(rows, eta[0], score[0], state[CURVATURE])


@kernel_as_written
def _rowwise_derivatives(rows: KernelRows, eta: Floats, score: Floats, curvatures: Floats) -> float:
    """Each case gives one row's -ln L, its score and its curvature, at a weight of 1."""
    code, targets, weights, total = rows.code, rows.targets[0], rows.weights, 0.0
    for i in range(len(weights)):
        value, y = eta[i], targets[i]
        if code == GAUSSIAN:
            loss, slope, curvature = (y - value) ** 2 / 2, y - value, 1.0
        elif code == BINOMIAL:
            odds = np.exp(-abs(value))  # Those of the less likely outcome cannot overflow.
            mean = (1 if value > 0 else odds) / (1 + odds)
            loss = np.log(1 + odds) + max(value, 0.0) - y * value
            slope, curvature = y - mean, odds / (1 + odds) ** 2
        elif code == POISSON:
            mean = np.exp(value)
            loss, slope, curvature = mean - y * value, y - mean, mean
        else:
            raise NotImplementedError("The kernels have no case for this family's code.")
        score[i], curvatures[i] = weights[i] * slope, weights[i] * curvature
        total += weights[i] * loss
    return 2 * total


@kernel
def _multinomial_derivatives(
    rows: KernelRows, eta: Floats, score: Floats, chances: Floats
) -> float:
    targets, weights, total = rows.targets, rows.weights, 0.0
    for i in range(len(weights)):
        largest = eta[0, i]
        for c in range(len(eta)):
            largest = max(largest, eta[c, i])
        odds = 0.0
        for c in range(len(eta)):
            chances[c, i] = np.exp(eta[c, i] - largest)
            odds += chances[c, i]
        for c in range(len(eta)):
            chances[c, i] /= odds
            score[c, i] = weights[i] * (targets[c, i] - chances[c, i])
            total -= weights[i] * targets[c, i] * eta[c, i]
        total += weights[i] * (largest + np.log(odds))
    return 2 * total


@kernel
def times_hessian(rows: KernelRows, state: Floats, vector: Floats, c: int, out: Floats) -> None:
    """Write the Hessian times a change of ``vector`` in linear predictor c."""
    if rows.code == MULTINOMIAL:
        weights = rows.weights
        for d in range(len(out)):
            for i in range(len(vector)):
                out[d, i] = weights[i] * state[c, i] * ((c == d) - state[d, i]) * vector[i]
    elif rows.code == COX:
        cox_times_hessian(rows, state, vector, out[0])
    elif rows.code == ORDINAL:
        ordinal_times_hessian(rows, state, vector, out[0])
    else:
        for i in range(len(vector)):
            out[0, i] = state[CURVATURE, i] * vector[i]


@kernel
def mean_curvatures(rows: KernelRows, state: Floats, scale: Floats) -> Floats:
    """Each row's curvature times its squared ``scale``, averaged over the linear predictors."""
    width, weights, means = len(rows.targets), rows.weights, np.zeros(len(scale))
    for c in range(width):
        for i in range(len(scale)):
            if rows.code == MULTINOMIAL:
                own = weights[i] * state[c, i] * (1 - state[c, i])
            else:
                own = state[CURVATURE, i]
            means[i] += own * scale[i] ** 2 / width
    return means
