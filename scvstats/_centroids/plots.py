"""The plots of shrunken centroids."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, RED, among, axes, count_along_top, say_instead

_MAX_BARS = 40  # As many names as stay legible on a page.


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
