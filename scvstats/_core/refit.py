"""The final fit on selected columns: least squares, or ridge if there are too many for that."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._core.paths import least_squares
from scvstats._core.standardise import Standardised
from scvstats._core.terms import TermModel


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


def _ridge_by_gcv(vectors: Floats, response: Floats, df: int) -> tuple[Floats, float]:
    """The paper does not say how it tunes ridge; generalised cross-validation is our choice."""
    left, singular, right = np.linalg.svd(vectors, full_matrices=False)
    explained = right @ response
    penalties = singular[0] ** 2 * np.logspace(2, -6, 81)
    kept = singular**2 / (singular**2 + penalties[:, None])
    rss = np.sum((response - (kept * explained) @ right) ** 2, axis=1)
    penalty = penalties[np.argmin(rss / (df - kept.sum(axis=1)) ** 2)]
    return left @ (singular / (singular**2 + penalty) * explained), float(penalty)
