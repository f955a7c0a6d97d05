"""How the design changes, on average over some rows, when one variable does.

A column is a product of its variables' codes, so it is linear in each. Setting a factor to one
level, or a number to 1, and averaging the products over the rows therefore gives all that an effect
needs: a level's is its average less the reference's, and a number's is its average itself. Only a
variable that enters through a function needs more, which is that function's slope at each row.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.reading import Level, as_labels
from scvstats._formula.blueprint import Block, Blueprint, Variable
from scvstats._formula.labels import name_of, reference_of
from scvstats._formula.observed import Observed
from scvstats._formula.replay import values_at
from scvstats._formula.tokens import columns_of, label_of
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

PER_UNIT = "per unit"
_MOST_VALUES = 12  # Of a number by whose values the rows may be divided.
_NUDGE = 1e-5  # SDs, for a slope.


@dataclass(frozen=True, eq=False)
class Averages:
    """The mean of the design's ``columns`` that hold one variable, as ``values[group, code]``.

    A code is a factor's level or one of a number's columns. The ``groups`` are the levels of
    another variable, or the one group None of all the rows.
    """

    groups: list[Level | None]
    columns: Ints
    values: Floats


class Change(NamedTuple):
    """``rows[group, contrast]`` is the mean change in the whole design."""

    contrasts: list[str]
    groups: list[Level | None]
    rows: Floats


class UsedRows(NamedTuple):
    """The design of the rows used, their weights, and what else they held."""

    x: Floats
    weights: Floats
    observed: Observed


class Changes:
    """Without the ``rows``, only the ``saved`` averages are known, by variable and ``by``."""

    def __init__(
        self,
        blueprint: Blueprint,
        rows: UsedRows | None,
        saved: Mapping[tuple[int, str | None], Averages],
    ) -> None:
        self.blueprint, self._rows, self._saved = blueprint, rows, saved
        self._plain = dict(zip(blueprint.plain, blueprint.plain_positions.tolist(), strict=True))
        self._numeric = blueprint.numeric_columns()
        self._blocks: dict[int, list[Block]] = {}
        for block in blueprint.blocks:
            for k in block.variables:
                self._blocks.setdefault(k, []).append(block)

    def holders(self, name: str) -> list[int]:
        """The variable with this label, or else those that read this column of the table."""
        sources = {k: self.blueprint.variables[k].source for k in self._blocks}
        for k, source in sources.items():
            if not isinstance(source, str) and _is_called(self.blueprint.variables[k], name):
                return [k]
        found = [k for k, source in sources.items() if name in columns_of(source)]
        if not found and name not in self._plain:
            names = [
                *self._plain,
                *(name for each in sources.values() for name in columns_of(each)),
            ]
            raise ScvstatsError(
                f"{name!r} is not a variable of the model, whose variables are "
                f"{listing(list(dict.fromkeys(names)))}."
            )
        return found

    def partners(self, k: int) -> list[int]:
        """The variables that share a product with this one."""
        return list({other: None for b in self._blocks[k] for other in b.variables if other != k})

    @cached_property
    def in_products(self) -> dict[str, int]:
        """The variables that share a product with another, by their labels."""
        return {
            label_of(self.blueprint.variables[k].source): k
            for k in self._blocks
            if self.partners(k)
        }

    def is_discrete(self, k: int) -> bool:
        """Whether a variable is a factor, or a number with two values."""
        pairs, columns = self.blueprint.two_values, self._numeric.get(k)
        if self.blueprint.variables[k].levels is not None:
            return True
        return pairs is not None and columns is not None and not np.isnan(pairs[:, columns]).any()

    def change(self, name: str, by: str | None) -> Change:
        """Each level of a factor against its reference, or else one unit of a number."""
        holders = self.holders(name)
        variables = [self.blueprint.variables[k] for k in holders]
        if any(variable.levels for variable in variables):
            if len(holders) == 1 and not (name in self._plain and variables[0].source != name):
                return self.of_variable(holders[0], by)
            labels = listing([label_of(variable.source) for variable in variables])
            raise ScvstatsError(f"{name!r} enters in several ways, as {labels}. Name one of them.")
        if len(holders) == 1 and variables[0].width == 1 and _is_called(variables[0], name):
            return self.of_variable(holders[0], by)
        return self._per_step(self._plain.get(name), *self._slopes(name, holders, by))

    def of_variable(self, k: int, by: str | None) -> Change:
        """``change`` for a factor, or for a number of one column, whatever else reads its input."""
        (groups, rows), levels = self.averaged(k, by), self.blueprint.variables[k].levels
        if levels is None:
            return self._per_step(self._numeric.get(k, [None])[0], groups, rows)
        if len(levels) == 1:
            raise ScvstatsError(f"The factor has the one level {levels[0]!r}, and so no effect.")
        reference = self.reference(k)
        contrasts = [f"{level} vs {levels[reference]}" for level in levels]
        del contrasts[reference]
        return Change(contrasts, groups, np.delete(rows - rows[:, [reference]], reference, axis=1))

    def _per_step(self, column: int | None, groups: list[Level | None], slopes: Floats) -> Change:
        """The change for one unit, or for the gap if the number's own column has two values."""
        pairs = self.blueprint.two_values
        if column is None or pairs is None or np.isnan(pairs[0, column]):
            return Change([PER_UNIT], groups, slopes)
        low, high = pairs[:, column]
        return Change([f"{high:g} vs {low:g}"], groups, slopes * (high - low))

    def reference(self, k: int) -> int:
        """The level of a factor that its coding compares the others with, or else the first."""
        contrasts = (b.contrasts[b.variables.index(k)] for b in self._blocks[k])
        found = (reference_of(contrast) for contrast in contrasts if contrast is not None)
        return next((level for level in found if level is not None), 0)

    def averaged(self, k: int, by: str | None) -> tuple[list[Level | None], Floats]:
        """The groups, and ``Averages.values`` with a place for every column of the design."""
        found = self._saved.get((k, by)) or self._averages(k, by)
        rows = np.zeros((*found.values.shape[:2], len(self.blueprint.names)))
        rows[:, :, found.columns] = found.values
        return found.groups, rows

    def groups_of(self, by: str | None, variables: list[int]) -> list[Level | None]:
        """The levels of ``by``, which the averages of some variables may have saved."""
        return self.averaged(variables[0], by)[0] if variables else list(self._groups(by))

    def for_saving(self, least_rows: int) -> dict[tuple[int, str | None], Averages]:
        """The averages of each variable in a product: over all rows, and by its discrete partners.

        A group of under ``least_rows`` would give its rows away, so such a partner is left out.
        """
        if self._rows is None:
            return {}
        found = {}
        for k in self.in_products.values():
            discrete = filter(self.is_discrete, self.partners(k))
            for by in [None, *(name_of(self.blueprint.variables[each]) for each in discrete)]:
                if min(mask.sum() for mask in self._groups(by).values()) >= least_rows:
                    found[k, by] = self._averages(k, by)
        return found

    def _averages(self, k: int, by: str | None) -> Averages:
        variable, blocks = self.blueprint.variables[k], self._blocks[k]
        codes: Any = np.arange(len(variable.levels)) if variable.levels else np.eye(variable.width)
        groups = self._groups(by) if by is not None or self.partners(k) else {None: None}
        columns, parts = [], []
        for block in blocks:
            if len(block.variables) == 1:
                means = np.tile(block.products({k: codes}).T, (len(groups), 1, 1))
            else:
                n = len(self._needed_rows().x)
                each = [
                    self._means(block, k, code[None].repeat(n, axis=0), groups) for code in codes
                ]
                means = np.stack(each, axis=1)
            columns.append(block.positions[block.positions >= 0])
            parts.append(means[:, :, block.positions >= 0])
        if isinstance(variable.source, str) and variable.source in self._plain:
            columns.append(np.array([self._plain[variable.source]]))
            parts.append(np.ones((len(groups), 1, 1)))
        return Averages(list(groups), np.concatenate(columns), np.concatenate(parts, axis=2))

    def _slopes(
        self, name: str, holders: list[int], by: str | None
    ) -> tuple[list[Level | None], Floats]:
        """The mean slope of every column along a number that may enter through functions."""
        groups = self._groups(by) if by is not None or holders else {None: None}
        rows = np.zeros((len(groups), len(self.blueprint.names) + 1))  # The last is position -1.
        if name in self._plain:
            rows[:, self._plain[name]] = 1
        for k in holders:
            slopes = self._slope_of(self.blueprint.variables[k], name)
            for block in self._blocks[k]:
                rows[:, block.positions] += self._means(block, k, slopes, groups)
        return list(groups), rows[:, None, :-1]

    def _slope_of(self, variable: Variable, name: str) -> Floats:
        rows, source = self._needed_rows(), variable.source
        if source == name:
            return np.ones((len(rows.x), 1))
        inputs = {each: rows.observed.inputs.get(each) for each in columns_of(source)}
        if (
            name not in inputs
            or any(each is None for each in inputs.values())
            or self.blueprint.scores
        ):
            raise ScvstatsError(
                f"{label_of(source)!r} has no slope along {name!r}. Name a numeric column that "
                "enters as it is or through smooth functions, or see plot('effect')."
            )
        values = rows.observed.inputs[name]
        nudge, ends = _NUDGE * np.nanstd(values), (np.nanmin(values), np.nanmax(values))
        below, above = np.clip([values - nudge, values + nudge], *ends)  # A spline ends there.
        first, second = (
            values_at(self.blueprint, variable, inputs | {name: each}) for each in (below, above)
        )
        return np.asarray((second - first) / (above - below)[:, None])

    def _means(self, block: Block, k: int, own: Floats | Ints, groups: Mapping[Any, Any]) -> Floats:
        """A block's mean in each group, with one variable's values replaced. Gaps are left out."""
        products = block.products({each: self._values(each) for each in block.variables} | {k: own})
        weights = self._needed_rows().weights * ~np.isnan(products).any(axis=0)
        masks = np.array(list(groups.values())) * weights
        totals = masks.sum(axis=1, keepdims=True)
        return np.asarray(masks @ np.nan_to_num(products).T / np.where(totals > 0, totals, np.nan))

    def _values(self, k: int) -> Floats | Ints:
        rows = self._needed_rows()
        return rows.x[:, self._numeric[k]] if k in self._numeric else rows.observed.values[k]

    def _groups(self, by: str | None) -> dict[Any, Mask]:
        """The rows at each level of a factor, or at each of a number's few values."""
        rows = self._needed_rows()
        if by is None:
            return {None: np.ones(len(rows.x), dtype=bool)}
        holders = self.holders(by)
        if by not in self._plain and (levels := self.blueprint.variables[holders[0]].levels):
            return {level: self._values(holders[0]) == code for code, level in enumerate(levels)}
        column = self._plain.get(by)
        values: Any = self._values(holders[0])[:, 0] if column is None else rows.x[:, column]
        distinct = np.unique(values[~np.isnan(values)])
        if column is not None and (pairs := self.blueprint.two_values) is not None:
            distinct = distinct if np.isnan(pairs[0, column]) else pairs[:, column]  # Not fillings.
        if len(distinct) > _MOST_VALUES:
            raise ScvstatsError(
                f"by={by!r} has {len(distinct):,} values, and must be a factor or have at most "
                f"{_MOST_VALUES}. Cut it into groups, and use those in the formula."
            )
        return {
            label: values == value
            for label, value in zip(as_labels(distinct), distinct, strict=True)
        }

    def _needed_rows(self) -> UsedRows:
        if self._rows is None:
            raise NeedsRows(
                "This effect is an average over the training rows, and the result was saved "
                "without them, or by an earlier release. Fit again, and save it with its data."
            )
        return self._rows


def _is_called(variable: Variable, name: str) -> bool:
    """Whether this is a variable's label. An expression's spacing and quoting need not match."""
    return re.sub(r"[\s`]", "", label_of(variable.source)) == re.sub(r"[\s`]", "", name)


class NeedsRows(ScvstatsError):
    """An average that was not saved."""
