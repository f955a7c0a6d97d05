"""The forward scan: add the best candidate while a criterion improves."""

from collections.abc import Callable, Sequence

import numpy as np

from scvstats._arrays import Floats
from scvstats._selection.forward_fit import Growth

Cost = Callable[[list[int]], Floats]
"""Given the terms so far, the whole model's cost with each candidate as its next term."""


def run_scan(
    growth: Growth, cost: Cost, max_steps: int, patience: int, start: Sequence[int] = ()
) -> tuple[list[int], Floats]:
    """Add the terms of ``start``, then the best at each step. Scores are cost less evidence."""
    terms: list[int] = []
    scores, evidence = [0.0], 0.0
    while len(terms) < max_steps:
        costs = cost(terms)
        if len(terms) < len(start):
            tried = [start[len(terms)]]
        elif len(terms) - np.argmin(scores) >= patience:
            break
        else:
            trial, tried = np.nan_to_num(costs - growth.estimates(), nan=np.inf, posinf=np.inf), []
            trial[terms] = np.inf
            while len(tried) < growth.n_confirmed and (least := trial.min(initial=np.inf)) < np.inf:
                # Among candidates equal up to rounding, such as copies of a column, take the first.
                tried.append(int(np.argmax(trial <= least + 1e-9)))
                trial[tried[-1]] = np.inf
            if not tried:
                break
        gains = np.array([growth.evidence(growth.candidates.of(term)) for term in tried])
        best = int(np.argmin((costs[tried] - gains).round(6)))
        growth.add(growth.candidates.of(tried[best]))
        terms.append(tried[best])
        evidence += gains[best]
        scores.append(float(costs[tried[best]] - evidence))
    return terms, np.array(scores)
