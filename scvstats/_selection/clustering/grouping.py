"""The clusters by which a regression reports, whatever selected its columns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.parallel import Runner
from scvstats._numerics.standardise import Standardised
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.adaptive import cluster_adaptively
from scvstats._selection.clustering.latent import Latents, principal_of
from scvstats._selection.clustering.partition import Partition
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import with_units


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each column's cluster and each cluster's most typical column. Kept terms come last."""

    labels: Ints
    centres: Ints


def partition_of(problem: SelectionProblem, rule: Callable[[Standardised], Partition]) -> Partition:
    """A rule's clusters of the free columns, with those of the units and kept terms."""
    free = problem.sample.free_columns
    found = Partition(free, {}) if len(free) == 0 else rule(problem.partialled.only(free))
    labels = with_units(problem.sample, found.labels)
    return replace(
        found, labels=labels, centres=None if found.centres is None else free[found.centres]
    )


def own_rsquared(labels: Ints, principal: Latents) -> Floats:
    """Each column's R² with its cluster's principal component."""
    return np.asarray((principal.weights * principal.lengths[labels]).clip(-1, 1) ** 2)


def most_typical(labels: Ints, rsquared: Floats) -> Ints:
    """The member of each cluster that follows its component best."""
    best_first = np.argsort(-rsquared.round(12), kind="stable")
    return np.asarray(best_first[np.unique(labels[best_first], return_index=True)[1]])


def by_relevance(sample: Sample, labels: Ints, order: Ints) -> Ints:
    """Some ``order`` of all the clusters, with those that are wholly kept moved to the end."""
    is_open = np.bincount(np.delete(labels, sample.kept), minlength=labels.max() + 1) > 0
    return order[np.argsort(~is_open[order], kind="stable")]


def find_grouping(sample: Sample, runner: Runner) -> Grouping:
    """The default rule's clusters, numbered by their correlation with the response."""
    problem = SelectionProblem.of(sample)
    labels = partition_of(problem, partial(cluster_adaptively, runner=runner)).labels
    data, principal = problem.partialled, principal_of(problem, labels, runner)
    correlations = principal.correlations(data.response).round(12)
    order = by_relevance(sample, labels, np.argsort(-correlations, kind="stable"))
    centres = most_typical(labels, own_rsquared(labels, principal))
    return Grouping(order.argsort()[labels], centres[order])
