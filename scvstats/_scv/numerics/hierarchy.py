"""Agglomerative clustering of variables around latent variables (Vigneau & Qannari 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._selection.clustering.latent import smaller_gram


@dataclass(frozen=True, eq=False)
class Merge:
    """Two clusters joined, each named by its lowest member; ``first < second``."""

    first: int
    second: int
    members: Ints
    eigenvalue: float
    loss: float


def merges(vectors: Floats) -> Iterator[Merge]:
    """Keep joining the two clusters whose union loses least: λ(A) + λ(B) - λ(A and B).

    λ is the top eigenvalue of a cluster's correlation matrix.
    """
    singles = list(np.arange(len(vectors))[:, None])
    return _agglomerate(vectors, singles, np.ones(len(vectors)), (vectors @ vectors.T) ** 2, {})


class Regrowth:
    """The trees of ever fewer columns, each with a new target, whose leaf follows the last column.

    Until its target joins a cluster, a tree repeats the merges that the last one made among the
    columns that are left, so it starts where those might end.
    """

    def __init__(self, columns: Floats) -> None:
        self.vectors = np.vstack([columns, columns[0]])
        self._squares = (self.vectors @ self.vectors.T) ** 2
        self._history: list[Merge] = []
        self._known: dict[Any, float] = {}

    def merges(self, remaining: Ints, target: Floats) -> Iterator[Merge]:
        """The merges from before the target's first. The columns taken since must be a branch."""
        from scipy.sparse import csr_array

        leaf, left = len(self.vectors) - 1, set(remaining.tolist())
        self.vectors[leaf] = target
        self._squares[leaf] = self._squares[:, leaf] = (self.vectors @ target) ** 2
        history = [merge for merge in self._history if merge.first in left]
        self._history = history[: self._undisturbed(history, remaining)]

        clusters = {name: (np.array([name]), 1.0) for name in [*remaining.tolist(), leaf]}
        for merge in self._history:
            clusters[merge.first] = merge.members, merge.eigenvalue
            del clusters[merge.second]
        members, eigenvalues = map(list, zip(*clusters.values(), strict=True))
        every, edges = np.concatenate(members), np.cumsum([0, *map(len, members)])
        sums = csr_array((np.ones(len(every)), every, edges), (len(members), leaf + 1))
        couplings = sums @ (sums @ self._squares).T
        for merge in _agglomerate(
            self.vectors, members, np.array(eigenvalues), couplings, self._known
        ):
            yield merge
            if leaf not in merge.members:
                self._history.append(merge)

    def _undisturbed(self, history: list[Merge], remaining: Ints) -> int:
        """How many of these merges lose less than the target would with any cluster of the time."""
        couplings = self._squares[-1].tolist()
        floor = 1 - self._squares[-1, remaining].max() ** 0.5
        for count, merge in enumerate(history):
            if merge.loss >= floor - 1e-9:
                return count
            couplings[merge.first] += couplings[merge.second]
            floor = min(floor, _least_loss(1.0, merge.eigenvalue, couplings[merge.first]))
        return len(history)


def _agglomerate(
    vectors: Floats,
    members: list[Ints],
    eigenvalues: Floats,
    couplings: Floats,
    known: dict[Any, float],
) -> Iterator[Merge]:
    """``couplings`` are sums of squared correlations between clusters, in order of their names.

    Solving for λ at every pair is what makes this method slow, so ``losses`` holds lower bounds,
    and a pair is solved only when its bound is the smallest entry of all. ``known`` keeps the λ of
    unions without the last vector, by their parts' names, sizes and own λ.
    """
    names, is_single = (
        [int(each.min()) for each in members],
        np.array([len(each) == 1 for each in members]),
    )
    losses = _least_loss(eigenvalues[:, None], eigenvalues, couplings)
    np.fill_diagonal(losses, np.inf)
    solved = is_single[:, None] & is_single
    retired = np.zeros(len(names))  # Infinite for a cluster that has been merged into another.
    row_floor = losses.min(axis=1)  # Never above the least loss in each row.

    for _ in range(len(names) - 1):
        while True:
            a = int(row_floor.argmin())
            row = losses[a] + retired
            b = int(row.argmin())
            if row[b] > row_floor[a]:
                row_floor[a] = row[b]
            elif solved[a, b]:
                break
            else:
                a, b = sorted((a, b))
                key = (
                    names[a],
                    names[b],
                    len(members[a]),
                    len(members[b]),
                    eigenvalues[a],
                    eigenvalues[b],
                )
                if (top := known.get(key)) is None:
                    union = np.concatenate([members[a], members[b]])
                    top = np.linalg.eigvalsh(smaller_gram(vectors[union]))[-1]
                    if union.max() < len(vectors) - 1:
                        known[key] = top
                losses[a, b] = losses[b, a] = eigenvalues[a] + eigenvalues[b] - top
                solved[a, b] = solved[b, a] = True
        a, b = sorted((a, b))
        loss = float(losses[a, b])
        members[a] = np.concatenate([members[a], members[b]])
        eigenvalues[a] += eigenvalues[b] - loss
        yield Merge(names[a], names[b], members[a], float(eigenvalues[a]), max(loss, 0.0))

        retired[b] = row_floor[b] = np.inf
        couplings[a] = couplings[:, a] = couplings[a] + couplings[b]
        bounds = _least_loss(eigenvalues[a], eigenvalues, couplings[a]) + retired
        bounds[a] = np.inf
        losses[a] = losses[:, a] = bounds
        solved[a] = solved[:, a] = False
        row_floor[a] = bounds.min()
        np.minimum(row_floor, bounds, out=row_floor)


def _least_loss(own: Any, others: Any, couplings: Any) -> Any:
    """λ(A and B) is at most the top eigenvalue of [[λ(A), c], [c, λ(B)]], c² the coupling."""
    return (own + others) / 2 - (((own - others) / 2) ** 2 + couplings) ** 0.5


def linkage(tree: list[Merge]) -> Floats:
    """The whole tree in SciPy's format, with each merge's loss as its height."""
    nodes = list(range(len(tree) + 1))
    rows = []
    for node, merge in enumerate(tree, start=len(nodes)):
        pair = sorted((nodes[merge.first], nodes[merge.second]))
        rows.append([*pair, merge.loss, len(merge.members)])
        nodes[merge.first] = node
    return np.array(rows)
