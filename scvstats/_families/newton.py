"""The fit of a few terms in any family, kept finite by a weak prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats
from scvstats._sample.sample import Sample

WEAK_PRIOR = 2.5  # The SD of an effect per SD (Gelman, Jakulin, Pittau & Su 2008).
FLAT_PRIOR = 1e4  # Only keeps separation finite.


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """``slopes`` has a row per term and a column per linear predictor."""

    sample: Sample
    terms: Floats
    level: Floats
    slopes: Floats
    deviance: float

    @property
    def start(self) -> Floats:
        """Where to begin a fit with further terms."""
        return np.vstack([self.level, self.slopes])

    @cached_property
    def eta(self) -> Floats:
        """The linear predictor, offset included."""
        return np.asarray(self.slopes.T @ self.terms + self.level[:, None] + self.sample.shift)


def per_sd(vectors: Floats, sample: Sample) -> Floats:
    """Unit vectors of ``standardise`` as variables of SD 1 on the sample's rows."""
    weights = sample.row_weights
    return np.asarray(vectors * np.sqrt(weights.sum() / weights))


def fit_likelihood(
    sample: Sample,
    terms: Floats,
    prior: float = WEAK_PRIOR,
    start: Floats | None = None,
    tol: float = 1e-8,
) -> LikelihoodFit:
    """``terms`` have SD 1. ``start`` has the level and some first slopes; others start at 0."""
    from scvstats._families.newton_kernels import newton

    likelihood, n = sample.likelihood, len(sample.y)
    width, skipped = len(likelihood.rows.targets), int(not sample.has_level)
    beta = np.zeros((len(terms) + 1, width))
    if start is not None:
        beta[: len(start)] = start
    elif sample.has_level:
        beta[0] = sample.family.start(sample.y, sample.row_weights, sample.shift)
    precisions = np.append(FLAT_PRIOR**-2, np.full(len(terms), prior**-2.0))[skipped:]
    z, offset = np.vstack([np.ones((1 - skipped, n)), terms]), np.tile(sample.shift, (width, 1))
    loss = newton(likelihood.rows, z, offset, precisions, beta[skipped:].reshape(-1), tol)
    if width > 1:  # Only differences between classes matter.
        beta -= beta.mean(axis=1, keepdims=True)
    return LikelihoodFit(sample, terms, beta[0], beta[1:], loss - likelihood.saturated)
