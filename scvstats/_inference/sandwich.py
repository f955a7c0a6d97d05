"""Standard errors that allow for unequal variances and subjects, with Satterthwaite's df."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.linearised import Linearised
from scvstats._numerics.subjects import Subjects


@dataclass(frozen=True, eq=False)
class Slopes:
    """``root`` has a row per slope, whose dot products are their covariances."""

    values: Floats
    errors: Floats
    df: Floats
    root: Floats

    @property
    def pvalues(self) -> Floats:
        """Two-sided."""
        from scipy.special import stdtr

        return np.asarray(2 * stdtr(self.df, -np.abs(self.values) / self.errors))


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A linear problem, with its working ``response``."""

    linear: Linearised
    subjects: Subjects
    response: Floats

    @cached_property
    def _rounding(self) -> float:
        """Keeps an exact fit finite."""
        return float(1e-26 * (self.response @ self.response) + 1e-300)

    def residuals(
        self, basis: Floats, n_base: int, k: int, left: Floats, leverages: Floats, out: Floats
    ) -> None:
        """Of ``basis[:k]``, whose first ``n_base`` rows leave ``left`` and these leverages."""
        from scvstats._inference import kernels

        if self.subjects.repeat:
            kernels.subject_residuals(
                basis, k, left, self.subjects.order, self.subjects.bounds, out
            )
        else:
            kernels.residuals(basis, n_base, k, left, leverages, out)

    def slopes(self, duals: Floats, resid: Floats, k: Ints | int) -> Slopes:
        """Each slope is a row of ``duals`` times the response, in a model of k terms."""
        n, squares = len(self.response), np.square(duals)
        lengths = squares.sum(axis=1)
        root = self.subjects.sums(self.linear.shares(duals, resid))
        found = np.einsum("ij,ij->i", root, root)
        least = (
            self._rounding * lengths
            if self.linear.variances is None
            else squares @ self.linear.variances
        )
        is_known = (lengths > 0) & (n - k >= 1)
        squares = self.subjects.sums(squares)
        peakedness = np.einsum("ij,ij->i", squares, squares) / np.where(is_known, lengths, 1) ** 2
        if self.subjects.repeat:  # One subject alone has no residual, so assume the worst.
            is_known &= peakedness < 1 - 1e-6
        variances = np.where(is_known, np.maximum(found, least) * self.linear.optimism(k), np.inf)
        root *= np.sqrt(np.where(is_known, variances, 0) / np.maximum(found, 1e-300))[:, None]
        df = 1 / np.maximum(peakedness + 1 / np.maximum(n - k, 1) - 1 / n, 1e-300) - 1
        return Slopes(
            duals @ self.response, np.sqrt(variances), np.where(is_known, df.clip(1), 1), root
        )

    def wald(self, bases: Floats, resid: Floats, k: Ints) -> Floats:
        """P-values that the response is free of each set of q orthonormal vectors; NaN if too many.

        ``bases`` is (set, vector, row), and ``resid`` and k are by set.
        """
        from scipy.special import fdtrc

        n, q = len(self.response), bases.shape[1]
        shares = self.subjects.sums(self.linear.shares(bases, resid[:, None]))
        squares = np.einsum("sqi,sqi->si", bases, bases)
        least = (
            self._rounding if self.linear.variances is None else squares @ self.linear.variances / q
        )
        spreads, axes = np.linalg.eigh(shares @ shares.swapaxes(1, 2))
        pulls = np.einsum("sq,sqa->sa", bases @ self.response, axes)
        statistics = np.sum(pulls**2 / np.maximum(spreads, np.reshape(least, (-1, 1))), axis=1)
        statistics /= self.linear.optimism(k)
        peakedness = np.sum(self.subjects.sums(squares) ** 2, axis=1) + q * (
            1 / np.maximum(n - k, 1) - 1 / n
        )
        df = q * (q + 1) / (2 * peakedness) - 1
        spare = np.maximum(df - q + 1, 1)
        pvalues = fdtrc(q, spare, statistics * spare / (np.maximum(df, 1) * q))
        return np.where((df > q) & (q <= n / 5) & (k < n), pvalues, np.nan)
