"""Bends and products: the terms of a model that are not straight lines in its columns.

A source s is a column, or a fixed combination of columns. Every curve is made of ramps,

    clip(s, low, high) - zero,

which follow s between two ends and are level beyond them. A hinge is a ramp from a knot to one end
of the training range. A bend is a hinge or the square of a ramp, and a product multiplies the ramps
of two sources. So no curve grows outside the training range, and there only a model's straight part
extrapolates.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints

INDEX = -1
"""The key of the source that is the straight model's linear predictor."""


@dataclass(frozen=True, eq=False)
class Source:
    """``(x[:, columns] - means) @ loadings``. ``variable`` is as in ``TermTable.variables``.

    Adding ``centre`` to a column or to the index gives back its own scale.
    """

    columns: Ints
    means: Floats
    loadings: Floats
    variable: int
    centre: float

    def values(self, x: Floats) -> Floats:
        """A value for each row."""
        centred = x.T[self.columns]
        centred -= self.means[:, None]
        return np.asarray(np.dot(self.loadings, centred))


@dataclass(frozen=True, order=True)
class Ramp:
    """``clip(s, low, high) - zero``, where s is the source whose key is ``source``."""

    source: int
    low: float
    high: float
    zero: float

    @property
    def is_hinge(self) -> bool:
        """Whether it starts from a knot, which is then its ``zero``."""
        return self.zero in (self.low, self.high)

    def values(self, sources: Mapping[int, Floats]) -> Floats:
        """A value for each row, given the sources' own."""
        values = sources[self.source].clip(self.low, self.high)
        values -= self.zero
        return values


@dataclass(frozen=True)
class Curve:
    """One ramp, or the product of two held between ``floor`` and ``ceiling``."""

    ramps: tuple[Ramp, ...]
    floor: float = -np.inf
    ceiling: float = np.inf

    @property
    def is_product(self) -> bool:
        """Whether it joins two sources."""
        return len(self.sources) > 1

    @property
    def is_link(self) -> bool:
        """Whether it bends the index, and so the fit as a whole."""
        return self.sources == (INDEX,)

    @property
    def is_square(self) -> bool:
        """Whether it multiplies a ramp by itself."""
        return len(self.ramps) > len(self.sources)

    @cached_property
    def sources(self) -> tuple[int, ...]:
        """The keys of the curve's one or two sources."""
        return tuple(dict.fromkeys(ramp.source for ramp in self.ramps))

    def values(self, sources: Mapping[int, Floats]) -> Floats:
        """A value for each row, given the sources' own."""
        values = self.ramps[0].values(sources)
        if len(self.ramps) > 1:
            values *= self.ramps[1].values(sources)
            values.clip(self.floor, self.ceiling, out=values)
        return values


@dataclass(frozen=True, eq=False)
class Curves:
    """Some curves, as ``terms``, and the ``sources`` that they are made of."""

    terms: list[Curve]
    sources: dict[int, Source]

    @classmethod
    def of(cls, terms: Iterable[Curve], known: Mapping[int, Source]) -> "Curves":
        """These terms, with those of the ``known`` sources that they need."""
        terms = list(terms)
        return cls(terms, {key: known[key] for term in terms for key in term.sources})

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: "Curves") -> "Curves":
        return Curves(self.terms + other.terms, self.sources | other.sources)

    @property
    def columns(self) -> Ints:
        """The columns that any source reads."""
        read = [source.columns for source in self.sources.values()]
        return np.unique(np.concatenate([np.empty(0, dtype=int), *read]))

    def only(self, places: Iterable[int]) -> "Curves":
        """Some of the terms."""
        return Curves.of((self.terms[place] for place in places), self.sources)

    def source_values(self, x: Floats) -> dict[int, Floats]:
        """Each source's value in each row."""
        return {key: source.values(x) for key, source in self.sources.items()}

    def appended_to(self, columns: Floats, x: Floats) -> Floats:
        """Some columns and then the terms of the rows x, as a column-major array."""
        sources, width = self.source_values(x), columns.shape[1]
        joined = np.empty((width + len(self), len(x)))
        joined[:width] = columns.T
        for row, term in zip(joined[width:], self.terms, strict=True):
            row[:] = term.values(sources)
        return joined.T


NO_CURVES = Curves([], {})
