"""Each variable's strongest correlations, found without storing a p x p matrix."""

import threading
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.parallel import QUIET, Runner

_MAX_NEIGHBOURS = 127  # A full heap. A variable with more is compared with all, which is slower.
_TILE = 512  # A square of correlations is then 1 MB, and stays in the cache.


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Variable i's neighbours are ``names[starts[i] : starts[i + 1]]``.

    ``strengths`` are upper bounds on their |correlations| with i, and no unlisted variable
    correlates with i above ``blind[i]``. ``strongest`` is each variable's largest
    |correlation|, or 0 if it has no neighbour.
    """

    starts: Ints
    names: Ints
    strengths: Floats
    blind: Floats
    strongest: Floats

    @property
    def graph(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The form that the kernels take."""
        return self.starts, self.names, self.strengths, self.blind


def chance_correlation(n: float, p: int) -> float:
    """What one variable's largest correlation with the others passes one time in twenty."""
    return float(np.tanh(-NormalDist().inv_cdf(0.025 / max(p - 1, 1)) / np.sqrt(max(n - 3, 1))))


def nearest(
    coarse: Floats, count: int, floor: float, runner: Runner = QUIET
) -> tuple[Ints, Floats]:
    """Heaps of each float32 unit vector's largest |correlations| above ``floor``; -1 fills them."""
    strengths = np.full((len(coarse), count), floor, dtype=np.float32)
    names = np.full(strengths.shape, -1, dtype=np.int32)
    weakest, lock = strengths[:, 0].copy(), threading.Lock()

    def offer(top: int) -> None:
        from scvstats._numerics.neighbour_kernels import offer_block

        for left in range(top, len(coarse), _TILE):
            block = coarse[top : top + _TILE] @ coarse[left : left + _TILE].T
            with lock:
                offer_block(block, top, left, names, strengths, weakest)

    runner.share(offer, range(0, len(coarse), _TILE), "correlations")
    return names, strengths


def find_neighbours(columns: Floats, floor: float, runner: Runner = QUIET) -> Neighbours:
    """List the correlations of at least ``floor`` between unit vectors."""
    p, m = columns.shape
    # Single precision is twice as fast, and enough: the lists only say where to look.
    slack = (m + 4) * float(np.finfo(np.float32).eps)
    names, strengths = nearest(
        columns.astype(np.float32), min(p, _MAX_NEIGHBOURS), floor - 2 * slack, runner
    )
    closest = names[np.arange(p), strengths.argmax(axis=1)]
    strongest = np.concatenate(
        [
            np.abs(np.einsum("ij,ij->i", columns[part], columns[closest[part]]))
            for part in blocks(p, m, IN_CACHE)
        ]
    )
    listed = names >= 0
    return Neighbours(
        starts=np.concatenate([[0], listed.sum(axis=1).cumsum()]),
        names=names[listed],
        strengths=strengths[listed] + np.float32(slack),
        blind=strengths[:, 0] + np.float32(slack),
        strongest=np.where(closest >= 0, strongest, 0),
    )
