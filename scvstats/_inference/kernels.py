"""The loops of double selection. A model is the first k rows of an orthonormal ``basis``."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import EXHAUSTED, TIE, TINY
from scvstats._numerics.vector_kernels import dot, subtract

NOTHING_NEW = 1e-12  # Of a unit vector's square: no more than two passes of rounding leave.
_NO_FREEDOM = 1e-8  # A row whose leverage is this near 1 has a residual of only rounding error.
_SOLVED = 1e-20  # Of the first squared misfit, at which conjugate gradients stop.
_FLAT = 1e-9  # An eigenvalue of I - H that is 0 but for rounding.


class Rule(NamedTuple):
    """Up to ``most`` controls are added, each lowering a deviance of n rows by ``price``.

    The response has this ``variance``, which is 0 if it has to be estimated.
    """

    n: float
    price: float
    variance: float
    most: int


@kernel
def extend(basis: Floats, k: int, vectors: Floats, lengths: Floats) -> int:
    """Add what is new in each vector, and return the new k. ``lengths`` gets how much that was."""
    for position in range(len(vectors)):
        row = basis[k]
        row[:] = 0.0
        subtract(row, -1.0, vectors[position])
        for _ in range(2):
            for b in range(k):
                subtract(row, dot(basis[b], row), basis[b])
            square = dot(row, row)
            if square > 0.1:  # Then one pass has lost no digit that matters.
                break
        is_new = square > NOTHING_NEW and k < len(basis) - 1
        lengths[position] = np.sqrt(square) * is_new
        if is_new:
            for i in range(len(row)):
                row[i] /= lengths[position]
            k += 1
    return k


@kernel
def add_confounders(
    basis: Floats,
    n_base: int,
    k: int,
    target: Floats,
    response: Floats,
    vectors: Floats,
    pool: Ints,
    beyond_base: Floats,
    rule: Rule,
) -> int:
    """Add the vectors of ``pool`` that go with the target or the response, the closest first.

    ``response`` is already free of the first ``n_base`` rows. ``beyond_base`` remembers the square
    of what those leave of each vector, and is negative until that is known. Returns the new k.
    """
    z, e = target.copy(), response.copy()  # What the controls leave of the target and of y.
    for b in range(k):
        subtract(z, dot(basis[b], z), basis[b])
    for b in range(n_base, k):
        subtract(e, dot(basis[b], e), basis[b])

    # For each candidate: the square of what the controls leave, and its products with z and e.
    left, with_z, with_e = np.zeros(len(pool)), np.zeros(len(pool)), np.zeros(len(pool))
    for c, j in enumerate(pool):
        if beyond_base[j] < 0:
            beyond_base[j] = dot(vectors[j], vectors[j])
            for b in range(n_base):
                beyond_base[j] -= dot(vectors[j], basis[b]) ** 2
        left[c], with_z[c], with_e[c] = beyond_base[j], dot(vectors[j], z), dot(vectors[j], e)
        for b in range(n_base, k):
            left[c] -= dot(vectors[j], basis[b]) ** 2

    length = np.empty(1)
    for _ in range(rule.most):
        df, of_z = max(rule.n - k, TIE), dot(z, z)
        if of_z < NOTHING_NEW:
            break
        of_e = dot(e, e) + TINY if rule.variance == 0 else rule.variance * df
        # A partial R² lowers the deviance by -df ln(1 - R²), so the price is an R² to beat.
        best, needed = -1, 1 - np.exp(-rule.price / df)
        for c in range(len(pool)):
            if left[c] >= EXHAUSTED:
                rsquared = max(with_e[c] ** 2 / left[c] / of_e, with_z[c] ** 2 / left[c] / of_z)
                if rsquared > needed:
                    best, needed = c, rsquared
        if best < 0:
            break
        left[best] = 0.0
        if extend(basis, k, vectors[pool[best] : pool[best] + 1], length) > k:
            along_z, along_e = dot(basis[k], z), dot(basis[k], e)
            subtract(z, along_z, basis[k])
            subtract(e, along_e, basis[k])
            for c, j in enumerate(pool):
                overlap = dot(vectors[j], basis[k])
                left[c] -= overlap * overlap
                with_z[c] -= overlap * along_z
                with_e[c] -= overlap * along_e
            k += 1
    return k


@kernel
def hc2_residuals(
    basis: Floats, n_base: int, k: int, resid: Floats, leverages: Floats, out: Floats
) -> None:
    """Write e / sqrt(1 - h), given the ``resid`` and ``leverages`` of the first ``n_base`` rows.

    A row that has a term to itself has no residual, and takes the SD of the others.
    """
    freedom = np.empty(len(out))
    for i in range(len(out)):
        out[i], freedom[i] = resid[i], 1 - leverages[i]
    for b in range(n_base, k):
        along = dot(basis[b], out)
        for i in range(len(out)):
            out[i] -= along * basis[b, i]
            freedom[i] -= basis[b, i] * basis[b, i]
    pooled = np.sqrt(dot(out, out) / max(len(out) - k, 1))
    for i in range(len(out)):
        out[i] = out[i] / np.sqrt(freedom[i]) if freedom[i] > _NO_FREEDOM else pooled


@kernel
def subject_residuals(basis: Floats, k: int, resid: Floats, order: Ints, bounds: Ints) -> Floats:
    """What the other subjects fail to predict of each: (I - H)⁻¹e, by conjugate gradients."""
    out = np.empty(len(resid))
    for g in range(len(bounds) - 1):
        rows = order[bounds[g] : bounds[g + 1]]
        own, misfit = np.empty((k, len(rows))), np.empty(len(rows))
        for i, row in enumerate(rows):
            misfit[i] = resid[row]
            for b in range(k):
                own[b, i] = basis[b, row]
        solution, direction = np.zeros(len(rows)), misfit.copy()
        square = first = dot(misfit, misfit)
        for _ in range(min(k, len(rows)) + 2):
            image = direction.copy()
            for b in range(k):
                subtract(image, dot(own[b], direction), own[b])
            bend = dot(direction, image)
            # A direction that only this subject informs has no residual, and is left at that.
            if square <= _SOLVED * first or bend <= _FLAT * dot(direction, direction):
                break
            subtract(solution, -square / bend, direction)
            subtract(misfit, square / bend, image)
            before, square = square, dot(misfit, misfit)
            for i in range(len(rows)):
                direction[i] = misfit[i] + square / before * direction[i]
        for i, row in enumerate(rows):
            out[row] = solution[i]
    return out
