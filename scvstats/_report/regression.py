"""The parts that the summaries of all regression results share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scvstats._families.base import Family
from scvstats._inference.diagnostics import Diagnostics
from scvstats._inference.records import Tests
from scvstats._report.regression_notes import cautions, dilution_note, procedure_note, verdict
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import (
    Format,
    abbreviated,
    as_ranges,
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


def cluster_name(cluster: float) -> str:
    """As its latent variable is called."""
    return f"LV{int(cluster)}"


@dataclass(frozen=True)
class RegressionSummary:
    """``columns`` has facts about each design column. ``effects`` also has the model's ``coef``."""

    formula: str
    family: Family
    classes: list[Any] | None
    facts: dict[str, object]
    diagnostics: Diagnostics
    scale: float
    tests: Tests
    interval_procedure: str
    dilution: float
    columns: pd.DataFrame
    effects: pd.DataFrame
    clusters: pd.DataFrame
    row_labels: pd.Index | None
    notes: list[str]
    names: dict[str, str]
    title: str | None
    alpha: float
    max_rows: int | None
    shows_errors: bool

    @cached_property
    def selected(self) -> list[str]:
        """The columns that the model uses."""
        return list(self.columns.index[self.columns["selected"]])

    def header(
        self, title: str, left: Mapping[str, object], right: Mapping[str, object]
    ) -> SummaryTable:
        """The facts about any regression, then the method's own."""
        found, family = self.diagnostics, self.family
        outcome: dict[str, object] = dict(family.facts())
        if len(found.counts) == 2:
            outcome[f"Events ({self.classes[1]})" if self.classes else "Events"] = found.counts[1]
        elif self.classes:
            outcome["Classes"] = len(self.classes)
        return header_table(
            self.title or title,
            {**self.facts, **outcome, "Predictors": len(self.columns), **left},
            {
                **self._figures(),
                "Model p-value": pvalue(self.tests.model),
                "Selected variables": len(self.selected),
                **right,
            },
        )

    def _figures(self) -> dict[str, str]:
        """The figures by which the family describes a fit, under their labels."""
        found, shown = self.diagnostics, {}
        for figure in self.family.figures:
            match figure:
                case "R-squared":
                    explained = max(1 - found.deviance / found.null_deviance, 0)
                    shown["R-squared (in sample)"] = rounded(explained)
                case "residual SD":
                    shown["Residual SD"] = number(self.scale**0.5)
                case "deviance":
                    shown["Deviance (in sample)"] = f"{found.deviance:.6g}"
                case "null deviance":
                    shown["Null deviance"] = f"{found.null_deviance:.6g}"
                case "ranking" if not np.isnan(found.concordance):
                    shown[f"{self.family.ranking} (in sample)"] = rounded(found.concordance)
                case "dispersion":
                    shown["Dispersion"] = rounded(found.dispersion)
        return shown

    def cluster_table(
        self, extra: pd.DataFrame | None = None, legend: str = "", every: bool = False
    ) -> list[SummaryTable]:
        """Those that are in the model or confirmed and then, for ``every``, the others."""
        numbers = self.clusters.index.get_level_values(-1)
        used = numbers.isin(self.columns["cluster"][self.columns["selected"]])
        matters = used | (self.clusters["adjusted_pvalue"] < self.alpha).to_numpy()
        order = np.lexsort((numbers, ~matters, ~(self.clusters["adjusted_pvalue"] < self.alpha)))[
            : None if every else matters.sum()
        ]
        if len(order) == 0:
            return []
        rows, numbers = self.clusters.iloc[order], numbers[order]
        is_unit = (
            rows["direction"].isna()
            & rows["estimate"].isna()
            & (self.interval_procedure != "bootstrap")
        )
        centres = rows["centre"].map(self.names) + rows["direction"].map(
            {1: " up", -1: " down"}
        ).fillna("")
        frame = pd.DataFrame(
            {
                "centre": centres.mask(is_unit, rows["centre"].map(self.columns["term"])),
                "size": rows["size"],
            }
        )
        frame = frame.assign(**self._numbers(rows), **{"adj. p": rows["adjusted_pvalue"]})
        frame = frame.assign(
            **(
                {}
                if extra is None
                else {name: extra[name].loc[numbers].to_numpy() for name in extra}
            )
        )
        if (rows["size"] > 1).any():
            shown = numbers[: self.max_rows]
            frame["members"] = [self._members(cluster) for cluster in shown] + [""] * (
                len(numbers) - len(shown)
            )
        frame.index = self._stubs(
            rows.index,
            [
                cluster_name(k) + "*" * bool(flag)
                for k, flag in zip(numbers, used[order], strict=True)
            ],
        )
        what = self.family.ratio or "effect"
        legend = (
            f"The {what} is per SD of the cluster's first principal component, in the "
            "direction shown for its "
            "centre, with all else fixed. adj. p tests whether any member matters. * "
            f"is in the model. {legend}"
        )
        return [
            self._table(
                "Clusters",
                frame,
                {"size": "{:,}".format}
                | dict.fromkeys(extra if extra is not None else (), "{:.2f}".format),
                legend,
            )
        ]

    def column_table(
        self,
        extra: pd.DataFrame | None = None,
        formats: Mapping[str, Format] | None = None,
        legend: str = "",
    ) -> SummaryTable:
        """The intercept and the columns that are kept, confirmed or selected, in that order."""
        names = self.effects.index.get_level_values(-1)
        facts = self.columns.reindex(names)
        is_first, is_kept = names == "Intercept", facts["kept"].eq(True).to_numpy()
        adjusted = self.effects["adjusted_pvalue"].fillna(1).to_numpy()
        is_shown = (
            is_first | is_kept | facts["selected"].eq(True).to_numpy() | (adjusted < self.alpha)
        )
        place = pd.Index(self.names).get_indexer(names)
        order = np.lexsort(
            (
                place,
                -facts["per_sd"].abs().fillna(0) * ~is_kept,
                adjusted.round(12) * ~is_kept,
                ~is_kept,
                ~is_first,
            )
        )
        order = order[is_shown[order]]
        rows, names, ratio = self.effects.iloc[order], names[order], self.family.ratio
        frame = pd.DataFrame(
            {
                "model": self._scaled(rows["coef"]),
                **self._numbers(rows),
                "adj. p": rows["adjusted_pvalue"],
            }
        )
        frame["cluster"] = [
            cluster_name(k) if k >= 1 and not kept else ""
            for k, kept in zip(facts["cluster"].iloc[order], is_kept[order], strict=True)
        ]
        frame = frame.assign(
            **(
                {}
                if extra is None
                else {name: extra[name].reindex(names).to_numpy() for name in extra}
            )
        )
        frame.index = self._stubs(
            rows.index,
            [
                self.names[name] + " (kept)" * bool(kept)
                for name, kept in zip(names, is_kept[order], strict=True)
            ],
        )
        parts = [
            f"model is the {ratio or 'coefficient'} per unit that predict uses. The "
            f"{ratio or 'effect'} beside it is the "
            "column's own, with all others fixed, and is what the interval and adj. p are about.",
            "Kept terms were chosen in advance, so their p-values are not adjusted."
            * bool(is_kept.any()),
            "A level without an effect is the reference for the others."
            * bool(rows["estimate"].isna().any()),
            "A column that others reproduce exactly has no limits."
            * bool(np.isinf(rows["bse"]).any()),
            legend,
        ]
        return self._table("Columns", frame, formats or {}, " ".join(filter(None, parts)))

    def assemble(self, tables: Sequence[SummaryTable], notes: Sequence[str]) -> Summary:
        """The tables, with the method's notes among those that every regression has."""
        columns = self.columns.rename(index=self.names)
        is_confirmed = (self.tests.adjusted[1:] < self.alpha) & ~columns["kept"]
        pvalues = self.clusters["adjusted_pvalue"].groupby(level=-1).first()
        confirmed = pvalues.index[pvalues < self.alpha]
        unresolved = confirmed.difference(columns["cluster"][is_confirmed])
        unresolved = unresolved[columns["cluster"].value_counts()[unresolved] > 1]
        found = (
            list(map(cluster_name, confirmed)),
            as_ranges(columns.index[is_confirmed], np.flatnonzero(is_confirmed).tolist()),
        )
        notes = [
            verdict(*found, list(map(cluster_name, unresolved)), self.tests.model, self.alpha),
            *self.notes,
            *cautions(self.family, self.diagnostics, columns, self.row_labels),
            *notes,
            *dilution_note(self.family, self.dilution),
            procedure_note(self.tests.procedure, self.interval_procedure),
        ]
        if self.clusters.index.nlevels > 1 and self.classes:
            notes.append(
                f"Each class is compared with {self.classes[0]!r}. A p-value covers "
                "all classes at once."
            )
        if unused := int(np.sum(columns["per_sd"] == 0)):
            notes.append(f"Variables with coefficient 0: {unused:,}. tidy() lists them all.")
        return with_notes(tables, self.formula, notes)

    def _members(self, cluster: int) -> str:
        positions = np.flatnonzero(self.columns["cluster"] == cluster).tolist()
        return abbreviated(
            as_ranges([self.names[name] for name in self.columns.index[positions]], positions)
        )

    def _scaled(self, values: pd.Series) -> pd.Series:
        with np.errstate(over="ignore"):
            return values if self.family.ratio is None else np.exp(values)

    def _numbers(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        numbers = {self.family.ratio or "effect": self._scaled(rows["estimate"])}
        if self.shows_errors:
            numbers["std err" if self.family.ratio is None else "SE of log"] = rows["bse"]
        return numbers | {
            f"[{self.alpha / 2:g}": self._scaled(rows["lower"]),
            f"{1 - self.alpha / 2:g}]": self._scaled(rows["upper"]),
        }

    @staticmethod
    def _stubs(index: pd.Index, names: list[str]) -> list[str]:
        return (
            names
            if index.nlevels == 1
            else [f"{name}: {key[0]}" for name, key in zip(names, index, strict=True)]
        )

    def _table(
        self, title: str, frame: pd.DataFrame, formats: Mapping[str, Format], legend: str
    ) -> SummaryTable:
        frame = frame.loc[:, (frame.notna() & frame.ne("")).any() | frame.empty]
        numeric: dict[str, Format] = dict.fromkeys(frame.select_dtypes("number"), number)
        return frame_table(
            title, frame, numeric | {"adj. p": pvalue, **formats}, self.max_rows, legend.strip()
        )
