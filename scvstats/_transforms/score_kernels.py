"""Loops that turn values into normal scores. ``table[2 * r]`` is the score of rank r."""

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel


@kernel
def score_training(
    values: Floats, rows: Ints, ordered: Floats, order: Ints, table: Floats, average: bool
) -> None:
    """Replace these ``rows`` of ``values`` by their scores, given their sorted values and order."""
    n = values.shape[1]
    for j in range(len(rows)):
        row, ranking, ranked = values[rows[j]], order[j], ordered[j]
        start = 0
        for end in range(1, n + 1):
            if end == n or ranked[end] != ranked[start]:
                score = table[start + 1 + end if average else 2 * end] if end - start < n else 0.0
                for i in range(start, end):
                    row[ranking[i]] = score
                start = end


@kernel
def _count_below(ranked: Floats, value: float, inclusive: bool) -> int:
    low, high = 0, len(ranked)
    while low < high:
        middle = (low + high) // 2
        if ranked[middle] < value or (inclusive and ranked[middle] == value):
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def score_new(values: Floats, ordered: Floats, table: Floats, average: bool) -> None:
    """Replace values by the training step function. NaN stays."""
    for j in range(len(values)):
        ranked = ordered[j]
        for i in range(values.shape[1]):
            value = values[j, i]
            if value != value:
                continue
            end = _count_below(ranked, value, True)
            if ranked[0] == ranked[-1]:
                values[j, i] = 0.0
            elif average and end > 0 and ranked[end - 1] == value:
                values[j, i] = table[_count_below(ranked, value, False) + 1 + end]
            else:
                values[j, i] = table[2 * max(end, 1)]
