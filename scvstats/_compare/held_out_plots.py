"""The plots of held-out predictions against what happened.

Each takes ``method=``. Without it a plot has a curve for each method where it can, and otherwise
shows the best.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arguments import as_floats, check_choice, check_count
from scvstats._arrays import Floats
from scvstats._compare import curves
from scvstats._compare.held_out import HeldOut
from scvstats._families.cox import Cox
from scvstats._families.survival import LifeTable, Survival
from scvstats._numerics.bins import quantile_bins
from scvstats._report.escape import distinct_for_plot, for_plot
from scvstats._report.style import BLUE, GREY, PALETTE, axes, say_instead, scatter
from scvstats._results.base import Plots
from scvstats.exceptions import ScvstatsError

_SQUARE = 5.4, 5.0
_MOST_COUNTED = 12  # Classes. With more, the counts do not fit in their cells.


def kinds(held_out: HeldOut, table: pd.DataFrame) -> Plots:
    """The plots that suit the response, the most telling first."""
    plots = _Plots(held_out.take(held_out.scored), table)
    if isinstance(held_out.sample.family, Cox):
        return {"survival": plots.survival, "calibration": plots.risks}
    if held_out.classes:
        return {"calibration": plots.chances, "roc": plots.roc, "predicted": plots.confusion}
    return {"predicted": plots.predicted, "calibration": plots.means}


@dataclass(frozen=True, eq=False)
class _Plots:
    """The ``rows`` that were scored, and the result's ``table``."""

    rows: HeldOut
    table: pd.DataFrame

    def predicted(self, ax: Axes | None, method: str | None = None) -> Axes:
        """Each row's prediction against its response."""
        ax, best = axes(ax, *_SQUARE), self._methods(method)[0]
        scatter(ax, self.rows.sample.y, self.rows.means[best, :, 0], BLUE)
        _diagonal(ax)
        ax.set(
            title=self._titled("Held-out predictions", best), xlabel="Observed", ylabel="Predicted"
        )
        return ax

    def confusion(self, ax: Axes | None, method: str | None = None) -> Axes:
        """For each class, how many of its rows have each class as their likeliest."""
        ax, best, classes = axes(ax, *_SQUARE), self._methods(method)[0], self.rows.classes
        counts = np.zeros((len(classes), len(classes)), dtype=int)
        np.add.at(counts, (self.rows.means[best].argmax(axis=1), self.rows.sample.y.astype(int)), 1)
        shares = counts / counts.sum(axis=0).clip(1)
        image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, origin="lower")
        ax.figure.colorbar(image, ax=ax, label="Share of the observed class", shrink=0.7)
        for (up, across), count in np.ndenumerate(counts) if len(classes) <= _MOST_COUNTED else ():
            colour = "white" if shares[up, across] > 0.6 else "black"
            ax.text(across, up, f"{count:,}", ha="center", va="center", color=colour)
        names = distinct_for_plot(list(map(str, classes)))
        ax.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(names)), names)
        ax.set(
            title=self._titled("Held-out predictions", best), xlabel="Observed", ylabel="Likeliest"
        )
        return ax

    def roc(self, ax: Axes | None, method: str | None = None) -> Axes:
        """Sensitivity against one less specificity. The folds are pooled."""
        ax, methods = axes(ax, *_SQUARE), self._methods(method)
        drawn = zip(self._events(methods), cycle(PALETTE), strict=False)
        for (label, number, observed, chances), colour in drawn:
            if len(self.rows.classes) == 2:
                chances = self.rows.rankings[number]
                label += f" (AUC {self.table['auc'].iloc[number]:.3f})"
            if np.ptp(observed):
                ax.plot(*curves.roc(observed, chances, self._weights), color=colour, label=label)
        ax.set_title(self._titled("ROC", *methods[: self._n_shown]))
        if not ax.lines:
            return say_instead(ax, "The held-out rows are all of one class.")
        _diagonal(ax)
        ax.set(xlabel="1 − specificity", ylabel="Sensitivity")
        _legend(ax, "lower right")
        return ax

    def means(self, ax: Axes | None, method: str | None = None) -> Axes:
        """The mean response in bins of the prediction."""
        y, means, methods = self.rows.sample.y, self.rows.means[:, :, 0], self._methods(method)
        found = [(self._name(k), curves.of_means(means[k], y, self._weights)) for k in methods]
        return _calibration(ax, found, self._titled("Calibration", *methods), "mean")

    def chances(self, ax: Axes | None, method: str | None = None) -> Axes:
        """How often a class came, in bins of its predicted chance."""
        classes = self.rows.classes
        methods = [k for k in self._methods(method) if not self.rows.lacks_chances[k]]
        if not methods:
            return say_instead(axes(ax), "There are no probabilities to calibrate.")
        found = [
            (label, curves.of_chances(chances, observed, self._weights))
            for label, _, observed, chances in self._events(methods)
        ]
        what = f"chance of {for_plot(str(classes[1]))}" if len(classes) == 2 else "chance"
        return _calibration(ax, found, self._titled("Calibration", *methods[: self._n_shown]), what)

    def risks(self, ax: Axes | None, method: str | None = None, time: float | None = None) -> Axes:
        """The risk of an event by ``time`` (default: the median of the rows' times), in bins."""
        survival, methods = Survival(*self.rows.sample.y.T), self._methods(method)
        moment = as_floats(np.median(survival.times) if time is None else time)
        if moment.ndim or not 0 <= moment <= survival.times.max():
            raise ScvstatsError(
                f"time must be a number from 0 to {survival.times.max():g}, the end of the "
                f"held-out rows' follow-up, not {time!r:.60}."
            )
        found = []
        for k in methods:
            risks = -np.expm1(-self.rows.hazards(k, moment.reshape(1, 1))[:, 0])
            if len(known := np.flatnonzero(~np.isnan(risks))):
                own = risks[known], survival.take(known), self._weights[known]
                found.append((self._name(k), curves.of_risks(*own, float(moment))))
        if not found:
            return say_instead(axes(ax), "The fit has no baseline hazard for these rows' strata.")
        title = self._titled("Calibration", *methods)
        return _calibration(ax, found, title, f"risk by time {float(moment):g}")

    def survival(self, ax: Axes | None, method: str | None = None, n_groups: int = 3) -> Axes:
        """Kaplan-Meier curves of equal groups by predicted risk, beside their predicted curves."""
        ax, best = axes(ax, 7.5, 4.5), self._methods(method)[0]
        survival, groups = Survival(*self.rows.sample.y.T), np.zeros(len(self._weights), dtype=int)
        risks = self.rows.means[best, :, 0]
        if any(np.ptp(risks[part]) for part in self.rows.parts):
            groups = quantile_bins(risks, check_count("n_groups", n_groups, 1))
        count, colours = groups.max() + 1, cycle(PALETTE)
        names = {1: ["all"], 2: ["low", "high"], 3: ["low", "middle", "high"]}.get(count)
        for number, colour in zip(range(count), colours, strict=False):
            rows = np.flatnonzero(groups == number)
            table = LifeTable.of(survival.take(rows), self._weights[rows])
            label = f"{names[number] if names else number + 1}: {len(rows):,} rows, "
            label += f"{survival.events[rows].sum():,.0f} events"
            ax.step(
                np.append(0, table.times),
                table.kaplan_meier(),
                where="post",
                color=colour,
                label=label,
            )
            grid = np.linspace(0, table.times[-1], 100)
            expected = np.exp(-self.rows.take(rows).hazards(best, grid[None]))
            if not np.isnan(expected).any():
                ax.plot(grid, np.average(expected, 0, self._weights[rows]), ":", color=colour)
        if len(ax.lines) > count:
            ax.plot([], [], ":", color=GREY, label="as predicted")
        title = self._titled("Held-out survival by predicted risk", best)
        ax.set(title=title, xlabel="Time", ylabel="Chance of no event", ylim=(0, 1.02))
        ax.set_xlim(left=0)
        _legend(ax, "best")
        return ax

    @property
    def _weights(self) -> Floats:
        return self.rows.sample.row_weights

    @property
    def _n_shown(self) -> int | None:
        """Several classes have a curve each, which leaves room for one method."""
        return 1 if len(self.rows.classes) > 2 else None

    def _events(self, methods: list[int]) -> Iterator[tuple[str, int, Floats, Floats]]:
        """A label, a method, whether an event came, and its predicted chance."""
        y, means, classes = self.rows.sample.y, self.rows.means, self.rows.classes
        if len(classes) == 2:
            yield from ((self._name(k), k, y, means[k, :, 1]) for k in methods)
            return
        best, labels = methods[0], distinct_for_plot(list(map(str, classes)))
        for k, label in enumerate(labels):
            if not self.rows.sample.family.is_ordered:
                yield label, best, 1.0 * (y == k), means[best, :, k]
            elif k > 0:
                yield f"at least {label}", best, 1.0 * (y >= k), means[best, :, k:].sum(axis=1)

    def _methods(self, method: str | None) -> list[int]:
        """The one that was named, or else all that worked, the best first."""
        order = np.argsort(self.table["error"].to_numpy(), kind="stable")
        names = {self.table.index[k]: int(k) for k in order if self.rows.worked[k]}
        if method is None:
            return list(names.values())
        check_choice("method", method, names)
        return [names[method]]

    def _name(self, method: int) -> str:
        return distinct_for_plot(list(self.table.index))[method]

    def _titled(self, title: str, *methods: int) -> str:
        """The title, with the method if the plot shows just one of several."""
        return (
            f"{title}: {self._name(methods[0])}" if len(methods) == 1 < len(self.table) else title
        )


def _calibration(
    ax: Axes | None, found: list[tuple[str, curves.Calibration]], title: str, what: str
) -> Axes:
    ax = axes(ax, *_SQUARE)
    for (label, curve), colour in zip(found, cycle(PALETTE), strict=False):
        ax.vlines(curve.predicted, curve.lower, curve.upper, color=colour, alpha=0.45)
        ax.plot(curve.predicted, curve.observed, "o-", color=colour, ms=4, label=label)
    _diagonal(ax)
    ax.set(title=title, xlabel=f"Predicted {what}", ylabel="Observed, with 95% interval")
    if len(found) > 1:
        _legend(ax, "best")
    return ax


def _diagonal(ax: Axes) -> None:
    """The line of equality, on axes with the same range."""
    ends = [*ax.get_xlim(), *ax.get_ylim()]
    limits = min(ends), max(ends)
    ax.axline((limits[0], limits[0]), slope=1, color=GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set(xlim=limits, ylim=limits)


def _legend(ax: Axes, place: Any) -> None:
    """matplotlib would pass over a user's name that begins with an underscore."""
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
    ax.legend(lines, [str(line.get_label()) for line in lines], loc=place, frameon=False)
