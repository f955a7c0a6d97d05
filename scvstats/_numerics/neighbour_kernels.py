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


@kernel
def largest_in_rows(block: Floats, left: int, names: Ints, strengths: Floats) -> None:
    """Offer the absolute values in each row of a block, which begins at ``left``, to its heap."""
    stretch = 32
    for i in range(block.shape[0]):
        bar = strengths[i, 0]
        for start in range(0, block.shape[1], stretch):
            values = block[i, start : start + stretch]
            hits = 0
            for k in range(len(values)):
                hits += abs(values[k]) > bar
            if hits == 0:
                continue
            for k in range(len(values)):
                if abs(values[k]) > bar:
                    _replace_weakest(names[i], strengths[i], left + start + k, abs(values[k]))
                    bar = strengths[i, 0]


@kernel
def merge_cell(
    members: Ints, others: Ints, places: Ints, found: Floats, names: Ints, strengths: Floats
) -> None:
    """Add to some members' lists, which are sorted, their neighbours at ``places`` of ``others``.

    Ties go by name, and a pair met twice keeps its larger strength, which may differ by rounding.
    So the lists do not depend on the order in which the cells come.
    """
    for row, i in enumerate(members):
        for entry in range(places.shape[1]):
            if places[row, entry] >= 0 and found[row, entry] >= strengths[i, -1]:
                _insert(names[i], strengths[i], others[places[row, entry]], found[row, entry])


@kernel
def _insert(names: Ints, strengths: Floats, name: int, strength: float) -> None:
    """Put a neighbour in its place in a sorted list, at the cost of itself or else of the last."""
    slot = len(names) - 1
    for k in range(len(names)):
        slot = min(slot, k if names[k] == name else slot)
    if not _precedes(strength, name, strengths[slot], names[slot]):
        return
    while slot > 0 and _precedes(strength, name, strengths[slot - 1], names[slot - 1]):
        names[slot], strengths[slot] = names[slot - 1], strengths[slot - 1]
        slot -= 1
    names[slot], strengths[slot] = name, strength


@kernel
def _precedes(strength: float, name: int, other_strength: float, other_name: int) -> bool:
    return strength > other_strength or (strength == other_strength and name < other_name)
