"""The posterior over models in any family, by two chains on a normal approximation.

The sampler knows only least squares. A likelihood is therefore made linear at a fit η, and sampled
with the working response Z η + e of ``linearised`` in place of y. Its σ² is then known: it is the
overdispersion, times the design effect of any subjects.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.dispersion import pearson_dispersion
from scvstats._families.linearised import Linearised
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._numerics.tolerances import EXACT_FIT
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.sampler import Chain, Draw, RotatedModel, posterior_means

_SWEEPS = 240  # Inclusion is then good to a few points.
_DISAGREEMENT = 0.3  # Between two chains' inclusion of a cluster: more than slow mixing explains.
_LARGEST_EFFECT = 30  # The variance per SD² of a log ratio; more would only chase separation.
_LEAST_SPARE = 0.1  # Of the degrees of freedom. A saturated fit would put no bound on σ².
_LEAST_SHARE = 1e-12  # Of y's sum of squares is left to noise, or an exact fit would have none.
LEAST_VARIANCE = 1e-200  # An exact fit has none, and what is divided by it must stay finite.


@dataclass(frozen=True, eq=False)
class Approximation:
    """The least-squares problem at ``eta``. ``variance`` is σ², or None if it is to be sampled.

    ``largest`` caps the prior variance of an effect.
    """

    linear: Linearised
    eta: Floats
    variance: float | None
    largest: float

    @classmethod
    def at(cls, space: ModelSpace, eta: Floats) -> "Approximation":
        """The approximation at a fit that has about as many terms as the scan's."""
        sample, data = space.problem.sample, space.problem.data
        linear, subjects = sample.linearised(eta), sample.subjects
        spent = (len(space.start) + len(sample.kept) + 1) / len(eta)
        pearson = pearson_dispersion(
            float(linear.resid @ linear.resid), data.n, spent, _LEAST_SPARE
        )
        known = sample.family.known_variance(pearson)
        if known is None and not subjects.repeat:
            return cls(linear, eta, None, np.inf)
        of_columns = subjects.correlations(data.columns).mean()
        effect = float(subjects.design_effect(of_columns, subjects.correlations(linear.resid)))
        if known is None:
            return cls(linear, eta, max(pearson, LEAST_VARIANCE) * effect, np.inf)
        return cls(linear, eta, known * effect, _LARGEST_EFFECT)


class Posterior:
    """Two chains, one from the scan's terms and one from none, so that they can be compared.

    ``y`` is the working response, and X is ``loadings @ axes.T``, with a row per variable. The
    prior expects about ``expected`` terms of each kind.
    """

    def __init__(
        self, space: ModelSpace, normal: Approximation, rng: np.random.Generator, expected: int = 1
    ) -> None:
        x, self.y, n_kept = _working_data(space, normal)
        eigenvalues, self.loadings, self.axes = _principal_components(x)
        del x
        response, total = self.y @ self.axes, float(self.y @ self.y)
        self.space = space
        self.model = RotatedModel(
            terms=space.terms.astype(np.float32) @ self.loadings.astype(np.float32),
            n_components=len(space.table.components),
            response=response,
            eigenvalues=eigenvalues,
            outside=max(total - float(response @ response), _LEAST_SHARE * total, LEAST_VARIANCE),
            n=max(space.problem.data.n - n_kept, 3),
            variance=normal.variance,
            largest=normal.largest,
            expected=expected,
        )
        starts = zip(rng.spawn(2), (space.start, space.start[:0]), strict=True)
        self.chains = [Chain(self.model, stream, start) for stream, start in starts]

    @property
    def draws(self) -> list[Draw]:
        """The draws of both chains."""
        return [draw for chain in self.chains for draw in chain.draws]

    def run(self, extensions: int = 0) -> bool:
        """Sample, doubling the run up to so many times until the chains agree. Say if they do."""
        for _ in range(extensions + 1):
            for chain in self.chains:
                chain.run(len(chain.draws) or _SWEEPS)
            first, second = (self.cluster_inclusion(chain.draws) for chain in self.chains)
            if np.abs(first - second).max() <= _DISAGREEMENT:
                return True
        return False

    def mean_slopes(self) -> Floats:
        """The posterior mean of each column's slope, in its own units."""
        gamma, shrunk = posterior_means(self.chains)
        of_variables = self.space.terms.T @ gamma + self.loadings @ shrunk
        return np.asarray(self.space.mixing.T @ of_variables)

    def drawn_slopes(self, draw: Draw, rng: np.random.Generator) -> Floats:
        """Each column's slope in one draw, with a background b drawn to go with it.

        That is a draw from b's prior, corrected by the ridge fit of what it then leaves unexplained
        (Bhattacharya, Chakraborty & Mallick 2016).
        """
        space, penalty = self.space, self.model.penalties[draw.penalty_index]
        prior = rng.standard_normal(len(self.loadings)) * np.sqrt(draw.variance / penalty)
        noise = rng.standard_normal(len(draw.resid)) * np.sqrt(draw.variance)
        misfit = draw.resid - prior @ self.loadings - noise
        background = prior + self.loadings @ (misfit / (penalty + self.model.eigenvalues))
        return np.asarray(space.mixing.T @ (background + space.terms[draw.active].T @ draw.gamma))

    def inclusion(self) -> Floats:
        """The share of draws in which each column is part of some term that is in."""
        return self._share(self.draws, abs(self.space.terms) @ abs(self.space.mixing))

    def cluster_inclusion(self, draws: list[Draw]) -> Floats:
        """The share of these draws in which each cluster's component, or any member, is in."""
        from scipy import sparse

        by_cluster = sparse.eye(self.space.table.n_clusters, format="csr")
        return self._share(draws, by_cluster[self.space.clusters])

    @staticmethod
    def _share(draws: list[Draw], touched: Any) -> Floats:
        """How often each column of ``touched``, which has a row per term, has an active term."""
        from scipy import sparse

        terms = np.concatenate([draw.active for draw in draws])
        edges = np.cumsum([0, *(len(draw.active) for draw in draws)])
        shape = len(draws), touched.shape[0]
        active = sparse.csr_matrix((np.ones(len(terms)), terms, edges), shape)
        return np.asarray((active @ touched > 0).mean(axis=0)).ravel()


def _working_data(space: ModelSpace, normal: Approximation) -> tuple[Floats, Floats, int]:
    """X and the working response beyond the level and the kept terms, and the rank of those."""
    sample, linear = space.problem.sample, normal.linear
    x = linear.embed(space.values, sample.intercept)
    y = linear.embed(normal.eta - sample.shift, sample.intercept) + linear.resid
    if sample.intercept:
        y -= linear.constant @ y * linear.constant
    kept = orthonormal(unit_vectors(linear.embed(sample.x.T[sample.kept], sample.intercept)))
    if len(kept):
        x -= x @ kept.T @ kept
        y -= y @ kept.T @ kept
    return x, y, len(kept)


def _principal_components(x: Floats) -> tuple[Floats, Floats, Floats]:
    """The eigenvalues above rounding, and the loadings and unit axes with x = loadings @ axes.T."""
    is_tall = len(x) < x.shape[1]
    eigenvalues, vectors = np.linalg.eigh(x @ x.T if is_tall else x.T @ x)
    is_real = eigenvalues > EXACT_FIT * eigenvalues[-1]
    eigenvalues, vectors = eigenvalues[is_real], vectors[:, is_real]
    if not is_tall:
        return eigenvalues, x @ vectors, vectors
    return eigenvalues, vectors * np.sqrt(eigenvalues), x.T @ (vectors / np.sqrt(eigenvalues))
