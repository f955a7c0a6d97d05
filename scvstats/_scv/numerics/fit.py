"""Supervised variable clustering from start to finish: cluster, scan, refit, map back."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.curves import NO_CURVES, Curves
from scvstats._numerics.parallel import Runner
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.term_model import TermModel
from scvstats._scv.numerics.counted import cluster_by_count
from scvstats._scv.numerics.curved import fit_curves
from scvstats._scv.numerics.model import Terms, refit, swap_in, without_fragile_terms
from scvstats._scv.numerics.paper import cluster_by_redundancy
from scvstats._scv.numerics.tree import cluster_by_tree
from scvstats._selection.clustering.adaptive import cluster_adaptively
from scvstats._selection.clustering.grouping import (
    by_relevance,
    most_typical,
    own_rsquared,
    partition_of,
)
from scvstats._selection.clustering.latent import (
    Latents,
    loadings_of,
    pls_latents,
    principal_of,
)
from scvstats._selection.clustering.partition import Partition
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan, scan_adaptively, scan_by_ebic
from scvstats._selection.terms import TermTable


@dataclass(frozen=True)
class SCVSettings:
    """``rule`` is "adaptive", "paper" or "tree"; ``cut`` is its threshold, alpha or gamma."""

    rule: str
    latent: str
    cut: float | None
    latent_only: bool = False
    n_clusters: int | None = None
    curves: bool = False

    def cluster(self, data: Standardised, runner: Runner) -> Partition:
        """The rule's clusters."""
        if self.n_clusters is not None:
            return cluster_by_count(data, self.n_clusters)
        if self.rule == "adaptive":
            return cluster_adaptively(data, self.cut, runner)
        if self.rule == "paper":
            return cluster_by_redundancy(data, self.cut)
        return cluster_by_tree(data, self.cut or 0)


@dataclass(frozen=True, eq=False)
class Clustering:
    """Clusters 0..K-1 and their latent variables.

    A latent variable sums ``(x - means) * loadings`` over its members and has variance 1.
    ``weights`` are the same on the standardised scale, with unit length in each cluster.

    Clusters are described by their principal components, whatever the latent variables are: the
    PLS component of a cluster unrelated to y is noise, and would show a false correlation.
    """

    labels: Ints
    centres: Ints
    weights: Floats
    means: Floats
    loadings: Floats
    is_principal: Mask
    own_rsquared: Floats
    response_correlations: Floats
    path: dict[str, Floats | Ints]

    def latent_values(self, x: Floats) -> Floats:
        """The latent variables. Each is NaN only where one of its own members is."""
        from scipy.sparse import csr_array

        combine = csr_array((self.loadings, (self.labels, np.arange(len(self.labels)))))
        return np.asarray((combine @ (x - self.means).T).T)

    def renumbered(self, order: Ints) -> "Clustering":
        """The same clusters, numbered in this order."""
        correlations = self.response_correlations[order]
        return replace(
            self,
            labels=order.argsort()[self.labels],
            centres=self.centres[order],
            response_correlations=correlations,
        )


@dataclass(frozen=True, eq=False)
class SCVFit:
    """``model`` has an effect for each of ``terms``. ``tree`` is scv_lv's first.

    Any curves of the model follow those effects. ``spares`` are further ones, for an average.
    """

    clustering: Clustering
    scan: Scan
    terms: Terms
    model: TermModel
    tree: Floats | None
    spares: Curves


def fit_scv(
    problem: SelectionProblem, settings: SCVSettings, runner: Runner, with_spares: bool = False
) -> SCVFit:
    """Cluster, scan, and fit the chosen terms."""
    partition = partition_of(problem, partial(settings.cluster, runner=runner))
    columns, guide, labels = (
        problem.partialled.columns,
        problem.partialled.response,
        partition.labels,
    )
    table, principal = TermTable(problem.sample, labels), principal_of(problem, labels, runner)
    latents = pls_latents(columns, guide, labels) if settings.latent == "pls" else principal
    correlations = principal.correlations(guide)
    order: Ints = np.arange(table.n_clusters)
    spares = NO_CURVES
    if settings.rule == "adaptive":
        # PLS weights are fitted to y, so a scan among them would find signal in pure noise.
        scan = scan_adaptively(problem, table, principal, settings.latent_only)
        latents = swap_in(problem, table, principal, latents, scan)
        terms, model, _ = without_fragile_terms(problem, table, latents, scan)
        scan = replace(scan, kept=terms.kept_steps)
        if settings.curves and (
            curved := fit_curves(problem, table, principal, scan, settings.latent_only)
        ):
            scan, terms, model, latents = curved.scan, curved.terms, curved.model, principal
            spares = curved.spares() if with_spares else NO_CURVES
            del curved  # It holds the search's candidates.
        by_correlation = np.argsort(-correlations, kind="stable")
        order = np.array(list(dict.fromkeys([*terms.clusters[terms.steps >= 0], *by_correlation])))
    else:
        scan = scan_by_ebic(problem, table, latents)
        terms, model, _ = refit(problem, table, latents, scan)
    order = by_relevance(problem.sample, labels, order)
    numbers, loadings = order.argsort(), loadings_of(problem, labels, latents)
    return SCVFit(
        describe(
            correlations, partition, principal, latents, problem.unwhitened.means, loadings
        ).renumbered(order),
        replace(scan, clusters=numbers[scan.clusters], kept=terms.kept_steps),
        replace(terms, clusters=numbers[terms.clusters]),
        model,
        partition.tree,
        spares,
    )


def describe(
    correlations: Floats,
    partition: Partition,
    principal: Latents,
    latents: Latents,
    means: Floats,
    loadings: Floats,
) -> Clustering:
    """The record of some clusters. ``correlations`` are their components' with the response."""
    labels = partition.labels
    rsquared = own_rsquared(labels, principal)
    centres = most_typical(labels, rsquared)
    if partition.centres is not None:
        centres[: len(partition.centres)] = partition.centres
    return Clustering(
        labels=labels,
        centres=centres,
        weights=latents.weights,
        means=means,
        loadings=loadings,
        own_rsquared=rsquared,
        is_principal=latents.weights == principal.weights,
        response_correlations=correlations,
        path=partition.path,
    )
