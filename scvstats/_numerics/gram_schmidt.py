"""Gram-Schmidt orthogonalisation that stores no residual matrix."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.blocks import blocks
from scvstats._numerics.stacked import Stacked
from scvstats._numerics.tolerances import EXHAUSTED, TINY

_BATCH = 64  # Vectors.
_MOST_BY_SVD = 200  # Vectors. It is the surest way, but takes four times as long.
_CLEAR = 1e-4  # A square that is left of a unit vector, and that rounding has hardly touched.


class GramSchmidt:
    """What is left of some unit vectors, and of the response, as vectors are absorbed.

    ``left`` is each vector's residual sum of squares, which is one minus its R² on those
    absorbed, and ``inner`` is its residual's dot product with the response. ``overlaps`` has their
    dot products with each direction absorbed.
    """

    def __init__(self, vectors: Floats | Stacked, response: Floats) -> None:
        self.vectors = vectors if isinstance(vectors, Stacked) else Stacked(vectors)
        self.residual = response.copy()
        # Rounding leaves 1, or 0 for a vector of zeros.
        self.left = self.vectors.each(_squares).round()
        self.inner = self.vectors.products(response)
        self.overlaps: list[Floats] = []
        self._basis: Floats = np.empty((0, len(response)))

    @property
    def rss(self) -> float:
        """The response's residual sum of squares."""
        return float(self.residual @ self.residual)

    @property
    def leverages(self) -> Floats:
        """The diagonal of the hat matrix of the vectors absorbed."""
        return np.asarray(np.einsum("kj,kj->j", self._basis, self._basis))

    def gains(self) -> Floats:
        """The drop in RSS that absorbing each vector would bring."""
        usable = self.left > EXHAUSTED
        return np.where(usable, self.inner**2 / np.where(usable, self.left, 1), 0)

    def orthogonalise(self, vectors: Floats) -> Floats:
        """What is left of a vector, or of each row of a matrix."""
        return _left_by(self._basis, vectors)

    def absorb(self, vectors: Floats) -> None:
        """Project one unit vector, or several in turn, out of the others and of the response."""
        before = len(self._basis)
        self._basis = extended(self._basis, np.atleast_2d(vectors), EXHAUSTED / 10).basis
        directions = self._basis[before:]
        for direction, overlaps in zip(directions, self.vectors.products(directions), strict=True):
            explained = direction @ self.residual
            self.overlaps.append(overlaps)
            self.left -= overlaps**2
            self.inner -= overlaps * explained
            self.residual -= explained * direction


class Extension(NamedTuple):
    """An orthonormal ``basis``, and which of the vectors offered ``added`` a row to it."""

    basis: Floats
    added: list[int]


def extended(basis: Floats, vectors: Floats, least: float) -> Extension:
    """The basis with a row for each vector in turn of which a square above ``least`` is left.

    Many vectors are taken in batches, so that matrix products do nearly all of the work.
    """
    size, added = len(basis), []
    rows = np.empty((size + len(vectors), vectors.shape[1]))
    rows[:size] = basis
    for part in blocks(len(vectors), 1, _BATCH):
        first = size
        batch = _left_by(rows[:first], vectors[part])
        for number, vector in enumerate(batch, part.start):
            direction = _left_by(rows[first:size], vector)
            if direction @ direction < _CLEAR:  # So little is left that earlier errors count.
                direction = _left_by(rows[:size], direction)
            if (square := direction @ direction) > least:
                rows[size], size = direction / np.sqrt(square), size + 1
                added.append(number)
    return Extension(rows[:size], added)


def _left_by(basis: Floats, vectors: Floats) -> Floats:
    if len(basis) == 0:
        return vectors
    left = vectors - (vectors @ basis.T) @ basis
    # Where most has cancelled, a second pass removes the first's error (Daniel et al. 1976).
    if np.any(2 * _squares(left) < _squares(vectors)):
        left -= (left @ basis.T) @ basis
    return np.asarray(left)


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", vectors, vectors))


def beyond(basis: Floats, vector: Floats) -> Floats:
    """What an orthonormal basis leaves of a vector."""
    return np.asarray(vector - basis @ vector @ basis)


def residuals_on(variables: Floats, values: Floats, weights: Floats) -> Floats:
    """What a weighted regression on some variables and a constant leaves of the values."""
    roots = np.sqrt(weights)
    basis = orthonormal(unit_vectors(np.vstack([np.ones(len(values)), variables]) * roots))
    return np.asarray(beyond(basis, values * roots) / roots)


def unit_vectors(vectors: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays as it is."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), TINY))


def independent(vectors: Floats) -> list[int]:
    """The unit vectors that the earlier ones do not span."""
    if len(vectors) > _BATCH and _clear_factor(vectors) is not None:
        return list(range(len(vectors)))
    return extended(vectors[:0], vectors, EXHAUSTED).added


def slopes_on(vectors: Floats, response: Floats) -> Floats:
    """The least-squares coefficients of some unit vectors."""
    from scipy.linalg import cho_solve

    if len(vectors) <= _MOST_BY_SVD or (factor := _clear_factor(vectors)) is None:
        return np.linalg.lstsq(vectors.T, response, rcond=None)[0]
    slopes = np.zeros(len(vectors))
    for _ in range(2):  # The second step wins back the digits that the dot products lose.
        slopes += cho_solve((factor, False), vectors @ (response - slopes @ vectors))
    return slopes


def inverse_triangle(vectors: Floats) -> Floats:
    """R⁻¹ of independent vectors V' = QR. Row j points along what the others leave of vector j."""
    from scipy.linalg.lapack import dtrtri

    if len(vectors) > _MOST_BY_SVD:
        lengths = np.sqrt(_squares(vectors))[:, None]
        if (factor := _clear_factor(vectors / lengths)) is not None:
            return np.asarray(dtrtri(factor)[0] / lengths)
    return np.linalg.inv(np.linalg.qr(vectors.T, mode="r"))


def _clear_factor(vectors: Floats) -> Floats | None:
    """Cholesky's factor of their dot products, if each vector is clearly apart from the earlier.

    Its pivots are the lengths that Gram-Schmidt would leave, at a sixth of the cost.
    """
    from scipy.linalg.lapack import dpotrf

    if len(vectors) > vectors.shape[1]:
        return None
    factor, failure = dpotrf(vectors @ vectors.T)
    return np.asarray(factor) if not failure and factor.diagonal().min() ** 2 > _CLEAR else None


def orthonormal(vectors: Floats) -> Floats:
    """A basis of what some vectors, none longer than 1, span beyond rounding."""
    if len(vectors) == 0:
        return vectors
    if len(vectors) == 1:
        square = vectors[0] @ vectors[0]
        return vectors / np.sqrt(square) if square > EXHAUSTED else vectors[:0]
    if len(vectors) > _MOST_BY_SVD:
        return extended(vectors[:0], vectors, EXHAUSTED).basis
    _, singular, basis = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(basis[singular**2 > EXHAUSTED])
