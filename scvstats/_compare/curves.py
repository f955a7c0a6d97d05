"""The curves that set held-out predictions against what happened."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.survival import LifeTable, Survival
from scvstats._numerics.bins import binned_means, quantile_bins

_Z = 1.959964  # For 95% intervals.
_BINS = 10
_SURVIVAL_BINS = 5  # Censoring leaves each with fewer rows than it seems to have.


class Calibration(NamedTuple):
    """In each bin, the mean that was ``predicted``, and that ``observed`` with its 95% limits."""

    predicted: Floats
    observed: Floats
    lower: Floats
    upper: Floats


def roc(is_positive: Floats, ranking: Floats, weights: Floats) -> Floats:
    """The shares of negatives and of positives that each threshold passes, from none to all."""
    ranks = np.unique(-ranking, return_inverse=True)[1]
    passed = np.cumsum(
        [np.bincount(ranks, weights * own) for own in (1 - is_positive, is_positive)], 1
    )
    return np.hstack([np.zeros((2, 1)), passed / passed[:, -1:]])


def of_means(predicted: Floats, observed: Floats, weights: Floats) -> Calibration:
    """The calibration of numbers or counts."""
    means = binned_means(predicted, observed, weights, _BINS)
    return Calibration(means.x, means.y, means.y - _Z * means.errors, means.y + _Z * means.errors)


def of_chances(predicted: Floats, observed: Floats, weights: Floats) -> Calibration:
    """The calibration of probabilities. Wilson's limits hold also for a bin without any event."""
    means = binned_means(predicted, observed, weights, _BINS)
    return Calibration(means.x, means.y, *_wilson(means.y, means.counts))


def of_risks(predicted: Floats, survival: Survival, weights: Floats, time: float) -> Calibration:
    """The calibration of the chance of an event by one time, against Kaplan and Meier's.

    A bin in which no one was followed for so long is NaN, unless all had their event.
    """
    bins = quantile_bins(predicted, _SURVIVAL_BINS)
    means, observed, counts = np.full((3, bins.max() + 1), np.nan)
    for number in range(len(means)):
        rows = np.flatnonzero(bins == number)
        shares = weights[rows] / weights[rows].sum()
        means[number] = shares @ predicted[rows]
        observed[number], counts[number] = _risk_by(time, survival.take(rows), shares)
    return Calibration(means, observed, *_wilson(observed, counts))


def _risk_by(time: float, survival: Survival, shares: Floats) -> tuple[float, float]:
    """Kaplan and Meier's risk, and how many uncensored rows would have its Greenwood variance."""
    weights = shares / (shares @ shares)  # They sum to Kish's effective number.
    table = LifeTable.of(survival, weights)
    n_times = table.times.searchsorted(time, "right")
    chance = float(table.kaplan_meier()[n_times])
    if table.times[-1] < time and chance > 0:
        return np.nan, np.nan
    if not 0 < chance < 1:
        return 1 - chance, float(weights.sum())
    at_risk, events = table.at_risk[:n_times], table.events[:n_times]
    return 1 - chance, float((1 - chance) / chance / np.sum(events / at_risk / (at_risk - events)))


def _wilson(shares: Floats, counts: Floats) -> tuple[Floats, Floats]:
    from statsmodels.stats.proportion import proportion_confint

    lower, upper = proportion_confint(shares.clip(0, 1) * counts, counts, method="wilson")
    return np.minimum(lower, shares), np.maximum(upper, shares)
