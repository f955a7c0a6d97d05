"""The plots of monotone clustering."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, PALETTE, RED, among, axes, side_legend

_PANELS_ACROSS = 4


def curves(
    ax: Axes | None, table: pd.DataFrame, rug: pd.DataFrame, n_clusters: int, total: int
) -> Axes:
    """A panel for each column of ``rug``, whose index holds the labels, on one vertical scale."""
    names, colours = list(rug), _cluster_colours(n_clusters)
    across, down = min(len(names), _PANELS_ACROSS), -(-len(names) // _PANELS_ACROSS)
    ax = axes(ax, max(2.7 * across + 1.5, 7), 1.4 + 2.7 * down)
    shown = table[table["variable"].isin(names)]
    low, high = shown["contribution"].min(), shown["contribution"].max()
    step = 0.25 * (high - low) / n_clusters
    if len(names) > 1:
        ax.set_axis_off()
    for number, name in enumerate(names):
        row, column = divmod(number, across)
        panel = ax
        if len(names) > 1:
            corner = (column / across, (down - 1 - row + 0.2 * (row < down - 1)) / down)
            panel = ax.inset_axes((*corner, 0.92 / across, (1 if down == 1 else 0.8) / down))
            panel.spines[["top", "right"]].set_visible(False)
        panel.plot("value", "contribution", data=shown[shown["variable"] == name], color="black")
        limits = panel.get_xlim()
        # Each cluster has a line of the rug to itself, so that overlaps show.
        for cluster, values in rug[name].groupby(level=0):
            floor = low - (n_clusters + 1.5 - cluster) * step
            marks = values.clip(*limits), floor, floor + 0.8 * step
            panel.vlines(*marks, colors=[colours[cluster - 1]], linewidth=0.7)
        panel.set(
            xlabel=for_plot(name), xlim=limits, ylim=(low - (n_clusters + 1) * step, high + step)
        )
        panel.tick_params(labelleft=column == 0)
        panel.set_ylabel("Contribution to the score" if column == 0 else "")
    if len(rug):
        _cluster_legend(ax, colours)
    ax.set_title(f"Monotone curves{among(len(names), total, 'share')}")
    return ax


def score_histogram(ax: Axes | None, scores: pd.Series, labels: pd.Series, cuts: pd.Series) -> Axes:
    """Gaps at the cuts show that the clusters are more than slices of a continuum."""
    ax, colours = axes(ax, 8), _cluster_colours(len(cuts) + 1)
    by_cluster = [scores.to_numpy()[labels.to_numpy() == k + 1] for k in range(len(colours))]
    n_bins = int(np.clip(3 * np.sqrt(len(scores)), 20, 100))
    ax.hist(by_cluster, n_bins, stacked=True, color=colours)
    for cut in cuts:
        ax.axvline(cut, color="black", linestyle="--", linewidth=1)
    _cluster_legend(ax, colours)
    ax.set(xlabel="Score (dashed: cuts)", ylabel="Rows", title="The score and its cuts")
    return ax


def profiles(ax: Axes | None, means: pd.DataFrame, total: int) -> Axes:
    """Each variable's standardised mean across the clusters."""
    ax = axes(ax)
    lines = [
        ax.plot(means[name], "o-", color=colour)[0]
        for name, colour in zip(means, PALETTE, strict=False)
    ]
    ax.axhline(0, color="black", linewidth=0.6)
    side_legend(ax, lines, [for_plot(name) for name in means])
    ax.set(xticks=means.index, xlabel="Cluster", ylabel="Mean, in SDs from the overall mean")
    ax.set_title(f"Cluster profiles{among(means.shape[1], total, 'share')}")
    return ax


def stability(ax: Axes | None, table: pd.DataFrame) -> Axes:
    """Agreement between subsamples at each number of clusters."""
    ax = axes(ax)
    points = table.index, table["ari"], table["ari_sd"]
    ax.errorbar(*points, fmt="o-", color=BLUE, capsize=3, label="adjusted Rand index ± SD")
    ax.plot(table["kendall_tau"], "s--", color=PALETTE[2], label="Kendall's τ")
    ax.plot(table["ari"][table["chosen"]], "o", color=RED, markersize=11, zorder=3, label="chosen")
    ax.set(xticks=table.index, xlabel="Number of clusters", ylabel="Agreement between subsamples")
    ax.set_title("Stability")
    ax.legend(frameon=False)
    return ax


def _cluster_colours(n_clusters: int) -> list[Any]:
    """Ordered clusters get ordered colours."""
    return list(colormaps["viridis"](np.linspace(0, 0.9, n_clusters)))


def _cluster_legend(ax: Axes, colours: list[Any]) -> None:
    labels = [str(k + 1) for k in range(len(colours))]
    side_legend(ax, [Patch(color=colour) for colour in colours], labels, "Cluster")
