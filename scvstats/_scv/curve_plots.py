"""A panel for each bend and product of a fit."""

import math
import textwrap
from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from scvstats._arguments import check_count
from scvstats._arrays import Floats
from scvstats._report.escape import distinct_for_plot, for_plot, visible
from scvstats._report.style import BLUE, GREY, PALETTE, RED, axes, say_instead
from scvstats._scv.curves import NamedCurves
from scvstats._scv.numerics.shapes import Shape
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_ACROSS = 3  # Panels.
_MOST_TICKS = 1000  # Of a rug. More would be one solid bar.
_TEXT_WIDTH = 34
_LEGEND: dict[str, Any] = {"fontsize": 8, "framealpha": 0.7, "edgecolor": "none"}


def curves(
    named: NamedCurves,
    chosen: list[Shape],
    averaged: list[Shape] | None,
    x: Floats | None,
    scale: str,
    ax: Axes | None,
    term: str | None = None,
    max_panels: int = 9,
) -> Axes:
    """The largest shapes, or that of one ``term``, with a rug of the rows x. Returns the first."""
    labels = list(map(named.label, chosen))
    if term is not None and term not in labels:
        raise ScvstatsError(f"term must be one in curves, {listing(labels)}, not {term!r}.")
    if not chosen:
        ax = axes(ax)
        ax.set_title("Curves")
        return say_instead(ax, "Nothing bends or interacts in this fit.")
    places = range(len(chosen))[: check_count("max_panels", max_panels) if ax is None else 1]
    shown = list(places) if term is None else [labels.index(term)]
    panels = [axes(ax)] if len(shown) == 1 else _panels(len(shown), len(chosen))
    for panel, place in zip(panels, shown, strict=True):
        _draw(panel, named, (averaged or chosen)[place], x)
        if averaged and len(chosen[place].sources) == 1:
            _draw_scans(panel, named, chosen[place])
    for panel in panels[::_ACROSS]:
        panel.set_ylabel(_wrapped(f"Change in {scale}"))
    return panels[0]


def _panels(count: int, total: int) -> list[Axes]:
    across = min(count, _ACROSS)
    down = math.ceil(count / across)
    figure = plt.figure(figsize=(3.4 * across, 2.7 * down + 0.3), layout="constrained")
    panels = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    if count < total:
        figure.suptitle(f"The {count} largest of {total} curves")
    return panels


def _draw(ax: Axes, named: NamedCurves, shape: Shape, x: Floats | None) -> None:
    along, *by = shape.sources
    if by and named.axis(by[0]).sign < 0:
        shape = replace(shape, lines=shape.lines[::-1])
    axis, grids = named.axis(along), [named.in_units(along, line.grid) for line in shape.lines]
    has_two = max(map(len, grids)) == 2
    colours = (BLUE, GREY, RED) if len(grids) == 3 and not shape.is_by_factor else PALETTE
    handles = [
        ax.plot(grid, line.heights, "o-" if has_two else "-", color=colour, label="averaged")[0]
        for grid, line, colour in zip(grids, shape.lines, colours, strict=False)
    ]
    if by:
        names, title = named.band_names(shape), for_plot(named.axes(shape)[1].brief)
        ax.legend(
            handles,
            distinct_for_plot(names),
            title=title,
            title_fontsize=8,
            ncols=len(names) // 5 + 1,
            **_LEGEND,
        )
    ax.axhline(0, color="black", linewidth=0.5)
    ax.locator_params(axis="x", nbins=5)  # A panel is narrow, and prices are long.
    if has_two:
        ends = [np.min(grids), np.max(grids)]
        ax.set_xticks(ends, distinct_for_plot(axis.levels) or None)
    elif x is not None:
        values = named.curves.sources[along].values(x)
        if len(values) > _MOST_TICKS:  # Every k-th row would miss half of a column that alternates.
            values = np.sort(values)[np.linspace(0, len(values) - 1, _MOST_TICKS).astype(int)]
        _rug(ax, named.in_units(along, values))
    ax.set_title(_wrapped(named.label(shape)), fontsize=10)
    ax.set_xlabel(_wrapped(axis.brief + ", in SDs" * bool(axis.unit)))


def _rug(ax: Axes, values: Floats) -> None:
    ax.margins(y=0.1)
    along_foot = ax.get_xaxis_transform()
    ax.vlines(values, 0, 0.04, "black", alpha=0.25, linewidth=0.6, transform=along_foot)


def _draw_scans(ax: Axes, named: NamedCurves, shape: Shape) -> None:
    """The bend that the summary puts in words, beside the average that predicts."""
    (line,) = shape.lines
    grid = named.in_units(shape.sources[0], line.grid)
    ax.plot(grid, line.heights, "--", color=GREY, linewidth=1, label="the scan's")
    ax.legend(**_LEGEND)


def _wrapped(text: str) -> str:
    lines = textwrap.wrap(visible(text), _TEXT_WIDTH, max_lines=3, placeholder=" …")
    return "\n".join(for_plot(line, _TEXT_WIDTH) for line in lines)
