"""The one record of estimated effects, whether of columns, clusters, contrasts or predictions.

Its interval is Student's, estimate ± t × error, with two additions. Where a profile likelihood is
skewed, the limit on one side goes a ``stretch`` further. Where omitted columns may have diluted the
effect, the limit that is further from 0 is multiplied by the ``dilution``.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats

LARGEST_DF = 1e9  # It stands for infinity, where a median or an F distribution needs a number.


@dataclass(frozen=True, eq=False)
class Effects:
    """Arrays of one shape. An effect that the data say nothing about has an infinite error.

    One that does not exist, such as a reference level's, is NaN.
    """

    values: Floats
    errors: Floats
    df: Floats
    stretch: Floats
    dilution: Floats

    @classmethod
    def symmetric(cls, values: Floats, errors: Floats, df: Floats | float) -> "Effects":
        """Effects with plain t intervals."""
        shape = values.shape
        return cls(values, errors, np.full(shape, df), np.zeros(shape), np.ones(shape))

    @classmethod
    def absent(cls, count: int) -> "Effects":
        """Effects that are all NaN, to be filled in."""
        return cls.symmetric(np.full(count, np.nan), np.full(count, np.nan), np.nan)

    @classmethod
    def joined(cls, join: Callable[[Any], Floats], parts: Sequence["Effects"]) -> "Effects":
        """Several in one, by a function such as ``np.concatenate`` or ``np.stack``."""
        return cls(*map(join, zip(*(part._arrays for part in parts), strict=True)))

    def __getitem__(self, where: Any) -> "Effects":
        return Effects(*(array[where] for array in self._arrays))

    def __setitem__(self, where: Any, other: "Effects") -> None:
        for array, new in zip(self._arrays, other._arrays, strict=True):
            array[where] = new

    def ravel(self) -> "Effects":
        """The same effects along one axis."""
        return Effects(*(array.ravel() for array in self._arrays))

    def times(self, factors: Floats) -> "Effects":
        """The effects of multiples of the same variables."""
        values, errors = self.values * factors, self.errors * np.abs(factors)
        return replace(self, values=values, errors=errors, stretch=self.stretch * factors)

    def diluted_by(self, dilution: float) -> "Effects":
        """The same effects, whose limits allow for this dilution."""
        return replace(self, dilution=np.full(self.values.shape, dilution))

    def wald_pvalues(self) -> Floats:
        """The two-sided p-value of each t statistic."""
        from scipy.special import stdtr

        return np.asarray(2 * stdtr(self.df, -np.abs(self.values) / self.errors))

    def limits(self, alpha: float) -> tuple[Floats, Floats]:
        """The lower and upper limits of two-sided intervals."""
        from scipy.special import stdtrit

        margin = -stdtrit(self.df, alpha / 2) * self.errors
        lower = self.values - margin + np.minimum(self.stretch, 0)
        upper = self.values + margin + np.maximum(self.stretch, 0)
        return np.minimum(lower, lower * self.dilution), np.maximum(upper, upper * self.dilution)

    @property
    def _arrays(self) -> tuple[Floats, ...]:
        return self.values, self.errors, self.df, self.stretch, self.dilution
