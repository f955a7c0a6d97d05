"""The plot of a screen."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, GREY, RED, axes, side_legend

_HANGING: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "top", "fontsize": 8}


def ranking(ax: Axes | None, table: pd.DataFrame, n_keep: int) -> Axes:
    """Every variable's distance correlation against its rank, which is on a log scale."""
    ax = axes(ax, 8)
    is_clear = table["adjusted_pvalue"] < 0.05
    for part, colour, label in [(~is_clear, GREY, "others"), (is_clear, RED, "adjusted p < 0.05")]:
        ax.plot("rank", "dcor", "o", data=table[part], color=colour, markersize=4, label=label)
    # Ranks crowd together on a log scale, so the longer it is, the fewer names fit.
    for name, row in table.head(int(50 / np.log(len(table) + 50))).iterrows():
        place, name = (row["rank"], row["dcor"]), for_plot(name, 24)
        ax.annotate(name, place, (0, -6), textcoords="offset points", **_HANGING)
    ax.axvline(n_keep + 0.5, color=BLUE, linestyle="--", linewidth=1, label=f"{n_keep:,} selected")
    ax.set(xscale="log", xlabel="Rank", ylabel="Distance correlation", title="Screening")
    ax.set_ylim(0, 1.08 * table["dcor"].max() + 1e-9)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    side_legend(ax, *ax.get_legend_handles_labels())
    return ax
