"""Cox's partial likelihood and its derivatives, in one pass over the times in each direction.

Row i has the risk r = w exp(η). At a time with d events, let R sum the risks of those at risk and D
of those who fail. Efron's (1977) rule takes d steps of the hazard, the s-th being

    (the events' weight / d) / (R - D s / d).

Breslow's rule takes one step, with s = 0. The family's one parameter is 1 for Efron's, and else 0.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import (
    AT_RISK_SQUARE,
    CURVATURE,
    DYING_SQUARE,
    HAZARD,
    MIXED_SQUARE,
    RISK,
    KernelRows,
)
from scvstats._numerics.jit import kernel

_LEAST_LOG_RISK = -300.0  # Below the largest. The square of a risk's inverse must stay finite.


@kernel
def cox_derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, and write the ``score`` and each row of ``state``."""
    fails, weights, order, bounds = rows.targets[0], rows.weights, rows.order, rows.bounds
    is_efron, risks = rows.parameters[0] > 0, state[RISK]
    top, at_risk, total = eta.max(), 0.0, 0.0
    for t in range(len(bounds) - 2, -1, -1):
        dying, events, count = 0.0, 0.0, 0
        for i in order[bounds[t] : bounds[t + 1]]:
            risks[i] = weights[i] * np.exp(max(eta[i] - top, _LEAST_LOG_RISK))
            at_risk += risks[i]
            if fails[i] > 0:
                dying, events, count = dying + risks[i], events + weights[i], count + 1
                total -= weights[i] * (eta[i] - top)
        steps = count if is_efron else min(count, 1)
        hazard = spared = plain = mixed = square = 0.0
        for step in range(steps):
            gone, share = step / steps, events / steps
            rate = 1 / (at_risk - gone * dying)
            total -= share * np.log(rate)
            hazard, spared = hazard + share * rate, spared + share * rate * gone
            share *= rate * rate
            plain, mixed, square = plain + share, mixed + share * gone, square + share * gone**2
        state[AT_RISK_SQUARE, t], state[MIXED_SQUARE, t] = plain, mixed
        state[DYING_SQUARE, t], state[HAZARD, t] = square, hazard
        # Those who fail are spared part of this hazard. The score holds that for the second pass.
        for i in order[bounds[t] : bounds[t + 1]]:
            score[i] = spared * fails[i]
    hazard = 0.0
    for t in range(len(bounds) - 1):
        hazard += state[HAZARD, t]
        for i in order[bounds[t] : bounds[t + 1]]:
            state[CURVATURE, i] = risks[i] * (hazard - score[i])
            score[i] = weights[i] * fails[i] - state[CURVATURE, i]
    return 2 * total


@kernel
def subtract_risk_set_means(rows: KernelRows, state: Floats, vector: Floats, out: Floats) -> None:
    """Complete the Hessian times ``vector``, of which ``out`` has the diagonal's part."""
    fails, order, bounds, risks = rows.targets[0], rows.order, rows.bounds, state[RISK]
    everyone, dead, at_risk = np.empty(len(bounds)), np.empty(len(bounds)), 0.0
    for t in range(len(bounds) - 2, -1, -1):
        dying = 0.0
        for position in range(bounds[t], bounds[t + 1]):
            i = order[position]
            at_risk += risks[i] * vector[i]
            dying += risks[i] * vector[i] * fails[i]
        everyone[t] = state[AT_RISK_SQUARE, t] * at_risk - state[MIXED_SQUARE, t] * dying
        dead[t] = state[MIXED_SQUARE, t] * at_risk - state[DYING_SQUARE, t] * dying
    running = 0.0
    for t in range(len(bounds) - 1):
        running += everyone[t]
        for position in range(bounds[t], bounds[t + 1]):
            i = order[position]
            out[i] -= risks[i] * (running - fails[i] * dead[t])
