"""From the terms that a scan chose to a model in the original units."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import independent, unit_vectors
from scvstats._numerics.term_model import TermModel
from scvstats._scv.numerics.jackknife import fragile_term
from scvstats._selection.clustering.latent import Latents, as_terms, loadings_of
from scvstats._selection.criterion import bic_price
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan
from scvstats._selection.terms import SINGLE, WHOLE, TermTable


@dataclass(frozen=True, eq=False)
class Terms:
    """For each effect of a model: its step in the scan (-1 if kept), its cluster and its variable.

    ``variables`` are as in ``TermTable.variables``. A whole factor has an effect for each column.
    """

    steps: Ints
    clusters: Ints
    variables: Ints

    @property
    def kept_steps(self) -> Ints:
        """The steps of the scan that have an effect in the model."""
        return np.unique(self.steps[self.steps >= 0])


class _Layout(NamedTuple):
    """A model's independent terms, as ``loadings`` on the ``columns`` used and as unit ``axes``."""

    terms: Terms
    columns: Ints
    loadings: Floats
    axes: Floats


class Refit(NamedTuple):
    """The model of some ``terms``. ``vectors`` have the same dot products as their values."""

    terms: Terms
    model: TermModel
    vectors: Floats


def swap_in(
    problem: SelectionProblem, table: TermTable, principal: Latents, latents: Latents, scan: Scan
) -> Latents:
    """``latents``, except in chosen clusters whose principal component fits clearly better.

    A cluster can matter while hardly correlating with y by itself. Its PLS weights are then noise.
    """
    if not np.isin(scan.chosen(table), table.components).any():
        return latents
    layout, fitter = _lay_out(problem, table, principal, scan), problem.fitter
    offered, axes = as_terms(problem, latents), layout.axes.copy()
    stays = np.zeros(table.n_clusters, dtype=bool)
    allowed = fitter.fit(axes).deviance + bic_price(problem)
    for position in np.flatnonzero(layout.terms.variables < 0):
        cluster = layout.terms.clusters[position]
        axes[position] = offered.axes_of(np.array([cluster]))
        if fitter.fit(axes).deviance > allowed:
            axes[position], stays[cluster] = layout.axes[position], True
    if not stays.any():
        return latents
    weights = np.where(stays[table.labels], principal.weights, latents.weights)
    return replace(latents, weights=weights)


def without_fragile_terms(
    problem: SelectionProblem, table: TermTable, latents: Latents, scan: Scan
) -> Refit:
    """``refit``, less the least-squares terms that only serve to fit a row or two."""
    while True:
        fit = refit(problem, table, latents, scan)
        steps = fit.terms.steps
        is_alone = (steps >= 0) & (np.bincount(steps + 1)[steps + 1] == 1)
        if not (is_alone.any() and problem.sample.family.is_least_squares):
            return fit
        weakest = fragile_term(problem.sample, fit.model, fit.vectors, is_alone, bic_price(problem))
        if weakest is None:
            return fit
        scan = replace(scan, kept=scan.kept[scan.kept != steps[weakest]])


def refit(problem: SelectionProblem, table: TermTable, latents: Latents, scan: Scan) -> Refit:
    """The fit of the kept and chosen terms. Latent variables are per SD, and others per unit."""
    layout, data = _lay_out(problem, table, latents, scan), problem.data
    used = layout.columns
    vectors = (layout.loadings * data.lengths[used, None]).T @ data.columns[used]
    fit = problem.fitter.fit(layout.axes)
    effects = fit.slopes / np.linalg.norm(vectors, axis=1, keepdims=True)
    model = TermModel(used, data.means[used], layout.loadings, effects, fit.level)
    return Refit(layout.terms, model, vectors)


def _lay_out(problem: SelectionProblem, table: TermTable, latents: Latents, scan: Scan) -> _Layout:
    data, mixing = problem.data, table.mixing(loadings_of(problem, table.labels, latents))
    listed = [(-1, column) for column in problem.sample.kept]
    for step, term in zip(scan.kept, scan.chosen(table), strict=True):
        listed += [(step, each) for each in _variables_of(table, mixing, term)]
    steps, terms = np.array(listed, dtype=int).reshape(-1, 2).T

    loadings = mixing[terms].toarray()
    used = np.flatnonzero(loadings.any(axis=0))
    axes = unit_vectors((loadings * data.lengths)[:, used] @ data.columns[used])
    # Swapping in a PLS latent variable can make a chosen member of its cluster redundant.
    needed = independent(axes)
    steps, terms, loadings = steps[needed], terms[needed], loadings[needed]
    used = np.flatnonzero(loadings.any(axis=0))
    described = Terms(steps, table.clusters[terms], table.variables(terms))
    return _Layout(described, used, loadings[:, used].T, axes[needed])


def _variables_of(table: TermTable, mixing: Any, term: int) -> list[int]:
    """A whole unit is fitted as its columns, and a level that has a column goes by that."""
    if table.kinds[term] == WHOLE:
        return list(table.units[table.clusters[term]].span)
    first, end = mixing.indptr[term : term + 2]
    is_column = (
        table.kinds[term] == SINGLE
        and end == first + 1
        and math.isclose(mixing.data[first], 1, rel_tol=1e-5)
    )
    return [mixing.indices[first] if is_column else term]
