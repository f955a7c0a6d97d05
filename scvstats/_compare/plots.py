"""The plots of a comparison of methods."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, GREY, among, axes, name_ticks, say_instead

_MAX_VARIABLES = 50  # As many names as stay legible on a page.


def errors(ax: Axes | None, table: pd.DataFrame, measure: str) -> Axes:
    """Each method's error, with the size of its model beside its name."""
    ax, places = axes(ax, 7, 1.7 + 0.4 * len(table)), np.arange(len(table))
    ax.axvline(table["error"].min(), color=GREY, linestyle=":", linewidth=1)
    ax.errorbar(table["error"], places, xerr=table["se"], fmt="o", color=BLUE, capsize=3)
    sizes = ["failed" if np.isnan(size) else f"size {size:.1f}" for size in table["size"]]
    labels = [f"{for_plot(name)} ({size})" for name, size in zip(table.index, sizes, strict=True)]
    ax.set_yticks(places, labels)
    ax.set(xlabel=f"Held-out {measure}, ± 1 standard error", ylim=(len(table) - 0.5, -0.5))
    ax.set_title("Comparison of methods")
    return ax


def selections(ax: Axes | None, shares: pd.DataFrame, order: pd.Index) -> Axes:
    """A row of cells for each method, as dark as the share of folds that selected the variable."""
    shown = shares.loc[order.intersection(shares.index[:_MAX_VARIABLES], sort=False)]
    ax = axes(ax, max(3 + 0.14 * len(shown), 7), 2.2 + 0.35 * shown.shape[1])
    ax.set_title(f"Selections{among(len(shown), len(shares), 'frequency')}")
    if shown.empty:
        return say_instead(ax, "No method selected a variable.")
    image = ax.imshow(shown.T, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="Share of folds", pad=0.02)
    name_ticks(ax, shown.index)
    ax.set_yticks(range(shown.shape[1]), [for_plot(name) for name in shown])
    ax.spines[:].set_visible(True)
    return ax
