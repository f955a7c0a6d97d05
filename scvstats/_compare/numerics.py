"""The error of predictions for held-out rows, and how much of it is chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Family
from scvstats._families.concordance import pair_weights
from scvstats._families.survival import Survival
from scvstats._numerics.tolerances import TINY
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample

_SUREST = 1e-15  # A probability is kept this far from 0, so that one certain mistake stays finite.


@dataclass(frozen=True, eq=False)
class Errors:
    """For each method: its error and the standard errors of that and of its lead or lag.

    ``excess_errors`` are those of the difference from the best method on the same rows.
    ``baseline`` is the error of a model without predictors. Mean ``deviances`` and ``aucs`` are
    empty where they do not apply.
    """

    errors: Floats
    standard_errors: Floats
    excess_errors: Floats
    baseline: float
    n_scored: int
    deviances: Floats
    aucs: Floats


def score(
    sample: Sample, means: Floats, rankings: Floats, folds: list[Fold], measure: str
) -> Errors:
    """``means`` is (method, row, class), with one class for a response that is not classes.

    It is all NaN for a method that failed. Only the rows that every other predicted are scored.
    ``rankings`` is (method, row), and gives the AUC of two classes. Standard errors are over rows
    or subjects, and take the fitted models as given.
    """
    worked = ~np.isnan(means).all(axis=(1, 2))
    rows = np.flatnonzero(~np.isnan(means[worked]).any(axis=(0, 2)))
    guesses = np.nan_to_num(
        np.concatenate([means, _without_predictors(sample, folds, means.shape[2])[None]])[:, rows],
        nan=1,
    )
    y, weights = sample.y[rows], sample.row_weights[rows]
    parts = [part for fold in folds if len(part := np.flatnonzero(np.isin(rows, fold.test)))]
    held_out = _HeldOut(sample.family, y, weights, parts)
    errors, influence, losses = _MEASURES[measure](held_out, guesses)
    aucs: Floats = np.empty(0)
    if means.shape[2] == 2:
        risks = np.vstack([np.nan_to_num(rankings[:, rows]), guesses[-1, :, 1]])
        aucs = 1 - _discordance(Survival(1 - y, y), risks, held_out.shares, parts)[0]
    if sample.groups is not None:
        subjects = np.unique(sample.groups[rows], return_inverse=True)[1]
        influence = np.array([np.bincount(subjects, each) for each in influence])

    def of_methods(values: Floats) -> Floats:
        return np.where(worked, values[:-1], np.nan) if len(values) else values

    def spread(shares: Floats) -> Floats:
        return of_methods(
            np.sqrt(np.sum(shares**2, axis=1) * shares.shape[1] / max(shares.shape[1] - 1, 1))
        )

    excess = influence - influence[np.nanargmin(of_methods(errors))]
    return Errors(
        of_methods(errors),
        spread(influence),
        spread(excess),
        float(errors[-1]),
        len(rows),
        of_methods(losses),
        of_methods(aucs),
    )


class _HeldOut(NamedTuple):
    """The rows that are scored. ``parts`` lists those of each fold."""

    family: Family
    y: Floats
    weights: Floats
    parts: Sequence[Ints]

    @property
    def shares(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return np.asarray(self.weights / self.weights.sum())

    def mean(self, by_row: Floats) -> tuple[Floats, Floats]:
        """Each method's mean over the rows, and each row's influence on it."""
        means = by_row @ self.shares
        return means, (by_row - means[:, None]) * self.shares


class _Measured(NamedTuple):
    """Each method's error, each row's influence on that, and the method's mean deviance."""

    errors: Floats
    influence: Floats
    deviances: Floats


def _mean_deviance(rows: _HeldOut, guesses: Floats) -> _Measured:
    errors, influence = rows.mean(rows.family.row_losses(rows.y, guesses.squeeze(axis=2)))
    return _Measured(errors, influence, errors)


def _root_mean_square(rows: _HeldOut, guesses: Floats) -> _Measured:
    squares, influence, _ = _mean_deviance(rows, guesses)
    # Each row's influence on the root is that on the square, over twice the root.
    roots = np.sqrt(squares)
    return _Measured(roots, influence / np.maximum(2 * roots, TINY)[:, None], squares)


def _error_rate(rows: _HeldOut, guesses: Floats) -> _Measured:
    of_truth = guesses[:, np.arange(len(rows.y)), rows.y.astype(int)]
    deviances = -2 * np.log(of_truth.clip(_SUREST, 1)) @ rows.shares
    return _Measured(*rows.mean(1.0 * (guesses.argmax(axis=2) != rows.y)), deviances)


def _discordant_share(rows: _HeldOut, guesses: Floats) -> _Measured:
    errors, influence = _discordance(Survival(*rows.y.T), guesses[:, :, 0], rows.shares, rows.parts)
    with np.errstate(divide="ignore"):
        eta = np.log(guesses.swapaxes(1, 2)).clip(-700)
    weights = rows.weights / rows.weights.mean()
    by_fold = [rows.family.deviances(rows.y[k], weights[k], eta[:, :, k]) for k in rows.parts]
    return _Measured(errors, influence, np.asarray(sum(by_fold)) / len(rows.y))


_MEASURES = {
    "RMSE": _root_mean_square,
    "mean deviance": _mean_deviance,
    "error rate": _error_rate,
    "1 - concordance": _discordant_share,
}


def _discordance(
    survival: Survival, risks: Floats, weights: Floats, parts: Sequence[Ints]
) -> tuple[Floats, Floats]:
    """1 - C, and each row's influence. Pairs are within folds, as only those share a model."""
    right, pairs = np.zeros((2, *risks.shape))
    for method, risk in enumerate(risks):
        for part in parts:
            right[method, part], pairs[method, part] = pair_weights(
                survival.take(part), risk[part], weights[part]
            )
    totals = pairs.sum(axis=1, keepdims=True) + TINY
    concordance = right.sum(axis=1, keepdims=True) / totals
    return 1 - concordance[:, 0], 2 * (concordance * pairs - right) / totals


def _without_predictors(sample: Sample, folds: list[Fold], width: int) -> Floats:
    guesses = np.ones((len(sample.y), width))
    for rows, test in folds:
        train = sample.take(rows, columns=False)
        if width > 1:
            guesses[test] = (
                np.bincount(train.y.astype(int), train.row_weights, width) / train.row_weights.sum()
            )
        else:
            guesses[test, 0] = sample.family.mean(train.null_level(tol=1e-8) + sample.shift[test])
    return guesses
