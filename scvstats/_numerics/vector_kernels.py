"""The loops over vectors that other kernels share. They compile far faster than NumPy's own."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel, kernel_as_written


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


@kernel_as_written
def subtract_rows(target: Floats, factors: Floats, matrix: Floats, rows: Ints) -> None:
    """Take from ``target`` each of some ``rows`` times its factor, in the target's own precision.

    Four rows at a time need a quarter of the passes over the target.
    """
    places, by, n_waiting = np.zeros(4, np.int64), np.zeros(4, target.dtype), 0
    for k in range(len(factors)):
        if factors[k] != 0:
            places[n_waiting], by[n_waiting] = rows[k], factors[k]
            n_waiting += 1
        if n_waiting == 4 or (n_waiting > 0 and k == len(factors) - 1):
            (a, b, c, d), (by_a, by_b, by_c, by_d) = places, by
            for i in range(len(target)):
                first_two = by_a * matrix[a, i] + by_b * matrix[b, i]
                target[i] -= first_two + by_c * matrix[c, i] + by_d * matrix[d, i]
            by[:], n_waiting = 0, 0


@kernel
def dot_rows(matrix: Floats, vector: Floats, out: Floats) -> None:
    """Write each row's product with a vector, in their own precision, four rows at a time."""
    n_in_fours = len(matrix) // 4 * 4
    for a in range(0, n_in_fours, 4):
        first = second = third = fourth = matrix.dtype.type(0)
        for i in range(len(vector)):
            first += matrix[a, i] * vector[i]
            second += matrix[a + 1, i] * vector[i]
            third += matrix[a + 2, i] * vector[i]
            fourth += matrix[a + 3, i] * vector[i]
        out[a], out[a + 1], out[a + 2], out[a + 3] = first, second, third, fourth
    for a in range(n_in_fours, len(matrix)):
        out[a] = dot_in_own_precision(matrix[a], vector)


@kernel
def enlarged(matrix: Floats, n_rows: int, n_columns: int) -> Floats:
    """A matrix of zeros with ``matrix`` in its first corner."""
    larger = np.zeros((n_rows, n_columns), matrix.dtype)
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            larger[i, j] = matrix[i, j]
    return larger
