"""Each cluster's first principal component, which is what its effect refers to.

The component is t = Σ w x over the members, with SD 1. As t rises by 1, each member rises by its
covariance with t on average. So with b the members' own effects, the cluster's is Σ cov(x, t) b.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import loadings_of, principal_of
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable


@dataclass(frozen=True, eq=False)
class Components:
    """By column: its ``loadings`` w, and its ``covariances`` with t given the kept terms.

    The sparse ``mixing`` has a row for each term of the ``table`` that is one variable, which makes
    it from the columns less their ``means``.
    """

    table: TermTable
    means: Floats
    loadings: Floats
    covariances: Floats
    mixing: Any

    @classmethod
    def of(cls, problem: SelectionProblem, labels: Ints, guide: Floats | None) -> "Components":
        """Components that rise with the response, or with those whose weights are ``guide``."""
        table, principal = TermTable(problem.sample, labels), principal_of(problem, labels)
        loadings = loadings_of(problem, labels, principal)
        if guide is not None:
            loadings *= np.where(np.bincount(labels, guide * principal.weights) < 0, -1, 1)[labels]
        # A principal component's covariances are its weights, in the members' own variances.
        moves = loadings * problem.partialled.lengths**2
        covariances = moves / np.bincount(labels, loadings * moves)[labels]
        return cls(table, problem.unwhitened.means, loadings, covariances, table.mixing(loadings))

    def values(self, x: Floats, terms: Ints) -> Floats:
        """A row for each of these terms, centred and in its own units."""
        mixing = self.mixing[terms]
        used = np.unique(mixing.indices)
        centred = x.T[used]
        centred -= self.means[used, None]
        return centred if np.array_equal(terms, used) else np.asarray(mixing[:, used] @ centred)

    def standardised(self, sample: Sample, terms: Ints) -> Floats:
        """The ``values`` of these terms, each with SD 1."""
        values, weights = self.values(sample.x, terms), sample.row_weights
        variances = np.einsum("ji,ji,i->j", values, values, weights) / (weights.sum() - 1)
        values /= np.sqrt(np.where(variances > 0, variances, 1))[:, None]
        return values
