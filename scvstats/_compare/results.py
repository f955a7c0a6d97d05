"""Several methods on the same folds: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from scvstats._arrays import Floats
from scvstats._compare.numerics import Errors
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

saved_as("held_out_errors")(Errors)


@saved_as("compare")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonResults(Results):
    """The result of :func:`compare`. It holds no training rows.

    ``measure`` names the error. ``failures`` says why each method that failed did so.
    """

    methods: list[str]
    failures: dict[str, str]
    n_folds: int
    measure: str
    _errors: Errors
    _sizes: Floats
    _seconds: Floats
    _terms: list[str]
    _shares: Floats

    @property
    def table(self) -> pd.DataFrame:
        """A row per method, which is NaN for one that failed.

        ``excess`` is the held-out ``error`` less the best method's, and ``excess_se`` its standard
        error on the same rows. ``size`` is the mean number of columns selected, and ``seconds``
        the median time of one fit. ``deviance`` is per row; two classes also have ``auc``.
        """
        errors = pd.Series(self._errors.errors, pd.Index(self.methods, name="method"))
        others = {"deviance": self._errors.deviances, "auc": self._errors.aucs}
        return pd.DataFrame(
            {
                "error": errors,
                "se": self._errors.standard_errors,
                "excess": errors - errors.min(),
                "excess_se": self._errors.excess_errors,
                **{name: values for name, values in others.items() if len(values)},
                "size": self._sizes,
                "seconds": self._seconds,
            }
        )

    @property
    def baseline(self) -> float:
        """The held-out error with no predictors."""
        return self._errors.baseline

    @property
    def selections(self) -> pd.DataFrame:
        """The share of folds in which each method, across, selected each variable or term."""
        return pd.DataFrame(
            self._shares, pd.Index(self._terms, name="variable"), self.methods, copy=True
        )

    def tidy(self) -> pd.DataFrame:
        """A row per variable: ``selections``."""
        return self.selections

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The methods, the best first, and the variables that they select most."""
        from scvstats._report.tables import frame_table, header_table, with_notes

        header = header_table(
            title or "Comparison of Methods",
            self._row_facts(),
            {
                "Folds": self.n_folds,
                "Held-out error": self.measure,
                "With no predictors": f"{self.baseline:#.4g}",
            },
        )
        table, selections = self._best_first(), self._most_selected_first()
        if self.measure in ("RMSE", "mean deviance"):  # There it only restates the error.
            table = table.drop(columns="deviance", errors="ignore")
        formats = dict.fromkeys(table, "{:#.4g}".format)
        formats |= {"size": "{:.1f}".format, "seconds": "{:.3f}".format}
        tables = [header, frame_table("Methods, the best first", table, formats)]
        if len(selections):
            shares = dict.fromkeys(selections, "{:.2f}".format)
            tables.append(frame_table("Share of folds selected", selections, shares, max_rows))
        note = (
            "excess is the error above the best method's; within two excess_se it may be chance. "
            "The winner's own error is a little optimistic, since it was picked for being least."
        )
        return with_notes(tables, self.model.formula, [*self.model.notes, note])

    def _best_first(self) -> pd.DataFrame:
        return self.table.sort_values("error", kind="stable")

    def _most_selected_first(self) -> pd.DataFrame:
        shares = self.selections.drop(columns=list(self.failures))
        totals = shares.sum(axis=1).round(9).sort_values(ascending=False, kind="stable")
        return shares.loc[totals.index[totals > 0]]

    def _plots(self) -> Plots:
        from scvstats._compare import plots

        return {
            "errors": partial(plots.errors, table=self._best_first(), measure=self.measure),
            "selections": partial(
                plots.selections, shares=self._most_selected_first(), order=self.selections.index
            ),
        }
