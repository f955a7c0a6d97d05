"""Penalised regression: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._numerics.paths import Path, Penalty, Solver
from scvstats._numerics.refit import shrinkage
from scvstats._numerics.terms import Selector
from scvstats._penalized.numerics import PathSettings, Tuned, select_penalized
from scvstats._results.base import Plots
from scvstats._results.records import saved_as
from scvstats._results.regression import RegressionResults

if TYPE_CHECKING:
    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary

saved_as("penalty")(Penalty)
saved_as("solver")(Solver)
saved_as("penalized_path")(Path)
saved_as("penalized_settings")(PathSettings)
saved_as("penalized_tuned")(Tuned)

_PENALTIES = {"enet": "elastic net", "relaxed": "relaxed lasso", "mcp": "MCP", "scad": "SCAD"}


@saved_as("penalized")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PenalizedResults(RegressionResults):
    """The result of :func:`penalized` or :func:`best_penalized`."""

    settings: PathSettings
    tuned: Tuned
    referee_scores: Floats

    @property
    def penalty(self) -> str:
        """The penalty's name."""
        return self.tuned.penalty.name

    @property
    def chosen_lambda(self) -> float:
        """The λ of ``params``."""
        return float(self.tuned.path.lambdas[self.tuned.chosen])

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients at each λ, from the largest down, with the columns of ``params``."""
        path, names = self.tuned.path, self.model.exog_names
        values = np.zeros((len(path.lambdas), len(self.model.blueprint.names) + 1))
        values[:, 0], values[:, path.columns + 1] = (
            path.level - path.slopes @ path.means,
            path.slopes,
        )
        return pd.DataFrame(values[:, -len(names) :], self._lambdas(), names, copy=False)

    @property
    def tuning(self) -> pd.Series:
        """The score at each λ: cross-validated mean squared error, or extended BIC."""
        return self.path_table["score"]

    @property
    def path_table(self) -> pd.DataFrame:
        """For each λ: its score and that score's standard error, the size, and convergence."""
        tuned = self.tuned
        return pd.DataFrame(
            {
                "score": tuned.scores,
                "se": tuned.errors,
                "size": np.count_nonzero(tuned.path.slopes, axis=1),
                "converged": tuned.path.converged,
                "failed_folds": tuned.failed_folds,
            },
            self._lambdas(),
        )

    @property
    def candidates(self) -> pd.Series:
        """The score by which ``best_penalized`` judged each penalty; empty for ``penalized``."""
        names = [penalty.name for penalty in self.settings.penalties if self.settings.referee]
        return pd.Series(self.referee_scores, names, name=self.settings.referee)

    def tidy(self) -> pd.DataFrame:
        """A row per variable, with the largest λ at which it is in the model."""
        path = self.tuned.path
        entry = np.full(len(self.model.blueprint.names), np.nan)
        used = (path.slopes != 0).any(axis=0)
        entry[path.columns[used]] = path.lambdas[(path.slopes[:, used] != 0).argmax(axis=0)]
        return self._tidy().assign(entry_lambda=entry)

    def _summarise(self, parts: "RegressionSummary") -> "Summary":
        from scvstats._report.tables import number

        settings, penalty = self.settings, self.tuned.penalty
        tune = {"cv": "{}-fold CV", "cv_1se": "{}-fold CV, 1 SE", "ebic": "eBIC"}[settings.tune]
        shape = {"mcp": "concavity", "scad": "concavity", "enet": "l1_ratio"}.get(penalty.name)
        name = _PENALTIES.get(penalty.name, penalty.name)
        header = parts.header(
            f"Penalised Regression ({name})",
            {
                "Tuning": tune.format(min(settings.n_folds, self.nobs)),
                **({shape.capitalize(): f"{penalty.shape:g}"} if shape else {}),
                **({"Relax": f"{self.tuned.relax:g}"} if penalty.name == "relaxed" else {}),
            },
            {
                "Lambda": number(self.chosen_lambda),
                self._score_name(): number(self.tuning.iloc[self.tuned.chosen]),
            },
        )
        notes = self._convergence_notes()
        if not self.selected:
            notes.append("No variable improved the score enough to be selected.")
        elif (
            self.tuned.chosen == len(self.tuning) - 1
            and len(self.selected) < len(self.params) - 1
            and len(self.tuning) > 1
        ):
            notes.append("The smallest lambda won, so smaller lambdas may do better still.")
        if settings.referee:
            scores = ", ".join(f"{key} {number(value)}" for key, value in self.candidates.items())
            notes.append(
                f"The penalty was chosen by {settings.referee} (lower is better): {scores}."
            )
        return parts.assemble([header, parts.coefficients()], notes)

    def _convergence_notes(self) -> list[str]:
        table, notes = self.path_table, []
        if len(unsolved := table.index[~table["converged"]]):
            notes.append(
                f"The fit did not converge at {len(unsolved)} lambdas, first {unsolved[0]:.4g}."
            )
        if len(failed := table.index[table["failed_folds"] > 0]):
            notes.append(
                f"Up to {table['failed_folds'].max()} folds did not converge at {len(failed)} "
                f"lambdas, first {failed[0]:.4g}; their last iterates were scored."
            )
        return [f"{' '.join(notes)} See path_table, and raise max_sweeps or tol."] if notes else []

    def _shrinkage(self) -> Floats:
        return shrinkage(self.terms, self._sample)

    def _selector(self) -> Selector:
        return partial(select_penalized, self.settings)

    def _lambdas(self) -> pd.Index:
        return pd.Index(self.tuned.path.lambdas, name="lambda")

    def _score_name(self) -> str:
        return "Extended BIC" if self.settings.tune == "ebic" else "CV mean squared error"

    def _plots(self) -> Plots:
        from scvstats._penalized import plots

        path = self.tuned.path
        per_sd = path.slopes * self._column_moments[1][path.columns]
        return {
            "path": partial(
                plots.coefficient_path,
                path=pd.DataFrame(per_sd, self._lambdas(), self._names(path.columns)),
                chosen=self.tuned.chosen,
                response=str(self.model.endog_names),
            ),
            "tuning": partial(
                plots.tuning_curve,
                table=self.path_table,
                chosen=self.tuned.chosen,
                ylabel=self._score_name(),
            ),
        }
