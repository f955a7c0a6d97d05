"""The loops of monotone clustering: the cooperative lasso, 1-D k-means, and their alternation."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.vector_kernels import subtract

CONVERGED, OUT_OF_ROUNDS, EMPTY = 0, 1, 2

_BINS = 1024  # Far narrower than any cluster; the final cuts are exact.
_STEPS_PER_VISIT = 8  # Steps within a block are cheap beside updating the whole gradient.
_MAX_SWEEPS = 10_000  # Only a guard against cycling.


@kernel
def _part_lengths(values: Floats, start: int, end: int, sign: int) -> tuple[float, float]:
    """The lengths of a block's positive and negative parts; 0 for a part that ``sign`` forbids."""
    positive = negative = 0.0
    for i in range(start, end):
        if values[i] > 0:
            positive += values[i] * values[i]
        else:
            negative += values[i] * values[i]
    return np.sqrt(positive) * (sign >= 0), np.sqrt(negative) * (sign <= 0)


@kernel
def _sweep(
    gram: Floats,
    starts: Ints,
    curvatures: Floats,
    penalties: Floats,
    signs: Ints,
    beta: Floats,
    gradient: Floats,
) -> float:
    """A few proximal steps on each block in turn. Returns the largest change."""
    before, local, trial = np.empty(len(beta)), np.empty(len(beta)), np.empty(len(beta))
    largest = 0.0
    for j in range(len(penalties)):
        start, end, curvature = starts[j], starts[j + 1], curvatures[j]
        is_zero = max(_part_lengths(beta, start, end, 0)) == 0
        if is_zero and max(_part_lengths(gradient, start, end, signs[j])) <= penalties[j]:
            continue
        for i in range(start, end):
            before[i], local[i] = beta[i], gradient[i]
        for _ in range(_STEPS_PER_VISIT):
            for i in range(start, end):
                trial[i] = beta[i] + local[i] / curvature
            positive, negative = _part_lengths(trial, start, end, signs[j])
            for i in range(start, end):
                length = positive if trial[i] > 0 else negative
                shrunk = length - penalties[j] / curvature
                change = (trial[i] * shrunk / length if shrunk > 0 else 0.0) - beta[i]
                beta[i] += change
                for k in range(start, end):
                    local[k] -= change * gram[i, k]
        for i in range(start, end):
            if beta[i] != before[i]:
                subtract(gradient, beta[i] - before[i], gram[i])
                largest = max(largest, curvature * abs(beta[i] - before[i]))
    return largest


@kernel
def solve_cooperative(
    gram: Floats,
    starts: Ints,
    curvatures: Floats,
    penalties: Floats,
    signs: Ints,
    beta: Floats,
    gradient: Floats,
    tol: float,
) -> None:
    """Minimise b'Gb / 2 - b'c + sum of penalty_j (|b_j+| + |b_j-|) by block descent, in place.

    ``gradient`` is c - Gb. Block j is ``starts[j] : starts[j + 1]``, ``curvatures[j]`` is the
    top eigenvalue of its part of G, and a non-zero ``signs[j]`` forces its sign.
    """
    members, values, slopes = np.empty(len(beta), np.int64), beta.copy(), gradient.copy()
    # Copies of the arguments for the blocks in use alone, which are swept until they settle.
    edges, bends, weights, sides = starts.copy(), curvatures.copy(), penalties.copy(), signs.copy()
    sweeps = 0
    while sweeps < _MAX_SWEEPS:
        if _sweep(gram, starts, curvatures, penalties, signs, beta, gradient) < tol:
            return
        count = size = 0
        for j in range(len(penalties)):
            if max(_part_lengths(beta, starts[j], starts[j + 1], 0)) > 0:
                bends[count], weights[count], sides[count] = curvatures[j], penalties[j], signs[j]
                for i in range(starts[j], starts[j + 1]):
                    members[size], values[size], slopes[size] = i, beta[i], gradient[i]
                    size += 1
                count += 1
                edges[count] = size
        part = np.empty((size, size))
        for a in range(size):
            for b in range(size):
                part[a, b] = gram[members[a], members[b]]
        change = np.inf
        while change >= tol and sweeps < _MAX_SWEEPS:
            change = _sweep(
                part, edges, bends, weights[:count], sides, values[:size], slopes[:size]
            )
            sweeps += 1
        for a in range(size):
            subtract(gradient, values[a] - beta[members[a]], gram[members[a]])
            beta[members[a]] = values[a]


@kernel
def best_cuts(counts: Floats, sums: Floats, n_clusters: int) -> Ints:
    """Exact k-means on ordered items, given the running totals of their weights and values.

    Returns the first item of each cluster, then the number of items. Minimising the sum of
    squares within clusters is maximising the sum of total² / weight. The best last cut moves
    right as items are added, so divide and conquer finds each layer in O(m log m).
    """
    m = len(counts) - 1
    best, last_cut = np.zeros((n_clusters, m + 1)), np.zeros((n_clusters, m + 1), np.int32)
    for end in range(1, m + 1):
        best[0, end] = sums[end] ** 2 / counts[end]
    for k in range(1, n_clusters):
        pending = [(m if k == n_clusters - 1 else k + 1, m, k, m - 1)]
        while pending:
            low, high, first_cut, final_cut = pending.pop()
            end = (low + high) // 2
            top, chosen = -1.0, first_cut
            for cut in range(first_cut, min(final_cut, end - 1) + 1):
                value = best[k - 1, cut] + (sums[end] - sums[cut]) ** 2 / (
                    counts[end] - counts[cut]
                )
                if value > top:
                    top, chosen = value, cut
            best[k, end], last_cut[k, end] = top, chosen
            if low < end:
                pending.append((low, end - 1, first_cut, chosen))
            if end < high:
                pending.append((end + 1, high, chosen, final_cut))
    cuts = np.zeros(n_clusters + 1, np.int64)
    cuts[n_clusters] = m
    for k in range(n_clusters - 1, 0, -1):
        cuts[k] = last_cut[k, cuts[k + 1]]
    return cuts


@kernel
def _cluster(scores: Floats, labels: Ints, sizes: Floats, means: Floats) -> bool:
    """K-means that cuts only between fine bins, which needs no sort. False if it cannot be done.

    Each score then goes to its nearest mean, so no label depends on where a bin happens to end.
    """
    low = high = scores[0]
    for value in scores:
        low, high = min(low, value), max(high, value)
    n_bins = min(_BINS, 4 * len(scores))
    scale = n_bins / (high - low)
    counts, sums = np.zeros(n_bins + 2), np.zeros(n_bins + 2)
    for value in scores:
        position = int((value - low) * scale) + 1
        counts[position] += 1
        sums[position] += value
    filled = 0
    for position in range(1, n_bins + 2):
        if counts[position] > 0:
            filled += 1
            counts[filled] = counts[filled - 1] + counts[position]
            sums[filled] = sums[filled - 1] + sums[position]
    if filled < len(means):
        return False
    cuts = best_cuts(counts[: filled + 1], sums[: filled + 1], len(means))
    for k in range(len(means)):
        sizes[k] = counts[cuts[k + 1]] - counts[cuts[k]]
        means[k] = (sums[cuts[k + 1]] - sums[cuts[k]]) / sizes[k]
    labels[:] = 0
    for k in range(1, len(means)):
        boundary = (means[k - 1] + means[k]) / 2
        for i in range(len(scores)):
            labels[i] += scores[i] > boundary
    return True


@interruptible
@kernel
def alternate(
    basis: Floats,
    gram: Floats,
    starts: Ints,
    curvatures: Floats,
    penalties: Floats,
    signs: Ints,
    scores: Floats,
    n_clusters: int,
    tol: float,
    max_rounds: int,
) -> tuple[Floats, Ints, float, int]:
    """Regress each row's cluster mean on the basis, rescale, cluster, and repeat.

    ``basis`` has one standardised function per row. ``scores`` is the standardised start, and is
    overwritten. Returns coefficients that give a score of variance 1, the labels, the share of
    the variance within clusters, and how the loop ended.
    """
    width, n = basis.shape
    beta, gradient = np.zeros(width), np.zeros(width)
    labels, previous = np.zeros(n, np.int32), np.full(n, -1, np.int32)
    sizes, means, old_means = np.zeros(n_clusters), np.zeros(n_clusters), np.zeros(n_clusters)
    totals = np.zeros((n_clusters, width))  # Of each function over each cluster.
    spread, status = 1.0, OUT_OF_ROUNDS
    for done in range(max_rounds + 1):
        if not _cluster(scores, labels, sizes, means):
            return beta, labels, 1.0, EMPTY
        moved = 0
        for i in range(n):
            if labels[i] != previous[i]:
                moved += 1
                for c in range(width):
                    totals[labels[i], c] += basis[c, i]
                    if done > 0:
                        totals[previous[i], c] -= basis[c, i]
                previous[i] = labels[i]
        shift = 0.0
        for k in range(n_clusters):
            shift += sizes[k] * (means[k] - old_means[k]) ** 2 / (n - 1)
            old_means[k] = means[k]
        # Labels can rest while the coefficients still move; in a long table a few never rest.
        if moved <= n // 2000 and shift < tol:
            status = CONVERGED
        if status == CONVERGED or done == max_rounds:
            break

        gradient[:] = 0.0
        for k in range(n_clusters):
            subtract(gradient, -means[k] / (n - 1), totals[k])
        for c in range(width):
            if beta[c] != 0:
                subtract(gradient, beta[c], gram[c])
        # While the clusters are moving, an exact regression on them is wasted.
        precision = max(0.01 * np.sqrt(min(shift + moved / n, 0.01)), 1e-5)
        solve_cooperative(gram, starts, curvatures, penalties, signs, beta, gradient, precision)
        scores[:] = 0.0
        for c in range(width):
            if beta[c] != 0:
                for i in range(n):
                    scores[i] += beta[c] * basis[c, i]
        squares = 0.0
        for value in scores:
            squares += value * value
        if squares < 1e-20:
            return beta, labels, 1.0, EMPTY
        spread = np.sqrt(squares / (n - 1))
        for i in range(n):
            scores[i] /= spread
    within = 1.0
    for k in range(n_clusters):
        within -= sizes[k] * means[k] ** 2 / (n - 1)
    for c in range(width):
        beta[c] /= spread
    return beta, labels, max(within, 0.0), status
