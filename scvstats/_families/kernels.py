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
    LOSS,
    MULTINOMIAL,
    ORDINAL,
    POISSON,
    KernelRows,
)
from scvstats._families.ordinal_kernels import ordinal_derivatives, ordinal_times_hessian
from scvstats._numerics.elementary_kernels import exp_in_place, log_in_place
from scvstats._numerics.jit import kernel, kernel_as_written
from scvstats._numerics.vector_kernels import dot, subtract


@kernel
def derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, write the ``score``, and leave in ``state`` what the Hessian needs."""
    if rows.code == COX:
        return cox_derivatives(rows, eta[0], score[0], state)
    if rows.code == ORDINAL:
        return ordinal_derivatives(rows, eta[0], score[0], state)
    if rows.code == MULTINOMIAL:
        return _multinomial_derivatives(rows, eta, score, state)
    return _rowwise_derivatives(rows, eta[0], score[0], state)


@kernel_as_written
def _rowwise_derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Each case writes the rows' -ln L, scores and curvatures, at a weight of 1."""
    y, weights, losses, curvatures = rows.targets[0], rows.weights, state[LOSS], state[CURVATURE]
    if rows.code == GAUSSIAN:
        for i in range(len(y)):
            losses[i], score[i], curvatures[i] = (y[i] - eta[i]) ** 2 / 2, y[i] - eta[i], 1.0
    elif rows.code == BINOMIAL:
        odds = curvatures  # Those of the less likely outcome, which cannot overflow.
        for i in range(len(y)):
            odds[i] = -abs(eta[i])
        exp_in_place(odds)
        for i in range(len(y)):
            losses[i], likelier = 1 + odds[i], 1 / (1 + odds[i])
            score[i] = y[i] - (likelier if eta[i] > 0 else odds[i] * likelier)
            curvatures[i] = odds[i] * likelier * likelier
        log_in_place(losses)
        for i in range(len(y)):
            losses[i] += max(eta[i], 0.0) - y[i] * eta[i]
    elif rows.code == POISSON:
        means = curvatures
        for i in range(len(y)):
            means[i] = eta[i]
        exp_in_place(means)
        for i in range(len(y)):
            losses[i], score[i] = means[i] - y[i] * eta[i], y[i] - means[i]
    else:
        raise NotImplementedError("The kernels have no case for this family's code.")
    for i in range(len(y)):
        score[i] *= weights[i]
        curvatures[i] *= weights[i]
    return 2 * dot(weights, losses)


@kernel
def _multinomial_derivatives(
    rows: KernelRows, eta: Floats, score: Floats, chances: Floats
) -> float:
    (width, n), targets, weights = eta.shape, rows.targets, rows.weights
    largest, odds, total = eta[0].copy(), np.zeros(n), 0.0
    for c in range(width):
        for i in range(n):
            largest[i] = max(largest[i], eta[c, i])
    for c in range(width):
        for i in range(n):
            chances[c, i] = eta[c, i] - largest[i]
            total -= weights[i] * targets[c, i] * chances[c, i]
        exp_in_place(chances[c])
        subtract(odds, -1.0, chances[c])
    for c in range(width):
        for i in range(n):
            chances[c, i] /= odds[i]
            score[c, i] = weights[i] * (targets[c, i] - chances[c, i])
    log_in_place(odds)
    return 2 * (total + dot(weights, odds))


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
