"""Loops of the adaptive rule: grow clusters around centres, then consolidate them."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.jit import kernel
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._numerics.vector_kernels import dot, subtract

_REFINEMENTS = 3  # Growing only needs to be near, since consolidation follows.


class Search(NamedTuple):
    """The variables that may join a cluster at one ``threshold``, and the way to find them.

    ``columns`` holds one centred, unit-length variable per row, so a dot product is a correlation.
    The next four are those of ``neighbours.Neighbours``. ``held`` is how closely each variable
    follows the cluster that it is in, or 0. The last three are scratch space.
    """

    columns: Floats
    starts: Ints
    names: Ints
    strengths: Floats
    blind: Floats
    threshold: float
    is_free: Mask
    held: Floats
    is_seen: Mask
    found: Ints
    fits: Floats


class Clusters(NamedTuple):
    """Cluster k is ``members[starts[k] : starts[k + 1]]``.

    ``axes``, ``eigenvalues`` and ``spreads`` are from ``_principal_axis``.
    """

    members: Ints
    starts: Ints
    axes: Floats
    eigenvalues: Floats
    spreads: Floats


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
def _reach(search: Search, members: Ints, level: float, axis: Floats, bar: float) -> int:
    """List every free variable that may follow ``axis`` at ``bar``, and return their number.

    They go in ``found``, and their |correlations| with it in ``fits``. A variable that correlates r
    with a combination of the members correlates at least ``level`` = r / spread with one of them,
    so complete lists hold all that can join. Where the lists are only partial, those that would
    join lead on to the rest.
    """
    found, fits, count = search.found, search.fits, 0
    for i in members:
        if search.blind[i] >= level:
            for j in range(len(search.is_free)):
                if search.is_free[j]:
                    found[count], fits[count] = j, abs(dot(search.columns[j], axis))
                    count += 1
            return count
    for i in members:
        if search.is_free[i]:
            search.is_seen[i], found[count] = True, i
            count += 1
    n_members, place = count, 0
    for i in members:
        count = _list_neighbours(search, i, level, count)
    while place < count:
        fits[place] = abs(dot(search.columns[found[place]], axis))
        if place >= n_members and fits[place] >= max(bar, search.held[found[place]]):
            count = _list_neighbours(search, found[place], level, count)
        place += 1
    for j in found[:count]:
        search.is_seen[j] = False
    return count


@kernel
def _list_neighbours(search: Search, i: int, level: float, count: int) -> int:
    """Add i's free neighbours at ``level`` to the ``count`` found, and return the new count."""
    for edge in range(search.starts[i], search.starts[i + 1]):
        j = search.names[edge]
        if search.strengths[edge] >= level and search.is_free[j] and not search.is_seen[j]:
            search.is_seen[j], search.found[count] = True, j
            count += 1
    return count


@kernel
def _gather(search: Search, members: Ints, level: float, axis: Floats, bar: float) -> Ints:
    """The centre, which is the first member, and those whose |correlation| reaches ``bar``."""
    n_found = _reach(search, members, level, axis, bar)
    gathered, count = np.empty(n_found + 1, np.int64), 1
    gathered[0] = members[0]
    for place in range(n_found):
        if search.found[place] != members[0] and search.fits[place] >= bar:
            gathered[count] = search.found[place]
            count += 1
    return gathered[:count]


@kernel
def _grow(search: Search, centre: int, centres: Ints) -> None:
    """Give a centre its cluster, whose members are then no longer free."""
    threshold, bar = search.threshold, np.sqrt(search.threshold)
    axis = search.columns[centre].copy()
    members = _gather(search, centres[centre : centre + 1], threshold, axis, threshold)
    for _ in range(_REFINEMENTS):
        if len(members) == 1:
            break
        spread = _principal_axis(search.columns, members, axis)[1]
        previous, members = members, _gather(search, members, bar / spread, axis, bar)
        if _same_set(previous, members, search.is_seen):
            break
    for j in members:
        centres[j], search.is_free[j] = centre, False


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
def grow_first(
    search: Search, response: Floats, relevance: Floats, count: int, centres: Ints
) -> Floats:
    """Grow up to ``count`` clusters, each around the variable that adds most to earlier centres.

    Returns how much of the response each variable that is still free would add to them all.
    """
    p, m = search.columns.shape
    left, inner, gains = np.ones(p), relevance.copy(), np.empty(p)
    basis = np.empty((min(count, m), m))
    for absorbed in range(len(basis) + 1):
        centre = 0
        for j in range(p):
            gain = inner[j] * inner[j] / left[j] if left[j] > EXHAUSTED else 0.0
            gains[j] = gain if search.is_free[j] else -1.0
            centre = j if gains[j] > gains[centre] else centre
        if absorbed == len(basis) or not search.is_free[centre] or left[centre] <= EXHAUSTED:
            break
        _grow(search, centre, centres)
        _absorb(
            search.columns, response, centre, basis[: absorbed + 1], search.is_free, left, inner
        )
    return gains


@kernel
def grow_in_turn(search: Search, order: Ints, centres: Ints) -> None:
    """Grow a cluster around each of these variables that is still free when its turn comes."""
    for centre in order:
        if search.is_free[centre]:
            _grow(search, centre, centres)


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
def sort_by_label(labels: Ints, members: Ints, starts: Ints) -> None:
    """Write the ``members`` and ``starts`` of ``Clusters``. Negative labels are left out."""
    starts[:] = 0
    for label in labels:
        if label >= 0:
            starts[label + 2] += 1
    for k in range(2, len(starts)):
        starts[k] += starts[k - 1]
    for j in range(len(labels)):
        if labels[j] >= 0:
            members[starts[labels[j] + 1]] = j
            starts[labels[j] + 1] += 1


@kernel
def find_axes(search: Search, clusters: Clusters, numbers: Ints) -> None:
    """Bring the axes of some clusters up to date, and how closely their members are ``held``."""
    for k in numbers:
        members = clusters.members[clusters.starts[k] : clusters.starts[k + 1]]
        clusters.eigenvalues[k], clusters.spreads[k] = _principal_axis(
            search.columns, members, clusters.axes[k]
        )
        for j in members:
            search.held[j] = abs(dot(search.columns[j], clusters.axes[k]))


@kernel
def attract(search: Search, clusters: Clusters, numbers: Ints, best: Floats, labels: Ints) -> None:
    """Label the variables that follow one of some clusters' axes closely, and the ``best`` yet."""
    bar = np.sqrt(search.threshold)
    for k in numbers:
        members = clusters.members[clusters.starts[k] : clusters.starts[k + 1]]
        for place in range(
            _reach(search, members, bar / clusters.spreads[k], clusters.axes[k], bar)
        ):
            j, fit = search.found[place], search.fits[place]
            if fit >= bar and (fit > best[j] or (fit == best[j] and k < labels[j])):
                best[j], labels[j] = fit, k
