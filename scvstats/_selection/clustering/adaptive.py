"""The default clustering rule, our own: a correlation threshold chosen by BIC.

At a threshold t, a cluster grows around the variable that explains most of y, and keeps those whose
R² with its principal component reaches t. We take each cluster for a one-factor model with equal
unique variances, as in probabilistic PCA (Tipping & Bishop 1999). With m members and a first
eigenvalue λ, the log determinant of its correlations is then

    ln λ + (m - 1) ln((m - λ) / (m - 1)).

The BIC counts that n - 1 times, and adds ln n for each loading and 2 ln p for the choice of centre.
"""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import IN_CACHE, in_blocks
from scvstats._numerics.copies import find_originals
from scvstats._numerics.neighbours import Neighbours, chance_correlation, find_neighbours
from scvstats._numerics.parallel import QUIET, Runner
from scvstats._numerics.standardise import Standardised
from scvstats._selection.clustering.partition import Partition

if TYPE_CHECKING:
    from scvstats._selection.clustering.kernels import Search

# Finer toward 1, where neighbouring channels of a spectrum lie.
_GRID = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)
_CONSOLIDATIONS = 10  # A cap, in case borderline variables keep changing sides.
_LEAST_UNIQUE = 1e-12  # Members that their factor fits exactly would have a BIC of -∞.
# Absorbing a centre costs a pass over the data, and only changes the order of later centres.
_MAX_ABSORBED, _MOST_CELLS_READ = 50, 50_000_000


def cluster_adaptively(
    data: Standardised, threshold: float | None = None, runner: Runner = QUIET
) -> Partition:
    """Cluster at the given threshold, or at the candidate with the lowest BIC."""
    # Exact copies would fit a factor perfectly and so split off from their true cluster.
    distinct, stand_in = np.unique(find_originals(data.columns), return_inverse=True)
    columns = data.columns if len(distinct) == len(stand_in) else data.columns[distinct]

    thresholds = candidate_thresholds(data.n, len(columns)) if threshold is None else [threshold]
    relevance = columns @ data.response
    neighbours = find_neighbours(columns, min(thresholds), runner, relevance)
    task = partial(_cluster, columns, data, relevance, neighbours)
    # The lowest take longest, and so are begun first.
    partitions, bics = zip(*runner.share(task, thresholds[::-1], "thresholds")[::-1], strict=True)
    best = int(np.argmin(bics))
    return Partition(
        labels=np.unique(partitions[best], return_inverse=True)[1][stand_in],
        path={
            "threshold": np.array(thresholds),
            "n_clusters": np.array([np.count_nonzero(np.bincount(each)) for each in partitions]),
            "bic": np.array(bics),
            "chosen": np.arange(len(bics)) == best,
        },
    )


def candidate_thresholds(n: float, p: int) -> list[float]:
    """The thresholds from 1, which clusters nothing, down to what a variable meets by chance."""
    if p <= 1:
        return [1.0]
    chance = chance_correlation(n, p)
    lowest = [chance] if chance > _GRID[0] else []
    return [1.0, *(value for value in reversed(_GRID) if value > chance), *lowest]


def _cluster(
    columns: Floats, data: Standardised, relevance: Floats, neighbours: Neighbours, threshold: float
) -> tuple[Ints, float]:
    """The labels at one threshold, which are not yet consecutive, and their BIC."""
    n, p = data.n, len(columns)
    if not np.any(neighbours.strongest >= threshold):
        return np.arange(p), 0.0
    centres = _grow(_search(columns, neighbours, threshold), data, relevance)
    shared = np.flatnonzero(np.bincount(centres) > 1)
    numbers = np.full(p, -1)
    numbers[shared] = np.arange(len(shared))
    labels, eigenvalues = _consolidate(
        _search(columns, neighbours, threshold), numbers[centres], columns[shared]
    )
    sizes = np.bincount(labels[labels >= 0], minlength=len(shared))
    bic = _one_factor_bic(sizes[sizes > 1], eigenvalues[sizes > 1], n, p)
    return np.where(labels >= 0, labels, len(shared) + np.arange(p)), bic


def _search(columns: Floats, neighbours: Neighbours, threshold: float) -> "Search":
    """A variable is free to join a cluster if it correlates at the threshold with any other."""
    from scvstats._selection.clustering.kernels import Search

    p = len(columns)
    return Search(
        columns,
        *neighbours.graph,
        threshold=float(threshold),
        is_free=neighbours.strongest >= threshold,
        held=np.zeros(p),
        is_seen=np.zeros(p, dtype=bool),
        found=np.empty(p, dtype=int),
        fits=np.empty(p),
    )


def _grow(search: "Search", data: Standardised, relevance: Floats) -> Ints:
    """The centre of each variable's cluster. One that is not free is its own."""
    from scvstats._selection.clustering.kernels import grow_first, grow_in_turn

    n, centres = data.n, np.arange(len(relevance))
    count = min(int(n / np.log(n)), _MAX_ABSORBED, _MOST_CELLS_READ // search.columns.size + 2)
    gains = grow_first(search, data.response, relevance, count, centres)
    free = np.flatnonzero(search.is_free)
    order = free[np.argsort(-gains[free], kind="stable")]
    for some in in_blocks(order, len(data.response), IN_CACHE):  # Ctrl-C is heard between them.
        grow_in_turn(search, some, centres)
    return centres


def _consolidate(search: "Search", labels: Ints, axes: Floats) -> tuple[Ints, Floats]:
    """Move each free variable to the cluster whose axis it follows best, if any is close.

    ``labels`` is -1 for a variable that stands alone, and ``axes`` has a starting vector for
    each cluster. Returns the new labels and the eigenvalues of the clusters that still have
    two or more members.
    """
    from scvstats._selection.clustering.kernels import Clusters, attract, find_axes, sort_by_label

    p, count = len(labels), len(axes)
    members, starts = np.empty(p, dtype=int), np.empty(count + 2, dtype=int)
    clusters = Clusters(members, starts, axes, np.ones(count), np.ones(count))
    is_changed = np.arange(count + 1) < count  # The last stands for no cluster.
    moved, cells_each = labels, search.columns.size // max(count, 1)
    for _ in range(_CONSOLIDATIONS + 1):
        labels, is_unsettled = moved, is_changed[moved]
        sort_by_label(labels, members, starts)
        shared = np.flatnonzero(np.diff(starts[:-1]) > 1)
        changed, unchanged = shared[is_changed[shared]], shared[~is_changed[shared]]
        for numbers in in_blocks(changed, cells_each):
            find_axes(search, clusters, numbers)

        # A variable has already chosen between its cluster and any other, if neither has changed.
        best, moved = np.where(is_unsettled, 0, search.held), np.where(is_unsettled, -1, labels)
        for numbers in in_blocks(changed, cells_each):
            attract(search, clusters, numbers, best, moved)
        unsettled = search._replace(is_free=search.is_free & is_unsettled)
        for numbers in in_blocks(unchanged, cells_each):
            attract(unsettled, clusters, numbers, best, moved)

        if not (has_moved := moved != labels).any():
            break
        is_changed[:] = False
        is_changed[labels[has_moved]] = is_changed[moved[has_moved]] = True
        is_changed[-1], search.held[:] = False, best
    return labels, clusters.eigenvalues


def _one_factor_bic(sizes: Ints, eigenvalues: Floats, n: float, p: int) -> float:
    """The BIC of independent one-factor blocks, less that of independent variables."""
    unique_variance = np.maximum((sizes - eigenvalues) / (sizes - 1), _LEAST_UNIQUE)
    log_determinant = np.log(eigenvalues) + (sizes - 1) * np.log(unique_variance)
    return float(np.sum((n - 1) * log_determinant + sizes * np.log(n) + 2 * np.log(p)))
