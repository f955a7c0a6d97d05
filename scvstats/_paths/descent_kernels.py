"""Coordinate descent on a penalised quadratic (Friedman, Hastie & Tibshirani 2010).

Both path solvers come down to this: minimise b'Gb / 2 - c'b + Σ P(|b_g|), where P is the elastic
net's, MCP's or SCAD's penalty on the length of each group of coefficients. Descent runs only on
the columns that have ever been non-zero, and each of their coefficients has a slot.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.cholesky_kernels import Factor, append, remove, solve_members, truncate
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import TINY
from scvstats._numerics.vector_kernels import dot, subtract_from_first, subtract_rows

CONVEX, MCP, SCAD = 0, 1, 2

_SLOW, _SLOW_LASSO = 30, 20  # Sweeps. Those that need more are crawling.
_SETTLING = 2  # Sweeps, which find most of the coefficients that come and go.
_SLIDE = 1e-9  # With more coefficients than rows, this ridge lets a leap follow the flat direction.
_COARSE_SLIDE = 1e-5  # Rounding makes a float32 G indefinite, which frequent leaps would chase.
_LEAST_PRECISION = 1e-10  # Steps that are any shorter are rounding error.


class Course(NamedTuple):
    """The decreasing ``lambdas`` of a path, its ``kind`` of penalty, and when to stop.

    ``shape`` is the l1 ratio of a convex penalty, and otherwise its concavity. The path ends at a
    model past ``max_size`` and, if it ``stops_early``, once the fit no longer improves. The lasso
    may leap early, since its factor serves the later λ too.
    """

    lambdas: Floats
    kind: int
    shape: float
    tol: float
    max_sweeps: int
    stops_early: bool
    max_size: int
    leaps_early: bool


class Quadratic(NamedTuple):
    """G, and by slot the coefficients ``beta`` and the ``gradient`` c - Gb.

    Group g has the slots ``edges[g] : edges[g + 1]``. Its λ is multiplied by ``weights[g]``, and
    under a concave penalty its length by ``rescales[g]``. The ``factor`` is that of the last leap.
    """

    gram: Floats
    edges: Ints
    beta: Floats
    gradient: Floats
    weights: Floats
    rescales: Floats
    factor: Factor


@kernel
def shrunk(
    pull: float, bend: float, rescale: float, penalty: float, kind: int, shape: float
) -> float:
    """The t >= 0 at which bend * t + P'(rescale * t) = pull. ``shape`` is l1 ratio or concavity."""
    if kind == CONVEX:
        return max(pull - penalty * shape, 0.0) / (bend + penalty * (1 - shape))
    if pull <= penalty:
        return 0.0
    if rescale * pull > shape * penalty * bend:
        return pull / bend
    if kind == MCP:
        return (pull - penalty) / (bend - rescale / shape)
    if rescale * (pull - penalty) <= penalty * bend:
        return (pull - penalty) / bend
    return (pull - shape * penalty / (shape - 1)) / (bend - rescale / (shape - 1))


@kernel
def _slope(size: float, penalty: float, kind: int, shape: float) -> float:
    """The derivative of P at ``size``."""
    if kind == CONVEX:
        return penalty * (shape + (1 - shape) * size)
    if kind == MCP:
        return max(penalty - size / shape, 0.0)
    return min(penalty, max(shape * penalty - size, 0.0) / (shape - 1))


@kernel
def _leap(quadratic: Quadratic, n_groups: int, course: Course, penalty: float) -> None:
    """Newton steps on the non-zero coefficients, where collinearity makes sweeps crawl.

    While no sign changes, a concave penalty lies below its tangent, and a group's length below a
    parabola, so each step lowers the objective. A step stops at the first single coefficient to
    reach zero, and the next goes on without it.
    """
    gram, edges, beta, gradient, weights, rescales, factor = quadratic
    count, kind, shape = edges[n_groups], course.kind, course.shape
    slide = _COARSE_SLIDE if course.leaps_early and gram.itemsize == 4 else _SLIDE
    diagonal, pull = np.empty(count), np.empty(count)
    for _ in range(count):
        for g in range(n_groups):
            own, level = beta[edges[g] : edges[g + 1]], penalty * weights[g]
            size = np.sqrt(dot(own, own))
            penalised = size if kind == CONVEX else rescales[g] * size
            rate = _slope(penalised, level, kind, shape) / (size + TINY)
            bend = rate if len(own) > 1 else level * (1 - shape) * (kind == CONVEX)
            for slot in range(edges[g], edges[g + 1]):
                diagonal[slot] = (gram[slot, slot] * (1 + slide) + bend) * (size > 0)
                pull[slot] = gradient[slot] - rate * beta[slot]
        _update(factor, gram, diagonal)
        step = np.zeros(count)
        solve_members(factor, pull, step)
        length, blocked = 1.0, -1
        for g in range(n_groups):
            slot, is_single = edges[g], edges[g + 1] == edges[g] + 1
            if is_single and weights[g] > 0 and beta[slot] * (beta[slot] + length * step[slot]) < 0:
                length, blocked = -beta[slot] / step[slot], slot
        for slot in range(count):
            step[slot] = -beta[slot] if slot == blocked else length * step[slot]
            beta[slot] += step[slot]
        subtract_rows(gradient[:count], step, gram, np.arange(count))
        if blocked < 0:
            return


@kernel
def _update(factor: Factor, gram: Floats, diagonal: Floats) -> None:
    """Make the factor that of ``gram`` with this ``diagonal``, on the slots where that is not 0.

    Along a lasso's path only a few slots come and go. Where a member's diagonal has changed, so
    has the penalty's curvature or the whole Hessian, and the factor is made again.
    """
    for j in factor.members[: factor.size[0]]:
        if diagonal[j] != 0 and diagonal[j] != factor.squares[j]:
            truncate(factor, 0)
            break
    for place in range(factor.size[0] - 1, -1, -1):
        if diagonal[factor.members[place]] == 0:
            remove(factor, place)
    for j in range(len(diagonal)):
        if diagonal[j] != 0 and factor.squares[j] == 0:
            append(factor, j, gram[j], diagonal[j])


@kernel
def descend(
    quadratic: Quadratic, order: Ints, course: Course, penalty: float, tol: float, max_sweeps: int
) -> int:
    """Sweep the groups in ``order`` until none moves by ``tol``. Returns the sweeps left, or -1."""
    gram, edges, rescales, kind = quadratic.gram, quadratic.edges, quadratic.rescales, course.kind
    count, bends = edges[len(order)], np.empty(len(order))
    for g in order:
        bends[g] = TINY if kind == CONVEX else max(rescales[g], TINY)
        for a in range(edges[g], edges[g + 1]):  # No eigenvalue is above the largest row sum.
            total = 0.0
            for b in range(edges[g], edges[g + 1]):
                total += abs(gram[a, b])
            bends[g] = max(bends[g], total)
    is_early = course.leaps_early and count == len(order)
    for sweep in range(max_sweeps):
        if count == len(order):
            largest = _sweep_singles(quadratic, order, bends, penalty, kind, course.shape)
        else:
            largest = _sweep_groups(quadratic, order, bends, penalty, kind, course.shape)
        if largest < tol * tol:
            return max_sweeps - sweep - 1
        if (sweep + 1) % _sweeps_per_leap(quadratic.factor.size[0], count, is_early) == 0:
            _leap(quadratic, len(order), course, penalty)
    return -1


@kernel
def _sweeps_per_leap(n_factored: int, count: int, is_early: bool) -> int:
    """After how many sweeps a leap is likely to pay. With a factor at hand it costs only a few."""
    if not is_early:
        return _SLOW + count // 2
    return _SETTLING if n_factored > 0 else _SLOW_LASSO + count // 20


@kernel
def _sweep_groups(
    quadratic: Quadratic, order: Ints, bends: Floats, penalty: float, kind: int, shape: float
) -> float:
    """Move each group in turn. Returns the largest square of a move, times its curvature."""
    gram, edges, beta, gradient, weights, rescales, _ = quadratic
    count, largest = edges[len(order)], 0.0
    pulls = np.empty(count)
    for g in order:
        square = 0.0
        for slot in range(edges[g], edges[g + 1]):
            pulls[slot] = bends[g] * beta[slot] + gradient[slot]
            square += pulls[slot] ** 2
        pull = np.sqrt(square)
        size = shrunk(pull, bends[g], rescales[g], penalty * weights[g], kind, shape)
        for slot in range(edges[g], edges[g + 1]):
            new = pulls[slot] / pull * size if size > 0 else 0.0
            if new != beta[slot]:
                subtract_from_first(count, gradient, new - beta[slot], gram[slot])
                largest = max(largest, bends[g] * (new - beta[slot]) ** 2)
                beta[slot] = new
    return largest


@kernel
def _sweep_singles(
    quadratic: Quadratic, order: Ints, bends: Floats, penalty: float, kind: int, shape: float
) -> float:
    """The same where every group is one slot.

    Four moves are made before the whole gradient is told of them, which spares it three passes.
    """
    gram, _, beta, gradient, weights, rescales, _ = quadratic
    count, largest = len(order), 0.0
    a = b = c = d = n_waiting = 0
    by_a = by_b = by_c = by_d = 0.0
    for place, j in enumerate(order):
        waiting = by_a * gram[a, j] + by_b * gram[b, j] + by_c * gram[c, j]
        pull = bends[j] * beta[j] + gradient[j] - waiting
        size = shrunk(abs(pull), bends[j], rescales[j], penalty * weights[j], kind, shape)
        new = np.copysign(size, pull) if size > 0 else 0.0
        if new != beta[j]:
            a, b, c, d, n_waiting = j, a, b, c, n_waiting + 1
            by_a, by_b, by_c, by_d = new - beta[j], by_a, by_b, by_c
            largest, beta[j] = max(largest, bends[j] * by_a**2), new
        if n_waiting == 4 or place == count - 1:
            for i in range(count):
                gradient[i] -= (
                    by_a * gram[a, i] + by_b * gram[b, i] + by_c * gram[c, i] + by_d * gram[d, i]
                )
            by_a = by_b = by_c = by_d = 0.0
            n_waiting = 0
    return largest


@kernel
def precision_at(penalty: float, tol: float) -> float:
    """A fixed tolerance would swamp a tiny penalty, and collinear columns would stop far short."""
    return min(tol, max(0.01 * penalty, _LEAST_PRECISION))


@kernel
def is_spent(unexplained: Floats, k: int) -> bool:
    """Whether a path ends at its k-th fit by glmnet's rule, given the shares of deviance left."""
    gain = unexplained[k - 1] - unexplained[k]
    return bool(k >= 4 and (unexplained[k] < 1e-3 or gain < 1e-5 * (1 - unexplained[k])))
