"""The coordinates in which a penalty is solved, and the way back to the columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.standardise import Standardised
from scvstats._sample.units import Unit

_RANK_TOLERANCE = 1e-12  # Of the top eigenvalue.


@dataclass(frozen=True, eq=False)
class Rotation:
    """Unit vectors in groups: g is ``starts[g] : starts[g + 1]``, penalised by ``weights[g]``.

    ``columns`` is ``mixing @ original``; there is no mixing where they are the same. Ridge's grid
    starts from the coordinates ``before`` its rotation.
    """

    columns: Floats
    starts: Ints
    weights: Floats
    mixing: Any = None
    before: "Rotation | None" = None

    @classmethod
    def of(
        cls, data: Standardised, weights: Floats, units: list[Unit], is_ridge: bool
    ) -> "Rotation":
        """A term's columns become orthonormal, so that its penalty does not depend on its coding.

        Ridge is the same on principal components, of which there are never more than rows.
        """
        rotation = cls(data.columns, np.arange(len(weights) + 1), weights)
        is_free = _is_free(weights)
        sets = [np.flatnonzero(np.isin(data.positions, unit.columns) & is_free) for unit in units]
        if terms := [members for members in sets if len(members) > 1]:
            rotation = rotation._by_term(terms)
        return rotation._on_components() if is_ridge and is_free.any() else rotation

    @property
    def is_forced(self) -> Mask:
        """Which of the ``columns`` are unpenalised."""
        return np.asarray(self.weights.repeat(np.diff(self.starts)) == 0)

    def _by_term(self, terms: Sequence[Ints]) -> "Rotation":
        from scipy import sparse

        pick = sparse.eye(len(self.weights), format="csr")
        alone = np.setdiff1d(np.arange(len(self.weights)), np.concatenate(terms))
        mixings = [
            sparse.csr_matrix(_components(self.columns[members])[1]) @ pick[members]
            for members in terms
        ]
        ranks = np.array([mixing.shape[0] for mixing in mixings])
        penalties = np.sqrt(ranks) * [self.weights[members].mean() for members in terms]
        mixing = sparse.vstack([pick[alone], *mixings], format="csr")
        starts = np.append(np.arange(len(alone) + 1), len(alone) + ranks.cumsum())
        return Rotation(
            mixing @ self.columns, starts, np.append(self.weights[alone], penalties), mixing
        )

    def _on_components(self) -> "Rotation":
        from scipy import sparse

        weights = self.weights.repeat(np.diff(self.starts))
        free, scales = _is_free(weights), weights[_is_free(weights)] ** -0.5
        spreads, mixing = _components(self.columns[free] * scales[:, None])
        mixing *= scales
        if not free.all():
            pick = sparse.eye(len(weights), format="csr")
            mixing = sparse.vstack([pick[~free], sparse.csr_matrix(mixing) @ pick[free]], "csr")
        penalties = np.append(weights[~free], 1 / spreads)
        return Rotation(
            mixing @ self.columns,
            np.arange(len(penalties) + 1),
            penalties,
            mixing if self.mixing is None else mixing @ self.mixing,
            self,
        )

    def entry(self, pull: Floats) -> float:
        """The least λ at which a lasso admits nothing, given the score with a row per class."""
        if self.before is not None:
            return self.before.entry(pull)
        lengths = (
            np.sqrt(np.add.reduceat(np.sum((self.columns @ pull.T) ** 2, axis=1), self.starts[:-1]))
            if len(self.columns)
            else self.weights
        )
        is_free = self.weights > 0
        return float(np.max(lengths[is_free] / self.weights[is_free], initial=1e-10))

    def back(self, active: Ints, beta: Floats) -> tuple[Ints, Floats]:
        """The columns in use and their coefficients, from those of the ``active`` vectors."""
        if self.mixing is None:
            order = active.argsort()
            return active[order], beta[:, order]
        count, _, width = beta.shape
        mixed = self.mixing[active].T @ beta.swapaxes(0, 1).reshape(len(active), count * width)
        used = np.flatnonzero(mixed.any(axis=1))
        return used, mixed[used].reshape(len(used), count, width).swapaxes(0, 1)


def _is_free(weights: Floats) -> Mask:
    """Neither forced in nor kept out."""
    return (weights > 0) & (weights < np.inf)


def _components(vectors: Floats) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues, and the weights that make each component a unit vector."""
    is_wide = len(vectors) > vectors.shape[1]
    spreads, axes = np.linalg.eigh(vectors.T @ vectors if is_wide else vectors @ vectors.T)
    kept = spreads > _RANK_TOLERANCE * spreads[-1]
    spreads, axes = spreads[kept], axes[:, kept]
    return spreads, (vectors @ axes / spreads if is_wide else axes / np.sqrt(spreads)).T
