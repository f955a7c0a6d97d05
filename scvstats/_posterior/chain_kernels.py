"""The sweeps of one chain, in the notation of ``sampler`` and ``slot_kernels``.

A sweep draws each slot in turn from all that it could hold, so a term can give way to a near-copy
in one step. With L slots, of which k others are filled, term j has the weight

    exp(u² / 2σ²d) / sqrt(τd) × (m + 1) / (N - m - 1 + β),

and emptiness has L - k, which undoes the ways of placing terms in slots. Components are one kind of
term and variables another. Of j's kind there are N, and m are in. Their rate of inclusion is
Beta(1, β), and has been integrated out.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel
from scvstats._numerics.vector_kernels import dot, subtract
from scvstats._posterior.slot_kernels import (
    EMPTY,
    Products,
    Slots,
    draw_effects,
    gram_row,
    put_in,
    rebuild,
    take_out,
)

_REBUILD_EVERY = 5  # Sweeps. A new λ or τ costs as much as several of them.
_NEGLIGIBLE = -100.0  # The logarithm of a weight beside the largest.


class Conditions(NamedTuple):
    """What a chain takes as given besides the ``Products``.

    ``against`` is N + β for the first ``n_components`` terms and for the rest. ``is_open``,
    ``components`` and ``overlap`` are the prior's. ``penalty_logs`` has each λ's log prior plus its
    Σ ln w / 2. ``variance`` is σ², or 0 if that is to be drawn, with ``df`` degrees of freedom.
    """

    response: Floats
    outside: float
    df: float
    variance: float
    is_open: Floats
    n_components: int
    components: Ints
    overlap: float
    against: Floats
    penalty_logs: Floats
    slabs: Floats


class Randoms(NamedTuple):
    """A row for each sweep. ``uniforms`` and ``normals`` go by slot, and ``tuners`` by grid."""

    uniforms: Floats
    normals: Floats
    tuners: Floats
    chi_squares: Floats


class Trace(NamedTuple):
    """A row for each sweep: by slot the ``members``, a draw of γ, and its conditional mean.

    ``penalties`` are places on λ's grid, and ``slabs`` and ``variances`` are τ and σ².
    """

    members: Ints
    gamma: Floats
    means: Floats
    penalties: Ints
    slabs: Floats
    variances: Floats


@kernel
def run_chain(
    products: Products,
    given: Conditions,
    slots: Slots,
    penalty: int,
    slab: float,
    randoms: Randoms,
    trace: Trace,
    chances: Floats,
    first: int,
    end: int,
) -> tuple[int, float]:
    """Fill some rows of the ``trace``, from these slots, λ's place and τ. Returns the last two.

    Each term's chance of each slot is added to ``chances``.
    """
    weights = np.empty(len(chances))
    if first == 0:
        rebuild(slots, products, penalty, slab)
    for sweep in range(first, end):
        variance = given.variance
        if variance == 0:
            variance = _misfit(products, given, slots, penalty) / randoms.chi_squares[sweep]
        uniforms, gamma = randoms.uniforms[sweep], trace.gamma[sweep]
        _draw_slots(products, given, slots, penalty, slab, variance, uniforms, weights, chances)
        draw_effects(slots, np.sqrt(variance), randoms.normals[sweep], gamma)
        for a in range(len(gamma)):
            trace.members[sweep, a], trace.means[sweep, a] = slots.members[a], slots.means[a]
        trace.penalties[sweep], trace.slabs[sweep], trace.variances[sweep] = penalty, slab, variance
        if sweep % _REBUILD_EVERY == 0:
            tuners = randoms.tuners[sweep]
            penalty = _draw_penalty(products, given, slots.members, gamma, slab, tuners[0])
            slab = _draw_slab(products, given, slots.members, gamma, penalty, tuners[1])
            rebuild(slots, products, penalty, slab)
    return penalty, slab


@kernel
def redraw_effects(products: Products, slots: Slots, normals: Floats, trace: Trace) -> None:
    """Draw γ again for the members, τ and σ² in each row of the ``trace``, with no background."""
    for row in range(len(trace.members)):
        for a in range(len(slots.members)):
            slots.members[a] = trace.members[row, a]
        rebuild(slots, products, 0, trace.slabs[row])
        draw_effects(slots, np.sqrt(trace.variances[row]), normals[row], trace.gamma[row])
        for a in range(len(slots.members)):
            trace.means[row, a] = slots.means[a]


@kernel
def _misfit(products: Products, given: Conditions, slots: Slots, penalty: int) -> float:
    """The weighted sum of squares that the members leave, with γ integrated out."""
    total = products.totals[penalty]
    for a in range(len(slots.members)):
        if slots.members[a] != EMPTY:
            total -= slots.means[a] * products.scores[penalty, slots.members[a]]
    return given.outside + max(total, 0.0)


@kernel
def _draw_slots(
    products: Products,
    given: Conditions,
    slots: Slots,
    penalty: int,
    slab: float,
    variance: float,
    uniforms: Floats,
    weights: Floats,
    chances: Floats,
) -> None:
    """One sweep. Empty slots all have the same choice until some slot changes."""
    members, for_empty, k = slots.members, np.empty(len(weights)), 0
    for slot in range(len(members)):
        k += members[slot] != EMPTY
    is_stale, nothing, total = True, 0.0, 0.0
    for slot in range(len(members)):
        old, new = members[slot], EMPTY
        if old == EMPTY:
            if is_stale:
                nothing, total = _weigh(given, slots, slot, k, slab, variance, for_empty)
                subtract(chances, -1 / total, for_empty)
                is_stale = False
            new = _pick(for_empty, uniforms[slot] * total - nothing)
        else:
            own_nothing, own_total = _weigh(given, slots, slot, k - 1, slab, variance, weights)
            subtract(chances, -1 / own_total, weights)
            # Staying is the likeliest outcome, and taking it first spares the search.
            point = uniforms[slot] * own_total - weights[old]
            weights[old] = 0
            new = old if point < 0 else _pick(weights, point - own_nothing)
        if new != old:
            if old != EMPTY:
                take_out(slots, slot)
            if new != EMPTY:
                put_in(slots, slot, new, gram_row(products, penalty, new), slab)
            is_stale, k = True, k + (new != EMPTY) - (old != EMPTY)


@kernel
def _weigh(
    given: Conditions,
    slots: Slots,
    slot: int,
    k: int,
    slab: float,
    variance: float,
    weights: Floats,
) -> tuple[float, float]:
    """Set each term's weight for a slot, given the k others. Returns emptiness's, and the sum."""
    members, own, roots = slots.members, slots.regressions[slot], np.empty(len(weights))
    precision = 0.0 if members[slot] == EMPTY else 1 / slots.covariance[slot, slot]
    shift, least, scale = slots.means[slot] * precision, 1 / slab, 0.5 / variance
    for j in range(len(weights)):
        roots[j] = 1 / np.sqrt(max(slots.left[j] + own[j] * own[j] * precision, least))
        weights[j] = scale * ((slots.scores[j] + own[j] * shift) * roots[j]) ** 2
    whole = 0
    for a in range(len(members)):
        if a != slot and members[a] != EMPTY:
            whole += members[a] < given.n_components
            _discourage_overlaps(given, members[a], roots)
            roots[members[a]] = weights[members[a]] = 0
    largest, total = 0.0, 0.0
    for j in range(len(weights)):
        if weights[j] > largest:
            largest = weights[j]
    of_component = (whole + 1) / max(given.against[0] - whole - 1, 1)
    of_variable = (k - whole + 1) / max(given.against[1] - (k - whole) - 1, 1)
    for j in range(len(weights)):
        odds = given.is_open[j] * (of_component if j < given.n_components else of_variable)
        weights[j] = odds * roots[j] * _exp(max(weights[j] - largest, _NEGLIGIBLE))
        total += weights[j]
    nothing = (len(members) - k) * np.sqrt(slab) * np.exp(-largest)
    return nothing, total + nothing


@kernel
def _discourage_overlaps(given: Conditions, term: int, factors: Floats) -> None:
    """Lower the factor of this term's component or, if it is one, those of its members."""
    component = given.components[term]
    if component == term:
        for j in range(len(factors)):
            if given.components[j] == term:
                factors[j] *= given.overlap
    elif component >= 0:
        factors[component] *= given.overlap


@kernel
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0, to six digits above -25. Unlike the library's, a loop of it vectorises."""
    x /= 256
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    for _ in range(8):
        power *= power
    return power


@kernel
def _pick(weights: Floats, point: float) -> int:
    """The term at this point of the weights laid end to end; ``EMPTY`` outside them."""
    if point >= 0:
        for j in range(len(weights)):
            point -= weights[j]
            if point < 0:
                return j
    return EMPTY


@kernel
def _draw_penalty(
    products: Products, given: Conditions, members: Ints, gamma: Floats, slab: float, uniform: float
) -> int:
    """λ's place on its grid, given γ and τ."""
    squares, k = _squared_residuals(products, given, members, gamma)
    logs, rest = np.empty(len(given.penalty_logs)), given.outside + dot(gamma, gamma) / slab
    for g in range(len(logs)):
        deviance = _deviance(given, rest + dot(squares, products.weights[g]), k)
        logs[g] = given.penalty_logs[g] - deviance / 2
    return _pick_by_logs(logs, uniform)


@kernel
def _draw_slab(
    products: Products,
    given: Conditions,
    members: Ints,
    gamma: Floats,
    penalty: int,
    uniform: float,
) -> float:
    """τ, given γ and λ. Its prior on the grid is 1 / sqrt(τ), like the tail of a Cauchy SD's."""
    squares, k = _squared_residuals(products, given, members, gamma)
    logs, rest = np.empty(len(given.slabs)), given.outside + dot(squares, products.weights[penalty])
    for g in range(len(logs)):
        deviance = _deviance(given, rest + dot(gamma, gamma) / given.slabs[g], k)
        logs[g] = -((k + 1) * np.log(given.slabs[g]) + deviance) / 2
    return float(given.slabs[_pick_by_logs(logs, uniform)])


@kernel
def _squared_residuals(
    products: Products, given: Conditions, members: Ints, gamma: Floats
) -> tuple[Floats, int]:
    """The square of each coordinate of y - Dγ, and the number of terms that are in."""
    resid, k = given.response.copy(), 0
    for a in range(len(members)):
        if members[a] != EMPTY:
            subtract(resid, gamma[a], products.terms[members[a]])
            k += 1
    for i in range(len(resid)):
        resid[i] *= resid[i]
    return resid, k


@kernel
def _deviance(given: Conditions, sum_of_squares: float, k: int) -> float:
    """Of the rows and k effects together. An unknown σ² is integrated out."""
    if given.variance > 0:
        return sum_of_squares / given.variance
    return float((given.df + k) * np.log(sum_of_squares))


@kernel
def _pick_by_logs(logs: Floats, uniform: float) -> int:
    largest, total = -np.inf, 0.0
    for g in range(len(logs)):
        largest = max(largest, logs[g])
    for g in range(len(logs)):
        logs[g] = np.exp(logs[g] - largest)
        total += logs[g]
    return max(_pick(logs, uniform * total), 0)
