"""Repeated rows."""

import numpy as np

from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem


def without_repeats(problem: SelectionProblem) -> SelectionProblem:
    """Where the columns can fit every distinct row, repeats would claim that there is no noise."""
    sample: Sample = problem.sample
    if not sample.family.is_least_squares or sample.subjects.repeat:
        return problem
    keys = sample.x @ (np.sin(np.arange(1.0, sample.x.shape[1] + 1) ** 2) / problem.data.lengths)
    if len(np.unique(keys.round(9))) > sample.x.shape[1] + 1:
        return problem
    rows = np.unique(np.column_stack([keys.round(9), sample.y]), axis=0, return_index=True)[1]
    is_wide = len(rows) < len(keys) and sample.x.shape[1] >= len(rows) - 1
    return SelectionProblem.of(sample.take(np.sort(rows))) if is_wide else problem
