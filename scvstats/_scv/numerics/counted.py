"""A given number of clusters: cut the tree, then let each variable move to the best component."""

import itertools

import numpy as np

from scvstats._arrays import Ints
from scvstats._numerics.blocks import blocks
from scvstats._numerics.standardise import Standardised
from scvstats._scv.numerics.hierarchy import merges
from scvstats._selection.clustering.latent import next_closest, pca_latents, smaller_gram
from scvstats._selection.clustering.partition import Partition

_MOST_LEAVES = 2_000  # A tree needs memory for every pair. The others join when variables move.
_MOST_POLISHED, _MOST_TRIED = 300, 50  # In larger clusters one member has little pull.
_MOST_ROUNDS = 20  # Each raises the variance explained, and the first few nearly all of it.


def cluster_by_count(data: Standardised, count: int) -> Partition:
    """As Vigneau & Qannari (2003) consolidate a tree. No cluster is left empty."""
    p = len(data.columns)
    leaves = np.unique(np.linspace(0, p - 1, min(p, max(_MOST_LEAVES, count))).round().astype(int))
    vectors = data.columns[leaves]
    labels: Ints = np.arange(len(leaves))
    for merge in itertools.islice(merges(vectors), len(leaves) - count):
        labels[merge.members] = merge.first
    labels = np.unique(labels, return_inverse=True)[1]
    for _ in range(_MOST_ROUNDS):
        axes = pca_latents(vectors, data.response, labels).axes
        parts = (data.columns[part] for part in blocks(p, count))
        moved: Ints = np.concatenate([np.abs(part @ axes.T).argmax(axis=1) for part in parts])
        while len(empty := np.setdiff1d(np.arange(count), moved)):
            stay = np.flatnonzero(np.isin(labels, empty))
            moved[leaves[stay]] = labels[stay]
        if np.array_equal(moved, labels):
            break
        vectors, labels, leaves = data.columns, moved, np.arange(p)
    if p <= _MOST_POLISHED and count > 1:
        _polish(data, labels)
    return Partition(labels, {"n_clusters": np.array([count])})


def _polish(data: Standardised, labels: Ints) -> None:
    """A member draws its own component toward it, so try its move to the next closest exactly."""

    def explained(*clusters: int) -> float:
        return sum(
            np.linalg.eigvalsh(smaller_gram(data.columns[labels == k]))[-1] for k in clusters
        )

    for _ in range(_MOST_ROUNDS):
        before, axes = labels.copy(), pca_latents(data.columns, data.response, labels).axes
        others, rsquared = next_closest(data.columns, labels, axes)
        own = np.einsum("ij,ij->i", data.columns, axes[labels]) ** 2
        for j in np.argsort(own - rsquared, kind="stable")[:_MOST_TRIED]:
            if np.sum(labels == (home := labels[j])) > 1:
                total, labels[j] = explained(home, others[j]), others[j]
                if explained(home, others[j]) <= total + 1e-9:
                    labels[j] = home
        if np.array_equal(before, labels):
            return
