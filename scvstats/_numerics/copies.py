"""Columns that are the same up to units and sign."""

import numpy as np

from scvstats._arrays import Floats, Ints

_TOLERANCE = 1e-10  # Of the correlation: above its rounding error, and far below any real gap.


def find_originals(columns: Floats) -> Ints:
    """For each unit vector, the first that is the same up to sign (usually itself)."""
    p, m = columns.shape
    directions = np.sin(np.arange(1.0, 3 * m + 1) ** 2).reshape(
        3, m
    )  # Any without a pattern will do.
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    # Copies have nearly equal keys, so only runs of such keys need comparing.
    runs = np.zeros(p, dtype=int)
    for keys in np.abs(directions @ columns.T):
        order = np.lexsort((keys, runs))
        is_close = (np.diff(keys[order]) <= np.sqrt(2 * _TOLERANCE)) & (np.diff(runs[order]) == 0)
        runs[order[1:]], runs[order[:1]] = np.cumsum(~is_close), 0
    edges = np.diff(is_close, prepend=False, append=False)
    originals = np.arange(p)
    for first, last in np.flatnonzero(edges).reshape(-1, 2):
        run = np.sort(order[first : last + 1])
        while len(run) > 1:
            is_copy = np.abs(columns[run] @ columns[run[0]]) > 1 - _TOLERANCE
            originals[run[is_copy]], run = run[0], run[~is_copy]
    return originals
