"""Each cluster's first principal component, which is what its effect refers to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import loadings_of, pca_latents
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable


@dataclass(frozen=True, eq=False)
class Components:
    """The component of each ``shared`` cluster sums ``loadings * (x - means)`` over its members.

    With the kept terms fixed, the members move by their ``covariances`` as it rises by one SD.
    ``mixing`` has a row for each atom of ``Targets``, which makes it from the centred columns.
    """

    labels: Ints
    shared: Ints
    means: Floats
    loadings: Floats
    covariances: Floats
    mixing: Any

    @classmethod
    def of(cls, problem: SelectionProblem, labels: Ints, guide: Floats | None) -> "Components":
        """Components rise with the response, or with those whose weights are ``guide``."""

        sample, guided, plain = problem.sample, problem.partialled, problem.unwhitened
        principal = pca_latents(guided.columns, guided.response, labels)
        loadings = loadings_of(problem, labels, principal)
        if guide is not None:
            loadings *= np.where(np.bincount(labels, guide * principal.weights) < 0, -1, 1)[labels]
        moves = loadings * guided.lengths**2
        covariances = moves / np.bincount(labels, loadings * moves)[labels]
        table = TermTable(sample, labels)
        shared, mixing = table.shared, table.mixing(loadings)
        return cls(labels, shared, plain.means, loadings, covariances, mixing)

    def values(self, x: Floats, atoms: Ints) -> Floats:
        """A row for each of these atoms, centred and in its own units."""
        mixing = self.mixing[atoms]
        used = np.unique(mixing.indices)
        centred = x.T[used]
        centred -= self.means[used, None]
        return centred if np.array_equal(atoms, used) else np.asarray(mixing[:, used] @ centred)

    def terms(self, sample: Sample, atoms: Ints) -> Floats:
        """``values`` with SD 1."""
        values, weights = self.values(sample.x, atoms), sample.row_weights
        variances = np.einsum("ji,ji,i->j", values, values, weights) / (weights.sum() - 1)
        values /= np.sqrt(np.where(variances > 0, variances, 1))[:, None]
        return values
