"""The one table of the terms that a model may hold, which scans, averages and tests all share.

Given the cluster of each column, the terms are numbered in this order:

1. each column, under its own number;
2. the component of each cluster that has several free columns;
3. the indicator of each level of each unit, which is the same however the unit is coded;
4. each unit as a whole.

All but the last kind are one variable each, a fixed combination of the columns.
"""

from functools import cached_property
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._sample.sample import Sample

COMPONENT, SINGLE, WHOLE, BEND, PRODUCT = KINDS = range(5)
"""The kinds that a criterion prices apart. Columns and levels are both single variables. The last
two are curves, which depend on the model and so have no place in the table."""


def with_units(sample: Sample, free_labels: Ints) -> Ints:
    """Labels for every column: each unit is one cluster, and each other kept column another."""
    labels, count = np.full(sample.x.shape[1], -1), free_labels.max(initial=-1) + 1
    labels[sample.free_columns] = free_labels
    for number, unit in enumerate(sample.units):
        labels[unit.columns] = count + number
    rest = labels < 0
    labels[rest] = count + len(sample.units) + np.arange(rest.sum())
    return labels


class TermTable:
    """The terms of a sample whose columns are in the clusters ``labels``.

    ``columns``, ``components``, ``levels`` and ``wholes`` are the numbers of each kind of term, and
    ``clusters`` and ``kinds`` go by term. ``shared`` are the clusters that have a component, and
    ``units`` goes by cluster.
    """

    def __init__(self, sample: Sample, labels: Ints) -> None:
        self.labels, self.free = labels, sample.free_columns
        self.n_clusters = int(labels.max()) + 1
        self.shared = np.flatnonzero(np.bincount(labels[self.free]) > 1)
        self.units = {int(labels[unit.columns[0]]): unit for unit in sample.units}

        of_units = np.array(list(self.units), dtype=int)
        of_levels = of_units.repeat([len(unit.names) for unit in sample.units] or 0)
        parts = [labels, self.shared, of_levels, of_units]
        counts = list(map(len, parts))
        self.clusters = np.concatenate(parts)
        self.kinds = np.repeat([SINGLE, COMPONENT, SINGLE, WHOLE], counts)
        self.columns, self.components, self.levels, self.wholes = np.split(
            np.arange(sum(counts)), np.cumsum(counts[:-1])
        )

    @cached_property
    def component_of(self) -> Ints:
        """The term that is each cluster's component, or -1."""
        terms = np.full(self.n_clusters, -1)
        terms[self.shared] = self.components
        return terms

    @cached_property
    def whole_of(self) -> Ints:
        """The term that stands for all of each cluster: its unit, its component or its column."""
        terms = np.empty(self.n_clusters, dtype=int)
        for kind in (self.columns, self.components, self.wholes):
            terms[self.clusters[kind]] = kind
        return terms

    def levels_of(self, cluster: int) -> Ints:
        """The terms that are the levels of one cluster. Only a factor has any."""
        return np.asarray(self.levels[self.clusters[self.levels] == cluster])

    @cached_property
    def level_mixing(self) -> Any:
        """A sparse row for each level, which makes its indicator from the columns."""
        from scipy import sparse

        p = len(self.columns)
        rows = [sparse.csr_matrix((0, p))]
        for unit in self.units.values():
            span, level = np.nonzero(unit.levels)
            entries = unit.levels[span, level], (level, unit.span[span])
            rows.append(sparse.csr_matrix(entries, (len(unit.names), p)))
        return sparse.vstack(rows, format="csr")

    def mixing(self, loadings: Floats) -> Any:
        """A sparse row for each term that is one variable, which makes it from the columns.

        ``loadings`` has each column's weight in its cluster's component.
        """
        from scipy import sparse

        p, levels = len(self.columns), self.level_mixing.tocoo()
        members = np.flatnonzero(self.component_of[self.labels] >= 0)
        rows = self.columns, self.component_of[self.labels[members]], self.levels[levels.row]
        columns = self.columns, members, levels.col
        entries = np.concatenate([np.ones(p), loadings[members], levels.data])
        shape = len(self.kinds) - len(self.wholes), p
        return sparse.csr_matrix((entries, (np.concatenate(rows), np.concatenate(columns))), shape)

    def variables(self, terms: Ints) -> Ints:
        """How a result names terms, beside their clusters, whatever numbers those come to have.

        A column has its own number, and the levels follow the columns. A whole cluster has -1.
        """
        numbers = np.where(terms < len(self.columns), terms, terms - len(self.components))
        return np.where(self.kinds[terms] == SINGLE, numbers, -1)

    def terms(self, clusters: Ints, variables: Ints) -> Ints:
        """The inverse of ``variables``."""
        singles = np.where(variables < len(self.columns), 0, len(self.components)) + variables
        return np.where(variables < 0, self.whole_of[clusters], singles)
