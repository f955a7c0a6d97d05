"""A regression's effects along one variable, or along a spectrum."""

import itertools
import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scvstats._arguments import as_floats
from scvstats._arrays import Floats
from scvstats._report.escape import distinct_for_plot, for_plot
from scvstats._report.style import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    axes,
    name_ticks,
    side_legend,
)
from scvstats.exceptions import ScvstatsError


def effect(
    ax: Axes | None,
    name: str,
    curves: pd.DataFrame,
    own: tuple[Floats, Floats] | None,
    scale: str,
) -> Axes:
    """The model's curves, and a band between the limits of the variable's ``own`` effect."""
    ax, is_factor = axes(ax), _is_discrete(curves.index)
    places = np.arange(len(curves)) if is_factor else curves.index.to_numpy()
    # Beyond the palette, a colour comes again with another line or marker.
    marks = ["o", "s", "D", "^"] if is_factor else ["-", "--", ":", "-."]
    styles = itertools.cycle(itertools.product(marks, PALETTE))
    labels = distinct_for_plot(list(map(str, curves)))
    handles: list[Any] = [
        ax.plot(places, curves[each].to_numpy(), mark, color=colour, zorder=3)[0]
        for each, (mark, colour) in zip(curves, styles, strict=False)
    ]
    if own is not None and not np.isnan(own[1]).all():
        lower, upper = own
        draw: Any = ax.vlines if is_factor else ax.fill_between
        handles.append(draw(places, lower, upper, color=GREY, alpha=0.45, linewidth=5 * is_factor))
        labels.append("own effect,\n95% interval")
    if is_factor:
        _name_levels(ax, curves.index)
    ax.axhline(0, color="black", linewidth=0.6)
    side_legend(ax, handles, labels)
    ax.set(
        title=f"Effect of {for_plot(name)}",
        xlabel=for_plot(name),
        ylabel=f"Change in {for_plot(scale)} from the average row",
    )
    return ax


def effect_by(
    ax: Axes | None,
    lines: pd.DataFrame,
    grid: pd.Index,
    name: str,
    by: str | None,
    title: str,
    scale: str,
) -> Axes:
    """An ``estimate`` with its limits along the grid, for each label of the first index level."""
    ax, labels = axes(ax, 7.5), list(lines.index.unique(0))
    is_discrete = _is_discrete(grid)
    handles = []
    for number, (label, colour) in enumerate(zip(labels, itertools.cycle(PALETTE), strict=False)):
        estimate, lower, upper = lines.loc[[label], ["estimate", "lower", "upper"]].to_numpy().T
        if is_discrete:
            places = np.arange(len(grid)) + 0.3 * ((number + 0.5) / len(labels) - 0.5)
            ax.vlines(places, lower, upper, color=colour)
        else:
            places = grid.to_numpy()
            ax.fill_between(places, lower, upper, color=colour, alpha=0.15, linewidth=0)
        handles += ax.plot(places, estimate, "o-" if is_discrete else "-", color=colour)
    if is_discrete:
        _name_levels(ax, grid)
    ax.axhline(0, color="black", linewidth=0.6)
    if len(labels) > 1:
        side_legend(ax, handles, distinct_for_plot(labels), by and for_plot(by))
    ax.set(
        title=for_plot(title, 70),
        xlabel=for_plot(name),
        ylabel=f"Change in {for_plot(scale, 50)}\nwith 95% interval",
    )
    return ax


def _is_discrete(grid: pd.Index) -> bool:
    return bool(grid.dtype == object or len(grid) == 2)


def _name_levels(ax: Axes, grid: pd.Index) -> None:
    name_ticks(ax, (f"{each:g}" if isinstance(each, float) else str(each) for each in grid))
    ax.set_xlim(-0.5, len(grid) - 0.5)


def spectrum(ax: Axes | None, facts: pd.DataFrame, x: Any, scale: str) -> Axes:
    """Coefficients in column order, over the mean spectrum and the selected bands."""
    facts, places = _channels(facts, x)
    ax, order = axes(ax, 8.5, 4.2), places.argsort()
    facts, places = facts.iloc[order], places[order]
    middles = (places[1:] + places[:-1]) / 2 if len(places) > 1 else places + 0.5
    edges = np.concatenate(
        [
            [2 * places[0] - middles[0]],
            middles[: len(places) - 1],
            [2 * places[-1] - middles[-1] + (len(places) == 1)],
        ]
    )
    bands = np.where(facts["selected"], facts["cluster"], 0)
    starts = np.flatnonzero(np.diff(bands, prepend=-1, append=-1))
    for first, end in itertools.pairwise(starts):
        if bands[first]:
            ax.axvspan(edges[first], edges[end], facecolor=BLUE, edgecolor="white", alpha=0.13)
    ax.axhline(0, color="black", linewidth=0.6)
    steps = ax.stairs(facts["per_sd"].to_numpy(), edges, color=BLUE, fill=True, baseline=0)
    # On the same Axes, so that the caller gets all of the plot; the right-hand axis has its scale.
    low, high = min(facts["per_sd"].min(), 0), max(facts["per_sd"].max(), 0)
    (low, high), least = (low, high) if high > low else (-1, 1), facts["mean"].min()
    slope = (high - low) / (np.ptp(facts["mean"].to_numpy()) or 1)
    line = ax.plot(
        places, low + slope * (facts["mean"].to_numpy() - least), color=RED, linewidth=1.3
    )[0]
    scales: Any = lambda y: least + (y - low) / slope, lambda y: low + slope * (y - least)
    ax.secondary_yaxis("right", scales).set_ylabel("Mean", color=RED)
    keys = [steps, Patch(color=BLUE, alpha=0.13), line]
    ax.legend(
        keys,
        ["coefficient", "selected band", "mean spectrum"],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.14),
        ncols=3,
        frameon=False,
    )
    label = getattr(x, "name", None) or ("Channel" if x is None else "")
    ax.set(
        title="Coefficients along the spectrum",
        xlabel=for_plot(str(label)),
        ylabel=f"Change in {for_plot(scale)} per SD",
        xlim=edges[[0, -1]],
    )
    return ax


def _channels(facts: pd.DataFrame, x: Any) -> tuple[pd.DataFrame, Floats]:
    """The spectrum is the largest set of columns that are named alike but for a number."""
    numbered = facts.index.to_series().str.extract(re.compile(r"^(\D*)(\d+\.?\d*)(\D*)$")).dropna()
    kinds = numbered[0] + "#" + numbered[2]
    numbers = numbered[1][kinds == kinds.mode().min()].astype(float)
    is_named = len(numbers) > len(facts) / 2 and numbers.is_unique
    channels = facts.loc[numbers.index] if is_named else facts
    if x is None:
        return channels, numbers.to_numpy() if is_named else np.arange(1.0, len(facts) + 1)
    places = as_floats(x)
    for each in (channels, facts, facts[~facts["kept"]]):
        if places.shape == (len(each),) and np.isfinite(places).all():
            return each, places
    raise ScvstatsError(
        f"x must have a number for each of the {len(channels)} channels, not {x!r:.60}."
    )
