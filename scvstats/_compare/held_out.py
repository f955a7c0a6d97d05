"""What several methods predicted for rows that they had not seen."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.baseline import Baseline, cumulative_hazards
from scvstats._families.reading import Level
from scvstats._sample.sample import Sample


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that some fold held out: their ``folds`` and their ``sample``.

    That has no predictors, and its y numbers the classes, if there are any. ``means`` is (method,
    row, class), with one class for any other response, and is NaN where there is no prediction.
    ``rankings`` orders each method's rows for an AUC, and ``strata`` has their places among the
    ``baselines``, or -1. A method that ``lacks_chances`` gives classes no real probabilities.
    """

    sample: Sample
    folds: Ints
    classes: list[Level]
    means: Floats
    rankings: Floats
    lacks_chances: Mask
    baselines: list[Baseline]
    strata: Ints

    @property
    def worked(self) -> Mask:
        """Whether each method has any prediction."""
        return np.asarray(~np.isnan(self.means).all(axis=(1, 2)))

    @property
    def scored(self) -> Ints:
        """The rows that every method that worked has predicted."""
        return np.flatnonzero(~np.isnan(self.means[self.worked]).any(axis=(0, 2)))

    @property
    def parts(self) -> list[Ints]:
        """The rows of each fold."""
        return [np.flatnonzero(self.folds == number) for number in np.unique(self.folds)]

    def take(self, rows: Ints) -> "HeldOut":
        """The same of some rows."""
        return replace(
            self,
            sample=self.sample.take(rows, columns=False),
            folds=self.folds[rows],
            means=self.means[:, rows],
            rankings=self.rankings[:, rows],
            strata=self.strata[:, rows],
        )

    def hazards(self, method: int, times: Floats) -> Floats:
        """Each row's predicted cumulative hazard by its own row of ``times``, or the only one."""
        baseline = cumulative_hazards(self.baselines, self.strata[method], times)
        return np.asarray(self.means[method] * baseline)
