"""Normal equations, solved by a Cholesky factor that grows by one column at a time."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._numerics.vector_kernels import dot, subtract_from_first


@kernel
def solve_supports(gram: Floats, relevance: Floats, supports: Mask, priority: Ints) -> Floats:
    """Solve ``gram @ b = relevance`` on each row of ``supports``.

    A column that the others span gets 0. Neighbouring supports share most columns, so the factor
    keeps its leading rows and appends the rest in order of ``priority``.
    """
    width = len(gram)
    coefficients = np.zeros(supports.shape)
    factor, solved = np.empty((width, width)), np.empty(width)
    members, is_member, size = np.empty(width, np.int64), np.zeros(width, np.bool_), 0
    for s in range(len(supports)):
        kept = 0
        while kept < size and supports[s, members[kept]]:
            kept += 1
        for j in members[kept:size]:
            is_member[j] = False
        size = kept
        for j in priority:
            if supports[s, j] and not is_member[j]:
                row = factor[size]
                for i in range(size):
                    total = gram[j, members[i]]
                    for k in range(i):
                        total -= factor[i, k] * row[k]
                    row[i] = total * factor[i, i]
                pivot = gram[j, j] - dot(row[:size], row)
                if pivot > EXHAUSTED * gram[j, j]:
                    row[size] = 1 / np.sqrt(pivot)  # The diagonal holds reciprocals.
                    solved[size] = (relevance[j] - dot(row[:size], solved)) * row[size]
                    members[size], is_member[j] = j, True
                    size += 1
        rest = solved[:size].copy()
        for i in range(size - 1, -1, -1):
            coefficients[s, members[i]] = rest[i] * factor[i, i]
            subtract_from_first(i, rest, rest[i] * factor[i, i], factor[i])
    return coefficients
