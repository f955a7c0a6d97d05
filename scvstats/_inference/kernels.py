"""The loops of double selection. A model is the first k rows of an orthonormal ``basis``."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import TINY
from scvstats._numerics.vector_kernels import dot, subtract

_EXHAUSTED = 1e-12  # Of a unit vector's square: no more than two passes of rounding leave.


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
        is_new = square > _EXHAUSTED and k < len(basis) - 1
        lengths[position] = np.sqrt(square) * is_new
        if is_new:
            for i in range(len(row)):
                row[i] /= lengths[position]
            k += 1
    return k


@kernel
def choose(
    basis: Floats,
    n_base: int,
    k: int,
    target: Floats,
    response: Floats,
    atoms: Floats,
    pool: Ints,
    unspanned: Floats,
    n: float,
    bar: float,
    variance: float,
    most: int,
) -> int:
    """Add the atoms of ``pool`` that go with the target or the response, the closest first.

    ``unspanned`` remembers what the first ``n_base`` rows leave of each atom, or is negative, and
    ``response`` is already free of those rows. Its ``variance`` is 0 if it has to be estimated.
    """
    z, e = target.copy(), response.copy()
    for b in range(k):
        subtract(z, dot(basis[b], z), basis[b])
    for b in range(n_base, k):
        subtract(e, dot(basis[b], e), basis[b])
    left, with_z, with_e, length = (
        np.zeros(len(pool)),
        np.zeros(len(pool)),
        np.zeros(len(pool)),
        np.empty(1),
    )
    for c, j in enumerate(pool):
        if unspanned[j] < 0:
            unspanned[j] = dot(atoms[j], atoms[j])
            for b in range(n_base):
                unspanned[j] -= dot(atoms[j], basis[b]) ** 2
        left[c], with_z[c], with_e[c] = unspanned[j], dot(atoms[j], z), dot(atoms[j], e)
        for b in range(n_base, k):
            left[c] -= dot(atoms[j], basis[b]) ** 2
    for _ in range(most):
        of_z, of_e, best = dot(z, z), dot(e, e) + TINY, -1
        if of_z < _EXHAUSTED:
            break
        needed = 1 - np.exp(-bar / max(n - k, 1e-9))
        for c in range(len(pool)):
            if left[c] < 100 * _EXHAUSTED:
                continue
            share = (
                with_e[c] ** 2 / left[c] / (of_e if variance == 0 else variance * max(n - k, 1e-9))
            )
            share = max(share, with_z[c] ** 2 / left[c] / of_z)
            if share > needed:
                best, needed = c, share
        if best < 0:
            break
        left[best] = 0.0
        if extend(basis, k, atoms[pool[best] : pool[best] + 1], length) > k:
            along_z, along_e = dot(basis[k], z), dot(basis[k], e)
            subtract(z, along_z, basis[k])
            subtract(e, along_e, basis[k])
            for c, j in enumerate(pool):
                overlap = dot(atoms[j], basis[k])
                left[c] -= overlap * overlap
                with_z[c] -= overlap * along_z
                with_e[c] -= overlap * along_e
            k += 1
    return k


@kernel
def residuals(
    basis: Floats, n_base: int, k: int, response: Floats, leverages: Floats, out: Floats
) -> None:
    """HC2's residuals, given the ``response`` and ``leverages`` of the first ``n_base`` rows."""
    freedom = np.empty(len(out))
    for i in range(len(out)):
        out[i], freedom[i] = response[i], 1 - leverages[i]
    for b in range(n_base, k):
        along = dot(basis[b], out)
        for i in range(len(out)):
            out[i] -= along * basis[b, i]
            freedom[i] -= basis[b, i] * basis[b, i]
    pooled = np.sqrt(dot(out, out) / max(len(out) - k, 1))
    for i in range(len(out)):
        out[i] = out[i] / np.sqrt(freedom[i]) if freedom[i] > 1e-8 else pooled


@kernel
def subject_residuals(
    basis: Floats, k: int, resid: Floats, order: Ints, bounds: Ints, out: Floats
) -> None:
    """What the other subjects fail to predict of each: (I - H)⁻¹e, by conjugate gradients."""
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
            if square <= 1e-20 * first or bend <= 1e-9 * dot(direction, direction):
                break
            subtract(solution, -square / bend, direction)
            subtract(misfit, square / bend, image)
            before, square = square, dot(misfit, misfit)
            for i in range(len(rows)):
                direction[i] = misfit[i] + square / before * direction[i]
        for i, row in enumerate(rows):
            out[row] = solution[i]
