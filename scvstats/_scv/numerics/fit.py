"""Supervised variable clustering from start to finish: cluster, scan, refit, map back."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.partition import Partition
from scvstats._numerics.resample import Sample
from scvstats._numerics.standardise import Standardised, standardise
from scvstats._numerics.terms import TermModel
from scvstats._scv.numerics.adaptive import cluster_adaptively
from scvstats._scv.numerics.latent import Latents, pca_latents, pls_latents
from scvstats._scv.numerics.model import refit, swap_in, without_fragile_terms
from scvstats._scv.numerics.paper import cluster_by_redundancy
from scvstats._scv.numerics.scan import Scan, scan_adaptively, scan_by_ebic
from scvstats._scv.numerics.tree import cluster_by_tree

MIN_ROWS = 5  # The scan's small-sample correction needs n - 4 steps of room.


@dataclass(frozen=True)
class SCVSettings:
    """``rule`` is "adaptive", "paper" or "tree"; ``cut`` is its threshold, alpha or gamma."""

    rule: str
    latent: str
    cut: float | None
    latent_only: bool = False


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

    def scores(self, x: Floats) -> Floats:
        """The latent variables. Each is NaN only where one of its own members is."""
        from scipy.sparse import csr_array

        combine = csr_array((self.loadings, (self.labels, np.arange(len(self.labels)))))
        scores: Floats = (combine @ (x - self.means).T).T
        return scores


def fit_scv(x: Floats, y: Floats, settings: SCVSettings) -> tuple[Clustering, Scan, TermModel]:
    """Fit all rows. Every column of x, and y, must vary."""
    data = standardise(x, y)
    partition, principal, latents, scan, terms = _fit_rows(data, settings, x, y, None)
    clustering = _describe(data, partition, principal, latents)
    if settings.rule == "adaptive":
        clustering, scan = _number_by_relevance(clustering, scan)
    return clustering, scan, terms


def select_terms(
    settings: SCVSettings, sample: Sample, rows: Ints, _: np.random.Generator
) -> TermModel:
    """The same procedure on a resample, in which columns or the response may be constant."""
    data = standardise(sample.x, sample.y, rows)
    if data.n < MIN_ROWS or data.is_degenerate:
        return TermModel.empty(data.response_mean)
    return _fit_rows(data, settings, sample.x, sample.y, rows)[-1]


def _fit_rows(
    data: Standardised, settings: SCVSettings, x: Floats, y: Floats, rows: Ints | None
) -> tuple[Partition, Latents, Latents, Scan, TermModel]:
    """The clusters, their principal components, the latent variables, the scan and the model."""
    if settings.rule == "adaptive":
        partition = cluster_adaptively(data, settings.cut)
    elif settings.rule == "paper":
        partition = cluster_by_redundancy(data, settings.cut)
    else:
        partition = cluster_by_tree(data, settings.cut or 0)
    columns, response, labels = data.columns, data.response, partition.labels
    principal = pca_latents(columns, response, labels)
    latents = pls_latents(columns, response, labels) if settings.latent == "pls" else principal
    if settings.rule == "adaptive":
        # PLS weights are fitted to y, so a scan among them would find signal in pure noise.
        axes = principal.axes
        scan = scan_adaptively(columns, response, data.n, labels, axes, settings.latent_only)
        latents = swap_in(data, labels, principal, latents, scan)
        kept, terms = without_fragile_terms(data, labels, latents, scan, x, y, rows)
    else:
        scan = scan_by_ebic(latents.axes, response, data.n)
        kept, terms = refit(data, labels, latents, scan)
    return partition, principal, latents, replace(scan, kept=kept), terms


def _describe(
    data: Standardised, partition: Partition, principal: Latents, latents: Latents
) -> Clustering:
    labels = partition.labels
    own_rsquared = np.einsum("ij,ij->i", data.columns, principal.axes[labels]).clip(-1, 1) ** 2
    centres = partition.centres
    if centres is None:
        best_first = np.argsort(-own_rsquared.round(12), kind="stable")
        centres = best_first[np.unique(labels[best_first], return_index=True)[1]]
    return Clustering(
        labels=labels,
        centres=centres,
        weights=latents.weights,
        means=data.means,
        loadings=latents.weights / latents.lengths[labels] * np.sqrt(data.n - 1) / data.lengths,
        own_rsquared=own_rsquared,
        is_principal=latents.weights == principal.weights,
        response_correlations=principal.axes @ data.response,
        path=partition.path,
    )


def _number_by_relevance(clustering: Clustering, scan: Scan) -> tuple[Clustering, Scan]:
    """First the model's clusters in order of entry, then the rest by correlation with y."""
    by_correlation = np.argsort(-clustering.response_correlations, kind="stable")
    order = np.array(list(dict.fromkeys([*scan.clusters[scan.kept], *by_correlation])))
    numbers = order.argsort()
    renumbered = replace(
        clustering,
        labels=numbers[clustering.labels],
        centres=clustering.centres[order],
        response_correlations=clustering.response_correlations[order],
    )
    return renumbered, replace(scan, clusters=numbers[scan.clusters])
