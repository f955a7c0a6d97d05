"""From the terms that a scan chose to a model in the original units."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._scv.numerics.jackknife import fragile_term
from scvstats._selection.clustering.latent import Latents, as_terms, loadings_of
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan
from scvstats._selection.terms import variable_mixing


@dataclass(frozen=True, eq=False)
class Terms:
    """For each effect of a model: its step in the scan (-1 if kept), its cluster and its variable.

    A whole factor has an effect for each column. A latent variable's ``variables`` is -1.
    """

    steps: Ints
    clusters: Ints
    variables: Ints


def swap_in(
    problem: SelectionProblem, labels: Ints, principal: Latents, latents: Latents, scan: Scan
) -> Latents:
    """``latents``, except in chosen clusters whose principal component fits clearly better.

    A cluster can matter while hardly correlating with y by itself. Its PLS weights are then noise.
    """
    terms, _, _, axes = _lay_out(problem, labels, principal, scan)
    stays = np.zeros(len(principal.axes), dtype=bool)
    offered, own = as_terms(problem, labels, latents), axes.copy()
    allowed = problem.fitter.fit(axes).deviance + problem.price
    for position in np.flatnonzero(terms.variables < 0):
        cluster = terms.clusters[position]
        axes[position] = offered[cluster]
        if problem.fitter.fit(axes).deviance > allowed:
            axes[position], stays[cluster] = own[position], True
    if not stays.any():
        return latents
    return Latents(
        weights=np.where(stays[labels], principal.weights, latents.weights),
        lengths=np.where(stays, principal.lengths, latents.lengths),
        axes=np.where(stays[:, None], principal.axes, latents.axes),
    )


def without_fragile_terms(
    problem: SelectionProblem, labels: Ints, latents: Latents, scan: Scan
) -> tuple[Terms, TermModel]:
    """``refit``, less the terms that only serve to fit a row or two."""
    while True:
        terms, model, axes = refit(problem, labels, latents, scan)
        alone = (terms.steps >= 0) & (np.bincount(terms.steps + 1)[terms.steps + 1] == 1)
        if not (alone.any() and problem.sample.family.is_least_squares):
            return terms, model
        weakest = fragile_term(problem.sample, model, axes, alone, problem.price)
        if weakest is None:
            return terms, model
        scan = replace(scan, kept=scan.kept[scan.kept != terms.steps[weakest]])


def refit(
    problem: SelectionProblem, labels: Ints, latents: Latents, scan: Scan
) -> tuple[Terms, TermModel, Floats]:
    """Latent variables are per SD, others per unit. The vectors have the terms' dot products."""
    terms, used, loadings, axes = _lay_out(problem, labels, latents, scan)
    vectors = (loadings * problem.data.lengths[used, None]).T @ problem.data.columns[used]
    level, slopes, _ = problem.fitter.fit(axes)
    effects = (slopes.T / np.linalg.norm(vectors, axis=1)).T
    return terms, TermModel(used, problem.data.means[used], loadings, effects, level), vectors


def _lay_out(
    problem: SelectionProblem, labels: Ints, latents: Latents, scan: Scan
) -> tuple[Terms, Ints, Floats, Floats]:
    """The independent terms, the columns that they use, their loadings, and unit vectors."""
    sample, data = problem.sample, problem.data
    spans, sizes = (
        {labels[unit.columns[0]]: unit.span for unit in sample.units},
        np.bincount(labels),
    )
    mixing = variable_mixing(sample)
    listed = [(-1, j) for j in sample.kept]
    for step in scan.kept:
        cluster, variable = scan.clusters[step], scan.variables[step]
        if variable >= 0:  # A level with a column of its own goes by that.
            row = mixing[variable]
            listed.append(
                (step, row.indices[0] if row.nnz == 1 and np.isclose(row.data[0], 1) else variable)
            )
        elif cluster in spans or sizes[cluster] == 1:
            listed += [(step, j) for j in spans.get(cluster, np.flatnonzero(labels == cluster))]
        else:
            listed.append((step, -1))
    steps, variables = np.array(listed, dtype=int).reshape(-1, 2).T
    is_column = (variables >= 0) & (variables < len(labels))
    clusters = np.where(
        is_column, labels[variables * is_column], np.append(scan.clusters, 0)[steps]
    )
    loadings = mixing[variables.clip(0)].toarray()
    per_sd = loadings_of(problem, labels, latents)
    loadings[variables < 0] = (labels == clusters[variables < 0, None]) * per_sd
    used = np.flatnonzero(loadings.any(axis=0))
    axes = (loadings * data.lengths)[:, used] @ data.columns[used]
    axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), TINY)
    # Swapping in a PLS latent variable can make a chosen member of its cluster redundant.
    needed = independent(axes)
    used = np.flatnonzero(loadings[needed].any(axis=0))
    return (
        Terms(steps[needed], clusters[needed], variables[needed]),
        used,
        loadings[needed][:, used].T,
        axes[needed],
    )
