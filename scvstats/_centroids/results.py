"""Nearest shrunken centroids: the result."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Ints
from scvstats._centroids.numerics import Centroids, Tuning
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

saved_as("centroids")(Centroids)
saved_as("centroids_tuning")(Tuning)


@saved_as("shrunken_centroids")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CentroidsResults(Results):
    """The result of :func:`shrunken_centroids`."""

    _sizes: Ints
    n_folds: int
    _fitted: Centroids
    _cross_validation: Tuning

    @property
    def classes(self) -> pd.Index:
        """The class labels, in order."""
        return pd.Index(self.model.classes, name=self.model.endog_names)

    @property
    def priors(self) -> pd.Series:
        """The classes' prior probabilities."""
        return pd.Series(self._fitted.priors, self.classes, name="prior", copy=True)

    @property
    def threshold(self) -> float:
        """The shrinkage, in standard errors."""
        return float(self._cross_validation.thresholds[self._cross_validation.chosen])

    @property
    def selected(self) -> list[str]:
        """The variables in which the shrunken centroids differ."""
        return self._names(self._fitted.used(self.threshold))

    @property
    def centroids(self) -> pd.DataFrame:
        """The shrunken centroids, with a row per class and a column per variable."""
        return self._fitted.means + self._fitted.spreads * self._shifts()

    @property
    def tuning(self) -> pd.DataFrame:
        """At each threshold, the cross-validated error and the number of variables."""
        thresholds = self._cross_validation.thresholds
        return pd.DataFrame(
            {
                "error": self._cross_validation.errors,
                "n_selected": [len(self._fitted.used(each)) for each in thresholds],
            },
            pd.Index(thresholds, name="threshold"),
        )

    @property
    def confusion(self) -> pd.DataFrame:
        """Held-out rows by true class and, across, predicted class."""
        counts = self._cross_validation.confusion[self._cross_validation.chosen]
        return pd.DataFrame(counts, self.classes, self.classes.rename("predicted"), copy=True)

    def predict_proba(self, new: Any = None, *, unseen: str = "raise") -> pd.DataFrame:
        """Class probabilities, which take the variables as independent, so tend to be extreme."""
        x, index, _ = self._design(new, unseen)
        scores = self._fitted.scores(x, self.threshold)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), index, self.classes)

    def predict(self, new: Any = None, *, unseen: str = "raise") -> pd.Series:
        """The likeliest class; missing for a row that lacks a selected variable."""
        chances = self.predict_proba(new, unseen=unseen)
        likeliest = pd.Series(self.classes[chances.to_numpy().argmax(axis=1)], chances.index)
        return likeliest.where(chances.iloc[:, 0].notna().to_numpy())

    def tidy(self) -> pd.DataFrame:
        """A row per variable, with each class's shrunken distance from the overall mean in SDs.

        ``entry_threshold`` is the threshold below which the variable is selected.
        """
        frame = self._entry_thresholds().to_frame()
        frame.insert(0, "selected", frame["entry_threshold"] > self.threshold)
        return frame.join(self._shifts().T.rename(columns="shift[{}]".format))

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The held-out confusion table and the selected variables."""
        from scvstats._report.tables import frame_table, header_table, number, rounded, with_notes

        confusion, tuning = self.confusion, self._cross_validation
        header = header_table(
            title or "Nearest Shrunken Centroids",
            {**self._row_facts(), "Predictors": len(self._fitted.means)},
            {
                "Classes": len(self.classes),
                "Threshold": number(self.threshold),
                "Selected variables": len(self.selected),
                f"Error ({self.n_folds}-fold CV)": rounded(tuning.errors[tuning.chosen]),
            },
        )
        counts = confusion.rename(columns="as {}".format).rename_axis("true class")
        formats = dict.fromkeys(counts, "{:,}".format) | {"error": rounded, "prior": rounded}
        counts = counts.assign(
            error=1 - np.diag(confusion) / confusion.sum(axis=1), prior=self.priors
        )
        tables = [header, frame_table("Cross-validated confusion", counts, formats)]
        notes = list(self.model.notes)
        if len(tuning.thresholds) > 1:
            notes.append(
                "The same folds chose the threshold, so their error is a little optimistic."
            )
        if self.selected:
            shifts = self._selected_shifts().rename(columns=str)
            heading = "Shrunken distance from the overall mean, in SDs"
            tables.append(frame_table(heading, shifts, dict.fromkeys(shifts, rounded), max_rows))
        else:
            notes.append("No variable was selected, so every row gets the class of highest prior.")
        return with_notes(tables, self.model.formula, notes)

    def _entry_thresholds(self) -> pd.Series:
        return self._by_variable(self._fitted.entry_thresholds, "entry_threshold")

    def _shifts(self) -> pd.DataFrame:
        return pd.DataFrame(
            self._fitted.shrunken(self.threshold), self.classes, self.model.exog_names
        )

    def _selected_shifts(self) -> pd.DataFrame:
        """A row per selected variable, the strongest first."""
        entry = self._entry_thresholds()[self.selected]
        return self._shifts().T.loc[entry.sort_values(ascending=False, kind="stable").index]

    def _needed(self) -> Ints:
        return self._fitted.used(self.threshold)

    def _plots(self) -> Plots:
        from scvstats._centroids import plots

        return {
            "centroids": partial(plots.centroids, shifts=self._selected_shifts()),
            "tuning": partial(
                plots.threshold_errors, table=self.tuning, chosen=self._cross_validation.chosen
            ),
        }
