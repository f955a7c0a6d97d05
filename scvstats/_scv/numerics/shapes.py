"""What a curved model does along each source that bends, and each pair that interacts.

A shape is an accumulated local effect (Apley & Zhu 2020). The source's range is cut into bins, each
row is moved across its own bin, and the mean changes in the linear predictor are added up. So no
row is taken far from where rows lie, which with correlated columns would show only extrapolation.

A column moves alone. A cluster's component or a level moves its columns together, each by its
regression on it. A product has a line for each of some bands of its second source, and those
with the levels of one factor are one shape. A bend of the index is a change of link, and is shown
as the model's mean prediction at each value of the index.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.curves import INDEX
from scvstats._numerics.gram_schmidt import residuals_on
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._sample.sample import Sample
from scvstats._sample.units import Unit

_MOST_LEVELS = 10  # Of a factor get a line, the commonest first.
_BINS = 12  # Of equal counts, which the knots cut further.
_DIGITS = 9  # Of a source's range. An indicator that is made of several columns is not exact.


@dataclass(frozen=True, eq=False)
class Line:
    """``heights`` over a ``grid``, for the rows whose second source is within a ``band``.

    For a factor, both ends of the band are the level's number, as in ``TermTable.variables``.
    """

    grid: Floats
    heights: Floats
    band: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Shape:
    """The ``lines`` along the first of one or two ``sources``, each with a mean of 0 in its rows.

    ``size`` is the SD of what a bend adds to a straight line, or a product to its two factors.
    Where ``is_by_factor``, the second source stands for all the levels of its factor.
    """

    sources: tuple[int, ...]
    lines: list[Line]
    knots: Floats
    size: float
    is_by_factor: bool


def shapes_of(sample: Sample, model: TermModel) -> list[Shape]:
    """A model's bends and products, the largest first."""
    rows, terms, shapes = _Rows(sample, model), model.curves.terms, []
    hinges = [ramp for term in terms for ramp in term.ramps if ramp.is_hinge]
    for group in _grouped(rows):
        along, *by = keys = rows.ordered(group[0])
        knots = np.unique([hinge.zero for hinge in hinges if hinge.source == along])
        lines = rows.lines(keys, knots)
        size = rows.size_of_products(group) if by else rows.size_of_bend(along, *lines)
        shapes.append(Shape(keys, lines, knots, size, rows.factor_in(keys) is not None))
    return sorted(shapes, key=lambda shape: -shape.size)


def redrawn(sample: Sample, model: TermModel, shapes: list[Shape]) -> list[Shape]:
    """The same shapes under another model that has their sources."""
    rows = _Rows(sample, model)
    return [replace(shape, lines=rows.lines(shape.sources, shape.knots)) for shape in shapes]


def _grouped(rows: "_Rows") -> list[list[tuple[int, ...]]]:
    """The sources of each shape's terms."""
    groups: dict[object, list[tuple[int, ...]]] = {}
    for keys in dict.fromkeys(term.sources for term in rows.model.curves.terms):
        factor = rows.factor_in(keys)
        name = keys if factor is None else (rows.ordered(keys)[0], factor)
        groups.setdefault(name, []).append(keys)
    return list(groups.values())


def _ranks(values: Floats) -> Ints:
    """Each value's place among the distinct ones."""
    shares = (values - values.min()) / (np.ptp(values) + TINY)
    return np.unique(shares.round(_DIGITS), return_inverse=True)[1]


def _thirds(values: Floats) -> list[Ints]:
    """The rows of each third of a source's values, or as near to that as their ties allow."""
    ranks = _ranks(values)
    cuts = np.quantile(ranks, [1 / 3, 2 / 3], method="lower").clip(max=ranks.max() - 1)
    bands = np.unique(cuts).searchsorted(ranks)
    return [np.flatnonzero(bands == band) for band in np.unique(bands)]


def _grid(values: Floats, knots: Floats) -> Floats:
    """The edges of the bins: the ends, and unless those are all, some quantiles and the knots."""
    low, high = values.min(), values.max()
    if _ranks(values).max() < 2:
        return np.array([low, high])
    quantiles = np.quantile(values, np.linspace(0, 1, _BINS + 1), method="nearest")
    return np.union1d(quantiles, knots[(knots > low) & (knots < high)])


class _Rows:
    """A model on the rows of a sample. ``values`` are its sources' there."""

    def __init__(self, sample: Sample, model: TermModel) -> None:
        self.x, self.weights, self.units = sample.x, sample.row_weights, sample.units
        self.model, self.effects = model, model.curve_effects[:, 0]
        self.values = model.curves.source_values(self.x)

    def factor_in(self, keys: tuple[int, ...]) -> Unit | None:
        """The factor, if a product joins one of its levels to something that is no level."""
        units = [unit for key in keys if (unit := self._unit_of(key))]
        return units[0] if len(keys) == 2 and len(units) == 1 and units[0].is_factor else None

    def ordered(self, keys: tuple[int, ...]) -> tuple[int, ...]:
        """The source that goes along the axis comes first. It is no level, and has more values."""
        return tuple(
            sorted(
                keys, key=lambda key: (bool(self._unit_of(key)), -_ranks(self.values[key]).max())
            )
        )

    def lines(self, keys: tuple[int, ...], knots: Floats) -> list[Line]:
        """The lines along the first source, in each band of any second."""
        along, lines = self.values[keys[0]], []
        for band, rows in self._bands(keys).items():
            grid = _grid(along[rows], knots)
            is_link = keys == (INDEX,)
            heights = self._link(grid) if is_link else self._accumulated(keys[0], rows, grid)
            heights -= np.average(np.interp(along[rows], grid, heights), weights=self.weights[rows])
            lines.append(Line(grid, heights, band))
        return lines

    def size_of_bend(self, key: int, line: Line) -> float:
        """The SD of what a bend adds to a straight line. A link's is that of its own terms."""
        values = self.values[key]
        if key == INDEX:
            return self._spread_beyond([values], self._total_of([(key,)]))
        return self._spread_beyond([values], np.interp(values, line.grid, line.heights))

    def size_of_products(self, group: list[tuple[int, ...]]) -> float:
        """The SD of what the products of these pairs add to their factors."""
        own = (term for term in self.model.curves.terms if term.sources in group)
        factors = [ramp.values(self.values) for term in own for ramp in term.ramps]
        return self._spread_beyond(factors, self._total_of(group))

    def _total_of(self, group: list[tuple[int, ...]]) -> Floats:
        """What the terms that have these sources add to each row's linear predictor."""
        pairs = zip(self.model.curves.terms, self.effects, strict=True)
        parts = [
            effect * term.values(self.values) for term, effect in pairs if term.sources in group
        ]
        return np.asarray(np.sum(parts, axis=0))

    def _bands(self, keys: tuple[int, ...]) -> dict[tuple[float, float], Ints]:
        """The rows of each line."""
        if (unit := self.factor_in(keys)) is None:
            by = self.values[keys[-1]]
            parts = _thirds(by) if len(keys) > 1 else [np.arange(len(by))]
            return {(float(by[rows].min()), float(by[rows].max())): rows for rows in parts}
        before = self.units[: self.units.index(unit)]
        numbers = (
            self.x.shape[1] + sum(len(each.names) for each in before) + unit.level_of_rows(self.x)
        )
        levels, counts = np.unique(numbers, return_counts=True)
        shown = np.sort(levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]).tolist()
        return {(level, level): np.flatnonzero(numbers == level) for level in shown}

    def _unit_of(self, key: int) -> Unit | None:
        """The unit that a source is a level of."""
        source = self.model.curves.sources[key]
        if source.variable < self.x.shape[1]:
            return None
        ends = self.x.shape[1] + np.cumsum([len(unit.names) for unit in self.units])
        return self.units[int(ends.searchsorted(source.variable, "right"))]

    def _spread_beyond(self, variables: list[Floats], values: Floats) -> float:
        left = residuals_on(np.array(variables), values, self.weights)
        return float(np.sqrt(np.average(left**2, weights=self.weights)))

    def _step_along(self, key: int) -> Floats:
        """The change in each column as a source rises by 1. A level moves all of its factor's."""
        source, step = self.model.curves.sources[key], np.zeros(self.x.shape[1])
        values, unit = self.values[key] - self.values[key].mean(), self._unit_of(key)
        columns = np.union1d(source.columns, unit.columns) if unit else source.columns
        step[columns] = (
            (self.x[:, columns] - self.x[0, columns]).T @ values / (values @ values + TINY)
        )
        return step

    def _link(self, grid: Floats) -> Floats:
        """The heights of the broken line in the index that is nearest to the predictions."""
        roots = np.sqrt(self.weights)
        tents = np.array([np.interp(self.values[INDEX], grid, each) for each in np.eye(len(grid))])
        (eta,) = self.model.predict(self.x)
        return np.asarray(np.linalg.lstsq((tents * roots).T, eta * roots, rcond=None)[0], float)

    def _accumulated(self, key: int, rows: Ints, grid: Floats) -> Floats:
        """The sums of the mean changes across the bins. One that has no row borrows the next."""
        along, step = self.values[key], self._step_along(key)
        rows = rows[along[rows].argsort(kind="stable")]
        ends = along[rows].searchsorted(grid[1:], "right")
        parts = [rows[a : max(b, a + 1)] for a, b in zip([0, *ends[:-1]], ends, strict=True)]
        rows, bins = np.concatenate(parts), np.arange(len(parts)).repeat(list(map(len, parts)))
        changes = self._after(step, rows, grid[bins + 1] - along[rows])
        changes -= self._after(step, rows, grid[bins] - along[rows])
        weights = self.weights[rows]
        return np.append(
            0, np.cumsum(np.bincount(bins, changes * weights) / np.bincount(bins, weights))
        )

    def _after(self, step: Floats, rows: Ints, counts: Floats) -> Floats:
        """The part of the linear predictor that moves, once each row has taken so many steps."""
        model, curves = self.model, self.model.curves
        follows = {key: step[each.columns] @ each.loadings for key, each in curves.sources.items()}
        moved = {key: self.values[key][rows] + follows[key] * counts for key in follows}
        total = step[model.columns] @ model.slopes[:, 0] * counts
        for term, effect in zip(curves.terms, self.effects, strict=True):
            if any(follows[key] for key in term.sources):
                total += effect * term.values(moved)
        return np.asarray(total)
