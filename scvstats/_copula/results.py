"""The Gaussian copula graph: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._copula.numerics.graph import Graph
from scvstats._copula.numerics.tuning import GraphSettings
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

saved_as("graph")(Graph)
saved_as("graph_settings")(GraphSettings)

SCORE_NAMES = {
    "ebic_refit": "Refitted EBIC",
    "ebic": "EBIC",
    "stars": "StARS instability",
    "cv": "CV loss",
}
_MAX_DRAWN = 150  # Variables; more names would overlap.


@saved_as("copula_graph")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CopulaGraphResults(Results):
    """The result of :func:`copula_graph`. It holds no training rows."""

    _settings: GraphSettings
    _graph: Graph
    _refit: Graph | None
    _trace: dict[str, Floats | Ints]

    @property
    def precision(self) -> pd.DataFrame:
        """The penalised inverse of the correlation matrix."""
        return pd.DataFrame(self._graph.dense(), self.model.exog_names, self.model.exog_names)

    @property
    def partial_corr(self) -> pd.DataFrame:
        """Partial correlations, from the fit without a penalty that has the same edges.

        A graph too dense for that fit gives the penalised ones, and the summary says so.
        """
        graph, names = self._refit or self._graph, self.model.exog_names
        roots = np.sqrt(graph.diagonal)
        return pd.DataFrame(
            2 * np.eye(len(roots)) - graph.dense() / np.outer(roots, roots), names, names
        )

    @property
    def edges(self) -> pd.DataFrame:
        """A row per edge, the strongest first."""
        graph = self._refit or self._graph
        roots = np.sqrt(graph.diagonal)
        frame = pd.DataFrame(
            {
                "source": self._names(graph.sources),
                "target": self._names(graph.targets),
                "partial_corr": -graph.values / (roots[graph.sources] * roots[graph.targets]),
            }
        )
        return frame.sort_values(
            "partial_corr", key=np.abs, ascending=False, kind="stable", ignore_index=True
        )

    @property
    def path(self) -> pd.DataFrame:
        """A row per λ that was tried."""
        return pd.DataFrame(self._trace)

    @property
    def chosen_lambda(self) -> float:
        """The λ of this graph."""
        return float(self._trace["lambda"][self._trace["chosen"].argmax()])

    def tidy(self) -> pd.DataFrame:
        """A row per edge."""
        return self.edges

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The strongest edges."""
        from scvstats._report.tables import frame_table, header_table, number, rounded, with_notes

        p, components = len(self._graph.diagonal), self._graph.components()
        header = header_table(
            title or "Gaussian Copula Graph",
            {
                **self._row_facts(),
                "Variables": p,
                "Tuning": "none" if len(self.path) == 1 else SCORE_NAMES[self._settings.tune],
            },
            {
                "Lambda": number(self.chosen_lambda),
                "Edges": len(self._graph.values),
                "Connected groups": len(components),
                "Isolated variables": p - sum(map(len, components)),
            },
        )
        edges = self.edges.set_index("source")
        table = frame_table(
            "Edges, the strongest first", edges, {"partial_corr": rounded}, max_rows
        )
        note = (
            "Partial correlations are refitted on the chosen edges, without the penalty."
            if self._refit
            else "This graph has no refit, so its partial correlations are shrunk toward zero."
        ) + " Edges have no p-values."
        if edges.empty:
            return with_notes(
                [header], self.model.formula, [*self.model.notes, "No edge was found."]
            )
        return with_notes([header, table], self.model.formula, [*self.model.notes, note])

    def _plots(self) -> Plots:
        from scvstats._copula import plots

        edges, total = self.edges, len(self._graph.values)
        # Of a large graph, draw the strongest edges until they have touched enough variables.
        is_new = ~pd.Series(edges[["source", "target"]].to_numpy().ravel()).duplicated()
        edges = edges[is_new.cumsum().to_numpy()[1::2] <= _MAX_DRAWN]
        names = self.model.exog_names
        return {
            "network": partial(plots.network, edges=edges, total=total, n_variables=len(names)),
            "heatmap": partial(plots.heat_map, edges=edges, total=total, names=names),
            "tuning": partial(
                plots.tuning, path=self.path, ylabel=SCORE_NAMES[self._settings.tune]
            ),
        }
