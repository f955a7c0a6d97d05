"""A formula and a table to arrays: read, drop incomplete rows, evaluate, then fix the levels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.layout import lay_out
from scvstats._formula.parse import Formula, Term, parse
from scvstats._formula.rows import Rows, read_labels
from scvstats._formula.suspects import (
    find_varying,
    is_saved_index,
    refuse_totals,
    row_counter_notes,
)
from scvstats._formula.table import Table
from scvstats._formula.tokens import Factor, columns_of, label_of
from scvstats._formula.variables import Variables, read_variables
from scvstats._formula.wording import listing
from scvstats.exceptions import DesignWarning, MissingDataWarning, ScvstatsError, ScvstatsWarning

MAX_COLUMNS = 50_000


@dataclass(frozen=True, eq=False)
class Design:
    """``x`` is column-major and has no intercept column. The caller gives the ``warnings``.

    ``positions`` are the table's rows that were used, and ``index`` their labels.
    """

    x: Floats
    y: Floats | None
    response: str | None
    groups: Ints | None
    strata: Ints | None
    positions: Ints
    index: pd.Index
    n_dropped: int
    blueprint: Blueprint
    warnings: list[ScvstatsWarning]
    notes: list[str]


def build_design(
    formula: str,
    data: Any,
    *,
    caller: Mapping[str, Any],
    missing: str = "drop",
    groups: Any = None,
    strata: Any = None,
    indicators: bool = False,
    max_columns: int = MAX_COLUMNS,
) -> Design:
    """``caller`` holds the variables that expressions may use besides the columns.

    With ``indicators`` a factor of three or more levels has no reference level.
    """
    table = Table(data)
    group_column, subjects = read_labels("groups", groups, table)
    layers = read_labels("strata", strata, table)[1]
    parsed = parse(formula, table, set() if group_column is None else {group_column}, max_columns)
    rows = Rows(table.n_rows, missing)
    terms, numbers, block, cautions = _read_terms(parsed, table)

    # Only what is more than a numeric column by itself is handled one variable at a time.
    lone = set(numbers)
    others = {f: None for term in terms for f in term if len(term) > 1 or f not in lone}
    factors = list(others if parsed.response is None else {parsed.response: None} | others)
    gaps = _find_gaps(table, numbers, block, factors)
    if subjects is not None:
        gaps[group_column or "groups"] = subjects.isna().to_numpy()
    variables = read_variables(factors, table, gaps, rows, caller, indicators)

    blueprint = replace(
        lay_out(terms, parsed.intercept, variables.fitted, variables.contrasts, max_columns),
        column_types=variables.column_types,
        constants=variables.constants,
    )
    if blueprint.plain != numbers or len(rows.kept) < table.n_rows:
        position = {name: j for j, name in enumerate(numbers)}
        order = np.array([position[name] for name in blueprint.plain], dtype=int)
        block = block[order[:, None], rows.kept]
    cautions += row_counter_notes(block, blueprint.plain, parsed.named)
    x = blueprint.assemble(block, dict(enumerate(variables.values)))
    y, notes = (None, []) if parsed.response is None else _response(variables)

    refuse_totals([*([] if y is None else [y]), *block[:3]])
    varying = find_varying(x.T, blueprint.names, parsed.intercept)
    if constant := _constant_names(blueprint, varying):
        cautions.append(f"Left out because they do not vary: {listing(constant, 20)}.")
    if not varying.any():
        raise ScvstatsError(
            " ".join(["The formula leaves no predictor that varies.", *cautions])
            + " Name some on the right of '~', or write '.' for all other columns."
        )
    if not varying.all():
        x, blueprint = x.T[varying].T, blueprint.keeping(varying)
    return Design(
        x=x,
        y=y,
        response=None if parsed.response is None else label_of(parsed.response),
        groups=None if subjects is None else pd.factorize(subjects.iloc[rows.kept])[0],
        strata=None if layers is None else pd.factorize(layers.iloc[rows.kept])[0] + 1,
        positions=rows.kept,
        index=table.index if len(rows.kept) == table.n_rows else table.index[rows.kept],
        n_dropped=table.n_rows - len(rows.kept),
        blueprint=blueprint,
        warnings=[*map(MissingDataWarning, rows.notes), *map(DesignWarning, cautions)],
        notes=[*notes, *rows.notes, *cautions],
    )


def _read_terms(parsed: Formula, table: Table) -> tuple[list[Term], list[str], Floats, list[str]]:
    """The terms less the debris that ``.`` brought in, and their numeric columns as one block."""
    used = {factor: None for term in parsed.terms for factor in term}
    columns = [factor for factor in used if isinstance(factor, str)]
    saved = [name for name in columns if is_saved_index(name) and name not in parsed.named]
    read = [*used] if parsed.response is None else [parsed.response, *used]
    table.require_unique([name for factor in read for name in columns_of(factor)])
    numbers = [name for name in columns if name not in saved and table.is_numeric(name)]
    block = table.numbers(numbers)

    empty = [numbers[j] for j in np.flatnonzero(np.isnan(block[:, 0])) if np.isnan(block[j]).all()]
    empty += [name for name in sorted({*columns} - {*numbers}) if table.column(name).isna().all()]
    empty = [name for name in empty if name not in parsed.named and name not in saved]

    notes = list(parsed.notes)
    if saved:
        notes.append(
            f"Left out as a saved index: {listing(saved)}. Name it in the formula to keep it."
        )
    if empty:
        notes.append(f"Left out because they are empty: {listing(empty, 20)}.")
    debris = {*saved, *empty}
    if not debris:
        return parsed.terms, numbers, block, notes
    kept = np.array([name not in debris for name in numbers], dtype=bool)
    terms = [term for term in parsed.terms if debris.isdisjoint(term)]
    return terms, [name for name in numbers if name not in debris], block[kept], notes


def _find_gaps(
    table: Table, numbers: list[str], block: Floats, factors: list[Factor]
) -> dict[str, Mask]:
    read_apart = dict.fromkeys(name for factor in factors for name in columns_of(factor))
    gaps = {name: table.column(name).isna().to_numpy() for name in read_apart}
    return gaps | {
        numbers[j]: np.isnan(block[j]) for j in np.flatnonzero(np.isnan(block.min(axis=1)))
    }


def _response(variables: Variables) -> tuple[Floats, list[str]]:
    """The first variable as one column of numbers, and a note if it had to be coded."""
    variable, values = variables.fitted[0], variables.values[0]
    name, levels = label_of(variable.source), variable.levels
    if variable.width != 1:
        raise ScvstatsError(
            f"The response {name!r} has {variable.width} columns. Fit one at a time."
        )
    if levels is not None and len(levels) > 2:
        raise ScvstatsError(
            f"The response {name!r} has the levels {listing(levels)}, but this method needs "
            "numbers, or just two levels. Score the levels, or compare one with the rest."
        )
    y = np.array(values, dtype=float).ravel()
    if not find_varying(y[None], [name])[0]:
        raise ScvstatsError(f"The response {name!r} is constant in the rows used. Choose another.")
    if levels is None:
        return y, []
    return y, [f"The response {name!r} is coded 1 for {levels[1]!r} and 0 for {levels[0]!r}."]


def _constant_names(blueprint: Blueprint, varying: Mask) -> list[str]:
    """Factors with one level, which make no column at all, and constant columns."""
    one_level = [label_of(v.source) for v in blueprint.variables if len(v.levels or ()) == 1]
    return one_level + [blueprint.names[j] for j in np.flatnonzero(~varying)]
