"""The figures that every regression result has, from the result to the frames that are drawn."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arguments import check_count, check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._formula.labels import column_sources, name_of
from scvstats._formula.replay import values_at
from scvstats._formula.tokens import columns_of
from scvstats._inference.effects import Effects
from scvstats._report import regression_plots
from scvstats._report.forest import Scale, Wording, forest, sign_plot
from scvstats._report.names import averaged_over, finding_labels, member_list
from scvstats._report.numbers import chance, short_pvalue
from scvstats._results.findings import FALSE_DISCOVERY_RATE
from scvstats._results.fitted import FittedResults
from scvstats._results.shown import Shown
from scvstats._results.term_curves import term_curve
from scvstats.exceptions import ScvstatsError

_ROOM = 30  # Characters of names in a label.


def findings(
    fit: FittedResults,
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
    return _forest(shown, ax, rows, words, max_rows, shown.cancels)


def effects(
    fit: FittedResults,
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
        members, centre = (
            np.flatnonzero(columns["cluster"] == number),
            fit._grouping.centres[number - 1],
        )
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
    shown: Shown, ax: Axes | None, rows: pd.DataFrame, words: Wording, max_rows: int, cancels: bool
) -> Axes:
    fit, total = shown.fit, len(rows)
    rows = rows.iloc[: check_count("max_rows", max_rows)].reset_index(drop=True)
    if len(rows) < total:
        words = words._replace(title=f"{words.title} ({len(rows)} of {total:,})")
    curves = {}
    for place in np.flatnonzero(rows["kind"] == "basis").tolist():
        rows.loc[place, ["estimate", "lower", "upper"]] = np.nan
        facts = shown.columns.iloc[int(rows["column"][place])]
        if facts["term_label"] == facts["term"] and not fit._predictor_names:  # It is no product.
            with contextlib.suppress(ScvstatsError):  # A surface has no one axis.
                _, grid, columns, x = _grid(fit, facts["term"])
                curves[place] = pd.Series(_own_curve(fit, columns, x).values, grid)
    if cancels:
        return sign_plot(ax, rows, words, fit._axis_name())
    return forest(ax, rows, curves, words, Scale(fit._axis_name(), fit._family.ratio, shown.alpha))


def effect(
    fit: FittedResults, ax: Axes | None, term: str | None = None, by: str | None = None
) -> Axes:
    """One variable's curve or levels, in each level of any factor that it interacts with."""
    if term is None:
        facts = fit._column_facts()
        sizes = facts["per_sd"].abs().groupby(facts["term"], sort=False).sum()
        is_alone = pd.Series(list(map(len, column_sources(fit.model.blueprint)))) == 1
        alone = sizes[sizes.index.isin(facts["term"][is_alone.to_numpy()])]
        term = (alone if len(alone) else sizes).idxmax()
    name, grid, columns, x = _grid(fit, str(term))
    changes = fit._changes
    reads = [
        k
        for k in changes.in_products.values()
        if columns_of(changes.blueprint.variables[k].source) == (name,)
    ]
    if reads or by is not None:
        return _effect_by(fit, ax, name, grid, (columns, x), reads, by)
    curves = pd.DataFrame(
        x @ fit._compared_slopes()[:, columns].T, grid, fit._predictor_names[1:] or ["model"]
    )
    own = None if fit._predictor_names else _own_curve(fit, columns, x).limits(0.05)
    return regression_plots.effect(ax, name, curves, own, fit._axis_name())


def _effect_by(
    fit: FittedResults,
    ax: Axes | None,
    name: str,
    grid: pd.Index,
    alone: tuple[Ints, Floats],
    in_products: list[int],
    by: str | None,
) -> Axes:
    """The own effect through all terms, from the reference level or else from the grid's middle."""
    changes, variables = fit._changes, fit.model.blueprint.variables
    partners = [other for k in in_products for other in changes.partners(k)]
    if by is None:
        by = next((name_of(variables[k]) for k in partners if changes.is_discrete(k)), None)
    groups = changes.groups_of(by, in_products)
    columns, x = alone
    rows = np.zeros((len(groups), len(grid), len(fit.model.blueprint.names)))
    for k in in_products:
        codes = (
            np.eye(len(grid))
            if variables[k].levels
            else values_at(changes.blueprint, variables[k], {name: grid})
        )
        rows += codes @ changes.averaged(k, by)[1]
    rows[:, :, columns] = x
    if grid.dtype == object:
        origin = changes.reference(changes.holders(name)[0])
    else:
        origin = (
            int(np.abs(x[:, 0]).argmin())
            if len(columns) == 1 and len(grid) > 2
            else len(grid) // 2 * (len(grid) > 2)
        )
    lines = fit._combined((rows - rows[:, [origin]]).reshape(-1, rows.shape[-1])).frame(0.05)
    lines.loc[lines["estimate"].eq(0) & np.isinf(lines["bse"]), ["lower", "upper"]] = 0
    by_class = Shown(fit, 0.05).by_class
    labels = np.transpose(
        [by_class("all rows" if each is None else str(each)) for each in groups]
    ).ravel()
    lines.index = pd.MultiIndex.from_product([labels, grid])
    averaged = [
        name_of(variables[k]) for k in dict.fromkeys(partners) if name_of(variables[k]) != by
    ]
    title = (
        f"Effect of {name}"
        + f" by {by}" * (by is not None)
        + (averaged_over(averaged) if averaged else "")
    )
    start = f"{name} = {grid[origin]:{'' if grid.dtype == object else '.3g'}}"
    return regression_plots.effect_by(
        ax, lines, grid, name, by, title, f"{fit._axis_name()} from {start}"
    )


def _grid(fit: FittedResults, term: str) -> tuple[str, pd.Index, Ints, Floats]:
    """``term_curve``, with the columns' values centred."""
    x = fit._sample.x if fit._training else None
    name, grid, columns, values = term_curve(fit.model.blueprint, term, fit._column_moments, x)
    return name, grid, columns, values - fit._column_moments[0][columns]


def _own_curve(fit: FittedResults, columns: Ints, x: Floats) -> Effects:
    """The summed effect of some columns at each row of x, which is centred."""
    each, root = fit._estimates.coefficients[0, columns + 1], fit._estimates.root
    errors = np.linalg.norm(x @ root[:, columns + 1].T, axis=1)
    if np.isinf(each.errors).any():
        errors[:] = np.nan
    df = np.nan_to_num(each.df, nan=np.inf).min()
    curve = Effects.symmetric(x @ np.nan_to_num(each.values), errors, df)
    if len(columns) == 1:  # Its stretch carries over to its multiples; several share none.
        curve = replace(curve, stretch=x @ each.stretch)
    return curve.diluted_by(each.dilution.max())


def spectrum(fit: FittedResults, ax: Axes | None, x: Any = None) -> Axes:
    """The coefficients in column order, over the mean spectrum."""
    facts = fit._column_facts().assign(mean=fit._column_moments[0])
    return regression_plots.spectrum(ax, facts, x, fit._axis_name())
