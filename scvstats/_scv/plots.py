"""The plots of supervised variable clustering."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch, Rectangle

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints
from scvstats._report.escape import for_plot
from scvstats._report.style import (
    BLUE,
    GREY,
    RED,
    axes,
    colours_of,
    name_ticks,
    say_instead,
    side_legend,
)
from scvstats._report.tables import abbreviated, as_ranges
from scvstats._selection.clustering.partition import members_of

_MAP_VARIABLES = 300  # Beyond this a cell of the map is smaller than a pixel.
_MAP_MEMBERS = 40  # Of one cluster, so that several clusters fit.
_MOST_BARS = 25  # As many names as stay legible on a page.
_TUNING_LABELS = {
    "threshold": ("Correlation threshold", "BIC (lower is better)"),
    "alpha": ("alpha", "Integrated PLS criterion (higher is better)"),
}


def correlation_map(
    ax: Axes | None, x: Floats, clusters: pd.Series, n_clusters: int, order: str
) -> Axes:
    """The correlations of the first clusters' columns, in ``order`` of "cluster" or "column"."""
    check_choice("order", order, ("cluster", "column"))
    members, total = (
        members_of(clusters.to_numpy() - 1)[: n_clusters or None],
        int(np.sum(clusters <= n_clusters)),
    )
    if order == "column":
        rows = np.sort(np.concatenate(members))[:: -(-max(total, 1) // _MAP_VARIABLES)]
    else:
        cap = (
            max(_MAP_MEMBERS, _MAP_VARIABLES // len(members))
            if total > _MAP_VARIABLES
            else len(clusters)
        )
        rows = np.concatenate([each[:: -(-len(each) // cap)] for each in members])[:_MAP_VARIABLES]
    correlations, clusters = np.atleast_2d(np.corrcoef(x.T[rows])), clusters.iloc[rows]
    ax = axes(ax, 7.2, 6.2)
    strength, count = np.abs(correlations), len(clusters)
    # In a spectrum every correlation is near 1, and a scale from 0 would show one colour.
    lowest = strength.min() if 0.5 < strength.min() < 1 - 1e-9 else 0
    image = ax.imshow(strength, cmap="Blues", vmin=lowest, vmax=1, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="Absolute correlation")
    starts = np.flatnonzero(np.diff(clusters, prepend=0))
    numbers, sizes = clusters.to_numpy()[starts], np.diff(starts, append=count)
    for start, size in zip(starts, sizes, strict=True):
        if size > 1 or count <= 60:
            corner = (start - 0.5, start - 0.5)
            ax.add_patch(Rectangle(corner, size, size, fill=False, edgecolor=RED, linewidth=1.2))

    ticks: dict[float, str] = {}
    for number, middle in zip(numbers, starts + (sizes - 1) / 2, strict=True):
        if not ticks or middle - max(ticks) >= count / 40:
            ticks[middle] = f"LV{number}"
    ax.set_yticks(list(ticks), list(ticks.values()), fontsize=8)
    step = 1 if count <= 50 else -(-count // 30)
    name_ticks(ax, clusters.index[::step], range(0, count, step))
    ax.spines[:].set_visible(True)
    among = "from the leading clusters" if order == "cluster" else "evenly spaced"
    shown = f"\n{count:,} of {total:,} variables, {among}" if count < total else ""
    ax.set(title=f"Correlations, ordered by {order}{shown}", ylabel="Cluster")
    return ax


def coefficients(ax: Axes | None, effects: pd.Series, clusters: pd.Series, response: str) -> Axes:
    """Bars for the selected variables, in order of cluster."""
    ax = axes(ax, 8)
    ax.set_title("Coefficients of the selected variables")
    if effects.empty:
        return say_instead(ax, "No variable was selected.")
    colours = colours_of(clusters)
    fills = [colours.get(cluster, GREY) for cluster in clusters]
    ax.bar(range(len(effects)), effects, color=fills, width=0.8 if len(effects) < 150 else 1)
    ax.axhline(0, color="black", linewidth=0.6)
    name_ticks(ax, effects.index)
    legend = {f"LV{cluster}": colour for cluster, colour in colours.items()}
    if GREY in fills:
        legend["others"] = GREY
    side_legend(ax, [Patch(color=colour) for colour in legend.values()], list(legend), "Cluster")
    ax.set(
        xlabel=f"{len(effects):,} selected variables, ordered by cluster",
        ylabel=f"Change in {for_plot(response)} per SD",
    )
    return ax


def inclusion(
    ax: Axes | None, of_clusters: pd.Series, of_columns: pd.Series, clusters: pd.Series
) -> Axes:
    """A bar for each of the likeliest clusters, with a tick for each of its members."""
    shown = of_clusters.sort_values(ascending=False, kind="stable").head(_MOST_BARS)
    ax, labels = axes(ax, 7.5, max(1.6 + 0.24 * len(shown), 3)), []
    bars = ax.barh(range(len(shown)), shown, color=BLUE, alpha=0.45)
    for place, cluster in enumerate(shown.index):
        positions = np.flatnonzero(clusters == cluster)
        names = clusters.index[positions]
        ticks = ax.plot(
            of_columns[names].to_numpy(), np.full(len(names), place), "k|", clip_on=False
        )[0]
        labels.append(f"LV{cluster}: {for_plot(abbreviated(as_ranges(names, positions.tolist())))}")
    ax.set_yticks(range(len(shown)), labels, fontsize=8)
    if len(shown):
        side_legend(ax, [bars[0], ticks], ["cluster", "each member"])
    among = (
        f" ({len(shown)} of {len(of_clusters):,} clusters)" if len(shown) < len(of_clusters) else ""
    )
    ax.set(
        title=f"Inclusion{among}",
        xlabel="Probability of being in the model",
        xlim=(0, 1),
        ylim=(len(shown) - 0.4, -0.6),
    )
    return ax


def tuning_path(ax: Axes | None, path: pd.DataFrame) -> Axes:
    """The third column of ``path`` against its first, with the number of clusters at each."""
    ax, (xlabel, ylabel) = axes(ax, 8), _TUNING_LABELS[path.columns[0]]
    path = path.sort_values(path.columns[0], ignore_index=True)
    scores, chosen = path.iloc[:, 2], path["chosen"]
    ax.plot(scores, marker="o", color=BLUE)
    ax.plot(scores[chosen], "o", color=RED, markersize=11, label="chosen")
    ax.set_xticks(path.index, [f"{value:.4g}" for value in path.iloc[:, 0]], fontsize=8)
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    counts = ax.secondary_xaxis("top")
    counts.set_xticks(path.index, [f"{count:,}" for count in path["n_clusters"]], fontsize=8)
    counts.set_xlabel("Number of clusters")
    ax.set(xlabel=xlabel, ylabel=ylabel, title="Tuning path")
    ax.legend(frameon=False)
    return ax


def homogeneity_drops(ax: Axes | None, path: pd.DataFrame, gamma: float) -> Axes:
    """Every merge with the response's branch, and where each group was cut off."""
    ax = axes(ax, 8)
    drops, accepted = path["drop"].set_axis(range(1, len(path) + 1)), path["accepted"].to_numpy()
    ax.plot(drops[accepted], "o", color=BLUE, markersize=4, label="accepted")
    ax.plot(drops[~accepted], "x", color=RED, label="refused, which ends the cluster")
    ax.axhline(gamma, color=GREY, linestyle="--", label=f"gamma = {gamma:g}")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(
        xlabel="Merge with the response's branch, over all rounds",
        ylabel="Relative drop in homogeneity",
        title="Tuning path",
    )
    ax.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
    return ax


def forward_scan(ax: Axes | None, scores: Floats, terms: Sequence[str], kept: Ints) -> Axes:
    """The criterion after each step, and which steps the model keeps."""
    ax = axes(ax, 8)
    ax.plot(scores, "o-", color=GREY, markerfacecolor="white", label="tried")
    ax.plot(kept + 1, scores[kept + 1], "o", color=BLUE, label="in the model")
    ax.axvline(int(scores.argmin()), color=RED, linestyle="--", linewidth=1, label="best step")
    name_ticks(ax, ["none", *terms])
    ax.set(xlabel="Term added", ylabel="Extended BIC (lower is better)", title="Forward scan")
    ax.legend(frameon=False)
    return ax


def dendrogram(ax: Axes | None, linkage: Floats, clusters: pd.Series, response: str) -> Axes:
    """The first tree, whose last leaf is the response, coloured by the final clusters."""
    from scipy.cluster.hierarchy import leaves_list

    ax = axes(ax, 9, 4.8)
    order = leaves_list(linkage)
    # SciPy's own drawing recurses, and overflows the stack on a long chain.
    places, heights = order.argsort().astype(float).tolist(), [0.0] * len(order)
    owners = [*clusters, 1]
    links = []
    for first, second, height, _ in linkage:
        a, b = int(first), int(second)
        corners = [(a, heights[a]), (a, height), (b, height), (b, heights[b])]
        links.append([(places[node], level) for node, level in corners])
        places.append((places[a] + places[b]) / 2)
        heights.append(height)
        owners.append(owners[a] if owners[a] == owners[b] else 0)
    colours = colours_of(sorted(clusters))
    strokes = [colours.get(owner, GREY) for owner in owners[len(order) :]]
    ax.add_collection(
        LineCollection(links, colors=strokes, linewidths=1.2 if len(order) < 200 else 0.5)
    )
    marker = ax.plot(places[len(order) - 1], 0, "k^", clip_on=False)[0]
    names = [*clusters.index, response]
    name_ticks(ax, [names[leaf] for leaf in order])
    side_legend(
        ax,
        [marker, *(Patch(color=colour) for colour in colours.values())],
        [f"response: {for_plot(response)}", *(f"LV{cluster}" for cluster in colours)],
    )
    # The last merges lose far more than the first, which a linear scale would flatten.
    ax.set_yscale("function", functions=(lambda y: np.sqrt(np.abs(y)), np.square))
    ax.set(xlim=(-1, len(order)), ylim=(0, 1.05 * max(heights) + 1e-9))
    ax.set(ylabel="Eigenvalue lost by merging (square-root scale)", title="Tree of the variables")
    return ax
