"""The plots of a penalised path."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from scvstats._arrays import Ints
from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, GREY, PALETTE, RED, axes, count_along_top, side_legend


def coefficient_path(ax: Axes | None, path: pd.DataFrame, chosen: int, response: str) -> Axes:
    """A line per variable. The largest at the chosen λ are coloured and named."""
    ax = axes(ax, 8)
    marker = "o" if len(path) == 1 else None
    sizes = path.iloc[chosen].abs()
    named = sizes[sizes > 0].nlargest(len(PALETTE)).index
    lines = [
        ax.plot(path[name], color=colour, marker=marker, zorder=3)[0]
        for name, colour in zip(named, PALETTE, strict=False)
    ]
    if len(named) < path.shape[1]:
        ax.plot(path.drop(columns=named), color=GREY, marker=marker, linewidth=0.5, alpha=0.7)
    ax.axhline(0, color="black", linewidth=0.6)
    lines.append(_mark_lambda(ax, path.index, chosen, np.count_nonzero(path, axis=1)))
    side_legend(ax, lines, [*map(for_plot, named), "chosen λ"])
    ax.set(ylabel=f"Change in {for_plot(response)} per SD", title="Coefficient path")
    return ax


def tuning_curve(ax: Axes | None, table: pd.DataFrame, chosen: int, ylabel: str) -> Axes:
    """The score at each λ, with one standard error either side."""
    ax = axes(ax, 8)
    table = table[table["score"].notna()].replace(np.inf, np.nan)
    scores, errors = table["score"], table["se"]
    if errors.notna().any():
        band = table.index, scores - errors, scores + errors
        ax.fill_between(*band, color=BLUE, alpha=0.15, linewidth=0, label="± 1 SE")
    ax.plot(scores, ".-", color=BLUE, markersize=4)
    if (doubtful := ~table["converged"] | (table["failed_folds"] > 0)).any():
        ax.plot(scores[doubtful], "x", color=RED, label="not converged")
    _mark_lambda(ax, table.index, chosen, table["size"].to_numpy()).set_label("chosen λ")
    ax.legend(frameon=False)
    ax.set(ylabel=ylabel, title="Tuning")
    return ax


def _mark_lambda(ax: Axes, lambdas: pd.Index, chosen: int, sizes: Ints) -> Line2D:
    """A falling λ axis with the model's size along the top, and a line at the chosen value."""
    if lambdas.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    ax.set_xlabel("λ")
    count_along_top(ax, pd.Series(sizes, lambdas), "Variables in the model")
    return ax.axvline(lambdas[chosen], color="black", linestyle="--", linewidth=1)
