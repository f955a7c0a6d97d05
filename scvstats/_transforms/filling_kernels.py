"""The loops of ``filling``. ``columns`` and ``gaps`` have a row per variable."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import TINY


@kernel
def start(columns: Floats, gaps: Mask, pool: Ints) -> Floats:
    """Fill each gap with its column's mean. Returns the pool as float32 unit vectors."""
    n, means = columns.shape[1], np.zeros(len(columns))
    for j in range(len(columns)):
        total, count = 0.0, 0
        for i in range(n):
            total += 0.0 if gaps[j, i] else columns[j, i]
            count += not gaps[j, i]
        means[j] = total / max(count, 1)
        for i in range(n):
            columns[j, i] = means[j] if gaps[j, i] else columns[j, i]
    coarse = np.empty((len(pool), n), np.float32)
    for row, j in enumerate(pool):
        squares = TINY
        for i in range(n):
            squares += (columns[j, i] - means[j]) ** 2
        scale = 1 / np.sqrt(squares)
        for i in range(n):
            coarse[row, i] = (columns[j, i] - means[j]) * scale
    return coarse


@kernel
def learn(
    columns: Floats,
    gaps: Mask,
    targets: Ints,
    members: Ints,
    means: Floats,
    covariances: Floats,
    ridge: float,
    with_filled: bool,
) -> None:
    """The moments of each target and its neighbours, on all rows or on those where it was seen."""
    n = columns.shape[1]
    centred, seen = np.empty((members.shape[1], n)), np.empty(n)
    for j in targets:
        count, size, moments = 0.0, 0, covariances[j]
        for i in range(n):
            seen[i] = with_filled or not gaps[j, i]
            count += seen[i]
        while size < members.shape[1] and members[j, size] >= 0:
            values, total = columns[members[j, size]], 0.0
            for i in range(n):
                total += seen[i] * values[i]
            means[j, size] = mean = total / max(count, 1)
            for i in range(n):
                centred[size, i] = seen[i] * (values[i] - mean)
            for b in range(size + 1):
                total = 0.0
                for i in range(n):
                    total += centred[size, i] * centred[b, i]
                moments[size, b] = moments[b, size] = total / max(count, 1)
            size += 1
        unexplained = 1.0
        for a in range(1, size):
            unexplained = min(
                unexplained, 1 - moments[0, a] ** 2 / (moments[0, 0] * moments[a, a] + TINY)
            )
        for a in range(1, size):
            moments[a, a] *= 1 + ridge / max(count, 1) * unexplained + 1e-12


@kernel
def fill(
    columns: Floats, gaps: Mask, targets: Ints, members: Ints, means: Floats, covariances: Floats
) -> Floats:
    """Returns each target's mean squared change, over the variance of its prediction's error.

    With all neighbours observed one set of slopes serves. A missing one is first predicted from
    the others, which takes only a small system in the inverse of their covariance.
    """
    width, moves = members.shape[1], np.zeros(len(targets))
    swept, small = np.empty((width, width)), np.empty((width, width + 1))
    absent, values = np.empty(width, np.int64), np.empty(width)
    for position, j in enumerate(targets):
        size = 1
        while size < width and members[j, size] >= 0:
            size += 1
        for a in range(size):
            for b in range(size):
                swept[a, b] = covariances[j, a, b]
        for k in range(1, size):  # Leaves the inverse, with the slopes in column 0.
            pivot = 1 / swept[k, k] if swept[k, k] > 0 else 0.0
            swept[k, k] = 1.0
            for b in range(size):
                swept[k, b] *= pivot
            for a in range(size):
                if a != k:
                    factor, swept[a, k] = swept[a, k], 0.0
                    for b in range(size):
                        swept[a, b] -= factor * swept[k, b]
        change, filled = 0.0, 0
        for i in range(columns.shape[1]):
            if not gaps[j, i]:
                continue
            count, guess = 0, means[j, 0]
            for a in range(1, size):
                is_absent = gaps[members[j, a], i]
                values[a] = 0.0 if is_absent else columns[members[j, a], i] - means[j, a]
                absent[count] = a
                count += is_absent
                guess += swept[a, 0] * values[a]
            for a in range(count):
                small[a, count] = 0.0
                for b in range(1, size):
                    small[a, count] -= swept[absent[a], b] * values[b]
                for b in range(count):
                    small[a, b] = swept[absent[a], absent[b]] + TINY * (a == b)
            for k in range(count):
                for a in range(count):
                    if a != k:
                        factor = small[a, k] / small[k, k]
                        for b in range(k, count + 1):
                            small[a, b] -= factor * small[k, b]
            for a in range(count):
                guess += swept[absent[a], 0] * small[a, count] / small[a, a]
            change, filled = change + (guess - columns[j, i]) ** 2, filled + 1
            columns[j, i] = guess
        moves[position] = change / max(filled, 1) / (abs(swept[0, 0]) + TINY)
    return moves
