"""Where every selection starts: the kept terms, and what counts as evidence beyond them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import orthonormal
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import EXACT_FIT, EXHAUSTED, TINY
from scvstats._paths.fitting import Fitter, fitter_for
from scvstats._sample.sample import Sample


@dataclass(frozen=True, eq=False)
class SelectionProblem:
    """``data`` has a vector for every column of the sample. Terms are unit vectors like them."""

    sample: Sample
    data: Standardised

    @classmethod
    def of(cls, sample: Sample) -> "SelectionProblem":
        """Subjects can be told apart only with a coordinate for each row."""
        data = sample.standardised(reduce=not sample.subjects.repeat)
        return cls(sample, data.padded(sample.x.shape[1]))

    @property
    def fitter(self) -> Fitter:
        """What fits terms."""
        return fitter_for(self.sample, self.data)

    @property
    def kept(self) -> Floats:
        """The vectors of the kept columns."""
        return self.data.columns[self.sample.kept]

    @property
    def price(self) -> float:
        """What the BIC charges for a parameter: the log of the rows that carry information."""
        sample = self.sample
        return float(np.log(max(self.data.n * sample.informative_share, 3)))

    @cached_property
    def partialled(self) -> Standardised:
        """The data as clustering sees them: what the kept terms leave of each column and of y.

        Rows are not whitened, and n is what they are worth to a correlation.
        """
        sample, plain = self.sample, self.plain
        kept = orthonormal(plain.columns[sample.kept])
        resid = fitter_for(sample, plain).leftover(plain.columns[sample.kept])
        data = _adjusted(plain, kept) if len(kept) else plain
        n = sample.subjects.effective_rows(data.columns, max(data.n - len(kept), min(data.n, 4)))
        return replace(data, response=resid / (np.linalg.norm(resid) + TINY), n=n)

    @cached_property
    def plain(self) -> Standardised:
        """The data in rows that are not whitened."""
        if self.sample.correlation == 0:
            return self.data
        return SelectionProblem.of(replace(self.sample, correlation=0.0)).data

    def evidence(self, drop: float, directions: Floats, resid: Floats, k: int) -> float:
        """What a drop in deviance is worth, given overdispersion and subjects.

        ``directions`` are the orthonormal vectors that caused it, and ``resid`` the Pearson
        residuals, with a row per linear predictor, of the k terms that include them.
        """
        sample, subjects = self.sample, self.sample.subjects
        if len(directions) == 0 or not (subjects.repeat or sample.family.has_dispersion):
            return drop
        spare = max(1 - k / len(sample.y), 0.05)
        weights = sample.family.residual_variances(sample.row_weights)
        variance = float(np.sum(resid**2)) / weights.sum() + TINY
        alike = subjects.correlations(directions).mean(), self.alike(resid)
        # Rows may be alike in other ways than by a shared mean. The sandwich sees those, but is
        # itself noisy, so it counts less its standard error.
        sandwich = sum(np.sum(subjects.sums(directions * each) ** 2) for each in resid)
        sandwich *= (1 - np.sqrt(2 / subjects.count)) / np.sum(directions**2 @ weights) / variance
        inflation = max(float(subjects.inflation(*alike)), float(sandwich), 1.0)
        if sample.family.has_dispersion:
            drop /= max(variance / spare, 1 / inflation)
        return float(self.discounted(drop, inflation, k))

    def alike(self, resid: Floats) -> float:
        """The correlation of two residuals of one subject.

        A few subjects or blocks are soon fitted by chance, and each such term hides more of the
        likeness that it should be discounted for. So a series keeps that of the kept terms' model.
        A likelihood's subjects keep its square, which leaves room for real effects between them
        unless the outcome is the subject's own. Least squares has whitened its subjects already.
        """
        sample = self.sample
        found = float(sample.subjects.correlations(resid).mean())
        if not sample.subjects.repeat or (sample.family.is_least_squares and not sample.is_series):
            return found
        at_first = float(sample.subjects.correlations(self.partialled.response))
        return max(found, at_first if sample.is_series else at_first**2)

    def linear_evidence(self, directions: Floats, effects: Floats, resid: Floats, k: int) -> float:
        """``evidence`` for least squares, where the directions have these ``effects``."""
        rss = max(float(resid @ resid), EXACT_FIT)
        drop = self.data.n * np.log(max(float(resid @ resid + effects @ effects), EXACT_FIT) / rss)
        return self.evidence(float(drop), directions, resid[None], k)

    def discounted(self, drops: Floats | float, inflation: Floats | float, k: int) -> Floats:
        """For inflated variances, which also leave fewer units to spare for k terms."""
        n = self.data.n
        spare = np.maximum(n - inflation * (k + 2), 0) / max(n - k - 2, 1e-9)
        return np.asarray(drops / inflation * (spare if self.sample.subjects.repeat else 1))


def _adjusted(data: Standardised, kept: Floats) -> Standardised:
    """What an orthonormal basis leaves of each column. One that it spans stays as it is."""
    overlaps = data.columns @ kept.T
    overlaps[1 - np.sum(overlaps**2, axis=1) < EXHAUSTED] = 0
    columns = -overlaps @ kept
    columns += data.columns
    shares = np.sqrt(1 - np.sum(overlaps**2, axis=1))
    columns /= shares[:, None]
    return replace(data, columns=columns, lengths=data.lengths * shares)


def joint_price(price: float, df: Ints | int) -> Floats:
    """For df parameters at once: what chance passes as seldom as it passes ``price`` with one."""
    from scipy.special import chdtrc, chdtri

    return np.where(np.asarray(df) > 1, chdtri(np.maximum(df, 1), chdtrc(1, price)), price)
