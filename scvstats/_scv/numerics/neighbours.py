"""Each variable's strongest correlations, found without storing a p x p matrix."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints

_MAX_NEIGHBOURS = 127  # A full heap. A variable with more is compared with all, which is slower.
_BLOCK = 512  # A block of correlations is then 1 MB, and stays in the cache.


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


def find_neighbours(columns: Floats, floor: float) -> Neighbours:
    """List the correlations of at least ``floor`` between unit vectors."""
    from scvstats._scv.numerics.neighbour_kernels import offer_block

    p, m = columns.shape
    # Single precision is twice as fast, and enough: the lists only say where to look.
    coarse = columns.astype(np.float32)
    slack = (m + 4) * float(np.finfo(np.float32).eps)
    weakest = np.full(p, floor - 2 * slack, dtype=np.float32)
    strengths = np.repeat(weakest[:, None], min(p, _MAX_NEIGHBOURS), axis=1)
    names = np.full(strengths.shape, -1, dtype=np.int32)
    for top in range(0, p, _BLOCK):
        for left in range(top, p, _BLOCK):
            block = coarse[top : top + _BLOCK] @ coarse[left : left + _BLOCK].T
            offer_block(block, top, left, names, strengths, weakest)
    del coarse

    closest = names[np.arange(p), strengths.argmax(axis=1)]
    strongest = np.abs(np.einsum("ij,ij->i", columns, columns[closest]))
    listed = names >= 0
    return Neighbours(
        starts=np.concatenate([[0], listed.sum(axis=1).cumsum()]),
        names=names[listed],
        strengths=strengths[listed] + np.float32(slack),
        blind=weakest + np.float32(slack),
        strongest=np.where(closest >= 0, strongest, 0),
    )
