"""The parts that the summaries of all regression results share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from scvstats._report.summary import Summary, SummaryTable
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


def shown_names(names: list[str], xname: Sequence[str] | None) -> dict[str, str]:
    """Each coefficient's name as it is to be printed."""
    if xname is not None and len(xname) != len(names):
        raise ScvstatsError(
            f"xname has {len(xname)} names, and must have one for each of the {len(names)} in "
            "model.exog_names."
        )
    return dict(zip(names, names if xname is None else map(str, xname), strict=True))


@dataclass(frozen=True)
class RegressionSummary:
    """``table`` has a row per coefficient. ``figures`` are R², residual SD and model p."""

    formula: str
    facts: dict[str, object]
    figures: tuple[float, float, float]
    table: pd.DataFrame
    selected: list[str]
    units: str
    notes: list[str]
    n_splits: int
    names: dict[str, str]
    title: str | None
    alpha: float
    max_rows: int | None

    def header(
        self, title: str, left: Mapping[str, object], right: Mapping[str, object]
    ) -> SummaryTable:
        """The facts about any regression, then the method's own."""
        rsquared, spread, model_pvalue = self.figures
        return header_table(
            self.title or title,
            {**self.facts, "Predictors": self.table["per SD"].count(), **left},
            {
                "R-squared (in sample)": rounded(rsquared),
                "Residual SD": number(spread),
                "Model p-value": pvalue(model_pvalue),
                "Selected variables": len(self.selected),
                **right,
            },
        )

    def coefficients(
        self,
        extra: pd.DataFrame | None = None,
        formats: Mapping[str, Format] | None = None,
        order: Sequence[str] | None = None,
    ) -> SummaryTable:
        """The intercept and the selected variables, by default the largest effects per SD first."""
        if order is None:
            sizes = self.table.loc[self.selected, "per SD"].abs()
            order = sizes.sort_values(ascending=False, kind="stable").index
        formats = dict.fromkeys(self.table, number) | {"adj. p": pvalue, **(formats or {})}
        frame = self.table if extra is None else self.table.join(extra)
        frame = frame.loc[["Intercept"] * ("Intercept" in self.names) + list(order)]
        frame.index = frame.index.map(self.names).rename(None)
        return frame_table(f"Coefficients in {self.units}", frame, formats, self.max_rows)

    def assemble(self, tables: Sequence[SummaryTable], notes: Sequence[str]) -> Summary:
        """The tables, with the method's notes among those that every regression has."""
        count = int((self.table["adj. p"] < self.alpha).sum())
        notes = [
            *self.notes,
            "P-values allow for the selection and for multiplicity: each of "
            f"{self.n_splits} splits selects on half the rows and tests on the "
            f"rest. {count:,} variable{' has' if count == 1 else 's have'} p < {self.alpha:g}.",
            *notes,
        ]
        if count == 0 and self.figures[2] < self.alpha:
            notes.append(
                "The predictors do bear on the response, but different halves select different "
                "ones, so none is confirmed by itself. Read the selection as one of several."
            )
        if unused := self.table["per SD"].count() - len(self.selected):
            notes.append(f"Variables with coefficient 0: {unused:,}. tidy() lists them all.")
        return with_notes(tables, self.formula, notes)
