"""Small sets of variables that hold most of the close pairs, where all pairs are too many.

Some variables are drawn as centres, and each variable joins the cells of those with which it
correlates most, in absolute value. Two that correlate are then likely to share a cell, as in
spherical locality-sensitive filtering (Becker, Ducas, Gama & Laarhoven 2016).

With c centres and k cells for each of p variables, a variable costs c products to place and
k²p / 2c to compare within its cells. We take the k that makes the two equal, and let c grow as the
cube root of p. To find a weak pair as surely in a larger table it would have to grow faster still.
"""

from collections.abc import Sequence

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.parallel import Runner

MOST_EXACT = 20_000
"""Variables. Up to here all pairs cost about as little as cells do."""

_CENTRES = 47  # Times the cube root of p. A variable is in 11 cells at 80,000, and 7 at 800,000.
_LARGEST = 2  # Times the mean size of a cell, so that no table costs much more than another.
_STRETCH = 128  # Adjacent variables. Genomes and spectra are in order.


def is_exact(p: int) -> bool:
    """Whether so many variables are few enough for all their pairs to be compared."""
    return p <= MOST_EXACT


def n_centres(p: int) -> int:
    """With how many others each of p variables is compared to place it, and again in its cells."""
    return int(_CENTRES * p ** (1 / 3))


def find_cells(parts: Sequence[Floats], runner: Runner) -> list[Ints]:
    """The members of each cell, numbered through some ``parts`` that have a unit vector per row.

    The centres are from the first part. No seed or worker changes them.
    """
    p = sum(map(len, parts))
    centres = _centres(parts[0], n_centres(p))
    count = min(int(np.ceil(len(centres) * np.sqrt(2 / p))), len(centres))

    def closest(vectors: Floats) -> Ints:
        from scvstats._numerics.neighbour_kernels import largest_in_rows

        names = np.full((len(vectors), count), -1, dtype=np.int32)
        strengths = np.zeros(names.shape, dtype=np.float32)
        largest_in_rows(vectors.astype(np.float32, copy=False) @ centres.T, 0, names, strengths)
        return np.take_along_axis(names, np.argsort(-strengths, axis=1), axis=1)

    pieces = [part[rows] for part in parts for rows in blocks(len(part), len(centres))]
    choices = np.concatenate(runner.share(closest, pieces, "cells"))
    stretches = [np.arange(first, min(first + _STRETCH, p)) for first in range(0, p, _STRETCH // 2)]
    return _members(choices, _LARGEST * count * p // len(centres)) + stretches


def _centres(vectors: Floats, count: int) -> Floats:
    """Some of the vectors, with their common factors all but taken out.

    The few centres that follow such a factor best would otherwise draw every variable. A factor is
    common if its eigenvalue passes the most that chance would give (Marchenko & Pastur 1967).
    """
    centres = vectors[np.random.default_rng(0).permutation(len(vectors))[:count]]
    is_wide, chance = len(centres) > centres.shape[1], (1 + np.sqrt(count / centres.shape[1])) ** 2
    longer = centres if is_wide else centres.T
    eigenvalues, axes = np.linalg.eigh(longer.T @ longer)
    axes, excess = axes[:, eigenvalues > chance], 1 - chance / eigenvalues[eigenvalues > chance]
    longer -= longer @ axes * excess @ axes.T
    return unit_vectors(centres).astype(np.float32)


def _members(choices: Ints, largest: int) -> list[Ints]:
    """The rows that chose each centre. If they are too many, they part by their first choices."""
    from scipy.sparse import csr_array

    alike = np.lexsort(choices[:, 1::-1].T)
    chosen, starts = choices[alike].ravel() + 1, np.arange(0, choices.size + 1, choices.shape[1])
    by_centre = csr_array((np.ones(choices.size, dtype=bool), chosen, starts)).tocsc()
    # A vector of zeros chooses -1, and is in no cell.
    cells = np.split(alike[by_centre.indices], by_centre.indptr[1:-1])[1:]
    return [
        piece
        for cell in cells
        if len(cell) > 1
        for piece in np.array_split(cell, -(-len(cell) // largest))
    ]
