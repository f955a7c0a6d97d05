"""SCV-LV (Chen & Vigneau 2016): take the response's branch of the tree, deflate, and repeat.

The response is one more leaf of a tree of the predictors. Its branch grows merge by merge, and a
merge's homogeneity is the variance that the predictors share with their latent variable after it,
over that before. The branch becomes a cluster when homogeneity drops by more than the share γ. What
the cluster's component leaves of the response is then the target for the remaining predictors.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import GramSchmidt
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._scv.numerics.hierarchy import Merge, Regrowth, linkage, merges
from scvstats._selection.clustering.latent import smaller_gram
from scvstats._selection.clustering.partition import Partition


class Step(NamedTuple):
    """A merge with the target's branch, after which that would hold ``size`` predictors."""

    size: int
    homogeneity: float
    drop: float
    accepted: bool


def cluster_by_tree(data: Standardised, gamma: float) -> Partition:
    """Extract groups until no predictor remains."""
    labels = np.full(len(data.columns), -1)
    target, trees = data.response, Regrowth(data.columns)
    deflation, count = GramSchmidt(data.columns[:0], data.response), 0
    trace: list[tuple[int, int, float, float, bool]] = []
    first = list(merges(np.vstack([data.columns, target])))
    while len(remaining := np.flatnonzero(labels < 0)):
        branch, steps = _response_branch(trees.vectors, trees.merges(remaining, target), gamma)
        labels[branch], count = count, count + 1
        trace += [(count, *step) for step in steps]
        deflation.absorb(_principal_axis(data.columns[branch]))
        # With more groups than rows the residual vanishes; the last one then stays the target.
        if deflation.rss > EXHAUSTED:
            target = deflation.residual / np.sqrt(deflation.rss)
    names = ("cluster", *Step._fields)
    path = dict(zip(names, map(np.array, zip(*trace, strict=True)), strict=True))
    return Partition(labels, path, tree=linkage(first))


def _response_branch(
    vectors: Floats, tree: Iterable[Merge], gamma: float
) -> tuple[Ints, list[Step]]:
    """The predictors that join the target before homogeneity drops by more than ``gamma``."""
    columns, leaf = vectors[:-1], len(vectors) - 1
    branch = np.empty(0, dtype=int)
    name, eigenvalue, explained, homogeneity = leaf, 1.0, 0.0, 1.0
    steps: list[Step] = []
    for merge in tree:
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
        steps.append(Step(len(predictors), homogeneity, drop, accepted))
        if not accepted:
            break
        branch, name, eigenvalue = predictors, merge.first, merge.eigenvalue
    return branch, steps


def _principal_axis(vectors: Floats) -> Floats:
    top = np.linalg.eigh(smaller_gram(vectors))[1][:, -1]
    axis = top @ vectors if len(vectors) <= vectors.shape[1] else top
    return np.asarray(axis / np.linalg.norm(axis))
