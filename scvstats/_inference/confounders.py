"""Where double selection looks for a target's confounders, so that it need not try every column.

Wide tables often have a few factors that run through all the clusters, such as a batch or a size.
No few columns stand for those, so they are controls in their own right. A principal component of K
clusters counts as one if its eigenvalue is well above (1 + sqrt(K / n))², which is the most that
independent clusters would show (Marchenko & Pastur 1967). Beyond the factors, only a target's
nearest neighbours can confound it by much. Both shortcuts are ours.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.targets import Targets
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.neighbours import nearest, nearest_outside
from scvstats._numerics.parallel import Runner
from scvstats._selection.clustering.latent import smaller_gram

POOL = 50  # Neighbours of a target. One that is further off cannot confound it by much.
_FACTOR_MARGIN = 1.5  # Times the largest eigenvalue that independent clusters would show.
_ROWS_PER_FACTOR = 10  # More factors would cost the tests too many degrees of freedom.
_NOTHING = 1e-7  # A length or a correlation that single precision cannot tell from 0.


@dataclass(frozen=True, eq=False)
class CommonFactors:
    """The factors' unit ``vectors``, which sum the clusters' ``terms`` by these ``loadings``.

    A cluster's term is its component or its one column. A factor or spline has -1, and no part.
    """

    vectors: Floats
    terms: Ints
    loadings: Floats

    @classmethod
    def of(cls, targets: Targets) -> "CommonFactors":
        """The strong principal components of the clusters."""
        n, component_of = targets.n_effective, targets.table.component_of
        alone = [members[0] if len(members) == 1 else -1 for members in targets.members]
        terms = np.where(component_of >= 0, component_of, alone)
        present = np.flatnonzero(terms >= 0)
        z = targets.vectors[terms[present]]

        eigenvalues, axes = np.linalg.eigh(smaller_gram(z))
        edge = (1 + np.sqrt(len(z) / n)) ** 2
        strong = np.flatnonzero(eigenvalues > _FACTOR_MARGIN * edge)[::-1]
        strong = strong[: int(n / _ROWS_PER_FACTOR)]
        axes, singular = axes[:, strong], np.sqrt(eigenvalues[strong])
        loadings = np.zeros((len(terms), len(strong)))
        loadings[present] = z @ axes / singular**2 if len(z) > z.shape[1] else axes / singular
        return cls(loadings[present].T @ z, terms, loadings)

    def without(self, cluster: int, vectors: Floats) -> Floats:
        """The factors less one cluster's part, which would otherwise control for itself."""
        own = self.loadings[cluster][:, None] * vectors[self.terms[cluster]]
        return np.asarray(self.vectors - own)

    def beyond(self, vectors: Floats) -> Floats:
        """What the factors leave of some vectors, at length 1."""
        rest = vectors - vectors @ self.vectors.T @ self.vectors
        return np.asarray(rest / np.maximum(np.linalg.norm(rest, axis=1, keepdims=True), _NOTHING))


def find_pools(targets: Targets, factors: CommonFactors, runner: Runner) -> Ints:
    """For each term, the terms that follow it most closely beyond the factors; -1 fills a row."""
    table, vectors, is_candidate = targets.table, targets.vectors, _are_candidates(targets)
    coarse = np.zeros(vectors.shape, dtype=np.float32)
    for part in targets.in_blocks(np.flatnonzero(is_candidate)):
        coarse[part] = factors.beyond(vectors[part])
    # Chance alone gives twice a pool above this floor, which spares the heaps most of their work.
    floor = -NormalDist().inv_cdf(min(POOL / len(vectors), 0.5)) / np.sqrt(targets.n_rows)
    relevance = coarse @ unit_vectors(targets.sandwich.response[None])[0].astype(np.float32)
    pools, _ = nearest(coarse, min(POOL, len(vectors)), max(floor, _NOTHING), runner, relevance)
    pools.sort()

    # A large cluster's nearest are all its own, and a product's cells are in no pool.
    is_large = [len(targets.members[cluster]) > POOL / 2 for cluster in table.shared]
    terms = np.append(table.components[is_large], table.levels[~is_candidate[table.levels]])
    own, clusters = factors.beyond(vectors[terms]), targets.clusters
    names, _ = nearest_outside(own, clusters[terms], coarse, clusters, pools.shape[1], runner)
    pools[terms] = np.sort(names)
    return pools


def _are_candidates(targets: Targets) -> Mask:
    """Which terms may be controls. A factor stands as its levels, whatever columns code them."""
    table, is_candidate = targets.table, np.ones(len(targets.vectors), dtype=bool)
    is_candidate[table.columns] = targets.usable
    for cluster, unit in table.units.items():
        is_candidate[unit.columns if unit.is_factor else table.levels_of(cluster)] = False
    return is_candidate
