"""Clusters of variables without a response."""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.gram_schmidt import orthonormal
from scvstats._numerics.parallel import Runner
from scvstats._scv.numerics.fit import Clustering, SCVSettings, describe
from scvstats._selection.clustering.latent import pca_latents
from scvstats._selection.problem import SelectionProblem

_COMPANIONS = 10  # Enough to show a factor's theme, and few enough to keep noise out of it.


def cluster_without_response(
    problem: SelectionProblem, scorings: list[Floats], settings: SCVSettings, runner: Runner
) -> Clustering:
    """Largest first. A factor or spline takes part as its score that others follow best.

    For each unit, ``scorings`` has the combinations of its columns from which a score may be made.
    """
    from scipy import sparse

    sample, data, p = problem.sample, problem.data, len(problem.data.columns)
    free = sample.free_columns
    owners, mixing = np.empty(p, dtype=int), np.ones(p)
    owners[free] = np.arange(len(free))
    bases = [
        _basis(ways.T * data.lengths[unit.columns] @ data.columns[unit.columns])
        for unit, ways in zip(sample.units, scorings, strict=True)
    ]
    for number, unit in enumerate(sample.units):
        score = _best_score(
            bases[number], [data.columns[free], *bases[:number], *bases[number + 1 :]]
        )
        weights = np.linalg.lstsq(data.columns[unit.columns].T, score, rcond=1e-10)[0]
        owners[unit.columns], mixing[unit.columns] = len(free) + number, weights
    vectors = data.columns
    if sample.units:
        vectors = sparse.csr_array((mixing, (owners, np.arange(p)))) @ data.columns
    # With no response, the most central variables come first as centres.
    guide = pca_latents(vectors, vectors[0], np.zeros(len(vectors), dtype=int)).axes[0]
    ones = np.ones(len(vectors))
    scored = replace(data, columns=vectors, response=guide, means=0 * ones, lengths=ones)
    partition = settings.cluster(
        replace(scored, n=sample.subjects.effective_rows(vectors, data.n)), runner
    )
    principal = pca_latents(vectors, guide, partition.labels, runner)
    loadings = principal.weights / principal.lengths[partition.labels] * np.sqrt(data.n - 1)
    correlations = principal.correlations(guide)
    found = describe(correlations, partition, principal, principal, scored.means, loadings)
    # Each component rises with most of its members, or else with its centre.
    votes = 2 * np.bincount(found.labels, np.sign(found.weights)) + np.sign(
        found.weights[found.centres]
    )
    signs = np.sign(votes)[found.labels]
    order = np.lexsort((found.centres, -np.bincount(found.labels, found.own_rsquared).round(9)))
    return replace(
        found,
        labels=found.labels[owners],
        centres=np.unique(owners, return_index=True)[1][found.centres],
        weights=(signs * found.weights)[owners] * mixing,
        means=data.means,
        loadings=(signs * found.loadings)[owners] * mixing / data.lengths,
        own_rsquared=found.own_rsquared[owners],
        is_principal=np.ones(p, dtype=bool),
    ).renumbered(order)


def _basis(vectors: Floats) -> Floats:
    return orthonormal(vectors / np.linalg.norm(vectors, axis=1).max())


def _best_score(basis: Floats, others: list[Floats]) -> Floats:
    """``others`` are the free columns, then a basis of each other unit."""
    if len(basis) == 1:  # An ordered factor's only score, which must keep its direction.
        return np.asarray(basis[0])
    overlaps = [each @ basis.T for each in others]
    strengths = np.concatenate(
        [
            np.sum(overlaps[0] ** 2, axis=1),
            *(np.full(len(each), np.linalg.norm(each, 2) ** 2) for each in overlaps[1:]),
        ]
    )
    bar = np.sort(strengths)[-_COMPANIONS:].min(initial=np.inf)
    close = np.vstack([np.zeros(len(basis)), np.vstack(overlaps)[strengths >= bar]])
    return np.asarray(np.linalg.svd(close, full_matrices=False)[2][0] @ basis)
