"""Standard errors that allow for unequal variances and subjects, with Satterthwaite's df."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.linearised import Linearised
from scvstats._numerics.tolerances import TINY
from scvstats._sample.subjects import Subjects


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
class Borrowing:
    """Each row takes one of these ``shares`` of its variance from all the residuals.

    A cell is one subject's rows in one level. The sparse ``cells`` has a column for each, with the
    SD that its rows borrow, and ``holders`` a row for each, which marks its subject.
    """

    shares: Floats
    cells: Any
    holders: Any


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A linear problem, with its working ``response``.

    In a likelihood, the model's own variance takes two rows of a subject to be so ``alike``.
    """

    linear: Linearised
    subjects: Subjects
    response: Floats
    alike: float = 0.0

    @cached_property
    def _rounding(self) -> float:
        """Keeps an exact fit finite."""
        return float(1e-26 * (self.response @ self.response) + TINY)

    def residuals(
        self, basis: Floats, n_base: int, k: int, left: Floats, leverages: Floats, out: Floats
    ) -> None:
        """Of ``basis[:k]``, whose first ``n_base`` rows leave ``left`` and these leverages."""
        from scvstats._inference import kernels

        subjects = self.subjects
        if not subjects.repeat:
            kernels.residuals(basis, n_base, k, left, leverages, out)
            return

        def inflate(resid: Floats) -> Floats:
            inflated = np.empty(len(resid))
            kernels.subject_residuals(basis, k, resid, subjects.order, subjects.bounds, inflated)
            return inflated

        resid = left - basis[:k] @ left @ basis[:k]
        out[:] = self.linear.left_out(basis[:k], resid, subjects.totals, inflate)

    def slopes(
        self, duals: Floats, resid: Floats, k: Ints | int, borrowing: Borrowing | None = None
    ) -> Slopes:
        """Each slope is a row of ``duals`` times the response, in a model of k terms."""
        n, squares, shares = len(self.response), np.square(duals), self._shares(duals, resid)
        lengths, root = squares.sum(axis=1), self.subjects.sums(shares)
        is_known, pooled = (lengths > 0) & (n - k >= 1), np.zeros(len(duals))
        if borrowing is not None:
            own = self.subjects.sums(shares * np.sqrt(1 - borrowing.shares))
            lent = np.square(duals @ borrowing.cells) @ borrowing.holders
            root = np.copysign(np.sqrt(own**2 + lent), root)
            pooled, squares = squares @ borrowing.shares, squares * (1 - borrowing.shares)
        squares, lengths = self.subjects.sums(squares), np.where(is_known, lengths, 1)
        peakedness = np.einsum("ij,ij->i", squares, squares) / lengths**2
        if self.subjects.repeat:  # One subject alone has no residual, so assume the worst.
            is_known &= peakedness < 1 - 1e-6
        found = np.einsum("ij,ij->i", root, root)
        variances = np.maximum(found, self._least_variances(duals)) * self._optimism(k)
        root *= np.sqrt(is_known * variances / np.maximum(found, TINY))[:, None]
        noise = peakedness + (pooled / lengths) ** 2 / self.subjects.count
        df = 1 / np.maximum(noise + 1 / np.maximum(n - k, 1) - 1 / n, TINY) - 1
        errors = np.where(is_known, np.sqrt(variances), np.inf)
        return Slopes(duals @ self.response, errors, np.where(is_known, df.clip(1), 1), root)

    def wald(self, bases: Floats, resid: Floats, k: Ints) -> Floats:
        """P-values that the response is free of each set of q orthonormal vectors; NaN if too many.

        ``bases`` is (set, vector, row), and ``resid`` and k are by set.
        """
        from scipy.special import fdtrc

        n, q = len(self.response), bases.shape[1]
        shares = self.subjects.sums(self._shares(bases, resid[:, None]))
        ratios, df = self._hotelling(bases, shares, np.einsum("sqi,sqi->si", bases, bases), k)
        return np.where(q <= n / 5, fdtrc(q, df, ratios), np.nan)

    def unit_wald(self, basis: Floats, resid: Floats, k: int, borrowing: Borrowing) -> float:
        """``wald`` for one set, some of whose rows borrow their variance."""
        from scipy.special import fdtrc

        n, q, squares = len(self.response), len(basis), np.sum(basis**2, axis=0)
        own = self.subjects.sums(self._shares(basis, resid) * np.sqrt(1 - borrowing.shares))
        shares = np.hstack([own, basis @ borrowing.cells])
        leverages = squares * (1 - borrowing.shares)
        ratios, df = self._hotelling(basis[None], shares[None], leverages[None], np.array([k]))
        pooled_df = np.clip(n - k, 1, self.subjects.count - 1)
        df = 1 / (1 / df + (squares @ borrowing.shares / q) ** 2 / pooled_df)
        return float(fdtrc(q, df, ratios)[0])

    def _hotelling(
        self, bases: Floats, shares: Floats, leverages: Floats, k: Ints
    ) -> tuple[Floats, Floats]:
        """Each set's F ratio and its denominator's df, which is NaN if there are none to spare.

        The covariance is taken for a Wishart matrix whose entries are as noisy as its own.
        """
        n, q = len(self.response), bases.shape[1]
        spreads, axes = np.linalg.eigh(shares @ shares.swapaxes(1, 2))
        least = self._least_variances(bases).mean(axis=1, keepdims=True)
        pulls = np.einsum("sq,sqa->sa", bases @ self.response, axes)
        statistics = np.sum(pulls**2 / np.maximum(spreads, least), axis=1) / self._optimism(k)
        peakedness = np.sum(self.subjects.sums(leverages) ** 2, axis=1)
        df = q * (q + 1) / (2 * (peakedness + q * (1 / np.maximum(n - k, 1) - 1 / n))) - 1
        spare = np.where((df > q) & (k < n), df - q + 1, np.nan)
        return statistics * spare / (df.clip(1) * q), spare

    def _shares(self, vectors: Floats, resid: Floats) -> Floats:
        """Each row's part of the score of some embedded variables."""
        if self.subjects.repeat:
            return self.linear.left_out_contributions(vectors, resid)
        return self.linear.contributions(vectors, resid)

    def _optimism(self, k: Ints | int) -> Floats | float:
        """Residuals from leaving subjects out have none."""
        return 1.0 if self.subjects.repeat else self.linear.optimism(k)

    def _least_variances(self, vectors: Floats) -> Floats:
        """Of each vector's score: the model's own.

        A robust variance can be small by luck, and is then no more to be believed than this.
        """
        variances = self.linear.variances
        if variances is None:
            return np.asarray(self._rounding * np.einsum("...i,...i->...", vectors, vectors))
        alone = np.square(vectors) @ variances
        if self.alike == 0:
            return np.asarray(alone)
        together = np.sum(self.subjects.sums(vectors * np.sqrt(variances)) ** 2, axis=-1)
        return np.asarray(alone + self.alike * np.maximum(together - alone, 0))
