"""One sweep of the Gibbs sampler, in the notation of ``sampler``.

Given all else, term j has the precision P = Σ w d_j² + 1/τ and the mean m = Σ w d_j r / P, where r
is the residual without it. The odds that its effect is not 0 are the prior odds times

    exp(P m² / 2σ²) / sqrt(τ P),

and if it is not, it is N(m, σ² / P) (George & McCulloch 1997).
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.jit import kernel


class Conditions(NamedTuple):
    """What a sweep takes as given: w, each term's Σ w d², τ and σ².

    The first ``n_components`` terms have one rate of inclusion and the rest another. The prior of
    each rate is Beta(1, ``odds_against``).
    """

    weights: Floats
    squares: Floats
    slab: float
    variance: float
    n_components: int
    odds_against: Floats


@kernel
def sweep(
    terms: Floats,
    given: Conditions,
    gamma: Floats,
    resid: Floats,
    totals: Floats,
    uniforms: Floats,
    normals: Floats,
) -> None:
    """Draw each ``gamma`` in turn, keep ``resid`` in step, and add its mean to ``totals``."""
    weights, squares, tau, variance = given.weights, given.squares, given.slab, given.variance
    weighted, drawn = np.empty(len(resid), np.float32), 0
    for i in range(len(resid)):
        weighted[i] = weights[i] * resid[i]
    spans = (0, given.n_components), (given.n_components, len(terms))
    for kind, (first, end) in enumerate(spans):
        count, active, prior = end - first, 0, given.odds_against[kind]
        for j in range(first, end):
            active += gamma[j] != 0
        for j in range(first, end):
            overlap = np.float32(0)
            for i in range(len(weighted)):
                overlap += terms[j, i] * weighted[i]
            precision = squares[j] + 1 / tau
            mean = (overlap + squares[j] * gamma[j]) / precision
            # With the rate integrated out, the prior odds depend on how many others are in.
            active -= gamma[j] != 0
            against = (count - active - 1 + prior) / (active + 1) * np.sqrt(tau * precision)
            chance = 1 / (1 + against * np.exp(-precision * mean * mean / (2 * variance)))
            totals[j] += chance * mean
            new = 0.0
            if uniforms[j] < chance:
                new = mean + np.sqrt(variance / precision) * normals[drawn % len(normals)]
                active, drawn = active + 1, drawn + 1
            if new != gamma[j]:
                for i in range(len(resid)):
                    resid[i] -= (new - gamma[j]) * terms[j, i]
                    weighted[i] = weights[i] * resid[i]
                gamma[j] = new
