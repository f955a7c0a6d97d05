"""A held-out column across ordered clusters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._smocl.numerics.agreement import unit_ranks
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """``table`` has a row per cluster. ``pvalue`` is two-sided, and takes the rows as independent.

    The test refers ``spearman`` times the root of n - 1 to the normal distribution.
    """

    name: str
    table: pd.DataFrame
    spearman: float
    pvalue: float

    @classmethod
    def of(cls, name: str, values: Floats, labels: Ints) -> "Profile":
        """The profile of the values that are not missing."""
        from scipy.special import ndtr

        known = ~np.isnan(values)
        if known.sum() < 3:
            raise ScvstatsError(
                f"{name!r} has {known.sum()} values in the rows used; a trend needs 3."
            )
        by_cluster = pd.Series(values).groupby(pd.Index(labels, name="cluster"))
        table = by_cluster.agg(["count", "mean", "std", "min", "median", "max"])
        spearman = float(np.dot(*unit_ranks(np.array([values[known], labels[known]]))))
        return cls(
            name, table, spearman, float(2 * ndtr(-abs(spearman) * np.sqrt(known.sum() - 1)))
        )

    def summary(self) -> "Summary":
        """The table and the test."""
        from scvstats._report.summary import Summary
        from scvstats._report.tables import frame_table, number, pvalue

        formats = dict.fromkeys(self.table, number) | {"count": "{:,}".format}
        test = (
            f"Spearman correlation {self.spearman:.3f}; p-value of a trend: {pvalue(self.pvalue)}."
        )
        return Summary([frame_table(f"{self.name} by cluster", self.table, formats)], [test])

    def __repr__(self) -> str:
        return str(self.summary())
