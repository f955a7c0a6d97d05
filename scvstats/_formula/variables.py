"""Factors and expressions on the training rows, with what must be remembered about each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.blueprint import ColumnType, Variable
from scvstats._formula.evaluate import Value, constants_of, evaluate, is_rowwise
from scvstats._formula.levels import (
    Categorised,
    Level,
    as_level,
    check_is_factor,
    find_levels,
    match_levels,
)
from scvstats._formula.needs import Needs
from scvstats._formula.patsy_bridge import as_codes, without_reference
from scvstats._formula.rows import Rows
from scvstats._formula.table import Table
from scvstats._formula.tokens import Expression, Factor, label_of
from scvstats._formula.transforms import Memory, State
from scvstats._formula.wording import listing, spelled
from scvstats.exceptions import ScvstatsError


@dataclass
class Variables:
    """``values`` has a matrix for each numeric variable and level positions for each factor."""

    fitted: list[Variable] = field(default_factory=list)
    values: list[Floats | Ints] = field(default_factory=list)
    contrasts: dict[Factor, Any] = field(default_factory=dict)
    column_types: dict[str, ColumnType] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Draft:
    value: Floats | Categorised
    states: list[State] = field(default_factory=list)
    is_rowwise: bool = True


def read_variables(
    factors: list[Factor],
    table: Table,
    gaps: dict[str, Mask],
    rows: Rows,
    caller: Mapping[str, Any],
    needs: Needs,
) -> Variables:
    """Drop the rows with ``gaps``, then those on which a transform is undefined."""
    variables = Variables()
    for factor in factors:
        if isinstance(factor, Expression):
            variables.constants |= constants_of(factor, caller, table)
            variables.column_types |= {
                name: _type_of(table.column(name)) for name in factor.columns
            }
        elif not table.is_numeric(factor) and not _are_classes(factor, factors, table, needs):
            check_is_factor(table.column(factor), factor, spelled(factor))

    # Dropping first means that center(x) and knots are those of the complete table.
    complete = rows.drop(gaps, "missing values")
    drafts = [_draft(factor, table, complete, variables) for factor in factors]
    undefined = {label_of(f): _gaps(draft.value) for f, draft in zip(factors, drafts, strict=True)}
    defined = rows.drop(undefined, "NaN made by a transform, such as the log of a negative number")

    for factor, draft in zip(factors, drafts, strict=True):
        value, levels = draft.value, None
        if isinstance(value, Categorised):
            labels = value.values[defined]
            levels = find_levels(Categorised(labels, levels=value.levels), label_of(factor))
            variables.values.append(match_levels(labels, levels, label_of(factor), "raise"))
            variables.contrasts[factor] = _contrast(factor, value, levels, needs)
        else:
            variables.values.append(value[defined])
        width = 1 if isinstance(value, Categorised) else value.shape[1]
        variables.fitted.append(Variable(factor, levels, width, draft.states, draft.is_rowwise))
    return variables


def _are_classes(name: str, factors: list[Factor], table: Table, needs: Needs) -> bool:
    """Whether a response is plainly class labels, which may well look like numbers."""
    if needs.response != "classes" or name != factors[0]:
        return False
    return all(
        isinstance(label, str) and label.isdigit() for label in table.column(name).dropna().unique()
    )


def _contrast(factor: Factor, value: Categorised, levels: list[Level], needs: Needs) -> Any:
    if needs.factors == "contrasts":
        return value.contrast
    if needs.factors == "indicators":
        return without_reference(value.contrast, levels)
    is_ordered = value.levels is not None or getattr(value.values.dtype, "ordered", False)
    if not (is_ordered or len(levels) == 1 or all(isinstance(level, bool) for level in levels)):
        name = label_of(factor)
        raise ScvstatsError(
            f"{name!r} has levels in no order, and this method needs one. Order them with "
            f"pd.Categorical(values, {listing(levels, 4).join('[]')}, ordered=True), or leave it "
            f"out with '- {spelled(name) if isinstance(factor, str) else name}'."
        )
    return as_codes(levels)


def _draft(factor: Factor, table: Table, complete: Mask | slice, variables: Variables) -> _Draft:
    if isinstance(factor, str):
        column = table.column(factor)[complete]
        if table.is_numeric(factor):
            return _Draft(column.to_numpy(dtype=float)[:, None])
        return _Draft(Categorised(column))

    columns = [
        variables.column_types[name].impose(table.column(name), name, "raise")[complete]
        for name in factor.columns
    ]
    memory = Memory()
    value: Value = evaluate(factor, columns, variables.constants, memory)
    rowwise = is_rowwise(factor, columns, variables.constants, memory.states, value)
    if isinstance(value, pd.Series):
        check_is_factor(value, factor.label, factor.label)
        value = Categorised(value)
    return _Draft(value, memory.states, rowwise)


def _type_of(column: pd.Series) -> ColumnType:
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = list(dict.fromkeys(map(as_level, column.cat.categories)))
        return ColumnType(False, categories, bool(column.cat.ordered))
    return ColumnType(column.dtype.kind in "iuf")


def _gaps(value: Floats | Categorised) -> Mask:
    if isinstance(value, Categorised):
        return np.asarray(value.values.isna())
    return np.asarray(np.isnan(value).any(axis=1))
