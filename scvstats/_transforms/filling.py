"""Each gap predicted by a ridge regression on the columns that follow its own most closely."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.blocks import blocks, in_blocks
from scvstats._numerics.neighbours import chance_correlation, nearest
from scvstats._numerics.parallel import QUIET, Runner
from scvstats._numerics.tolerances import ROUNDING

_NEIGHBOURS = 10  # They average out most of one another's noise.
_RIDGE = 20.0  # Over the rows, times the variance that the best neighbour leaves unexplained.
_MOST_ROUNDS = 12
_FEW_GAPS = 5  # A sum over so many rows gives none of them away.
_SETTLED = 0.2  # A round that moves the fillings by a smaller share of their error is the last.


@dataclass(frozen=True, eq=False)
class Filling:
    """Row j of ``members`` is column j, its neighbours, then -1. They have these ``means``, and
    these ``covariances`` (ridge included), on all the rows as they were filled."""

    members: Ints
    means: Floats
    covariances: Floats

    def apply(self, x: Floats) -> None:
        """Fill a column-major array in place. A gap is filled from observed cells only."""
        gaps = np.isnan(x.T)
        _Filler(x.T, gaps, self, QUIET).fill(np.flatnonzero(gaps.any(axis=1)))


@dataclass(frozen=True, eq=False)
class _Filler:
    """It learns and fills in blocks of columns, which in one pass do not affect each other."""

    columns: Floats
    gaps: Mask
    filling: Filling
    runner: Runner

    def learn(self, targets: Ints, with_filled: bool) -> None:
        """Update the moments of these columns and their neighbours."""
        from scvstats._transforms.filling_kernels import learn

        self._share(learn, targets, _RIDGE, with_filled)

    def fill(self, targets: Ints) -> Floats:
        """Fill their gaps, and return how far each column's fillings moved."""
        from scvstats._transforms.filling_kernels import fill

        return np.concatenate([np.empty(0), *self._share(fill, targets)])

    def _share(self, kernel: Callable[..., Any], targets: Ints, *options: Any) -> list[Any]:
        moments = self.filling.members, self.filling.means, self.filling.covariances
        return self.runner.share(
            lambda part: kernel(self.columns, self.gaps, part, *moments, *options),
            in_blocks(targets, self.columns.shape[1]),
            "gaps",
        )


def learn_filling(x: Floats, pool: Ints, runner: Runner = QUIET) -> Filling:
    """Fill a column-major array in place. Only the columns of ``pool`` are, or have, neighbours.

    Each round learns from the fillings of the last. Two are enough unless columns are nearly the
    same, when a rough filling would hide how well they predict each other.
    """
    p, gaps = x.shape[1], np.isnan(x.T)
    members = _with_neighbours(x.T, gaps, pool, runner)
    filling = Filling(members, np.zeros(members.shape), np.zeros((*members.shape, _NEIGHBOURS + 1)))
    filler, everything = _Filler(x.T, gaps, filling, runner), np.arange(p)
    targets: Ints = everything
    for done in range(_MOST_ROUNDS):
        filler.learn(targets, with_filled=False)
        moves = filler.fill(targets)
        targets = targets[(moves > _SETTLED**2) | (done == 0) & (members[targets, 1] >= 0)]
        if len(targets) == 0:
            break

    # A mean without one row would give that row back beside the mean of all, so what is kept is
    # learnt from every row. Columns with few gaps then settle, lest their last move do the same.
    filler.learn(everything, with_filled=True)
    few = np.flatnonzero(np.isin(gaps.sum(axis=1), range(1, _FEW_GAPS)))
    for _ in range(_MOST_ROUNDS):
        moved = few[filler.fill(few) > ROUNDING**2]
        if len(moved) == 0:
            break
        filler.learn(np.flatnonzero(np.isin(members, moved).any(axis=1)), with_filled=True)
    filler.fill(everything)
    return filling


def _with_neighbours(columns: Floats, gaps: Mask, pool: Ints, runner: Runner) -> Ints:
    """The ``members`` of a filling. The gaps are left filled with their columns' means."""
    from scvstats._transforms.filling_kernels import start

    p, n = columns.shape
    coarse = np.empty((len(pool), n), dtype=np.float32)
    for part in blocks(p, n):
        own = slice(*pool.searchsorted([part.start, part.stop]))
        coarse[own] = start(columns[part], gaps[part], pool[own] - part.start)
    members = np.full((p, _NEIGHBOURS + 1), -1)
    members[:, 0] = np.arange(p)
    if len(pool):
        # Gaps weaken a correlation, and the spread of a chance one not at all.
        names, strengths = nearest(coarse, _NEIGHBOURS, chance_correlation(n, len(pool)), runner)
        names = np.take_along_axis(names, np.argsort(-strengths, axis=1), axis=1)
        members[pool, 1:] = np.where(names < 0, -1, pool[names])
    return members
