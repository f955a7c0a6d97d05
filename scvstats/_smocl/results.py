"""Monotone clustering: the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._formula.tokens import label_of
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as, stored
from scvstats._smocl.numerics.ordering import Description, Ordering, describe
from scvstats._smocl.numerics.search import SearchSettings
from scvstats._smocl.numerics.splines import Spline
from scvstats._smocl.profile import Profile
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

saved_as("smocl_description")(Description)
saved_as("smocl_ordering")(Ordering)
saved_as("smocl_settings")(SearchSettings)
saved_as("spline")(Spline)

_MAX_PLOTTED = 8  # Two rows of panels.


@saved_as("smocl_candidate")
@dataclass(frozen=True, eq=False)
class Candidate:
    """An ordering, the criterion that ranked it, and the p-value of there being any order."""

    ordering: Ordering
    criterion: float
    pvalue: float


@saved_as("smocl")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SMOCLResults(Results):
    """The result of :func:`smocl` or :func:`mocl`. The first of ``candidates`` is the fit."""

    _settings: SearchSettings
    candidates: list[Candidate]
    _search_path: dict[str, Floats | Ints]
    _stability_table: dict[str, Floats | Ints] | None

    @property
    def n_clusters(self) -> int:
        """K."""
        return len(self._ordering.cuts) + 1

    @property
    def labels(self) -> pd.Series:
        """Each row's cluster, from 1 at the lowest scores to K."""
        return self.predict()

    @property
    def scores(self) -> pd.Series:
        """Each row's score, which has mean 0 and variance 1."""
        return self.transform(None)

    @property
    def cuts(self) -> pd.Series:
        """The score above which each cluster from the second on begins."""
        return pd.Series(
            self._ordering.cuts,
            pd.RangeIndex(2, self.n_clusters + 1, name="cluster"),
            name="cut",
            copy=True,
        )

    @property
    def selected(self) -> list[str]:
        """The variables whose curves are not flat."""
        return self._names(self._ordering.columns)

    @property
    def directions(self) -> pd.Series:
        """1 for a selected variable that rises with the labels, and -1 for one that falls."""
        return pd.Series(self._ordering.directions, self.selected, name="direction", copy=True)

    @property
    def shares(self) -> pd.Series:
        """Each curve's covariance with the score. They sum to 1."""
        return pd.Series(self._description.shares, self.selected, name="share", copy=True)

    @property
    def order_pvalue(self) -> float:
        """An adjusted test of whether a selected variable follows any other variable at all."""
        return self.candidates[0].pvalue

    @property
    def calinski_harabasz(self) -> float:
        """The score's variance between clusters over that within, per degree of freedom."""
        within, k = self._description.within, self.n_clusters
        return (1 - within) / within * (self.nobs - k) / (k - 1) if within > 1e-20 else np.inf

    @cached_property
    def alternatives(self) -> list["SMOCLResults"]:
        """Runner-up orderings with different clusters, best first, each a result of its own."""
        fits = [replace(self, candidates=[candidate]) for candidate in self.candidates[1:]]
        if self._training is None and fits:
            pairs = zip(fits, self._other_descriptions, strict=True)
            return [fit._with(_description=description) for fit, description in pairs]
        return fits

    @property
    def path(self) -> pd.DataFrame:
        """Every fit of the search, with its criterion."""
        return pd.DataFrame(self._search_path)

    @property
    def stability(self) -> pd.DataFrame | None:
        """How well subsamples agreed at each K; None if K was given."""
        table = self._stability_table
        return None if table is None else pd.DataFrame(table).set_index("n_clusters")

    def transform(self, new: Any, *, unseen: str = "raise") -> pd.Series:
        """The scores of new rows. A curve stays level beyond its fitted range."""
        x, index, _ = self._design(new, unseen, self._ordering.columns)
        return pd.Series(self._ordering.scores(x), index, name="score")

    def predict(self, new: Any = None, *, unseen: str = "raise") -> pd.Series:
        """The clusters of new rows; NaN for a row that lacks a selected variable."""
        scores = self.transform(new, unseen=unseen)
        labels = pd.Series(
            self._ordering.labels(scores.to_numpy()) + 1, scores.index, name="cluster"
        )
        return labels.where(scores.notna().to_numpy())

    def curves(self, n_points: int = 100) -> pd.DataFrame:
        """Each ``variable``'s ``contribution`` to the score, on a grid of its ``value``."""
        frames = []
        for name, curve in zip(self.selected, self._ordering.curves, strict=True):
            grid = np.linspace(curve.low, curve.high, n_points)
            frames.append(
                pd.DataFrame({"variable": name, "value": grid, "contribution": curve(grid)})
            )
        return pd.concat(frames, ignore_index=True)

    def profile(self, values: Any) -> Profile:
        """A held-out column by cluster, with a test for a trend or, if nominal, any association.

        ``values`` is a Series such as ``data["price"]``, or has one value per row of the data.
        """
        training, name = self._rows_for("A profile"), str(getattr(values, "name", None) or "value")
        if name in self.model.blueprint.names:
            raise ScvstatsError(
                f"{name!r} helped to make the clusters, so a test of its trend would be circular. "
                "Hold it out with '-' in the formula, or see the summary for its ranges."
            )
        if np.ndim(values) != 1:
            raise ScvstatsError(
                f"profile takes a column, such as data['price'], not {values!r:.40}."
            )
        column = pd.Series(values)
        is_whole = len(column) == self.nobs + self.model.n_dropped
        if is_whole and (
            not isinstance(values, pd.Series)
            or column.index[training.positions].equals(training.index)
        ):
            column = column.iloc[training.positions]
        elif (
            isinstance(values, pd.Series)
            and column.index.is_unique
            and training.index.isin(column.index).all()
        ):
            column = column.loc[training.index]
        else:
            raise ScvstatsError(
                f"The values of {name!r} do not match the rows of the data. Pass a column of the "
                "table that was fitted."
            )
        return Profile.of(name, column, self.labels.to_numpy(), training.sample.groups)

    def tidy(self) -> pd.DataFrame:
        """A row per variable, with its Spearman correlation with the labels."""
        frame = self._by_variable(self._description.spearman, "spearman").to_frame()
        frame.insert(0, "selected", frame.index.isin(self.selected))
        frame.insert(1, "direction", self.directions.reindex(frame.index, fill_value=0))
        frame.insert(2, "share", self.shares.reindex(frame.index, fill_value=0))
        return frame

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The clusters, and each selected variable's direction, share and range in them."""
        from scvstats._smocl.summary import summarise

        blueprint = self.model.blueprint
        levels = {label_of(each.source): each.levels for each in blueprint.variables}
        return summarise(
            formula=self.model.formula,
            facts=self._row_facts(),
            notes=self.model.notes,
            rule=self._settings.rule,
            ordering=self._ordering,
            description=self._description,
            variables=self.tidy(),
            levels=levels if blueprint.scores is None else {},
            stability=self.stability,
            figures=(self.calinski_harabasz, self.order_pvalue),
            runners_up=[other.selected for other in self.alternatives],
            title=title,
            max_rows=max_rows,
        )

    @property
    def _ordering(self) -> Ordering:
        return self.candidates[0].ordering

    def _needed(self) -> Ints:
        return np.unique(np.concatenate([each.ordering.columns for each in self.candidates]))

    @stored
    def _description(self) -> Description:
        return describe(self._ordering, self._sample.x)

    @stored
    def _other_descriptions(self) -> list[Description]:
        return [fit._description for fit in self.alternatives]

    def _plots(self) -> Plots:
        from scvstats._smocl import plots

        kinds: dict[str, Callable[..., Axes]] = {
            "curves": self._plot_curves,
            "scores": lambda ax: plots.score_histogram(ax, self.scores, self.labels, self.cuts),
            "profiles": self._plot_profiles,
        }
        if self._stability_table is not None:
            kinds["stability"] = partial(plots.stability, table=self.stability)
        return kinds

    def _plot_curves(self, ax: "Axes | None", variable: str | None = None) -> "Axes":
        from scvstats._smocl.plots import curves

        if variable is not None and variable not in self.selected:
            raise ScvstatsError(
                f"variable must be one of the selected {self.selected}, not {variable!r}."
            )
        names = (
            self.shares.nlargest(_MAX_PLOTTED).index.tolist() if variable is None else [variable]
        )
        rug = pd.DataFrame(columns=names)
        if self._training is not None:
            rows = slice(None, None, -(-self.nobs // 500))
            values = self._training.sample.x[rows][:, self._ordering.columns]
            rug = pd.DataFrame(values, self.labels.to_numpy()[rows], self.selected)[names]
        return curves(
            ax, self.curves(), rug, self.n_clusters, len(self.selected) if variable is None else 1
        )

    def _plot_profiles(self, ax: "Axes | None") -> "Axes":
        from scvstats._smocl.plots import profiles

        means = pd.DataFrame(
            self._description.standard_means, range(1, self.n_clusters + 1), self.selected
        )
        return profiles(ax, means[self.shares.nlargest(_MAX_PLOTTED).index], len(self.selected))
