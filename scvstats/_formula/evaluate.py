"""The value of one expression on some rows."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from types import CodeType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._formula.levels import Categorised, as_level, check_is_not_disguised
from scvstats._formula.namespace import capture, namespace
from scvstats._formula.table import Table, clean
from scvstats._formula.tokens import Expression, placeholder
from scvstats._formula.transforms import Memory, State
from scvstats._formula.wording import spelled
from scvstats.exceptions import ScvstatsError

Value: TypeAlias = Floats | pd.Series | Categorised
"""A matrix of numbers, a column that is not numeric, or a declared factor."""


def constants_of(expression: Expression, caller: Mapping[str, Any], table: Table) -> dict[str, Any]:
    """The caller's variables that an expression uses."""
    nodes = list(ast.walk(ast.parse(expression.code, mode="eval")))
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= set(map(placeholder, range(len(expression.columns))))
    constants: dict[str, Any] = {}
    for node in names:
        if node.id not in local:
            constants |= capture(node.id, node in called, caller, table.positions, table.n_rows)
    if not expression.columns:
        raise ScvstatsError(
            f"{expression.label!r} uses no column of the data. Name columns as they are, without "
            "quotes or the table's name, or in `backticks`."
        )
    return constants


def evaluate(
    expression: Expression, columns: list[pd.Series], constants: Mapping[str, Any], memory: Memory
) -> Value:
    """Evaluate on columns that have no missing values."""
    arguments = {
        placeholder(position): column.reset_index(drop=True).infer_objects()
        for position, column in enumerate(columns)
    }
    try:
        scope = namespace(constants, memory) | arguments | {"_as_float_": _as_float}
        with np.errstate(all="ignore"):  # The caller reports NaN and inf, by term.
            return _as_value(eval(_compile(expression.code), scope), expression, len(columns[0]))
    except ScvstatsError:
        raise
    except Exception as error:
        for name, column in zip(expression.columns, columns, strict=True):
            if column.dtype == object:
                check_is_not_disguised(column, name, spelled(name))
        raise ScvstatsError(f"{expression.label!r} could not be computed: {error}.") from error


def is_rowwise(
    expression: Expression,
    columns: list[pd.Series],
    constants: Mapping[str, Any],
    states: list[State],
    value: Value,
) -> bool:
    """Whether rows keep their values when evaluated apart, which ``x - x.mean()`` fails."""
    spread = np.unique(np.linspace(0, len(columns[0]) - 1, 32).astype(int))
    for rows in (spread[::-1], spread[1::3], *spread[::6, None]):
        part = [column.iloc[rows] for column in columns]
        try:
            again = evaluate(expression, part, constants, Memory(states))
        except ScvstatsError:
            return False
        if isinstance(value, np.ndarray):
            expected = value[rows]
            tolerance = 1e-12 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
            if not (
                isinstance(again, np.ndarray)
                and np.allclose(again, expected, rtol=1e-9, atol=tolerance, equal_nan=True)
            ):
                return False
        elif _labels(again, slice(None)) != _labels(value, rows):
            return False
    return True


def _labels(value: Value, rows: Any) -> list[Any]:
    values = value.values if isinstance(value, Categorised) else value
    return [
        None if pd.isna(each) else as_level(each) for each in np.ravel(np.asarray(values)[rows])
    ]


class _FloatArithmetic(ast.NodeTransformer):
    """In NumPy True + True is True and integers overflow; in a formula, as in R, neither is so."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.BinOp:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.Pow):
            convert = ast.Name("_as_float_", ast.Load())
            node.left = ast.Call(convert, [node.left], [])
            node.right = ast.Call(convert, [node.right], [])
        return node


def _as_float(operand: Any) -> Any:
    is_whole = isinstance(operand, np.ndarray | pd.Series) and operand.dtype.kind in "biu"
    return operand.astype(float) if is_whole else operand


@lru_cache(maxsize=256)
def _compile(code: str) -> CodeType:
    tree = _FloatArithmetic().visit(ast.parse(code, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


def _as_value(result: Any, expression: Expression, n_rows: int) -> Value:
    if isinstance(result, Categorised):
        inner = result.values
        if isinstance(inner, Categorised):
            levels = inner.levels if result.levels is None else result.levels
            contrast = inner.contrast if result.contrast is None else result.contrast
            return _as_value(Categorised(inner.values, contrast, levels), expression, n_rows)
        levels = None if result.levels is None else list(result.levels)
        return replace(result, values=_as_column(inner, expression, n_rows), levels=levels)
    if np.ndim(result) == 2 and len(result) == n_rows and not np.iscomplexobj(result):
        return np.asarray(result, dtype=float)
    column = _as_column(result, expression, n_rows)
    return column.to_numpy(dtype=float)[:, None] if column.dtype.kind in "iuf" else column


def _as_column(result: Any, expression: Expression, n_rows: int) -> pd.Series:
    if np.shape(result) != (n_rows,):
        raise ScvstatsError(
            f"{expression.label!r} must give one value for each of {n_rows} rows, but its shape "
            f"is {np.shape(result)}. Use functions that work row by row."
        )
    return clean(pd.Series(result), expression.label)
