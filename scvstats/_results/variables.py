"""What a regression result says of a variable: by itself, and through the terms that hold it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._families.baseline import LEAST_POOLED
from scvstats._formula.changes import Averages, Changes, UsedRows
from scvstats._formula.labels import column_sources
from scvstats._inference.adjustment import benjamini_hochberg
from scvstats._inference.univariate import Univariate, each_by_itself
from scvstats._results.effects import EffectResults
from scvstats._results.records import stored


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VariableResults(EffectResults):
    """The part of ``RegressionResults`` that joins the own effects of a variable's columns."""

    def effect_of(
        self, variable: str, by: str | None = None, *, alpha: float = 0.05
    ) -> pd.DataFrame:
        """A variable's effect through every term that holds it, averaged over the rows.

        A factor has a row for each level against its reference, and a number one for a unit more.
        With ``by``, the average is taken within each level of that variable. ``estimate`` is on
        the scale of the linear predictor, and ``pvalue`` is not adjusted.
        """
        change = self._changes.change(
            self._header(variable), None if by is None else self._header(by)
        )
        rows = change.rows.swapaxes(0, 1).reshape(-1, change.rows.shape[-1])
        levels: dict[str, Any] = {"class": self._predictor_names[1:], "contrast": change.contrasts}
        levels = {name: each for name, each in levels.items() if each}
        keys, names = [*levels.values()], [*levels]
        if by is not None:
            keys, names = [*keys, change.groups], [*names, by]
        index = pd.MultiIndex.from_product(keys, names=names)
        frame = self._combined(rows).frame(check_fraction("alpha", alpha))
        return frame.set_axis(index if len(keys) > 1 else index.get_level_values(0))

    @property
    def variable_pvalues(self) -> pd.Series:
        """For each variable, the p-value of whether any term that holds it matters.

        It is adjusted as ``term_pvalues`` are, and so not for a variable that is in a kept term.
        """
        pvalues = {name: self._variable_pvalue(name) for name in self._holding}
        return pd.Series(pvalues, name="pvalue", dtype=float).rename_axis("variable")

    @property
    def univariate(self) -> pd.DataFrame:
        """Each column that is not kept, fitted by itself beside only the kept terms.

        A factor's columns are fitted together, and a product with its lower terms. ``qvalue`` is
        Benjamini and Hochberg's. A column shows here whenever it goes with one that matters.
        """
        if (found := self._univariate) is None:
            raise self._lacks_rows("univariate")
        free = np.delete(np.arange(found.pvalues.shape[1]), self._kept)
        pvalues = found.pvalues[:, free].ravel()
        columns = {
            "estimate": found.estimates[:, free].ravel(),
            "bse": found.errors[:, free].ravel(),
            "pvalue": pvalues,
            "qvalue": benjamini_hochberg(pvalues),
        }
        return pd.DataFrame(
            columns, self._by_comparison(pd.Index(self._names(free), name="variable"))
        )

    def _header(self, name: Any) -> str:
        """A variable's name in the table, which as in a formula may have spaces around it."""
        name = str(name)
        padded = (each for each in self._holding if each.strip() == name)
        return name if name in self._holding else next(padded, name)

    def _variable_pvalue(self, name: str) -> float:
        columns, sources = np.array(self._holding[name]), self._sources
        terms = self._term_numbers[columns]
        if (terms == terms[0]).all():
            return float(self._tests.terms[terms[0]])
        pvalue = self._joint_pvalue(columns)
        if np.isin(columns, self._kept).any():
            return pvalue
        # A product's share of the level is split among its variables.
        share = sum(1 / len(sources[j]) for j in columns) / (len(sources) - len(self._kept))
        return min(pvalue / share, 1)

    @cached_property
    def _sources(self) -> list[tuple[str, ...]]:
        return column_sources(self.model.blueprint)

    @cached_property
    def _holding(self) -> dict[str, list[int]]:
        """For each of the table's variables, the design's columns that hold it."""
        holding: dict[str, list[int]] = {}
        for column, names in enumerate(self._sources):
            for name in names:
                holding.setdefault(name, []).append(column)
        return holding

    @cached_property
    def _changes(self) -> Changes:
        training = self._training
        if training is None or training.observed is None:
            return Changes(self.model.blueprint, None, vars(self).get("_averages", {}))
        rows = UsedRows(training.sample.x, training.sample.row_weights, training.observed)
        return Changes(self.model.blueprint, rows, {})

    @stored
    def _univariate(self) -> Univariate | None:
        lower = self.model.blueprint.lower_columns()
        return each_by_itself(self._sample, *self._column_moments, lower)

    @stored
    def _averages(self) -> dict[tuple[int, str | None], Averages]:
        return self._changes.for_saving(LEAST_POOLED)
