"""The coordinates in which a penalty is solved, and the way back to the columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.resample import Unit
from scvstats._numerics.standardise import Standardised

_RANK_TOLERANCE = 1e-12  # Of the top eigenvalue.


@dataclass(frozen=True, eq=False)
class Rotation:
    """Unit vectors in groups: g is ``starts[g] : starts[g + 1]``, penalised by ``weights[g]``.

    ``columns`` is ``mixing @ original``; there is no mixing where they are the same.
    """

    columns: Floats
    starts: Ints
    weights: Floats
    mixing: Any = None
    original: Floats | None = None

    @classmethod
    def of(
        cls, data: Standardised, weights: Floats, units: list[Unit], is_ridge: bool
    ) -> "Rotation":
        """A term's columns become orthonormal, so that its penalty does not depend on its coding.

        Ridge is the same on principal components, of which there are never more than rows.
        """
        from scipy import sparse

        p, is_free = len(weights), (weights > 0) & (weights < np.inf)
        sets = [np.flatnonzero(np.isin(data.positions, unit.columns) & is_free) for unit in units]
        sets = [np.flatnonzero(is_free)] if is_ridge else [each for each in sets if len(each) > 1]
        if not any(map(len, sets)):
            return cls(data.columns, np.arange(p + 1), weights)
        alone = np.setdiff1d(np.arange(p), np.concatenate(sets))
        pick = sparse.eye(p, format="csr")
        mixings, sizes, penalties = [pick[alone]], [np.ones(len(alone), int)], [weights[alone]]
        for members in sets:
            scales = weights[members] ** (-0.5 * is_ridge)
            spreads, mixing = _components(data.columns[members] * scales[:, None])
            mixings.append(
                mixing * scales
                if len(members) == p
                else sparse.csr_matrix(mixing * scales) @ pick[members]
            )
            rank = len(spreads)
            sizes.append(np.ones(rank, int) if is_ridge else np.array([rank]))
            penalties.append(1 / spreads if is_ridge else np.sqrt([rank]) * weights[members].mean())
        whole = mixings[1] if len(sets[0]) == p else sparse.vstack(mixings, format="csr")
        starts = np.append(0, np.concatenate(sizes).cumsum())
        return cls(
            whole @ data.columns,
            starts,
            np.concatenate(penalties),
            whole,
            data.columns if is_ridge else None,
        )

    def entry(self, pull: Floats) -> float:
        """The least λ at which a lasso admits nothing, given the score with a row per class."""
        if self.original is not None:
            return max(float(np.linalg.norm(self.original @ pull.T, axis=1).max()), 1e-10)
        lengths = (
            np.sqrt(np.add.reduceat(np.sum((self.columns @ pull.T) ** 2, axis=1), self.starts[:-1]))
            if len(self.columns)
            else self.weights
        )
        is_free = self.weights > 0
        return float(np.max(lengths[is_free] / self.weights[is_free], initial=1e-10))

    def back(self, active: Ints, beta: Floats) -> tuple[Ints, Floats]:
        """From coefficients as (fit, active vector, class) to those of columns, in order."""
        if self.mixing is None:
            order = active.argsort()
            return active[order], beta[:, order]
        count, _, width = beta.shape
        mixed = self.mixing[active].T @ beta.swapaxes(0, 1).reshape(len(active), count * width)
        used = np.flatnonzero(mixed.any(axis=1))
        return used, mixed[used].reshape(len(used), count, width).swapaxes(0, 1)


def _components(vectors: Floats) -> tuple[Floats, Floats]:
    """The non-zero eigenvalues, and the weights that make each component a unit vector."""
    is_wide = len(vectors) > vectors.shape[1]
    spreads, axes = np.linalg.eigh(vectors.T @ vectors if is_wide else vectors @ vectors.T)
    kept = spreads > _RANK_TOLERANCE * spreads[-1]
    spreads, axes = spreads[kept], axes[:, kept]
    return spreads, (vectors @ axes / spreads if is_wide else axes / np.sqrt(spreads)).T
