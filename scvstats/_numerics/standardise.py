"""Centred, unit-length variables: the geometry in which a dot product is a correlation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.tolerances import ROUNDING

_CHUNK_CELLS = 200_000  # Stays in the cache, and a tall table is never copied whole.


@dataclass(frozen=True, eq=False)
class Standardised:
    """The predictors that vary, one per row of ``columns``, and the response.

    For a tall table the vectors have at most p + 1 coordinates instead of n, with the same dot
    products, so nothing downstream depends on the number of rows except through ``n``. With weights
    that is Kish's effective number, to which they are scaled to sum.
    """

    n: float
    columns: Floats
    response: Floats
    positions: Ints
    means: Floats
    lengths: Floats
    response_mean: float
    response_length: float

    def only(self, local: Ints) -> "Standardised":
        """Some of the predictors, by their place in ``columns``."""
        if len(local) == len(self.columns):
            return self
        names = "columns", "positions", "means", "lengths"
        return replace(self, **{name: getattr(self, name)[local] for name in names})

    def padded(self, p: int) -> "Standardised":
        """With a vector of zeros for each of p columns that is constant."""
        if len(self.columns) == p:
            return self
        columns, means, lengths = np.zeros((p, self.columns.shape[1])), np.zeros(p), np.ones(p)
        columns[self.positions], means[self.positions], lengths[self.positions] = (
            self.columns,
            self.means,
            self.lengths,
        )
        return replace(self, columns=columns, positions=np.arange(p), means=means, lengths=lengths)

    @property
    def is_degenerate(self) -> bool:
        """Whether the response, or every predictor, is constant."""
        return self.response_length == 0 or len(self.columns) == 0

    @cached_property
    def coarse(self) -> Floats:
        """``columns`` in single precision, for quick screening."""
        return self.columns.astype(np.float32)


def standardise(
    x: Floats,
    y: Floats,
    rows: Ints | None = None,
    centre: bool = True,
    weights: Floats | None = None,
    reduce: bool = True,
) -> Standardised:
    """Standardise the given rows (default: all), leaving out columns that are constant there.

    ``weights`` are those rows', and sum to what the rows are worth.
    Without ``centre`` the means are taken to be zero, as a model with no intercept needs. Without
    ``reduce`` there is always a coordinate for each row, times the root of its weight.
    """
    count, p = len(y) if rows is None else len(rows), x.shape[1]
    n = count if weights is None else float(weights.sum())
    if reduce and count > 2 * (p + 1):
        vectors, means, lengths = _reduce(x, y, rows, count, centre, weights)
    else:
        vectors = next(_chunks(x, y, rows, count, size=count))
        means = _centre(vectors, weights) if centre else np.zeros(p + 1)
        if weights is not None:
            vectors *= np.sqrt(weights)
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        vectors /= np.where(lengths > 0, lengths, 1)[:, None]
    if rows is not None:
        lengths[lengths <= ROUNDING * np.abs(means) * np.sqrt(n) / 10] = 0
    positions = np.flatnonzero(lengths[:p])
    return Standardised(
        n=n,
        columns=vectors[:p] if len(positions) == p else vectors[positions],
        response=vectors[p],
        positions=positions,
        means=means[positions],
        lengths=lengths[positions],
        response_mean=float(means[p]),
        response_length=float(lengths[p]),
    )


def _chunks(x: Floats, y: Floats, rows: Ints | None, n: int, size: int) -> Iterator[Floats]:
    """Fresh copies of [x, y] transposed, ``size`` rows at a time."""
    for start in range(0, n, size):
        part = slice(start, start + size)
        chunk = np.empty((x.shape[1] + 1, min(size, n - start)))
        if rows is None:
            chunk[:-1], chunk[-1] = x[part].T, y[part]
        else:
            x.T.take(rows[part], axis=1, out=chunk[:-1], mode="clip")
            chunk[-1] = y[rows[part]]
        yield chunk


def _centre(vectors: Floats, weights: Floats | None = None) -> Floats:
    """Centre in place and return the means. Two steps leave a constant at exactly zero."""
    first = vectors[:, 0].copy()
    vectors -= first[:, None]
    rest: Floats = vectors.mean(axis=1) if weights is None else vectors @ weights / weights.sum()
    vectors -= rest[:, None]
    return first + rest


def _reduce(
    x: Floats, y: Floats, rows: Ints | None, n: int, centre: bool, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """A square root of the correlation matrix of [x, y], with the means and lengths."""
    width = x.shape[1] + 1
    size = max(_CHUNK_CELLS // width, 512)
    # Sums about a point near the mean need one pass and lose no digits to a large offset.
    origin = _centre(next(_chunks(x, y, rows, n, size))) * centre
    products, sums = np.zeros((width, width)), np.zeros(width)
    roots = np.ones(n) if weights is None else np.sqrt(weights)
    for start, chunk in zip(range(0, n, size), _chunks(x, y, rows, n, size), strict=True):
        chunk -= origin[:, None]
        if weights is not None:
            chunk *= roots[start : start + size]
        products += chunk @ chunk.T
        sums += chunk @ roots[start : start + size]
    shifts = sums * centre / (roots @ roots)
    products -= np.outer(sums, shifts)
    lengths = np.sqrt(products.diagonal().clip(0))
    divisors = np.where(lengths > 0, lengths, 1)
    return square_root(products / np.outer(divisors, divisors)), origin + shifts, lengths


def square_root(correlations: Floats) -> Floats:
    from scipy.linalg.lapack import dpstrf

    factor, pivots, rank, _ = dpstrf(correlations, lower=True, tol=1e-15)
    vectors = np.empty((len(correlations), rank))
    vectors[pivots - 1] = np.tril(factor)[:, :rank]
    return vectors
