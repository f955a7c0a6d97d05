"""Rows in bins of about equal size, for the figures that compare means along a prediction."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints

_LEAST_IN_BIN = 15  # Rows. The mean of fewer is mostly noise.


class BinnedMeans(NamedTuple):
    """In each bin: the means of x and y, the standard error of y's, and what the rows are worth."""

    x: Floats
    y: Floats
    errors: Floats
    counts: Floats


def quantile_bins(values: Floats, most: int) -> Ints:
    """Each row's bin, from 0 for the lowest values. Equal values share a bin."""
    count = int(np.clip(len(values) // _LEAST_IN_BIN, min(most, 2), most))
    ordered = np.sort(values)
    middles = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
    return np.asarray(np.unique(middles * count // len(values), return_inverse=True)[1])


def binned_means(x: Floats, y: Floats, weights: Floats, most: int) -> BinnedMeans:
    """Weighted means in at most so many bins of x."""
    bins = quantile_bins(x, most)

    def sums(values: Floats) -> Floats:
        return np.bincount(bins, values).astype(float)

    shares = weights / sums(weights)[bins]
    means = sums(shares * y)
    errors = np.sqrt(sums((shares * (y - means[bins])) ** 2))
    return BinnedMeans(sums(shares * x), means, errors, 1 / sums(shares**2))
