"""Centred, unit-length variables: the geometry in which a dot product is a correlation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.tolerances import ROUNDING

_LEAST_ROWS = 512  # In a block of a tall table. With fewer, the matrix products are slow.
_LEAST_LEFT = 0.1  # Of a sum of squares. A subtraction that leaves so much loses only one digit.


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
        # Most often the others are a few at either end, and the table then needs no copy.
        is_range = len(local) > 0 and np.all(np.diff(local) == 1)
        places = slice(local[0], local[-1] + 1) if is_range else local
        names = "columns", "positions", "means", "lengths"
        return replace(self, **{name: getattr(self, name)[places] for name in names})

    def padded(self, p: int) -> "Standardised":
        """The data with a vector of zeros for each of the p columns that is constant."""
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
    if reduce and is_tall(count, p):
        vectors, means, lengths = _reduce(x, y, rows, count, centre, weights)
    else:
        vectors, means, lengths = _in_full(x, y, rows, count, centre, weights)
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


def is_tall(n: int, p: int) -> bool:
    """Whether so many rows are worth reducing to a coordinate for each column."""
    return n > 2 * (p + 1)


def _in_full(
    x: Floats, y: Floats, rows: Ints | None, n: int, centre: bool, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """The unit vectors of [x, y] with a coordinate for each row, and the means and lengths."""
    p = x.shape[1]
    vectors, means, lengths = np.empty((p + 1, n)), np.zeros(p + 1), np.empty(p + 1)
    vectors[p] = y if rows is None else y[rows]
    for part in blocks(p + 1, n, IN_CACHE):
        block, of_x = vectors[part], x.T[part]
        if rows is None:
            block[: len(of_x)] = of_x
        else:
            of_x.take(rows, axis=1, out=block[: len(of_x)], mode="clip")
        if centre:
            means[part] = _centre(block, weights)
        if weights is not None:
            block *= np.sqrt(weights)
        lengths[part] = np.sqrt(np.einsum("ij,ij->i", block, block))
        block /= np.where(lengths[part] > 0, lengths[part], 1)[:, None]
    return vectors, means, lengths


def _copy(x: Floats, y: Floats, rows: Ints | None, part: slice) -> Floats:
    """A fresh copy of [x, y] transposed, for a part of the given rows (default: all)."""
    chunk = np.empty((x.shape[1] + 1, part.stop - part.start))
    if rows is None:
        chunk[:-1], chunk[-1] = x[part].T, y[part]
    else:
        x.T.take(rows[part], axis=1, out=chunk[:-1], mode="clip")
        chunk[-1] = y[rows[part]]
    return chunk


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
    parts = blocks(n, width, 2 * IN_CACHE, _LEAST_ROWS)
    # Sums about a point near the mean need one pass and lose no digits to a large offset.
    origin = _centre(_copy(x, y, rows, parts[0])) * centre
    products, sums = np.zeros((width, width)), np.zeros(width)
    roots = np.ones(n) if weights is None else np.sqrt(weights)
    for part in parts:
        chunk = _copy(x, y, rows, part)
        chunk -= origin[:, None]
        if weights is not None:
            chunk *= roots[part]
        products += chunk @ chunk.T
        sums += chunk @ roots[part]
    shifts = sums * centre / (roots @ roots)
    products -= np.outer(sums, shifts)
    vectors, lengths = _directions_and_lengths(products)
    return vectors, origin + shifts, lengths


def _directions_and_lengths(products: Floats) -> tuple[Floats, Floats]:
    """The unit vectors and the lengths of variables that have these dot products."""
    lengths = np.sqrt(products.diagonal().clip(0))
    divisors = np.where(lengths > 0, lengths, 1)
    return square_root(products / np.outer(divisors, divisors)), lengths


def downdated(
    whole: Standardised, x: Floats, y: Floats, rows: Ints, centre: bool
) -> Standardised | None:
    """The reduction of an unweighted table, less some rows. That is quick if they are few.

    It is None if those rows hold nearly all of a variable's spread, as the rest would be rounding.
    """
    if whole.is_degenerate:
        return None
    vectors = np.vstack([whole.columns, whole.response])
    means = np.append(whole.means, whole.response_mean)
    lengths, n = np.append(whole.lengths, whole.response_length), whole.n - len(rows)
    products, shifts = vectors @ vectors.T, np.zeros(len(means))
    for part in blocks(len(rows), len(means), 2 * IN_CACHE, _LEAST_ROWS):
        chunk = _copy(x, y, rows, part)[np.append(whole.positions, -1)]
        chunk = (chunk - means[:, None]) / lengths[:, None]
        products -= chunk @ chunk.T
        shifts -= centre * chunk.sum(axis=1) / n
    products -= n * np.outer(shifts, shifts)
    if products.diagonal().min() < _LEAST_LEFT:
        return None
    vectors, left = _directions_and_lengths(products)
    means, lengths = means + shifts * lengths, lengths * left
    return Standardised(
        n=n,
        columns=vectors[:-1],
        response=vectors[-1],
        positions=whole.positions,
        means=means[:-1],
        lengths=lengths[:-1],
        response_mean=float(means[-1]),
        response_length=float(lengths[-1]),
    )


def square_root(correlations: Floats) -> Floats:
    """Vectors that have these dot products, with as few coordinates as can be."""
    from scipy.linalg.lapack import dpstrf

    factor, pivots, rank, _ = dpstrf(correlations, lower=True, tol=1e-15)
    vectors = np.empty((len(correlations), rank))
    vectors[pivots - 1] = np.tril(factor)[:, :rank]
    return vectors
