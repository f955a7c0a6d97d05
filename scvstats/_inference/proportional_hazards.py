"""Whether hazard ratios stay the same over time (Grambsch & Therneau 1994).

Each term x is joined by x g(t), where g is one minus the Kaplan-Meier curve, and Rao's score test
asks whether that product has an effect. With s each event's Schoenfeld residual and V its risk
set's covariance, the score is Σ g s, and the information has the blocks Σ V, Σ g V and Σ g² V.
Those are Cox's own score and information, when each event is weighted by a power of g.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.newton import FLAT_PRIOR
from scvstats._families.survival import LifeTable, Survival
from scvstats._numerics.tolerances import EXHAUSTED, ROUNDING
from scvstats._sample.sample import Sample


@dataclass(frozen=True, eq=False)
class HazardTests:
    """A statistic for each of the ``names``, and then one for them all."""

    names: list[str]
    chisq: Floats
    df: Ints

    @property
    def pvalues(self) -> Floats:
        """NaN where the events come at too few times for any test."""
        from scipy.special import chdtrc

        return np.where(self.df > 0, chdtrc(self.df, self.chisq), np.nan)


def check_hazards(sample: Sample, terms: Floats, owners: list[str]) -> HazardTests:
    """Refit some centred ``terms`` without a penalty, and test those of each owner together."""
    from scvstats._families.newton_kernels import fill_hessian

    names, k, n = list(dict.fromkeys(owners)), len(terms), len(sample.y)
    if k == 0:
        return HazardTests(names, np.zeros(1), np.zeros(1, dtype=int))
    terms = np.ascontiguousarray(terms / terms.std(axis=1, keepdims=True))
    eta, survival = sample.fit(terms, FLAT_PRIOR, tol=ROUNDING).eta, Survival(*sample.y.T)
    table = LifeTable.of(survival, np.ones(n))
    # The test is the same for any shift of g, and a weight must be above 0.
    g = 2 - table.kaplan_meier()[table.times.searchsorted(survival.times)]

    scores, blocks = np.empty((3, k)), np.empty((3, k, k))
    for power in range(3):
        rows = sample.likelihood.rows.with_events(survival.events * g**power)
        at = replace(sample.likelihood, rows=rows).at(eta)
        scores[power] = terms @ at.score[0]
        fill_hessian(rows, at.state, terms, np.ones(n), 0, blocks[power])
    slopes = blocks[1] @ np.linalg.pinv(blocks[0], EXHAUSTED, hermitian=True)
    score, information = scores[1] - slopes @ scores[0], blocks[2] - slopes @ blocks[1]

    chisq, df = np.zeros(len(names) + 1), np.zeros(len(names) + 1, dtype=int)
    tested = [*(np.flatnonzero([each == name for each in owners]) for name in names), np.arange(k)]
    for number, own in enumerate(tested):
        variances, axes = np.linalg.eigh(information[np.ix_(own, own)])
        is_real = variances > EXHAUSTED * blocks[2].diagonal().max()
        chisq[number] = np.sum((score[own] @ axes)[is_real] ** 2 / variances[is_real])
        df[number] = is_real.sum()
    return HazardTests(names, chisq, df)
