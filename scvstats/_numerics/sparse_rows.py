"""A sparse matrix as plain arrays, which an archive can hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Row i has its ``values`` in the ``columns`` from ``edges[i]`` up to ``edges[i + 1]``."""

    edges: Ints
    columns: Ints
    values: Floats
    width: int

    @classmethod
    def of(cls, matrix: Any) -> "SparseRows":
        """The rows of one of SciPy's sparse matrices."""
        matrix = matrix.tocsr()
        return cls(matrix.indptr, matrix.indices, matrix.data, int(matrix.shape[1]))

    def matrix(self) -> Any:
        """The rows as SciPy's matrix."""
        from scipy import sparse

        shape = len(self.edges) - 1, self.width
        return sparse.csr_matrix((self.values, self.columns, self.edges), shape, copy=True)

    def columns_of(self, row: int) -> Ints:
        """Where one row has entries."""
        return self.columns[self.edges[row] : self.edges[row + 1]]


def indicators(labels: Ints, width: int) -> Any:
    """A sparse matrix with a row for each label, which has a 1 in that column."""
    from scipy import sparse

    count = len(labels)
    return sparse.csr_matrix((np.ones(count), labels, np.arange(count + 1)), (count, width))
