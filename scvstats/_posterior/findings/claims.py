"""What each draw says about the design's columns.

A term in a draw makes one claim: that its column matters, or that its cluster does as a whole. With
p columns, claim j is that of column j, and claim p + k is that of cluster k. Exact copies share one
claim, since no data could tell them apart.

A factor's level has a column of its own only beside a reference level that is like the rest. Where
a draw sets the reference apart too, it claims just that the factor matters. So does any basis of a
spline, and any cell of a product.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.sparse_rows import indicators
from scvstats._posterior.model_space import ModelSpace


@dataclass(frozen=True, eq=False)
class Claims:
    """The claims ``made`` in each draw, and the columns that each ``covers``.

    Both are sparse matrices of ones. ``of_terms`` has each term's claim, and ``originals`` each
    column's first copy.
    """

    made: Any
    covers: Any
    of_terms: Ints
    originals: Ints

    @classmethod
    def of(cls, space: ModelSpace, gamma: Any, originals: Ints) -> "Claims":
        """The claims of these sparse draws of γ."""
        from scipy import sparse

        table, p = space.table, len(originals)
        of_terms = _claims_of_terms(space, originals)
        made = (_claiming(space, gamma) @ indicators(of_terms, p + table.n_clusters)).sign()
        is_open = np.ones(p)
        is_open[space.sample.kept] = 0
        members = sparse.diags(is_open) @ indicators(table.labels, table.n_clusters)
        is_unit = np.isin(np.arange(table.n_clusters), list(table.units))
        of_columns, wholes = made[:, :p], made[:, p:]
        of_columns -= of_columns.multiply(wholes @ sparse.diags(1.0 * is_unit) @ members.T)
        covers = sparse.vstack([indicators(originals, p).T, members.T], format="csr")
        return cls(sparse.hstack([of_columns, wholes], format="csr"), covers, of_terms, originals)

    def chances(self, sets: Any) -> Floats:
        """For each sparse row of ``sets``, the share of draws that make any of its claims."""
        return np.ravel((self.made @ sets.T).sign().sum(axis=0) / self.made.shape[0])

    def column_inclusion(self) -> Floats:
        """The chance that a claim covers each column. Copies divide their own claim evenly."""
        p = len(self.originals)
        covered, wholes = self.covers.T, self.covers.T.tocsr()
        wholes.data[wholes.indices < p] = 0
        of_wholes = self.chances(wholes)
        copies = np.bincount(self.originals)[self.originals]
        return np.asarray(of_wholes + (self.chances(covered) - of_wholes) / copies)

    def touching(self, labels: Ints) -> Any:
        """A set for each label, of the claims that cover any of its columns."""
        return (self.covers @ indicators(labels, labels.max() + 1)).T.sign().tocsr()


def plainly(space: ModelSpace, gamma: Any) -> Any:
    """The same draws of γ, with a component written as its members where that is no longer.

    A component and all its members but one span the same as the members do, and two columns that
    both matter would otherwise each be missing from a third of the draws.
    """
    from scipy import sparse

    table, count = space.table, space.is_component.sum()
    by_cluster = indicators(space.clusters, table.n_clusters)[:, table.shared]
    by_cluster = sparse.diags(1.0 * ~space.is_curve) @ by_cluster
    sizes = np.bincount(table.labels)[table.shared]
    is_full = (abs(gamma).sign() @ by_cluster).tocsr()
    is_full.data = 1.0 * (is_full.data >= sizes[is_full.indices])
    needless = gamma[:, :count].multiply(is_full).tocsr()

    return (gamma + needless @ (space.as_members - sparse.eye(count, len(space)))).tocsr()


def _claiming(space: ModelSpace, gamma: Any) -> Any:
    """A 1 for each term that is in a draw, but for a member that only undoes its component.

    Its own slope is then nearer to 0 than the component would have made it.
    """
    drawn, members = gamma.tocoo(copy=True), space.as_members
    of_component = np.ravel(members.sum(axis=0))[drawn.col]
    shares = (
        of_component * np.ravel(gamma[drawn.row, space.components[drawn.col]]) if drawn.nnz else 0
    )
    drawn.data = 1.0 * (np.abs(drawn.data + shares) >= np.abs(shares))
    return drawn.tocsr()


def _claims_of_terms(space: ModelSpace, originals: Ints) -> Ints:
    table, p = space.table, len(originals)
    claims = p + space.clusters
    is_free = np.isin(space.numbers, table.free)
    claims[is_free] = originals[space.numbers[is_free]]
    factors = [cluster for cluster, unit in table.units.items() if unit.is_factor]
    mixing = space.mixing.tocsr()
    has_column = np.isin(space.clusters, factors) & (np.diff(mixing.indptr) == 1)
    claims[has_column] = mixing.indices[mixing.indptr[:-1][has_column]]
    return claims
