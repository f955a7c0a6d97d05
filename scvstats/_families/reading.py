"""A response as the formula gave it, and the family that was asked for."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints

Level = str | int | float | bool

_WHOLE = 1e-3  # As in R's glm, which leaves room for a share that was saved with a few digits.


@dataclass(frozen=True)
class FamilyChoice:
    """The ``family`` and ``ties`` of a call."""

    name: str = "auto"
    ties: str = "efron"


@dataclass(frozen=True, eq=False)
class ResponseColumn:
    """``values`` are positions among ``levels``, if any. Survival has the arguments of ``Surv``.

    ``order`` lists the levels that an ordered response declares, and ``strata`` numbers the rows'.
    Where the ``weights`` ``are_trials``, the values are shares of them.
    """

    name: str
    values: Floats
    levels: list[Level] | None
    weights: Floats | None = None
    order: list[Level] | None = None
    is_survival: bool = False
    strata: Ints | None = None
    are_trials: bool = False

    @property
    def has_two_values(self) -> bool:
        """Whether every row has the least value or the greatest."""
        return bool(np.isin(self.values, (self.values.min(), self.values.max())).all())

    @property
    def is_counted(self) -> bool:
        """Whether the values have fractions, and the weights make a whole count of each."""
        if self.weights is None or self.values.min() < 0 or are_whole(self.values):
            return False
        return are_whole(self.values * self.weights)

    def as_classes(self) -> "ResponseColumn":
        """The same response, with each distinct number taken for a class."""
        if self.levels is not None:
            return self
        numbers, positions = np.unique(self.values, return_inverse=True)
        return replace(self, values=positions.astype(float), levels=as_labels(numbers))


def are_whole(values: Floats) -> bool:
    """Whether all are whole numbers, but for the digits that a saved table drops."""
    return bool((np.abs(values - values.round()) <= _WHOLE * values.clip(0, 1)).all())


def as_labels(numbers: Floats) -> list[Level]:
    """Numbers as the names of classes, in which whole ones are integers."""
    return [int(each) if each.is_integer() else each for each in numbers.tolist()]
