"""Variables that have just two values, whose effects are given from the one to the other."""

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._numerics.blocks import in_blocks

_FIRST_FEW = 16  # Values, which rule most variables out.


def two_values(variables: Floats) -> Floats:
    """A row of each variable's lower value and one of its higher, gaps aside. Others have NaN."""
    pairs = np.full((2, len(variables)), np.nan)
    possible = np.flatnonzero(_ends(variables[:, :_FIRST_FEW])[1])
    for part in in_blocks(possible, variables.shape[1]):
        (low, high), has_no_other = _ends(variables[part])
        pairs[:, part] = np.where(has_no_other & (high > low), [low, high], np.nan)
    return pairs


def _ends(values: Floats) -> tuple[Floats, Mask]:
    """The least and greatest of each variable, and whether nothing lies between them."""
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    return np.array([low, high]), ~((values > low[:, None]) & (values < high[:, None])).any(axis=1)
