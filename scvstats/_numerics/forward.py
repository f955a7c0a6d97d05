"""The forward scan: add the best candidate while a criterion improves."""

from collections.abc import Callable

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.gram_schmidt import EXHAUSTED, GramSchmidt

EXACT_FIT = 1e-13  # Below this share of the variance, a further drop in RSS is rounding error.

Cost = Callable[[list[int]], Floats]
"""Given the terms so far, the whole model's penalty with each candidate as its next term."""


def run_scan(
    candidates: Floats,
    response: Floats,
    n: int,
    penalty: Cost,
    max_steps: int,
    patience: int,
    start: list[int] | None = None,
) -> tuple[list[int], Floats]:
    """Add the terms of ``start``, then the best candidate at each step."""
    state = GramSchmidt(candidates, response)
    terms: list[int] = []
    scores = [0.0]
    while len(terms) < max_steps:
        fit = n * np.log(np.maximum(state.rss - state.gains(), EXACT_FIT))
        trial = np.where(state.left > EXHAUSTED, fit + penalty(terms), np.inf)
        if start and len(terms) < len(start):
            term = start[len(terms)]
        else:
            # Among candidates equal up to rounding, such as copies of a column, take the first.
            term = int(np.argmax(trial <= trial.min() + 1e-9))
            if np.isinf(trial[term]) or len(terms) - np.argmin(scores) >= patience:
                break
        state.absorb(term)
        terms.append(term)
        scores.append(float(trial[term]))
    return terms, np.array(scores)
