"""The fit of a few terms in any family, by Newton's method.

Maximum likelihood has no answer where a term separates the outcomes, so each slope gets a normal
prior. With terms of SD 1 and a prior SD of s, the fit minimises

    deviance + Σ slope² / s².
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.likelihood import Likelihood

WEAK_PRIOR = 2.5  # The SD of an effect per SD (Gelman, Jakulin, Pittau & Su 2008).
FLAT_PRIOR = 1e4  # Only keeps separation finite.


@dataclass(frozen=True, eq=False)
class LikelihoodFit:
    """``coefficients`` has a column per linear predictor, and rows for the level and each term."""

    terms: Floats
    offset: Floats
    has_level: bool
    coefficients: Floats
    deviance: float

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
) -> LikelihoodFit:
    """Fit ``terms`` of SD 1. ``start`` has the first coefficients, and the others begin at 0."""
    from scvstats._families.newton_kernels import newton

    width = len(likelihood.rows.targets)
    coefficients = np.zeros((len(terms) + 1, width))
    coefficients[: len(start)] = start
    precisions = np.append(FLAT_PRIOR**-2, np.full(len(terms), prior**-2.0))
    z = np.vstack([np.ones((int(has_level), len(offset))), terms])
    fitted = slice(0 if has_level else 1, None)
    loss = newton(
        likelihood.rows,
        z,
        np.tile(offset, (width, 1)),
        precisions[fitted],
        coefficients[fitted].reshape(-1),
        tol,
    )
    deviance = loss - likelihood.saturated
    return LikelihoodFit(terms, offset, has_level, identified(coefficients), deviance)


def identified(coefficients: Floats) -> Floats:
    """Only differences between classes matter, so along the last axis several sum to 0."""
    if coefficients.shape[-1] == 1:
        return coefficients
    return np.asarray(coefficients - coefficients.mean(axis=-1, keepdims=True))
