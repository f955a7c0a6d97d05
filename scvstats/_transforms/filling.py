"""Each gap predicted by a ridge regression on the columns that follow its own most closely."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.neighbours import chance_correlation, nearest
from scvstats._numerics.tolerances import ROUNDING

_NEIGHBOURS = 10  # They average out most of one another's noise.
_RIDGE = 20.0  # Over the rows, times the variance that the best neighbour leaves unexplained.
_MOST_ROUNDS = 12
_FEW_GAPS = 5  # A sum over so many rows gives none of them away.
_SETTLED = (
    0.2  # A round that moves the fillings by less than this share of their error is the last.
)


@dataclass(frozen=True, eq=False)
class Filling:
    """Row j of ``members`` is column j, its neighbours, then -1. They have these ``means``, and
    these ``covariances`` (ridge included), on all the rows as they were filled."""

    members: Ints
    means: Floats
    covariances: Floats

    def apply(self, x: Floats) -> None:
        """Fill a column-major array in place. A gap is filled from observed cells only."""
        from scvstats._transforms.filling_kernels import fill

        gaps = np.isnan(x.T)
        fill(
            x.T, gaps, np.flatnonzero(gaps.any(axis=1)), self.members, self.means, self.covariances
        )


def learn_filling(x: Floats, pool: Ints) -> Filling:
    """Fill a column-major array in place. Only the columns of ``pool`` are, or have, neighbours.

    Each round learns from the fillings of the last. Two are enough unless columns are nearly the
    same, when a rough filling would hide how well they predict each other.
    """
    from scvstats._transforms.filling_kernels import fill, learn, start

    (n, p), columns, gaps = x.shape, x.T, np.isnan(x.T)
    coarse = start(columns, gaps, pool)
    members = np.full((p, _NEIGHBOURS + 1), -1)
    members[:, 0] = np.arange(p)
    if len(pool):
        # Gaps weaken a correlation, and the spread of a chance one not at all.
        names, strengths = nearest(coarse, _NEIGHBOURS, chance_correlation(n, len(pool)))
        names = np.take_along_axis(names, np.argsort(-strengths, axis=1), axis=1)
        members[pool, 1:] = np.where(names < 0, -1, pool[names])
    means, covariances = np.zeros(members.shape), np.zeros((*members.shape, _NEIGHBOURS + 1))
    moments, everything = (members, means, covariances), np.arange(p)
    targets: Ints = everything
    for done in range(_MOST_ROUNDS):
        learn(columns, gaps, targets, *moments, _RIDGE, False)
        moves = fill(columns, gaps, targets, *moments)
        targets = targets[(moves > _SETTLED**2) | (done == 0) & (members[targets, 1] >= 0)]
        if len(targets) == 0:
            break

    # A mean without one row would give that row back beside the mean of all, so what is kept is
    # learnt from every row. Columns with few gaps then settle, lest their last move do the same.
    learn(columns, gaps, everything, *moments, _RIDGE, True)
    few = np.flatnonzero(np.isin(gaps.sum(axis=1), range(1, _FEW_GAPS)))
    for _ in range(_MOST_ROUNDS):
        moved = few[fill(columns, gaps, few, *moments) > ROUNDING**2]
        if len(moved) == 0:
            break
        touched = np.flatnonzero(np.isin(members, moved).any(axis=1))
        learn(columns, gaps, touched, *moments, _RIDGE, True)
    fill(columns, gaps, everything, *moments)
    return Filling(members, means, covariances)
