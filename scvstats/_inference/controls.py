"""A target's controls, as an orthonormal basis that is built row by row (Gram-Schmidt).

Most targets share their first controls, the intercept and the working model's terms. Those rows are
the base, and stay while the rows after them are written again for each target. So a model is known
by its size k: it is the first k rows of the basis, as they now stand.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.rare_levels import UnitModel
from scvstats._inference.sandwich import Base, Sandwich, Slopes
from scvstats._inference.targets import Targets
from scvstats._numerics.gram_schmidt import beyond, extended

if TYPE_CHECKING:
    from scvstats._inference.kernels import Rule

_MOST_BY_LOOPS = 100  # Vectors. More are added sooner by matrix products.


class Stack:
    """The duals of several targets, with their models' residuals and sizes, to test at once."""

    def __init__(self, count: int, n_rows: int) -> None:
        self.duals, self.resids = np.empty((2, count, n_rows))
        self.sizes: list[int] = []

    def slopes(self, sandwich: Sandwich) -> Slopes:
        """The effects, once every row has been written."""
        return sandwich.slopes(self.duals, self.resids, np.array(self.sizes))


class Controls:
    """A ``basis`` with ``room`` for so many controls. Adding some returns the new k."""

    def __init__(self, targets: Targets, room: int) -> None:
        self.targets = targets
        self.basis = np.empty((min(room, targets.n_rows) + 2, targets.n_rows))
        self._added_lengths = np.empty(max(room, 1) + len(targets.table.columns))
        self._base_terms: tuple[int, ...] | None = None

    def start_from(self, terms: tuple[int, ...]) -> int:
        """Make the intercept and these terms the base, unless they already are."""
        if terms != self._base_terms:
            targets, size = self.targets, self._rebuild(terms)
            rows = self.basis[:size]
            resid = beyond(rows, targets.sandwich.response)
            self.base = Base(size, resid, np.einsum("ji,ji->i", rows, rows))
            self._beyond_base = np.full(len(targets.vectors), -1.0)
        return self.base.size

    def _rebuild(self, terms: tuple[int, ...]) -> int:
        """Write the base's rows from the first term that differs, and return their number."""
        k, n_same = self.add(0, self.targets.constant), 0
        if self._base_terms and self.base.size == k + len(self._base_terms):  # Each has a row.
            for new, old in zip(terms, self._base_terms, strict=False):
                if new != old:
                    break
                n_same += 1
        self._base_terms = terms
        return self.add(k + n_same, self.targets.vectors[list(terms[n_same:])])

    def add(self, k: int, vectors: Floats) -> int:
        """Extend the first k rows by what is new in each vector."""
        from scvstats._inference.kernels import NOTHING_NEW, extend

        if len(vectors) <= _MOST_BY_LOOPS:
            return extend(self.basis, k, vectors, self._added_lengths)
        basis = extended(self.basis[:k], vectors, NOTHING_NEW).basis[: len(self.basis) - 1]
        self.basis[k : len(basis)] = basis[k:]
        return len(basis)

    def add_confounders(
        self, k: int, target: int, pool: Ints, rule: "Rule", vectors: Floats | None = None
    ) -> int:
        """Extend the first k rows by those of a ``pool`` that go with the target or with y.

        The pool lists terms, or else rows of ``vectors``.
        """
        from scvstats._inference.kernels import add_confounders

        base, own = self.base, self.targets.vectors
        known = self._beyond_base if vectors is None else np.full(len(vectors), -1.0)
        source = own if vectors is None else vectors
        return add_confounders(
            self.basis, base.size, k, own[target], base.resid, source, pool, known, rule
        )

    def add_target(self, k: int, term: int, stack: Stack) -> None:
        """Extend the first k rows by a term, and put its dual and that model on the ``stack``."""
        size, row = self.add(k, self.targets.vectors[term : term + 1]), len(stack.sizes)
        if size > k:
            length = self._added_lengths[0] * self.targets.lengths[term]
            np.multiply(self.basis[k], 1 / length, out=stack.duals[row])
        else:  # The controls span it, so the data say nothing of its effect.
            stack.duals[row] = 0
        self.targets.sandwich.residuals(self.basis, size, self.base, stack.resids[row])
        stack.sizes.append(size)

    def add_unit(self, k: int, cluster: int) -> UnitModel:
        """Extend the first k rows by a unit's columns."""
        targets = self.targets
        size = self.add(k, targets.vectors[targets.members[cluster]])
        return UnitModel(targets, targets.table.units[cluster], self.residuals(size), size)

    def residuals(self, k: int) -> Floats:
        """The sandwich's residuals in the model of the first k rows."""
        resid = np.empty(self.targets.n_rows)
        self.targets.sandwich.residuals(self.basis, k, self.base, resid)
        return resid

    def slopes(self, terms: Ints, controls_of: Callable[[int], int]) -> Slopes:
        """The effect of each term, given the controls that ``controls_of`` sets up for it."""
        stack = Stack(len(terms), self.targets.n_rows)
        for term in terms.tolist():
            self.add_target(controls_of(term), term, stack)
        return stack.slopes(self.targets.sandwich)
