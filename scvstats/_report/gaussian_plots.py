"""The plots of normal scores, shrunken centroids and screening."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._report.escape import for_plot
from scvstats._report.style import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    among,
    axes,
    count_along_top,
    say_instead,
    side_legend,
)

_MAX_BARS = 40
_HANGING: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "top", "fontsize": 8}


def transforms(ax: Axes | None, values: pd.DataFrame, scores: pd.DataFrame, total: int) -> Axes:
    """Scores against values, each variable stretched over the same width."""
    ax = axes(ax)
    values = values.replace([np.inf, -np.inf], np.nan)
    places = (values - values.min()) / (values.max() - values.min())
    lines = [
        ax.step(places[name], scores[name], where="post", color=colour)[0]
        for name, colour in zip(values, PALETTE, strict=False)
    ]
    side_legend(ax, lines, [for_plot(name) for name in values])
    ax.set(xlabel="Value, from the least (0) to the greatest (1)", ylabel="Normal score")
    ax.set_title(f"The transform{among(values.shape[1], total, 'skewness')}")
    return ax


def centroids(ax: Axes | None, shifts: pd.DataFrame) -> Axes:
    """A column of bars for each class, and a row for each variable."""
    shown, n_classes = shifts.iloc[:_MAX_BARS], shifts.shape[1]
    ax = axes(ax, float(np.clip(3 + 1.3 * n_classes, 7, 14)), max(1.6 + 0.17 * len(shown), 3.2))
    ax.set_title(f"Shrunken centroids{among(len(shown), len(shifts), 'strength')}")
    if shifts.empty:
        return say_instead(ax, "No variable was selected.")
    reach = np.abs(shown.to_numpy()).max()
    for place, (_, column) in enumerate(shown.items()):
        colours = np.where(column > 0, RED, BLUE)
        ax.barh(range(len(shown)), 0.45 * column / reach, left=place, color=colours, height=0.7)
        ax.axvline(place, color="black", linewidth=0.6)
    ax.set_xticks(
        range(n_classes),
        [for_plot(str(label), 14) for label in shown],
        rotation=90 * (n_classes > 8),
    )
    ax.set_yticks(range(len(shown)), [for_plot(name) for name in shown.index], fontsize=8)
    ax.set(xlim=(-0.5, n_classes - 0.5), ylim=(len(shown) - 0.5, -0.5))
    ax.set_xlabel(f"Class\nRight of its line: above the mean. Longest bar: {reach:.2g} SD")
    return ax


def threshold_errors(ax: Axes | None, table: pd.DataFrame, chosen: int) -> Axes:
    """Cross-validated error at each threshold."""
    ax = axes(ax)
    ax.plot(table["error"], ".-", color=BLUE)
    ax.plot(table["error"].iloc[[chosen]], "o", color=RED, markersize=10, label="chosen")
    count_along_top(ax, table["n_selected"], "Variables in the model")
    ax.set(xlabel="Threshold", ylabel="Cross-validated error", title="Tuning", ylim=(0, None))
    ax.legend(frameon=False)
    return ax


def ranking(ax: Axes | None, table: pd.DataFrame, n_keep: int) -> Axes:
    """Every variable's distance correlation against its rank, which is on a log scale."""
    ax = axes(ax, 8)
    is_clear = table["pvalue"] < 0.05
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
