"""The tests of a factor or spline, in which levels of a few rows borrow the pooled variance.

A robust error takes each level's variance from that level's own residuals. One row has none, and
two have one degree of freedom, so a single rare level would decide the test of the whole factor.
A level of m rows or subjects therefore takes the share (10 - m) / 8 of its variance from all the
residuals, which is all of it for one or two and none from ten on. This is ours.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.sandwich import Borrowing, Slopes
from scvstats._inference.targets import Targets

_FEW, _ENOUGH = 2, 10
_SURPRISING = 2  # A Pearson residual. Beyond it, one outcome is far likelier than a normal error.


@dataclass(frozen=True, eq=False)
class UnitModel:
    """A model of k terms that holds the unit of one ``cluster``, and its residuals."""

    targets: Targets
    cluster: int
    resid: Floats
    k: int

    def slopes(self, duals: Floats) -> Slopes:
        """Of the unit's columns."""
        return self.targets.sandwich.slopes(duals, self.resid, self.k, self._borrowing())

    def pvalue(self, basis: Floats) -> float:
        """That the response is free of the unit, whose part of the model has this ``basis``.

        Where the rows are too few for a robust test of so many levels, they all borrow.
        """
        if len(basis) == 0:
            return np.nan
        test = partial(self.targets.sandwich.unit_wald, basis, self.resid, self.k)
        pvalue = test(self._borrowing())
        if np.isnan(pvalue) and self.targets.units[self.cluster].names:
            return test(self._borrowing(everywhere=True))
        return pvalue

    def _borrowing(self, everywhere: bool = False) -> Borrowing:
        """A spline has no levels, and borrows nothing."""
        from scipy.sparse import csr_array

        sample, unit = self.targets.sample, self.targets.units[self.cluster]
        rows = np.arange(len(sample.y))
        levels = unit.level_of_rows(sample.x) if unit.names else 0 * rows
        subjects = np.asarray(sample.groups) if sample.subjects.repeat else rows
        _, firsts, cells = np.unique(
            subjects * (levels.max() + 1) + levels, return_index=True, return_inverse=True
        )
        shares = ((_ENOUGH - np.bincount(levels[firsts])[levels]) / (_ENOUGH - _FEW)).clip(0, 1)
        shares = np.maximum(shares, everywhere) * bool(unit.names)
        deviations = np.sqrt(shares * self._usual_variances(np.bincount(cells)[cells]))
        return Borrowing(
            shares,
            csr_array((deviations, (rows, cells))),
            csr_array((np.ones(len(firsts)), (np.arange(len(firsts)), subjects[firsts]))),
        )

    def _usual_variances(self, sizes: Ints) -> Floats:
        """For each row, that of the mean residual of a cell of its size."""
        linear, subjects = self.targets.sandwich.linear, self.targets.sandwich.subjects
        usual: Floats = np.full(len(sizes), np.mean(self.resid**2))
        if linear.variances is not None:
            usual = np.max([usual, linear.variances, (linear.resid / _SURPRISING) ** 2], axis=0)
        alike = subjects.correlations(self.resid).clip(0, 1)
        return np.asarray(usual * (alike + (1 - alike) / sizes))
