"""The Gaussian copula graph: the public function and its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_choice, check_count, check_fraction, check_lambdas
from scvstats._arrays import Floats, Ints
from scvstats._core.graph import MAX_SWEEPS, Graph, correlations
from scvstats._core.graph_tuning import Settings, fit_graph
from scvstats._core.parallel import Progress
from scvstats._formula.design import MAX_COLUMNS
from scvstats._formula.needs import Needs
from scvstats._methods.common import (
    give_warnings,
    make_runner,
    read_design,
    refuse_past,
    scoring_if,
    training_of,
)
from scvstats._results.archive import saved_as
from scvstats._results.base import Model, Results
from scvstats.exceptions import ConvergenceWarning, ScvstatsError, ScvstatsWarning

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

saved_as("graph")(Graph)
saved_as("graph_settings")(Settings)

_SCORE_NAMES = {
    "ebic_refit": "Refitted EBIC",
    "ebic": "EBIC",
    "stars": "StARS instability",
    "cv": "CV loss",
}
_MAX_DRAWN = 150


def copula_graph(
    formula: str,
    data: Any,
    *,
    lambdas: float | Sequence[float] | Floats | None = None,
    tune: str = "ebic_refit",
    ebic_gamma: float = 0.5,
    cv: int = 5,
    penalize_diagonal: bool = False,
    tol: float = 1e-8,
    max_variables: int = 3_000,
    gaussianize: bool = True,
    groups: Any = None,
    missing: str = "drop",
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
    eval_env: int | Mapping[str, Any] = 0,
    max_columns: int = MAX_COLUMNS,
) -> "CopulaGraphResults":
    """Find which variables are directly related, given all the others, whatever their margins.

    This is the graphical lasso on the correlations of normal scores [1]_. The ways of tuning it
    are not from that paper.

    Parameters
    ----------
    formula : str
        With nothing on the left. Ordered categoricals and booleans enter by their codes.
    data : DataFrame
    lambdas : float or sequence, optional
        One value fixes the fit. By default 30, from the least that gives no edge to a tenth of it.
    tune : {"ebic_refit", "ebic", "stars", "cv"}
        The extended BIC of the maximum-likelihood refit on each set of edges, that of the
        penalised fit, stability over subsamples, or cross-validation, which gives too many edges.
    ebic_gamma : float
        From 0, the ordinary BIC, to 1.
    cv : int
        The number of folds for ``tune="cv"``.
    penalize_diagonal : bool
        As R's huge always does.
    tol : float
        The solver stops when no covariance moves by this much.
    max_variables : int
        The most variables accepted.
    gaussianize, groups, missing, rng, n_jobs, progress, eval_env, max_columns
        As in :func:`scv_gs`.

    Returns
    -------
    CopulaGraphResults

    References
    ----------
    .. [1] Mai, He & Zou (2023), Journal of the American Statistical Association 118, 2329-2343.

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_chain_graph(p=20)
    >>> len(scvstats.copula_graph("~ .", data).edges)
    19
    """
    check_choice("tune", tune, _SCORE_NAMES)
    check_choice("penalize_diagonal", penalize_diagonal, (True, False))
    settings = Settings(
        tune=tune,
        lambdas=None if lambdas is None else check_lambdas(lambdas),
        penalize_diagonal=penalize_diagonal,
        ebic_gamma=check_fraction("ebic_gamma", ebic_gamma, zero=True, one=True),
        n_folds=check_count("cv", cv, 2),
        tol=check_fraction("tol", tol),
    )
    runner = make_runner(rng, n_jobs, progress)
    needs = Needs("none", "codes", scoring_if(gaussianize))
    design = read_design(
        formula, data, needs, eval_env, max_columns, missing=missing, groups=groups
    )
    refuse_past(max_variables, design, "Choose a subset first, for instance with dcor_screen")
    if design.x.shape[1] < 2:
        raise ScvstatsError("A graph needs at least two variables. Add some to the formula.")
    is_unpenalised = settings.lambdas is not None and settings.lambdas[-1] == 0
    if is_unpenalised and np.linalg.eigvalsh(correlations(design.x))[0] < 1e-10:
        raise ScvstatsError(
            "lambdas includes 0, but these columns are linearly dependent. Use positive values."
        )

    graph, path = fit_graph(training_of(design).sample, settings, runner)
    cautions = _cautions(path)
    give_warnings(cautions)
    return CopulaGraphResults(
        model=Model.of(design, cautions, replays=False),
        nobs=len(design.x),
        training=None,
        settings=settings,
        graph=graph,
        trace=path,
    )


def _cautions(path: dict[str, Floats | Ints]) -> list[ScvstatsWarning]:
    cautions: list[ScvstatsWarning] = []
    if len(unsolved := path["lambda"][~path["converged"].astype(bool)]):
        cautions.append(
            ConvergenceWarning(
                f"The solver did not converge in {MAX_SWEEPS} sweeps at {len(unsolved)} lambdas, "
                f"first {unsolved[0]:.4g}. See path, and use larger lambdas or a larger tol."
            )
        )
    if len(path["chosen"]) > 1 and path["chosen"][-1]:
        cautions.append(
            ScvstatsWarning("The smallest lambda won, so smaller lambdas may do better still.")
        )
    return cautions


@saved_as("copula_graph")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CopulaGraphResults(Results):
    """The result of :func:`copula_graph`. It holds no training rows."""

    settings: Settings
    graph: Graph
    trace: dict[str, Floats | Ints]

    @property
    def precision(self) -> pd.DataFrame:
        """The penalised inverse of the correlation matrix."""
        return pd.DataFrame(self.graph.dense(), self.model.exog_names, self.model.exog_names)

    @property
    def partial_corr(self) -> pd.DataFrame:
        """Partial correlations, which the penalty shrinks toward zero."""
        roots = np.sqrt(self.graph.diagonal)
        return 2 * np.eye(len(roots)) - self.precision / np.outer(roots, roots)

    @property
    def edges(self) -> pd.DataFrame:
        """A row per edge, the strongest first."""
        graph, roots = self.graph, np.sqrt(self.graph.diagonal)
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
        return pd.DataFrame(self.trace)

    @property
    def chosen_lambda(self) -> float:
        """The λ of this graph."""
        return float(self.trace["lambda"][self.trace["chosen"].argmax()])

    def tidy(self) -> pd.DataFrame:
        """A row per edge."""
        return self.edges

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The strongest edges."""
        from scvstats._report.tables import frame_table, header_table, number, rounded, with_notes

        p, components = len(self.graph.diagonal), self.graph.components()
        header = header_table(
            title or "Gaussian Copula Graph",
            {
                **self._row_facts(),
                "Variables": p,
                "Tuning": "none" if len(self.path) == 1 else _SCORE_NAMES[self.settings.tune],
            },
            {
                "Lambda": number(self.chosen_lambda),
                "Edges": len(self.graph.values),
                "Connected groups": len(components),
                "Isolated variables": p - sum(map(len, components)),
            },
        )
        edges = self.edges.set_index("source")
        table = frame_table(
            "Edges, the strongest first", edges, {"partial_corr": rounded}, max_rows
        )
        note = "The penalty shrinks partial correlations toward zero. Edges have no p-values."
        if edges.empty:
            return with_notes(
                [header], self.model.formula, [*self.model.notes, "No edge was found."]
            )
        return with_notes([header, table], self.model.formula, [*self.model.notes, note])

    def _plots(self) -> Mapping[str, Callable[..., "Axes"]]:
        from scvstats._report import graph_plots

        edges, total = self.edges, len(self.graph.values)
        # Of a large graph, draw the strongest edges until they have touched enough variables.
        is_new = ~pd.Series(edges[["source", "target"]].to_numpy().ravel()).duplicated()
        edges = edges[is_new.cumsum().to_numpy()[1::2] <= _MAX_DRAWN]
        names = self.model.exog_names
        return {
            "network": partial(
                graph_plots.network, edges=edges, total=total, n_variables=len(names)
            ),
            "heatmap": partial(graph_plots.heat_map, edges=edges, total=total, names=names),
            "tuning": partial(
                graph_plots.tuning, path=self.path, ylabel=_SCORE_NAMES[self.settings.tune]
            ),
        }
