"""The parts that the summaries of all regression results share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._report.summary import Summary, Table
from scvstats._report.tables import (
    Format,
    frame_table,
    header_table,
    number,
    pvalue,
    rounded,
    with_notes,
)
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._results.regression import RegressionResults


@dataclass(frozen=True)
class RegressionSummary:
    """A result with the arguments of its ``summary``."""

    fit: "RegressionResults"
    yname: str | None
    xname: list[str] | None
    title: str | None
    alpha: float
    max_rows: int | None
    intervals: bool

    def __post_init__(self) -> None:
        check_fraction("alpha", self.alpha)
        if self.xname is not None and len(self.xname) != len(self.fit.model.exog_names):
            raise ScvstatsError(
                f"xname has {len(self.xname)} names, and must have one for each of the "
                f"{len(self.fit.model.exog_names)} in model.exog_names."
            )

    def shown_names(self) -> dict[str, str]:
        """Each coefficient's name as it is to be printed."""
        names = self.fit.model.exog_names
        return dict(zip(names, names if self.xname is None else map(str, self.xname), strict=True))

    def header(self, title: str, left: Mapping[str, object], right: Mapping[str, object]) -> Table:
        """The facts about any regression, then the method's own."""
        fit = self.fit
        return header_table(
            self.title or title,
            {
                "Dep. Variable": self.yname or fit.model.endog_names,
                **fit._row_facts(),
                "Predictors": len(fit.model.blueprint.names),
                **left,
            },
            {
                "R-squared (in sample)": rounded(fit.rsquared),
                "Residual SD": number(np.sqrt(fit.scale)),
                "Model p-value": pvalue(fit.model_pvalue),
                "Selected variables": len(fit.selected),
                **right,
            },
        )

    def coefficients(
        self,
        extra: pd.DataFrame | None = None,
        formats: Mapping[str, Format] | None = None,
        order: Sequence[str] | None = None,
    ) -> Table:
        """The intercept and the selected variables, by default the largest effects per SD first."""
        fit = self.fit
        per_sd = fit.params[fit.model.blueprint.names] * fit._column_moments()[1]
        if order is None:
            order = per_sd[fit.selected].abs().sort_values(ascending=False, kind="stable").index
        frame = pd.DataFrame({"coef": fit.params, "per SD": per_sd})
        if self.intervals:
            limits = [f"[{self.alpha / 2:g}", f"{1 - self.alpha / 2:g}]"]
            frame["std err"], frame[limits] = fit.bse, fit.conf_int(self.alpha)
        formats = dict.fromkeys(frame, number) | {"adj. p": pvalue, **(formats or {})}
        frame["adj. p"] = fit.pvalues
        frame = frame if extra is None else frame.join(extra)
        frame = frame.loc[["Intercept"] * fit.model.blueprint.intercept + list(order)]
        units = "original units" if fit.model.blueprint.scores is None else "normal scores"
        frame.index = frame.index.map(self.shown_names()).rename(None)
        return frame_table(f"Coefficients in {units}", frame, formats, self.max_rows)

    def assemble(self, tables: Sequence[Table], notes: Sequence[str]) -> Summary:
        """The tables, with the method's notes among those that every regression has."""
        fit = self.fit
        count = int((fit.pvalues < self.alpha).sum())
        notes = [
            *fit.model.notes,
            "P-values allow for the selection and for multiplicity: each of "
            f"{fit.resampling.n_splits} splits selects on half the rows and tests on the "
            f"rest. {count:,} variable{' has' if count == 1 else 's have'} p < {self.alpha:g}.",
            *notes,
        ]
        if count == 0 and fit.model_pvalue < self.alpha:
            notes.append(
                "The predictors do bear on the response, but different halves select different "
                "ones, so none is confirmed by itself. Read the selection as one of several."
            )
        if unused := len(fit.model.blueprint.names) - len(fit.selected):
            notes.append(f"Variables with coefficient 0: {unused:,}. tidy() lists them all.")
        return with_notes(tables, fit.model.formula, notes)
