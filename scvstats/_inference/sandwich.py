"""Standard errors that allow for unequal variances and subjects, with Satterthwaite's df.

An effect is d'y, where d is its dual. Its robust variance is

    Σ over subjects of (Σ over their rows of d e)².

For single rows e is HC2's residual, the plain one over sqrt(1 - leverage) (MacKinnon & White 1985).
For subjects it is what the other subjects fail to predict, which makes this the jackknife, or CR3
(Bell & McCaffrey 2002). A variance that rests on a few subjects is itself noisy. If s is each
subject's share of d'd, it has about 1 / Σ s² degrees of freedom, less those that the model takes.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.linearised import Linearised
from scvstats._inference.effects import Effects
from scvstats._numerics.gram_schmidt import beyond
from scvstats._numerics.tolerances import EXACT_FIT, FULL_LEVERAGE, TINY
from scvstats._sample.subjects import Subjects

ROWS_PER_TESTED = 5  # A robust covariance of more vectors at once is too noisy to invert.
_MOST_BY_EIGH = 200  # Vectors. With more, the eigenvectors take most of a test's time.


class Slopes(NamedTuple):
    """Some ``effects``, and a ``root`` with a row for each, whose dot products are covariances."""

    effects: Effects
    root: Floats


@dataclass(frozen=True, eq=False)
class Borrowing:
    """Each row takes one of these ``shares`` of its variance from all the residuals.

    A cell is one subject's rows in one level. The sparse ``cells`` has a column for each, with the
    SD that its rows borrow, and ``holders`` a row for each, which marks its subject.
    """

    shares: Floats
    cells: Any
    holders: Any


class Base(NamedTuple):
    """The first ``size`` rows of a basis, with the ``resid`` and ``leverages`` of their model."""

    size: int
    resid: Floats
    leverages: Floats


@dataclass(frozen=True, eq=False)
class Sandwich:
    """A linear problem, with its working ``response``.

    In a likelihood, the model's own variance gives two rows of a subject this ``correlation``.
    """

    linear: Linearised
    subjects: Subjects
    response: Floats
    correlation: float = 0.0

    def residuals(self, basis: Floats, k: int, base: Base, out: Floats) -> None:
        """Write e for the model of the orthonormal ``basis[:k]``, which begins with ``base``."""
        from scvstats._inference.kernels import hc2_residuals, subject_residuals

        subjects = self.subjects
        if not subjects.repeat:
            hc2_residuals(basis, base.size, k, base.resid, base.leverages, out)
            return

        def inflate(resid: Floats) -> Floats:
            return subject_residuals(basis, k, resid, subjects.order, subjects.bounds)

        resid = beyond(basis[:k], base.resid)
        out[:] = self.linear.left_out(basis[:k], resid, subjects.totals, inflate)

    def slopes(
        self, duals: Floats, resid: Floats, k: Ints | int, borrowing: Borrowing | None = None
    ) -> Slopes:
        """The effect of each row of ``duals``, in a model of k terms with these residuals."""
        root = self._root(duals, resid, borrowing)
        df, is_known = self._degrees_of_freedom(duals, k, borrowing)
        robust = np.einsum("ij,ij->i", root, root)
        variances = np.maximum(robust, self._least_variances(duals)) * self._optimism(k)
        root *= np.sqrt(is_known * variances / np.maximum(robust, TINY))[:, None]
        errors = np.where(is_known, np.sqrt(variances), np.inf)
        return Slopes(Effects.symmetric(duals @ self.response, errors, df), root)

    def _root(self, duals: Floats, resid: Floats, borrowing: Borrowing | None) -> Floats:
        """Each subject's contribution to each effect. What it borrows adds to the square."""
        by_row = self._contributions(duals, resid)
        root = self.subjects.sums(by_row)
        if borrowing is None:
            return root
        own = self.subjects.sums(by_row * np.sqrt(1 - borrowing.shares))
        borrowed = np.square(duals @ borrowing.cells) @ borrowing.holders
        return np.asarray(np.copysign(np.sqrt(own**2 + borrowed), root))

    def _degrees_of_freedom(
        self, duals: Floats, k: Ints | int, borrowing: Borrowing | None
    ) -> tuple[Floats, Mask]:
        """Satterthwaite's df of each effect, and whether it has any variance to estimate."""
        n, squares, borrowed = len(self.response), np.square(duals), np.zeros(len(duals))
        totals = squares.sum(axis=1)
        is_known = (totals > 0) & (n - k >= 1)
        totals = np.where(is_known, totals, 1)
        if borrowing is not None:
            borrowed, squares = squares @ borrowing.shares, squares * (1 - borrowing.shares)
        by_subject = self.subjects.sums(squares)
        concentration = np.einsum("ij,ij->i", by_subject, by_subject) / totals**2
        if self.subjects.repeat:  # One subject alone has no residual, so assume the worst.
            is_known &= concentration < 1 - FULL_LEVERAGE
        # What is borrowed comes evenly from all the subjects.
        concentration += (borrowed / totals) ** 2 / self.subjects.count
        df = 1 / np.maximum(concentration + 1 / np.maximum(n - k, 1) - 1 / n, TINY) - 1
        return np.where(is_known, df.clip(1), 1), is_known

    def wald(self, bases: Floats, resid: Floats, k: Ints) -> Floats:
        """P-values that the response is free of each set of q orthonormal vectors; NaN if too many.

        ``bases`` is (set, vector, row), and ``resid`` and k go by set.
        """
        from scipy.special import fdtrc

        n, q = len(self.response), bases.shape[1]
        roots = self.subjects.sums(self._contributions(bases, resid[:, None]))
        ratios, df = self._hotelling(bases, roots, np.einsum("sqi,sqi->si", bases, bases), k)
        return np.where(q <= n / ROWS_PER_TESTED, fdtrc(q, df, ratios), np.nan)

    def unit_wald(self, basis: Floats, resid: Floats, k: int, borrowing: Borrowing) -> float:
        """``wald`` for one set, some of whose rows borrow their variance."""
        from scipy.special import fdtrc

        n, q, squares = len(self.response), len(basis), np.sum(basis**2, axis=0)
        own = self.subjects.sums(self._contributions(basis, resid) * np.sqrt(1 - borrowing.shares))
        root = np.hstack([own, basis @ borrowing.cells])
        root = root[:, root.any(axis=0)]  # Most rows borrow either all or nothing.
        leverages = squares * (1 - borrowing.shares)
        (ratio,), (df,) = self._hotelling(basis[None], root[None], leverages[None], np.array([k]))
        pooled_df = np.clip(n - k, 1, self.subjects.count - 1)
        df = 1 / (1 / df + (squares @ borrowing.shares / q) ** 2 / pooled_df)
        return float(fdtrc(q, df, ratio))

    def _hotelling(
        self, bases: Floats, roots: Floats, leverages: Floats, k: Ints
    ) -> tuple[Floats, Floats]:
        """Each set's F ratio and its denominator's df, which is NaN if there are none to spare.

        The covariance is taken for a Wishart matrix whose entries are as noisy as its own, so that
        Wald's statistic is Hotelling's T² (Pustejovsky & Tipton 2018).
        """
        n, q = len(self.response), bases.shape[1]
        least = self._least_variances(bases).mean(axis=1, keepdims=True)
        statistics = _wald_statistics(bases @ self.response, roots, least) / self._optimism(k)
        concentration = np.sum(self.subjects.sums(leverages) ** 2, axis=1)
        df = q * (q + 1) / (2 * (concentration + q * (1 / np.maximum(n - k, 1) - 1 / n))) - 1
        spare = np.where((df > q) & (k < n), df - q + 1, np.nan)
        return statistics * spare / (df.clip(1) * q), spare

    def _contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """Each row's part of the score of some embedded variables."""
        if self.subjects.repeat:
            return self.linear.left_out_contributions(vectors, resid)
        return self.linear.contributions(vectors, resid)

    def _optimism(self, k: Ints | int) -> Floats | float:
        """The factor by which variances are too small. Leaving subjects out needs none."""
        return 1.0 if self.subjects.repeat else self.linear.optimism(k)

    def _least_variances(self, vectors: Floats) -> Floats:
        """The variance that the model itself gives each vector's score.

        A robust variance can be small by luck, and is then no more to be believed than this.
        """
        variances = self.linear.variances
        if variances is None:
            return np.asarray(self._rounding * np.einsum("...i,...i->...", vectors, vectors))
        alone = np.square(vectors) @ variances
        if self.correlation == 0:
            return np.asarray(alone)
        together = np.sum(self.subjects.sums(vectors * np.sqrt(variances)) ** 2, axis=-1)
        return np.asarray(alone + self.correlation * np.maximum(together - alone, 0))

    @cached_property
    def _rounding(self) -> float:
        """The variance of the response's rounding error, which keeps an exact fit's t finite."""
        return float(EXACT_FIT**2 * (self.response @ self.response) + TINY)


def _wald_statistics(scores: Floats, roots: Floats, least: Floats) -> Floats:
    """s'V⁻¹s for each set, where V is its root times itself, with no eigenvalue below ``least``."""
    covariances, q = roots @ roots.swapaxes(1, 2), scores.shape[1]
    if q > _MOST_BY_EIGH:
        with suppress(np.linalg.LinAlgError):  # This is raised if an eigenvalue is below it.
            np.linalg.cholesky(covariances - least[:, None] * np.eye(q))
            solved = np.linalg.solve(covariances, scores[:, :, None]).squeeze(axis=2)
            return np.asarray(np.sum(scores * solved, axis=1))
    variances, axes = np.linalg.eigh(covariances)
    rotated = np.einsum("sq,sqa->sa", scores, axes)
    return np.asarray(np.sum(rotated**2 / np.maximum(variances, least), axis=1))
