"""The summary of a regression: what was fitted, what matters, and the model that predicts.

It is built from frames. ``columns`` has a row for each of the design's columns. Those of effects
have ``label``, ``estimate``, ``lower``, ``upper`` and ``bse``, on the scale of the linear
predictor.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from scvstats._arguments import check_count
from scvstats._arrays import Floats
from scvstats._families.base import Family
from scvstats._report.names import AGAINST, finding_labels, member_list, per_what
from scvstats._report.numbers import (
    chance,
    effect_and_interval,
    pvalue_claim,
    short_pvalue,
    significant,
)
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import Format, header_table, section, with_notes

_MOST_FINDINGS = 20
_MOST_TERMS = 8  # With as many findings, the summary is then about a screen.
_MOST_DETAIL = 1000
_MOST_CLASSES = 4  # That have a column of coefficients each.


class SummaryOptions(NamedTuple):
    """The arguments of ``summary``."""

    title: str | None
    alpha: float
    max_rows: int | Literal["auto"] | None
    shows_errors: bool
    is_detailed: bool

    def most(self, default: int) -> int | None:
        """The rows that a table may show."""
        if self.max_rows is None:
            return None
        return default if self.max_rows == "auto" else check_count("max_rows", self.max_rows)


class Details(NamedTuple):
    """The tests of every cluster and the own effect of every column."""

    clusters: pd.DataFrame
    effects: pd.DataFrame


@dataclass(frozen=True)
class RegressionSummary:
    """``kept`` are the own effects of the kept terms, or of all if the fit ``is_classical``.

    ``findings`` is None for a result that was saved without any. ``facts`` describe the rows.
    ``curves`` has the table of any bends and products.
    """

    formula: str
    family: Family
    classes: Sequence[Any]
    facts: dict[str, object]
    figures: dict[str, object]
    columns: pd.DataFrame
    kept: pd.DataFrame
    findings: pd.DataFrame | None
    details: Details | None
    model_pvalue: float
    is_classical: bool
    cancels: bool
    notes: list[str]
    options: SummaryOptions
    curves: Sequence[SummaryTable] = ()

    def assemble(
        self,
        title: str,
        settings: Mapping[str, object],
        tables: Sequence[SummaryTable],
        notes: Sequence[str],
    ) -> Summary:
        """The shared parts, with a method's own ``settings`` for the header, tables and notes."""
        if self.is_classical:
            title = f"{self.family.title} regression"
            tables = [self._header(title, {}), self._own_effects("Effects, with all else fixed")]
            return with_notes([*tables, *self.curves], self.formula, self.notes)
        shown = [self._header(title, settings)]
        if len(self.kept):
            shown.append(self._own_effects("Kept in every model"))
        if self.findings is not None:
            shown.append(self._findings(self.findings) if len(self.findings) else self._nothing())
        shown += [*self.curves, *tables]
        if self.details is not None:
            shown += [self._clusters(self.details.clusters), self._columns(self.details.effects)]
        return with_notes(shown, self.formula, [*self.notes, *notes])

    def model_table(
        self,
        terms: pd.DataFrame,
        title: str = "The model that predict uses",
        legend: Sequence[str] = (),
        extra: Mapping[str, Format] | None = None,
    ) -> list[SummaryTable]:
        """The terms that are not kept, if there are any.

        They have a ``label``, their ``columns``, an ``adjusted_pvalue``, ``coefficients`` with one
        for each linear predictor, and whatever ``extra`` has formats for.
        """
        if terms.empty:
            return []
        shown = terms.iloc[: self.options.most(_MOST_DETAIL if self.details else _MOST_TERMS)]
        cells = self._coefficients(np.vstack(shown["coefficients"].tolist()))
        has_sizes = not self.cancels and any(map(any, cells.values()))
        cells["adjusted p"] = list(map(short_pvalue, shown["adjusted_pvalue"]))
        cells |= {name: list(map(form, shown[name])) for name, form in (extra or {}).items()}
        kinds = self.columns["kind"].iloc[[columns[0] for columns in shown["columns"]]]
        kinds = kinds.where([len(columns) == 1 for columns in shown["columns"]], "number")
        sentences = [
            *legend,
            f"{AGAINST} runs against the first name."
            * any(AGAINST in each for each in shown["label"]),
            f"Coefficients{self._scale()} are {per_what(kinds)}." * has_sizes,
            "Adjusted p is a stricter test than a finding: does the term matter with every other "
            "column held fixed, stand-ins too?",
            "summary(detail=True) has it for all." * (self.details is None),
            self._disagreement(terms),
        ]
        return [section(title, list(shown["label"]), cells, sentences, len(terms) - len(shown))]

    def _header(self, title: str, settings: Mapping[str, object]) -> SummaryTable:
        test = {}
        if not self.columns["kept"].all():
            question = "Any further effect" if self.columns["kept"].any() else "Any effect at all"
            test[question] = pvalue_claim(self.model_pvalue)
        left, right = dict(self.facts), {**self.family.facts(), **self.figures, **test}
        for name, value in settings.items():
            (left if len(left) <= len(right) else right)[name] = value
        return header_table(self.options.title or title, left, right)

    def _own_effects(self, title: str) -> SummaryTable:
        shown = self.kept.iloc[: self.options.most(_MOST_DETAIL)]
        cells = self._effect_cells(shown) | {"p": list(map(short_pvalue, shown["pvalue"]))}
        has_numbers, correction = (shown["kind"] == "number").any(), self.family.correction
        legend = [
            f"{self._effects_word()} of numbers are per unit." * bool(has_numbers),
            f"The estimates have {correction}." * (correction is not None),
            "These terms were chosen in advance, so their p-values are not adjusted."
            * (not self.is_classical),
        ]
        return section(title, list(shown["label"]), cells, legend, len(self.kept) - len(shown))

    def _findings(self, findings: pd.DataFrame) -> SummaryTable:
        shown = findings.iloc[: self.options.most(_MOST_DETAIL if self.details else _MOST_FINDINGS)]
        labels = finding_labels(self.columns, shown)
        kinds = self.columns["kind"].iloc[[columns[0] for columns in shown["columns"]]]
        is_curve = (kinds == "basis").to_numpy()
        numbers = shown[["effect", "lower", "upper", "bse"]].rename(columns={"effect": "estimate"})
        numbers[is_curve] = np.nan
        is_unclear = ((numbers["lower"] < 0) & (numbers["upper"] > 0)).to_numpy()
        if self.cancels:
            cells = {"direction": list(map(direction, numbers["lower"], numbers["upper"]))}
            sizes = (
                "No sizes are given, since the effects are huge and cancel: the fit rests on small "
                "differences between similar columns."
            )
        else:
            numbers[is_unclear] = np.nan
            cells = self._effect_cells(numbers)
            first = next(iter(cells.values()))
            first[:] = np.where(is_unclear, "unclear", first).tolist()
            others = ", with the other findings held fixed" * (len(findings) > 1)
            sizes = f"{self._effects_word()} are {per_what(kinds)}{others}." * (
                not (is_curve | shown["bends"]).all()
            )
        first = next(iter(cells.values()))
        first[:] = np.where(shown["bends"], "bends", first).tolist()
        cells["chance of real"] = list(map(chance, shown["probability"]))
        legend = [
            sizes,
            "Unclear: the data allow an effect in either direction." * bool(is_unclear.any()),
            "Each [class] is set against the rest." * bool(shown["class"].notna().any()),
            f"{AGAINST} runs against the first name." * any(AGAINST in each for each in labels),
            "plot('effect', term=...) draws a curve." * bool(is_curve.any()),
        ]
        return section("What matters", labels, cells, legend, len(findings) - len(shown))

    def _nothing(self) -> SummaryTable:
        further = " further" * bool(self.columns["kept"].any())
        test = pvalue_claim(self.model_pvalue)
        verdict = f"There is no sign that any{further} predictor matters ({test})."
        if self.curves:
            verdict = "The fit rests on the curves below, of which none is a finding."
        elif self.model_pvalue < self.options.alpha:
            verdict = f"Something{further} does matter ({test}), but the data cannot say what."
        sentence = f"No finding: no variable or group is likely enough to report. {verdict}"
        return section("What matters", [sentence], {})

    def _disagreement(self, terms: pd.DataFrame) -> str:
        if self.findings is None:
            return ""
        found = {frozenset(columns) for columns in self.findings["columns"]}
        if found == set(map(frozenset, terms["columns"])):
            return ""
        if not found:
            return "These terms may help to predict, but none is sure enough to report."
        tables = "tables" if self.curves else "two tables"
        return f"Where the {tables} differ, the findings are what to report."

    def _clusters(self, clusters: pd.DataFrame) -> SummaryTable:
        shown = clusters.iloc[: self.options.most(_MOST_DETAIL)]
        labels = [
            f"Cluster {number}: {member_list(self.columns, members)}"
            for number, members in shown["columns"].items()
        ]
        cells = {
            "size": [f"{len(members):,}" for members in shown["columns"]],
            "inclusion": list(map(chance, shown["inclusion"])),
            "adjusted p": list(map(short_pvalue, shown["adjusted_pvalue"])),
        }
        legend = [
            "Both figures are about whether any member matters. cluster_effects has the effect of "
            "each cluster's component."
        ]
        return section("Every cluster", labels, cells, legend, len(clusters) - len(shown))

    def _columns(self, effects: pd.DataFrame) -> SummaryTable:
        shown = effects.iloc[: self.options.most(_MOST_DETAIL)]
        cells = self._effect_cells(shown) | {
            "p": list(map(short_pvalue, shown["pvalue"])),
            "adjusted p": list(map(short_pvalue, shown["adjusted_pvalue"])),
        }
        legend = [
            f"{self._effects_word()} are {per_what(shown['kind'])}, with all else held fixed.",
            "The interval goes with p, which is for that column alone. Adjusted p holds over all.",
        ]
        return section(
            "Every column", list(shown["label"]), cells, legend, len(effects) - len(shown)
        )

    def _effect_cells(self, rows: pd.DataFrame) -> dict[str, list[str]]:
        ratio = self.family.ratio
        as_ratio = rows["kind"].ne("intercept") if "kind" in rows else [True] * len(rows)
        pairs = [
            effect_and_interval(estimate, lower, upper, bool(ratio and flag))
            for (estimate, lower, upper), flag in zip(
                rows[["estimate", "lower", "upper"]].to_numpy(), as_ratio, strict=True
            )
        ]
        cells = {ratio or "effect": [effect for effect, _ in pairs]}
        if self.options.shows_errors:
            cells["SE of log" if ratio else "std err"] = list(map(significant, rows["bse"]))
        return cells | {
            f"{100 * (1 - self.options.alpha):g}% interval": [text for _, text in pairs]
        }

    def _coefficients(self, values: Floats) -> dict[str, list[str]]:
        """A column for each linear predictor or, if those are many, the one furthest from 0."""
        headings = ["sign" if self.cancels else "coefficient"]
        if values.shape[1] > _MOST_CLASSES:
            values, headings = np.abs(values).max(axis=1, keepdims=True), ["largest size"]
        elif values.shape[1] > 1:
            headings = list(map(str, self.classes))
        form = (lambda value: direction(value, value)) if self.cancels else significant
        return {name: list(map(form, each)) for name, each in zip(headings, values.T, strict=True)}

    def _effects_word(self) -> str:
        return f"{(self.family.ratio or 'effect').capitalize()}s"

    def _scale(self) -> str:
        return f", as {self.family.predictor}," if self.family.ratio else ""


def direction(lower: float, upper: float) -> str:
    """The sign of an effect with these limits."""
    return "" if np.isnan(lower) else "+" if lower > 0 else "–" if upper < 0 else "unclear"
