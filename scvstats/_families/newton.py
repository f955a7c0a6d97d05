"""The fit of a few terms in any family, by Newton's method.

Maximum likelihood has no answer where a term separates the outcomes, so each slope gets a normal
prior. With terms of SD 1 and a prior SD of s, the fit minimises

    deviance + Σ slope² / s².
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.kernel_codes import STATE_ROWS, Curvature
from scvstats._families.likelihood import Likelihood
from scvstats._families.many_classes import MANY_CLASSES, truncated_newton

WEAK_PRIOR = 2.5  # The SD of an effect per SD (Gelman, Jakulin, Pittau & Su 2008).
FLAT_PRIOR = 1e4  # Only keeps separation finite.
_STEADY_ROWS = 5_000  # From here on, one more term changes the Hessian by very little.


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """``coefficients`` has a column per linear predictor, and rows for the level and each term."""

    terms: Floats
    offset: Floats
    has_level: bool
    coefficients: Floats
    deviance: float
    curvature: Curvature | None = None

    def curvature_of(self, places: Ints) -> Curvature | None:
        """The curvature of any level and of the terms at some places, for a fit of those."""
        if self.curvature is None or len(self.offset) < _STEADY_ROWS:
            return None
        lead, width = int(self.has_level), self.coefficients.shape[1]
        slots = (np.append(np.arange(lead), places + lead)[:, None] * width + range(width)).ravel()
        return self.curvature._replace(hessian=self.curvature.hessian[np.ix_(slots, slots)])

    @property
    def level(self) -> Floats:
        """The intercept of each linear predictor, or zeros."""
        return np.asarray(self.coefficients[0])

    @property
    def slopes(self) -> Floats:
        """The coefficients of the terms."""
        return self.coefficients[1:]

    @cached_property
    def eta(self) -> Floats:
        """The linear predictor, offset included."""
        return np.asarray(self.slopes.T @ self.terms + self.level[:, None] + self.offset)


def fit_likelihood(
    likelihood: Likelihood,
    terms: Floats,
    offset: Floats,
    has_level: bool,
    prior: float,
    start: Floats,
    tol: float = 1e-8,
    curvature: Curvature | None = None,
) -> LikelihoodFit:
    """Fit ``terms`` of SD 1. ``start`` has the first coefficients, and the others begin at 0.

    ``curvature`` is that of the first terms in a fit nearby. With many rows it hardly changes from
    one such fit to the next, and so is kept for as long as the steps converge quickly.
    """
    from scvstats._families.newton_kernels import newton

    rows, width = likelihood.rows, len(likelihood.rows.targets)
    coefficients = np.zeros((len(terms) + 1, width))
    coefficients[: len(start)] = start
    fitted = slice(0 if has_level else 1, None)
    precisions = np.append(FLAT_PRIOR**-2, np.full(len(terms), prior**-2.0))[fitted]
    z = np.vstack([np.ones(len(offset)), terms]) if has_level else terms
    z = np.require(z, float, ["C", "W"])

    offsets = np.tile(offset, (width, 1))
    problem = rows, z, offsets, precisions, coefficients[fitted].reshape(-1), tol
    if width >= MANY_CLASSES:
        loss, curvature = truncated_newton(*problem), None
    else:
        curvature = _room_for(len(z), width, len(offset), curvature)
        loss = newton(*problem, curvature)
    deviance = loss - likelihood.saturated
    return LikelihoodFit(terms, offset, has_level, identified(coefficients), deviance, curvature)


def _room_for(k: int, width: int, n: int, nearby: Curvature | None) -> Curvature:
    """The curvature with which a fit of k variables begins."""
    hessian = np.empty((k * width, k * width))
    if nearby is None or n < _STEADY_ROWS:
        return Curvature(hessian, np.empty((0, 0)), 0)
    if nearby.state.size == 0:
        return Curvature(hessian, np.empty((max(width, STATE_ROWS), n)), 0)
    size = len(nearby.hessian)
    hessian[:size, :size] = nearby.hessian
    return Curvature(hessian, nearby.state.copy(), size // width)


def identified(coefficients: Floats) -> Floats:
    """Only differences between classes matter, so along the last axis several sum to 0."""
    if coefficients.shape[-1] == 1:
        return coefficients
    return np.asarray(coefficients - coefficients.mean(axis=-1, keepdims=True))
