"""Sorting many rows with their order, at the speed of a plain sort."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel


def sort_rows(values: Floats, ordered: Floats, are_scores: bool = False) -> Ints:
    """Fill ``ordered`` with each row in increasing order, and return that order.

    NumPy's sort is far quicker than its argsort, so each value carries its position in its lowest
    bits. Normal scores are so evenly spread that dealing them into bins is quicker still. A row
    with values too close for either method is sorted again, the slow way.
    """
    values = np.ascontiguousarray(values)
    mask = (1 << values.shape[1].bit_length()) - 1
    if are_scores:
        order = _order_by_bin(values)
    else:
        order = _keys(values.view(np.int64), mask)
        order.sort(axis=1)
    for j in np.flatnonzero(_unpack(values, mask, order, ordered)):
        order[j] = values[j].argsort()
        ordered[j] = values[j, order[j]]
    return order


@kernel
def _keys(bits: Ints, mask: int) -> Ints:
    keys = np.empty(bits.shape, np.int64)
    for j in range(len(bits)):
        for i in range(bits.shape[1]):
            # Flipping a negative number's magnitude makes integers sort as the floats do.
            key = bits[j, i] ^ ((bits[j, i] >> 63) & 0x7FFF_FFFF_FFFF_FFFF)
            keys[j, i] = key & ~mask | i
    return keys


@kernel
def _order_by_bin(scores: Floats) -> Ints:
    """Different scores of n rows lie over 2.5 / (n + 1) apart, and within ``reach`` of zero."""
    n, order = scores.shape[1], np.empty(scores.shape, np.int64)
    reach, scale = np.sqrt(2 * np.log(n)), (n + 1) / 2.5
    bins, places = np.empty(n, np.uint32), np.empty(int(2 * reach * scale) + 2, np.uint32)
    for j in range(len(scores)):
        places[:] = 0
        for i in range(n):
            bins[i] = (min(max(scores[j, i], -reach), reach) + reach) * scale
        for i in range(n):
            places[bins[i]] += 1
        before = 0
        for position in range(len(places)):
            places[position], before = before, before + places[position]
        for i in range(n):
            order[j, places[bins[i]]] = i
            places[bins[i]] += 1
    return order


@kernel
def _unpack(values: Floats, mask: int, keys: Ints, ordered: Floats) -> Mask:
    is_unsorted = np.empty(len(values), np.bool_)
    for j in range(len(values)):
        previous, falls = -np.inf, 0
        for i in range(values.shape[1]):
            keys[j, i] &= mask
            ordered[j, i] = value = values[j, np.uint64(keys[j, i])]
            falls += value < previous
            previous = value
        is_unsorted[j] = falls > 0
    return is_unsorted
