"""CSUV's uncertainty plot (Yuen & Fryzlewicz 2020)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.patches import Patch

from scvstats._arrays import Floats
from scvstats._report.style import BLUE, GREEN, PALETTE, RED, axes, name_ticks, say_instead

_SHADES = ListedColormap([str(level) for level in np.linspace(1, 0.66, 10)])
_BOX, _ALL_FITS, _VIOLIN = "#F0E442", PALETTE[5], PALETTE[3]
_ROW_POINTS = 11


def uncertainty(
    ax: Axes | None,
    slots: pd.DataFrame,
    draws: pd.DataFrame,
    total: int,
    ylabel: str,
    *,
    all_fits: bool,
    violins: bool,
) -> Axes:
    """One slot per row of ``slots``, whose kept coefficients are the columns of ``draws``."""
    count = len(slots)
    ax = axes(ax, float(np.clip(3 + 0.3 * count, 7, 14)), 5.4)
    shown = f" (first {count} of {total} variables)" if count < total else ""
    ax.set(title=f"Selection uncertainty{shown}", ylabel=ylabel)
    if slots.empty:
        return say_instead(ax, "No variable is frequent enough to show. Lower min_frequency.")

    _shade(ax, slots["frequency"])
    ax.axhline(0, color="black", linewidth=0.7, zorder=1)
    legend: dict[str, Any] = {}
    for place, (name, tau) in enumerate(slots["frequency"].items()):
        values = draws[name].to_numpy()
        if not values.any():
            continue
        if violins and np.ptp(values[values != 0]) > 0:
            legend["density, non-zero fits"] = _violin(ax, values, place)
        legend["non-zero fits (5% to 95%)"] = _box(
            ax, values[values != 0], place, 0.8 * tau, _BOX, 1
        )
        if all_fits:
            legend["all fits, zeros too"] = _box(ax, values, place, 0.8, _ALL_FITS, 0.35)
    legend |= _estimates(ax, slots) | _cuts(ax, slots, count == total)

    _label_slots(ax, slots)
    ax.set_xlim(-0.5, count - 0.5)
    # Above the Axes, since names of any length hang below; the title moves up to clear it.
    n_columns = 3 if count < 25 else 4
    ax.legend(
        legend.values(),
        legend,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=n_columns,
        frameon=False,
        fontsize=8,
    )
    ax.set_title(ax.get_title(), pad=14 + 12 * -(-len(legend) // n_columns))
    return ax


def _shade(ax: Axes, frequencies: pd.Series) -> None:
    for place, tau in enumerate(frequencies):
        shade = _SHADES(min(int(10 * tau + 1e-9), 9))
        ax.axvspan(
            place - 0.5, place + 0.5, facecolor=shade, edgecolor="white", linewidth=0.5, zorder=0
        )
    key = ScalarMappable(BoundaryNorm(np.linspace(0, 100, 11), 10), _SHADES)
    ax.figure.colorbar(key, ax=ax, label="Same-sign frequency τ (%)", pad=0.015, aspect=28)


def _box(ax: Axes, values: Floats, place: int, width: float, colour: str, alpha: float) -> Patch:
    quantiles = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
    ink = {"color": "black" if alpha == 1 else BLUE, "linewidth": 0.8, "alpha": max(alpha, 0.55)}
    fill = {"facecolor": colour, "edgecolor": ink["color"], "linewidth": 0.8, "alpha": alpha}
    drawn = ax.bxp(
        [dict(zip(("whislo", "q1", "med", "q3", "whishi"), quantiles, strict=True))],
        positions=[place],
        widths=width,
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops=fill,
        whiskerprops=ink,
        capprops=ink,
        medianprops=ink,
        zorder=3 if alpha == 1 else 2,
    )
    return drawn["boxes"][0]  # type: ignore[no-any-return]


def _violin(ax: Axes, values: Floats, place: int) -> Patch:
    used = values[values != 0]
    drawn: Any = ax.violinplot(
        used, [place], widths=0.95 * len(used) / len(values), showextrema=False
    )
    drawn["bodies"][0].set(facecolor=_VIOLIN, alpha=0.5, zorder=1.5)
    return Patch(facecolor=_VIOLIN, alpha=0.5)


def _estimates(ax: Axes, slots: pd.DataFrame) -> dict[str, Any]:
    size, marks = 6 if len(slots) <= 30 else 4.5, {}
    final, stands_in = slots["coef"].reset_index(drop=True), slots["stand_in"].to_numpy()
    filled: dict[str, Any] = {"color": RED, "ms": size, "mec": "white", "mew": 0.5, "zorder": 5}
    for label, values, marker in [
        ("final fit", final[~stands_in], "o"),
        ("final fit, below the threshold", final[stands_in], "D"),
    ]:
        if len(values):
            marks[label] = ax.plot(values, marker, **filled)[0]
    if "comparator" in slots:
        others = slots["comparator"].to_numpy()
        marks["comparator"] = ax.plot(others, "o", color=BLUE, mfc="none", ms=size + 2, zorder=5)[0]
    return marks


def _cuts(ax: Axes, slots: pd.DataFrame, is_whole: bool) -> dict[str, Any]:
    """The dashed line lies on the solid one where both selections end together."""
    return {
        label: ax.axvline(
            slots[column].sum() - 0.5, color=colour, linestyle=style, linewidth=width, zorder=4
        )
        for label, column, colour, style, width in [
            ("end of CSUV-m", "in_m", GREEN, "-", 2.5),
            ("end of CSUV-s", "in_s", PALETTE[6], "--", 1.5),
        ]
        if is_whole or not slots[column].all()
    }


def _label_slots(ax: Axes, slots: pd.DataFrame) -> None:
    """Rows of percentages between the Axes and the names, placed in points so that they fit."""
    rows = {"τ (%)": slots["frequency"]}
    if "agreement" in slots:
        rows["selectors (%)"] = slots["agreement"]
    size = 8 if len(slots) <= 30 else 6.5
    for number, (label, shares) in enumerate(rows.items()):
        drop = -4 - _ROW_POINTS * number
        style: dict[str, Any] = {"textcoords": "offset points", "va": "top", "fontsize": size}
        ax.annotate(label, (0, 0), (-4, drop), "axes fraction", ha="right", **style)
        for place, share in enumerate(shares):
            where = ax.get_xaxis_transform()
            ax.annotate(f"{100 * share:.0f}", (place, 0), (0, drop), where, ha="center", **style)
    name_ticks(ax, slots.index, most=len(slots))
    ax.tick_params(axis="x", length=0, pad=6 + _ROW_POINTS * len(rows))
