"""A regression result as the frames that its summary and its figures are made from."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._formula.changes import PER_UNIT, NeedsRows
from scvstats._formula.labels import name_of
from scvstats._report.names import averaged_over, curve_label
from scvstats._report.regression_notes import are_cancelling
from scvstats._results.findings import FALSE_DISCOVERY_RATE
from scvstats._results.survival import SurvivalResults
from scvstats.exceptions import ScvstatsError

_MOST_LEVELS = 4  # Rows of one factor in the table of a model.
_AT_ZERO = ", where its products are 0"
_NUMBERS = ["estimate", "lower", "upper", "bse"]


class Shown:
    """Intervals are at the level ``alpha``, and ``xname`` renames ``model.exog_names``."""

    def __init__(
        self, fit: SurvivalResults, alpha: float, xname: Sequence[str] | None = None
    ) -> None:
        names = fit.model.exog_names
        if xname is not None and len(xname) != len(names):
            raise ScvstatsError(
                f"xname has {len(xname)} names, and must have one for each of the {len(names)} in "
                "model.exog_names."
            )
        self.fit, self.alpha = fit, check_fraction("alpha", alpha)
        pairs = zip(names, map(str, xname or ()), strict=False)
        self.renamed = {old: new for old, new in pairs if new != old}

    @cached_property
    def columns(self) -> pd.DataFrame:
        """A row for each of the design's columns, with its words, its tests and its place."""
        fit = self.fit
        frame, changes = fit._described.join(fit._column_facts()), fit._changes
        for key in ("label", "term_label") if self.renamed else ():
            known = frame.index if key == "label" else frame["term"]
            frame[key] = [self.renamed.get(*pair) for pair in zip(known, frame[key], strict=True)]
        frame.loc[frame.index.isin(self.renamed), "apart_label"] = ""
        variables = fit.model.blueprint.variables
        partners = {
            term: [name_of(variables[other]) for other in changes.partners(k)]
            for term, k in changes.in_products.items()
        }
        return frame.assign(
            term_size=frame.groupby("term")["term"].transform("size"),
            partners=[partners.get(term, []) for term in frame["term"]],
            adjusted_pvalue=fit._tests.adjusted[1:],
        )

    @cached_property
    def findings(self) -> pd.DataFrame | None:
        """None for a result that was saved without any."""
        if self.fit._evidence is None:
            return None
        return self.fit._findings(FALSE_DISCOVERY_RATE, self.alpha)

    @cached_property
    def cancels(self) -> bool:
        """Whether the model's coefficients, or the findings' effects, are huge and cancel."""
        spread, found = self.fit._diagnostics.spread, self.findings
        if are_cancelling(self.columns["per_sd"].to_numpy(), spread):
            return True
        if found is None or self.fit._predictor_names or not self.fit._family.is_least_squares:
            return False
        is_number = self.columns["kind"].iloc[[each[0] for each in found["columns"]]] == "number"
        total = np.sqrt(self.fit.null_deviance / self.fit._diagnostics.mean_weight / self.fit.nobs)
        return are_cancelling(found["effect"].fillna(0).to_numpy()[is_number], total)

    def own_effects(self, columns: Ints, per_sd: bool, with_joint_tests: bool) -> pd.DataFrame:
        """The effects of some columns given all others, in the formula's order.

        A curve has one row, without an effect. A variable in products has its mean effect.
        """
        order = self.fit.model.blueprint.written_order
        columns = columns if order is None else columns[np.argsort(order[columns], kind="stable")]
        by_term: dict[str, list[int]] = {}
        for column, term in zip(columns, self.columns["term"].to_numpy()[columns], strict=True):
            by_term.setdefault(term, []).append(column)
        rows = [
            row
            for own in by_term.values()
            for row in self._rows_of_term(np.array(own), per_sd, with_joint_tests)
        ]
        keys = ["label", "kind", "column", *_NUMBERS, "pvalue", "adjusted_pvalue"]
        return pd.DataFrame(rows, columns=keys).astype(dict.fromkeys(keys[3:], float))

    def intercepts(self) -> pd.DataFrame:
        """Rows for ``own_effects``, which are never to be exponentiated."""
        family, name = self.fit._family, self.renamed.get("Intercept", "Intercept")
        label = f"{name}, as {family.predictor}" if family.ratio else name
        rows = self._effects.iloc[:: len(self.fit.model.exog_names)][[*_NUMBERS, "pvalue"]]
        return rows.assign(label=self.by_class(label), kind="intercept")

    def model_terms(self) -> pd.DataFrame:
        """A ``column_term`` for each selected column, the largest first. A curve has one row."""
        slopes = self.fit._terms.params(len(self.columns))[1:]
        columns = np.flatnonzero(self.columns["selected"] & ~self.columns["kept"])
        sizes = np.abs(slopes[columns]).max(axis=1) * self.fit._column_moments[1][columns]
        rows, curves = [], set()
        for column in columns[np.argsort(-sizes, kind="stable")]:
            facts = self._records[column]
            if facts["kind"] != "basis":
                rows.append(self.column_term(column, slopes[column], slopes))
            elif facts["term"] not in curves:
                curves.add(facts["term"])
                rows.append(
                    self.whole_term(column, curve_label(facts["term_label"]), slopes[0] * np.nan)
                )
        return self.collapsed(rows)

    def collapsed(self, rows: list[dict[str, Any]]) -> pd.DataFrame:
        """The frame of a model's rows, in which a term that has many of them has just one."""
        terms = [self._records[row["columns"][0]]["term"] for row in rows]
        counts, frame = Counter(terms), {}
        for place, (term, row) in enumerate(zip(terms, rows, strict=True)):
            if counts[term] <= _MOST_LEVELS:
                frame[place, term] = row
            elif (-1, term) not in frame:
                column = row["columns"][0]
                label = f"{self._records[column]['term_label']}, {counts[term]} coefficients"
                frame[-1, term] = row | self.whole_term(column, label, row["coefficients"] * np.nan)
        return pd.DataFrame(list(frame.values()))

    def ranks(self, otherwise: Floats) -> Floats | Ints:
        """The columns' order in the findings, so that a cluster reads alike in both tables."""
        evidence = self.fit._evidence
        return evidence[0].ranks if evidence else otherwise

    def column_term(self, column: int, own: Floats, slopes: Floats) -> dict[str, Any]:
        """A row for ``RegressionSummary.model_table``, from its ``own`` slope and the model's."""
        facts = self._records[column]
        label, coefficients, pvalue = facts["label"], own * facts["step"], facts["adjusted_pvalue"]
        if facts["partners"]:
            try:
                gained = self._gained_from_products(column) @ slopes
            except NeedsRows:
                gained, label = np.zeros(len(own)), label + _AT_ZERO
            if gained.any():
                label += averaged_over(facts["partners"])
                coefficients = (own + gained) * facts["step"]
                # The column's own test is of its effect where the others are 0.
                pvalue = self.fit._variable_pvalue(self.fit._sources[column][0])
        return {
            "label": label,
            "name": self.fit.model.blueprint.names[column],
            "columns": np.array([column]),
            "coefficients": coefficients,
            "adjusted_pvalue": pvalue,
        }

    def whole_term(self, column: int, label: str, coefficients: Floats) -> dict[str, Any]:
        """Such a row that has the columns and the test of the whole term that holds this column."""
        term = self.columns["term"].iloc[column]
        return {
            "label": label,
            "name": self.columns.index[column],
            "columns": np.flatnonzero(self.columns["term"] == term),
            "coefficients": coefficients,
            "adjusted_pvalue": self.fit.term_pvalues[term],
        }

    def _gained_from_products(self, column: int) -> Floats:
        """How much each product's column changes, on average, as this one rises by 1."""
        changes, terms = self.fit._changes, self.columns["term"].to_numpy()
        (codes,) = changes.averaged(changes.in_products[terms[column]], None)[1]
        codes = codes - codes[0] * (len(codes) > 1)  # A factor's levels, less the first.
        own = terms == terms[column]
        moves = np.linalg.lstsq(codes[:, own], codes * ~own, rcond=None)[0]
        return np.asarray(moves[own[:column].sum()])

    def _rows_of_term(
        self, columns: Ints, per_sd: bool, with_joint_tests: bool
    ) -> Iterator[dict[str, Any]]:
        first = self._records[columns[0]]
        shared = {"kind": first["kind"], "column": columns[0]}
        is_curve, is_whole = first["kind"] == "basis", len(columns) == first["term_size"]
        if is_curve or (with_joint_tests and is_whole and len(columns) > 1):
            label = (
                curve_label(first["term_label"])
                if is_curve
                else f"{first['term_label']}, as a whole"
            )
            adjusted = self.fit.term_pvalues[first["term"]]
            raw = adjusted if first["kept"] else self.fit._joint_pvalue(columns)
            yield shared | {"label": label, "pvalue": raw, "adjusted_pvalue": adjusted}
        if is_curve:
            return
        ending = ""
        if first["partners"]:
            try:
                yield from self._averaged_rows(columns[0], per_sd)
                return
            except NeedsRows:
                ending = _AT_ZERO
        width = len(self.fit.model.exog_names)
        for column in columns:
            facts = self._records[column]
            step = facts["step"] if per_sd or facts["kind"] == "level" else 1
            places = range(column + self.fit.model.has_intercept, len(self._effects), width)
            for label, place in zip(self.by_class(facts["label"] + ending), places, strict=True):
                row = self._effect_records[place]
                if not np.isnan(row["estimate"]):  # A reference level has no effect.
                    scaled = {key: row[key] * step for key in _NUMBERS}
                    yield row | scaled | {"label": label, "kind": facts["kind"], "column": column}

    def _averaged_rows(self, column: int, per_sd: bool) -> list[dict[str, Any]]:
        facts, changes = self._records[column], self.fit._changes
        change = changes.of_variable(changes.in_products[facts["term"]], None)
        step = facts["step"] if per_sd and change.contrasts == [PER_UNIT] else 1
        rows = self.fit._combined(change.rows[0] * step).frame(self.alpha)
        labels = [
            facts["term_label"]
            + f" ({contrast})" * (contrast != PER_UNIT)
            + averaged_over(facts["partners"])
            for contrast in change.contrasts
        ]
        by_class = np.transpose([self.by_class(label) for label in labels]).ravel()
        return list(
            rows.assign(label=by_class, kind=facts["kind"], column=column).to_dict("records")
        )

    def by_class(self, label: str) -> list[str]:
        """A label for each comparison of classes, or the one label."""
        if not (classes := self.fit._predictor_names):
            return [label]
        return [f"[{other} vs {classes[0]}] {label}" for other in classes[1:]]

    @cached_property
    def _effects(self) -> pd.DataFrame:
        return self.fit._effects(self.alpha)

    @cached_property
    def _records(self) -> "_Records":
        return _Records(self.columns)

    @cached_property
    def _effect_records(self) -> "_Records":
        return _Records(self._effects)


class _Records:
    """A frame's rows by position, each made when it is asked for, since few are ever shown."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._columns = {name: column.to_numpy() for name, column in frame.items()}

    def __getitem__(self, row: int) -> dict[Any, Any]:
        return {name: column.item(row) for name, column in self._columns.items()}
