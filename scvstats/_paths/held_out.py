"""How well fits predict rows that they did not see."""

from functools import partial

import numpy as np

from scvstats._arrays import Floats
from scvstats._paths.path import Path
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample


def held_out_loss(sample: Sample, path: Path, fold: Fold) -> Floats:
    """Each fit's mean deviance on a fold's held-out rows. Subjects are weighed as in the fit."""
    if sample.correlation > 0 and (whitening := sample.take(fold.test, columns=False).whitening):
        predicted = path.predict(sample, fold.test).squeeze(axis=1)
        errors = whitening((predicted - sample.y[fold.test]) * whitening.roots)
        return np.asarray(np.sum(errors**2, axis=1) / np.sum(whitening.roots**2))
    weights, predict = sample.given_weights, partial(path.predict, sample)
    deviances = sample.family.held_out_deviances(sample.y, weights, predict, fold.train, fold.test)
    return np.asarray(deviances / weights[fold.test].sum())
