"""The unpenalised fit of a few standardised terms, by least squares or by a likelihood.

``fitter_for`` chooses between the two, and what selects or refits need not know which it has.
Least squares works on dot products alone, so a tall table costs it no more than a square one. A
likelihood needs every row, and is fitted under the weak prior of ``newton``.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import UNLIMITED
from scvstats._families.newton import LikelihoodFit
from scvstats._numerics.gram_schmidt import beyond, orthonormal, slopes_on
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import EXACT_FIT, TINY
from scvstats._paths.path import Path
from scvstats._paths.solvers import LeastSquaresPath, LikelihoodPath
from scvstats._sample.sample import Sample

_FIRST_SIZE = 600  # Coefficients. A likelihood's Hessian of more takes seconds.


class TermFit(NamedTuple):
    """The ``level``, and ``slopes`` with a row per unit vector and a column per linear predictor.

    The ``deviance`` of least squares has the variance profiled out, and so is n ln RSS.
    """

    level: Floats
    slopes: Floats
    deviance: float


@dataclass(frozen=True, eq=False)
class Fitter(ABC):
    """``data`` holds the predictors, and ``sample`` all else about the same rows.

    Terms are unit vectors in the coordinates of ``data``.
    """

    sample: Sample
    data: Standardised

    digits: ClassVar[int]
    """The digits to which two refits of one support agree."""
    path_solver: ClassVar[type[LeastSquaresPath | LikelihoodPath]]

    @property
    def has_nothing_to_fit(self) -> bool:
        """Whether every model is the response's mean, which needs no solver."""
        return False

    @abstractmethod
    def fit(self, terms: Floats) -> TermFit:
        """The fit of some independent terms."""

    @abstractmethod
    def residuals(self, terms: Floats) -> Floats:
        """The score that some independent terms leave, with a row per linear predictor."""

    @abstractmethod
    def leftover(self, terms: Floats) -> Floats:
        """What some terms leave of the response, as one vector to correlate with the columns."""

    @abstractmethod
    def deviances(self, path: Path) -> Floats:
        """The deviance of each fit along a path, as a criterion counts it."""

    @abstractmethod
    def plain_response(self, y: Floats, offset: Floats) -> Floats:
        """The response on these rows as someone else's selector takes it."""

    @property
    @abstractmethod
    def affordable_size(self) -> int:
        """How many columns a path may take before its cost is worth a second thought."""

    @abstractmethod
    def interpolates(self, n_columns: int) -> bool:
        """Whether so many columns would fit every row exactly, and so need a ridge."""

    def refit(self, columns: Ints, supports: Mask, priority: Ints | None = None) -> Path:
        """The fit of each row of ``supports`` over the design ``columns``.

        Where least squares meets columns that are linearly dependent, the last in ``priority``
        gets 0.
        """
        local, count = self.data.positions.searchsorted(columns), len(supports)
        levels, slopes = self._refit(local, supports, priority)
        means = self.data.means[local]
        return Path(np.zeros(count), columns, means, levels, slopes, np.ones(count, bool))

    @abstractmethod
    def _refit(self, local: Ints, supports: Mask, priority: Ints | None) -> tuple[Floats, Floats]:
        """The levels and slopes of a ``Path``. ``local`` are places in ``data.columns``."""


class _LeastSquares(Fitter):
    digits = 12
    path_solver = LeastSquaresPath

    @property
    def has_nothing_to_fit(self) -> bool:
        return self.data.is_degenerate

    def fit(self, terms: Floats) -> TermFit:
        data = self.data
        slopes = slopes_on(terms, data.response)
        rss = np.maximum(np.sum((data.response - slopes @ terms) ** 2), EXACT_FIT)
        level = np.array([data.response_mean])
        return TermFit(level, slopes[:, None] * data.response_length, float(data.n * np.log(rss)))

    def residuals(self, terms: Floats) -> Floats:
        y = self.data.response
        resid = y - slopes_on(terms, y) @ terms
        return np.asarray(resid[None].round(self.digits))  # What an exact fit leaves is no pattern.

    def leftover(self, terms: Floats) -> Floats:
        return beyond(orthonormal(terms), self.data.response)

    def deviances(self, path: Path) -> Floats:
        data = self.data
        local = data.positions.searchsorted(path.columns)
        fitted = (path.slopes.squeeze(axis=2) * data.lengths[local]) @ data.columns[local]
        rss = np.sum((data.response * data.response_length - fitted) ** 2, axis=1)
        return np.asarray(data.n * np.log(np.maximum(rss / data.n, TINY)))

    def plain_response(self, y: Floats, offset: Floats) -> Floats:
        return y - offset - self.data.response_mean

    @property
    def affordable_size(self) -> int:
        return UNLIMITED

    def interpolates(self, n_columns: int) -> bool:
        return n_columns + self.sample.intercept >= len(self.sample.y)

    def _refit(self, local: Ints, supports: Mask, priority: Ints | None) -> tuple[Floats, Floats]:
        from scvstats._numerics.cholesky_kernels import solve_supports

        if priority is None:
            # With the columns that leave soonest last, a departure disturbs little of the factor.
            priority = supports[::-1].argmax(axis=0).argsort(kind="stable")
        data, vectors = self.data, self.data.columns[local]
        coefficients = solve_supports(
            vectors @ vectors.T, vectors @ data.response, np.ascontiguousarray(supports), priority
        )
        slopes = coefficients * (data.response_length / data.lengths[local])
        return np.full((len(supports), 1), data.response_mean), slopes[:, :, None]


class _Likelihood(Fitter):
    digits = 4
    path_solver = LikelihoodPath

    def fit(self, terms: Floats) -> TermFit:
        fit = self.sample.fit(self.sample.per_sd(terms))
        return TermFit(fit.level, fit.slopes * np.sqrt(self.data.n), fit.deviance)

    def residuals(self, terms: Floats) -> Floats:
        sample = self.sample
        return sample.likelihood.at(sample.fit(sample.per_sd(terms)).eta).score

    def leftover(self, terms: Floats) -> Floats:
        """Several classes give the contrast of their residuals that the columns follow best."""
        resid = self.residuals(terms) / np.sqrt(self.sample.row_weights)
        if len(resid) == 1:
            return np.asarray(resid[0])
        contrast = np.linalg.svd(self.data.columns @ resid.T, full_matrices=False).Vh[0]
        return np.asarray(contrast * np.sign(contrast[np.abs(contrast).argmax()]) @ resid)

    def deviances(self, path: Path) -> Floats:
        sample = self.sample
        return sample.family.deviances(sample.y, sample.likelihood_weights, path.predict(sample))

    def plain_response(self, y: Floats, offset: Floats) -> Floats:
        return y

    @property
    def affordable_size(self) -> int:
        further = max(_FIRST_SIZE // self.sample.family.effects_per_column**2, 1)
        return len(self.sample.kept) + further

    def interpolates(self, n_columns: int) -> bool:
        """The prior is a ridge already."""
        return False

    def _refit(self, local: Ints, supports: Mask, priority: Ints | None) -> tuple[Floats, Floats]:
        sample, data = self.sample, self.data
        terms = sample.per_sd(data.columns[local])
        tol = 1e-10 if len(supports) == 1 else 1e-3  # Candidates need only be ranked.
        beta = np.zeros((len(supports), len(local) + 1, sample.family.n_predictors))
        members = np.flatnonzero(supports[0]) if len(supports) else local[:0]
        fit: LikelihoodFit | None = None
        for number, support in enumerate(supports):
            start, curvature = None, None
            if fit is not None:  # Those that stay come first, as their curvature still serves.
                stay, new = np.flatnonzero(support[members]), support & ~supports[number - 1]
                members = np.append(members[stay], np.flatnonzero(new))
                start, curvature = np.vstack([fit.level, fit.slopes[stay]]), fit.curvature_of(stay)
            fit = sample.fit(terms[members], start=start, tol=tol, curvature=curvature)
            beta[number, np.append(0, 1 + members)] = fit.coefficients
        return beta[:, 0], beta[:, 1:] * (np.sqrt(data.n) / data.lengths[local, None])


def fitter_for(sample: Sample, data: Standardised) -> Fitter:
    """The way to fit this sample's family."""
    return (_LeastSquares if sample.family.is_least_squares else _Likelihood)(sample, data)
