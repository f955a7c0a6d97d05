"""Gram-Schmidt orthogonalisation that stores no residual matrix."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.tolerances import EXHAUSTED, TINY


class GramSchmidt:
    """What is left of some unit vectors, and of the response, as vectors are absorbed.

    ``left`` is each vector's residual sum of squares, which is one minus its R² on those
    absorbed, and ``inner`` is its residual's dot product with the response. ``overlaps`` has their
    dot products with each direction absorbed.
    """

    def __init__(self, vectors: Floats, response: Floats) -> None:
        self.vectors = vectors
        self.residual = response.copy()
        self.left = np.einsum("ij,ij->i", vectors, vectors).round()  # 0 for a vector of zeros.
        self.inner = vectors @ response
        self.overlaps: list[Floats] = []
        self._basis = np.empty((0, len(response)))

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
        for _ in range(2):  # The second pass removes the rounding error of the first.
            vectors = vectors - (vectors @ self._basis.T) @ self._basis
        return vectors

    def absorb(self, vectors: Floats) -> None:
        """Project one unit vector, or several in turn, out of the others and of the response."""
        before = len(self._basis)
        for each in np.atleast_2d(vectors):
            direction = self.orthogonalise(each)
            if (square := direction @ direction) > EXHAUSTED / 10:
                self._basis = np.vstack([self._basis, direction / np.sqrt(square)])
        directions = self._basis[before:]
        for direction, overlaps in zip(directions, directions @ self.vectors.T, strict=True):
            explained = direction @ self.residual
            self.overlaps.append(overlaps)
            self.left -= overlaps**2
            self.inner -= overlaps * explained
            self.residual -= explained * direction

    def absorb_all(self) -> list[int]:
        """Absorb each vector that the earlier ones do not span, and list those."""
        absorbed = []
        for index in range(len(self.vectors)):
            if self.left[index] > EXHAUSTED:
                self.absorb(self.vectors[index])
                absorbed.append(index)
        return absorbed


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
    return GramSchmidt(vectors, np.zeros(vectors.shape[1])).absorb_all()


def orthonormal(vectors: Floats) -> Floats:
    """A basis of what some vectors, none longer than 1, span beyond rounding."""
    if len(vectors) == 0:
        return vectors
    if len(vectors) == 1:
        square = vectors[0] @ vectors[0]
        return vectors / np.sqrt(square) if square > EXHAUSTED else vectors[:0]
    _, singular, basis = np.linalg.svd(vectors, full_matrices=False)
    return np.asarray(basis[singular**2 > EXHAUSTED])
