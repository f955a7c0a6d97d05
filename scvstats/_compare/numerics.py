"""The error of predictions for held-out rows, and how much of it is chance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._compare.calibration import SUREST, biases, calibration_slopes
from scvstats._compare.held_out import HeldOut
from scvstats._families.concordance import pair_weights
from scvstats._families.survival import Survival
from scvstats._numerics.tolerances import TINY
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample

_NONE: Floats = np.empty(0)


@dataclass(frozen=True, eq=False)
class Errors:
    """For each method: its error and the standard errors of that and of its lead or lag.

    ``excess_errors`` are those of the difference from the best method on the same rows.
    ``baseline`` is the error of a model without predictors. The arrays from the mean ``deviances``
    on are empty where they do not apply.
    """

    errors: Floats
    standard_errors: Floats
    excess_errors: Floats
    baseline: float
    n_scored: int
    deviances: Floats
    aucs: Floats
    auc_errors: Floats
    concordances: Floats
    biases: Floats
    slopes: Floats
    briers: Floats


def score(held_out: HeldOut, null: Floats, measure: str) -> Errors:
    """Each method's error and calibration, on the rows that all have predicted.

    ``null`` has the predictions of a model without predictors, by row and class. Standard errors
    are over rows or subjects, and take the fitted models as given.
    """
    worked, scored = held_out.worked, held_out.scored
    rows = held_out.take(scored)
    sample, n_classes = rows.sample, len(rows.classes)
    guesses = np.nan_to_num(np.concatenate([rows.means, null[None, scored]]), nan=1)
    errors, influence, deviances = _MEASURES[measure](rows, guesses)
    errors, baseline, influence = np.where(worked, errors[:-1], np.nan), errors[-1], influence[:-1]

    aucs = auc_errors = concordances = briers = _NONE
    if n_classes:
        truth = sample.y[:, None] == np.arange(n_classes)
        # Of two classes, the second's square error says it all.
        briers = np.sum((rows.means - truth) ** 2, axis=2) @ _shares(rows) / (1 + (n_classes == 2))
    if n_classes == 2:
        aucs, auc_errors = _areas(rows)
    elif (survival := sample.family.as_survival(sample.y)) is not None:
        concordances = _concordance(rows, survival, np.nan_to_num(rows.rankings))[0]

    def of_methods(values: Floats, needs_chances: bool = False) -> Floats:
        has_one = worked & ~(rows.lacks_chances & needs_chances)
        return np.where(has_one, values[: len(worked)], np.nan) if len(values) else values

    best = influence[np.nan_to_num(errors, nan=np.inf).argmin()]
    return Errors(
        errors=errors,
        standard_errors=of_methods(_spread(sample, influence)),
        excess_errors=of_methods(_spread(sample, influence - best)),
        baseline=float(baseline),
        n_scored=len(sample.y),
        deviances=of_methods(deviances, needs_chances=True),
        aucs=of_methods(aucs),
        auc_errors=of_methods(auc_errors),
        concordances=of_methods(concordances),
        biases=of_methods(biases(rows), needs_chances=True),
        slopes=of_methods(calibration_slopes(rows), needs_chances=True),
        briers=of_methods(briers, needs_chances=True),
    )


def without_predictors(sample: Sample, folds: list[Fold], n_classes: int) -> Floats:
    """By row and class, the predictions of each fold's model that has only a level."""
    guesses = np.ones((len(sample.y), n_classes or 1))
    for rows, test in folds:
        train = sample.take(rows, columns=False)
        if n_classes:
            counts = np.bincount(train.y.astype(int), train.row_weights, n_classes)
            guesses[test] = counts / train.row_weights.sum()
        else:
            guesses[test, 0] = sample.family.mean(train.null_level(tol=1e-8) + sample.shift[test])
    return guesses


def _shares(rows: HeldOut) -> Floats:
    """The weights, scaled to sum to 1."""
    return np.asarray(rows.sample.row_weights / rows.sample.row_weights.sum())


def _mean(rows: HeldOut, by_row: Floats) -> tuple[Floats, Floats]:
    """Each method's mean over the rows, and each row's influence on it."""
    shares = _shares(rows)
    # A matrix product would round a method's mean by how many others there are.
    means = np.array([np.sum(each * shares) for each in by_row])
    return means, (by_row - means[:, None]) * shares


def _spread(sample: Sample, influence: Floats) -> Floats:
    """The standard error that each row's influence makes."""
    count = sample.n_subjects
    squares = np.sum(sample.subjects.sums(influence) ** 2, axis=1)
    return np.asarray(np.sqrt(squares * count / max(count - 1, 1)))


class _Measured(NamedTuple):
    """Each method's error, each row's influence on that, and the method's mean deviance."""

    errors: Floats
    influence: Floats
    deviances: Floats


def _mean_deviance(rows: HeldOut, guesses: Floats) -> _Measured:
    losses = rows.sample.family.row_losses(rows.sample.y, guesses.squeeze(axis=2))
    errors, influence = _mean(rows, losses)
    return _Measured(errors, influence, errors)


def _root_mean_square(rows: HeldOut, guesses: Floats) -> _Measured:
    squares, influence, _ = _mean_deviance(rows, guesses)
    # Each row's influence on the root is that on the square, over twice the root.
    roots = np.sqrt(squares)
    return _Measured(roots, influence / np.maximum(2 * roots, TINY)[:, None], squares)


def _error_rate(rows: HeldOut, guesses: Floats) -> _Measured:
    y = rows.sample.y.astype(int)
    deviances = -2 * np.log(guesses[:, np.arange(len(y)), y].clip(SUREST, 1)) @ _shares(rows)
    return _Measured(*_mean(rows, 1.0 * (guesses.argmax(axis=2) != y)), deviances)


def _discordant_share(rows: HeldOut, guesses: Floats) -> _Measured:
    family, y = rows.sample.family, rows.sample.y
    concordance, influence = _concordance(rows, Survival(*y.T), guesses[:, :, 0])
    with np.errstate(divide="ignore"):
        eta = np.log(guesses.swapaxes(1, 2)).clip(-700)
    weights = _shares(rows) * len(y)
    by_fold = [family.deviances(y[k], weights[k], eta[:, :, k]) for k in rows.parts]
    return _Measured(1 - concordance, -influence, np.asarray(sum(by_fold)) / len(y))


_MEASURES = {
    "RMSE": _root_mean_square,
    "mean deviance": _mean_deviance,
    "error rate": _error_rate,
    "1 - concordance": _discordant_share,
}


def _areas(rows: HeldOut) -> tuple[Floats, Floats]:
    """Each AUC and its standard error, which for single rows is DeLong's."""
    sample = rows.sample
    y: Ints = sample.y.astype(int)
    aucs, influence = _concordance(rows, Survival(1.0 - y, 1.0 * y), np.nan_to_num(rows.rankings))
    if sample.subjects.repeat:
        return aucs, _spread(sample, influence)
    counts = np.bincount(y)[y]
    return aucs, np.sqrt(influence**2 @ (counts / np.maximum(counts - 1, 1)))


def _concordance(rows: HeldOut, survival: Survival, risks: Floats) -> tuple[Floats, Floats]:
    """C, and each row's influence. Pairs are within folds, as only those share a model."""
    (right, pairs), weights = np.zeros((2, *risks.shape)), _shares(rows)
    for part in rows.parts:
        for method, risk in enumerate(risks):
            found = pair_weights(survival.take(part), risk[part], weights[part])
            right[method, part], pairs[method, part] = found
    totals = pairs.sum(axis=1, keepdims=True)
    totals[totals < weights.min() ** 2] = np.nan  # There is no pair to rank.
    concordance = right.sum(axis=1, keepdims=True) / totals
    return concordance[:, 0], 2 * (right - concordance * pairs) / totals
