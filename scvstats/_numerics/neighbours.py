"""Each variable's strongest correlations, found without storing a p x p matrix."""

import threading
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks
from scvstats._numerics.cells import find_cells, is_exact, n_centres
from scvstats._numerics.parallel import QUIET, Runner

_MAX_NEIGHBOURS = 127  # A full heap. A variable with more is compared with all, which is slower.
_NEIGHBOURS_IN_CELLS = 64  # Fewer will do where a cluster is reached through its own members.
_BATCH = 16  # Cells for a worker at a time.
_TILE = 512  # A square of correlations is then 1 MB, and stays in the cache.


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Variable i's neighbours are ``names[starts[i] : starts[i + 1]]``.

    ``strengths`` are upper bounds on their |correlations| with i, and no unlisted variable
    correlates with i above ``blind[i]``. That is 0 after a search in cells, whose lists are taken
    on trust. ``strongest`` is each variable's largest |correlation|, or 0 if it has no neighbour.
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
    vectors: Floats,
    count: int,
    floor: float,
    runner: Runner = QUIET,
    relevance: Floats | None = None,
) -> tuple[Ints, Floats]:
    """The names and sizes of each unit vector's largest |correlations| above ``floor``.

    They are in single precision and in no order, and -1 fills a row. Of very many vectors only
    those that share a cell are compared, so some pairs are missed. That would matter most for the
    few of greatest |``relevance``|, which are therefore compared with all.
    """
    from scvstats._numerics.neighbour_kernels import merge_cell

    if is_exact(len(vectors)):
        return _among_all(vectors, count, floor, runner)
    names, strengths = _empty_lists(len(vectors), count, floor)
    lock = threading.Lock()

    def search(cells: list[Ints]) -> None:
        for cell in cells:
            found = _among_all(vectors[cell], count, floor, QUIET)
            with lock:
                merge_cell(cell, cell, *found, names, strengths)

    cells = find_cells([vectors], runner)
    runner.share(search, [cells[part] for part in blocks(len(cells), 1, _BATCH)], "correlations")
    if relevance is not None:
        relevant = np.argsort(-np.abs(relevance), kind="stable")[: n_centres(len(vectors)) // 2]
        _compare_with_all(vectors, relevant, names, strengths, runner)
    return names, strengths


def _compare_with_all(
    vectors: Floats, some: Ints, names: Ints, strengths: Floats, runner: Runner
) -> None:
    """Complete the lists of ``some`` vectors, and offer each of those to its neighbours' lists."""
    from scvstats._numerics.neighbour_kernels import merge_cell

    every, count = np.arange(len(vectors)), names.shape[1]
    others, found = nearest_outside(vectors[some], some, vectors, every, count, runner)
    merge_cell(some, every, others, found, names, strengths)
    rows, places = np.nonzero(others >= 0)
    neighbours, offered = every[others[rows, places]], rows[:, None].astype(np.int32)
    merge_cell(neighbours, some, offered, found[rows, places][:, None], names, strengths)


def _among_all(vectors: Floats, count: int, floor: float, runner: Runner) -> tuple[Ints, Floats]:
    coarse = vectors.astype(np.float32, copy=False)
    names, strengths = _empty_lists(len(coarse), count, floor)
    weakest, lock = strengths[:, 0].copy(), threading.Lock()

    def offer(top: int) -> None:
        from scvstats._numerics.neighbour_kernels import offer_block

        for left in range(top, len(coarse), _TILE):
            block = coarse[top : top + _TILE] @ coarse[left : left + _TILE].T
            with lock:
                offer_block(block, top, left, names, strengths, weakest)

    runner.share(offer, range(0, len(coarse), _TILE), "correlations")
    return names, strengths


def nearest_outside(
    vectors: Floats, labels: Ints, others: Floats, other_labels: Ints, count: int, runner: Runner
) -> tuple[Ints, Floats]:
    """As ``nearest``, but among all of some ``others`` that have another label, and from 0."""
    from scvstats._numerics.neighbour_kernels import largest_in_rows

    coarse = vectors.astype(np.float32, copy=False)
    names, strengths = _empty_lists(len(vectors), count, 0)

    def search(rows: slice) -> None:
        for part in blocks(len(others), 1, 2 * _TILE):
            block = coarse[rows] @ others[part].astype(np.float32, copy=False).T
            block[labels[rows, None] == other_labels[part]] = 0
            largest_in_rows(block, part.start, names[rows], strengths[rows])

    runner.share(search, blocks(len(vectors), 1, _TILE // 2), "correlations")
    return names, strengths


def closest_in_cells(vectors: Floats, labels: Ints, others: Floats, runner: Runner) -> Ints:
    """The closest of the ``others`` in each vector's cells, but for the one it labels; or -1."""
    from scvstats._numerics.neighbour_kernels import merge_cell

    names, strengths = _empty_lists(len(vectors), 1, 0)
    lock = threading.Lock()

    def search(cell: Ints) -> None:
        rivals, own = cell[cell < len(others)], cell[cell >= len(others)] - len(others)
        found = nearest_outside(vectors[own], labels[own], others[rivals], rivals, 1, QUIET)
        with lock:
            merge_cell(own, rivals, *found, names, strengths)

    runner.share(search, find_cells([others, vectors], runner), "correlations")
    return names[:, 0].astype(int)


def _empty_lists(p: int, count: int, floor: float) -> tuple[Ints, Floats]:
    return np.full((p, count), -1, dtype=np.int32), np.full((p, count), floor, dtype=np.float32)


def find_neighbours(columns: Floats, floor: float, runner: Runner, relevance: Floats) -> Neighbours:
    """List the correlations of at least ``floor`` between unit vectors."""
    from scipy.sparse import csr_array

    p, m = columns.shape
    # Single precision is twice as fast, and enough: the lists only say where to look.
    slack = np.float32((m + 4) * np.finfo(np.float32).eps)
    count = min(p, _MAX_NEIGHBOURS) if is_exact(p) else _NEIGHBOURS_IN_CELLS
    names, strengths = nearest(columns, count, floor - 2 * float(slack), runner, relevance)
    closest = names[np.arange(p), strengths.argmax(axis=1)]
    strongest = correlations_with(columns, columns, closest, runner)
    listed = names >= 0
    starts = np.append(0, listed.sum(axis=1).cumsum())
    blind = strengths.min(axis=1) + slack
    names, strengths = names[listed], strengths[listed] + slack
    if is_exact(p):
        return Neighbours(starts, names, strengths, blind, strongest)
    # The loosest members of a large cluster are in nobody's list, so each link is made two-way.
    links = csr_array((strengths, names, starts.astype(np.int32)), (p, p))
    links = links.maximum(links.T)
    return Neighbours(links.indptr.astype(int), links.indices, links.data, 0 * blind, strongest)


def correlations_with(vectors: Floats, others: Floats, names: Ints, runner: Runner) -> Floats:
    """Each vector's |correlation| with the one of ``others`` that it names, or 0 for -1."""
    products = runner.share(
        lambda part: np.einsum("ij,ij->i", vectors[part], others[names[part]]),
        blocks(len(vectors), vectors.shape[1]),
        "correlations",
    )
    return np.where(names >= 0, np.abs(np.concatenate(products)), 0)
