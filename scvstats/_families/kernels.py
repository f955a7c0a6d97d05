"""Each family's log-likelihood, with its first two derivatives in the linear predictor η.

Throughout, the loss is -2 ln L, the score is ∂ ln L / ∂η, and the Hessian is -∂² ln L / ∂η².
η and the score have a row for each linear predictor. A family whose rows are independent and
have one predictor needs only its case in ``_rowwise_derivatives``.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.cox_kernels import cox_derivatives, subtract_risk_set_means
from scvstats._families.kernel_codes import (
    BINOMIAL,
    COX,
    CURVATURE,
    GAUSSIAN,
    MULTINOMIAL,
    POISSON,
    KernelRows,
)
from scvstats._numerics.jit import kernel


@kernel
def derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, write the ``score``, and leave in ``state`` what the Hessian needs."""
    if rows.code == COX:
        return cox_derivatives(rows, eta[0], score[0], state)
    if rows.code == MULTINOMIAL:
        return _multinomial_derivatives(rows, eta, score, state)
    return _rowwise_derivatives(rows, eta[0], score[0], state[CURVATURE])


@kernel
def _rowwise_derivatives(rows: KernelRows, eta: Floats, score: Floats, curvatures: Floats) -> float:
    """Each case gives one row's mean μ, curvature and -ln L, at a weight of 1.

    The score is (y - μ) times the ``gain`` (dμ/dη) / Var(y), which is 1 under a canonical link.
    """
    code, targets, weights = rows.code, rows.targets[0], rows.weights
    total, has_case = 0.0, True
    for i in range(len(weights)):
        value, y, gain = eta[i], targets[i], 1.0
        if code == GAUSSIAN:
            mean, curvature, loss = value, 1.0, (y - value) ** 2 / 2
        elif code == BINOMIAL:
            odds = np.exp(-abs(value))  # Those of the less likely outcome cannot overflow.
            mean, curvature = (1 if value > 0 else odds) / (1 + odds), odds / (1 + odds) ** 2
            loss = np.log(1 + odds) + max(value, 0.0) - y * value
        elif code == POISSON:
            mean = curvature = np.exp(value)
            loss = mean - y * value
        else:
            mean = curvature = loss = np.nan
            has_case = False
        score[i], curvatures[i] = weights[i] * ((y - mean) * gain), weights[i] * curvature
        total += weights[i] * loss
    if not has_case:
        raise NotImplementedError("The kernels have no case for this family's code.")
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
        return
    for i in range(len(vector)):
        out[0, i] = state[CURVATURE, i] * vector[i]
    if rows.code == COX:
        subtract_risk_set_means(rows, state, vector, out[0])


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
