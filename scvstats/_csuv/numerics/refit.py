"""The unpenalised fit of some chosen columns."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.term_model import TermModel
from scvstats._paths.fitting import Fitter


def refit(fitter: Fitter, columns: Ints, terms: Ints) -> tuple[TermModel, float]:
    """The model, and its ridge penalty on the scale of RSS / n (0 if it needs none).

    ``terms`` numbers the term of every design column.
    """
    sample, data = fitter.sample, fitter.data
    columns = columns[np.isin(columns, data.positions)]
    local = data.positions.searchsorted(columns)
    if fitter.interpolates(len(columns)):
        df = len(sample.y) - sample.intercept
        beta, ridge = _ridge_by_gcv(data.columns[local], data.response, df)
        slopes, level = beta * data.response_length / data.lengths[local], data.response_mean
        model = TermModel.on_columns(columns, data.means[local], slopes[:, None], np.array([level]))
        return model, ridge
    # When all levels of a factor are selected, the first becomes the reference.
    priority = np.lexsort((-columns, terms[columns], ~np.isin(columns, sample.kept)))
    support = np.zeros((1, len(columns)), dtype=bool)
    support[0, priority[independent(data.columns[local[priority]])]] = True
    return fitter.refit(columns, support, priority).model(0), 0.0


def _ridge_by_gcv(vectors: Floats, response: Floats, df: int) -> tuple[Floats, float]:
    """The paper does not say how it tunes ridge; generalised cross-validation is our choice."""
    left, singular, right = np.linalg.svd(vectors, full_matrices=False)
    explained = right @ response
    penalties = singular[0] ** 2 * np.logspace(2, -6, 81)
    kept = singular**2 / (singular**2 + penalties[:, None])
    rss = np.sum((response - (kept * explained) @ right) ** 2, axis=1)
    penalty = penalties[np.argmin(rss / (df - kept.sum(axis=1)) ** 2)]
    return left @ (singular / (singular**2 + penalty) * explained), float(penalty)
