"""Whether a least-squares term is supported by more than a row or two."""

from collections.abc import Iterator

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._families.linearised import Linearised
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._sample.sample import Sample

_CHUNK = 10_000  # Rows at a time, so that a tall table is not copied.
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
        others, pair = (
            np.delete(z[rest], term + 1, axis=1),
            np.column_stack([z[rest, term + 1], y[rest]]),
        )
        own, resid = (pair - others @ np.linalg.lstsq(others, pair, rcond=1e-7)[0]).T
        share = (own @ resid) ** 2 / ((own @ own + 1e-14) * (resid @ resid) + TINY)
        if -(len(rest) - z.shape[1]) * np.log1p(-min(share, 1 - 1e-16)) < price:
            return int(term)
    return None


def jackknife_tvalues(sample: Sample, model: TermModel, vectors: Floats) -> Floats:
    """Each effect over its standard error from leaving out each row in turn (HC3)."""
    linear = sample.linearised(sample.shift + model.level)
    inverse, constant = np.linalg.inv(np.linalg.qr(vectors.T, mode="r")), linear.constant
    effects = model.effects.squeeze(axis=1)
    length, variances = np.linalg.norm(linear.resid), np.zeros(len(inverse))
    for part, scores in _weighted_scores(sample, model, linear):
        orthonormal = scores @ inverse
        leverages = constant[part] ** 2 + np.einsum("ij,ij->i", orthonormal, orthonormal)
        errors = _left_out_errors(linear.resid[part] - scores @ effects, leverages, length)
        variances += errors**2 @ (orthonormal @ inverse.T) ** 2
    return np.asarray(effects / np.sqrt(variances + TINY))


def _weighted_scores(
    sample: Sample, model: TermModel, linear: Linearised
) -> Iterator[tuple[slice, Floats]]:
    """The terms in the problem's coordinates, some rows at a time. Whitening needs all at once."""
    if sample.correlation > 0:
        yield slice(None), linear.embed(model.values(sample.x).T).T
        return
    for start in range(0, len(sample.y), _CHUNK):
        part = slice(start, start + _CHUNK)
        yield part, model.values(sample.x[part]) * linear.roots[part, None]


def _left_out_errors(resid: Floats, leverages: Floats, length: float | np.floating) -> Floats:
    """The others cannot predict a row that has a term to itself, so assume the worst there."""
    return np.where(leverages < 1 - 1e-6, resid / (1 - leverages).clip(1e-6), length)
