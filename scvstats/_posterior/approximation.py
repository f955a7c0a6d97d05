"""Any family as the least-squares problem that the sampler knows.

A likelihood is made linear at a fit η, and sampled with the working response Z η + e of
``linearised`` in place of y. Its σ² is then known: it is the overdispersion, times the design
effect of any subjects.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.dispersion import pearson_dispersion
from scvstats._families.linearised import Linearised
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._posterior.model_space import ModelSpace

_LARGEST_EFFECT = 30  # The variance per SD² of a log ratio; more would only chase separation.
_LEAST_SPARE = 0.1  # Of the degrees of freedom. A saturated fit would put no bound on σ².
_LEAST_WEIGHT = 0.05  # Of the mean working weight, where those are damped.
LEAST_VARIANCE = 1e-200  # An exact fit has none, and what is divided by it must stay finite.


@dataclass(frozen=True, eq=False)
class Approximation:
    """The least-squares problem at ``eta``. ``variance`` is σ², or None if it is to be sampled.

    ``largest`` caps the prior variance of an effect. Each row of Z is multiplied by its one of
    ``scales``, and ``resid`` is the e that goes with that.
    """

    linear: Linearised
    eta: Floats
    variance: float | None
    largest: float
    scales: Floats
    resid: Floats

    @classmethod
    def at(cls, space: ModelSpace, eta: Floats, n_terms: float) -> "Approximation":
        """The approximation at a fit that has about so many terms besides the kept ones."""
        sample = space.sample
        linear, spent = sample.linearised(eta), (n_terms + len(sample.kept) + 1) / len(eta)
        pearson = pearson_dispersion(linear.resid @ linear.resid, space.n, spent, _LEAST_SPARE)
        variance = sample.family.known_variance(pearson)
        largest = np.inf if variance is None else _LARGEST_EFFECT
        if sample.subjects.repeat:
            variance = (variance or max(pearson, LEAST_VARIANCE)) * _design_effect(space, linear)
        return cls(linear, eta, variance, largest, np.ones(len(eta)), linear.resid)

    def reweighted(self, weights: Floats) -> "Approximation":
        """The problem with a further weight for each row. A known σ² follows the residuals."""
        roots, squares = np.sqrt(weights), self.resid**2 + LEAST_VARIANCE
        variance = self.variance and self.variance * float(weights @ squares / squares.sum())
        return replace(
            self, variance=variance, scales=self.scales * roots, resid=self.resid * roots
        )

    def damped(self) -> "Approximation":
        """The problem with a floor under the working weights, and the same score."""
        weights = self.linear.roots**2
        shortfalls = _LEAST_WEIGHT * weights.mean() / np.where(weights > 0, weights, np.inf)
        scales = np.sqrt(np.maximum(shortfalls, 1))
        return replace(self, scales=self.scales * scales, resid=self.resid / scales)

    def fixed_basis(self, space: ModelSpace) -> Floats:
        """An orthonormal basis of what is in every model: the level and the kept terms."""
        sample = space.sample
        kept = self.linear.embed(sample.x.T[space.kept], sample.intercept)
        fixed = np.vstack([self.linear.constant[None][: int(sample.has_level)], kept])
        return orthonormal(unit_vectors(fixed * self.scales))

    def embed(self, space: ModelSpace, values: Floats) -> Floats:
        """The rows of Z for these variables."""
        embedded = self.linear.embed(values, space.sample.intercept)
        embedded *= self.scales
        return embedded

    def response(self, space: ModelSpace) -> Floats:
        """Z η + e."""
        return self.embed(space, self.eta - space.sample.shift) + self.resid


def _design_effect(space: ModelSpace, linear: Linearised) -> float:
    """By how much subjects multiply the variance of a typical term's score."""
    sample, subjects = space.sample, space.sample.subjects
    embedded = (linear.embed(space.values(terms), sample.intercept) for terms in space.in_blocks())
    of_terms = np.concatenate([np.empty(0), *map(subjects.correlations, embedded)])
    typical = of_terms.sum() / max(len(of_terms), 1)
    return float(subjects.design_effect(typical, subjects.correlations(linear.resid)))
