"""One latent variable per cluster: its first principal or PLS component.

Both are weighted sums Xw of the cluster's standardised members, with |w| = 1. The principal
component has the greatest variance, so w is the top eigenvector of the members' correlations. The
first PLS component has the greatest covariance with y, so w is in proportion to X'y (Wold 1975).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks, in_blocks
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import ROUNDING
from scvstats._selection.problem import SelectionProblem


@dataclass(frozen=True, eq=False)
class Latents:
    """Cluster k's latent variable is ``sum(weights[j] * column[j]) / lengths[k]`` over its members.

    Each cluster's weights have unit length. ``axes`` holds the latent variables as unit
    vectors, signed so that none correlates negatively with the response.
    """

    weights: Floats
    lengths: Floats
    axes: Floats


def pca_latents(columns: Floats, response: Floats, labels: Ints) -> Latents:
    """Each cluster's first principal component."""
    weights = np.ones(len(columns))
    for _, members in _batches(labels, columns.shape[1]):
        if members.shape[1] > 1:
            weights[members] = _top_eigenvectors(columns[members])
    toward_response = np.bincount(labels, weights * (columns @ response))
    return _combine(columns, labels, np.where(toward_response[labels] < 0, -weights, weights))


def principal_of(problem: SelectionProblem, labels: Ints) -> Latents:
    """The clusters' principal components, with the kept terms partialled out."""
    return pca_latents(problem.partialled.columns, problem.partialled.response, labels)


def pls_latents(columns: Floats, response: Floats, labels: Ints) -> Latents:
    """Each cluster's first PLS component, or its principal one if it is unrelated to y."""
    relevance = columns @ response
    lengths = np.sqrt(np.bincount(labels, relevance**2))[labels]
    unrelated = lengths < ROUNDING
    weights = relevance / np.where(unrelated, 1, lengths)
    if unrelated.any():
        weights[unrelated] = pca_latents(columns, response, labels).weights[unrelated]
    return _combine(columns, labels, weights)


def loadings_of(problem: SelectionProblem, labels: Ints, latents: Latents) -> Floats:
    """Each column's weight in its own units, such that its latent variable has SD 1."""
    lengths = _carried_to(problem.unwhitened, problem, labels, latents).lengths
    per_unit = latents.weights / problem.partialled.lengths
    return np.asarray(per_unit / lengths[labels] * np.sqrt(problem.data.n - 1))


def as_terms(problem: SelectionProblem, labels: Ints, latents: Latents) -> Floats:
    """The latent variables as unit vectors in the coordinates that a model is fitted in."""
    return _carried_to(problem.data, problem, labels, latents).axes


def _carried_to(
    data: Standardised, problem: SelectionProblem, labels: Ints, latents: Latents
) -> Latents:
    """The same sums of the raw columns, as they stand in other coordinates."""
    if data.columns is problem.partialled.columns:
        return latents
    return _combine(
        data.columns, labels, latents.weights * data.lengths / problem.partialled.lengths
    )


def top_two_eigenvalues(columns: Floats, labels: Ints) -> Floats:
    """Each cluster's two largest eigenvalues. A second near the first shows two themes."""
    eigenvalues = np.zeros((labels.max() + 1, 2))
    for clusters, members in _batches(labels, columns.shape[1]):
        largest = np.linalg.eigvalsh(smaller_gram(columns[members]))[:, :-3:-1]
        eigenvalues[clusters, : largest.shape[1]] = largest.clip(0)
    return eigenvalues


def next_closest(columns: Floats, labels: Ints, axes: Floats, count: int) -> tuple[Ints, Floats]:
    """The other cluster among the first ``count`` that each variable follows best, and its R²."""
    clusters, rsquared = np.empty(len(columns), dtype=int), np.empty(len(columns))
    for part in blocks(len(columns), len(axes), least=64):
        squares = (columns[part] @ axes.T) ** 2
        squares[np.arange(len(squares)), labels[part]] = squares[:, count:] = -1
        clusters[part], rsquared[part] = squares.argmax(axis=1), squares.max(axis=1)
    return clusters, np.where(rsquared < 0, np.nan, rsquared)


def smaller_gram(vectors: Floats) -> Floats:
    """V V' or V'V, whichever is smaller; they have the same non-zero eigenvalues."""
    flipped = vectors.swapaxes(-1, -2)
    return vectors @ flipped if vectors.shape[-2] <= vectors.shape[-1] else flipped @ vectors


def _batches(labels: Ints, m: int) -> Iterator[tuple[Ints, Ints]]:
    """Clusters of one size at a time, with their members as the rows of a matrix."""
    sizes = np.bincount(labels)
    order, starts = labels.argsort(kind="stable"), sizes.cumsum() - sizes
    for size in np.unique(sizes):
        clusters = np.flatnonzero(sizes == size)
        for batch in in_blocks(clusters, size * m):
            yield batch, order[starts[batch, None] + np.arange(size)]


def _top_eigenvectors(clusters: Floats) -> Floats:
    """The weights of each cluster's first component, from vectors as (cluster, member, row)."""
    top: Floats = np.linalg.eigh(smaller_gram(clusters)).eigenvectors[:, :, -1]
    if top.shape[1] < clusters.shape[1]:  # That was the component itself, and not its weights.
        return unit_vectors(np.einsum("kqm,km->kq", clusters, top))
    return top


def _combine(columns: Floats, labels: Ints, weights: Floats) -> Latents:
    from scipy.sparse import csr_array

    axes = csr_array((weights, (labels, np.arange(len(labels))))) @ columns
    lengths = np.sqrt(np.einsum("ij,ij->i", axes, axes))
    lengths[lengths == 0] = 1
    axes /= lengths[:, None]
    return Latents(weights, lengths, axes)
