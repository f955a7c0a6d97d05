"""How rows rank against those that come before them, in O(n log n) or less."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel


@kernel
def against_earlier(bounds: Ints, ranks: Ints, weights: Floats) -> Floats:
    """The weight of the rows of earlier groups that rank higher (ties half), and of all of them."""
    tree, equal, sums, total = (
        np.zeros(len(ranks) + 1),
        np.zeros(len(ranks)),
        np.empty((2, len(ranks))),
        0.0,
    )
    for g in range(len(bounds) - 1):
        for i in range(bounds[g], bounds[g + 1]):
            below, node = 0.0, ranks[i]
            while node > 0:
                below, node = below + tree[node], node - (node & -node)
            sums[0, i], sums[1, i] = total - below - equal[ranks[i]] / 2, total
        for i in range(bounds[g], bounds[g + 1]):
            total, node = total + weights[i], ranks[i] + 1
            equal[ranks[i]] += weights[i]
            while node < len(tree):
                tree[node] += weights[i]
                node += node & -node
    return sums


@kernel
def largest_shortfalls(
    values: Floats, firsts: Ints, lasts: Ints, fails: Mask, by_entry: Ints
) -> Floats:
    """For each variable, how far anyone who fails is below the highest of those then at risk."""
    n_times = lasts.max() + 1
    found, tree, lowest = np.zeros(len(values)), np.empty(n_times + 1), np.empty(n_times)
    for j in range(len(values)):
        tree[:], lowest[:], entered = -np.inf, np.inf, 0
        for i in range(len(fails)):
            if fails[i]:
                lowest[lasts[i]] = min(lowest[lasts[i]], values[j, i])
        # A Fenwick tree has the highest of those who have entered, by how long they stay.
        for t in range(n_times):
            while entered < len(by_entry) and firsts[by_entry[entered]] <= t:
                i, entered = by_entry[entered], entered + 1
                node = n_times - lasts[i]
                while node <= n_times and tree[node] < values[j, i]:
                    tree[node], node = values[j, i], node + (node & -node)
            node = n_times - t if lowest[t] < np.inf else 0
            while node > 0:
                found[j], node = max(found[j], tree[node] - lowest[t]), node - (node & -node)
    return found
