"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan & Chu 2002), as in R's pamr."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.parallel import Runner
from scvstats._numerics.tolerances import ROUNDING
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample, take_rows

_LEAST_SPREAD = 1e-3  # Of the largest class shift.


@dataclass(frozen=True, eq=False)
class Centroids:
    """Class k's mean lies ``distances[k]`` standard errors from the overall one.

    Its standard error is ``error_factors[k] * spreads``. ``offset`` is the part of ``spreads``
    that all columns share, which keeps a column of little variance from dominating.
    """

    means: Floats
    spreads: Floats
    offset: float
    distances: Floats
    error_factors: Floats
    priors: Floats

    @property
    def entry_thresholds(self) -> Floats:
        """For each column, the threshold below which it is used."""
        return np.asarray(np.abs(self.distances).max(axis=0))

    def used(self, threshold: float) -> Ints:
        """The columns in which some class still differs from the overall mean."""
        return np.flatnonzero(self.entry_thresholds > threshold)

    def shrunken(self, threshold: float, columns: Ints | slice = slice(None)) -> Floats:
        """Each centroid's distance from the overall mean, in units of ``spreads``."""
        distances = self.distances[:, columns]
        shrunken: Floats = distances - distances.clip(-threshold, threshold)
        return self.error_factors[:, None] * shrunken

    def scores(self, x: Floats, threshold: float) -> Floats:
        """Log posterior probabilities up to a constant, one row per row of x."""
        used = self.used(threshold)
        shifts = self.shrunken(threshold, used)
        standard = (x.T[used].T - self.means[used]) / self.spreads[used]
        scores: Floats = standard @ shifts.T - np.sum(shifts**2, axis=1) / 2 + np.log(self.priors)
        return scores


@dataclass(frozen=True, eq=False)
class Tuning:
    """Cross-validated confusion tables, as (threshold, true class, predicted class)."""

    thresholds: Floats
    confusion: Ints
    chosen: int

    @property
    def errors(self) -> Floats:
        """The share of held-out rows misclassified at each threshold."""
        return np.asarray(1 - self.confusion.trace(axis1=1, axis2=2) / self.confusion[0].sum())


def fit_centroids(
    x: Floats, classes: Ints, priors: Floats, error_factors: Floats | None = None
) -> Centroids:
    """A class without rows, as can happen in a fold, sits at the overall mean."""
    sizes = np.bincount(classes, minlength=len(priors))
    if error_factors is None:
        error_factors = np.sqrt(1 / sizes - 1 / len(x))
    means = x.mean(axis=0)
    deviations = x - means
    shifts = (
        (classes == np.arange(len(sizes))[:, None]) @ deviations / np.maximum(sizes, 1)[:, None]
    )
    deviations -= shifts[classes]
    within = np.sqrt(
        np.einsum("ij,ij->j", deviations, deviations) / max(len(x) - np.count_nonzero(sizes), 1)
    )
    offset = float(np.median(within))
    spreads = within + offset
    # A perfect marker has no spread within classes. It gets a large say, but not an infinite one.
    between = np.abs(shifts).max(axis=0)
    spreads = np.maximum(spreads, _LEAST_SPREAD * between)
    is_flat = spreads <= ROUNDING * np.abs(means)
    spreads[is_flat] = 1
    return Centroids(
        means,
        spreads,
        offset,
        ~is_flat * shifts / spreads / error_factors[:, None],
        error_factors,
        priors,
    )


def tune(
    sample: Sample, whole: Centroids, thresholds: Floats, folds: list[Fold], runner: Runner
) -> Tuning:
    """The fewest held-out errors win, and among ties the largest threshold."""
    confusion = np.sum(
        runner.map(partial(_confusion, sample, whole, thresholds), folds, "folds"), axis=0
    )
    right = confusion.trace(axis1=1, axis2=2)
    return Tuning(thresholds, confusion, int(np.flatnonzero(right == right.max())[-1]))


def _confusion(sample: Sample, whole: Centroids, thresholds: Floats, fold: Fold) -> Ints:
    (train, test), classes, k = fold, sample.y.astype(int), len(whole.priors)
    x = sample.learnt_on(train).x
    centroids = fit_centroids(
        take_rows(x, train), classes[train], whole.priors, whole.error_factors
    )
    held_out = take_rows(x, test)
    cells = [
        classes[test] * k + centroids.scores(held_out, each).argmax(axis=1) for each in thresholds
    ]
    return np.array([np.bincount(each, minlength=k * k).reshape(k, k) for each in cells])
