"""The sweep of ``averaging``'s Gibbs sampler."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.jit import kernel


@kernel
def sweep(
    terms: Floats,
    n_first: int,
    squares: Floats,
    weights: Floats,
    resid: Floats,
    gamma: Floats,
    totals: Floats,
    tau: float,
    variance: float,
    reluctances: Floats,
    uniforms: Floats,
    normals: Floats,
) -> None:
    """Draw each ``gamma`` in turn, keep ``resid`` in step, and add its expectation to ``totals``.

    The first ``n_first`` terms are of one kind and the rest of another, each with its own rate,
    whose prior is Beta(1, reluctance).
    """
    pull, drawn = np.empty(len(resid), np.float32), 0
    for i in range(len(resid)):
        pull[i] = weights[i] * resid[i]
    for kind, (first, end) in enumerate(((0, n_first), (n_first, len(terms)))):
        count, active, reluctance = end - first, 0, reluctances[kind]
        for j in range(first, end):
            active += gamma[j] != 0
        for j in range(first, end):
            overlap = np.float32(0)
            for i in range(len(pull)):
                overlap += terms[j, i] * pull[i]
            precision = squares[j] + 1 / tau
            mean = (overlap + squares[j] * gamma[j]) / precision
            active -= gamma[j] != 0
            against = (count - active - 1 + reluctance) / (active + 1) * np.sqrt(tau * precision)
            chance = 1 / (1 + against * np.exp(-precision * mean * mean / (2 * variance)))
            totals[j] += chance * mean
            new = 0.0
            if uniforms[j] < chance:
                new = mean + np.sqrt(variance / precision) * normals[drawn % len(normals)]
                active, drawn = active + 1, drawn + 1
            if new != gamma[j]:
                for i in range(len(resid)):
                    resid[i] -= (new - gamma[j]) * terms[j, i]
                    pull[i] = weights[i] * resid[i]
                gamma[j] = new
