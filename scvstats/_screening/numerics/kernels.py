"""The sums behind distance covariance, in O(n log n) for each variable.

Write a_ik = |x_i - x_k|, b_ik likewise for the response, and a_i and b_i for their sums over k.
Each row of ``ordered`` is a variable in increasing order, whose i-th value belongs to table row
``order[j, i]``. In that order, the sum of a_ik b_ik over all pairs is twice the sum over i of
x_i (2 e_i - b_i), where e_i sums b_ik over the earlier rows k alone.
"""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.tolerances import TINY


@interruptible
@kernel
def centre_and_sum(ordered: Floats) -> tuple[Floats, Floats]:
    """Centre and rescale each variable in place. Returns its a_i, and its sum of a_ik squared."""
    n = ordered.shape[1]
    sums, squares = np.empty(ordered.shape), np.empty(len(ordered))
    for j in range(len(ordered)):
        x = ordered[j]
        middle, scale = x[n // 2], 1 / max(x[-1] - x[0], TINY)
        total = before = square = 0.0
        for i in range(n):
            x[i] -= middle  # Leaves a constant at exactly zero.
        for i in range(n):
            total += x[i]
        for i in range(n):
            x[i] = (x[i] - total / n) * scale
            square += x[i] * x[i]
        for i in range(n):
            sums[j, i] = (2 * i - n) * x[i] - 2 * before
            before += x[i]
        squares[j] = 2 * n * square
    return sums, squares


@kernel
def products_with_numbers(
    ordered: Floats, order: Ints, sums: Floats, y: Floats, y_ranks: Ints, y_sums: Floats
) -> Floats:
    """The sums of a_ik b_ik and of a_i b_i. ``y_ranks`` runs from 0, with ties in any order.

    e_i needs only the count and the total of y over the earlier rows that are also lower in y.
    """
    n = len(y)
    depth = int(np.ceil(np.log2(n)))
    products = np.empty((2, len(ordered)))
    # Node 1 is the root of a binary tree over the ranks. Each node covers its lower half.
    counts, totals = np.empty(1 << depth), np.empty(1 << depth)
    for j in range(len(ordered)):
        counts[:], totals[:] = 0.0, 0.0
        product = crossed = running = 0.0
        for i in range(n):
            row = np.uint64(order[j, i])
            value, node = y[row], np.uint64(y_ranks[row] + (1 << depth))
            count = total = 0.0
            # Every row takes the same number of steps, with no branch to mispredict.
            for _ in range(depth):
                upper = float(np.int64(node & np.uint64(1)))
                node >>= np.uint64(1)
                count += upper * counts[node]
                total += upper * totals[node]
                counts[node] += 1 - upper
                totals[node] += (1 - upper) * value
            earlier = (2 * count - i) * value - (2 * total - running)
            product += ordered[j, i] * (2 * earlier - y_sums[row])
            crossed += sums[j, i] * y_sums[row]
            running += value
        products[0, j], products[1, j] = 2 * product, crossed
    return products


@kernel
def products_with_classes(
    ordered: Floats, order: Ints, sums: Floats, classes: Ints, y_sums: Floats
) -> Floats:
    """The same sums, where b_ik is 1 between classes and 0 within one."""
    products, counts = np.empty((2, len(ordered))), np.empty(classes.max() + 1)
    for j in range(len(ordered)):
        counts[:] = 0.0
        product = crossed = 0.0
        for i in range(len(classes)):
            row = order[j, i]
            product += ordered[j, i] * (2 * (i - counts[classes[row]]) - y_sums[row])
            crossed += sums[j, i] * y_sums[row]
            counts[classes[row]] += 1
        products[0, j], products[1, j] = 2 * product, crossed
    return products
