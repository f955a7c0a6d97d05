"""The loops over vectors that other kernels share. They compile far faster than NumPy's own."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.jit import kernel


@kernel
def dot(a: Floats, b: Floats) -> float:
    """The dot product over the length of ``a``."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def dot_in_own_precision(a: Floats, b: Floats) -> float:
    """The dot product in the arrays' own type, which for float32 is twice as fast."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total  # type: ignore[return-value]


@kernel
def subtract(target: Floats, factor: float, source: Floats) -> None:
    """Take a multiple of ``source`` from ``target``, in place."""
    for i in range(len(target)):
        target[i] -= factor * source[i]


@kernel
def subtract_from_first(count: int, target: Floats, factor: float, source: Floats) -> None:
    """``subtract`` for the first ``count`` values of arrays that have room for more."""
    for i in range(count):
        target[i] -= factor * source[i]


@kernel
def enlarged(matrix: Floats, n_rows: int, n_columns: int) -> Floats:
    """A matrix of zeros with ``matrix`` in its first corner."""
    larger = np.zeros((n_rows, n_columns), matrix.dtype)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            larger[i, j] = matrix[i, j]
    return larger
