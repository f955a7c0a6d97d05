"""One latent variable per cluster: its first principal or PLS component.

Both are weighted sums Xw of the cluster's standardised members, with |w| = 1. The principal
component has the greatest variance, so w is the top eigenvector of the members' correlations. The
first PLS component has the greatest covariance with y, so w is in proportion to X'y (Wold 1975).
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks, in_blocks
from scvstats._numerics.cells import is_exact, n_centres
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.lanczos import first_weights
from scvstats._numerics.neighbours import closest_in_cells, correlations_with
from scvstats._numerics.parallel import QUIET, Runner
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import ROUNDING
from scvstats._selection.problem import SelectionProblem

_MOST_BY_EIGH = 500  # Members. Past that, finding every component takes long.


@dataclass(frozen=True, eq=False)
class Latents:
    """Cluster k's latent variable is ``sum(weights[j] * column[j]) / lengths[k]`` over its members.

    Each cluster's weights have unit length, and are signed so that no latent variable correlates
    negatively with the response. The latent variables would fill nearly a copy of the ``columns``,
    so they are made only when needed.
    """

    columns: Floats
    labels: Ints
    weights: Floats

    @cached_property
    def lengths(self) -> Floats:
        """The length of each cluster's weighted sum."""
        sums = (self._mixing[part] @ self.columns for part in self._blocks)
        return np.concatenate(list(map(_lengths_of, sums)))

    @property
    def axes(self) -> Floats:
        """All the latent variables, as unit vectors."""
        return self.axes_of(slice(None))

    def axes_of(self, clusters: Ints | slice) -> Floats:
        """The latent variables of some clusters, as unit vectors."""
        axes: Floats = self._mixing[clusters] @ self.columns
        axes /= _lengths_of(axes)[:, None]
        return axes

    def correlations(self, vector: Floats) -> Floats:
        """Each latent variable's dot product with a vector."""
        return np.concatenate([self.axes_of(part) @ vector for part in self._blocks])

    @cached_property
    def _mixing(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.weights, (self.labels, np.arange(len(self.labels)))))

    @property
    def _blocks(self) -> list[slice]:
        return blocks(self._mixing.shape[0], self.columns.shape[1])


def pca_latents(columns: Floats, response: Floats, labels: Ints, runner: Runner = QUIET) -> Latents:
    """Each cluster's first principal component."""
    weights = np.ones(len(columns))

    def weigh(members: Ints) -> None:
        weights[members] = _top_eigenvectors(columns, members)

    batches = [members for _, members in _batches(labels, columns.shape[1]) if members.shape[1] > 1]
    runner.share(weigh, batches, "components")
    toward_response = np.bincount(labels, weights * (columns @ response))
    return Latents(columns, labels, np.where(toward_response[labels] < 0, -weights, weights))


def principal_of(problem: SelectionProblem, labels: Ints, runner: Runner = QUIET) -> Latents:
    """The clusters' principal components, with the kept terms partialled out."""
    return pca_latents(problem.partialled.columns, problem.partialled.response, labels, runner)


def pls_latents(columns: Floats, response: Floats, labels: Ints) -> Latents:
    """Each cluster's first PLS component, or its principal one if it is unrelated to y."""
    relevance = columns @ response
    lengths = np.sqrt(np.bincount(labels, relevance**2))[labels]
    unrelated = lengths < ROUNDING
    weights = relevance / np.where(unrelated, 1, lengths)
    if unrelated.any():
        weights[unrelated] = pca_latents(columns, response, labels).weights[unrelated]
    return Latents(columns, labels, weights)


def loadings_of(problem: SelectionProblem, labels: Ints, latents: Latents) -> Floats:
    """Each column's weight in its own units, such that its latent variable has SD 1."""
    lengths = _carried_to(problem.unwhitened, problem, latents).lengths
    per_unit = latents.weights / problem.partialled.lengths
    return np.asarray(per_unit / lengths[labels] * np.sqrt(problem.data.n - 1))


def as_terms(problem: SelectionProblem, latents: Latents) -> Latents:
    """The latent variables in the coordinates that a model is fitted in."""
    return _carried_to(problem.data, problem, latents)


def _carried_to(data: Standardised, problem: SelectionProblem, latents: Latents) -> Latents:
    """The same sums of the raw columns, as they stand in other coordinates."""
    if data.columns is problem.partialled.columns:
        return latents
    weights = latents.weights * data.lengths / problem.partialled.lengths
    return replace(latents, columns=data.columns, weights=weights)


def top_two_eigenvalues(columns: Floats, labels: Ints) -> Floats:
    """Each cluster's two largest eigenvalues. A second near the first shows two themes."""
    eigenvalues = np.zeros((labels.max() + 1, 2))
    for clusters, members in _batches(labels, columns.shape[1]):
        largest = np.linalg.eigvalsh(_grams(columns, members))[:, :-3:-1]
        eigenvalues[clusters, : largest.shape[1]] = largest.clip(0)
    return eigenvalues


def next_closest(
    columns: Floats, labels: Ints, axes: Floats, runner: Runner = QUIET
) -> tuple[Ints, Floats]:
    """Of the clusters that have ``axes``, the other that each variable follows best, and its R²."""
    if not is_exact(len(columns)) and len(axes) > 2 * n_centres(len(columns)):
        closest = closest_in_cells(columns, labels, axes, runner)
        rsquared = correlations_with(columns, axes, closest, runner) ** 2
        return closest.clip(0), np.where(closest < 0, np.nan, rsquared)
    if len(axes) == 0:
        return np.zeros(len(columns), dtype=int), np.full(len(columns), np.nan)
    clusters, rsquared = np.empty(len(columns), dtype=int), np.empty(len(columns))
    for part in blocks(len(columns), len(axes), least=64):
        squares = (columns[part] @ axes.T) ** 2
        squares[labels[part, None] == np.arange(len(axes))] = -1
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


def _grams(columns: Floats, members: Ints) -> Floats:
    """The ``smaller_gram`` of each row of ``members``. A vast cluster is read in blocks."""
    m = columns.shape[1]
    if members.shape[1] <= m:
        return smaller_gram(columns[members])
    parts = (columns[members[:, part]] for part in blocks(members.shape[1], m, least=m))
    return np.asarray(sum(part.swapaxes(1, 2) @ part for part in parts))


def _top_eigenvectors(columns: Floats, members: Ints) -> Floats:
    """The weights in the first component of each row of ``members``."""
    if _MOST_BY_EIGH < members.shape[1] <= columns.shape[1]:
        return np.array([first_weights(columns[each]) for each in members])
    top: Floats = np.linalg.eigh(_grams(columns, members)).eigenvectors[:, :, -1]
    if top.shape[1] == members.shape[1]:
        return top
    # That was the component itself, and not its weights.
    parts = (columns[members[:, part]] for part in blocks(members.shape[1], columns.shape[1]))
    return unit_vectors(np.hstack([np.einsum("kqm,km->kq", part, top) for part in parts]))


def _lengths_of(sums: Floats) -> Floats:
    """Members that cancel leave a vector of zeros, which is to stay as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", sums, sums))
    return np.where(lengths == 0, 1, lengths)
