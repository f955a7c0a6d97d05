"""A fit's bends and products under the user's names, and in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Blueprint
from scvstats._formula.labels import name_of
from scvstats._numerics.curves import INDEX, Curves, Ramp, Source
from scvstats._report.shape_words import corners, on_axis, shape_in_words
from scvstats._scv.numerics.fit import Clustering
from scvstats._scv.numerics.shapes import Shape
from scvstats._transforms.scores import unscored

_INDEX_NAME = "Straight-line fit"
_COLUMNS = ["kind", "variables", "shape", "knots", "size"]


class Axis(NamedTuple):
    """How a source is shown. ``columns`` are in the order of its ``name``.

    A cluster's ``unit`` is the SD, and its ``sign`` points it the way of its first column. A factor
    or a level has names for its two ``levels``.
    """

    name: str
    columns: Ints
    unit: str = ""
    sign: float = 1.0
    levels: tuple[str, ...] = ()

    @property
    def brief(self) -> str:
        """The name, without a cluster's members."""
        return self.name.partition(" (")[0] if self.unit else self.name


@dataclass(frozen=True)
class NamedCurves:
    """``names`` are those of the design's columns and then of the factors' levels."""

    curves: Curves
    blueprint: Blueprint
    clustering: Clustering
    names: list[str]

    def axis(self, key: int) -> Axis:
        """The axis of one source."""
        source = self.curves.sources[key]
        if key == INDEX:
            return Axis(_INDEX_NAME, source.columns)
        if source.variable >= len(self.blueprint.names):
            return Axis(self.names[source.variable], source.columns, levels=("no", "yes"))
        if source.variable >= 0:
            return self._of_factor(source) or Axis(self.names[source.variable], source.columns)
        order = np.argsort(-self.clustering.own_rsquared[source.columns].round(12), kind="stable")
        members = f"{self.names[source.columns[order[0]]]} and {len(order) - 1:,} more"
        name = f"Cluster {self._cluster(source)} ({members})"
        return Axis(name, source.columns[order], " SD", float(np.sign(source.loadings[order[0]])))

    def in_units(self, key: int, values: Floats) -> Floats:
        """A source's values as they are shown: before any normal scores, or a cluster's in SDs."""
        source, axis = self.curves.sources[key], self.axis(key)
        if axis.unit:
            return axis.sign * values
        return unscored(self.blueprint.scores, source.variable, values + source.centre)

    def axes(self, shape: Shape) -> list[Axis]:
        """The axes of a shape's sources, of which the second may be a whole factor."""
        axes = list(map(self.axis, shape.sources))
        if shape.is_by_factor:
            term = self.blueprint.terms[axes[1].columns[0]]
            block = next(b for b in self.blueprint.blocks if axes[1].columns[0] in b.positions)
            name = " × ".join(name_of(self.blueprint.variables[k]) for k in block.term)
            axes[1] = Axis(name, np.flatnonzero(np.array(self.blueprint.terms) == term))
        return axes

    def band_names(self, shape: Shape) -> list[str]:
        """The values of a product's second source that each of its lines is for."""
        key, lines = shape.sources[1], shape.lines
        if shape.is_by_factor:
            return [self.names[int(line.band[0])].partition("[")[2][:-1] for line in lines]
        axis, ends = self.axis(key), [self.in_units(key, np.array(line.band)) for line in lines]
        if axis.levels and len(lines) == len(axis.levels):
            return list(axis.levels)
        span = float(np.ptp(ends))
        texts = [dict.fromkeys(on_axis(end, span) for end in np.sort(pair)) for pair in ends]
        return [" to ".join(each) + axis.unit for each in texts]

    def label(self, shape: Shape) -> str:
        """A shape's name, such as "lstat" or "rm × ptratio"."""
        return " × ".join(axis.name for axis in self.axes(shape))

    def frame(self, shapes: list[Shape]) -> pd.DataFrame:
        """The frame that ``SCVResults.curves`` returns."""
        index = pd.Index(list(map(self.label, shapes)), name="term", dtype=str)
        return pd.DataFrame(list(map(self._row, shapes)), index, _COLUMNS).astype({"size": float})

    def term_names(self) -> list[str]:
        """A name for each of the terms, on the scale that the model was fitted on."""
        return [
            f"{self._ramp_name(term.ramps[0])} squared"
            if term.is_square
            else " × ".join(map(self._ramp_name, term.ramps))
            for term in self.curves.terms
        ]

    def owners(self) -> list[str]:
        """For each term, the variable or cluster that it bends, or the pair that it joins."""
        names = {key: self.axis(key).brief for key in self.curves.sources}
        names |= {key: name.lower() for key, name in names.items() if self.axis(key).unit}
        return [" × ".join(names[key] for key in term.sources) for term in self.curves.terms]

    def renamed(self, names: Mapping[str, str]) -> "NamedCurves":
        """The same under other names for some columns."""
        new = [names.get(name, name) for name in self.names]
        return NamedCurves(self.curves, self.blueprint, self.clustering, new)

    def _row(self, shape: Shape) -> dict[str, object]:
        key, *others = shape.sources
        columns = np.concatenate([axis.columns for axis in self.axes(shape)])
        shared = {"variables": [self.names[j] for j in pd.unique(columns)], "size": shape.size}
        if others:
            return shared | {"kind": "product", "shape": "", "knots": []}
        (line,) = shape.lines
        points, places = np.unique(self.in_units(key, line.grid), return_index=True)
        turns = corners(points, line.heights[places])
        knots, span = points[turns[1:-1]].tolist(), points[-1] - points[0]
        names = [on_axis(knot, span) + self.axis(key).unit for knot in knots]
        words = shape_in_words(points[turns], line.heights[places[turns]], names)
        return shared | {"kind": "link" if key == INDEX else "bend", "shape": words, "knots": knots}

    def _ramp_name(self, ramp: Ramp) -> str:
        source = self.curves.sources[ramp.source]
        is_cluster = ramp.source != INDEX and source.variable < 0
        name = f"LV{self._cluster(source)}" if is_cluster else self.axis(ramp.source).name
        if not ramp.is_hinge:
            return name
        knot = on_axis(ramp.zero + source.centre * (not is_cluster), ramp.high - ramp.low)
        return f"{name} {'above' if ramp.zero == ramp.low else 'below'} {knot}"

    def _cluster(self, source: Source) -> int:
        return int(self.clustering.labels[source.columns[0]]) + 1

    def _of_factor(self, source: Source) -> Axis | None:
        """The axis of a column that by itself codes a factor of two levels."""
        for block in self.blueprint.blocks:
            variable, contrast = self.blueprint.variables[block.term[0]], block.contrasts[0]
            is_its = len(block.term) == 1 and block.positions.tolist() == [source.variable]
            if is_its and contrast is not None and len(levels := variable.levels or []) == 2:
                names = tuple(str(levels[k]) for k in contrast[:, 0].argsort())
                return Axis(name_of(variable), source.columns, levels=names)
        return None
