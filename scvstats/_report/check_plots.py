"""Residuals against fitted values, and the volcano plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arrays import Floats
from scvstats._numerics.bins import binned_means
from scvstats._numerics.tolerances import TINY
from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, GREY, RED, axes, name_points, say_instead, scatter

_BINS = 12


def residuals(
    ax: Axes | None,
    fitted: Floats,
    resid: Floats,
    weights: Floats,
    named: pd.DataFrame,
    xlabel: str,
    ylabel: str,
) -> Axes:
    """Every row, the mean residual in bins, and the ``named`` rows at their ``x`` and ``y``."""
    ax, means = axes(ax), binned_means(fitted, resid, weights, _BINS)
    scatter(ax, fitted, resid, GREY)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.errorbar(
        means.x, means.y, 2 * means.errors, fmt="o-", color=BLUE, ms=4, label="mean, ± 2 errors"
    )
    if len(named):
        ax.scatter(named["x"], named["y"], 24, RED, zorder=3, label="most influential rows")
    ax.set(title="Residuals", xlabel=for_plot(xlabel, 60), ylabel=ylabel)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2, frameon=False)
    name_points(ax, named["x"], named["y"], list(map(str, named.index)))
    return ax


def volcano(ax: Axes | None, frame: pd.DataFrame, scale: str, fdr: float, n_labels: int) -> Axes:
    """``frame`` has the columns ``effect``, ``pvalue``, ``qvalue`` and ``selected``."""
    ax = axes(ax, 7, 5)
    ax.set_title("Each column by itself")
    if frame.empty:
        return say_instead(ax, "Every column is kept, so none is tested by itself.")
    is_finite = np.isfinite(frame["effect"])
    edge = 1.15 * (frame["effect"][is_finite].abs().max() if is_finite.any() else 1)
    frame = frame.assign(x=frame["effect"].clip(-edge, edge), y=-np.log10(frame["pvalue"] + TINY))
    is_found = frame["qvalue"] <= fdr
    found, others, chosen = frame[is_found], frame[~is_found], frame[frame["selected"]]
    scatter(ax, others["x"], others["y"], GREY, f"q > {fdr:g} ({len(others):,})")
    scatter(ax, found["x"], found["y"], BLUE, f"q ≤ {fdr:g} ({len(found):,})")
    if len(chosen):
        ax.scatter(chosen["x"], chosen["y"], 55, "none", edgecolors=RED, label="in the model")
    if not is_finite.all():
        ax.plot(
            *frame.loc[~is_finite, ["x", "y"]].T.to_numpy(), "k+", label="no limit (separation)"
        )
    ax.axvline(0, color="black", linewidth=0.6)
    ax.set(xlabel=for_plot(scale, 80), ylabel="−log₁₀ p")
    ax.set_xlim(-1.1 * edge or -1, 1.1 * edge or 1)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=4, frameon=False)
    top = found.nsmallest(n_labels, "pvalue")
    name_points(ax, top["x"], top["y"], list(top.index))
    return ax
