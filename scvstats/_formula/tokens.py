"""Formula text to operators, numbers, columns and expressions.

Each column in an expression is replaced by a generated name, so no header is ever evaluated.
"""

import ast
import re
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

from scvstats._formula.namespace import refuse_r_name
from scvstats._formula.patsy_bridge import normalise_spacing
from scvstats._formula.table import Table
from scvstats._wording import not_a_column, quoted, spelled
from scvstats.exceptions import ScvstatsError

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_FOREIGN = r"[^\x00-\x7f\s]"
_LEXEME = re.compile(
    rf"""
      Q\s*\(\s*(?P<quoted>{_STRING})\s*\)
    | `(?P<ticked>[^`]*)`
    | (?P<string>{_STRING})
    | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]|{_FOREIGN}))
    | (?P<name>\.?(?:\w|{_FOREIGN})(?:[\w.]|{_FOREIGN})*)
    | (?P<symbol>\*\*=?|//|<<|>>|[=!<>:]=|%in%|%/?%|&&|\|\||\S)
    """,
    re.VERBOSE,
)
_OPERATORS = {"~", "+", "-", "*", "/", ":", "**", "^", "(", ")", "."}
_MODULES = {"np", "pd", "numpy", "pandas", "patsy", "scipy", "math"}
# Python's words for logic bind as loosely as R's signs do, while its own signs bind tightly.
_IN_PYTHON = {
    **{"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not"},
    **{"^": "**", "%%": "%", "%/%": "//", "Boundary.knots": "boundary_knots"},
}
_REMEDIES = {
    "%in%": "Write a/b for nesting",
    **dict.fromkeys(
        ("|", "||"), "For (1 | id), take it out and pass groups='id'. Write logic inside I()"
    ),
}


@dataclass(frozen=True)
class Expression:
    """Python code in which ``placeholder(k)`` stands for ``columns[k]``."""

    code: str
    columns: tuple[str, ...]
    label: str = field(compare=False)


Factor = str | Expression
"""A column's name, or an expression."""


class Token(NamedTuple):
    """``kind`` is "factor", "number", "end" or the operator itself."""

    kind: str
    text: str
    factor: Factor = ""


class _Lexeme(NamedTuple):
    kind: str
    text: str

    def is_symbol(self, *symbols: str) -> bool:
        return self.kind == "symbol" and self.text in symbols


_END = _Lexeme("end", "")


def placeholder(position: int) -> str:
    """The generated name of an expression's column."""
    return f"_column{position}_"


def label_of(factor: Factor) -> str:
    """The name that results show."""
    return factor if isinstance(factor, str) else factor.label


def spelling_of(factor: Factor) -> str:
    """Formula text that means this factor, whatever its columns are called."""
    if isinstance(factor, str):
        return spelled(factor)
    return _with_names(factor.code, [quoted(name) for name in factor.columns])


def _with_names(code: str, names: list[str]) -> str:
    by_placeholder = {placeholder(position): name for position, name in enumerate(names)}
    return re.sub(r"_column\d+_", lambda match: by_placeholder.get(match[0], match[0]), code)


def columns_of(factor: Factor) -> tuple[str, ...]:
    """The columns that a factor reads."""
    return (factor,) if isinstance(factor, str) else factor.columns


def is_call(factor: Factor | None, function: str) -> bool:
    """Whether a factor is one call of this function, such as ``offset(...)``."""
    if not isinstance(factor, Expression):
        return False
    node = ast.parse(factor.code, mode="eval").body
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == function


def argument_of(call: Expression, position: int, keyword: str) -> Expression | None:
    """One argument of a call, as an expression of its own. None if it reads no column."""
    node = ast.parse(call.code, mode="eval").body
    assert isinstance(node, ast.Call)
    given = node.args[position:] or [each.value for each in node.keywords if each.arg == keyword]
    code = ast.unparse(given[0]) if given else ""
    columns = [name for k, name in enumerate(call.columns) if placeholder(k) in code]
    if not columns:
        return None
    renumbered = [
        placeholder(columns.index(name)) if name in columns else "" for name in call.columns
    ]
    label = _with_names(code, list(call.columns))
    return Expression(_with_names(code, renumbered), tuple(columns), label)


def stop_and_status(call: Expression) -> tuple[Expression | None, Expression | None]:
    """Two arguments of ``Surv``, which has a start before them if it has three."""
    node = ast.parse(call.code, mode="eval").body
    assert isinstance(node, ast.Call)
    if len(node.args) + len(node.keywords) < 3:
        return argument_of(call, 0, "time"), argument_of(call, 1, "event")
    return argument_of(call, 1, "time2"), argument_of(call, 2, "event")


def without_columns(formula: str, names: list[str], in_dot: bool) -> str:
    """The formula less some columns. ``in_dot`` takes them out of every '.', and so of products."""
    less = "".join(f" - {spelled(name)}" for name in names)
    if in_dot:
        return _LEXEME.sub(lambda match: f"(.{less})" if match[0] == "." else match[0], formula)
    return formula.strip() + less


def tokenize(formula: str, table: Table) -> list[Token]:
    """The formula's tokens, the last of kind "end"."""
    lexemes = [*map(_lexeme, _LEXEME.finditer(formula)), _END]
    tokens, start = [], 0
    while (lexeme := lexemes[start]) is not _END:
        end = start + 1
        if lexeme.kind == "number":
            tokens.append(Token("number", lexeme.text))
        elif lexeme.is_symbol(*_OPERATORS):
            tokens.append(Token(lexeme.text.replace("^", "**"), lexeme.text))
        elif lexeme.kind in ("name", "column"):
            end = _end_of_factor(lexemes, end)
            factor = _factor(lexemes[start:end], table)
            tokens.append(Token("factor", label_of(factor), factor))
        else:
            remedy = _REMEDIES.get(lexeme.text, "Write arithmetic inside I()")
            raise ScvstatsError(
                f"The formula cannot have {lexeme.text!r} outside a function call. {remedy}, "
                "and put a column name with spaces or punctuation in `backticks`."
            )
        start = end
    return [*tokens, Token("end", "the end")]


def _lexeme(match: re.Match[str]) -> _Lexeme:
    kind = str(match.lastgroup)
    if kind == "quoted":
        try:
            return _Lexeme("column", ast.literal_eval(match[kind]))
        except (SyntaxError, ValueError):
            raise ScvstatsError(f"{match[0]!r} does not hold a valid string.") from None
    return _Lexeme("column" if kind == "ticked" else kind, match[kind])


def _end_of_factor(lexemes: list[_Lexeme], position: int) -> int:
    """Skip the calls, subscripts and attributes that follow a name."""
    depth = 0
    while True:
        lexeme = lexemes[position]
        if lexeme.is_symbol("(", "[", "{"):
            depth += 1
        elif depth == 0 and not (lexeme.kind == "name" and lexeme.text.startswith(".")):
            return position
        elif lexeme.is_symbol(")", "]", "}"):
            depth -= 1
        elif lexeme is _END:
            raise ScvstatsError("The formula has a bracket that is never closed. Close it.")
        position += 1


def _factor(lexemes: list[_Lexeme], table: Table) -> Factor:
    columns: list[str] = []
    pieces = []
    for before, lexeme, after in zip([_END, *lexemes], lexemes, [*lexemes[1:], _END], strict=False):
        column, rest = _column_meant(before, lexeme, after, table)
        if column is None:
            pieces.append(lexeme.text)
        else:
            if column not in columns:
                columns.append(column)
            pieces.append(placeholder(columns.index(column)) + rest)
    if pieces == [placeholder(0)] and columns:
        return columns[0]
    if len(lexemes) == 1 and not columns:
        raise ScvstatsError(not_a_column(lexemes[0].text, table.positions))

    if _has_unclear_remainder(lexemes):
        raise ScvstatsError(
            f"In {_with_names(''.join(pieces), columns)!r}, R would work out %% or %/% before the "
            "* or / on its left, and Python after it. Add brackets, as in a * (b %% c)."
        )
    try:
        code = " ".join(_IN_PYTHON.get(piece, piece) for piece in pieces)
        code = ast.unparse(_AsInR().visit(ast.parse(code, mode="eval")))
        return Expression(
            normalise_spacing(code), tuple(columns), _with_names(_label(pieces), columns)
        )
    except Exception:
        raise ScvstatsError(
            f"{_with_names(''.join(pieces), columns)!r} is not a valid Python expression. Put a "
            "column name with spaces or punctuation in `backticks`."
        ) from None


def _has_unclear_remainder(lexemes: list[_Lexeme]) -> bool:
    """Whether ``%%`` or ``%/%`` follows ``*`` or ``/`` within one product."""
    in_product = [False]  # For each bracket that is open.
    for before, lexeme in pairwise(lexemes):
        is_sign = before.kind == "symbol" and not before.is_symbol(")", "]", "}")
        if lexeme.is_symbol("(", "[", "{"):
            in_product.append(False)
        elif lexeme.is_symbol(")", "]", "}"):
            in_product.pop()
        elif lexeme.is_symbol("%%", "%/%"):
            if in_product[-1]:
                return True
        elif lexeme.kind == "symbol" and not (is_sign or lexeme.is_symbol("^", "**")):
            in_product[-1] = lexeme.is_symbol("*", "/")
    return False


def _label(pieces: list[str]) -> str:
    """As written, in patsy's spacing, which is defined only for Python's own signs."""
    if "!" in pieces:
        return " ".join(pieces)
    return normalise_spacing(" ".join(pieces)).replace("% / %", "%/%").replace("% %", "%%")


class _AsInR(ast.NodeTransformer):
    """Logic works row by row, and minus makes a number of a boolean."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        name = "logical_and" if isinstance(node.op, ast.And) else "logical_or"
        return reduce(partial(self._numpy, name), node.values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Not):
            return self._numpy("logical_not", node.operand)
        if isinstance(node.op, ast.Invert) or isinstance(node.operand, ast.Constant):
            return node
        return ast.BinOp(
            ast.Constant(0), ast.Sub() if isinstance(node.op, ast.USub) else ast.Add(), node.operand
        )

    @staticmethod
    def _numpy(name: str, *arguments: ast.expr) -> ast.expr:
        return ast.Call(ast.Attribute(ast.Name("np"), name), list(arguments), [])


def _column_meant(
    before: _Lexeme, lexeme: _Lexeme, after: _Lexeme, table: Table
) -> tuple[str | None, str]:
    """The column that a lexeme starts with, if any, and the attributes that follow it."""
    if lexeme.kind == "column":
        if (column := table.find(lexeme.text)) is None:
            raise ScvstatsError(not_a_column(lexeme.text, table.positions))
        return column, ""
    is_attribute = lexeme.text.startswith(".") and (
        before.kind == "column" or before.is_symbol(")", "]")
    )
    if lexeme.kind != "name" or is_attribute or after.is_symbol("="):
        return None, ""
    parts = lexeme.text.split(".")
    if after.is_symbol("("):  # A name that is called is a function, or a column's method.
        if len(parts) > 1:
            refuse_r_name(lexeme.text)
        if parts[0] in _MODULES:
            return None, ""
        parts.pop()
    for length in range(len(parts), 0, -1):
        head = ".".join(parts[:length])
        if head and (column := table.find(head)) is not None:
            rest = lexeme.text.removeprefix(head)
            if before is _END and after is _END and not rest.startswith((".dt.", ".cat.")) and rest:
                break  # Far likelier a mistyped dotted name than an attribute.
            return column, rest
    return None, ""
