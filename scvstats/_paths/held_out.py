"""How well fits predict rows that they did not see."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._paths.solve import Path
from scvstats._sample.sample import Fold, Sample


def deviances(sample: Sample, eta: Floats, rows: Ints | None = None) -> Floats:
    """Of linear predictors as (fit, class, row) on some rows, with the weights as they are."""
    part = slice(None) if rows is None else rows
    y = sample.y[part]
    weights = np.ones(len(y)) if sample.weights is None else sample.weights[part]
    if sample.family.is_linear:
        return np.asarray((eta[:, 0] - y) ** 2 @ weights)
    likelihood = sample.family.likelihood(y, weights)
    return np.nan_to_num([likelihood.at(each)[0] for each in eta], nan=np.inf, posinf=np.inf)


def held_out_loss(sample: Sample, path: Path, fold: Fold) -> Floats:
    """Each fit's mean deviance on a fold's held-out rows.

    Subjects are weighed as in the fit. A partial likelihood is not a sum over rows, so the
    held-out rows' is what they add to that of the training rows.
    """
    total = len(fold.test) if sample.weights is None else sample.weights[fold.test].sum()
    if sample.correlation > 0 and (whitening := sample.take(fold.test, columns=False).whitening):
        errors = (path.predict(sample, fold.test)[:, 0] - sample.y[fold.test]) * whitening.roots
        return np.asarray(np.sum(whitening(errors) ** 2, axis=1) / np.sum(whitening.roots**2))
    if sample.family.has_intercept:
        return np.asarray(deviances(sample, path.predict(sample, fold.test), fold.test) / total)
    eta = path.predict(sample)
    both, alone = (
        deviances(sample, eta[:, :, rows], rows) for rows in (np.union1d(*fold), fold.train)
    )
    return np.asarray((both - alone) / total)
