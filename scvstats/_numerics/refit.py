"""The unpenalised fit of some chosen columns."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.paths import least_squares
from scvstats._numerics.resample import Sample
from scvstats._numerics.standardise import Standardised, standardise
from scvstats._numerics.terms import TermModel


def refit(
    data: Standardised, columns: Ints, terms: Ints, forced: Mask, intercept: bool
) -> tuple[TermModel, float]:
    """The model, and its ridge penalty on the scale of RSS / n (0 for least squares)."""
    columns = columns[np.isin(columns, data.positions)]
    local = data.positions.searchsorted(columns)
    ridge = 0.0
    if len(columns) + intercept < data.n:
        # When all levels of a factor are selected, the first becomes the reference.
        priority = np.lexsort((-columns, terms[columns], ~forced[columns]))
        slopes = least_squares(data, columns, np.ones((1, len(columns)), dtype=bool), priority)[0]
    else:
        coefficients, ridge = _ridge_by_gcv(data.columns[local], data.response, data.n - intercept)
        slopes = coefficients * data.response_length / data.lengths[local]
    return TermModel.on_columns(columns, data.means[local], slopes, data.response_mean), ridge


def shrinkage(model: TermModel, sample: Sample) -> Floats:
    """What refitting a penalised model's columns adds to its intercept and to each coefficient."""
    p, data = sample.x.shape[1], standardise(sample.x, sample.y, centre=sample.intercept)
    unshrunk = refit(data, model.columns, np.arange(p), np.zeros(p, bool), sample.intercept)[0]
    return unshrunk.params(p) - model.params(p)


def _ridge_by_gcv(vectors: Floats, response: Floats, df: int) -> tuple[Floats, float]:
    """The paper does not say how it tunes ridge; generalised cross-validation is our choice."""
    left, singular, right = np.linalg.svd(vectors, full_matrices=False)
    explained = right @ response
    penalties = singular[0] ** 2 * np.logspace(2, -6, 81)
    kept = singular**2 / (singular**2 + penalties[:, None])
    rss = np.sum((response - (kept * explained) @ right) ** 2, axis=1)
    penalty = penalties[np.argmin(rss / (df - kept.sum(axis=1)) ** 2)]
    return left @ (singular / (singular**2 + penalty) * explained), float(penalty)
