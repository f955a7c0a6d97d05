"""Several methods on the same held-out rows: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._compare.held_out import HeldOut
from scvstats._compare.numerics import Errors
from scvstats._families.cox import Cox
from scvstats._families.survival import Survival
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

saved_as("held_out_errors")(Errors)
saved_as("held_out")(HeldOut)


@saved_as("compare")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ComparisonResults(Results):
    """The result of :func:`compare` and :func:`evaluate`.

    ``measure`` names the error. ``failures`` says why each method that failed did so. ``n_folds``
    is 0 for ``evaluate``. It holds the held-out rows' responses and predictions, but no predictors.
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
    _held_out: HeldOut | None
    _labels: pd.Index | None

    @property
    def table(self) -> pd.DataFrame:
        """A row per method, which is NaN for one that failed.

        ``excess`` is the held-out ``error`` less the best method's, and ``excess_se`` its standard
        error on the same rows. ``size`` is the mean number of columns selected, and ``seconds``
        the median time of one fit. ``deviance`` is per row.

        ``bias`` is the mean prediction less the mean outcome, and ``slope`` that of the outcome on
        the linear predictor. Classes have ``brier``, two of them ``auc`` and ``auc_se``, and
        survival and ordered levels ``concordance``.
        """
        errors = pd.Series(self._errors.errors, pd.Index(self.methods, name="method"))
        others = {
            "deviance": self._errors.deviances,
            "brier": self._errors.briers,
            "auc": self._errors.aucs,
            "auc_se": self._errors.auc_errors,
            "concordance": self._errors.concordances,
            "bias": self._errors.biases,
            "slope": self._errors.slopes,
        }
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
    def predictions(self) -> pd.DataFrame:
        """A row for each held-out row: what was ``observed``, and what each method predicted.

        For two classes that is the chance of the second, and more have a column each, as
        ``method[class]``. For survival it is the relative hazard, and ``time`` is given too.
        """
        if (rows := self._held_out) is None:
            raise ScvstatsError(
                "predictions needs the held-out rows, and this result was saved without them. Run "
                "it again, and save it with its data."
            )
        y, classes = rows.sample.y, rows.classes
        columns: list[tuple[str, Any]] = [("observed", y)]
        if classes:
            columns = [("observed", pd.Index(classes)[y.astype(int)])]
        elif isinstance(rows.sample.family, Cox):
            columns = [("time", Survival(*y.T).times), ("observed", Survival(*y.T).events)]
        columns += [("fold", rows.folds + 1)] * (self.n_folds > 0)
        for name, means in zip(self.methods, rows.means, strict=True):
            if len(classes) > 2:
                columns += [(f"{name}[{each}]", means[:, k]) for k, each in enumerate(classes)]
            else:
                columns.append((name, means[:, -1]))
        names, values = zip(*columns, strict=True)
        frame = pd.DataFrame(dict(enumerate(map(np.array, values))), self._labels)
        return frame.set_axis(list(names), axis=1)

    @property
    def baseline(self) -> float:
        """The held-out error with no predictors. For ``evaluate`` it has the new rows' own mean."""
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
        """The methods, the best first, their calibration, and what the folds select most."""
        from scvstats._compare.summary import Comparison, summarise

        shown = Comparison(
            table=self._best_first(),
            selections=self._most_selected_first(),
            model=self.model,
            row_facts=self._row_facts(),
            n_folds=self.n_folds,
            measure=self.measure,
            baseline=self.baseline,
        )
        return summarise(shown, title, max_rows)

    def _without_data(self) -> Self:
        return super()._without_data()._with(_held_out=None, _labels=None)

    def _best_first(self) -> pd.DataFrame:
        return self.table.sort_values("error", kind="stable")

    def _most_selected_first(self) -> pd.DataFrame:
        shares = self.selections.drop(columns=list(self.failures))
        totals = shares.sum(axis=1).round(9).sort_values(ascending=False, kind="stable")
        return shares.loc[totals.index[totals > 0]]

    def _plots(self) -> Plots:
        from scvstats._compare import held_out_plots, plots

        shares = self._most_selected_first()
        of_methods = {
            "errors": partial(plots.errors, table=self._best_first(), measure=self.measure),
            "selections": partial(plots.selections, shares=shares, order=self.selections.index),
        }
        if self._held_out is None:
            return of_methods
        of_rows = held_out_plots.kinds(self._held_out, self.table)
        return {**of_methods, **of_rows} if self.n_folds else {**of_rows, **of_methods}
