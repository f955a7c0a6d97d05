"""What every regression result shows: its tidy table, its summary and its figures."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from scvstats._results.base import Plots
from scvstats._results.survival import SurvivalResults

if TYPE_CHECKING:
    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary
    from scvstats._results.shown import Shown


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegressionResults(SurvivalResults):
    """The base of every regression's result."""

    def tidy(self, exponentiate: bool = False) -> pd.DataFrame:
        """A row per variable: the model's ``coef``, its own effect, then the method's own columns.

        ``raw_pvalue`` goes with the limits. ``exponentiate`` gives odds, rate or hazard ratios.
        With several classes, the coefficients and effects have a column for each.
        """
        blueprint, effects = (
            self.model.blueprint,
            self.effects.rename(columns={"pvalue": "raw_pvalue"}),
        )
        numbers = {
            "coef": self.params,
            **effects[["estimate", "lower", "upper", "bse", "raw_pvalue"]],
        }
        frame = pd.DataFrame({"term": blueprint.terms}, pd.Index(blueprint.names, name="variable"))
        frame["selected"] = frame.index.isin(self.selected)
        for name, values in numbers.items():
            values = values.unstack(0, sort=False) if values.index.nlevels > 1 else values
            with np.errstate(over="ignore"):
                values = (
                    np.exp(values) if exponentiate and name not in ("bse", "raw_pvalue") else values
                )
            frame = frame.join(
                values.rename(name)
                if values.ndim == 1
                else values.rename(columns=f"{name}[{{}}]".format)
            )
        return frame.assign(
            adjusted_pvalue=self.pvalues, cluster=self.clusters, **self._own_columns()
        )

    def summary(
        self,
        yname: str | None = None,
        xname: list[str] | None = None,
        title: str | None = None,
        alpha: float = 0.05,
        *,
        detail: bool = False,
        max_rows: int | Literal["auto"] | None = "auto",
        intervals: bool = False,
    ) -> "Summary":
        """What was fitted, what matters, and the model that predicts.

        Print it, or export it with ``as_html``, ``as_latex`` or ``as_csv``. ``detail`` adds the
        tests of every cluster and column, and ``intervals`` the standard errors behind the
        intervals. ``max_rows`` caps each table, by default so as to fit a screen. ``xname``
        renames ``model.exog_names``.
        """
        from scvstats._report.regression import SummaryOptions
        from scvstats._results.shown import Shown
        from scvstats._results.summarising import shared_parts

        shown = Shown(self, alpha, xname)
        options = SummaryOptions(title, shown.alpha, max_rows, intervals, detail)
        return self._summarise(shared_parts(shown, yname, options), shown)

    @abstractmethod
    def _summarise(self, parts: "RegressionSummary", shown: "Shown") -> "Summary":
        """The method's own tables and notes, among the shared ones."""

    @abstractmethod
    def _own_columns(self) -> Any:
        """The method's own columns of ``tidy``."""

    def _plots(self) -> Plots:
        from scvstats._results import check_figures, effect_figures, forests

        kinds: dict[str, Any] = {"findings": forests.findings} if self._has_findings else {}
        kinds |= {
            "effects": forests.effects,
            "effect": effect_figures.effect,
            "spectrum": effect_figures.spectrum,
        }
        if self._training is not None:
            kinds["residuals"] = check_figures.residuals
        if self._training is not None or self._univariate is not None:
            kinds["volcano"] = check_figures.volcano
        return {name: partial(draw, self) for name, draw in kinds.items()}
