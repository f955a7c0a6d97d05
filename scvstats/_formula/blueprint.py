"""How to build the fitted design again for new rows, held as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.evaluate import evaluate
from scvstats._formula.levels import Categorised, Level, match_levels
from scvstats._formula.table import Table, as_numbers
from scvstats._formula.tokens import Expression, Factor, columns_of, label_of, spelling_of
from scvstats._formula.transforms import Memory, State
from scvstats._formula.wording import listing, spelled
from scvstats._numerics.scores import NormalScores
from scvstats.exceptions import ScvstatsError


@dataclass(frozen=True, eq=False)
class Variable:
    """A column or expression: a factor with ``levels``, or else ``width`` columns of numbers."""

    source: Factor
    levels: list[Level] | None
    width: int
    states: list[State]
    is_rowwise: bool = True


@dataclass(frozen=True, eq=False)
class Block:
    """All products of some variables' columns, the first varying fastest.

    They are some or all of the variables of a ``term``. A numeric one has no contrast.
    ``positions`` places each product in the design, or is
    -1 for one that was left out.
    """

    term: list[int]
    variables: list[int]
    contrasts: list[Floats | None]
    positions: Ints

    def products(self, values: Mapping[int, Floats | Ints]) -> Floats:
        """One row per product. A factor's values are level positions, -1 where missing."""
        products: Any = None
        for variable, contrast in zip(self.variables, self.contrasts, strict=True):
            coded: Any = values[variable].T
            if contrast is not None:
                coded = np.column_stack([contrast.T, np.full(contrast.shape[1], np.nan)])[:, coded]
            if products is not None:
                coded = (coded[:, None] * products).reshape(
                    len(coded) * len(products), coded.shape[1]
                )
            products = coded
        return np.asarray(products)


@dataclass(frozen=True, eq=False)
class ColumnType:
    """What an expression's column was at fit: numeric, categorical, or neither."""

    is_numeric: bool
    categories: list[Level] | None = None
    ordered: bool = False

    def impose(self, column: pd.Series, name: str, unseen: str) -> pd.Series:
        """The column converted to this type."""
        if self.categories is not None:
            codes = match_levels(column, self.categories, name, unseen)
            return pd.Series(pd.Categorical.from_codes(codes, self.categories, self.ordered))
        if self.is_numeric and column.dtype.kind not in "iuf":
            return pd.Series(as_numbers(column, name))
        return column


@dataclass(frozen=True, eq=False)
class Blueprint:
    """The design has no intercept column. ``terms`` names the term behind each of ``names``.

    The ``plain`` columns are copied as they are, to ``plain_positions``; ``blocks`` make the rest.
    Last, ``scores`` transforms some of them.
    """

    names: list[str]
    terms: list[str]
    intercept: bool
    plain: list[str]
    plain_positions: Ints
    blocks: list[Block]
    variables: list[Variable]
    column_types: dict[str, ColumnType]
    constants: dict[str, Any]
    scores: NormalScores | None = None

    def assemble(self, plain: Floats, values: Mapping[int, Floats | Ints]) -> Floats:
        """The design, column-major, from its plain columns (one per row) and its variables."""
        if not self.blocks:
            return plain.T
        columns = np.empty((len(self.names), plain.shape[1]))
        columns[self.plain_positions] = plain
        with np.errstate(over="ignore", invalid="ignore"):
            for block in self.blocks:
                kept = block.positions >= 0
                columns[block.positions[kept]] = block.products(values)[kept]
        return columns.T

    def keeping(self, kept: Mask) -> "Blueprint":
        """The blueprint of some of the design's columns."""
        moved = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        blocks = [replace(block, positions=moved[block.positions]) for block in self.blocks]
        kept_plain = kept[self.plain_positions]
        scores = None if self.scores is None else self.scores.only(np.flatnonzero(kept))
        return replace(
            self,
            scores=None if scores is None else replace(scores, columns=moved[scores.columns]),
            names=[self.names[position] for position in np.flatnonzero(kept)],
            terms=[self.terms[position] for position in np.flatnonzero(kept)],
            plain=[self.plain[position] for position in np.flatnonzero(kept_plain)],
            plain_positions=moved[self.plain_positions[kept_plain]],
            blocks=[block for block in blocks if (block.positions >= 0).any()],
        )

    def spellings(self) -> list[str]:
        """How a formula would write the term behind each column."""
        spellings = list(map(spelled, self.names))
        for block in self.blocks:
            term = ":".join(spelling_of(self.variables[each].source) for each in block.term)
            for position in block.positions[block.positions >= 0]:
                spellings[position] = term
        return spellings

    def replay(self, data: Any, unseen: str = "raise") -> tuple[Floats, pd.Index]:
        """The design for new rows, NaN where they are missing, and their index."""
        if unseen not in ("raise", "nan"):
            raise ScvstatsError(f"unseen must be 'raise' or 'nan', not {unseen!r}.")
        table = Table(data)
        used = {each: self.variables[each] for block in self.blocks for each in block.variables}
        sources = [name for variable in used.values() for name in columns_of(variable.source)]
        matches = {name: table.find(name) for name in (*self.plain, *sources)}
        found = {name: match for name, match in matches.items() if match is not None}
        if absent := [name for name in matches if name not in found]:
            raise ScvstatsError(
                f"The new data lack {listing(absent)}, which the model was fitted on. Add them, "
                "with NaN where the value is unknown."
            )
        table.require_unique(list(found.values()))
        columns = {name: table.column(found[name]) for name in sources}
        x = self.assemble(
            table.numbers([found[name] for name in self.plain]),
            {each: self._value(variable, columns, unseen) for each, variable in used.items()},
        )
        if self.scores is not None:
            self.scores.apply(x)
        refuse_infinite(np.isinf(x).any(axis=0), self.names)
        return x, table.index

    def _value(
        self, variable: Variable, columns: Mapping[str, pd.Series], unseen: str
    ) -> Floats | Ints:
        source = variable.source
        if isinstance(source, Expression):
            return self._expression_value(variable, source, columns, unseen)
        if variable.levels is None:
            return as_numbers(columns[source], source)[:, None]
        return match_levels(columns[source], variable.levels, source, unseen)

    def _expression_value(
        self, variable: Variable, source: Expression, columns: Mapping[str, pd.Series], unseen: str
    ) -> Floats | Ints:
        if not variable.is_rowwise:
            raise ScvstatsError(
                f"The value of {source.label!r} depends on which rows are evaluated together, so "
                "new rows would be on another scale. Fit again with center(x) or standardize(x), "
                "or compute the column beforehand."
            )
        typed = [
            self.column_types[name].impose(columns[name], name, unseen) for name in source.columns
        ]
        complete = np.logical_and.reduce([column.notna() for column in typed])
        result: Any = (
            np.full((len(complete), variable.width), np.nan)
            if variable.levels is None
            else np.full(len(complete), -1)
        )
        if complete.any():
            part = [column[complete] for column in typed]
            value = evaluate(source, part, self.constants, Memory(variable.states))
            if variable.levels is not None:
                labels = (
                    value.values if isinstance(value, Categorised) else pd.Series(np.ravel(value))
                )
                value = match_levels(labels, variable.levels, label_of(source), unseen)
            result[complete] = value
        return result  # type: ignore[no-any-return]


def refuse_infinite(is_infinite: Mask | np.bool_, names: list[str]) -> None:
    """An infinite value would spoil every coefficient, and is not the same as a missing one."""
    if infinite := [names[j] for j in np.flatnonzero(is_infinite)]:
        raise ScvstatsError(
            f"There are infinite values in {listing(infinite)}. Correct them or set them to NaN; "
            "if they come from log(0), try log1p."
        )
