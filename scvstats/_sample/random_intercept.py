"""Least squares that weighs the rows of a subject as a random intercept does.

A subject's errors have the covariance σ²(W⁻¹ + τ11'), with W its weights. Taking the share

    θ = 1 - 1 / sqrt(1 + τ ΣW)

of the subject's mean from each of its rows leaves the errors independent,
so ordinary least squares on these whitened rows is the mixed model's fit. Differences within a
subject then count in full, and a subject with many rows counts for little more than one with few.
The correlation τ / (1 + τ) of two rows is estimated by restricted maximum likelihood, as in lme4.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.linearised import Linearised
from scvstats._numerics.gram_schmidt import beyond, orthonormal, unit_vectors
from scvstats._numerics.standardise import Standardised, square_root
from scvstats._sample.subjects import Subjects

_LOG_RATIOS = np.log(np.geomspace(1e-4, 1e4, 9))  # Of τ. Beyond these the weighing hardly changes.
_CONSTANT = 1e-10  # The share of the response's variance within subjects that is only rounding.


@dataclass(frozen=True, eq=False)
class Whitening:
    """The whitening of vectors whose rows are scaled by the ``roots`` of their weights."""

    subjects: Subjects
    roots: Floats
    correlation: float

    def __call__(self, vectors: Floats) -> Floats:
        """The whitened vectors, in which an error keeps the variance that it had."""
        whitened = self.subjects.less_means(vectors, self.roots, 1 - 1 / self._spreads)
        whitened /= np.sqrt(1 - self.correlation)
        return whitened

    @property
    def _spreads(self) -> Floats:
        """The SD of each subject's mean error, over what independent rows would give it."""
        sizes = self.subjects.sums(self.roots**2) / np.mean(self.roots**2)
        return np.sqrt(1 + sizes * self.correlation / (1 - self.correlation))


@dataclass(frozen=True, eq=False)
class Whitened(Linearised):
    """A least-squares problem in whitened rows. ``roots`` is the whitened intercept."""

    whitening: Whitening

    @classmethod
    def of(cls, whitening: Whitening, resid: Floats) -> "Whitened":
        """The problem whose plain residuals are ``resid``."""
        return cls(whitening(whitening.roots), whitening(whitening.roots * resid), None, whitening)

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        centred = values - self.means(values)[..., None] if centre else values
        return self.whitening(centred * self.whitening.roots)


def estimate_correlation(subjects: Subjects, weights: Floats, terms: Floats, y: Floats) -> float:
    """The correlation of two rows of one subject, given ``terms`` and any intercept among them.

    It is 0 if y is constant within subjects, as when each sample is scanned several times. The
    mixed model would then learn from the scans' differences alone that no column has any effect.
    """
    from scipy.optimize import minimize_scalar

    roots = np.sqrt(weights / weights.mean())
    y = y * roots
    centred = y - roots * (roots @ y) / (roots @ roots)
    if np.sum(subjects.less_means(y, roots) ** 2) <= _CONSTANT * (centred @ centred):
        return 0.0
    basis = orthonormal(unit_vectors(terms * roots))
    resid = beyond(basis, y)
    if resid @ resid <= _CONSTANT * (centred @ centred):
        return 0.0
    vectors = np.vstack([basis, resid / np.linalg.norm(resid)])
    within, sizes = subjects.less_means(vectors, roots), subjects.sums(roots**2)
    products, sums = within @ within.T, subjects.sums(vectors * roots)

    def criterion(log_ratio: float) -> float:
        """Minus twice the restricted log-likelihood, with σ² profiled out."""
        inflations = 1 + np.exp(log_ratio) * sizes
        pivots = np.linalg.cholesky(products + sums / (sizes * inflations) @ sums.T).diagonal()
        of_terms, of_resid = 2 * np.log(pivots[:-1]).sum(), 2 * np.log(pivots[-1])
        return float((len(y) - len(basis)) * of_resid + of_terms + np.log(inflations).sum())

    best = int(np.argmin([criterion(each) for each in _LOG_RATIOS]))
    bounds = _LOG_RATIOS[max(best - 1, 0)], _LOG_RATIOS[min(best + 1, len(_LOG_RATIOS) - 1)]
    found = minimize_scalar(criterion, bounds=bounds, options={"xatol": 1e-7})
    if criterion(-np.inf) <= found.fun + 1e-8:
        return 0.0
    return float(1 / (1 + np.exp(-found.x)))


def whiten(data: Standardised, whitening: Whitening, centre: bool, reduce: bool) -> Standardised:
    """The same variables in whitened rows, centred anew. ``data`` has a coordinate for each row."""
    vectors, constant = (
        whitening(np.vstack([data.columns, data.response])),
        whitening(whitening.roots),
    )
    shifts = vectors @ constant / (constant @ constant) * centre
    vectors -= np.outer(shifts, constant)
    stretches = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    vectors /= np.where(stretches > 0, stretches, 1)[:, None]
    if reduce and vectors.shape[1] > 2 * len(vectors):
        vectors = square_root(vectors @ vectors.T)
    return replace(
        data,
        columns=vectors[:-1],
        response=vectors[-1],
        means=data.means + shifts[:-1] * data.lengths,
        lengths=data.lengths * stretches[:-1],
        response_mean=data.response_mean + shifts[-1] * data.response_length,
        response_length=data.response_length * stretches[-1],
    )
