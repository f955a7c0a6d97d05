"""Rules for many p-values at once. NaN is a test that was not made.

Holm's (1979) rule takes the m tests from the smallest p-value up, and multiplies the i-th by
m - i + 1. With weights, it divides each p-value by its weight first, and multiplies by the sum of
the weights that are left. Simes's (1986) test that all m hypotheses hold is the least m p(i) / i.
"""

import numpy as np

from scvstats._arrays import Floats, Ints


def holm(pvalues: Floats, weights: Floats | None = None) -> Floats:
    """The p-values adjusted so as to hold the chance of any false finding."""
    made, adjusted = np.flatnonzero(~np.isnan(pvalues)), pvalues.copy()
    shares = np.ones(len(made)) if weights is None else weights[made]
    order = np.argsort(pvalues[made] / shares, kind="stable")
    scaled = (pvalues[made] / shares)[order] * shares[order][::-1].cumsum()[::-1]
    adjusted[made[order]] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted


def benjamini_hochberg(pvalues: Floats) -> Floats:
    """For each test, the least false discovery rate at which it is a discovery."""
    from scipy.stats import false_discovery_control

    made, qvalues = ~np.isnan(pvalues), pvalues.copy()
    qvalues[made] = false_discovery_control(pvalues[made])
    return qvalues


def simes(pvalues: Floats) -> Floats:
    """The p-value that all the hypotheses along the first axis hold."""
    ordered = np.sort(pvalues, axis=0)
    ranks = np.arange(1, len(ordered) + 1).reshape(-1, *[1] * (ordered.ndim - 1))
    least = np.fmin.reduce(ordered / ranks, axis=0, initial=np.nan)
    return np.asarray(least * np.sum(~np.isnan(ordered), axis=0))


def least_by(labels: Ints, pvalues: Floats) -> Floats:
    """The smallest p-value under each label."""
    least = np.full(labels.max() + 1, np.nan)
    np.fmin.at(least, labels, pvalues)
    return least
