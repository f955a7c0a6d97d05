"""A likelihood whose baseline was maximised away, as a least-squares problem.

Let A hold each row's curvature, and U the curvature that it shares with each parameter of the
baseline, whose own Hessian is S. What the baseline leaves of the information in η is

    A - U S⁻¹ U' = √A (I - B B') √A,   where B = A^(-1/2) U S^(-1/2).

So Z = (I - B B')^(1/2) √A X has a coordinate for each row. B has few columns, and that root differs
from the identity only along them. This form is ours.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.linearised import Linearised
from scvstats._numerics.blocks import IN_CACHE, blocks

_ABSORBED = 1e-10  # Of a direction's information. A constant keeps only rounding error.


class Root(NamedTuple):
    """(I - B B')^(1/2) is I - B ``forward`` B', and its inverse is I - B ``backward`` B'.

    The last two are sparse, and B may be.
    """

    shared: Any
    forward: Any
    backward: Any

    @classmethod
    def of(cls, shared: Any, edges: Ints) -> "Root":
        """The root for B, whose runs of columns between the ``edges`` have no row in common."""
        from scipy.sparse import csr_array

        gram, sizes, cells = csr_array(shared.T @ shared), np.diff(edges), []
        for size in np.unique(sizes[sizes > 0]):  # Runs of one size are decomposed together.
            own = edges[:-1][sizes == size, None] + np.arange(size)
            rows, columns = own.repeat(size, axis=1).ravel(), np.tile(own, size).ravel()
            squares, axes = np.linalg.eigh(gram[rows, columns].reshape(-1, size, size))
            left = np.sqrt(np.where(squares < 1 - _ABSORBED, 1 - squares, 0))
            # What the baseline absorbs has no inverse, and is left as it is.
            factors = 1 / (1 + left), -1 / np.where(left > 0, left * (1 + left), np.inf)
            matrices = [(axes * each[:, None]) @ axes.swapaxes(1, 2) for each in factors]
            cells.append([rows, columns, *map(np.ravel, matrices)])
        rows, columns, *values = map(np.concatenate, zip(*cells, strict=True))
        return cls(shared, *(csr_array((each, (rows, columns)), gram.shape) for each in values))

    def times(self, vectors: Floats, middle: Any) -> Floats:
        """Multiply each vector by I - B ``middle`` B', in place."""
        rows = vectors.reshape(-1, vectors.shape[-1])
        for part in blocks(len(rows), rows.shape[1], IN_CACHE):
            rows[part] -= (self.shared @ (middle @ (self.shared.T @ rows[part].T))).T
        return vectors

    def residuals(self, score: Floats, roots: Floats) -> Floats:
        """The e for which Z'e is the score, given √A."""
        return self.times(score * inverse_of(roots), self.backward)


@dataclass(frozen=True, eq=False)
class Profiled(Linearised):
    """``roots`` is √A. The baseline stands for the intercept, so that has no direction."""

    root: Root

    @property
    def constant(self) -> Floats:
        return np.zeros(len(self.roots))

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        embedded = np.subtract(values, values.mean(axis=-1, keepdims=True), order="C")
        embedded *= self.roots
        return self.root.times(embedded, self.root.forward)

    def variables(self, vectors: Floats) -> Floats:
        scaled = self.root.times(np.array(vectors, order="C"), self.root.backward)
        return np.asarray(scaled * inverse_of(self.roots))


def inverse_of(roots: Floats) -> Floats:
    """A row without curvature has no coordinate, and so gets 0."""
    return np.asarray(1 / np.where(roots > 0, roots, np.inf))
