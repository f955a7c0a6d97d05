"""The value of one expression on some rows."""

import ast
import contextlib
import operator
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from types import CodeType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._formula.levels import Categorised, as_level, check_is_not_disguised
from scvstats._formula.logic import COMPARISONS, NUMPY_LOGIC, compare
from scvstats._formula.namespace import capture, namespace
from scvstats._formula.table import Table, clean
from scvstats._formula.tokens import Expression, placeholder
from scvstats._formula.transforms import STATEFUL, Memory, State
from scvstats._numerics.rounding import settle
from scvstats._numerics.tolerances import ROUNDING
from scvstats._wording import spelled
from scvstats.exceptions import ScvstatsError

Value: TypeAlias = Floats | pd.Series | Categorised
"""A matrix of numbers, a column that is not numeric, or a declared factor."""

_OPERATIONS = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "Pow": operator.pow,
}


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
    expression: Expression,
    columns: list[pd.Series],
    constants: Mapping[str, Any],
    memory: Memory,
    tolerance: float = ROUNDING,
) -> Value:
    """Evaluate on columns without missing values, whose rounding error is ``tolerance``."""
    try:
        result = _run(expression.code, columns, constants, memory, tolerance)
        return _as_value(result, expression, len(columns[0]))
    except ScvstatsError:
        raise
    except Exception as error:
        for name, column in zip(expression.columns, columns, strict=True):
            if column.dtype == object:
                check_is_not_disguised(column, name, spelled(name))
        raise ScvstatsError(f"{expression.label!r} could not be computed: {error}.") from error


def _run(
    code: str,
    columns: list[pd.Series],
    constants: Mapping[str, Any],
    memory: Memory,
    tolerance: float,
) -> Any:
    scope = namespace(constants, memory) | {
        "_operate_": partial(_operate, tolerance),
        "_compare_": compare,
        **{f"_{name}_": function for name, function in NUMPY_LOGIC.items()},
    }
    for position, column in enumerate(columns):
        scope[placeholder(position)] = column.reset_index(drop=True).infer_objects()
    with np.errstate(all="ignore"):  # The caller reports NaN and inf, by term.
        return eval(_compile(code), scope)


def is_rowwise(
    expression: Expression,
    columns: list[pd.Series],
    constants: Mapping[str, Any],
    states: list[State],
    value: Value,
) -> bool:
    """Whether rows keep their values when evaluated apart, which ``x - x.mean()`` fails."""
    if _aggregates(ast.parse(expression.code, mode="eval").body, columns, constants):
        return False
    # What a function does inside cannot be read, so try it where other rows would matter most.
    spread = np.unique(np.linspace(0, len(columns[0]) - 1, 32).astype(int))
    telling = [_telling_rows(each) for each in (value, *columns)]
    for rows in (
        spread[::-1],
        spread[1::3],
        *np.unique(np.hstack([spread[::6], *telling]))[:, None],
    ):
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


def _aggregates(node: ast.AST, columns: list[pd.Series], constants: Mapping[str, Any]) -> bool:
    """Whether some call reduces a column to one number, other than for a transform to learn."""
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and placeholder(0)[:-2] in (code := ast.unparse(node)):
        if getattr(node.func, "id", None) in STATEFUL:
            children = list(node.args[:1])
        else:
            with contextlib.suppress(NameError):  # A part of a lambda cannot stand by itself.
                if np.isscalar(_run(code, columns, constants, Memory(), ROUNDING)):
                    return True
    return any(_aggregates(child, columns, constants) for child in children)


def _telling_rows(value: Value) -> Ints:
    """The rows with the least and greatest number, or one of each of the rarest levels."""
    values = value.values if isinstance(value, Categorised) else value
    if values.dtype.kind == "f":
        numbers = np.nan_to_num(np.asarray(values).reshape(len(values), -1)[:, 0])
        return np.array([numbers.argmin(), numbers.argmax()])
    _, firsts, counts = np.unique(pd.factorize(values)[0], return_index=True, return_counts=True)
    return firsts[counts.argsort()[:3]]


class _OwnOperators(ast.NodeTransformer):
    """Sends arithmetic, comparisons and logic through the functions that give them R's meaning."""

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) > 1 or (name := type(node.ops[0]).__name__) not in COMPARISONS:
            return node
        arguments = [ast.Constant(name), node.left, *node.comparators]
        return ast.Call(ast.Name("_compare_", ast.Load()), arguments, [])

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        is_logic = getattr(node.value, "id", None) == "np" and node.attr in NUMPY_LOGIC
        return ast.Name(f"_{node.attr}_", ast.Load()) if is_logic else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if (name := type(node.op).__name__) not in _OPERATIONS:
            return node
        arguments = [ast.Constant(name), node.left, node.right]
        return ast.Call(ast.Name("_operate_", ast.Load()), arguments, [])


def _operate(tolerance: float, name: str, *operands: Any) -> Any:
    """In NumPy True + True is True and integers overflow; in a formula, as in R, neither is so.

    Nor does rounding error pass for variation, as in a sum of shares.
    """
    left, right = (
        each.astype(float)
        if isinstance(each, np.ndarray | pd.Series) and each.dtype.kind in "biu"
        else each
        for each in operands
    )
    result = _OPERATIONS[name](left, right)
    if not (isinstance(result, pd.Series) and result.dtype == float):
        return result
    values = np.array(result)
    if name in ("Add", "Sub"):
        values[np.abs(values) < tolerance * np.abs(np.asarray(left))] = 0
    settle(values[None], tolerance)
    return pd.Series(values, result.index)


@lru_cache(maxsize=256)
def _compile(code: str) -> CodeType:
    tree = _OwnOperators().visit(ast.parse(code, mode="eval"))
    return compile(ast.fix_missing_locations(tree), "<formula>", "eval")


def _as_value(result: Any, expression: Expression, n_rows: int) -> Value:
    if isinstance(result, Categorised):
        inner = result.values
        if isinstance(inner, Categorised):
            levels = inner.levels if result.levels is None else result.levels
            contrast = inner.contrast if result.contrast is None else result.contrast
            first = inner.first if result.first is None else result.first
            return _as_value(Categorised(inner.values, contrast, levels, first), expression, n_rows)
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
