"""Each gap predicted by a ridge regression on the columns that follow its own most closely."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.neighbours import chance_correlation, nearest

_NEIGHBOURS = 10  # They average out most of one another's noise.
_RIDGE = 20.0  # Over the rows, times the variance that the best neighbour leaves unexplained.
_MOST_ROUNDS = 12
_SETTLED = (
    0.2  # A round that moves the fillings by less than this share of their error is the last.
)


@dataclass(frozen=True, eq=False)
class Filling:
    """Row j of ``members`` is column j, its neighbours, then -1. They have these ``means``, and
    these ``covariances`` (ridge included), on the rows where j was observed."""

    members: Ints
    means: Floats
    covariances: Floats

    def apply(self, x: Floats) -> None:
        """Fill a column-major array in place. A gap is filled from observed cells only."""
        from scvstats._numerics.filling_kernels import fill

        gaps = np.isnan(x.T)
        fill(
            x.T, gaps, np.flatnonzero(gaps.any(axis=1)), self.members, self.means, self.covariances
        )


def learn_filling(x: Floats, pool: Ints) -> Filling:
    """Fill a column-major array in place. Only the columns of ``pool`` are, or have, neighbours.

    Each round learns from the fillings of the last. Two are enough unless columns are nearly the
    same, when a rough filling would hide how well they predict each other.
    """
    from scvstats._numerics.filling_kernels import fill, learn, start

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
    targets: Ints = np.arange(p)
    for done in range(_MOST_ROUNDS):
        learn(columns, gaps, targets, members, means, covariances, _RIDGE)
        moves = fill(columns, gaps, targets, members, means, covariances)
        if (
            len(
                targets := targets[(moves > _SETTLED**2) | (done == 0) & (members[targets, 1] >= 0)]
            )
            == 0
        ):
            break
    return Filling(members, means, covariances)
