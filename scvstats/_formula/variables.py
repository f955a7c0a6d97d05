"""Factors and expressions on the training rows, with what must be remembered about each."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.reading import Level
from scvstats._families.registry import family_named
from scvstats._formula.blueprint import ColumnType, Variable
from scvstats._formula.evaluate import Value, constants_of, evaluate, is_rowwise
from scvstats._formula.levels import (
    MISSING,
    Categorised,
    as_level,
    check_is_factor,
    find_levels,
    match_levels,
)
from scvstats._formula.needs import Needs
from scvstats._formula.parse import Formula
from scvstats._formula.patsy_bridge import as_codes, without_reference
from scvstats._formula.rows import Rows
from scvstats._formula.suspects import is_saved_index, refuse_rows_of_text
from scvstats._formula.table import Table
from scvstats._formula.tokens import Expression, Factor, is_call, label_of, without_columns
from scvstats._formula.transforms import Memory, State
from scvstats._numerics.rounding import rounded_ends
from scvstats._wording import listing, spelled
from scvstats.exceptions import ScvstatsError

_MOST_COMPLAINTS = 20  # A screenful; the formula at the end covers the rest.
_MOST_LEFT_OUT = 100  # So many bad columns have one cause, and leaving them out is no remedy.


@dataclass
class Variables:
    """``values`` has a matrix for each numeric variable and level positions for each factor.

    ``orders`` has each factor's ``Categorised.order``.
    """

    fitted: list[Variable] = field(default_factory=list)
    values: list[Floats | Ints] = field(default_factory=list)
    contrasts: dict[Factor, Any] = field(default_factory=dict)
    orders: dict[Factor, list[Level] | None] = field(default_factory=dict)
    column_types: dict[str, ColumnType] = field(default_factory=dict)
    constants: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class _Draft:
    value: Floats | Categorised
    undefined: Mask
    states: list[State] = field(default_factory=list)
    is_rowwise: bool = True


def read_constants(parsed: Formula, table: Table, caller: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's variables that the formula uses. Any other unknown name is refused."""
    constants: dict[str, Any] = {}
    for factor in dict.fromkeys([*parsed.essential, *chain(*parsed.terms)]):
        if isinstance(factor, Expression):
            constants |= constants_of(factor, caller, table)
    return constants


def read_alone(factor: Factor, table: Table, constants: dict[str, Any]) -> pd.Series:
    """The first column of one variable on all the rows, missing where it has no value."""
    variables = Variables(column_types=_column_types([factor], table), constants=constants)
    value = _draft(factor, table, np.arange(table.n_rows), variables).value
    return value.values if isinstance(value, Categorised) else pd.Series(value[:, 0])


def read_variables(
    factors: list[Factor],
    n_essential: int,
    table: Table,
    rows: Rows,
    constants: dict[str, Any],
    needs: Needs,
) -> Variables:
    """Evaluate on the rows in use, and drop those on which a transform is undefined.

    The first ``n_essential`` factors are the response, offsets and strata.
    """
    variables = Variables(column_types=_column_types(factors, table), constants=constants)
    drafts = [_draft(factor, table, rows.kept, variables) for factor in factors]
    undefined = {label_of(f): draft.undefined for f, draft in zip(factors, drafts, strict=True)}
    defined = rows.drop(undefined, "NaN made by a transform, such as the log of a negative number")

    for number, (factor, draft) in enumerate(zip(factors, drafts, strict=True)):
        used = defined
        if draft.states and len(rows.kept) < len(draft.undefined):
            # A mean that held a dropped row would give it back, beside the mean of the others.
            again = _draft(factor, table, rows.kept, variables)
            draft, used = (draft, defined) if again.undefined.any() else (again, slice(None))
        value, name = draft.value, label_of(factor)
        if not isinstance(value, Categorised):
            variables.values.append(value[used])
            variables.fitted.append(
                Variable(factor, None, value.shape[1], draft.states, draft.is_rowwise)
            )
            continue
        labels, is_strata = value.values[used], is_call(factor, "strata")
        levels = find_levels(replace(value, values=labels), name, has_limit=not is_strata)
        variables.orders[factor] = value.order
        if labels.isna().any() and needs.factors != "codes" and MISSING not in levels:
            levels.append(MISSING)
        variables.values.append(match_levels(labels, levels, name, "raise"))
        unfitted = []
        if number >= n_essential:
            variables.contrasts[factor] = _contrast(factor, value, levels, needs)
        if number >= n_essential or is_strata:
            unfitted = _unfitted_levels(factor, levels, table, rows.kept, variables, draft.states)
        is_ordered = bool(getattr(labels.dtype, "ordered", False))
        variables.fitted.append(
            Variable(factor, levels, 1, draft.states, draft.is_rowwise, unfitted, is_ordered)
        )
    return variables


def check_columns(formula: str, parsed: Formula, table: Table, needs: Needs) -> None:
    """Name at once every column that cannot be used as it stands."""
    response, terms = parsed.response, parsed.terms
    columns = {factor: None for factor in (response, *chain(*terms)) if isinstance(factor, str)}
    texts = [name for name in columns if not table.is_numeric(name)]
    refuse_rows_of_text(table, texts)
    if (
        isinstance(response, str)
        and not table.is_numeric(response)
        and not _are_classes(response, table, needs)
    ):
        check_is_factor(table.column(response), response, spelled(response), is_response=True)
    complaints = {}
    for name in texts:
        try:
            if name != response and not (is_saved_index(name) and name not in parsed.named):
                factor = Categorised(table.column(name))
                check_is_factor(factor.values, name, spelled(name))
                _contrast(name, factor, find_levels(factor, name), needs)
        except ScvstatsError as error:
            complaints[name] = str(error)
    if complaints:
        names, shown = list(complaints), list(complaints.values())[:_MOST_COMPLAINTS]
        if len(names) > _MOST_LEFT_OUT:
            more = f"So it is with {len(names) - 3:,} more. Check how the file was read."
            raise ScvstatsError("\n".join([*shown[:3], more]))
        shown += [f"So it is with {len(names) - len(shown):,} more."] * (len(names) > len(shown))
        in_products = any(
            len(term) > 1 and not complaints.keys().isdisjoint(term) for term in terms
        )
        fixed = without_columns(formula, names, in_products and not parsed.named >= set(names))
        advice = f"To go on without {'it' if len(names) == 1 else 'them'}, use the formula: {fixed}"
        raise ScvstatsError("\n".join([*shown, advice]))


def _unfitted_levels(
    factor: Factor,
    levels: list[Level],
    table: Table,
    kept: Ints,
    variables: Variables,
    states: list[State],
) -> list[Level]:
    if len(kept) == table.n_rows:
        return []
    try:
        value = _draft(
            factor, table, np.delete(np.arange(table.n_rows), kept), variables, states
        ).value
    except ScvstatsError:
        return []
    values = value.values if isinstance(value, Categorised) else pd.Series(value[:, 0])
    fitted = set(levels)
    return [level for level in map(as_level, values.dropna().unique()) if level not in fitted]


def _are_classes(name: str, table: Table, needs: Needs) -> bool:
    """Whether a response is plainly class labels, which may well look like numbers."""
    if needs.response != "classes" and not family_named(needs.family).takes_classes:
        return False
    return all(
        isinstance(label, str) and label.isdigit() for label in table.column(name).dropna().unique()
    )


def _contrast(factor: Factor, value: Categorised, levels: list[Level], needs: Needs) -> Any:
    if needs.factors == "contrasts":
        return value.contrast
    if needs.factors == "indicators":
        return without_reference(value.contrast, levels)
    is_ordered = value.order is not None
    if not (is_ordered or len(levels) == 1 or all(isinstance(level, bool) for level in levels)):
        name = label_of(factor)
        raise ScvstatsError(
            f"{name!r} has levels in no order, and this method needs one. Order them with "
            f"pd.Categorical(values, {listing(levels, 4).join('[]')}, ordered=True), or leave it "
            f"out with '- {spelled(name) if isinstance(factor, str) else name}'."
        )
    return as_codes(levels)


def _draft(
    factor: Factor,
    table: Table,
    rows: Ints,
    variables: Variables,
    states: list[State] | None = None,
) -> _Draft:
    if isinstance(factor, str):
        column, defined = table.column(factor).iloc[rows], np.zeros(len(rows), dtype=bool)
        if table.is_numeric(factor):
            return _Draft(column.to_numpy(dtype=float)[:, None], defined)
        return _Draft(Categorised(column), defined)

    columns = [
        variables.column_types[name].impose(table.column(name), name, "raise").iloc[rows]
        for name in factor.columns
    ]
    # Gaps are left only where they are to be filled. Transforms learn from the other rows.
    complete = np.logical_and.reduce([column.notna() for column in columns])
    columns, memory = [column[complete] for column in columns], Memory(states)
    tolerance = table.tolerance(factor.columns).max()
    value: Value = evaluate(factor, columns, variables.constants, memory, tolerance)
    rowwise = states is not None or is_rowwise(
        factor, columns, variables.constants, memory.states, value
    )
    if isinstance(value, pd.Series):
        check_is_factor(value, factor.label, factor.label)
        value = Categorised(value)
    if isinstance(value, Categorised):
        labels = value.values.set_axis(np.flatnonzero(complete)).reindex(range(len(rows)))
        return _Draft(
            replace(value, values=labels),
            labels.isna().to_numpy() & complete,
            memory.states,
            rowwise,
        )
    numbers = np.full((len(rows), value.shape[1]), np.nan)
    numbers[complete] = value
    return _Draft(numbers, np.isnan(numbers).any(axis=1) & complete, memory.states, rowwise)


def _column_types(factors: list[Factor], table: Table) -> dict[str, ColumnType]:
    expressions = [factor for factor in factors if isinstance(factor, Expression)]
    return {name: _type_of(table.column(name)) for each in expressions for name in each.columns}


def _type_of(column: pd.Series) -> ColumnType:
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = list(dict.fromkeys(map(as_level, column.cat.categories)))
        return ColumnType(False, categories, bool(column.cat.ordered))
    if column.dtype.kind not in "iuf":
        return ColumnType(False)
    finite = column[np.isfinite(column)]
    return ColumnType(True, extent=tuple(rounded_ends(finite.min(), finite.max(), 0.005).tolist()))
