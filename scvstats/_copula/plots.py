"""The plots of a graph."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from scvstats._arrays import Floats, Ints
from scvstats._report.escape import for_plot
from scvstats._report.style import BLUE, RED, axes, count_along_top, name_ticks, say_instead


def network(ax: Axes | None, edges: pd.DataFrame, total: int, n_variables: int) -> Axes:
    """Lines as thick as the partial correlations. Isolated variables are left out."""
    ax = axes(ax, 8, 7)
    codes, names = pd.factorize(edges[["source", "target"]].to_numpy().ravel())
    ax.set_title(f"Network of {len(names)} of {n_variables:,} variables{_strongest(edges, total)}")
    if edges.empty:
        return say_instead(ax, "No edge was found.")
    pairs, strengths = codes.reshape(-1, 2), edges["partial_corr"].to_numpy()
    places = _layout(len(names), pairs[:, 0], pairs[:, 1])
    widths = 0.4 + 3.5 * np.abs(strengths) / np.abs(strengths).max()
    ax.add_collection(
        LineCollection(
            list(places[pairs]),
            colors=np.where(strengths > 0, RED, BLUE),
            linewidths=widths,
            alpha=0.7,
        )
    )
    ax.plot(*places.T, "o", color="white", markeredgecolor="black", markersize=5)
    paper = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5}
    for name, place in zip(names, places, strict=True):
        size = 9 if len(names) <= 40 else 6
        ax.annotate(
            for_plot(name, 18),
            place,
            (0, 5),
            textcoords="offset points",
            ha="center",
            fontsize=size,
            bbox=paper,
        )
    keys = [Line2D([], [], color=colour, linewidth=2) for colour in (RED, BLUE)]
    ax.legend(
        keys,
        ["positive", "negative"],
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
    )
    ax.margins(0.07)
    ax.set_axis_off()
    return ax


def heat_map(ax: Axes | None, edges: pd.DataFrame, total: int, names: list[str]) -> Axes:
    """Partial correlations among the variables that have an edge, in the table's order."""
    ax = axes(ax, 7.2, 6.2)
    ax.set_title(f"Partial correlations{_strongest(edges, total)}")
    if edges.empty:
        return say_instead(ax, "No edge was found.")
    linked = pd.Index(names).intersection(pd.concat([edges["source"], edges["target"]]), sort=False)
    sources, targets = linked.get_indexer(edges["source"]), linked.get_indexer(edges["target"])
    matrix = np.full((len(linked), len(linked)), np.nan)
    matrix[sources, targets] = matrix[targets, sources] = edges["partial_corr"]
    reach = edges["partial_corr"].abs().max()
    image = ax.imshow(matrix, cmap="coolwarm", vmin=-reach, vmax=reach, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="Partial correlation (white: no edge)")
    positions = range(0, len(linked), -(-len(linked) // 40))
    name_ticks(ax, linked[positions], positions)
    ax.set_yticks(positions, [for_plot(name) for name in linked[positions]], fontsize=7)
    ax.spines[:].set_visible(True)
    return ax


def tuning(ax: Axes | None, path: pd.DataFrame, ylabel: str) -> Axes:
    """The score at each λ."""
    ax, path = axes(ax), path.set_index("lambda").replace(np.inf, np.nan)
    ax.set_title("Tuning")
    if len(path) == 1:
        return say_instead(ax, "There was one λ, and nothing to tune.")
    ax.plot(path["score"], ".-", color=BLUE)
    ax.plot(path["score"][path["chosen"]], "o", color=RED, markersize=10, label="chosen")
    if path.index.min() > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("{x:g}" if path.index[0] < 20 * path.index[-1] else "")
    ax.xaxis.set_inverted(True)
    count_along_top(ax, path["n_edges"], "Edges")
    ax.set(xlabel="λ", ylabel=ylabel)
    ax.legend(frameon=False)
    return ax


def _strongest(edges: pd.DataFrame, total: int) -> str:
    return f"\nthe strongest {len(edges):,} of {total:,} edges" if len(edges) < total else ""


def _layout(count: int, sources: Ints, targets: Ints) -> Floats:
    """Places whose distances follow those along the edges, by stress majorisation."""
    from scipy.sparse.csgraph import shortest_path

    links = np.zeros((count, count))
    links[sources, targets] = 1
    steps = shortest_path(links, directed=False)
    # Shortening long distances lets chains curl, and keeps separate groups from flying apart.
    wanted = np.minimum(steps, max(steps[np.isfinite(steps)].max(), np.sqrt(count)) + 1) ** 0.75
    weights = 1 / (wanted + np.diag(np.full(count, np.inf))) ** 2
    centring = np.eye(count) - 1 / count
    places = np.linalg.eigh(-centring @ wanted**2 @ centring)[1][:, -2:] * np.sqrt(count)
    places += 0.1 * np.sin(np.arange(2 * count) ** 2).reshape(-1, 2)  # Twins start apart.
    spread = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(200):
        offsets = places[:, None] - places
        pulls = weights * wanted / np.maximum(np.linalg.norm(offsets, axis=2), 1e-9)
        places = spread @ np.einsum("ij,ijk->ik", pulls, offsets)
    return np.asarray(places)
