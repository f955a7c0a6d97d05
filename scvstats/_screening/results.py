"""Screening by distance correlation: the result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._formula.tokens import spelling_of
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as
from scvstats._screening.numerics.dcor import Dependence

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

saved_as("dependence")(Dependence)


@saved_as("dcor_screen")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ScreenResults(Results):
    """The result of :func:`dcor_screen`. It holds no training rows."""

    _dependence: Dependence
    n_keep: int
    n_permutations: int

    @property
    def dcor(self) -> pd.Series:
        """Each column's distance correlation with the response."""
        return self._by_variable(self._dependence.dcor, "dcor")

    @property
    def pvalues(self) -> pd.Series:
        """Tests of independence, adjusted over all columns and not only those kept."""
        return self._by_variable(self._dependence.adjusted, "pvalue")

    @property
    def selected(self) -> list[str]:
        """The ``n_keep`` columns of highest ``dcor`` (with gaps, of most evidence)."""
        return self._names(self._order()[: self.n_keep])

    @property
    def reduced_formula(self) -> str:
        """The formula with only the terms that have a selected column, for any other method.

        On the same rows that method's p-values will not allow for this screening.
        """
        blueprint = self.model.blueprint
        spellings = blueprint.spellings()
        terms = dict.fromkeys(spellings[j] for j in self._order()[: self.n_keep])
        return f"{spelling_of(blueprint.variables[0].source)} ~ {' + '.join(terms)}"

    def tidy(self) -> pd.DataFrame:
        """A row per variable. ``dcor2_unbiased`` is near 0, on either side, under independence."""
        rank = self._order().argsort() + 1
        return self.dcor.to_frame().assign(
            dcor2_unbiased=self._dependence.unbiased,
            raw_pvalue=self._dependence.pvalues,
            adjusted_pvalue=self._dependence.adjusted,
            rank=rank,
            selected=rank <= self.n_keep,
        )

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The selected variables, with their p-values."""
        from scvstats._report.tables import frame_table, header_table, pvalue, rounded, with_notes

        test = f"{self.n_permutations} permutations" if self.n_permutations else "chi-square, Holm"
        header = header_table(
            title or "Distance Correlation Screening",
            {**self._row_facts(), "Predictors": len(self.dcor)},
            {
                "Response": "numeric"
                if self.model.classes is None
                else f"{len(self.model.classes)} classes",
                "Test": test,
                "Selected variables": self.n_keep,
                "With adj. p < 0.05": int((self.pvalues < 0.05).sum()),
            },
        )
        frame = self.tidy().loc[self.selected, ["rank", "dcor", "raw_pvalue", "adjusted_pvalue"]]
        frame.columns = ["rank", "dcor", "raw p", "adj. p"]
        formats = {"rank": "{:,}".format, "dcor": rounded, "raw p": pvalue, "adj. p": pvalue}
        note = (
            "Screening keeps many variables so as to miss few; being selected is no evidence. A "
            "model of reduced_formula has valid p-values only on other rows than these."
        )
        tables = [header, frame_table("Selected variables", frame, formats, max_rows)]
        return with_notes(tables, self.model.formula, [*self.model.notes, note])

    def _order(self) -> Any:
        found = self._dependence
        # A column with few values has a high dcor by chance, so with gaps the evidence decides.
        strengths = found.dcor if np.ptp(found.counts) == 0 else found.counts * found.unbiased
        return np.argsort(-strengths.round(12), kind="stable")

    def _plots(self) -> Plots:
        from scvstats._screening.plots import ranking

        return {"ranking": lambda ax: ranking(ax, self.tidy().sort_values("rank"), self.n_keep)}
