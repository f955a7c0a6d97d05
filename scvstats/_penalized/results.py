"""Penalised regression: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._paths.path import Path, Penalty, Solver
from scvstats._penalized.numerics.tuning import PathSettings, Tuned
from scvstats._results.base import Plots
from scvstats._results.records import saved_as
from scvstats._results.regression import RegressionResults

if TYPE_CHECKING:
    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary
    from scvstats._results.shown import Shown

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

    _settings: PathSettings
    _tuned: Tuned
    _referee_scores: Floats

    @property
    def penalty(self) -> str:
        """The penalty's name."""
        return self._tuned.penalty.name

    @property
    def chosen_lambda(self) -> float:
        """The λ of ``params``."""
        return float(self._tuned.path.lambdas[self._tuned.chosen])

    @property
    def path(self) -> pd.DataFrame:
        """The coefficients at each λ, from the largest down, with a column for each of ``params``.

        With several classes the columns are (class, name).
        """
        path, names = self._tuned.path, self.model.exog_names
        slopes = path.slopes.swapaxes(1, 2)
        values = np.zeros((*path.levels.shape, len(self.model.blueprint.names) + 1))
        values[:, :, 0] = path.levels - slopes @ path.means
        values[:, :, path.columns + 1] = slopes
        columns = self._by_class(pd.Index(names), self._predictor_names)
        return pd.DataFrame(
            values[:, :, -len(names) :].reshape(len(values), -1), self._lambdas(), columns
        )

    @property
    def tuning(self) -> pd.Series:
        """At each λ, the cross-validated mean deviance or extended BIC; NaN once past its turn."""
        return self.path_table["score"]

    @property
    def path_table(self) -> pd.DataFrame:
        """For each λ: its score and that score's standard error, the size, and convergence."""
        tuned = self._tuned
        return pd.DataFrame(
            {
                "score": tuned.scores,
                "se": tuned.errors,
                "size": tuned.path.supports.sum(axis=1),
                "converged": tuned.path.converged,
                "failed_folds": tuned.failed_folds,
            },
            self._lambdas(),
        )

    @property
    def candidates(self) -> pd.Series:
        """The score by which ``best_penalized`` judged each penalty; empty for ``penalized``."""
        names = [penalty.name for penalty in self._settings.penalties if self._settings.referee]
        return pd.Series(self._referee_scores, names, name=self._settings.referee)

    def _own_columns(self) -> Any:
        """The largest λ at which a variable is in the model."""
        path, entry = self._tuned.path, np.full(len(self.model.blueprint.names), np.nan)
        used = path.supports.any(axis=0)
        entry[path.columns[used]] = path.lambdas[path.supports[:, used].argmax(axis=0)]
        return {"entry_lambda": entry}

    @property
    def _is_classical(self) -> bool:
        is_unpenalised = len(self._tuned.path.lambdas) == 1 and self.chosen_lambda == 0
        return is_unpenalised or super()._is_classical

    def _summarise(self, parts: "RegressionSummary", shown: "Shown") -> "Summary":
        from scvstats._report.numbers import significant

        settings, penalty = self._settings, self._tuned.penalty
        tune = {"cv": "{}-fold CV", "cv_1se": "{}-fold CV, 1 SE", "ebic": "eBIC"}[settings.tune]
        shape = {"mcp": "concavity", "scad": "concavity", "enet": "l1_ratio"}.get(penalty.name)
        name = _PENALTIES.get(penalty.name, penalty.name)
        tuning = {
            "Lambda": significant(self.chosen_lambda),
            **({"Tuning": tune.format(settings.n_folds)} if len(self.tuning) > 1 else {}),
            **({shape.capitalize(): f"{penalty.shape:g}"} if shape else {}),
            **({"Relax": f"{self._tuned.relax:g}"} if penalty.name == "relaxed" else {}),
            self._score_name(): significant(self.tuning.iloc[self._tuned.chosen], 4),
            "Selected": f"{len(self.selected):,}",
        }
        notes = self._convergence_notes()
        if not self.selected:
            notes.append("No variable improved the score enough to be selected.")
        elif (
            self._tuned.chosen == len(self.tuning) - 1
            and len(self.selected) < len(self.model.blueprint.names)
            and len(self.tuning) > 1
        ):
            notes.append("The smallest lambda won, so smaller lambdas may do better still.")
        if settings.referee:
            scores = ", ".join(
                f"{key} {significant(value, 4)}" for key, value in self.candidates.items()
            )
            notes.append(
                f"The penalty was chosen by {settings.referee} (lower is better): {scores}."
            )
        title = f"Penalised regression ({name}{', by term' * settings.solver.by_term})"
        terms = shown.model_terms()
        return parts.assemble(title, tuning, parts.model_table(terms), notes)

    def _convergence_notes(self) -> list[str]:
        if self._tuned.path.converged.all() and not self._tuned.failed_folds.any():
            return []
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
        row = table.iloc[self._tuned.chosen]
        is_sound = row["converged"] and not row["failed_folds"]
        notes.append(f"The chosen lambda {'is not' if is_sound else 'is'} among them.")
        return [f"{' '.join(notes)} See path_table, and raise max_sweeps or tol."]

    def _lambdas(self) -> pd.Index:
        return pd.Index(self._tuned.path.lambdas, name="lambda")

    def _score_name(self) -> str:
        return "Extended BIC" if self._settings.tune == "ebic" else f"CV {self._family.loss}"

    def _plots(self) -> Plots:
        from scvstats._penalized import plots

        path = self._tuned.path
        # Of several classes, each column is drawn for that in which it ends largest.
        largest = np.abs(path.slopes[-1]).argmax(axis=1)
        per_sd = path.slopes[:, np.arange(len(largest)), largest]
        per_sd *= self._column_moments[1][path.columns]
        return {
            "path": partial(
                plots.coefficient_path,
                path=pd.DataFrame(per_sd, self._lambdas(), self._names(path.columns)),
                chosen=self._tuned.chosen,
                response=self._axis_name(),
            ),
            "tuning": partial(
                plots.tuning_curve,
                table=self.path_table,
                chosen=self._tuned.chosen,
                ylabel=self._score_name(),
            ),
            **super()._plots(),
        }
