"""SCV-LV (Chen & Vigneau 2016): take the response's branch of the tree, deflate, and repeat."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import EXHAUSTED
from scvstats._numerics.partition import Partition
from scvstats._numerics.standardise import Standardised
from scvstats._scv.numerics.hierarchy import merges
from scvstats._scv.numerics.latent import pca_latents

Step = tuple[int, float, float, bool]


def cluster_by_tree(data: Standardised, gamma: float) -> Partition:
    """Extract groups until no predictor remains."""
    labels = np.full(len(data.columns), -1)
    axes = np.empty((0, len(data.response)))
    target = data.response
    trace: list[tuple[int, int, float, float, bool]] = []
    while len(remaining := np.flatnonzero(labels < 0)):
        branch, steps = _response_branch(data.columns[remaining], target, gamma)
        labels[remaining[branch]] = len(axes)
        trace += [(len(axes) + 1, *step) for step in steps]
        axes = np.vstack([axes, _principal_axis(data.columns[remaining[branch]])])
        residual = data.response - np.linalg.lstsq(axes.T, data.response, rcond=None)[0] @ axes
        # With more groups than rows the residual vanishes; the last one then stays the target.
        if residual @ residual > EXHAUSTED:
            target = residual / np.linalg.norm(residual)
    names = ("cluster", "size", "homogeneity", "drop", "accepted")
    return Partition(labels, dict(zip(names, map(np.array, zip(*trace, strict=True)), strict=True)))


def _response_branch(columns: Floats, target: Floats, gamma: float) -> tuple[Ints, list[Step]]:
    """The predictors that join the target before homogeneity drops by more than ``gamma``."""
    vectors = np.vstack([columns, target])
    leaf = len(columns)
    branch = np.empty(0, dtype=int)
    name, eigenvalue, explained, homogeneity = leaf, 1.0, 0.0, 1.0
    steps: list[Step] = []
    for merge in merges(vectors):
        if name not in (merge.first, merge.second):
            continue
        predictors = merge.members[merge.members != leaf]
        # Variance that the predictors share with their latent variables, before and after.
        before = explained + (merge.eigenvalue + merge.loss - eigenvalue)
        explained = float(
            np.sum((columns[predictors] @ _principal_axis(vectors[merge.members])) ** 2)
        )
        drop = 1 - explained / before / homogeneity
        homogeneity = explained / before
        accepted = not steps or drop <= gamma
        steps.append((len(predictors), homogeneity, drop, accepted))
        if not accepted:
            break
        branch, name, eigenvalue = predictors, merge.first, merge.eigenvalue
    return branch, steps


def _principal_axis(vectors: Floats) -> Floats:
    axis: Floats = pca_latents(vectors, vectors[0], np.zeros(len(vectors), dtype=int)).axes[0]
    return axis
