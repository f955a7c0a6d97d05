"""A regression's forest plots: from the result to the rows that are drawn."""

import contextlib

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arguments import check_count, check_fraction
from scvstats._report.forest import Scale, Wording, forest, sign_plot
from scvstats._report.names import finding_labels, member_list
from scvstats._report.numbers import chance, short_pvalue
from scvstats._results.effect_figures import own_curve_of
from scvstats._results.findings import FALSE_DISCOVERY_RATE
from scvstats._results.shown import Shown
from scvstats._results.survival import SurvivalResults
from scvstats.exceptions import ScvstatsError

_ROOM = 30  # Characters of names in a label.


def findings(
    fit: SurvivalResults,
    ax: Axes | None,
    fdr: float = FALSE_DISCOVERY_RATE,
    alpha: float = 0.05,
    max_rows: int = 25,
) -> Axes:
    """A forest plot of the findings."""
    shown = Shown(fit, alpha)
    found = fit._findings(check_fraction("fdr", fdr), shown.alpha)
    leads = np.array([columns[0] for columns in found["columns"]], dtype=int)
    rows = pd.DataFrame(
        {
            "label": finding_labels(shown.columns, found, _ROOM),
            "kind": shown.columns["kind"].to_numpy()[leads],
            "column": leads,
            "estimate": found["effect"],
            "lower": found["lower"],
            "upper": found["upper"],
            "is_confirmed": True,
            "remark": list(map(chance, found["probability"])),
        }
    )
    words = Wording("What matters", "chance of real", "There is no finding.", None)
    bends = {k: fit._bend_of(found["columns"][k]) for k in np.flatnonzero(found["bends"]).tolist()}
    return _forest(shown, ax, rows, words, max_rows, shown.cancels, bends)


def effects(
    fit: SurvivalResults,
    ax: Axes | None,
    alpha: float = 0.05,
    max_rows: int = 25,
    clusters: bool | None = None,
) -> Axes:
    """A forest plot of the own effects of what is kept, selected or confirmed.

    By default a cluster stands for its members, and of those only the confirmed are drawn too.
    """
    shown = Shown(fit, alpha)
    columns = shown.columns
    of_clusters = (
        _cluster_rows(shown)
        if clusters is not False and not fit._is_classical
        else pd.DataFrame({"cluster": []})
    )
    is_covered = columns["cluster"].isin(of_clusters["cluster"])
    is_confirmed = columns["adjusted_pvalue"] < shown.alpha
    is_wanted = (columns["selected"] & ~is_covered) | is_confirmed
    is_fixed = columns["kept"] | fit._is_classical
    fixed, others = (
        shown.own_effects(np.flatnonzero(each), per_sd=True, with_joint_tests=False)
        for each in (is_fixed, is_wanted & ~is_fixed)
    )
    fixed["adjusted_pvalue"] = fixed["pvalue"]  # They were chosen in advance.
    if len(of_clusters) or len(others):
        fixed["label"] = [f"{label} (kept)" for label in fixed["label"]]
    others = pd.concat([each for each in (of_clusters, others) if len(each)] or [others])
    order = np.lexsort((-others["estimate"].abs(), ~(others["adjusted_pvalue"] < shown.alpha)))
    rows = pd.concat([each for each in (fixed, others.iloc[order]) if len(each)] or [fixed])
    # A cluster's test is of any member, and so does not go with its component's interval.
    own = rows["adjusted_pvalue"].where(rows["column"] >= 0)
    rows = rows.assign(
        is_confirmed=rows["adjusted_pvalue"] < shown.alpha, remark=list(map(short_pvalue, own))
    )
    test = "p" if len(others) == 0 else "adjusted p"
    empty = "Nothing was selected or confirmed."
    words = Wording("Effects, with all else fixed", test, empty, f"{test} < {shown.alpha:g}")
    return _forest(shown, ax, rows, words, max_rows, cancels=False)


def _cluster_rows(shown: Shown) -> pd.DataFrame:
    """The clusters that are selected or confirmed, each pointing the way of its centre."""
    fit, columns = shown.fit, shown.columns
    table = fit._cluster_effects(shown.alpha)
    numbers = table.index.get_level_values(-1)
    is_used = numbers.isin(columns["cluster"][columns["selected"]])
    is_shown = (is_used | (table["adjusted_pvalue"] < shown.alpha)) & (table["size"] > 1)
    comparisons = np.arange(len(table)) // max(fit._n_clusters, 1)
    rows = []
    for place in np.flatnonzero(is_shown & table["estimate"].notna()):
        row, number = table.iloc[place], numbers[place]
        members = np.flatnonzero(columns["cluster"] == number)
        centre = fit._grouping.centres[number - 1]
        names = member_list(columns, np.append(centre, members[members != centre]), room=_ROOM)
        lower, upper = np.sort(row[["lower", "upper"]].to_numpy(float) * row["direction"])
        rows.append(
            {
                "label": shown.by_class(f"Cluster {number}: {names}")[comparisons[place]],
                "kind": "number",
                "column": -1,
                "cluster": number,
                "estimate": row["estimate"] * row["direction"],
                "lower": lower,
                "upper": upper,
                "adjusted_pvalue": row["adjusted_pvalue"],
            }
        )
    return pd.DataFrame(rows) if rows else pd.DataFrame({"cluster": []})


def _forest(
    shown: Shown,
    ax: Axes | None,
    rows: pd.DataFrame,
    words: Wording,
    max_rows: int,
    cancels: bool,
    bends: dict[int, pd.Series | None] | None = None,
) -> Axes:
    fit, total = shown.fit, len(rows)
    rows = rows.iloc[: check_count("max_rows", max_rows)].reset_index(drop=True)
    if len(rows) < total:
        words = words._replace(title=f"{words.title} ({len(rows)} of {total:,})")
    curves = {k: bend for k, bend in (bends or {}).items() if bend is not None and k < len(rows)}
    for place in np.flatnonzero(rows["kind"] == "basis").tolist():
        rows.loc[place, ["estimate", "lower", "upper"]] = np.nan
        facts = shown.columns.iloc[int(rows["column"][place])]
        if facts["term_label"] == facts["term"] and not fit._predictor_names:  # It is no product.
            with contextlib.suppress(ScvstatsError):  # A surface has no one axis.
                curves[place] = own_curve_of(fit, facts["term"])
    if cancels:
        return sign_plot(ax, rows, words, fit._axis_name())
    return forest(ax, rows, curves, words, Scale(fit._axis_name(), fit._family.ratio, shown.alpha))
