"""Concordance in O(n log n)."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel


def pair_weights(times: Floats, events: Floats, risks: Floats, weights: Floats) -> Floats:
    """For each row, the weight of its concordant pairs, and then of its comparable ones.

    A pair is comparable if one has its event while the other is still at risk, and concordant if
    that one has the greater risk; equal risks count half. With times 1 - y and events y it is AUC.
    """
    order, ranks = np.lexsort((-events, times)), np.unique(risks, return_inverse=True)[1]
    bounds = np.flatnonzero(
        np.append(
            True, np.append((np.diff(times[order]) != 0) | (np.diff(events[order]) != 0), True)
        )
    )
    sums = np.empty((2, len(times)))
    earlier = _against_earlier(bounds, ranks[order], (weights * events)[order])
    later = _against_earlier(
        len(times) - bounds[::-1], (ranks.max() - ranks)[order[::-1]], weights[order[::-1]]
    )
    sums[:, order] = (earlier + later[:, ::-1] * events[order]) * weights[order]
    return sums


@kernel
def _against_earlier(bounds: Ints, ranks: Ints, weights: Floats) -> Floats:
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
