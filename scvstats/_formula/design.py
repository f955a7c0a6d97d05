"""A formula and a table to arrays: read, drop incomplete rows, evaluate, then fix the levels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Response
from scvstats._families.gaussian import Gaussian
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.layout import lay_out
from scvstats._formula.needs import Needs
from scvstats._formula.observed import Observed
from scvstats._formula.outcomes import outcome_kinds
from scvstats._formula.parse import Formula, Term, parse
from scvstats._formula.response import check_presence, idle_rows, read_response
from scvstats._formula.rows import Rows, read_labels, read_weights
from scvstats._formula.scored import gauss_columns, numeric_columns
from scvstats._formula.suspects import (
    find_varying,
    find_varying_within,
    is_saved_index,
    refuse_totals,
    row_counter_notes,
)
from scvstats._formula.table import Table
from scvstats._formula.tokens import Factor, columns_of, label_of
from scvstats._formula.units import find_units, rare_reference_notes
from scvstats._formula.variables import check_columns, read_constants, read_variables
from scvstats._numerics.parallel import QUIET, Runner
from scvstats._numerics.two_values import two_values
from scvstats._sample.units import Unit
from scvstats._transforms.filling import learn_filling
from scvstats._wording import listing
from scvstats.exceptions import DesignWarning, MissingDataWarning, ScvstatsError, ScvstatsWarning

MAX_COLUMNS = 50_000  # 400 MB per thousand rows; more is seldom meant.


@dataclass(frozen=True, eq=False)
class Design:
    """``x`` is column-major and has no intercept column. The caller gives the ``warnings``.

    ``positions`` are the table's rows that were used, and ``index`` their labels. ``scored`` are
    the columns of normal scores. ``written`` is the blueprint before constants were left out, and
    ``missing`` what was decided about gaps, which ``n_filled`` rows still had. Only a regression
    has ``observed``.
    """

    formula: str
    needs: Needs
    x: Floats
    response: Response
    groups: Ints | None
    strata: Ints | None
    weights: Floats | None
    offset: Floats | None
    scored: Ints
    units: list[Unit]
    positions: Ints
    index: pd.Index
    n_dropped: int
    blueprint: Blueprint
    written: Blueprint
    missing: str
    n_filled: int
    observed: Observed | None
    warnings: list[ScvstatsWarning]
    notes: list[str]


def build_design(
    formula: str,
    data: Any,
    needs: Needs,
    *,
    caller: Mapping[str, Any],
    missing: str = "auto",
    groups: Any = None,
    strata: Any = None,
    weights: Any = None,
    max_columns: int = MAX_COLUMNS,
    runner: Runner = QUIET,
) -> Design:
    """``caller`` holds the variables that expressions may use besides the columns."""
    table = Table(data)
    group_column, subjects = read_labels("groups", groups, table)
    layers = read_labels("strata", strata, table)[1]
    weight_column, row_weights = read_weights(weights, table)
    reserved = {name for name in (group_column, weight_column) if name is not None}
    parsed = parse(formula, table, reserved, max_columns)
    check_presence(parsed, needs)
    constants = read_constants(parsed, table, caller)
    rows = Rows(
        table.n_rows, missing, partial(outcome_kinds, parsed.response, table, constants, needs)
    )
    essential = parsed.essential
    table.require_unique(
        [name for term in (essential, *parsed.terms) for f in term for name in columns_of(f)]
    )
    check_columns(formula, parsed, table, needs)
    terms, numbers, block, cautions = _read_terms(parsed, table)

    # Only what is more than a numeric column by itself is handled one variable at a time.
    lone = set(numbers)
    others = list({f: None for term in terms for f in term if len(term) > 1 or f not in lone})
    sources = [name for factor in essential + others for name in columns_of(factor)]
    refuse_totals(table, [*dict.fromkeys([*filter(table.is_numeric, sources), *numbers])])
    needed, gaps = _find_gaps(table, essential), _find_gaps(table, others)
    gaps |= (
        {name: np.isnan(values) for name, values in zip(numbers, block, strict=True)}
        if np.isnan(block.min(initial=0))
        else {}
    )
    if subjects is not None:
        needed[group_column or "groups"] = subjects.isna().to_numpy()
    if row_weights is not None:
        needed[weight_column or "weights"] = np.isnan(row_weights)
        rows.kept = rows.kept[row_weights != 0]
    if numbers and not lone & gaps.keys():
        gaps[numbers[0]] = np.zeros(table.n_rows, dtype=bool)  # So no row is wholly blank.
    rows.drop_incomplete(
        *({name: gap[rows.kept] for name, gap in each.items()} for each in (needed, gaps))
    )
    factors = list(dict.fromkeys(essential + others))
    variables = read_variables(factors, len(essential), table, rows, constants, needs)
    remarks: list[str] = []
    if idle := idle_rows(parsed, variables):
        is_idle, remarks = idle
        rows.leave_out(is_idle)
        variables = read_variables(factors, len(essential), table, rows, constants, needs)

    used_weights = None if row_weights is None else row_weights[rows.kept]
    response = Response(Gaussian(), None, np.empty((len(rows.kept), 0)))
    if parsed.response is not None:
        response, used_weights = read_response(parsed, variables, needs, used_weights)
    # Only a regression can do without an intercept, and a baseline always stands for one.
    intercept = parsed.intercept or needs.response != "family" or not response.family.has_intercept
    written = replace(
        lay_out(terms, intercept, variables.fitted, variables.contrasts, max_columns),
        column_types=variables.column_types,
        constants=variables.constants,
        offsets=[factors.index(factor) for factor in parsed.offsets],
        strata=None if parsed.strata is None else factors.index(parsed.strata),
    )
    if written.plain != numbers or len(rows.kept) < table.n_rows:
        position = {name: j for j, name in enumerate(numbers)}
        order = np.array([position[name] for name in written.plain], dtype=int)
        block = block[order[:, None], rows.kept]
    with np.errstate(invalid="ignore", over="ignore"):  # Infinite values are dealt with below.
        cautions += row_counter_notes(block, written.plain, parsed.named)

    values, blueprint = dict(enumerate(variables.values)), written
    x = blueprint.assemble(block, values)
    if needs.scoring is not None:
        blueprint = replace(
            blueprint, scores=needs.scoring.learn(x, numeric_columns(blueprint, needs))
        )
    x, blueprint = _without_constants(x, blueprint, needs, response, cautions)
    scored = gauss_columns(blueprint) if blueprint.scores is None else blueprint.scores.columns
    units = (
        find_units(blueprint, variables.values)
        if needs.response == "family" or needs.has_units
        else []
    )
    is_regression, n_filled = needs.response == "family", 0
    if is_regression:
        blueprint = replace(blueprint, two_values=two_values(x.T))
    if rows.missing == "impute":
        n_filled = int(np.sum(sum(gap[rows.kept] for gap in gaps.values()) > 0))
        rows.note_filled(gaps, needs.one_by_one)
        blueprint = blueprint if needs.one_by_one else _filled(x, blueprint, values, runner)
    if blueprint.offsets:
        offset = blueprint.offset(values)
        response.family.check_offset(offset, " + ".join(map(label_of, parsed.offsets)))
        origin = response.family.offset_origin(offset, used_weights)
        blueprint = replace(blueprint, offset_origin=origin)
    remarks += rare_reference_notes(blueprint, variables.values) if is_regression else []
    return Design(
        formula=formula,
        needs=needs,
        x=x,
        response=response,
        groups=None if subjects is None else pd.factorize(subjects.iloc[rows.kept])[0],
        strata=None if layers is None else pd.factorize(layers.iloc[rows.kept])[0] + 1,
        weights=used_weights,
        offset=blueprint.offset(values) if blueprint.offsets else None,
        scored=scored,
        units=units,
        positions=rows.kept,
        index=table.index if len(rows.kept) == table.n_rows else table.index[rows.kept],
        n_dropped=table.n_rows - len(rows.kept),
        blueprint=blueprint,
        written=written,
        missing=rows.missing,
        n_filled=n_filled,
        observed=Observed.of(blueprint, values, table, rows.kept) if is_regression else None,
        warnings=[*map(MissingDataWarning, rows.notes), *map(DesignWarning, cautions)],
        notes=[*response.notes, *rows.notes, *cautions, *remarks],
    )


def _read_terms(parsed: Formula, table: Table) -> tuple[list[Term], list[str], Floats, list[str]]:
    """The terms less the debris that ``.`` brought in, and their numeric columns as one block."""
    used = {factor: None for term in parsed.terms for factor in term}
    columns = [factor for factor in used if isinstance(factor, str)]
    saved = [name for name in columns if is_saved_index(name) and name not in parsed.named]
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


def _find_gaps(table: Table, factors: list[Factor]) -> dict[str, Mask]:
    return {name: table.column(name).isna().to_numpy() for f in factors for name in columns_of(f)}


def _filled(
    x: Floats, blueprint: Blueprint, values: Mapping[int, Floats | Ints], runner: Runner
) -> Blueprint:
    """Fill x in place. Columns that depend on a factor's coding are no one's neighbours."""
    coded = [
        block.positions
        for block in blueprint.blocks
        if any(c is not None and (c.shape[1] > 1 or len(block.term) > 1) for c in block.contrasts)
    ]
    pool = np.setdiff1d(np.arange(x.shape[1]), np.concatenate([[], *coded]))
    blueprint = replace(blueprint, filling=learn_filling(x, pool, runner))
    blueprint.multiply_filled(x, values)
    return blueprint


def _without_constants(
    x: Floats, blueprint: Blueprint, needs: Needs, response: Response, cautions: list[str]
) -> tuple[Floats, Blueprint]:
    """Leave out what does not vary, and add that to ``cautions``."""
    varying = find_varying(x.T, blueprint.names, blueprint.intercept)
    constant = [blueprint.names[j] for j in np.flatnonzero(~varying)]
    if needs.one_by_one and constant and varying.any():
        cautions.append(f"These do not vary: {listing(constant, 20)}.")
        constant, varying = [], np.ones_like(varying)
    # A factor with one level makes no column at all.
    one_level = [label_of(v.source) for v in blueprint.variables if len(v.levels or ()) == 1]
    if left_out := list(dict.fromkeys(one_level + constant)):
        cautions.append(f"Left out because they do not vary: {listing(left_out, 20)}.")
    if (strata := response.family.strata(response.values)) is not None:
        within = find_varying_within(x.T, strata)
        if absorbed := [blueprint.names[j] for j in np.flatnonzero(varying & ~within)]:
            cautions.append(
                "Left out because they are the same for all who are at risk together, as in one "
                f"stratum: {listing(absorbed, 20)}."
            )
        varying &= within
    if not varying.any():
        raise ScvstatsError(
            " ".join(["The formula leaves no predictor that varies.", *cautions])
            + " Name some on the right of '~', or write '.' for all other columns."
        )
    return (x, blueprint) if varying.all() else (x.T[varying].T, blueprint.keeping(varying))
