"""One variable's columns of the design, over its range or its levels."""

from dataclasses import replace

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.labels import column_sources, name_of
from scvstats._formula.levels import MISSING
from scvstats._formula.replay import replay
from scvstats._transforms.scores import unscored
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_POINTS = 200  # Smooth at any size of figure.


def term_curve(
    blueprint: Blueprint, term: str, moments: tuple[Floats, Floats], x: Floats | None
) -> tuple[str, pd.Index, Ints, Floats]:
    """The variable's name, its grid, the columns that it alone makes, and their values there.

    ``term`` is a term or the variable in it. One of several variables is drawn against itself.
    """
    sources = dict(enumerate(map(set, column_sources(blueprint))))
    own = [
        j
        for j, name in enumerate(blueprint.terms)
        if name.replace(" ", "") == term.replace(" ", "")
    ]
    names = sources[own[0]] if own else {term}
    columns = np.array(
        sorted(j for j in sources if sources[j] == names) if len(names) == 1 else own, dtype=int
    )
    if len(columns) == 0:
        raise ScvstatsError(
            f"term must be one of {listing(list(dict.fromkeys(blueprint.terms)))}, not {term!r}."
        )

    def extent(j: int) -> Floats:
        ends = (
            moments[0][j] + np.array([-2, 2]) * moments[1][j]
            if x is None
            else [x[:, j].min(), x[:, j].max()]
        )
        return np.linspace(ends[0], ends[1], _POINTS)

    name, grid = min(names), None
    for variable in blueprint.variables if len(names) == 1 else ():
        if variable.levels and name_of(variable) == name:
            grid = pd.Index(variable.levels, dtype=object)
    if (
        grid is None
        and len(names) == 1
        and (known := blueprint.column_types.get(name))
        and known.extent
    ):
        grid = pd.Index(np.linspace(known.extent[0], known.extent[1], _POINTS))
    if grid is not None:
        values = pd.Series([None if value == MISSING else value for value in grid])
        return (
            name,
            grid,
            columns,
            replay(replace(blueprint, offsets=(), filling=None), {name: values}, "nan", columns).x[
                :, columns
            ],
        )
    if len(columns) > 1:
        raise ScvstatsError(
            f"term {term!r} has no one axis to draw along. Name a variable, or a term of one."
        )
    values = extent(columns[0])[:, None]
    if (pairs := blueprint.two_values) is not None and not np.isnan(pairs[0, columns[0]]):
        values = pairs[:, columns]
    raw = unscored(blueprint.scores, columns[0], values[:, 0])
    return blueprint.names[columns[0]], pd.Index(raw), columns, values
