"""How well fits predict rows that they did not see."""

from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._paths.solve import Path
from scvstats._sample.sample import Fold, Sample


def deviances(sample: Sample, eta: Floats, rows: Ints | None = None) -> Floats:
    """Of linear predictors as (fit, class, row) on some rows, with the weights as they are."""
    part = slice(None) if rows is None else rows
    y = sample.y[part]
    weights = np.ones(len(y)) if sample.weights is None else sample.weights[part]
    return sample.family.deviances(y, weights, eta)


def held_out_loss(sample: Sample, path: Path, fold: Fold) -> Floats:
    """Each fit's mean deviance on a fold's held-out rows.

    Subjects are weighed as in the fit.
    """
    total = len(fold.test) if sample.weights is None else sample.weights[fold.test].sum()
    if sample.correlation > 0 and (whitening := sample.take(fold.test, columns=False).whitening):
        errors = (path.predict(sample, fold.test)[:, 0] - sample.y[fold.test]) * whitening.roots
        return np.asarray(np.sum(whitening(errors) ** 2, axis=1) / np.sum(whitening.roots**2))
    weights = np.ones(len(sample.y)) if sample.weights is None else sample.weights
    predict = partial(path.predict, sample)
    return np.asarray(sample.family.held_out_deviances(sample.y, weights, predict, *fold) / total)
