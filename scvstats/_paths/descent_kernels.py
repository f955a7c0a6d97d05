"""Coordinate descent along a path of penalties, and the likelihoods that it is run on.

These share a file because a cached kernel does not notice a change to a callee in another.

``columns`` holds one unit-length variable per row. Descent runs only on the columns that have ever
been non-zero, through their Gram matrix or Hessian. Each of their coefficients has a slot, by which
``beta`` and ``gradient`` are indexed. Group g, whose length is penalised, has the slots
``edges[g] : edges[g + 1]``.
"""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import interruptible, kernel

CONVEX, MCP, SCAD = 0, 1, 2
GAUSSIAN, BINOMIAL, POISSON, MULTINOMIAL, EFRON, BRESLOW = range(6)

Rows = tuple[int, Floats, Floats, Ints, Ints]
"""A family's code, targets (a row per class), weights, the rows by time, and where ties end."""

_SNAPSHOTS = 32  # Older residuals are too far from the present one to clear a column.
_SLOW = 30  # Sweeps after which a leap is likely to pay for its factorisation.
_NEAR_PERFECT = 0.6  # Of the deviance. Below it a concave penalty may have no minimum to find.
_MAX_NEWTON = 200  # Steps at one λ. A handful is usual, but MCP can creep from one minimum.
_LAST_STEP = 4  # Times the tolerance: the step after one this short would be below it.
_OVERSHOOT = 1.7  # Of the curvature met over that expected; at 2 a step gains nothing.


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
def _shrunk(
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
def _leap(
    gram: Floats,
    edges: Ints,
    beta: Floats,
    gradient: Floats,
    weights: Floats,
    rescales: Floats,
    penalty: float,
    kind: int,
    shape: float,
) -> None:
    """Newton steps on the non-zero coefficients, where collinearity makes sweeps crawl.

    While no sign changes, a concave penalty lies below its tangent, and a group's length below a
    parabola, so each step lowers the objective. A step stops at the first single coefficient to
    reach zero, and the next goes on without it.
    """
    count = edges[-1]
    hessian, pull = np.zeros((count, count)), np.zeros(count)
    moving, slots = np.zeros((1, count), np.bool_), np.arange(count)
    for slot in range(count):
        _subtract(hessian[slot], -1.0, gram[slot], count)
    for _ in range(count):
        for g in range(len(edges) - 1):
            own, level = beta[edges[g] : edges[g + 1]], penalty * weights[g]
            size = np.sqrt(_dot(own, own))
            rate = _slope(size if kind == CONVEX else rescales[g] * size, level, kind, shape) / (
                size + 1e-300
            )
            bend = rate if len(own) > 1 else level * (1 - shape) * (kind == CONVEX)
            for slot in range(edges[g], edges[g + 1]):
                # With more coefficients than rows, 1e-9 lets a step slide along the flat direction.
                hessian[slot, slot] = gram[slot, slot] * (1 + 1e-9) + bend
                pull[slot], moving[0, slot] = gradient[slot] - rate * beta[slot], size > 0
        step = refit_supports(hessian, pull, moving, slots)[0]
        length, blocked = 1.0, -1
        for g in range(len(edges) - 1):
            slot, is_single = edges[g], edges[g + 1] == edges[g] + 1
            if is_single and weights[g] > 0 and beta[slot] * (beta[slot] + length * step[slot]) < 0:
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
    edges: Ints,
    beta: Floats,
    gradient: Floats,
    weights: Floats,
    rescales: Floats,
    penalty: float,
    kind: int,
    shape: float,
    tol: float,
    max_sweeps: int,
) -> int:
    """Sweep the groups in ``order`` until none moves by ``tol``. Returns the sweeps left, or -1."""
    count, bends = edges[len(order)], np.empty(len(order))
    pulls = np.empty(count)
    for g in order:
        bends[g] = 1e-300 if kind == CONVEX else max(rescales[g], 1e-300)
        for a in range(edges[g], edges[g + 1]):  # No eigenvalue is above the largest row sum.
            total = 0.0
            for b in range(edges[g], edges[g + 1]):
                total += abs(gram[a, b])
            bends[g] = max(bends[g], total)
    for sweep in range(max_sweeps):
        largest = 0.0
        for g in order:
            square = 0.0
            for slot in range(edges[g], edges[g + 1]):
                pulls[slot] = bends[g] * beta[slot] + gradient[slot]
                square += pulls[slot] ** 2
            pull = abs(pulls[edges[g]]) if count == len(order) else np.sqrt(square)
            size = _shrunk(pull, bends[g], rescales[g], penalty * weights[g], kind, shape)
            for slot in range(edges[g], edges[g + 1]):
                new = pulls[slot] / pull * size if size > 0 else 0.0
                if new != beta[slot]:
                    _subtract(gradient, new - beta[slot], gram[slot], count)
                    largest = max(largest, bends[g] * (new - beta[slot]) ** 2)
                    beta[slot] = new
        if largest < tol * tol:
            return max_sweeps - sweep - 1
        if (sweep + 1) % (_SLOW + count // 2) == 0:
            _leap(
                gram,
                edges[: len(order) + 1],
                beta,
                gradient,
                weights,
                rescales,
                penalty,
                kind,
                shape,
            )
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


@kernel
def _is_spent(unexplained: Floats, k: int) -> bool:
    """glmnet's rule for the end of a path."""
    gain = unexplained[k - 1] - unexplained[k]
    return bool(k >= 4 and (unexplained[k] < 1e-3 or gain < 1e-5 * (1 - unexplained[k])))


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
    max_size: int,
) -> tuple[Ints, Floats, Mask]:
    """Minimise |response - columns'b|² / 2 + sum of P(|b_j|) at each of the decreasing ``lambdas``.

    ``coarse`` is ``columns`` as float32. A column of weight 0 is unpenalised and begins at
    ``start``; one of infinite weight never enters. ``stop_early`` ends the path once R² passes
    0.999 or stops growing, and so does a model past ``max_size``. Returns the columns ever used,
    and for each penalty solved their coefficients and whether it converged.
    """
    p, m = columns.shape
    l1_ratio = shape if kind == CONVEX else 1.0
    reach = 1.0 if kind == CONVEX else shape / (shape - kind)  # Of the strong rule.
    active, order, count = np.empty(p, np.int64), np.empty(p, np.int64), 0
    beta, gradient, slot_weights = np.zeros(p), np.zeros(p), np.zeros(p)
    gram: Floats = np.zeros((32, 32))
    path: Floats = np.zeros((len(lambdas), 32))
    rss, converged = np.ones(len(lambdas)), np.zeros(len(lambdas), np.bool_)
    resid, edges, ones = response.copy(), np.arange(p + 1), np.ones(p)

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
                state = gram, order[:count], edges, beta, gradient, slot_weights, ones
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
                size = _shrunk(abs(u), 1.0, 1.0, penalty * weights[j], kind, shape)
                new = start[j] if is_forced else size if u > 0 else -size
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

        used = 0
        for slot in range(count):
            path[k, slot] = beta[slot]
            used += beta[slot] != 0
        rss[k], converged[k], solved = _dot(resid, resid), sweeps >= 0, k + 1
        if used > max_size or (stop_early and _is_spent(rss, k)):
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
                if pivot > 1e-10 * gram[j, j]:
                    row[size] = 1 / np.sqrt(pivot)  # The diagonal holds reciprocals.
                    solved[size] = (relevance[j] - _dot(row[:size], solved)) * row[size]
                    members[size], is_member[j] = j, True
                    size += 1
        rest = solved[:size].copy()
        for i in range(size - 1, -1, -1):
            coefficients[s, members[i]] = rest[i] * factor[i, i]
            _subtract(rest, rest[i] * factor[i, i], factor[i], i)
    return coefficients


@kernel
def derivatives(rows: Rows, eta: Floats, score: Floats, state: Floats) -> float:
    """Minus twice the log-likelihood, with its half-gradient's negative in ``score``.

    ``state`` is left with what ``times_hessian`` needs. Its first rows are the curvatures, except
    that the multinomial's are the probabilities.
    """
    code, target, weights, _, _ = rows
    total = 0.0
    if code >= EFRON:
        return _cox_derivatives(rows, eta[0], score[0], state)
    for i in range(len(weights)):
        value, y = eta[0, i], target[0, i]
        if code == MULTINOMIAL:
            for c in range(len(eta)):
                value = max(value, eta[c, i])
            odds = 0.0
            for c in range(len(eta)):
                state[c, i] = np.exp(eta[c, i] - value)
                odds += state[c, i]
            for c in range(len(eta)):
                state[c, i] /= odds
                score[c, i] = weights[i] * (target[c, i] - state[c, i])
                total -= weights[i] * target[c, i] * eta[c, i]
            total += weights[i] * (value + np.log(odds))
            continue
        if code == GAUSSIAN:
            mean, variance, loss = value, 1.0, (y - value) ** 2 / 2
        elif code == BINOMIAL:
            odds = np.exp(-abs(value))
            mean, variance = (1 if value > 0 else odds) / (1 + odds), odds / (1 + odds) ** 2
            loss = np.log(1 + odds) + max(value, 0.0) - y * value
        else:
            mean = variance = np.exp(value)
            loss = mean - y * value
        score[0, i], state[0, i] = weights[i] * (y - mean), weights[i] * variance
        total += weights[i] * loss
    return 2 * total


@kernel
def _cox_derivatives(rows: Rows, eta: Floats, score: Floats, state: Floats) -> float:
    """Row 1 of ``state`` has the risks. By time, 2 to 4 have Efron's sums and 5 the hazard."""
    code, target, weights, order, bounds = rows
    top, at_risk, total = eta.max(), 0.0, 0.0
    for t in range(len(bounds) - 2, -1, -1):
        dying, events, count = 0.0, 0.0, 0
        for i in order[bounds[t] : bounds[t + 1]]:
            state[1, i] = weights[i] * np.exp(max(eta[i] - top, -300.0))
            at_risk += state[1, i]
            if target[0, i] > 0:
                dying, events, count = dying + state[1, i], events + weights[i], count + 1
                total -= weights[i] * (eta[i] - top)
        steps = count if code == EFRON else min(count, 1)
        hazard = spared = plain = mixed = square = 0.0
        for step in range(steps):
            gone, share = step / steps, events / steps
            rate = 1 / (at_risk - gone * dying)
            total -= share * np.log(rate)
            hazard, spared = hazard + share * rate, spared + share * rate * gone
            share *= rate * rate
            plain, mixed, square = plain + share, mixed + share * gone, square + share * gone**2
        state[2, t], state[3, t], state[4, t], state[5, t] = plain, mixed, square, hazard
        for i in order[bounds[t] : bounds[t + 1]]:
            score[i] = spared * target[0, i]
    hazard = 0.0
    for t in range(len(bounds) - 1):
        hazard += state[5, t]
        for i in order[bounds[t] : bounds[t + 1]]:
            state[0, i] = state[1, i] * (hazard - score[i])
            score[i] = weights[i] * target[0, i] - state[0, i]
    return 2 * total


@kernel
def times_hessian(rows: Rows, state: Floats, vector: Floats, c: int, out: Floats) -> None:
    """The half-Hessian in the linear predictor, times a change of ``vector`` in that of class c."""
    code, target, weights, order, bounds = rows
    if code == MULTINOMIAL:
        for d in range(len(out)):
            for i in range(len(vector)):
                out[d, i] = weights[i] * state[c, i] * ((c == d) - state[d, i]) * vector[i]
        return
    for i in range(len(vector)):
        out[0, i] = state[0, i] * vector[i]
    if code < EFRON:
        return
    everyone, dead, at_risk = np.empty(len(bounds)), np.empty(len(bounds)), 0.0
    for t in range(len(bounds) - 2, -1, -1):
        dying = 0.0
        for position in range(bounds[t], bounds[t + 1]):
            i = order[position]
            at_risk += state[1, i] * vector[i]
            dying += state[1, i] * vector[i] * target[0, i]
        everyone[t] = state[2, t] * at_risk - state[3, t] * dying
        dead[t] = state[3, t] * at_risk - state[4, t] * dying
    running = 0.0
    for t in range(len(bounds) - 1):
        running += everyone[t]
        for position in range(bounds[t], bounds[t + 1]):
            i = order[position]
            out[0, i] -= state[1, i] * (running - target[0, i] * dead[t])


@kernel
def _fill_hessian(
    rows: Rows, state: Floats, z: Floats, scale: Floats, first: int, hessian: Floats
) -> None:
    """The Hessian's rows and columns for ``z[first:]``, each variable being ``z[a] * scale``."""
    k, n = z.shape
    width = len(rows[1])
    vector, out, step = np.empty(n), np.empty((width, n)), max(64 // width, 1)
    for start in range(first, k, step):
        end = min(start + step, k)
        for c in range(width):
            pushed = np.empty(((end - start) * width, n), z.dtype)
            for a in range(start, end):
                for i in range(n):
                    vector[i] = z[a, i] * scale[i]
                times_hessian(rows, state, vector, c, out)
                for d in range(width):
                    for i in range(n):
                        pushed[(a - start) * width + d, i] = out[d, i] * scale[i]
            products = np.dot(pushed, z[:end].T)
            for row in range(len(products)):
                slot = (start + row // width) * width + c
                for b in range(end):
                    other = b * width + row % width
                    hessian[slot, other] = hessian[other, slot] = products[row, b]


@kernel
def _evaluate(
    rows: Rows,
    z: Floats,
    scale: Floats,
    step: Floats,
    eta: Floats,
    score: Floats,
    state: Floats,
    pull: Floats,
    gradient: Floats,
) -> float:
    """Move ``eta`` by a step in the coefficients. ``pull`` is the score in the columns' terms."""
    width, n = eta.shape
    for c in range(width):
        pull[c, :] = 0.0
        for a in range(len(z)):
            if step[a * width + c] != 0:
                factor = pull.dtype.type(-step[a * width + c])
                for i in range(n):
                    pull[c, i] -= factor * z[a, i]
        for i in range(n):
            eta[c, i] += pull[c, i] * scale[i]
    deviance = derivatives(rows, eta, score, state)
    for c in range(width):
        for i in range(n):
            pull[c, i] = score[c, i] * scale[i]
        for a in range(len(z)):
            gradient[a * width + c] = _own_dot(z[a], pull[c])
    return deviance


@kernel
def _own_dot(a: Floats, b: Floats) -> float:
    """In the arrays' own precision, which for float32 is twice as fast."""
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total  # type: ignore[return-value]


@kernel
def newton(
    rows: Rows, z: Floats, offset: Floats, precisions: Floats, beta: Floats, tol: float
) -> float:
    """Maximise the likelihood under normal priors, from ``beta``, in place. Returns -2 ln of it."""
    size, (width, n) = len(beta), offset.shape
    eta, score, pull = offset.copy(), np.empty((width, n)), np.empty((width, n))
    state, ones = np.empty((max(width, 6), n)), np.ones(n)
    gradient, hessian = np.empty(size), np.empty((size, size))
    every, slots, step = np.ones((1, size), np.bool_), np.arange(size), beta.copy()
    best, loss, last = np.inf, np.inf, beta.copy()
    for _ in range(_MAX_NEWTON):
        loss = _evaluate(rows, z, ones, step, eta, score, state, pull, gradient)
        objective = loss
        for slot in range(size):
            objective += precisions[slot // width] * beta[slot] ** 2
            gradient[slot] -= precisions[slot // width] * beta[slot]
        if not objective <= best + 1e-9 * abs(best) and best < np.inf:  # Go back half way.
            for slot in range(size):
                last[slot] /= 2
                step[slot] = -last[slot]
                beta[slot] += step[slot]
            continue
        best = objective
        _fill_hessian(rows, state, z, ones, 0, hessian)
        for slot in range(size):
            hessian[slot, slot] += precisions[slot // width]
        step = refit_supports(hessian, gradient, every, slots)[0]
        last = step.copy()
        _subtract(beta, -1.0, step, size)
        if _dot(step, gradient) < tol:
            return loss - _dot(step, gradient)
    return loss


@interruptible
@kernel
def solve_likelihood_path(
    rows: Rows,
    columns: Floats,
    scale: Floats,
    offset: Floats,
    starts: Ints,
    weights: Floats,
    start: Floats,
    lambdas: Floats,
    kind: int,
    shape: float,
    tol: float,
    max_sweeps: int,
    saturated: float,
    least: float,
    stop_early: bool,
    max_size: int,
) -> tuple[Ints, Floats, Mask]:
    """``solve_path`` for half of any deviance, by Newton steps that reuse their Hessian.

    The variables are ``columns * scale``, and group g is those from ``starts[g]``. ``start`` has a
    row for each unpenalised one. The path ends when the deviance, above its ``saturated`` value,
    falls to the share ``least`` of its first. Slot a * classes + c is active column a in class c.
    """
    (p, n), width, n_groups = columns.shape, len(offset), len(weights)
    eta, score, pull = offset.copy(), np.empty((width, n)), np.zeros((width, n), columns.dtype)
    state, frozen = np.zeros((max(width, 6), n)), np.zeros((max(width, 6), n))
    z = np.empty((min(p, 32), n), columns.dtype)
    hessian: Floats = np.zeros((0, 0))
    path: Floats = np.zeros((len(lambdas), 0))
    beta, evaluated, step = np.zeros(p * width), np.zeros(p * width), np.zeros(p * width)
    gradient, exact, before = np.zeros(p * width), np.zeros(p * width), np.zeros(p * width)
    active, edges, order = (
        np.empty(p, np.int64),
        np.zeros(n_groups + 1, np.int64),
        np.arange(n_groups),
    )
    group_weights, rescales = np.zeros(n_groups), np.zeros(n_groups)
    is_out, known = np.ones(n_groups, np.bool_), np.full(n_groups, np.inf)
    unexplained, converged = np.ones(len(lambdas)), np.zeros(len(lambdas), np.bool_)
    l1_ratio = shape if kind == CONVEX else 1.0
    count = entered = solved = wasted = 0
    deviance = first = -1.0

    for k in range(len(lambdas)):
        penalty, sweeps, steps = lambdas[k], max_sweeps, 0
        level = penalty * l1_ratio * (1 + 1e-9 + (columns.itemsize == 4) * 1e-5)
        cutoff = l1_ratio * (2 * penalty - lambdas[max(k - 1, 0)])  # The strong rule.
        precision = min(tol, max(0.01 * penalty, 1e-10) if penalty > 0 else 1e-4 * tol)
        is_settled, damping = False, 0.0
        while sweeps >= 0 and steps < _MAX_NEWTON:
            old = count
            for g in range(n_groups):
                if not is_out[g] or (first < 0 and weights[g] > 0):
                    continue
                if first >= 0:
                    if weights[g] == np.inf or not (is_settled or known[g] >= cutoff * weights[g]):
                        continue
                    square = 0.0
                    for j in range(starts[g], starts[g + 1]):
                        for c in range(width):
                            slot = (count + j - starts[g]) * width + c
                            exact[slot] = _own_dot(columns[j], pull[c])
                            square += exact[slot] ** 2
                    known[g] = np.sqrt(square)
                    if known[g] <= level * weights[g]:
                        continue
                for j in range(starts[g], starts[g + 1]):
                    if count == len(z):
                        z = _longer(z, min(2 * count, p))
                    for i in range(n):
                        z[count, i] = columns[j, i]
                    active[count] = j
                    count += 1
                group_weights[entered], is_out[g], edges[entered + 1] = (
                    weights[g],
                    False,
                    count * width,
                )
                entered += 1
            size = count * width
            if is_settled and count == old:
                break
            if size > len(hessian):
                hessian = _enlarged(hessian, len(z) * width, len(z) * width)
                path = _enlarged(path, len(lambdas), len(hessian))
            if first < 0:
                for slot in range(size):
                    beta[slot] = evaluated[slot] = start[slot]
                deviance = _evaluate(rows, z[:count], scale, beta, eta, score, state, pull, exact)
                first, wasted = max(deviance - saturated, 1e-300), 1 << 30
            # A new Hessian is due when the steps that an old one wastes have cost as much.
            if wasted > size // 16:
                frozen, old, wasted = state.copy(), 0, 0
            _fill_hessian(rows, frozen, z[:count], scale, old, hessian)
            if kind != CONVEX:
                _curvatures(rows, state, z, scale, edges[: entered + 1], rescales)

            for slot in range(size):
                beta[slot], gradient[slot] = evaluated[slot], exact[slot]
                hessian[slot, slot] *= 1 + damping
            arrays = hessian, order[:entered], edges, beta, gradient, group_weights, rescales
            sweeps = _descend(*arrays, penalty, kind, shape, precision, sweeps)
            largest = expected = onward = 0.0
            for slot in range(size):
                hessian[slot, slot] /= 1 + damping
                onward += hessian[slot, slot] * step[slot] * (beta[slot] - evaluated[slot])
                step[slot], before[slot] = beta[slot] - evaluated[slot], exact[slot]
                largest = max(largest, hessian[slot, slot] * step[slot] ** 2)
                expected += step[slot] * (exact[slot] - gradient[slot])
            is_settled = largest * (1 + damping) ** 2 < (_LAST_STEP * precision) ** 2 and (
                steps > 0 or largest == 0
            )
            if is_settled:
                continue
            steps, length = steps + 1, 1.0
            wasted += steps > 1
            deviance = _evaluate(rows, z[:count], scale, step, eta, score, state, pull, exact)
            while length > 1e-20 and largest > precision**2:
                met = 0.0
                for slot in range(size):
                    met += (beta[slot] - evaluated[slot]) * (before[slot] - exact[slot])
                if met <= _OVERSHOOT * length * expected:
                    break
                length, wasted = length / 2, 1 << 30
                for slot in range(size):
                    step[slot] = (evaluated[slot] - beta[slot]) / 2
                    beta[slot] += step[slot]
                deviance = _evaluate(rows, z[:count], scale, step, eta, score, state, pull, exact)
            # A concave penalty can jump between two minima for ever, unless its steps are short.
            is_erratic = kind != CONVEX and ((onward < 0 and steps > 2) or length < 0.3)
            damping = min(2 * damping + 0.2, 10.0) if is_erratic else 0.9 * damping
            for slot in range(size):
                evaluated[slot] = beta[slot]
            if deviance - saturated < least * first:
                break

        is_stuck = steps >= _MAX_NEWTON or (sweeps < 0 and steps > 10)
        is_saturated = deviance - saturated < _NEAR_PERFECT * first or 5 * count > n
        if kind != CONVEX and is_stuck and is_saturated and k > 0:
            break
        used = 0
        for slot in range(count * width):
            path[k, slot] = beta[slot]
            used += beta[slot] != 0
        unexplained[k], solved = (deviance - saturated) / first, k + 1
        converged[k] = sweeps >= 0 and steps < _MAX_NEWTON
        if (
            unexplained[k] < least
            or used > max_size * width
            or (stop_early and _is_spent(unexplained, k))
        ):
            break
    return active[:count].copy(), path[:solved, : count * width], converged[:solved]


@kernel
def _longer(z: Floats, count: int) -> Floats:
    longer = np.empty((count, z.shape[1]), z.dtype)
    for a in range(len(z)):
        for i in range(z.shape[1]):
            longer[a, i] = z[a, i]
    return longer


@kernel
def _curvatures(
    rows: Rows, state: Floats, z: Floats, scale: Floats, edges: Ints, out: Floats
) -> None:
    """Each group's mean working variance, by which ncvreg rescales MCP and SCAD."""
    width, working = len(rows[1]), np.zeros(len(scale))
    for c in range(width):
        for i in range(len(scale)):
            own = rows[2][i] * state[c, i] * (1 - state[c, i]) if width > 1 else state[0, i]
            working[i] += own * scale[i] ** 2 / width
    for g in range(len(edges) - 1):
        total = 0.0
        for a in range(edges[g] // width, edges[g + 1] // width):
            for i in range(len(scale)):
                total += working[i] * z[a, i] * z[a, i]
        out[g] = total * width / (edges[g + 1] - edges[g])
