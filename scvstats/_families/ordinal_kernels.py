"""The proportional-odds likelihood, with its thresholds at their best for the linear predictor.

A row lies between the thresholds l and u with the chance F(u - η) - F(l - η), where F is the
logistic function. That factors as

    F(u - η) × F(η - l) × (1 - exp(l - u)),

so a row is two logistic observations, and the last factor only keeps the thresholds apart. Their
Hessian is then tridiagonal, and Newton's method finds them with no further exponential of η.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import (
    ABOVE,
    BELOW,
    CURVATURE,
    LINKS,
    ODDS,
    PIVOTS,
    THRESHOLDS,
    KernelRows,
)
from scvstats._numerics.jit import kernel, kernel_as_written

_LARGEST_LOG = 300.0  # Of η or a threshold, so that the odds of their difference stay finite.
_LEAST_PRODUCT = 1e-30  # Times the least chance, it is still a double.
_MOST_STEPS = 100  # Three or four are usual.
_SETTLED = 1e-20  # The gain of one more step, over the rows' weight.
_LEAST_PIVOT = 1e-14  # Of the rows' weight. Between separated levels a threshold has no curvature.
_LOGISTIC_VARIANCE = np.pi**2 / 3


@kernel
def ordinal_derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, and write the ``score`` and ``state``, whose thresholds are the start.

    ABOVE and BELOW are left with each row's curvature at the thresholds on either side of it.
    """
    order, bounds, n_cuts = rows.order, rows.bounds, len(rows.bounds) - 2
    weights, totals, odds = np.empty(len(eta)), np.zeros(n_cuts + 1), state[ODDS]
    for level in range(n_cuts + 1):
        for place in range(bounds[level], bounds[level + 1]):
            weights[place] = rows.weights[order[place]]
            odds[place] = _exp(eta[order[place]])
            totals[level] += weights[place]
    cuts = state[THRESHOLDS, :n_cuts]
    if not state[PIVOTS, 0] > 0:
        _guess_thresholds(eta, totals, cuts)
    _find_thresholds(rows, weights, totals, state)

    loss, product, shared_weight = 0.0, 1.0, weights[0]
    for level in range(n_cuts + 1):
        upper = _exp(-cuts[level]) if level < n_cuts else 0.0
        lower = _exp(-cuts[level - 1]) if level > 0 else 0.0
        if 0 < level < n_cuts:
            loss -= totals[level] * np.log(-np.expm1(cuts[level - 1] - cuts[level]))
        for place in range(bounds[level], bounds[level + 1]):
            i, weight = order[place], weights[place]
            within, beyond = _chances(odds[place] * upper)
            short, reached = _chances(odds[place] * lower) if level > 0 else (0.0, 1.0)
            if weight != shared_weight or product < _LEAST_PRODUCT:  # Equal weights share a log.
                loss, product, shared_weight = loss - shared_weight * np.log(product), 1.0, weight
            product *= within * reached
            score[i] = weight * (short - beyond)
            state[ABOVE, place] = weight * within * beyond
            state[BELOW, place] = weight * short * reached
            state[CURVATURE, i] = state[ABOVE, place] + state[BELOW, place]
    return float(2 * (loss - shared_weight * np.log(product)))


@kernel
def ordinal_times_hessian(rows: KernelRows, state: Floats, vector: Floats, out: Floats) -> None:
    """Write the Hessian times ``vector``, with the thresholds following as they must."""
    order, bounds = rows.order, rows.bounds
    shifts = np.zeros(len(bounds))  # The first and last stand for the thresholds at infinity.
    for level in range(len(bounds) - 1):
        below = above = 0.0
        for place in range(bounds[level], bounds[level + 1]):
            below += state[BELOW, place] * vector[order[place]]
            above += state[ABOVE, place] * vector[order[place]]
        shifts[level] += below
        shifts[level + 1] += above
    _solve(state, shifts[1:-1])
    for level in range(len(bounds) - 1):
        for place in range(bounds[level], bounds[level + 1]):
            i = order[place]
            out[i] = state[BELOW, place] * (vector[i] - shifts[level])
            out[i] += state[ABOVE, place] * (vector[i] - shifts[level + 1])


@kernel
def _guess_thresholds(eta: Floats, totals: Floats, cuts: Floats) -> None:
    """The levels' cumulative log odds, spread as if η were normal."""
    stretch = np.sqrt(1 + min(eta.var(), _LARGEST_LOG) / _LOGISTIC_VARIANCE)
    for k in range(len(cuts)):
        cuts[k] = stretch * np.log(totals[: k + 1].sum() / totals[k + 1 :].sum())


@kernel
def _find_thresholds(rows: KernelRows, weights: Floats, totals: Floats, state: Floats) -> None:
    """Newton's method, which leaves the Hessian as L D L' in PIVOTS and LINKS.

    A logistic curvature changes by at most e^m over a step of m, so a step cut to ln(1 + m) always
    gains (Sun & Tran-Dinh 2019), and no loss need be computed. No gap shrinks by more than half.
    """
    bounds, n_cuts, whole = rows.bounds, len(totals) - 1, totals.sum()
    cuts, odds, pivots = state[THRESHOLDS], state[ODDS], state[PIVOTS]
    gradient, step = np.empty(n_cuts), np.empty(n_cuts)
    for _ in range(_MOST_STEPS):
        passed_push = passed_curvature = 0.0
        for k in range(n_cuts):
            factor, slope, curvature = _exp(-cuts[k]), -passed_push, passed_curvature
            for level in (k, k + 1):
                own = slice(bounds[level], bounds[level + 1])
                within, beyond, products = _sum_chances(odds[own], weights[own], factor)
                slope, curvature = slope + (beyond if level == k else -within), curvature + products
            curvature += _LEAST_PIVOT * whole
            # The next level pushes its two thresholds apart, like a spring between them.
            ratio = 1 / np.expm1(cuts[k + 1] - cuts[k]) if k + 1 < n_cuts else 0.0
            push, stiffness = totals[k + 1] * ratio, totals[k + 1] * ratio * (1 + ratio)
            gradient[k] = step[k] = slope - push
            pivots[k] = curvature + stiffness
            state[LINKS, k] = stiffness / pivots[k]
            passed_push, passed_curvature = -push, curvature * state[LINKS, k]
        _solve(state, step)
        gain = longest = shrinkage = 0.0
        for k in range(n_cuts):
            gain, longest = gain + step[k] * gradient[k], max(longest, abs(step[k]))
            if k > 0:
                shrinkage = max(shrinkage, (step[k - 1] - step[k]) / (cuts[k] - cuts[k - 1]))
        if not gain > _SETTLED * whole:
            break
        length = np.log1p(longest) / longest
        length /= max(2 * length * shrinkage, 1.0)
        for k in range(n_cuts):
            cuts[k] += length * step[k]


@kernel
def _sum_chances(odds: Floats, weights: Floats, factor: float) -> tuple[float, float, float]:
    """The weighted sums of the chances against and for, and of their products."""
    against = beyond = products = 0.0
    for i in range(len(odds)):
        first, second = _chances(odds[i] * factor)
        against, beyond = against + weights[i] * first, beyond + weights[i] * second
        products += weights[i] * first * second
    return against, beyond, products


@kernel
def _solve(state: Floats, vector: Floats) -> None:
    """Multiply by the inverse of the thresholds' Hessian, in place."""
    for k in range(1, len(vector)):
        vector[k] += state[LINKS, k - 1] * vector[k - 1]
    following = 0.0
    for k in range(len(vector) - 1, -1, -1):
        vector[k] = following = vector[k] / state[PIVOTS, k] + state[LINKS, k] * following


@kernel
def _exp(value: float) -> float:
    return float(np.exp(min(max(value, -_LARGEST_LOG), _LARGEST_LOG)))


@kernel_as_written
def _chances(odds: float) -> tuple[float, float]:
    """The chances against and for, each to its own precision."""
    against = 1 / (1 + odds)
    return against, odds * against
