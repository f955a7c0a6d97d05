"""Coordinate descent along a path of penalties: lasso, elastic net, MCP and SCAD.

``columns`` holds one unit-length variable per row and ``response`` has unit length, so the
problem is min |response - columns'b|² / 2 + sum of P(|b_j|).

Descent runs only on the columns that have ever been non-zero, through their Gram matrix. Each
has a slot: ``active[slot]`` is its column, and ``beta`` and ``gradient`` are indexed by slot.
"""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import interruptible, kernel

CONVEX, MCP, SCAD = 0, 1, 2

_SNAPSHOTS = 32  # Older residuals are too far from the present one to clear a column.
_SLOW = 30  # Sweeps after which a leap is likely to pay for its factorisation.


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _subtract(target: Floats, factor: float, source: Floats, count: int) -> None:
    for i in range(count):
        target[i] -= factor * source[i]


@kernel
def _minimiser(u: float, penalty: float, kind: int, shape: float) -> float:
    """The b that minimises (u - b)² / 2 + P(|b|). ``shape`` is the l1 ratio or the concavity."""
    size = abs(u)
    if kind == CONVEX:
        size = (size - penalty * shape) / (1 + penalty * (1 - shape))
    elif size <= shape * penalty:
        if kind == MCP:
            size = (size - penalty) / (1 - 1 / shape)
        elif size <= 2 * penalty:
            size -= penalty
        else:
            size = (size - shape * penalty / (shape - 1)) / (1 - 1 / (shape - 1))
    if size <= 0:
        return 0.0
    return size if u > 0 else -size


@kernel
def _slope(size: float, penalty: float, kind: int, shape: float) -> float:
    """The derivative of P at ``size``."""
    if kind == CONVEX:
        return penalty * (shape + (1 - shape) * size)
    if kind == MCP:
        return max(penalty - size / shape, 0.0)
    return min(penalty, max(shape * penalty - size, 0.0) / (shape - 1))


@kernel
def _leap(
    gram: Floats,
    count: int,
    beta: Floats,
    gradient: Floats,
    weights: Floats,
    penalty: float,
    kind: int,
    shape: float,
) -> None:
    """Newton steps on the non-zero coefficients, where collinearity makes sweeps crawl.

    While no sign changes, a concave penalty lies below its tangent, so each step lowers the
    objective. A step stops at the first coefficient to reach zero, and the next goes on without it.
    """
    hessian, pull = np.zeros((count, count)), np.zeros(count)
    moving, slots = np.zeros((1, count), np.bool_), np.arange(count)
    for slot in range(count):
        _subtract(hessian[slot], -1.0, gram[slot], count)
        # With more coefficients than rows, this lets a step slide along the flat direction.
        hessian[slot, slot] += 1e-9
        if kind == CONVEX:
            hessian[slot, slot] += penalty * weights[slot] * (1 - shape)
    for _ in range(count):
        for slot in range(count):
            slope = _slope(abs(beta[slot]), penalty * weights[slot], kind, shape)
            pull[slot] = gradient[slot] - (slope if beta[slot] > 0 else -slope)
            moving[0, slot] = beta[slot] != 0
        step = refit_supports(hessian, pull, moving, slots)[0]
        length, blocked = 1.0, -1
        for slot in range(count):
            if weights[slot] > 0 and beta[slot] * (beta[slot] + length * step[slot]) < 0:
                length, blocked = -beta[slot] / step[slot], slot
        for slot in range(count):
            change = -beta[slot] if slot == blocked else length * step[slot]
            beta[slot] += change
            _subtract(gradient, change, gram[slot], count)
        if blocked < 0:
            return


@kernel
def _descend(
    gram: Floats,
    order: Ints,
    beta: Floats,
    gradient: Floats,
    weights: Floats,
    penalty: float,
    kind: int,
    shape: float,
    tol: float,
    max_sweeps: int,
) -> int:
    """Sweep the slots in ``order`` until none moves by ``tol``. Returns the sweeps left, or -1."""
    for sweep in range(max_sweeps):
        largest = 0.0
        for slot in order:
            old = beta[slot]
            new = _minimiser(old + gradient[slot], penalty * weights[slot], kind, shape)
            if new != old:
                beta[slot] = new
                _subtract(gradient, new - old, gram[slot], len(order))
                largest = max(largest, abs(new - old))
        if largest < tol:
            return max_sweeps - sweep - 1
        if (sweep + 1) % (_SLOW + len(order) // 2) == 0:
            _leap(gram, len(order), beta, gradient, weights, penalty, kind, shape)
    return -1


@kernel
def _enlarged(matrix: Floats, n_rows: int, n_columns: int) -> Floats:
    larger = np.zeros((n_rows, n_columns))
    for i in range(matrix.shape[0]):
        _subtract(larger[i], -1.0, matrix[i], matrix.shape[1])
    return larger


@kernel
def _screen(
    coarse: Floats,
    resid: Floats,
    bars: Floats,
    level: float,
    snapshots: Floats,
    current: int,
    known: Floats,
    known_at: Ints,
    found: Ints,
) -> int:
    """List in ``found`` the columns whose |correlation| with ``resid`` may pass level * bar.

    Column j had at most ``known[j]`` with the residual ``snapshots[known_at[j]]``. Write the new
    residual as a multiple of that one plus a remainder: the remainder's length bounds what can
    have changed, so most columns are cleared without being read. The rest are read in single
    precision, which halves the traffic to memory.
    """
    multiples, remainders = np.zeros(_SNAPSHOTS), np.full(_SNAPSHOTS, 2.0)
    square = _dot(resid, resid)
    for t in range(_SNAPSHOTS):
        length = _dot(snapshots[t], snapshots[t])
        if t != current and length > 0:
            overlap = _dot(snapshots[t], resid)
            multiples[t] = abs(overlap) / length
            remainders[t] = np.sqrt(max(square - overlap * overlap / length, 0.0) + 1e-14 * square)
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
    slack = (len(resid) + 4) * 1.2e-7 * np.sqrt(square)
    for j in found[:count]:
        total = np.float32(0)
        for i in range(len(rounded)):
            total += coarse[j, i] * rounded[i]
        known[j], known_at[j] = abs(total) + slack, current
    return count


@interruptible
@kernel
def solve_path(
    columns: Floats,
    coarse: Floats,
    response: Floats,
    weights: Floats,
    start: Floats,
    lambdas: Floats,
    kind: int,
    shape: float,
    tol: float,
    max_sweeps: int,
    stop_early: bool,
) -> tuple[Ints, Floats, Mask]:
    """Solve at each of the decreasing ``lambdas``, from the solution before.

    ``coarse`` is ``columns`` as float32. A column of weight 0 is unpenalised and begins at
    ``start``; one of infinite weight never enters. ``stop_early`` ends the path once R² passes
    0.999 or stops growing. Returns the columns ever used, and for each penalty solved their
    coefficients and whether it converged.
    """
    p, m = columns.shape
    l1_ratio = shape if kind == CONVEX else 1.0
    reach = 1.0 if kind == CONVEX else shape / (shape - kind)  # Of the strong rule.
    active, order, count = np.empty(p, np.int64), np.empty(p, np.int64), 0
    beta, gradient, slot_weights = np.zeros(p), np.zeros(p), np.zeros(p)
    gram: Floats = np.zeros((32, 32))
    path: Floats = np.zeros((len(lambdas), 32))
    rss, converged = np.ones(len(lambdas)), np.zeros(len(lambdas), np.bool_)
    resid = response.copy()

    bars = weights.copy()  # Infinite once a column has a slot.
    snapshots, turn = np.zeros((_SNAPSHOTS, m)), 0
    known, known_at = np.zeros(p), np.zeros(p, np.uint8)
    suspects, n_suspects = np.empty(p, np.int64), 0
    for j in range(p):
        if weights[j] == 0:
            suspects[n_suspects] = j
            n_suspects += 1

    solved = 0
    for k in range(len(lambdas)):
        penalty, sweeps = lambdas[k], max_sweeps
        level = penalty * l1_ratio * (1 + 1e-10)  # At the top of the grid all stay exactly zero.
        # A fixed tolerance would swamp a tiny penalty, and collinear columns would stop far short.
        precision = min(tol, max(0.01 * penalty, 1e-10))
        # First try the strong set, the columns close to entering; then check all the others.
        cutoff = l1_ratio * (penalty - reach * (lambdas[max(k - 1, 0)] - penalty))
        is_final_check, has_changed = False, True
        while sweeps >= 0:
            if has_changed:
                state = gram, order[:count], beta, gradient, slot_weights
                sweeps = _descend(*state, penalty, kind, shape, precision, sweeps)
                for i in range(m):
                    resid[i] = response[i]
                for slot in range(count):
                    if beta[slot] != 0:
                        _subtract(resid, beta[slot], columns[active[slot]], m)
            if is_final_check:
                n_suspects = _screen(
                    coarse,
                    resid,
                    bars,
                    level,
                    snapshots,
                    turn % _SNAPSHOTS,
                    known,
                    known_at,
                    suspects,
                )
                turn += 1

            has_changed = False
            for j in suspects[:n_suspects]:
                is_forced = bars[j] == 0
                if bars[j] == np.inf or known[j] < (level if is_final_check else cutoff) * bars[j]:
                    continue
                u = _dot(columns[j], resid)
                if abs(u) <= level * bars[j] and not is_forced:
                    continue
                # Moving each newcomer at once keeps its near-copies from all entering too.
                if count == len(gram):
                    gram = _enlarged(gram, count + count // 2, count + count // 2)
                    path = _enlarged(path, len(lambdas), len(gram))
                new = start[j] if is_forced else _minimiser(u, penalty * weights[j], kind, shape)
                active[count], beta[count], gradient[count] = j, new, u
                slot_weights[count], bars[j] = weights[j], np.inf
                for slot in range(count + 1):
                    gram[count, slot] = gram[slot, count] = _dot(columns[active[slot]], columns[j])
                _subtract(gradient, new, gram[count], count + 1)
                _subtract(resid, new, columns[j], m)
                place = count
                while place > 0 and active[order[place - 1]] > j:
                    order[place] = order[place - 1]
                    place -= 1
                order[place] = count
                count += 1
                has_changed = True
            if is_final_check and not has_changed:
                break
            is_final_check = not has_changed

        for slot in range(count):
            path[k, slot] = beta[slot]
        rss[k], converged[k], solved = _dot(resid, resid), sweeps >= 0, k + 1
        if stop_early and k >= 4 and (rss[k] < 1e-3 or rss[k - 1] - rss[k] < 1e-5 * (1 - rss[k])):
            break
    return active[:count].copy(), path[:solved, :count], converged[:solved]


@kernel
def refit_supports(gram: Floats, relevance: Floats, supports: Mask, priority: Ints) -> Floats:
    """Least squares on each row of ``supports``; a column that the others span gets 0.

    Neighbouring supports share most columns, so the Cholesky factor keeps its leading rows and
    appends the rest in order of ``priority``.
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
                    row[i] = (gram[j, members[i]] - _dot(factor[i, :i], row)) * factor[i, i]
                pivot = gram[j, j] - _dot(row[:size], row)
                if pivot > 1e-10:
                    row[size] = 1 / np.sqrt(pivot)  # The diagonal holds reciprocals.
                    solved[size] = (relevance[j] - _dot(row[:size], solved)) * row[size]
                    members[size], is_member[j] = j, True
                    size += 1
        rest = solved[:size].copy()
        for i in range(size - 1, -1, -1):
            coefficients[s, members[i]] = rest[i] * factor[i, i]
            _subtract(rest, rest[i] * factor[i, i], factor[i], i)
    return coefficients
