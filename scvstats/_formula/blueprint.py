"""How to build the fitted design again for new rows, held as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.reading import Level
from scvstats._formula.levels import match_levels
from scvstats._formula.table import as_numbers
from scvstats._formula.tokens import Factor, label_of, spelling_of
from scvstats._formula.transforms import State, without_values
from scvstats._transforms.filling import Filling
from scvstats._transforms.scores import NormalScores, ScoreGrid
from scvstats._wording import listing, spelled
from scvstats.exceptions import ScvstatsError


@dataclass(frozen=True, eq=False)
class Variable:
    """A column or expression: a factor with ``levels``, or else ``width`` columns of numbers.

    ``unfitted`` are levels that occurred only in rows that were dropped. A factor
    ``is_ordered`` if it is an ordered categorical.
    """

    source: Factor
    levels: list[Level] | None
    width: int
    states: list[State]
    is_rowwise: bool = True
    unfitted: Sequence[Level] = ()
    is_ordered: bool = False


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
    """What an expression's column was at fit: numeric, categorical, or neither.

    ``extent`` is roughly the range of a numeric one.
    """

    is_numeric: bool
    categories: list[Level] | None = None
    ordered: bool = False
    extent: tuple[float, ...] = ()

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
    Then ``scores`` transforms some of them, and ``filling`` fills their gaps. ``offsets`` are the
    variables that add to the linear predictor as they are, less ``offset_origin``. A regression has
    ``two_values``: the lower and higher of each column that had just two before any filling.
    ``written_order`` has the place in the formula of each column's term. ``strata`` is the variable
    that chooses a row's baseline hazard.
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
    offsets: Sequence[int] = ()
    scores: NormalScores | ScoreGrid | None = None
    filling: Filling | None = None
    offset_origin: float = 0.0
    two_values: Floats | None = None
    written_order: Ints | None = None
    strata: int | None = None

    def offset(self, values: Mapping[int, Floats | Ints]) -> Floats:
        """The sum of the offsets, from the variables' values; 0 if there are none."""
        for k in self.offsets:
            name = label_of(self.variables[k].source)
            if self.variables[k].width > 1 or self.variables[k].levels is not None:
                raise ScvstatsError(f"{name!r} must be one column of numbers. Make it a term.")
            refuse_infinite(np.isinf(values[k]).any(), [name], "drop the rows with no exposure")
        total = np.sum([values[k][:, 0] for k in self.offsets], axis=0)
        return np.asarray(total - self.offset_origin)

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
            written_order=None if self.written_order is None else self.written_order[kept],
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

    def numeric_columns(self) -> dict[int, Ints]:
        """The columns of each numeric variable that is a term by itself."""
        plain = dict(zip(self.plain, self.plain_positions[:, None], strict=True))
        alone = {b.term[0]: b.positions for b in self.blocks if len(b.term) == 1}
        found = {}
        for number, variable in enumerate(self.variables):
            positions = alone.get(number, plain.get(label_of(variable.source)))
            if variable.levels is None and positions is not None and positions.min() >= 0:
                found[number] = positions
        return found

    def lower_columns(self) -> dict[int, Ints]:
        """For each column of a product, those of the terms that have only some of its variables."""
        by_term = {frozenset([k]): list(own) for k, own in self.numeric_columns().items()}
        for block in self.blocks:
            by_term.setdefault(frozenset(block.term), []).extend(block.positions)
        lower: dict[int, Ints] = {}
        for term, own in by_term.items():
            parts = (part for k in range(1, len(term)) for part in combinations(term, k))
            columns = {j for part in parts for j in by_term.get(frozenset(part), ())} - {-1}
            if columns:
                lower |= dict.fromkeys({*own} - {-1}, np.array(sorted(columns)))
        return lower

    def multiply_filled(self, x: Floats, values: Mapping[int, Floats | Ints]) -> None:
        """Make products agree with the fillings of the numeric variables in them, in place."""
        if not (products := [block for block in self.blocks if len(block.term) > 1]):
            return
        filled = {**values, **{k: x[:, columns] for k, columns in self.numeric_columns().items()}}
        for block in products:
            kept = block.positions[block.positions >= 0]
            again = block.products(filled)[block.positions >= 0]
            x.T[kept] = np.where(np.isnan(again), x.T[kept], again)

    def for_names_only(self) -> "Blueprint":
        """For a result that never builds the design again, and so needs nothing that was learnt."""
        return replace(self.without_values(np.empty(0, int)), scores=None)

    def without_values(self, needed: Ints | None = None) -> "Blueprint":
        """For an archive without data: normal scores of the ``needed`` columns, from a grid."""
        essential = [*self.offsets, self.strata]
        if needed is None:  # A regression's first variable is its response, which evaluate reads.
            essential.append(0)
        if needed is None or (self.filling is not None and len(needed) > 0):
            needed = np.arange(len(self.names))
        used = {k for b in self.blocks if np.isin(b.positions, needed).any() for k in b.variables}
        variables = [
            replace(
                variable,
                states=[
                    without_values(state)
                    for state in variable.states
                    if number in used or number in essential
                ],
            )
            for number, variable in enumerate(self.variables)
        ]
        scores = None if self.scores is None else self.scores.only(needed).coarsened()
        return replace(
            self, variables=variables, scores=scores, filling=self.filling if len(needed) else None
        )


def refuse_infinite(
    is_infinite: Mask | np.bool_, names: list[str], for_zeros: str = "try log1p"
) -> None:
    """An infinite value would spoil every coefficient, and is not the same as a missing one."""
    if infinite := [names[j] for j in np.flatnonzero(is_infinite)]:
        raise ScvstatsError(
            f"There are infinite values in {listing(infinite)}. Correct them or set them to NaN; "
            f"if they come from log(0), {for_zeros}."
        )
