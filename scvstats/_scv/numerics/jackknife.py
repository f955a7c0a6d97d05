"""Whether a least-squares term is supported by more than a row or two.

One outlying row can earn a term its place. The jackknife's standard error (HC3) shows that, since
it leaves each row out in turn. A term whose t² is then low is fitted again without its two most
influential rows, and is fragile if its drop in deviance no longer pays its price. This is ours.
"""

from collections.abc import Iterator

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._families.linearised import Linearised
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.gram_schmidt import inverse_triangle
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import FULL_LEVERAGE, ROUNDING, TINY
from scvstats._sample.sample import Sample

_LEAST_STRENGTH = 2  # The t² at which a term begins to improve predictions.
_FEW = 2  # Rows that can hide each other's influence.


def fragile_term(
    sample: Sample, model: TermModel, vectors: Floats, open_to_doubt: Mask, price: float
) -> int | None:
    """The weakest term whose evidence is gone without its most influential rows, if there is one.

    ``vectors`` have the same dot products as the model's terms. ``price`` is the evidence needed.
    """
    strengths = jackknife_tvalues(sample, model, vectors) ** 2
    doubtful = np.flatnonzero(open_to_doubt & (strengths < _LEAST_STRENGTH))
    if len(doubtful) == 0:
        return None
    linear = sample.linearised(sample.shift)
    z = np.vstack([linear.constant, linear.embed(model.values(sample.x).T)]).T
    z, y = z / np.linalg.norm(z, axis=0), linear.resid
    q, r = np.linalg.qr(z)
    errors = _left_out_errors(y - q @ (y @ q), np.einsum("ij,ij->i", q, q), np.linalg.norm(y))
    for term in doubtful[strengths[doubtful].argsort()]:
        influence = np.abs(q @ np.linalg.inv(r)[term + 1] * errors)
        rest = np.argsort(-influence, kind="stable")[_FEW:]
        if _drop_in_deviance(z[rest], y[rest], term + 1) < price:
            return int(term)
    return None


def _drop_in_deviance(z: Floats, y: Floats, column: int) -> float:
    """The drop from adding one column of z to the others: -df ln(1 - partial R²)."""
    others, pair = np.delete(z, column, axis=1), np.column_stack([z[:, column], y])
    own, resid = (pair - others @ np.linalg.lstsq(others, pair, rcond=1e-7)[0]).T
    rsquared = (own @ resid) ** 2 / ((own @ own + ROUNDING) * (resid @ resid) + TINY)
    return float(-(len(z) - z.shape[1]) * np.log1p(-min(rsquared, np.nextafter(1, 0))))


def jackknife_tvalues(sample: Sample, model: TermModel, vectors: Floats) -> Floats:
    """Each effect over its standard error from leaving out each row in turn (HC3)."""
    linear = sample.linearised(sample.shift + model.level)
    inverse, constant = inverse_triangle(vectors), linear.constant
    effects = model.effects.squeeze(axis=1)
    length, variances = np.linalg.norm(linear.resid), np.zeros(len(inverse))
    for part, terms in _weighted_terms(sample, model, linear):
        orthonormal = terms @ inverse
        leverages = constant[part] ** 2 + np.einsum("ij,ij->i", orthonormal, orthonormal)
        errors = _left_out_errors(linear.resid[part] - terms @ effects, leverages, length)
        variances += errors**2 @ (orthonormal @ inverse.T) ** 2
    return np.asarray(effects / np.sqrt(variances + TINY))


def _weighted_terms(
    sample: Sample, model: TermModel, linear: Linearised
) -> Iterator[tuple[slice, Floats]]:
    """The terms in the problem's coordinates, some rows at a time. Whitening needs all at once."""
    if sample.correlation > 0:
        yield slice(None), linear.embed(model.values(sample.x).T).T
        return
    for part in blocks(len(sample.y), len(model.columns), 2 * IN_CACHE):
        yield part, model.values(sample.x[part]) * linear.roots[part, None]


def _left_out_errors(resid: Floats, leverages: Floats, length: float | np.floating) -> Floats:
    """The others cannot predict a row that has a term to itself, so assume the worst there."""
    return np.where(
        leverages < 1 - FULL_LEVERAGE, resid / (1 - leverages).clip(FULL_LEVERAGE), length
    )
