"""The error of predictions for held-out rows, and how much of it is chance."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Errors:
    """For each method: its error and the standard errors of that and of its lead or lag.

    ``excess_errors`` are those of the difference from the best method on the same rows.
    ``baseline`` is the error of a model without predictors.
    """

    errors: Floats
    standard_errors: Floats
    excess_errors: Floats
    baseline: float
    n_scored: int


def score(
    y: Floats, predictions: Floats, folds: list[Ints], groups: Ints | None, has_classes: bool
) -> Errors:
    """Root mean squared errors, or error rates, on the rows that every method predicted.

    ``predictions`` has a row per method, which is all NaN for one that failed. The standard errors
    are over rows or subjects, and take the fitted models as given.
    """
    worked = ~np.isnan(predictions).all(axis=1)
    rows = np.flatnonzero(~np.isnan(predictions[worked]).any(axis=0))
    guesses = np.vstack([predictions, _without_predictors(y, folds, has_classes)])[:, rows]
    if has_classes:
        means, influence = _error_rates(y[rows], guesses, np.unique(y))
    else:
        means, influence = _root_mean_squares(y[rows] - guesses)
    if groups is not None:
        subjects = np.unique(groups[rows], return_inverse=True)[1]
        influence = np.array([np.bincount(subjects, each) for each in influence])

    def spread(parts: Floats) -> Floats:
        errors = np.sqrt(np.sum(parts**2, axis=1) * parts.shape[1] / max(parts.shape[1] - 1, 1))
        return np.where(worked, errors[:-1] / len(rows), np.nan)

    errors = np.where(worked, means[:-1], np.nan)
    excess = influence - influence[np.nanargmin(errors)]
    return Errors(errors, spread(influence), spread(excess), float(means[-1]), len(rows))


def _without_predictors(y: Floats, folds: list[Ints], has_classes: bool) -> Floats:
    guesses = np.empty(len(y))
    for test in folds:
        train = np.delete(y, test)
        values, counts = np.unique(train, return_counts=True)
        guesses[test] = values[counts.argmax()] if has_classes else train.mean()
    return guesses


def _error_rates(y: Floats, guesses: Floats, classes: Floats) -> tuple[Floats, Floats]:
    """A regression's guess counts as the nearest class."""
    wrong = classes[np.searchsorted((classes[1:] + classes[:-1]) / 2, guesses)] != y
    rates = wrong.mean(axis=1)
    return rates, wrong - rates[:, None]


def _root_mean_squares(resid: Floats) -> tuple[Floats, Floats]:
    """Each row's influence on the root is that on the mean square, over twice the root."""
    roots = np.sqrt(np.mean(resid**2, axis=1, keepdims=True))
    return roots[:, 0], (resid**2 - roots**2) / np.maximum(2 * roots, 1e-300)
