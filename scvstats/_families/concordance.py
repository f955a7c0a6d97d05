"""Concordance in O(n log n)."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.survival import Survival, Timeline


def pair_weights(survival: Survival, risks: Floats, weights: Floats) -> Floats:
    """For each row, the weight of its concordant pairs, and then of its comparable ones.

    A pair is comparable if one has its event while the other is still at risk, and concordant if
    that one has the greater risk; equal risks count half. With times 1 - y and events y it is AUC.
    """
    if survival.entries is None:
        return _pairs_from_start(survival.times, survival.events, risks, weights)
    # A copy of negative weight, censored at a row's entry, cancels its pairs until then.
    line = Timeline.of(survival)
    both = _pairs_from_start(
        np.append(line.lasts, line.firsts - 1.0),
        np.append(survival.events, np.zeros(len(risks))),
        np.tile(risks, 2),
        np.append(weights, -weights),
    )
    return np.asarray(both.reshape(2, 2, -1).sum(axis=1))


def _pairs_from_start(times: Floats, events: Floats, risks: Floats, weights: Floats) -> Floats:
    from scvstats._families.ranking_kernels import against_earlier

    order, ranks = np.lexsort((-events, times)), np.unique(risks, return_inverse=True)[1]
    bounds = np.flatnonzero(
        np.append(
            True, np.append((np.diff(times[order]) != 0) | (np.diff(events[order]) != 0), True)
        )
    )
    sums = np.empty((2, len(times)))
    earlier = against_earlier(bounds, ranks[order], (weights * events)[order])
    later = against_earlier(
        len(times) - bounds[::-1], (ranks.max() - ranks)[order[::-1]], weights[order[::-1]]
    )
    sums[:, order] = (earlier + later[:, ::-1] * events[order]) * weights[order]
    return sums
