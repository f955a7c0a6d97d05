"""The rows in which curves are looked for.

A search weighs about a thousand candidates on every row, which would take a hundred times a tall
table's memory. So it sees only some thousands of the rows, and the model is then fitted to all.
"""

import numpy as np

from scvstats._arrays import Ints
from scvstats._sample.sample import Sample

MOST_ROWS = 3000  # They show a curve that explains 1% of the residual variance.
_LARGEST_SET = 100  # Rows of the average stratum. Larger strata still compare rows when thinned.


def rows_to_search(sample: Sample) -> Ints:
    """All the rows if they are few, and otherwise a draw that is always the same.

    Subjects and matched sets are drawn whole. Each kind of outcome gets as many draws as any other
    while it lasts, as in a case-control study, so that rare events are not lost.
    """
    n = len(sample.y)
    if n <= MOST_ROWS:
        return np.arange(n)
    units = _units(sample)
    kinds = np.zeros(units.max() + 1, dtype=int)
    if (outcomes := sample.family.kinds(sample.y)) is not None:
        np.maximum.at(kinds, units, outcomes)
    rng, turns = np.random.default_rng(0), np.empty(len(kinds), dtype=int)
    for kind, count in enumerate(np.bincount(kinds)):
        turns[kinds == kind] = rng.permutation(count)
    rows_so_far = np.bincount(turns[units]).cumsum()
    return np.flatnonzero(turns[units] <= rows_so_far.searchsorted(MOST_ROWS))


def _units(sample: Sample) -> Ints:
    """Each row's subject or matched set, if those are small, and otherwise the row itself."""
    n = len(sample.y)
    for labels in (sample.model_strata, sample.groups):
        if labels is not None and n <= _LARGEST_SET * (labels.max() + 1):
            return labels
    return np.arange(n)
