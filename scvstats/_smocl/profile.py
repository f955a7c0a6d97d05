"""A held-out column across ordered clusters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from scvstats._arrays import Floats, Ints
from scvstats._formula.rows import read_ordered
from scvstats._formula.table import clean
from scvstats._sample.subjects import Subjects
from scvstats._smocl.numerics.agreement import unit_ranks
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.summary import Summary


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """``table`` has a row per cluster. With ``groups``, ``pvalue`` allows for the subjects.

    For ordered values it refers ``spearman`` times the root of n - 1 to the normal distribution.
    Nominal values have counts by level, no ``spearman``, and Pearson's test of association.
    """

    name: str
    table: pd.DataFrame
    spearman: float
    pvalue: float

    @classmethod
    def of(cls, name: str, column: pd.Series, labels: Ints, groups: Ints | None) -> "Profile":
        """The profile of the values that are not missing."""
        from scipy.special import chdtrc

        column = clean(column, name)
        known, clusters = column.notna().to_numpy(), pd.Index(labels, name="cluster")
        if (n := int(known.sum())) < 3:
            raise ScvstatsError(f"{name!r} has {n} values in the rows used; a test needs 3.")
        subjects = Subjects(None if groups is None else pd.factorize(groups[known])[0], n)
        if is_nominal := not (is_numeric_dtype(column) or getattr(column.dtype, "ordered", False)):
            table = pd.crosstab(
                clusters[known], column[known].array, rownames=["cluster"], colnames=[name]
            )
            if table.shape[1] > n / 2:
                raise ScvstatsError(
                    f"{name!r} has {table.shape[1]} values in {n} rows, "
                    "too many to count. Merge them."
                )
            sides = [_contrasts(pd.factorize(each[known])[0]) for each in (column, clusters)]
        else:
            values = read_ordered(name, column)
            table = (
                pd.Series(values)
                .groupby(clusters)
                .agg(["count", "mean", "std", "min", "median", "max"])
            )
            sides = list(unit_ranks(np.array([values[known], labels[known]]))[:, None])
        correlations = sides[0] @ sides[1].T
        inflation = (
            subjects.design_effect(*(subjects.correlations(side).mean() for side in sides))
            if correlations.size
            else 1
        )
        statistic = (n / inflation - 1) * np.sum(correlations**2)
        spearman = np.nan if is_nominal else correlations.item()
        return cls(name, table, spearman, float(chdtrc(max(correlations.size, 1), statistic)))

    def summary(self) -> "Summary":
        """The table and the test."""
        from scvstats._report.summary import Summary
        from scvstats._report.tables import Format, frame_table, number, pvalue

        table = self.table.rename(columns=str)
        formats: dict[str, Format] = dict.fromkeys(table, number)
        formats |= dict.fromkeys(table.select_dtypes("integer"), "{:,}".format)
        test = f"Spearman correlation {self.spearman:.3f}; p-value of a trend"
        test = "P-value of any association" if np.isnan(self.spearman) else test
        return Summary(
            [frame_table(f"{self.name} by cluster", table, formats)],
            [f"{test}: {pvalue(self.pvalue)}."],
        )

    def __repr__(self) -> str:
        return str(self.summary())


def _contrasts(codes: Ints) -> Floats:
    """An orthonormal basis of centred indicators. Their correlations make Pearson's statistic."""
    indicators = codes == np.arange(1, codes.max() + 1)[:, None]
    return np.linalg.qr((indicators - indicators.mean(axis=1, keepdims=True)).T)[0].T
