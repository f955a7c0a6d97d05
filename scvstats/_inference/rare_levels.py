"""The tests of a factor or spline, in which levels of a few rows borrow the pooled variance.

A robust error takes each level's variance from that level's own residuals. One row has none, and
two have one degree of freedom, so a single rare level would decide the test of the whole factor.
A level of m rows or subjects therefore takes the share (10 - m) / 8 of its variance from all the
residuals, which is all of it for one or two and none from ten on. This is ours.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.sandwich import Borrowing, Slopes
from scvstats._inference.targets import Targets
from scvstats._sample.units import Unit

_FEW, _ENOUGH = 2, 10
_SURPRISING = 2  # A Pearson residual. Beyond it, one outcome is far likelier than a normal error.


@dataclass(frozen=True, eq=False)
class UnitModel:
    """A model of k terms that holds one ``unit``, and its residuals."""

    targets: Targets
    unit: Unit
    resid: Floats
    k: int

    def slopes(self, duals: Floats) -> Slopes:
        """The effects of the unit's columns."""
        return self.targets.sandwich.slopes(duals, self.resid, self.k, self._borrowing())

    def pvalue(self, basis: Floats) -> float:
        """The p-value that the response is free of the unit, whose part of the model is ``basis``.

        Where the rows are too few for a robust test of so many levels, they all borrow.
        """
        if len(basis) == 0:
            return np.nan
        test = partial(self.targets.sandwich.unit_wald, basis, self.resid, self.k)
        pvalue = test(self._borrowing())
        if np.isnan(pvalue) and self.unit.names:
            return test(self._borrowing(everywhere=True))
        return pvalue

    @cached_property
    def _levels(self) -> Ints:
        x = self.targets.sample.x
        return self.unit.level_of_rows(x) if self.unit.names else np.zeros(len(x), dtype=int)

    def _borrowing(self, everywhere: bool = False) -> Borrowing:
        """What each row borrows. A spline has no levels, and borrows nothing."""
        from scipy.sparse import csr_array

        sample, unit, levels = self.targets.sample, self.unit, self._levels
        rows = np.arange(len(sample.y))
        subjects = np.asarray(sample.groups) if sample.subjects.repeat else rows
        keys = subjects * (levels.max() + 1) + levels
        _, firsts, cells = np.unique(keys, return_index=True, return_inverse=True)

        if not unit.names:
            shares: Floats = np.zeros(len(rows))
        elif everywhere:
            shares = np.ones(len(rows))
        else:
            holders = np.bincount(levels[firsts])[levels]
            shares = ((_ENOUGH - holders) / (_ENOUGH - _FEW)).clip(0, 1)
        deviations = np.sqrt(shares * self._usual_variances(np.bincount(cells)[cells]))
        return Borrowing(
            shares=shares,
            cells=csr_array((deviations, (rows, cells))),
            holders=csr_array((np.ones(len(firsts)), (np.arange(len(firsts)), subjects[firsts]))),
        )

    def _usual_variances(self, sizes: Ints) -> Floats:
        """For each row, the variance of the mean residual of a cell of its size."""
        linear, subjects = self.targets.sandwich.linear, self.targets.sandwich.subjects
        usual: Floats = np.full(len(sizes), np.mean(self.resid**2))
        if linear.variances is not None:
            usual = np.max([usual, linear.variances, (linear.resid / _SURPRISING) ** 2], axis=0)
        correlation = subjects.correlations(self.resid).clip(0, 1)
        return np.asarray(usual * (correlation + (1 - correlation) / sizes))
