"""The default clustering rule, our own: a correlation threshold chosen by BIC.

At a threshold t, a cluster grows around the variable that explains most of y, and keeps those whose
R² with its principal component reaches t. We take each cluster for a one-factor model with equal
unique variances, as in probabilistic PCA (Tipping & Bishop 1999). With m members and a first
eigenvalue λ, the log determinant of its correlations is then

    ln λ + (m - 1) ln((m - λ) / (m - 1)).

The BIC counts that n - 1 times, and adds ln n for each loading and 2 ln p for the choice of centre.
"""

from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.copies import find_originals
from scvstats._numerics.neighbours import Neighbours, chance_correlation, find_neighbours
from scvstats._numerics.parallel import QUIET, Runner
from scvstats._numerics.standardise import Standardised
from scvstats._selection.clustering.partition import Partition

# Finer toward 1, where neighbouring channels of a spectrum lie.
_GRID = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999, 0.9999)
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
    neighbours = find_neighbours(columns, min(thresholds), runner)
    relevance = columns @ data.response
    task = partial(_cluster, columns, data, relevance, neighbours)
    partitions, bics = zip(*runner.share(task, thresholds, "thresholds"), strict=True)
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
    from scvstats._selection.clustering.kernels import consolidate, grow

    n, p = data.n, len(columns)
    eligible = neighbours.strongest >= threshold
    if not eligible.any():
        return np.arange(p), 0.0
    graph = neighbours.graph
    max_absorbed = min(int(n / np.log(n)), _MAX_ABSORBED, _MOST_CELLS_READ // columns.size + 2)
    centres = grow(columns, data.response, relevance, graph, eligible, threshold, max_absorbed)
    shared = np.flatnonzero(np.bincount(centres) > 1)
    numbers = np.full(p, -1)
    numbers[shared] = np.arange(len(shared))
    labels, eigenvalues = consolidate(
        columns, graph, eligible, threshold, numbers[centres], columns[shared]
    )
    sizes = np.bincount(labels[labels >= 0], minlength=len(shared))
    bic = _one_factor_bic(sizes[sizes > 1], eigenvalues[sizes > 1], n, p)
    return np.where(labels >= 0, labels, len(shared) + np.arange(p)), bic


def _one_factor_bic(sizes: Ints, eigenvalues: Floats, n: float, p: int) -> float:
    """The BIC of independent one-factor blocks, less that of independent variables."""
    unique_variance = np.maximum((sizes - eigenvalues) / (sizes - 1), _LEAST_UNIQUE)
    log_determinant = np.log(eigenvalues) + (sizes - 1) * np.log(unique_variance)
    return float(np.sum((n - 1) * log_determinant + sizes * np.log(n) + 2 * np.log(p)))
