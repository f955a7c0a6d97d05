"""P-values that hold after selection, for any selector.

Select on one half of the rows, test on the other, and take twice the median over many such
splits (Meinshausen, Meier & Bühlmann 2009).
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample
from scvstats._numerics.terms import Selector


@dataclass(frozen=True, eq=False)
class SplitTests:
    """Each split's p-values: Bonferroni-adjusted ones per column, and one for the whole model."""

    columns: Floats
    model: Floats

    def column_pvalues(self) -> Floats:
        """For each column, whether some term that contains it matters."""
        return _combine(self.columns)

    def set_pvalues(self, labels: Ints) -> Floats:
        """For each set of columns 0..K-1, whether any of them matters.

        The sets may come from the data: a split's adjustment covers all null columns at once.
        """
        least = np.ones((labels.max() + 1, len(self.columns)))
        np.minimum.at(least, labels, self.columns.T)
        return _combine(least.T)

    def model_pvalue(self) -> float:
        """Whether the response is related to the predictors at all."""
        return float(_combine(self.model))


def multisplit(select: Selector, sample: Sample, n_splits: int, runner: Runner) -> SplitTests:
    """Run ``select`` on random halves and test what it chose on the rows that it did not see."""
    splits = runner.repeat(partial(_test_split, select, sample), n_splits, "p-values")
    columns, model = zip(*splits, strict=True)
    return SplitTests(np.array(columns), np.array(model))


def _combine(pvalues: Floats) -> Floats:
    # The upper median, so that with an even count at least half the splits reach it.
    combined: Floats = np.minimum(2 * np.quantile(pvalues, 0.5, axis=0, method="higher"), 1)
    return combined


def _test_split(select: Selector, sample: Sample, rng: np.random.Generator) -> tuple[Floats, float]:
    from scipy.special import stdtr

    test = sample.hold_out(rng)
    train = sample.others(test)
    sample = sample.learnt_on(train)
    model = select(sample, train, rng)
    pvalues = np.ones(sample.x.shape[1])
    if len(model.effects) == 0:
        return pvalues, 1.0
    scores, y = model.scores(sample.x, test), sample.y[test]
    groups = None if sample.groups is None else sample.groups[test]

    tvalues, df = _tvalues(scores, y, groups, sample.intercept)
    adjusted = np.minimum(len(tvalues) * 2 * stdtr(df, -np.abs(tvalues)), 1)
    pvalues[model.columns] = np.where(model.loadings != 0, adjusted, 1).min(axis=1)

    # One-sided: a model that means something predicts held-out rows in the right direction.
    tvalues, df = _tvalues(scores @ model.effects[:, None], y, groups, sample.intercept)
    return pvalues, float(stdtr(df, -tvalues[0]))


def _tvalues(terms: Floats, y: Floats, groups: Ints | None, intercept: bool) -> tuple[Floats, int]:
    """OLS t statistics and their degrees of freedom; 0 for a term that these rows cannot test."""
    from scipy.linalg import qr

    tvalues = np.zeros(terms.shape[1])
    sizes = np.abs(terms).max(axis=0)
    if intercept:
        terms, y = terms - terms.mean(axis=0), y - y.mean() if np.ptp(y) else 0 * y
    varying = np.flatnonzero(np.abs(terms).max(axis=0) > 1e-12 * sizes)
    if len(varying) == 0 or not y.any():
        return tvalues, 1
    centred = terms[:, varying]
    q, r, pivots = qr(centred / np.linalg.norm(centred, axis=0), mode="economic", pivoting=True)
    rank = int(np.sum(np.abs(r.diagonal()) > 1e-7))
    subjects = len(y) if groups is None else len(np.unique(groups))
    df = subjects - rank - intercept
    if df < 1:
        return tvalues, 1

    q = q[:, :rank]
    estimator = q @ np.linalg.inv(r[:rank, :rank]).T  # The coefficients are y @ estimator.
    resid = y - q @ (y @ q)
    if groups is None:
        variances = resid @ resid / df * np.sum(estimator**2, axis=0)
    else:  # Rows of one subject are not independent, so use the sandwich over subjects.
        shares = np.array([np.bincount(groups, resid * column) for column in estimator.T])
        variances = subjects / df * np.sum(shares**2, axis=1)
    rounding = 1e-26 * (y @ y) * np.sum(estimator**2, axis=0)  # Keeps an exact fit finite.
    tvalues[varying[pivots[:rank]]] = y @ estimator / np.sqrt(variances + rounding)
    return tvalues, df
