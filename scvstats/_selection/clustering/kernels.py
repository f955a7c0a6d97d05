"""Loops of the adaptive rule: grow clusters around centres, then consolidate them.

``columns`` holds one centred, unit-length variable per row, so a dot product is a correlation.
``graph`` is the (starts, names, strengths, blind) of ``neighbours.Neighbours``.
"""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import interruptible, kernel
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._numerics.vector_kernels import dot, subtract

Lists = tuple[Ints, Ints, Floats, Floats]

_BLOCK = 256  # About the root of the most variables.
_REFINEMENTS = 3  # Growing only needs to be near, since consolidation follows.
_CONSOLIDATIONS = 10  # A cap, in case borderline variables keep changing sides.


@kernel
def _assign(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(target)):
        target[i] = factor * source[i]


@kernel
def _principal_axis(columns: Floats, members: Ints, axis: Floats) -> tuple[float, float]:
    """Turn ``axis`` into the members' first principal component, by power iteration.

    Returns its eigenvalue and its spread: the sum of |a_i| when axis = sum of a_i * member_i.
    """
    image = np.empty(len(axis))
    eigenvalue = spread = 0.0
    for _ in range(1000):
        image[:] = 0.0
        spread = 0.0
        for j in members:
            loading = dot(columns[j], axis)
            subtract(image, -loading, columns[j])
            spread += abs(loading)
        eigenvalue = np.sqrt(dot(image, image))
        cosine = dot(image, axis) / eigenvalue
        _assign(axis, 1 / eigenvalue, image)
        if cosine > 1 - 1e-13:
            break
    return eigenvalue, spread / eigenvalue


@kernel
def _within_reach(
    graph: Lists, members: Ints, level: float, wanted: Mask, seen: Mask, found: Ints
) -> Ints:
    """List every wanted variable that may correlate with some member at ``level`` or more.

    A variable that correlates r with a combination of the members correlates at least
    r / spread with one of them, so this finds all that can join a cluster. ``seen`` and
    ``found`` are scratch space.
    """
    starts, names, strengths, blind = graph
    count = 0
    for i in members:
        if blind[i] >= level:
            for j in range(len(wanted)):
                found[count] = j
                count += wanted[j]
            return found[:count]
    for i in members:
        if wanted[i]:
            seen[i] = True
            found[count] = i
            count += 1
    for i in members:
        for edge in range(starts[i], starts[i + 1]):
            j = names[edge]
            if strengths[edge] >= level and wanted[j] and not seen[j]:
                seen[j] = True
                found[count] = j
                count += 1
    for j in found[:count]:
        seen[j] = False
    return found[:count]


@kernel
def _gather(columns: Floats, candidates: Ints, centre: int, axis: Floats, bar: float) -> Ints:
    """The centre, and the candidates whose |correlation| with ``axis`` reaches ``bar``."""
    members = np.empty(len(candidates) + 1, np.int64)
    members[0] = centre
    count = 1
    for j in candidates:
        if j != centre and abs(dot(columns[j], axis)) >= bar:
            members[count] = j
            count += 1
    return members[:count]


@kernel
def _absorb(
    columns: Floats,
    response: Floats,
    centre: int,
    basis: Floats,
    free: Mask,
    left: Floats,
    inner: Floats,
) -> None:
    """One Gram-Schmidt step for the free variables. The new direction is ``basis[-1]``."""
    direction = basis[-1]
    _assign(direction, 1.0, columns[centre])
    for _ in range(2):
        for k in range(len(basis) - 1):
            subtract(direction, dot(basis[k], direction), basis[k])
    _assign(direction, 1 / np.sqrt(dot(direction, direction)), direction)
    explained = dot(direction, response)
    for j in range(len(free)):
        if free[j]:
            overlap = dot(columns[j], direction)
            left[j] -= overlap * overlap
            inner[j] -= overlap * explained


@kernel
def _most_relevant(free: Mask, left: Floats, inner: Floats, tops: Floats) -> int:
    """The free variable whose residual explains most of the response, or -1 if none is free.

    No variable in block b explains more than ``tops[b]``, so most blocks need no second look.
    """
    while True:
        block = 0
        for b in range(len(tops)):
            block = b if tops[b] > tops[block] else block
        best, best_gain = -1, -1.0
        for j in range(block * _BLOCK, min((block + 1) * _BLOCK, len(free))):
            if free[j]:
                gain = inner[j] * inner[j] / left[j] if left[j] > EXHAUSTED else 0.0
                if gain > best_gain:
                    best, best_gain = j, gain
        if best_gain >= tops[block]:
            return best
        tops[block] = best_gain


@kernel
def grow(
    columns: Floats,
    response: Floats,
    relevance: Floats,
    graph: Lists,
    eligible: Mask,
    threshold: float,
    max_absorbed: int,
) -> Ints:
    """Label each variable with its cluster's centre. One that is not eligible is its own."""
    p, m = columns.shape
    centres = np.arange(p)
    free, left, inner = eligible.copy(), np.ones(p), relevance.copy()
    seen, found = np.zeros(p, np.bool_), np.empty(p + 1, np.int64)
    basis = np.empty((min(max_absorbed, m), m))
    absorbed, tops = 0, np.full(p // _BLOCK + 1, np.inf)
    bar = np.sqrt(threshold)
    while True:
        centre = _most_relevant(free, left, inner, tops)
        if centre < 0:
            return centres
        axis = columns[centre].copy()
        near = _within_reach(graph, centres[centre : centre + 1], threshold, free, seen, found)
        members = _gather(columns, near, centre, axis, threshold)
        for _ in range(_REFINEMENTS):
            if len(members) == 1:
                break
            spread = _principal_axis(columns, members, axis)[1]
            near = _within_reach(graph, members, bar / spread, free, seen, found)
            previous = members
            members = _gather(columns, near, centre, axis, bar)
            if _same_set(previous, members, seen):
                break
        for j in members:
            centres[j] = centre
            free[j] = False
        if absorbed < len(basis) and left[centre] > EXHAUSTED:
            absorbed += 1
            _absorb(columns, response, centre, basis[:absorbed], free, left, inner)
            tops[:] = np.inf


@kernel
def _same_set(a: Ints, b: Ints, seen: Mask) -> bool:
    for j in a:
        seen[j] = True
    shared = 0
    for j in b:
        shared += seen[j]
    for j in a:
        seen[j] = False
    return shared == len(a) and shared == len(b)


@kernel
def _sort_by_label(labels: Ints, n_labels: int) -> tuple[Ints, Ints]:
    """Cluster k is ``order[starts[k] : starts[k + 1]]``. Negative labels are left out."""
    starts = np.zeros(n_labels + 2, np.int64)
    for label in labels:
        if label >= 0:
            starts[label + 2] += 1
    for k in range(2, len(starts)):
        starts[k] += starts[k - 1]
    order = np.empty(len(labels), np.int64)
    for j in range(len(labels)):
        if labels[j] >= 0:
            order[starts[labels[j] + 1]] = j
            starts[labels[j] + 1] += 1
    return order, starts


@interruptible
@kernel
def consolidate(
    columns: Floats, graph: Lists, eligible: Mask, threshold: float, labels: Ints, axes: Floats
) -> tuple[Ints, Floats]:
    """Move each eligible variable to the cluster whose axis it follows best, if any is close.

    ``labels`` is -1 for a variable that stands alone, and ``axes`` has a starting vector for
    each cluster. Returns the new labels and the eigenvalues of the clusters that still have
    two or more members.
    """
    p, n_clusters = len(columns), len(axes)
    seen, found = np.zeros(p, np.bool_), np.empty(p + 1, np.int64)
    eigenvalues, spreads = np.ones(n_clusters), np.ones(n_clusters)
    changed = np.ones(n_clusters, np.bool_)
    bar = np.sqrt(threshold)
    for sweep in range(_CONSOLIDATIONS + 1):
        order, starts = _sort_by_label(labels, n_clusters)
        best, moved_to = np.zeros(p), np.full(p, -1)
        for k in range(n_clusters):
            members = order[starts[k] : starts[k + 1]]
            if len(members) < 2:
                continue
            if changed[k]:
                eigenvalues[k], spreads[k] = _principal_axis(columns, members, axes[k])
            for j in _within_reach(graph, members, bar / spreads[k], eligible, seen, found):
                correlation = abs(dot(columns[j], axes[k]))
                if correlation >= bar and correlation > best[j]:
                    best[j], moved_to[j] = correlation, k
        changed[:] = False
        moves = 0
        for j in range(p):
            if moved_to[j] != labels[j]:
                moves += 1
                for k in (labels[j], moved_to[j]):
                    if k >= 0:
                        changed[k] = True
        if moves == 0 or sweep == _CONSOLIDATIONS:
            break
        labels = moved_to
    return labels, eigenvalues
