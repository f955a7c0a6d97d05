"""What all plots share."""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from scvstats._report.escape import distinct_for_plot

# Okabe & Ito's colours, then some of Paul Tol's: they stay apart for colour-blind readers.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#000000"),
)
BLUE, RED, GREEN = PALETTE[:3]
GREY = "#9A9A9A"

_MOST_VECTOR_POINTS = 5_000  # More would make a PDF slow to open.
_LINE = 0.042  # Of the Axes: room for a line of small text.


def axes(ax: Axes | None, width: float = 7, height: float = 4.2) -> Axes:
    """The caller's Axes, or those of a new figure."""
    if ax is None:
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def colours_of(keys: Iterable[int]) -> dict[int, str]:
    """A colour for each of the first few distinct keys; the others are meant to be grey."""
    return dict(zip(dict.fromkeys(keys), PALETTE, strict=False))


def name_ticks(
    ax: Axes, names: Iterable[str], positions: Iterable[float] | None = None, most: int = 60
) -> None:
    """Users' names along the x axis, unless there are too many to read."""
    labels = distinct_for_plot(list(names))
    if len(labels) > most:
        ax.set_xticks([])
        return
    upright = sum(map(len, labels)) + 2 * len(labels) > 70
    ax.set_xticks(
        list(range(len(labels)) if positions is None else positions),
        labels,
        rotation=90 if upright else 0,
        fontsize=9 if len(labels) <= 30 else 7,
    )


def scatter(ax: Axes, x: Any, y: Any, colour: str, label: str | None = None) -> None:
    """Points that are smaller and fainter the more there are."""
    crowding = np.clip(len(x) / 300, 1, 30) ** -0.4
    is_many = len(x) > _MOST_VECTOR_POINTS
    ax.scatter(
        x, y, 20 * crowding, colour, alpha=0.8 * crowding, lw=0, label=label, rasterized=is_many
    )


def name_points(ax: Axes, x: Any, y: Any, names: list[str]) -> None:
    """Users' names beside some points. They lean to the middle, and further if they meet."""
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    middle, line = (bottom + top) / 2, _LINE * (top - bottom)
    reached: dict[tuple[bool, bool], float] = {}  # In each quarter, the last name's distance.
    points = zip(x, y, distinct_for_plot(names), strict=True)
    # The highest and the lowest are equally far out, and rounding must not choose between them.
    for across, up, name in sorted(points, key=lambda at: -round(abs(at[1] - middle) / line, 6)):
        quarter = is_right, is_high = bool(across > (left + right) / 2), bool(up > middle)
        reached[quarter] = min(abs(up - middle), reached.get(quarter, np.inf) - line)
        height = middle + reached[quarter] * (1 if is_high else -1)
        ax.annotate(
            name,
            (across, up),
            (across + _LINE * (right - left) * (-1 if is_right else 1), height),
            ha="right" if is_right else "left",
            va="center",
            fontsize=8,
            arrowprops={
                "arrowstyle": "-",
                "color": GREY,
                "linewidth": 0.5,
                "relpos": (is_right, 0.5),
            },
        )


def side_legend(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[str], title: str | None = None
) -> None:
    """A legend to the right of the Axes, where it hides nothing."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    ax.legend(handles, labels, title=title, frameon=False, ncols=len(labels) // 16 + 1, **place)


def count_along_top(ax: Axes, counts: pd.Series, label: str) -> None:
    """A second x axis with some of ``counts``, whose index holds their places."""
    shown = counts.iloc[np.unique(np.linspace(0, len(counts) - 1, 9).astype(int))]
    top = ax.secondary_xaxis("top")
    top.set_xticks(shown.index, [f"{count:,}" for count in shown], fontsize=8)
    top.set_xticks([], minor=True)
    top.set_xlabel(label)


def among(shown: int, total: int, criterion: str) -> str:
    """The end of the title of a plot that leaves variables out."""
    return f" ({shown} of {total:,} variables, by {criterion})" if shown < total else ""


def say_instead(ax: Axes, message: str) -> Axes:
    """Explain an empty plot."""
    ax.text(0.5, 0.5, message, ha="center", va="center", transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax
