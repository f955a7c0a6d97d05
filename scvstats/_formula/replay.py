"""The fitted design for new rows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.blueprint import Blueprint, Variable, refuse_infinite
from scvstats._formula.evaluate import evaluate
from scvstats._formula.levels import Categorised, match_levels
from scvstats._formula.table import Table, as_numbers
from scvstats._formula.tokens import Expression, columns_of, label_of
from scvstats._formula.transforms import Memory
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


class NewRows(NamedTuple):
    """``x`` is NaN where a value is missing and not filled."""

    x: Floats
    labels: pd.Index
    offset: Floats | float


class _Evaluated(NamedTuple):
    """A variable's numbers or level positions, and the rows where its transform is undefined."""

    values: Floats | Ints
    undefined: Mask


def replay(
    blueprint: Blueprint, data: Any, unseen: str = "raise", needed: Ints | None = None
) -> NewRows:
    """Only the ``needed`` columns (default: all) are checked. Others are NaN where they fail."""
    if unseen not in ("raise", "nan"):
        raise ScvstatsError(f"unseen must be 'raise' or 'nan', not {unseen!r}.")
    table, variables = Table(data), blueprint.variables
    is_needed = np.zeros(len(blueprint.names) + 1, dtype=bool)  # The last is for position -1.
    is_needed[slice(-1) if needed is None else needed] = True
    strict = {k for b in blueprint.blocks if is_needed[b.positions].any() for k in b.variables}
    strict |= set(blueprint.offsets)
    names = [blueprint.plain[j] for j in np.flatnonzero(is_needed[blueprint.plain_positions])]
    sources = [name for k in sorted(strict) for name in columns_of(variables[k].source)]
    found = {name: table.find(name) or "" for name in (*names, *sources)}
    if absent := [name for name, match in found.items() if match not in table.positions]:
        raise ScvstatsError(
            f"The new data lack {listing(absent)}, which the model uses. Add them, with NaN "
            "where the value is unknown."
        )
    table.require_unique(list(found.values()))
    plain = _plain(blueprint, table, set(names))

    # A row that has no prediction anyway is not worth an error.
    wanted = np.ones(table.n_rows, dtype=bool)
    if blueprint.filling is None and needed is not None and strict:
        wanted = np.asarray(~np.isnan(plain[is_needed[blueprint.plain_positions]]).any(axis=0))
    evaluated = {k: _value(blueprint, variables[k], table, wanted, unseen) for k in sorted(strict)}
    values = {k: each.values for k, each in evaluated.items()}
    for k in {k for block in blueprint.blocks for k in block.variables} - strict:
        try:
            values[k] = _value(blueprint, variables[k], table, wanted, "nan").values
        except (ScvstatsError, KeyError, StopIteration):
            values[k] = _unknown(variables[k], table.n_rows)

    x = blueprint.assemble(plain, values)
    if blueprint.scores is not None:
        blueprint.scores.apply(x)
    infinite = np.isinf(x)
    refuse_infinite(infinite.any(axis=0) & is_needed[:-1], blueprint.names)
    x[infinite] = np.nan
    if blueprint.filling is not None:
        blueprint.filling.apply(x)
        blueprint.multiply_filled(x, values)
    # A value that a transform cannot compute is no gap, and nothing may stand in for it.
    for block in blueprint.blocks:
        for k in strict.intersection(block.variables):
            x[np.ix_(evaluated[k].undefined, block.positions[block.positions >= 0])] = np.nan
    return NewRows(x, table.index, blueprint.offset(values))


def has_strata(blueprint: Blueprint, data: Any) -> bool:
    """Whether there are strata, and new rows have all the columns that they are read from."""
    if blueprint.strata is None:
        return False
    return all(map(Table(data).find, columns_of(blueprint.variables[blueprint.strata].source)))


def replay_strata(blueprint: Blueprint, data: Any, unseen: str) -> Ints:
    """Each new row's stratum, or 0 if there are none. ``unseen`` is as in ``match_levels``."""
    table = Table(data)
    if blueprint.strata is None:
        return np.zeros(table.n_rows, dtype=int)
    role = "which the fit takes its strata from"
    return replay_essential(blueprint, blueprint.strata, table, unseen, role).astype(int)


def replay_essential(
    blueprint: Blueprint, number: int, table: Table, unseen: str, role: str
) -> Floats | Ints:
    """The values of the response or the strata in new rows. ``role`` says what they are for."""
    variable = blueprint.variables[number]
    names = [table.find(name) or name for name in columns_of(variable.source)]
    if absent := [name for name in names if name not in table.positions]:
        raise ScvstatsError(f"The new data lack {listing(absent)}, {role}. Add them.")
    table.require_unique(names)
    return _value(blueprint, variable, table, np.ones(table.n_rows, dtype=bool), unseen).values


def values_at(blueprint: Blueprint, variable: Variable, columns: Mapping[str, Any]) -> Floats:
    """A numeric variable's values, given the columns that it reads."""
    table = Table(dict(columns))
    wanted = np.ones(table.n_rows, dtype=bool)
    return np.asarray(_value(blueprint, variable, table, wanted, "nan").values, dtype=float)


def _plain(blueprint: Blueprint, table: Table, needed: set[str]) -> Floats:
    matches = [table.find(name) for name in blueprint.plain]
    usable = {
        j: match
        for j, (name, match) in enumerate(zip(blueprint.plain, matches, strict=True))
        if match is not None and (name in needed or table.is_numeric(match))
    }
    if len(usable) == len(matches):
        return table.numbers(list(usable.values()))
    plain = np.full((len(matches), table.n_rows), np.nan)
    plain[list(usable)] = table.numbers(list(usable.values()))
    return plain


def _unknown(variable: Variable, n_rows: int) -> Any:
    return np.full(n_rows, -1) if variable.levels else np.full((n_rows, variable.width), np.nan)


def _value(
    blueprint: Blueprint, variable: Variable, table: Table, wanted: Mask, unseen: str
) -> _Evaluated:
    source, undefined = variable.source, np.zeros(table.n_rows, dtype=bool)
    columns = [table.column(table.find(name) or name).where(wanted) for name in columns_of(source)]
    values: Any = columns[0]
    if isinstance(source, Expression):
        if not variable.is_rowwise:
            raise ScvstatsError(
                f"The value of {source.label!r} depends on which rows are evaluated together, so "
                "new rows would be on another scale. Fit again with center(x) or standardize(x), "
                "or compute the column beforehand."
            )
        typed = [
            blueprint.column_types[name].impose(column, name, unseen)
            for name, column in zip(source.columns, columns, strict=True)
        ]
        values = (
            _unknown(variable, table.n_rows)
            if variable.levels is None
            else np.full(table.n_rows, None)
        )
        if (complete := np.logical_and.reduce([column.notna() for column in typed])).any():
            part = [column[complete] for column in typed]
            value = evaluate(source, part, blueprint.constants, Memory(variable.states))
            value = value.values if isinstance(value, Categorised) else value
            values[complete] = value if variable.levels is None else np.ravel(value)
            undefined = complete & pd.isna(values).reshape(table.n_rows, -1).any(axis=1)
    elif variable.levels is None:
        values = as_numbers(values, source)[:, None]
    if variable.levels is not None:
        values = match_levels(
            pd.Series(values), variable.levels, label_of(source), unseen, variable.unfitted
        )
    return _Evaluated(np.asarray(values), undefined)
