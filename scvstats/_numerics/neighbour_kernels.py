"""Loops that find each variable's most correlated neighbours."""

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel


@kernel
def _replace_weakest(names: Ints, strengths: Floats, name: int, strength: float) -> None:
    """Put a neighbour in place of the root of a min-heap."""
    slot = 0
    while 2 * slot + 1 < len(names):
        child = 2 * slot + 1
        if child + 1 < len(names) and strengths[child + 1] < strengths[child]:
            child += 1
        if strengths[child] >= strength:
            break
        names[slot], strengths[slot] = names[child], strengths[child]
        slot = child
    names[slot], strengths[slot] = name, strength


@kernel
def offer_block(
    block: Floats, top: int, left: int, names: Ints, strengths: Floats, weakest: Floats
) -> None:
    """Offer a block of the correlation matrix, with its corner at (top, left), to the heaps.

    Only entries above the diagonal are read. ``weakest`` copies the heaps' roots so that the
    common case, nothing of interest in a stretch of a row, is one vectorised comparison.
    """
    stretch = 64
    for row in range(block.shape[0]):
        i = top + row
        for start in range(max(0, i + 1 - left), block.shape[1], stretch):
            values = block[row, start : start + stretch]
            bars = weakest[left + start : left + start + len(values)]
            own_bar = weakest[i]
            hits = 0
            for k in range(len(values)):
                hits += (abs(values[k]) > own_bar) | (abs(values[k]) > bars[k])
            if hits == 0:
                continue
            for k in range(len(values)):
                j = left + start + k
                strength = abs(values[k])
                if strength > weakest[i]:
                    _replace_weakest(names[i], strengths[i], j, strength)
                    weakest[i] = strengths[i, 0]
                if strength > weakest[j]:
                    _replace_weakest(names[j], strengths[j], i, strength)
                    weakest[j] = strengths[j, 0]
