"""The candidates of a search for curves, each made when it is first offered and then held."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.curves import INDEX, Curve, Ramp, Source
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._selection.curves.ramps import Ramps, products_with
from scvstats._selection.curves.sources import Sources
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import WHOLE

Term = int | Curve
"""A straight term, by its number in the table, or a curve."""


class Stock:
    """``known`` are the sources that have been asked for, and ``values`` are theirs by row."""

    def __init__(self, problem: SelectionProblem, sources: Sources, index: Source | None) -> None:
        self._problem, self.sources, self.index = problem, sources, index
        self.known: dict[int, Source] = {}
        self.values: dict[int, Floats] = {}
        self._ramps: dict[int, Ramps] = {}
        self._products: dict[tuple[Ramp, Ramp], Curve | None] = {}
        self._vectors: dict[Term, Floats] = {}

    def ramps(self, key: int) -> Ramps:
        """The line and hinges of one source."""
        if key not in self._ramps:
            self._ramps[key] = Ramps.of(key, self._values_of(key))
        return self._ramps[key]

    def bends(self, keys: Iterable[int], both_ways: bool) -> list[Curve]:
        """The bends of some sources."""
        return [bend for key in keys for bend in self.ramps(key).bends(both_ways)]

    def alike(self, keys: list[int], least: float) -> set[tuple[int, int]]:
        """The pairs of these sources whose correlation is at least so large."""
        vectors = np.vstack([self._problem.kept[:0], *self.vectors(keys)])
        return {(keys[j], keys[k]) for j, k in np.argwhere(np.abs(vectors @ vectors.T) >= least)}

    def products(self, factors: Iterable[Ramp]) -> list[Curve]:
        """Every product of two factors from different sources, if it rests on enough rows."""
        ordered, found = sorted(set(factors)), []
        for first in ordered:
            others = [other for other in ordered if other.source > first.source]
            if new := [other for other in others if (first, other) not in self._products]:
                made = products_with(first, new, self.values)
                self._products |= {(first, other): made[k] for k, other in enumerate(new)}
            found += [self._products[first, other] for other in others]
        return [product for product in found if product is not None]

    def vectors(self, terms: Sequence[Term]) -> list[Floats]:
        """The unit vectors of each term: one, or for a whole unit an orthonormal basis."""
        new = [term for term in terms if term not in self._vectors]
        singles = [term for term in new if not self.is_whole(term)]
        for part in blocks(len(singles), len(self.sources.x), 4 * IN_CACHE):
            values = np.array(list(map(self._values_of, singles[part])))
            self._vectors |= zip(
                singles[part], self._problem.vectors_of(values)[:, None], strict=True
            )
        for term in new:
            if isinstance(term, int) and self.is_whole(term):
                self._vectors[term] = self._basis_of(term)
        return [self._vectors[term] for term in terms]

    def curvatures(self, bends: list[Curve]) -> list[Floats]:
        """The unit vector of what its source's straight line leaves of each bend."""
        found: list[Floats] = []
        self.vectors([*dict.fromkeys(bend.sources[0] for bend in bends), *bends])
        for (key,), own in groupby(bends, lambda bend: bend.sources):
            bent, line = np.vstack(self.vectors(list(own))), self._vectors[key]
            found += list(unit_vectors(bent - bent @ line.T * line)[:, None])
        return found

    def is_whole(self, term: Term) -> bool:
        """Whether a term is a factor or spline as a whole."""
        return isinstance(term, int) and term != INDEX and self.sources.table.kinds[term] == WHOLE

    def _values_of(self, term: Term) -> Floats:
        if isinstance(term, Curve):
            return term.values(self.values)
        if term not in self.values:
            self.known[term] = self.index if term == INDEX and self.index else self.sources[term]
            self.values[term] = self.known[term].values(self.sources.x)
        return self.values[term]

    def _basis_of(self, whole: int) -> Floats:
        table = self.sources.table
        parts = self.sources.of_term(whole) or table.units[table.clusters[whole]].columns.tolist()
        return orthonormal(np.vstack(self.vectors(list(parts))))
