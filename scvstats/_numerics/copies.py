"""Columns that are the same up to units and sign."""

import numpy as np

from scvstats._arrays import Floats, Ints

_TOLERANCE = 1e-10  # Of the correlation: above its rounding error, and far below any real gap.


def find_originals(columns: Floats) -> Ints:
    """For each unit vector, the first that is the same up to sign (usually itself)."""
    p, m = columns.shape
    direction = np.sin(np.arange(1.0, m + 1) ** 2)  # Any direction without a pattern will do.
    keys = np.abs(columns @ (direction / np.linalg.norm(direction)))
    # Copies have nearly equal keys, so only runs of such keys need comparing.
    order = keys.argsort()
    edges = np.diff(np.diff(keys[order]) <= np.sqrt(2 * _TOLERANCE), prepend=False, append=False)
    originals = np.arange(p)
    for first, last in np.flatnonzero(edges).reshape(-1, 2):
        run = np.sort(order[first : last + 1])
        while len(run) > 1:
            is_copy = np.abs(columns[run] @ columns[run[0]]) > 1 - _TOLERANCE
            originals[run[is_copy]], run = run[0], run[~is_copy]
    return originals
