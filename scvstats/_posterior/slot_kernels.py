"""The state of a chain: which terms are in, and what each other term would add to them.

In the notation of ``sampler``, let M = D'WD + I/τ, and let S be the terms that are in. With γ
integrated out, all that matters of a further term j is what S leaves of it,

    d = M_jj - M_jS M_SS⁻¹ M_Sj,    u = (D'Wy)_j - M_jS M_SS⁻¹ (D'Wy)_S,

since it multiplies the likelihood by exp(u² / 2σ²d) / sqrt(τd). Putting a term in or taking one out
changes every d and u by a step of rank one (Goodnight 1979), which costs O(|S| N) for N terms.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel
from scvstats._numerics.vector_kernels import dot, subtract

EMPTY = -1


class Products(NamedTuple):
    """D, and with a row for each λ: w, each term's D'WD and D'Wy, and y'Wy.

    Whole rows of D'WD are computed when first needed. ``rows`` holds some, and ``keys`` says which.
    """

    terms: Floats
    weights: Floats
    squares: Floats
    scores: Floats
    totals: Floats
    rows: Floats
    keys: Ints


class Slots(NamedTuple):
    """Each slot is ``EMPTY`` or has one of the ``members`` of S.

    By slot, ``covariance`` is M_SS⁻¹, ``means`` is γ's conditional mean, and ``regressions`` is
    M_SS⁻¹ M_Sj for every term j. By term, ``left`` is d and ``scores`` is u.
    """

    members: Ints
    covariance: Floats
    means: Floats
    regressions: Floats
    left: Floats
    scores: Floats


@kernel
def gram_row(products: Products, penalty: int, term: int) -> Floats:
    """One row of D'WD, at the λ with this place on the grid."""
    key = penalty * len(products.terms) + term
    place = key % len(products.keys)
    row: Floats = products.rows[place]
    if products.keys[place] != key:
        products.keys[place] = key
        weighted = np.empty(products.terms.shape[1])
        for i in range(len(weighted)):
            weighted[i] = products.weights[penalty, i] * products.terms[term, i]
        for j in range(len(row)):
            row[j] = dot(weighted, products.terms[j])
    return row


@kernel
def put_in(slots: Slots, slot: int, term: int, gram: Floats, slab: float) -> None:
    """Fill an empty slot with a term, whose row of D'WD is ``gram``."""
    members, covariance, new = slots.members, slots.covariance, slots.regressions[slot]
    left = max(slots.left[term], 1 / slab)  # It is never less, but for rounding.
    mean = slots.scores[term] / left
    for j in range(len(new)):
        new[j] = gram[j]
    for a in range(len(members)):
        if members[a] != EMPTY:
            subtract(new, gram[members[a]], slots.regressions[a])
    for j in range(len(new)):
        slots.scores[j] -= new[j] * mean
        slots.left[j] -= new[j] * new[j] / left
        new[j] /= left
    for a in range(len(members)):
        if members[a] != EMPTY:
            covariance[a, slot] = covariance[slot, a] = -slots.regressions[a, term] / left
    for a in range(len(members)):
        if members[a] != EMPTY:
            overlap = slots.regressions[a, term]
            subtract(slots.regressions[a], overlap, new)
            subtract(covariance[a], overlap, covariance[slot])
            slots.means[a] -= overlap * mean
    members[slot], covariance[slot, slot], slots.means[slot] = term, 1 / left, mean


@kernel
def take_out(slots: Slots, slot: int) -> None:
    """Empty a slot."""
    members, covariance, old = slots.members, slots.covariance, slots.regressions[slot]
    variance, mean = covariance[slot, slot], slots.means[slot]
    members[slot] = EMPTY
    for j in range(len(old)):
        slots.scores[j] += old[j] * mean / variance
        slots.left[j] += old[j] * old[j] / variance
    for a in range(len(members)):
        if members[a] != EMPTY:
            overlap = covariance[a, slot] / variance
            subtract(slots.regressions[a], overlap, old)
            subtract(covariance[a], overlap, covariance[slot])
            slots.means[a] -= overlap * mean
    for a in range(len(members)):
        covariance[a, slot] = covariance[slot, a] = 0
    slots.means[slot] = 0


@kernel
def rebuild(slots: Slots, products: Products, penalty: int, slab: float) -> None:
    """Put the members in afresh at some λ and τ, which also clears any rounding error."""
    members = slots.members.copy()
    for a in range(len(members)):
        slots.members[a], slots.means[a] = EMPTY, 0
        for b in range(len(members)):
            slots.covariance[a, b] = 0
    for j in range(len(slots.left)):
        slots.left[j] = products.squares[penalty, j] + 1 / slab
        slots.scores[j] = products.scores[penalty, j]
    for a in range(len(members)):
        if members[a] != EMPTY:
            put_in(slots, a, members[a], gram_row(products, penalty, members[a]), slab)


@kernel
def draw_effects(slots: Slots, spread: float, normals: Floats, gamma: Floats) -> None:
    """Draw ``gamma`` by slot, given σ as ``spread``, through a Cholesky factor."""
    filled, k = np.empty(len(gamma), np.int64), 0
    for a in range(len(gamma)):
        gamma[a], filled[k] = 0, a
        k += slots.members[a] != EMPTY
    factor = np.empty((k, k))
    for a in range(k):
        for b in range(a + 1):
            rest = slots.covariance[filled[a], filled[b]] - dot(factor[b, :b], factor[a])
            if b == a:
                factor[a, a] = np.sqrt(max(rest, 0.0))
            else:
                factor[a, b] = rest / factor[b, b] if factor[b, b] > 0 else 0.0
        gamma[filled[a]] = slots.means[filled[a]] + spread * dot(factor[a, : a + 1], normals)
