"""A regression's figures along one variable or a spectrum: the frames that are drawn."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arrays import Floats, Ints
from scvstats._formula.labels import name_of
from scvstats._formula.replay import values_at
from scvstats._formula.tokens import columns_of
from scvstats._inference.effects import Effects
from scvstats._report import regression_plots
from scvstats._report.names import averaged_over
from scvstats._results.shown import Shown
from scvstats._results.survival import SurvivalResults
from scvstats._results.term_curves import term_curve


class _Grid(NamedTuple):
    """A variable's name and grid, the columns that it alone makes, and their centred values."""

    name: str
    grid: pd.Index
    columns: Ints
    x: Floats


def effect(
    fit: SurvivalResults, ax: Axes | None, term: str | None = None, by: str | None = None
) -> Axes:
    """One variable's curve or levels, in each level of any factor that it interacts with."""
    if term is None:
        facts = fit._column_facts()
        sizes = facts["per_sd"].abs().groupby(facts["term"], sort=False).sum()
        is_alone = pd.Series(list(map(len, fit._sources))) == 1
        mains = sizes[sizes.index.isin(facts["term"][is_alone.to_numpy()])]
        term = (mains if len(mains) else sizes).idxmax()
    name, grid, columns, x = alone = _grid(fit, str(term))
    changes = fit._changes
    reads = [
        k
        for k in changes.in_products.values()
        if columns_of(changes.blueprint.variables[k].source) == (name,)
    ]
    if reads or by is not None:
        return _effect_by(fit, ax, alone, reads, by)
    curves = pd.DataFrame(
        x @ fit._compared_slopes()[:, columns].T, grid, fit._predictor_names[1:] or ["model"]
    )
    if fit._predictor.curves:
        rows = np.tile(fit._column_moments[0], (len(x) + 1, 1))
        rows[1:, columns] += x
        (eta,) = fit._predictor.predict(rows)
        curves["model"] = eta[1:] - eta[0]
    own = None if fit._predictor_names else _own_curve(fit, columns, x).limits(0.05)
    return regression_plots.effect(ax, name, curves, own, fit._axis_name())


def own_curve_of(fit: SurvivalResults, term: str) -> pd.Series:
    """A term's own effect along its variable."""
    _, grid, columns, x = _grid(fit, term)
    return pd.Series(_own_curve(fit, columns, x).values, grid)


def _effect_by(
    fit: SurvivalResults, ax: Axes | None, alone: _Grid, in_products: list[int], by: str | None
) -> Axes:
    """The own effect through all terms, from a reference level or from near the average row."""
    changes, variables = fit._changes, fit.model.blueprint.variables
    name, grid = alone.name, alone.grid
    partners = {name_of(variables[j]): j for k in in_products for j in changes.partners(k)}
    if by is None:
        by = next((other for other, k in partners.items() if changes.is_discrete(k)), None)
    groups = changes.groups_of(by, in_products)

    rows = np.zeros((len(groups), len(grid), len(fit.model.blueprint.names)))
    for k in in_products:
        codes: Floats = np.eye(len(grid))
        if variables[k].levels is None:
            codes = values_at(changes.blueprint, variables[k], {name: grid})
        rows += codes @ changes.averaged(k, by)[1]
    rows[:, :, alone.columns] = alone.x
    if grid.dtype == object:
        origin = changes.reference(changes.holders(name)[0])
        start = str(grid[origin])
    else:
        origin = 0 if len(grid) == 2 else int(np.linalg.norm(alone.x, axis=1).argmin())
        start = f"{grid[origin]:.3g}"

    lines = fit._combined((rows - rows[:, [origin]]).reshape(-1, rows.shape[-1])).frame(0.05)
    lines.iloc[origin :: len(grid)] = 0.0
    by_class = Shown(fit, 0.05).by_class
    labels = np.transpose([by_class("all rows" if each is None else str(each)) for each in groups])
    lines.index = pd.MultiIndex.from_product([labels.ravel(), grid])
    title = f"Effect of {name}" if by is None else f"Effect of {name} by {by}"
    if others := [other for other in partners if other != by]:
        title += averaged_over(others)
    scale = f"{fit._axis_name()} from {name} = {start}"
    return regression_plots.effect_by(ax, lines, grid, name, by, title, scale)


def _grid(fit: SurvivalResults, term: str) -> _Grid:
    x = fit._sample.x if fit._training else None
    name, grid, columns, values = term_curve(fit.model.blueprint, term, fit._column_moments, x)
    return _Grid(name, grid, columns, values - fit._column_moments[0][columns])


def _own_curve(fit: SurvivalResults, columns: Ints, x: Floats) -> Effects:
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


def spectrum(fit: SurvivalResults, ax: Axes | None, x: Any = None) -> Axes:
    """The coefficients in column order, over the mean spectrum."""
    facts = fit._column_facts().assign(mean=fit._column_moments[0])
    return regression_plots.spectrum(ax, facts, x, fit._axis_name())
