"""Tokens to a response and a list of terms.

Sums, ``-`` and ``.`` are handled here in a loop, since patsy has no ``.`` and overflows the stack
on a long sum. The other operators go to patsy, once their result is known to be small enough.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from scvstats._formula import patsy_bridge
from scvstats._formula.table import Table
from scvstats._formula.tokens import (
    Expression,
    Factor,
    Token,
    columns_of,
    is_call,
    label_of,
    spelling_of,
    stop_and_status,
    tokenize,
)
from scvstats._wording import spelled
from scvstats.exceptions import ScvstatsError

Term = tuple[Factor, ...]

_MAX_DEPTH = 50  # Each bracket takes several frames of Python's stack.
_PRECEDENCE = (("*", "/"), (":",), ("**",))


@dataclass(frozen=True)
class Formula:
    """``named`` holds the columns that the text spells out, as against those that ``.`` brings."""

    response: Factor | None
    terms: list[Term]
    offsets: list[Factor]
    strata: Factor | None
    intercept: bool
    named: set[str]
    notes: list[str]

    @property
    def essential(self) -> list[Factor]:
        """The response, offsets and strata, which no row can do without."""
        return [f for f in (self.response, *self.offsets, self.strata) if f is not None]


@dataclass
class _Sum:
    terms: dict[frozenset[Factor], Term] = field(default_factory=dict)
    intercept: bool = False
    number: str | None = None

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "_Sum":
        return cls({frozenset(term): term for term in terms})


def parse(formula: str, table: Table, reserved: set[str], max_columns: int) -> Formula:
    """``reserved`` columns are left out of ``.``, like those of the response."""
    if not isinstance(formula, str):
        raise ScvstatsError(
            f"The formula must be text such as 'y ~ .', not {type(formula).__name__}. "
            "It comes first, and the data second."
        )
    try:
        return _parse(tokenize(formula, table), table, reserved, max_columns)
    except ScvstatsError as error:
        bare = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"", "", formula)
        odd = [
            name
            for name in table.positions
            if not re.fullmatch(r"[\w.]*|\W*", name) and name in bare
        ]
        if not odd:
            raise
        raise ScvstatsError(f"{error} Write the column as {spelled(max(odd, key=len))}.") from None


def _parse(tokens: list[Token], table: Table, reserved: set[str], max_columns: int) -> Formula:
    kinds = [token.kind for token in tokens]
    if kinds.count("~") != 1:
        raise ScvstatsError("A formula needs exactly one '~', as in 'y ~ a + b' or 'y ~ .'.")
    tilde = kinds.index("~")
    response = _response(tokens[:tilde])
    apart = [t.factor for t in tokens if t.factor == response or _is_no_predictor(t.factor)]
    left_out = reserved.union(*map(columns_of, apart))
    dot = [name for name in table.positions if name not in left_out]

    parser = _Parser(tokens[tilde + 1 :], table, dot, max_columns)
    right = parser.sum(intercept=True)
    parser.expect("end")
    terms = [term for term in right.terms.values() if response not in term]
    if response is not None and len(terms) < len(right.terms):
        parser.notes.append(
            f"The response {label_of(response)!r} also stood on the right, and was left out there."
        )
    for name in _outcome_columns(response):
        others = [term for term in terms if name not in chain(*map(columns_of, term))]
        if len(others) < len(terms):
            parser.notes.append(
                f"{name!r} is part of the response, so the terms on the right that use it were "
                "left out."
            )
        terms = others
    named = {
        name for token in tokens if token.kind == "factor" for name in columns_of(token.factor)
    }
    with_calls = [term for term in terms if len(term) > 1 or not isinstance(term[0], str)]
    if any(is_call(factor, "cbind") for term in with_calls for factor in term):
        raise ScvstatsError("cbind() belongs on the left of '~'. Write a + b on the right.")
    offsets = _calls(
        "offset", with_calls, "An offset cannot be part of a product. Add it with '+'."
    )
    strata = _calls(
        "strata",
        with_calls,
        "strata() cannot be part of a product. For an effect in each stratum, write "
        "x:C(site) + strata(site).",
    )
    if offsets or strata:
        terms = [term for term in terms if not _is_no_predictor(term[0])]
    return Formula(
        response, terms, offsets, _crossed(strata, table), right.intercept, named, parser.notes
    )


def _is_no_predictor(factor: Factor) -> bool:
    return is_call(factor, "offset") or is_call(factor, "strata")


def _calls(function: str, terms: list[Term], refusal: str) -> list[Factor]:
    """The calls of a function that must stand alone."""
    found = [term for term in terms if any(is_call(factor, function) for factor in term)]
    if any(len(term) > 1 for term in found):
        raise ScvstatsError(refusal)
    return [term[0] for term in found]


def _crossed(strata: list[Factor], table: Table) -> Factor | None:
    """As in R, ``strata(a) + strata(b)`` is ``strata(a, b)``."""
    if len(strata) < 2:
        return strata[0] if strata else None
    arguments = ", ".join(spelling_of(each).removeprefix("strata")[1:-1] for each in strata)
    return tokenize(f"strata({arguments})", table)[0].factor


def _outcome_columns(response: Factor | None) -> list[str]:
    """The time and the status of ``Surv``. In ``exit - entry`` neither column is the time."""
    if not (isinstance(response, Expression) and is_call(response, "Surv")):
        return []
    parts = stop_and_status(response)
    return [part.columns[0] for part in parts if part is not None and len(part.columns) == 1]


def too_many_columns(count: int, limit: int) -> ScvstatsError:
    """The refusal of a design that is too large to build."""
    return ScvstatsError(
        f"The formula's interactions and factors would make at least {count:,} columns, and the "
        f"limit is {limit:,}. Name the variables that may interact, as in 'y ~ . + (a + b + c)^2', "
        "or raise max_columns."
    )


def _response(tokens: list[Token]) -> Factor | None:
    while len(tokens) > 2 and (tokens[0].kind, tokens[-1].kind) == ("(", ")"):
        tokens = tokens[1:-1]
    if not tokens:
        return None
    if len(tokens) > 1 or tokens[0].kind != "factor":
        raise ScvstatsError(
            f"The left of '~' must be one response, not {' '.join(t.text for t in tokens)!r}. Put "
            "arithmetic inside I(), and a name that is a number or has spaces in `backticks`."
        )
    return tokens[0].factor


class _Parser:
    """Recursive descent with patsy's precedence."""

    def __init__(self, tokens: list[Token], table: Table, dot: list[str], limit: int) -> None:
        self._tokens = tokens[::-1]
        self._table, self._dot, self._limit = table, dot, limit
        self._depth = 0
        self.notes: list[str] = []

    def expect(self, kind: str) -> None:
        if not self._accept(kind):
            raise self._unexpected("an operator such as '+'" if kind == "end" else repr(kind))

    def sum(self, intercept: bool) -> _Sum:
        total = _Sum(intercept=intercept)
        while True:
            adding = True
            while sign := self._accept("+", "-"):
                adding ^= sign == "-"
            part = self._product(0)
            if part.number is not None:
                total.intercept = adding == self._means_intercept(part.number)
            elif part.intercept:
                total.intercept = adding
            for key, term in part.terms.items():
                if adding:
                    total.terms.setdefault(key, term)
                else:
                    total.terms.pop(key, None)
            if self._tokens[-1].kind not in ("+", "-"):
                return total

    def _product(self, level: int) -> _Sum:
        if level == len(_PRECEDENCE):
            return self._atom()
        left = self._product(level + 1)
        while operator := self._accept(*_PRECEDENCE[level]):
            right = self._product(level + 1)
            left = (
                self._power(left, right) if operator == "**" else self._cross(left, operator, right)
            )
        return left

    def _atom(self) -> _Sum:
        token = self._tokens[-1]
        if self._accept("factor"):
            return _Sum.of([(token.factor,)])
        if self._accept("."):
            return _Sum.of((name,) for name in self._dot)
        if self._accept("number"):
            return _Sum(number=token.text)
        if not self._accept("("):
            raise self._unexpected("a column, '.' or '('")
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise ScvstatsError(f"The formula nests more than {_MAX_DEPTH} brackets. Use fewer.")
        is_number = [token.kind for token in self._tokens[-2:]] == [")", "number"]
        inner = self._atom() if is_number else self.sum(intercept=False)
        self.expect(")")
        self._depth -= 1
        return inner

    def _cross(self, left: _Sum, operator: str, right: _Sum) -> _Sum:
        first, second = _operand(left, operator), _operand(right, operator)
        if not first or not second:
            return _Sum.of([] if operator == ":" else first + second)
        count = len(second) if operator == "/" else len(first) * len(second)
        if count > self._limit:
            raise too_many_columns(count, self._limit)
        return _Sum.of(patsy_bridge.combine(first, operator, second))

    def _power(self, left: _Sum, right: _Sum) -> _Sum:
        terms = _operand(left, "^")
        if not (right.number and right.number.isdigit() and float(right.number) >= 1):
            raise ScvstatsError(
                "'^' gives interactions up to an order, which must be a positive whole number, as "
                "in (a + b + c)^2. For a power of a variable write I(x^0.5)."
            )
        if len(terms) == 1:
            name = ":".join(map(label_of, terms[0]))
            self.notes.append(
                f"{name}^{right.number} means just {name} in a formula. For the power, write "
                f"I({spelled(name)}^{right.number})."
            )
        order = int(min(float(right.number), len(terms)))
        count = 0
        for size in range(2, order + 1):
            count += math.comb(len(terms), size)
            if count > self._limit:
                raise too_many_columns(count, self._limit)
        return _Sum.of(patsy_bridge.combine(terms, "**", order) if order > 1 else terms)

    def _means_intercept(self, number: str) -> bool:
        if float(number) not in (0, 1):
            raise ScvstatsError(
                f"A formula's only numbers are 0 and 1, for the intercept. For a column called "
                f"{number}, write `{number}` in backticks."
            )
        if (self._table.find(number) or "").strip() == number:
            raise ScvstatsError(
                f"{number} could mean the intercept or the column of that name. Write `{number}` "
                f"in backticks for the column, or {number}.0 for the intercept."
            )
        return float(number) == 1

    def _accept(self, *kinds: str) -> str | None:
        return self._tokens.pop().kind if self._tokens[-1].kind in kinds else None

    def _unexpected(self, wanted: str) -> ScvstatsError:
        return ScvstatsError(
            f"The formula needs {wanted} where it has {self._tokens[-1].text!r}. Put a column "
            "name with spaces or punctuation in `backticks`."
        )


def _operand(part: _Sum, operator: str) -> list[Term]:
    if part.number is not None or part.intercept:
        raise ScvstatsError(
            f"In a formula {operator!r} combines variables, not numbers. Put arithmetic inside "
            "I(), and a column name that is a number in `backticks`."
        )
    return list(part.terms.values())
