"""A formula and a table to arrays: read, drop incomplete rows, evaluate, then fix the levels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.layout import lay_out
from scvstats._formula.needs import Needs
from scvstats._formula.parse import Formula, Term, parse
from scvstats._formula.response import Response, check_presence, read_response
from scvstats._formula.rows import Rows, read_labels
from scvstats._formula.scored import gauss_columns, numeric_columns
from scvstats._formula.suspects import (
    find_varying,
    is_saved_index,
    refuse_totals,
    row_counter_notes,
)
from scvstats._formula.table import Table
from scvstats._formula.tokens import Factor, columns_of, label_of
from scvstats._formula.variables import read_variables
from scvstats._formula.wording import listing
from scvstats.exceptions import DesignWarning, MissingDataWarning, ScvstatsError, ScvstatsWarning

MAX_COLUMNS = 50_000  # 400 MB per thousand rows; more is seldom meant.


@dataclass(frozen=True, eq=False)
class Design:
    """``x`` is column-major and has no intercept column. The caller gives the ``warnings``.

    ``positions`` are the table's rows that were used, and ``index`` their labels. ``scored`` are
    the columns of normal scores.
    """

    formula: str
    needs: Needs
    x: Floats
    response: Response
    groups: Ints | None
    strata: Ints | None
    scored: Ints
    positions: Ints
    index: pd.Index
    n_dropped: int
    blueprint: Blueprint
    warnings: list[ScvstatsWarning]
    notes: list[str]


def build_design(
    formula: str,
    data: Any,
    needs: Needs,
    *,
    caller: Mapping[str, Any],
    missing: str = "drop",
    groups: Any = None,
    strata: Any = None,
    max_columns: int = MAX_COLUMNS,
) -> Design:
    """``caller`` holds the variables that expressions may use besides the columns."""
    table = Table(data)
    group_column, subjects = read_labels("groups", groups, table)
    layers = read_labels("strata", strata, table)[1]
    parsed = parse(formula, table, set() if group_column is None else {group_column}, max_columns)
    check_presence(parsed.response, needs)
    rows = Rows(table.n_rows, missing)
    terms, numbers, block, cautions = _read_terms(parsed, table)

    # Only what is more than a numeric column by itself is handled one variable at a time.
    lone = set(numbers)
    others = {f: None for term in terms for f in term if len(term) > 1 or f not in lone}
    factors = list(others if parsed.response is None else {parsed.response: None} | others)
    gaps = _find_gaps(table, numbers, block, factors)
    if subjects is not None:
        gaps[group_column or "groups"] = subjects.isna().to_numpy()
    variables = read_variables(factors, table, gaps, rows, caller, needs)

    intercept = parsed.intercept or needs.response != "number"  # Only a regression can do without.
    blueprint = replace(
        lay_out(terms, intercept, variables.fitted, variables.contrasts, max_columns),
        column_types=variables.column_types,
        constants=variables.constants,
    )
    if blueprint.plain != numbers or len(rows.kept) < table.n_rows:
        position = {name: j for j, name in enumerate(numbers)}
        order = np.array([position[name] for name in blueprint.plain], dtype=int)
        block = block[order[:, None], rows.kept]
    response = Response(None, np.empty((len(rows.kept), 0)))
    if parsed.response is not None:
        response = read_response(variables.fitted[0], variables.values[0], needs)
    with np.errstate(invalid="ignore", over="ignore"):  # Infinite values are dealt with below.
        cautions += row_counter_notes(block, blueprint.plain, parsed.named)
        refuse_totals([*([response.values] if needs.response == "number" else []), *block[:3]])

    x = blueprint.assemble(block, dict(enumerate(variables.values)))
    if needs.scoring is not None:
        blueprint = replace(
            blueprint, scores=needs.scoring.learn(x, numeric_columns(blueprint, needs))
        )
    x, blueprint = _without_constants(x, blueprint, needs, cautions)
    return Design(
        formula=formula,
        needs=needs,
        x=x,
        response=response,
        groups=None if subjects is None else pd.factorize(subjects.iloc[rows.kept])[0],
        strata=None if layers is None else pd.factorize(layers.iloc[rows.kept])[0] + 1,
        scored=gauss_columns(blueprint) if blueprint.scores is None else blueprint.scores.columns,
        positions=rows.kept,
        index=table.index if len(rows.kept) == table.n_rows else table.index[rows.kept],
        n_dropped=table.n_rows - len(rows.kept),
        blueprint=blueprint,
        warnings=[*map(MissingDataWarning, rows.notes), *map(DesignWarning, cautions)],
        notes=[*response.notes, *rows.notes, *cautions],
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


def _without_constants(
    x: Floats, blueprint: Blueprint, needs: Needs, cautions: list[str]
) -> tuple[Floats, Blueprint]:
    """Leave out what does not vary, and add that to ``cautions``."""
    varying = find_varying(x.T, blueprint.names, blueprint.intercept)
    constant = [blueprint.names[j] for j in np.flatnonzero(~varying)]
    if needs.keeps_constants and constant and varying.any():
        cautions.append(f"These do not vary: {listing(constant, 20)}.")
        constant, varying = [], np.ones_like(varying)
    # A factor with one level makes no column at all.
    one_level = [label_of(v.source) for v in blueprint.variables if len(v.levels or ()) == 1]
    if left_out := list(dict.fromkeys(one_level + constant)):
        cautions.append(f"Left out because they do not vary: {listing(left_out, 20)}.")
    if not varying.any():
        raise ScvstatsError(
            " ".join(["The formula leaves no predictor that varies.", *cautions])
            + " Name some on the right of '~', or write '.' for all other columns."
        )
    return (x, blueprint) if varying.all() else (x.T[varying].T, blueprint.keeping(varying))
