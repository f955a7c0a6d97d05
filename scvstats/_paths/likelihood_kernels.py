"""The path of any penalised likelihood: deviance / 2 + Σ P(|b_g|), by proximal Newton steps.

Each step descends on the quadratic that the gradient and a Hessian make. The gradient is always
exact, so an old Hessian only slows the steps, and it is renewed when that has cost as much as a
new one. Active column a has the slot ``a * width + c`` in linear predictor c.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.kernel_codes import KernelRows
from scvstats._families.kernels import mean_curvatures
from scvstats._families.newton_kernels import (
    MAX_NEWTON,
    Iterate,
    fill_hessian,
    first_iterate,
    take_step,
)
from scvstats._numerics.cholesky_kernels import empty_factor
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.tolerances import TINY
from scvstats._numerics.vector_kernels import dot_in_own_precision, enlarged
from scvstats._paths.descent_kernels import (
    CONVEX,
    Course,
    Quadratic,
    descend,
    is_spent,
    precision_at,
)

_NEAR_PERFECT = 0.6  # Of the deviance. Below it a concave penalty may have no minimum to find.
_LAST_STEP = 4  # Times the tolerance: the step after one this short would be below it.
_OVERSHOOT = 1.7  # Of the curvature met over that expected; at 2 a step gains nothing.
_RENEW = 1 << 30  # So many wasted steps call for a new Hessian at any size.


class Groups(NamedTuple):
    """Group g is ``columns[starts[g] : starts[g + 1]]``, and its λ is multiplied by ``weights[g]``.

    The variables are ``columns * scale``. Those of weight 0 begin at ``start``, by slot.
    """

    columns: Floats
    scale: Floats
    starts: Ints
    weights: Floats
    start: Floats


@kernel
def _pull_on(groups: Groups, g: int, pull: Floats, gradient: Floats, first_slot: int) -> float:
    """The length of group g's gradient, which is written where the group's slots would be."""
    columns, slot, square = groups.columns, first_slot, 0.0
    for j in range(groups.starts[g], groups.starts[g + 1]):
        for c in range(len(pull)):
            gradient[slot] = dot_in_own_precision(columns[j], pull[c])
            square += gradient[slot] ** 2
            slot += 1
    return float(np.sqrt(square))


@kernel
def _find_rescales(at: Iterate, z: Floats, edges: Ints, rescales: Floats) -> None:
    """Write each group's mean working variance, by which ncvreg rescales MCP and SCAD."""
    width, working = len(at.eta), mean_curvatures(at.rows, at.state, at.scale)
    for g in range(len(edges) - 1):
        total = 0.0
        for a in range(edges[g] // width, edges[g + 1] // width):
            for i in range(len(working)):
                total += working[i] * z[a, i] * z[a, i]
        rescales[g] = total * width / (edges[g + 1] - edges[g])


@interruptible
@kernel
def solve_likelihood_path(
    rows: KernelRows, offset: Floats, groups: Groups, course: Course, saturated: float, least: float
) -> tuple[Ints, Floats, Mask]:
    """Return the columns ever used and, at each λ solved, their coefficients and convergence.

    The path also ends when the loss above its ``saturated`` value falls to the share ``least``
    of its first.
    """
    columns, starts, weights = groups.columns, groups.starts, groups.weights
    lambdas, is_convex = course.lambdas, course.kind == CONVEX
    (p, n), width, n_groups = columns.shape, len(offset), len(weights)
    l1_ratio = course.shape if is_convex else 1.0

    z = np.empty((min(p, 32), n), columns.dtype)  # The active columns.
    at = first_iterate(rows, z, groups.scale, offset)
    hessian_state = at.state.copy()
    hessian: Floats = np.zeros((0, 0), columns.dtype)
    path: Floats = np.zeros((len(lambdas), 0))
    factor = empty_factor(0)
    # Descent moves beta and the quadratic's gradient. The exact gradient is that at evaluated.
    beta, evaluated, step = np.zeros(p * width), np.zeros(p * width), np.zeros(p * width)
    gradient, exact, before = np.zeros(p * width), np.zeros(p * width), np.zeros(p * width)
    active, order = np.empty(p, np.int64), np.arange(n_groups)
    edges = np.zeros(n_groups + 1, np.int64)
    group_weights, rescales = np.zeros(n_groups), np.zeros(n_groups)
    is_out, last_pulls = np.ones(n_groups, np.bool_), np.full(n_groups, np.inf)
    unexplained, converged = np.ones(len(lambdas)), np.zeros(len(lambdas), np.bool_)
    count = entered = solved = wasted = 0
    loss, first, has_begun = 0.0, 0.0, False

    for k in range(len(lambdas)):
        penalty, sweeps, steps = lambdas[k], course.max_sweeps, 0
        level = penalty * l1_ratio * (1 + 1e-9 + (columns.itemsize == 4) * 1e-5)
        cutoff = l1_ratio * (2 * penalty - lambdas[max(k - 1, 0)])  # The strong rule.
        precision = precision_at(penalty, course.tol) if penalty > 0 else 1e-4 * course.tol
        is_settled, damping = False, 0.0
        while sweeps >= 0 and steps < MAX_NEWTON:
            # The unpenalised groups enter first. Later the strong set is tried, and all the
            # others once the fit has settled.
            old = count
            for g in range(n_groups):
                if not is_out[g] or (not has_begun and weights[g] > 0):
                    continue
                if has_begun:
                    is_strong = last_pulls[g] >= cutoff * weights[g]
                    if weights[g] == np.inf or not (is_settled or is_strong):
                        continue
                    last_pulls[g] = _pull_on(groups, g, at.pull, exact, count * width)
                    if last_pulls[g] <= level * weights[g]:
                        continue
                for j in range(starts[g], starts[g + 1]):
                    if count == len(z):
                        z = enlarged(z, min(2 * count, p), n)
                    for i in range(n):
                        z[count, i] = columns[j, i]
                    active[count] = j
                    count += 1
                group_weights[entered], is_out[g] = weights[g], False
                entered += 1
                edges[entered] = count * width
            size = count * width
            if is_settled and count == old:
                break

            if size > len(hessian):
                hessian = enlarged(hessian, len(z) * width, len(z) * width)
                path = enlarged(path, len(lambdas), len(hessian))
                factor = empty_factor(len(hessian))
            if not has_begun:
                for slot in range(size):
                    beta[slot] = evaluated[slot] = groups.start[slot]
                loss = take_step(at, z[:count], beta, exact)
                first, wasted, has_begun = max(loss - saturated, TINY), _RENEW, True
            if wasted > size // 16:
                hessian_state, old, wasted = at.state.copy(), 0, 0
            fill_hessian(rows, hessian_state, z[:count], at.scale, old, hessian)
            if not is_convex:
                _find_rescales(at, z, edges[: entered + 1], rescales)

            for slot in range(size):
                beta[slot], gradient[slot] = evaluated[slot], exact[slot]
                hessian[slot, slot] *= 1 + damping
            quadratic = Quadratic(hessian, edges, beta, gradient, group_weights, rescales, factor)
            sweeps = descend(quadratic, order[:entered], course, penalty, precision, sweeps)
            largest = expected = onward = 0.0
            for slot in range(size):
                hessian[slot, slot] /= 1 + damping
                onward += hessian[slot, slot] * step[slot] * (beta[slot] - evaluated[slot])
                step[slot], before[slot] = beta[slot] - evaluated[slot], exact[slot]
                largest = max(largest, hessian[slot, slot] * step[slot] ** 2)
                expected += step[slot] * (exact[slot] - gradient[slot])
            is_short = largest * (1 + damping) ** 2 < (_LAST_STEP * precision) ** 2
            is_settled = is_short and (steps > 0 or largest == 0)
            if is_settled:
                continue

            # Take the step, and halve it while it meets far more curvature than was expected.
            steps, length = steps + 1, 1.0
            wasted += steps > 1
            loss = take_step(at, z[:count], step, exact)
            while length > 1e-20 and largest > precision**2:
                met = 0.0
                for slot in range(size):
                    met += (beta[slot] - evaluated[slot]) * (before[slot] - exact[slot])
                if met <= _OVERSHOOT * length * expected:
                    break
                length, wasted = length / 2, _RENEW
                for slot in range(size):
                    step[slot] = (evaluated[slot] - beta[slot]) / 2
                    beta[slot] += step[slot]
                loss = take_step(at, z[:count], step, exact)
            # A concave penalty can jump between two minima for ever, unless its steps are short.
            is_erratic = not is_convex and ((onward < 0 and steps > 2) or length < 0.3)
            damping = min(2 * damping + 0.2, 10.0) if is_erratic else 0.9 * damping
            for slot in range(size):
                evaluated[slot] = beta[slot]
            if loss - saturated < least * first:
                break

        is_stuck = steps >= MAX_NEWTON or (sweeps < 0 and steps > 10)
        is_saturated = loss - saturated < _NEAR_PERFECT * first or 5 * count > n
        if not is_convex and is_stuck and is_saturated and k > 0:
            break
        used = 0
        for slot in range(count * width):
            path[k, slot] = beta[slot]
            used += beta[slot] != 0
        unexplained[k], solved = (loss - saturated) / first, k + 1
        converged[k] = sweeps >= 0 and steps < MAX_NEWTON
        is_done = unexplained[k] < least or used > course.max_size * width
        if is_done or (course.stops_early and is_spent(unexplained, k)):
            break
    return active[:count].copy(), path[:solved, : count * width], converged[:solved]
