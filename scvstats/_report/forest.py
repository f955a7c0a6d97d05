"""Forest plots: a row for each effect, with its interval drawn and its numbers printed.

The rows have a ``label``, a ``kind``, an ``estimate`` with its ``lower`` and ``upper`` limits,
whether it ``is_confirmed``, and a ``remark`` to print beside it.
"""

import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from scvstats._arrays import Floats
from scvstats._report.escape import for_plot, visible
from scvstats._report.names import per_what
from scvstats._report.numbers import effect_and_interval, significant
from scvstats._report.style import BLUE, GREY, RED, axes, say_instead

_WIDEST = 2.5  # Times the usual reach. Longer intervals end in an arrow, or would flatten the rest.
_LARGEST_LOG = 200  # Its exponential can still be drawn.
_LABEL_WIDTH = 36


class Wording(NamedTuple):
    """The title, the heading of the remarks, what to say of no rows, and what blue stands for."""

    title: str
    remarks: str
    empty: str
    confirmed: str | None


class Scale(NamedTuple):
    """The linear predictor's name, that of any ratio to show instead, and the intervals' level."""

    predictor: str
    ratio: str | None
    alpha: float


def forest(
    ax: Axes | None,
    rows: pd.DataFrame,
    curves: Mapping[int, pd.Series],
    words: Wording,
    scale: Scale,
) -> Axes:
    """A row without an estimate is a curve, and is sketched if ``curves`` has its place."""
    ax = _frame(ax, rows, words)
    if rows.empty:
        return say_instead(ax, words.empty)
    estimates, lower, upper = rows[["estimate", "lower", "upper"]].to_numpy(float).T
    ends = _ends(estimates, lower, upper)
    shown = partial(_on_axis, as_ratio=scale.ratio is not None)
    is_blue = rows["is_confirmed"].to_numpy(bool) & ((lower > 0) | (upper < 0))
    for place in np.flatnonzero(~np.isnan(estimates)).tolist():
        colour, limits = BLUE if is_blue[place] else GREY, np.array([lower[place], upper[place]])
        drawn = limits.clip(*ends)
        ax.hlines(place, *shown(drawn), color=colour)
        ax.plot(shown(estimates[place]), place, "o", color=colour)
        for limit, end, arrow in zip(limits, drawn, "<>", strict=True):
            if limit != end:
                ax.plot(shown(end), place, arrow, color=colour, clip_on=False)
    ax.axvline(shown(0), color="black", linewidth=0.7)
    if scale.ratio:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(ends) < 5 else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("{x:g}" if np.ptp(ends) < 1.2 else "")
    for place, curve in curves.items():
        _sketch(ax, place, curve)

    what = scale.ratio.capitalize() if scale.ratio else f"Change in {for_plot(scale.predictor)}"
    ax.set(xlabel=f"{what} {per_what(rows['kind'])}", xlim=shown(ends))
    texts = [
        effect_and_interval(*each, scale.ratio is not None)
        for each in zip(estimates, lower, upper, strict=True)
    ]
    numbers = [
        f"{effect} ({interval})" if interval else effect or "a curve" for effect, interval in texts
    ]
    _print_beside(
        ax,
        {
            f"with {100 * (1 - scale.alpha):g}% interval": numbers,
            words.remarks: list(rows["remark"]),
        },
    )
    if words.confirmed and is_blue.any() and not is_blue[~np.isnan(estimates)].all():
        _explain_colours(ax, words.confirmed)
    return ax


def sign_plot(ax: Axes | None, rows: pd.DataFrame, words: Wording, predictor: str) -> Axes:
    """For effects that are huge and cancel, whose sizes would mislead."""
    ax = _frame(ax, rows, words)
    if rows.empty:
        return say_instead(ax, words.empty)
    signs = 1 * (rows["lower"] > 0) - 1 * (rows["upper"] < 0)
    for sign, marker, colour in [(-1, "<", RED), (0, "o", GREY), (1, ">", BLUE)]:
        places = np.flatnonzero(signs == sign)
        ax.plot(np.full(len(places), sign), places, marker, color=colour, markersize=9)
    ax.axvline(0, color="black", linewidth=0.7)
    ax.set_xticks([-1, 1], [f"lowers {for_plot(predictor)}", f"raises {for_plot(predictor)}"])
    ax.set(xlim=(-1.8, 1.8), xlabel="No sizes: the effects are huge and cancel")
    _print_beside(ax, {words.remarks: list(rows["remark"])})
    return ax


def _on_axis(values: Any, as_ratio: bool) -> Any:
    return np.exp(np.clip(values, -_LARGEST_LOG, _LARGEST_LOG)) if as_ratio else values


def _explain_colours(ax: Axes, confirmed: str) -> None:
    keys = [Line2D([], [], color=colour, marker="o") for colour in (BLUE, GREY)]
    labels = [f"{confirmed}, and clear of no effect", "not so"]
    below: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "borderaxespad": 3.6,
    }
    ax.legend(keys, labels, ncols=2, frameon=False, fontsize=9, **below)


def _frame(ax: Axes | None, rows: pd.DataFrame, words: Wording) -> Axes:
    """The Axes with a title, and with the rows' labels wrapped."""
    lines = [
        textwrap.wrap(visible(label), _LABEL_WIDTH, break_on_hyphens=False)
        for label in rows["label"]
    ]
    each_row = 0.14 + 0.15 * min(max(map(len, lines), default=1), 4)
    ax = axes(ax, 9, max(1.5 + each_row * len(rows), 2.6))
    ax.set_title(words.title, loc="center", pad=8)
    labels = ["\n".join(for_plot(line, _LABEL_WIDTH) for line in each) for each in lines]
    ax.set_yticks(range(len(rows)), labels, fontsize=9)
    ax.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    return ax


def _ends(estimates: Floats, lower: Floats, upper: Floats) -> Floats:
    """The ends of the axis. They hold 0, every estimate, and all but vast intervals."""
    known = ~np.isnan(estimates)
    if not known.any():
        return np.array([-1.0, 1.0])
    reaches = np.maximum(np.abs(lower), np.abs(upper))[known]
    usual = np.quantile(reaches, 0.5, method="lower")
    reach = max(
        _WIDEST * usual if np.isfinite(usual) else 0, 1.5 * np.abs(estimates[known]).max(), 1e-9
    )
    ends = np.array([min(lower[known].min(), 0), max(upper[known].max(), 0)]).clip(-reach, reach)
    return np.asarray(ends + np.array([-0.05, 0.05]) * max(np.ptp(ends), 1e-9))


def _sketch(ax: Axes, place: int, curve: pd.Series) -> None:
    """A curve's shape, from its variable's least value to its greatest, in its row's own box."""
    box = ax.inset_axes((0.25, place - 0.42, 0.5, 0.84), transform=ax.get_yaxis_transform())
    box.plot(curve.index, curve.to_numpy(), color="black", linewidth=1.2)
    box.set(xticks=[], yticks=[], facecolor="#F4F4F4")
    box.spines[:].set_visible(False)
    for side, end, align in [(-0.02, curve.index[0], "right"), (1.02, curve.index[-1], "left")]:
        box.text(
            side,
            0.5,
            significant(end, 2),
            transform=box.transAxes,
            ha=align,
            va="center",
            fontsize=7,
        )


def _print_beside(ax: Axes, columns: Mapping[str, list[str]]) -> None:
    """Columns of text to the right of the Axes, each under its heading."""
    points = 10.0
    for heading, texts in columns.items():
        style: dict[str, Any] = {
            "textcoords": "offset points",
            "fontsize": 9,
            "annotation_clip": False,
        }
        ax.annotate(
            heading, (1, 1), (points, 4), xycoords="axes fraction", color="#555555", **style
        )
        for place, text in enumerate(texts):
            ax.annotate(
                text,
                (1, place),
                (points, 0),
                xycoords=ax.get_yaxis_transform(),
                va="center",
                **style,
            )
        points += 12 + 5.2 * max(map(len, [heading, *texts]))
