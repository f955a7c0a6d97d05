"""Whether a least-squares term is supported by more than a row or two."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.terms import TermModel

_CHUNK = 10_000  # Rows at a time, so that a tall table is not copied.


def jackknife_tvalues(
    model: TermModel, terms: Floats, x: Floats, y: Floats, rows: Ints | None
) -> Floats:
    """Each effect over its standard error from leaving out each row in turn (HC3).

    ``model`` is the least-squares fit to those rows. The columns of ``terms`` have the same dot
    products as its terms have there.
    """
    rows = np.arange(len(y)) if rows is None else rows
    inverse = np.linalg.inv(np.linalg.qr(terms, mode="r"))
    length, variances = np.linalg.norm(y[rows] - model.level), np.zeros(len(inverse))
    for start in range(0, len(rows), _CHUNK):
        part = rows[start : start + _CHUNK]
        scores = (x.T[np.ix_(model.columns, part)].T - model.means) @ model.loadings
        orthonormal = scores @ inverse
        freedom = 1 - 1 / len(rows) - np.einsum("ij,ij->i", orthonormal, orthonormal)
        resid = y[part] - model.level - scores @ model.effects
        # The others cannot predict a row that has a term to itself, so assume the worst.
        errors = np.where(freedom > 1e-6, resid / freedom.clip(1e-6), length)
        variances += errors**2 @ (orthonormal @ inverse.T) ** 2
    return np.asarray(model.effects / np.sqrt(variances + 1e-300))
