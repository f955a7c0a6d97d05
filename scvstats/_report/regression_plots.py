"""The plots that every regression has."""

import itertools
import re
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from scvstats._arguments import as_floats, check_count
from scvstats._arrays import Floats
from scvstats._report.escape import distinct_for_plot, for_plot
from scvstats._report.style import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    axes,
    name_ticks,
    say_instead,
    side_legend,
)
from scvstats._report.tables import abbreviated, as_ranges
from scvstats.exceptions import ScvstatsError

_WIDEST = 4  # Times the largest estimate. Longer intervals run off the plot, or would flatten it.


def forest(
    ax: Axes | None,
    effects: pd.DataFrame,
    clusters: pd.DataFrame,
    facts: pd.DataFrame,
    spreads: Floats,
    scale: str,
    ratio: str | None,
    alpha: float,
    max_rows: int,
    with_clusters: bool | None,
) -> Axes:
    """Effects per SD of what is kept, selected or confirmed.

    By default a cluster stands for its members, and of those only the confirmed are drawn too.
    """
    sizes = facts["cluster"].value_counts()
    rows: list[tuple[Any, ...]] = []
    for key, row in clusters.iterrows() if with_clusters is not False else ():
        number = np.atleast_1d(np.array(key, dtype=object))[-1]
        if row["size"] == 1 or np.isnan(row["estimate"]):
            continue
        members = np.flatnonzero(facts["cluster"] == number)
        if row["adjusted_pvalue"] < alpha or facts["selected"].iloc[members].any():
            names = abbreviated(as_ranges(facts.index[members], list(members)), 18)
            way = "up" if row["direction"] > 0 else "down"
            label = f"LV{number} ({for_plot(names)}; {for_plot(row['centre'], 16)} {way})"
            rows.append(
                (key, label, number, *row[["adjusted_pvalue", "estimate", "lower", "upper"]])
            )
    covered = {row[2] for row in rows}
    own = effects.join(facts.assign(spread=spreads), on=effects.index.get_level_values(-1)).dropna(
        subset=["spread", "estimate"]
    )
    is_level = own["term"] != own.index.get_level_values(-1)
    wanted = own["kept"].astype(bool) | (
        own["selected"].astype(bool)
        & ~own["cluster"].isin(covered)
        & (not with_clusters or ~own["cluster"].map(sizes).gt(1))
    )
    for key, row in own[wanted | (own["adjusted_pvalue"] < alpha)].iterrows():
        name, unit = (
            key[-1] if isinstance(key, tuple) else key,
            1 if is_level[key] else row["spread"],
        )
        rows.append(
            (
                key,
                for_plot(name),
                0,
                row["adjusted_pvalue"],
                *row[["estimate", "lower", "upper"]] * unit,
            )
        )

    total = len(rows)
    rows.sort(key=lambda row: (row[3] >= alpha, -abs(row[4])))
    del rows[check_count("max_rows", max_rows) :]
    ax = axes(ax, 8, max(1.8 + 0.27 * len(rows), 3))
    ax.set_title(
        "Effects, with all else fixed"
        + (f" ({len(rows)} of {total:,})" if len(rows) < total else "")
    )
    if not rows:
        return say_instead(ax, "Nothing was selected or confirmed.")
    pvalues, estimates, lower, upper = np.array([row[3:] for row in rows], dtype=float).T
    reach = _WIDEST * np.abs(estimates).max() + 1e-9
    ends = np.array([min(lower.min(), 0), max(upper.max(), 0)]).clip(-reach, reach)
    ends += np.array([-0.05, 0.05]) * np.ptp(ends)
    shown: Any = (lambda values: np.exp(np.clip(values, -200, 200))) if ratio else np.asarray
    places, handles = np.arange(len(rows)), {}
    for part, colour, label in [
        (pvalues < alpha, BLUE, f"adjusted p < {alpha:g}"),
        (~(pvalues < alpha), GREY, "not confirmed"),
    ]:
        if part.any():
            ax.hlines(
                places[part],
                shown(lower[part].clip(*ends)),
                shown(upper[part].clip(*ends)),
                color=colour,
            )
            handles[label] = ax.plot(shown(estimates[part]), places[part], "o", color=colour)[0]
    ax.axvline(shown(0), color="black", linewidth=0.7)
    if ratio:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(ends) < 7 else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter("{x:g}" if np.ptp(ends) < 1.5 else "")
    ax.set_yticks(
        places,
        [
            row[1] + (f": {for_plot(str(row[0][0]))}" if isinstance(row[0], tuple) else "")
            for row in rows
        ],
        fontsize=9,
    )
    what = ratio.capitalize() if ratio else f"Change in {for_plot(scale)}"
    per = "per SD (per unit for a level or basis)" if is_level[wanted].any() else "per SD"
    ax.set(
        xlabel=f"{what} {per}, with {100 * (1 - alpha):g}% interval",
        xlim=shown(ends),
        ylim=(len(rows) - 0.4, -0.6),
    )
    side_legend(ax, list(handles.values()), list(handles))
    return ax


def effect(
    ax: Axes | None,
    name: str,
    curves: pd.DataFrame,
    own: tuple[Floats, Floats] | None,
    scale: str,
) -> Axes:
    """The model's curves, and a band between the limits of the variable's ``own`` effect."""
    ax, is_factor = axes(ax), curves.index.dtype == object
    places = np.arange(len(curves)) if is_factor else curves.index.to_numpy()
    # Beyond the palette, a colour comes again with another line or marker.
    marks = ["o", "s", "D", "^"] if is_factor else ["-", "--", ":", "-."]
    styles = itertools.cycle(itertools.product(marks, PALETTE))
    labels = distinct_for_plot(list(map(str, curves)))
    handles: list[Any] = [
        ax.plot(places, curves[each].to_numpy(), mark, color=colour, zorder=3)[0]
        for each, (mark, colour) in zip(curves, styles, strict=False)
    ]
    if own is not None and not np.isnan(own[1]).all():
        lower, upper = own
        draw: Any = ax.vlines if is_factor else ax.fill_between
        handles.append(draw(places, lower, upper, color=GREY, alpha=0.45, linewidth=5 * is_factor))
        labels.append("own effect,\n95% interval")
    if is_factor:
        name_ticks(ax, map(str, curves.index))
        ax.set_xlim(-0.5, len(places) - 0.5)
    ax.axhline(0, color="black", linewidth=0.6)
    side_legend(ax, handles, labels)
    ax.set(
        title=f"Effect of {for_plot(name)}",
        xlabel=for_plot(name),
        ylabel=f"Change in {for_plot(scale)} from the average row",
    )
    return ax


def spectrum(ax: Axes | None, facts: pd.DataFrame, x: Any, scale: str) -> Axes:
    """Coefficients in column order, over the mean spectrum and the selected bands."""
    facts, places = _channels(facts, x)
    ax, order = axes(ax, 8.5, 4.2), places.argsort()
    facts, places = facts.iloc[order], places[order]
    middles = (places[1:] + places[:-1]) / 2 if len(places) > 1 else places + 0.5
    edges = np.concatenate(
        [
            [2 * places[0] - middles[0]],
            middles[: len(places) - 1],
            [2 * places[-1] - middles[-1] + (len(places) == 1)],
        ]
    )
    bands = np.where(facts["selected"], facts["cluster"], 0)
    starts = np.flatnonzero(np.diff(bands, prepend=-1, append=-1))
    for first, end in itertools.pairwise(starts):
        if bands[first]:
            ax.axvspan(edges[first], edges[end], facecolor=BLUE, edgecolor="white", alpha=0.13)
    ax.axhline(0, color="black", linewidth=0.6)
    steps = ax.stairs(facts["per_sd"].to_numpy(), edges, color=BLUE, fill=True, baseline=0)
    # On the same Axes, so that the caller gets all of the plot; the right-hand axis has its scale.
    low, high = min(facts["per_sd"].min(), 0), max(facts["per_sd"].max(), 0)
    (low, high), least = (low, high) if high > low else (-1, 1), facts["mean"].min()
    slope = (high - low) / (np.ptp(facts["mean"].to_numpy()) or 1)
    line = ax.plot(
        places, low + slope * (facts["mean"].to_numpy() - least), color=RED, linewidth=1.3
    )[0]
    scales: Any = lambda y: least + (y - low) / slope, lambda y: low + slope * (y - least)
    ax.secondary_yaxis("right", scales).set_ylabel("Mean", color=RED)
    keys = [steps, Patch(color=BLUE, alpha=0.13), line]
    ax.legend(
        keys,
        ["coefficient", "selected band", "mean spectrum"],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.14),
        ncols=3,
        frameon=False,
    )
    label = getattr(x, "name", None) or ("Channel" if x is None else "")
    ax.set(
        title="Coefficients along the spectrum",
        xlabel=for_plot(str(label)),
        ylabel=f"Change in {for_plot(scale)} per SD",
        xlim=edges[[0, -1]],
    )
    return ax


def _channels(facts: pd.DataFrame, x: Any) -> tuple[pd.DataFrame, Floats]:
    """The spectrum is the largest set of columns that are named alike but for a number."""
    numbered = facts.index.to_series().str.extract(re.compile(r"^(\D*)(\d+\.?\d*)(\D*)$")).dropna()
    kinds = numbered[0] + "#" + numbered[2]
    numbers = numbered[1][kinds == kinds.mode().min()].astype(float)
    is_named = len(numbers) > len(facts) / 2 and numbers.is_unique
    channels = facts.loc[numbers.index] if is_named else facts
    if x is None:
        return channels, numbers.to_numpy() if is_named else np.arange(1.0, len(facts) + 1)
    places = as_floats(x)
    for each in (channels, facts, facts[~facts["kept"]]):
        if places.shape == (len(each),) and np.isfinite(places).all():
            return each, places
    raise ScvstatsError(
        f"x must have a number for each of the {len(channels)} channels, not {x!r:.60}."
    )
