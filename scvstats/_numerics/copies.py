"""Columns that are the same up to units and sign."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import unit_vectors

_TOLERANCE = 1e-10  # Of the correlation: above its rounding error, and far below any real gap.


def find_originals(columns: Floats) -> Ints:
    """For each unit vector, the first that is the same up to sign (usually itself)."""
    from scvstats._numerics.copy_kernels import mark_copies

    p, m = columns.shape
    # Any directions without a pattern will do. Copies lie nearly as far along each of them.
    directions = unit_vectors(np.sin(np.arange(1.0, 3 * m + 1) ** 2).reshape(3, m))
    keys = np.abs(columns @ directions.T)
    order = keys[:, 0].argsort()
    keys, reach = keys[order], np.sqrt(2 * _TOLERANCE)
    line, spans = keys[:, 0], np.empty((p, 3), dtype=int)
    spans[order] = np.column_stack(
        [line.searchsorted(line - reach), np.arange(p), line.searchsorted(line + reach, "right")]
    )
    originals = np.arange(p)
    mark_copies(np.ascontiguousarray(columns), keys, order, spans, _TOLERANCE, originals)
    return originals
