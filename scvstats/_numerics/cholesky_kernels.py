"""Normal equations, solved by a Cholesky factor that gains and loses one column at a time."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel, kernel_as_written
from scvstats._numerics.tolerances import EXHAUSTED


class Factor(NamedTuple):
    """The lower triangle L, such that LL' holds the products of the first ``size[0]`` ``members``.

    The diagonal of the ``triangle`` holds reciprocals. By column, ``squares`` has the product with
    itself that each member came with, and 0 for any other.
    """

    triangle: Floats
    members: Ints
    squares: Floats
    size: Ints


@kernel
def empty_factor(width: int) -> Factor:
    """Room for the factor of so many columns."""
    triangle, members = np.empty((width, width)), np.empty(width, np.int64)
    return Factor(triangle, members, np.zeros(width), np.zeros(1, np.int64))


@kernel
def append(factor: Factor, j: int, products: Floats, square: float) -> None:
    """Add column j, given its ``products`` with all the columns, unless the members span it."""
    triangle, members, size = factor.triangle, factor.members, factor.size[0]
    pivot = square
    for i in range(size):
        total = np.float64(products[members[i]])
        for k in range(i):
            total -= triangle[i, k] * triangle[size, k]
        triangle[size, i] = total * triangle[i, i]
        pivot -= triangle[size, i] ** 2
    if pivot > EXHAUSTED * square:
        triangle[size, size] = 1 / np.sqrt(pivot)
        members[size], factor.squares[j], factor.size[0] = j, square, size + 1


@kernel
def truncate(factor: Factor, size: int) -> None:
    """Keep only the first members."""
    for j in factor.members[size : factor.size[0]]:
        factor.squares[j] = 0.0
    factor.size[0] = size


@kernel_as_written
def remove(factor: Factor, place: int) -> None:
    """Take out the member at one place. Givens rotations make the later rows a triangle again."""
    triangle, members, size = factor.triangle, factor.members, factor.size[0] - 1
    factor.squares[members[place]], factor.size[0] = 0.0, size
    cosines, sines = np.empty(size), np.empty(size)
    for i in range(place, size):
        for k in range(place):
            triangle[i, k] = triangle[i + 1, k]
        carried = triangle[i + 1, place]
        for k in range(place, i):
            following = triangle[i + 1, k + 1]
            triangle[i, k] = cosines[k] * carried + sines[k] * following
            carried = cosines[k] * following - sines[k] * carried
        last = 1 / triangle[i + 1, i + 1]
        triangle[i, i] = 1 / np.sqrt(carried * carried + last * last)
        cosines[i], sines[i] = carried * triangle[i, i], last * triangle[i, i]
        members[i] = members[i + 1]


@kernel
def solve_members(factor: Factor, relevance: Floats, coefficients: Floats) -> None:
    """Write the members' ``coefficients``. These and ``relevance`` go by column."""
    triangle, members, size = factor.triangle, factor.members, factor.size[0]
    rest = np.empty(size)
    for i in range(size):
        total = relevance[members[i]]
        for k in range(i):
            total -= triangle[i, k] * rest[k]
        rest[i] = total * triangle[i, i]
    for i in range(size - 1, -1, -1):
        coefficients[members[i]] = found = rest[i] * triangle[i, i]
        for k in range(i):
            rest[k] -= found * triangle[i, k]


@kernel
def solve_supports(gram: Floats, relevance: Floats, supports: Mask, priority: Ints) -> Floats:
    """Solve ``gram @ b = relevance`` on each row of ``supports``.

    A column that the others span gets 0. Neighbouring supports share most columns, so the factor
    keeps its leading rows and appends the rest in order of ``priority``.
    """
    coefficients, factor = np.zeros(supports.shape), empty_factor(len(gram))
    for s in range(len(supports)):
        kept = 0
        while kept < factor.size[0] and supports[s, factor.members[kept]]:
            kept += 1
        truncate(factor, kept)
        for j in priority:
            if supports[s, j] and factor.squares[j] == 0:
                append(factor, j, gram[j], gram[j, j])
        solve_members(factor, relevance, coefficients[s])
    return coefficients
