"""The loop that finds copies among columns."""

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel
from scvstats._numerics.vector_kernels import dot


@kernel
def mark_copies(
    columns: Floats, keys: Floats, order: Ints, spans: Ints, tolerance: float, originals: Ints
) -> None:
    """Give each later copy of a column that column as its original.

    Column j's copies lie in ``order`` between its two ``spans``, and ``keys`` is in that order.
    """
    reach = (2 * tolerance) ** 0.5
    for j in range(len(columns)):
        if originals[j] != j:
            continue
        first, own, end = spans[j]
        for place in range(first, end):
            other = order[place]
            if (
                abs(keys[place, 1] - keys[own, 1]) <= reach
                and abs(keys[place, 2] - keys[own, 2]) <= reach
                and originals[other] == other > j
                and abs(dot(columns[j], columns[other])) > 1 - tolerance
            ):
                originals[other] = j
