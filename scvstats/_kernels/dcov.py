"""The sums behind distance covariance, in O(n log n) for each variable.

With a_ik = |x_i - x_k| and b_ik likewise for the response, each function gives the sum of
a_ik b_ik over all pairs for each row of ``ordered``: a centred variable in increasing order,
whose i-th value belongs to table row ``order[j, i]``.
"""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._kernels.jit import kernel


@kernel
def products_with_numbers(ordered: Floats, order: Ints, y: Floats, y_ranks: Ints) -> Floats:
    """``y_ranks`` numbers the rows from 0 in order of y, with ties in any order.

    In order of x, a pair adds (x_i - x_k)(y_i - y_k) if y_k comes before y_i, and subtracts it if
    not. So the sum is twice that over the first kind, less that over all pairs, and the first
    kind needs the totals of 1, x, y and xy over earlier rows that are also lower in y.
    """
    n = len(y)
    depth = int(np.ceil(np.log2(n)))
    products = np.empty(len(ordered))
    # Node 1 is the root of a binary tree over the ranks, and holds totals over its lower half.
    tree = np.empty((1 << depth, 4))
    for j in range(len(ordered)):
        tree[:] = 0.0
        concordant = cross = 0.0
        for i in range(n):
            row = order[j, i]
            u, v, node = ordered[j, i], y[row], np.uint64(y_ranks[row] + (1 << depth))
            count = sum_u = sum_v = sum_uv = 0.0
            # Every row takes the same number of steps, with no branch to mispredict.
            for _ in range(depth):
                upper = float(node & np.uint64(1))
                node >>= np.uint64(1)
                a, b, c, d = tree[node, 0], tree[node, 1], tree[node, 2], tree[node, 3]
                count += upper * a
                sum_u += upper * b
                sum_v += upper * c
                sum_uv += upper * d
                lower = 1 - upper
                tree[node, 0], tree[node, 1] = a + lower, b + lower * u
                tree[node, 2], tree[node, 3] = c + lower * v, d + lower * (u * v)
            concordant += count * u * v - sum_u * v - sum_v * u + sum_uv
            cross += u * v
        products[j] = 2 * (2 * concordant - n * cross)
    return products


@kernel
def products_with_classes(ordered: Floats, order: Ints, classes: Ints, n_classes: int) -> Floats:
    """Here b_ik is 1 between classes and 0 within one."""
    products = np.empty(len(ordered))
    counts, sums = np.empty(n_classes), np.empty(n_classes)
    for j in range(len(ordered)):
        counts[:], sums[:] = 0.0, 0.0
        total = running = 0.0
        for i in range(len(classes)):
            u, k = ordered[j, i], classes[order[j, i]]
            total += (i - counts[k]) * u - (running - sums[k])
            counts[k] += 1
            sums[k] += u
            running += u
        products[j] = 2 * total
    return products


@kernel
def row_sums(ordered: Floats) -> Floats:
    """The sum over k of a_ik, for each i."""
    n, sums = ordered.shape[1], np.empty(ordered.shape)
    for j in range(len(ordered)):
        before = 0.0
        for i in range(n):
            sums[j, i] = (2 * i - n) * ordered[j, i] - 2 * before
            before += ordered[j, i]
    return sums
