"""Normal scores: the result."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._formula.table import Table
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as, stored
from scvstats._transforms.scores import NormalScores, ScoreGrid, interpolate
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

_MAX_PLOTTED = 8  # More curves could not be told apart.


@saved_as("gaussianize")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class GaussianizeResults(Results):
    """The result of :func:`gaussianize`."""

    @property
    def scores(self) -> pd.DataFrame:
        """The scores of the rows used."""
        return self.transform(None)

    def transform(self, new: Any, *, unseen: str = "raise") -> pd.DataFrame:
        """The scores of new rows: those of the next lower training value, or of the least."""
        x, index, _ = self._design(new, unseen)
        own = x.copy(order="F") if new is None else x
        return pd.DataFrame(own, index, self.model.exog_names, copy=False)

    def inverse_transform(self, scores: Any) -> pd.DataFrame:
        """The values with these scores, by interpolation within the training values."""
        names = self.model.exog_names
        if isinstance(scores, np.ndarray) and scores.shape[1:] == (len(names),):
            scores = pd.DataFrame(scores, columns=names)
        table = Table(scores)
        if absent := [name for name in names if name not in table.positions]:
            raise ScvstatsError(
                f"scores lacks the columns {listing(absent)}. Add them, as NaN if need be."
            )
        values = table.numbers(names).T
        interpolate(values, self._transform.columns, *self._transform.curves()[::-1])
        return pd.DataFrame(values, table.index, names, copy=False)

    def tidy(self) -> pd.DataFrame:
        """A row per transformed variable. Many ties keep the scores from being normal.

        After ``remove_data`` the least, median and greatest are means of several values.
        """
        ordered, (distinct, before, after) = self._transform.curves()[0], self._shapes
        rows, last = np.arange(len(ordered)), (np.sum(~np.isnan(ordered), axis=1) - 1).clip(0)
        ends = {
            "min": ordered[:, 0],
            "median": ordered[rows, last // 2],
            "max": ordered[rows, last],
        }
        return pd.DataFrame(
            {"distinct": distinct.astype(int), **ends, "skew_before": before, "skew_after": after},
            pd.Index(self._names(self._transform.columns), name="variable"),
        )

    @stored
    def _shapes(self) -> Floats:
        ordered, scores = self._transform.curves()
        distinct = 1 + np.sum(ordered[:, 1:] > ordered[:, :-1], axis=1)
        return np.array([distinct, _skewness(ordered), _skewness(scores)])

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The variables, the most skewed first."""
        from scvstats._report.tables import frame_table, header_table, number, rounded, with_notes

        scoring, frame = self._transform.scoring, self._most_skewed_first()
        header = header_table(
            title or "Gaussianization",
            {**self._row_facts(), "Variables": len(frame)},
            {"Kind": scoring.kind, "Ties": scoring.ties},
        )
        formats = dict.fromkeys(frame, number) | {
            "distinct": "{:,}".format,
            "skew_before": rounded,
            "skew_after": rounded,
        }
        table = frame_table("Variables, the most skewed first", frame, formats, max_rows)
        return with_notes([header, table], self.model.formula, self.model.notes)

    @property
    def _transform(self) -> NormalScores | ScoreGrid:
        assert self.model.blueprint.scores is not None
        return self.model.blueprint.scores

    def _most_skewed_first(self) -> pd.DataFrame:
        return self.tidy().sort_values("skew_before", key=np.abs, ascending=False, kind="stable")

    def _plots(self) -> Plots:
        return {"transform": self._plot_transform}

    def _plot_transform(self, ax: "Axes | None") -> "Axes":
        from scvstats._gaussianize.plots import transforms

        names = pd.Index(self._names(self._transform.columns))
        shown = self._most_skewed_first().index[:_MAX_PLOTTED]
        curves, positions = self._transform.curves(), names.get_indexer(shown)
        rows = np.linspace(0, curves[0].shape[1] - 1, 2000).astype(int)
        values, scores = (
            pd.DataFrame(each[positions][:, rows].T, columns=shown) for each in curves
        )
        return transforms(ax, values, scores, len(names))


def _skewness(rows: Floats) -> Floats:
    """NaN for a row that is constant or has infinite values."""
    with np.errstate(invalid="ignore", divide="ignore"):
        seen = ~np.isnan(rows)
        deviations = (rows - rows[:, :1]) / (np.fmax.reduce(rows, axis=1)[:, None] - rows[:, :1])
        deviations -= deviations.mean(axis=1, keepdims=True, where=seen)
        return np.asarray(
            np.mean(deviations**3, axis=1, where=seen)
            / np.mean(deviations**2, axis=1, where=seen) ** 1.5
        )
