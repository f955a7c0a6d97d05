"""Rows that a wide table has twice, as after a bootstrap or a careless merge.

Where the columns can fit every distinct row, the only sign of noise is how rows with the same x
differ. Exact copies do not differ at all, so the posterior of σ² would fall to 0 and the average
would interpolate. Two copies among 60 rows are enough for that, so each row is counted once.
"""

import numpy as np

from scvstats._selection.problem import SelectionProblem


def without_repeats(problem: SelectionProblem) -> SelectionProblem:
    """The problem on its distinct rows, if it is one of least squares that could fit them all."""
    sample = problem.sample
    if not sample.family.is_least_squares or sample.subjects.repeat:
        return problem
    p = sample.x.shape[1]
    # Any combination without a pattern tells rows apart, and is far quicker to sort than they are.
    keys = (sample.x @ (np.sin(np.arange(1.0, p + 1) ** 2) / problem.data.lengths)).round(9)
    if len(np.unique(keys)) > p + 1:
        return problem
    _, rows = np.unique(np.column_stack([keys, sample.y]), axis=0, return_index=True)
    if len(rows) == len(keys) or len(rows) > p + 1:
        return problem
    return SelectionProblem.of(sample.take(np.sort(rows)))
