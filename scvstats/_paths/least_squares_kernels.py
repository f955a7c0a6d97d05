"""The path of penalised least squares: |y - X'b|² / 2 + Σ P(|b_j|), X having unit vectors as rows.

At each λ we descend on the active columns through their Gram matrix, and then look for a column
whose correlation with the residual passes λ. The strong set (Tibshirani et al. 2012) is tried
first. A bound of our own then clears most of the others without reading them.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.cholesky_kernels import empty_factor
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.tolerances import ROUNDING
from scvstats._numerics.vector_kernels import (
    dot,
    enlarged,
    subtract,
    subtract_from_first,
    subtract_rows,
)
from scvstats._paths.descent_kernels import (
    CONVEX,
    MCP,
    Course,
    Quadratic,
    descend,
    is_spent,
    precision_at,
    shrunk,
)

_SNAPSHOTS = 32  # Older residuals are too far from the present one to clear a column.
_SINGLE_ERROR = 1.2e-7  # The relative error of one operation in float32.


class _Screen(NamedTuple):
    """Column j had a |correlation| of at most ``known[j]`` with ``snapshots[known_at[j]]``.

    It enters above λ times ``bars[j]``, which is infinite once it has entered.
    """

    coarse: Floats
    bars: Floats
    snapshots: Floats
    known: Floats
    known_at: Ints


@kernel
def _find_suspects(screen: _Screen, resid: Floats, level: float, current: int, found: Ints) -> int:
    """List in ``found`` the columns that may enter at this ``level``, and return their number.

    Write the residual as a multiple of a snapshot plus a remainder. The remainder's length bounds
    what can have changed, so most columns are cleared without being read. The rest are read in
    single precision, which halves the traffic to memory. The residual becomes snapshot ``current``.
    """
    coarse, bars, snapshots, known, known_at = screen
    multiples, remainders = np.zeros(_SNAPSHOTS), np.full(_SNAPSHOTS, 2.0)
    square = dot(resid, resid)
    for t in range(_SNAPSHOTS):
        length = dot(snapshots[t], snapshots[t])
        if t != current and length > 0:
            overlap = dot(snapshots[t], resid)
            multiples[t] = abs(overlap) / length
            rest = max(square - overlap * overlap / length, 0.0)
            remainders[t] = np.sqrt(rest + ROUNDING * square)
    remainders[current] = np.inf  # Its snapshot is about to be replaced.
    for i in range(len(resid)):
        snapshots[current, i] = resid[i]
    count = 0
    for j in range(len(known)):
        t = known_at[j]
        if multiples[t] * known[j] + remainders[t] > level * bars[j]:
            found[count] = j
            count += 1
    rounded = resid.astype(np.float32)
    slack = (len(resid) + 4) * _SINGLE_ERROR * np.sqrt(square)
    for j in found[:count]:
        total = np.float32(0)
        for i in range(len(rounded)):
            total += coarse[j, i] * rounded[i]
        known[j], known_at[j] = abs(total) + slack, current
    return count


@kernel
def _insert_in_order(order: Ints, active: Ints, slot: int) -> None:
    """Sweeps follow the columns' order, on which MCP's and SCAD's local minima depend."""
    place = slot
    while place > 0 and active[order[place - 1]] > active[slot]:
        order[place] = order[place - 1]
        place -= 1
    order[place] = slot


@interruptible
@kernel
def solve_least_squares_path(
    columns: Floats,
    coarse: Floats,
    response: Floats,
    weights: Floats,
    start: Floats,
    course: Course,
) -> tuple[Ints, Floats, Mask]:
    """Return the columns ever used and, at each λ solved, their coefficients and convergence.

    ``coarse`` is ``columns`` as float32. A column of weight 0 is unpenalised and begins at
    ``start``; one of infinite weight never enters.
    """
    (p, m), lambdas, kind, shape = columns.shape, course.lambdas, course.kind, course.shape
    l1_ratio = shape if kind == CONVEX else 1.0
    reach = 1.0  # Of the strong rule, which Lee & Breheny (2015) extend to MCP and SCAD.
    if kind != CONVEX:
        reach = shape / (shape - 1) if kind == MCP else shape / (shape - 2)
    active, order, count = np.empty(p, np.int64), np.empty(p, np.int64), 0
    beta, gradient, slot_weights = np.zeros(p), np.zeros(p), np.zeros(p)
    gram: Floats = np.zeros((32, 32))
    path: Floats = np.zeros((len(lambdas), 32))
    factor = empty_factor(32)
    rss, converged = np.ones(len(lambdas)), np.zeros(len(lambdas), np.bool_)
    resid, edges, ones = response.copy(), np.arange(p + 1), np.ones(p)

    bars, known, turn = weights.copy(), np.zeros(p), 0
    screen = _Screen(coarse, bars, np.zeros((_SNAPSHOTS, m)), known, np.zeros(p, np.uint8))
    suspects, n_suspects = np.empty(p, np.int64), 0
    for j in range(p):
        if weights[j] == 0:
            suspects[n_suspects] = j
            n_suspects += 1

    solved = 0
    for k in range(len(lambdas)):
        penalty, sweeps = lambdas[k], course.max_sweeps
        level = penalty * l1_ratio * (1 + 1e-10)  # At the top of the grid all stay exactly zero.
        precision = precision_at(penalty, course.tol)
        cutoff = l1_ratio * (penalty - reach * (lambdas[max(k - 1, 0)] - penalty))
        is_final_check, has_changed = False, True
        while sweeps >= 0:
            if has_changed:
                quadratic = Quadratic(gram, edges, beta, gradient, slot_weights, ones, factor)
                sweeps = descend(quadratic, order[:count], course, penalty, precision, sweeps)
                for i in range(m):
                    resid[i] = response[i]
                subtract_rows(resid, beta[:count], columns, active)
            if is_final_check:
                n_suspects = _find_suspects(screen, resid, level, turn % _SNAPSHOTS, suspects)
                turn += 1

            has_changed = False
            for j in suspects[:n_suspects]:
                is_forced = bars[j] == 0
                if bars[j] == np.inf or known[j] < (level if is_final_check else cutoff) * bars[j]:
                    continue
                pull = dot(columns[j], resid)
                if abs(pull) <= level * bars[j] and not is_forced:
                    continue
                if count == len(gram):
                    gram = enlarged(gram, count + count // 2, count + count // 2)
                    path, factor = enlarged(path, len(lambdas), len(gram)), empty_factor(len(gram))
                # Moving each newcomer at once keeps its near-copies from all entering too.
                size = shrunk(abs(pull), 1.0, 1.0, penalty * weights[j], kind, shape)
                new = start[j] if is_forced else size if pull > 0 else -size
                active[count], beta[count], gradient[count] = j, new, pull
                slot_weights[count], bars[j] = weights[j], np.inf
                for slot in range(count + 1):
                    gram[count, slot] = gram[slot, count] = dot(columns[active[slot]], columns[j])
                subtract_from_first(count + 1, gradient, new, gram[count])
                subtract(resid, new, columns[j])
                _insert_in_order(order, active, count)
                count, has_changed = count + 1, True
            if is_final_check and not has_changed:
                break
            is_final_check = not has_changed

        used = 0
        for slot in range(count):
            path[k, slot] = beta[slot]
            used += beta[slot] != 0
        rss[k], converged[k], solved = dot(resid, resid), sweeps >= 0, k + 1
        if used > course.max_size or (course.stops_early and is_spent(rss, k)):
            break
    return active[:count].copy(), path[:solved, :count], converged[:solved]
