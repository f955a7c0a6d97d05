"""The response of new rows, read as a fit read its own."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Family
from scvstats._families.reading import FamilyChoice, Level
from scvstats._formula.blueprint import Blueprint, refuse_infinite
from scvstats._formula.levels import match_levels
from scvstats._formula.replay import replay_essential, replay_strata
from scvstats._formula.response import as_column
from scvstats._formula.table import Table
from scvstats._formula.tokens import is_call, label_of
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


class NewResponse(NamedTuple):
    """The positions of the ``rows`` that have a response, with their y, weights and offset."""

    rows: Ints
    y: Floats
    weights: Floats | None
    offset: Floats | None


def read_new_response(
    blueprint: Blueprint,
    family: Family,
    classes: list[Level] | None,
    data: Any,
    weights: Floats | None,
) -> NewResponse:
    """The response, weights and offset of the rows that can be scored.

    A stratum need not be one that the fit saw, since rows are ranked within their own.
    """
    table, variable = Table(data), blueprint.variables[0]
    name, role = label_of(variable.source), "which the response is read from"
    values = replay_essential(blueprint, 0, table, "extend", role)
    is_known = values >= 0 if variable.levels else ~np.isnan(values).any(axis=1)
    strata, offset = replay_strata(blueprint, data, "extend"), None
    is_known &= strata >= 0
    if blueprint.offsets:
        role = "which the offset is read from"
        parts = {k: replay_essential(blueprint, k, table, "nan", role) for k in blueprint.offsets}
        offset = blueprint.offset(parts)
    if is_call(variable.source, "cbind"):
        is_known &= values.any(axis=1)
    if weights is not None:
        is_known &= weights > 0
    rows = np.flatnonzero(is_known)
    if len(rows) < 2:
        raise ScvstatsError(
            f"{len(rows)} of the new rows have a value of {name!r}, and a score needs at least 2."
        )

    column = as_column(variable, 1.0 * values[rows], None if weights is None else weights[rows])
    y, levels = column.values, variable.levels or classes
    if levels:
        if variable.levels is None:
            y = 1.0 * match_levels(pd.Series(y), levels, name, "extend")
        if (n_new := int(np.sum(y >= len(levels)))) > 0:
            raise ScvstatsError(
                f"In {n_new:,} new rows {name!r} is none of the fitted classes {listing(levels)}. "
                "Spell them as in the fit, or drop those rows."
            )
    elif column.is_survival:
        column = column if blueprint.strata is None else replace(column, strata=strata[rows])
        y = family.read(column, FamilyChoice()).values
    else:
        refuse_infinite(np.isinf(y).any(), [name])
        family.read(column, FamilyChoice(family.name))  # It refuses what the family cannot take.
    return NewResponse(rows, y, column.weights, None if offset is None else offset[rows])
