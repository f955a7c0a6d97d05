"""Agglomerative clustering of variables around latent variables (Vigneau & Qannari 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._scv.numerics.latent import smaller_gram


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

    λ is the top eigenvalue of a cluster's correlation matrix. Solving for it at every pair is
    what makes this method slow, so ``losses`` holds lower bounds, and a pair is solved only
    when its bound is the smallest entry of all.
    """
    p = len(vectors)
    members = [np.array([j]) for j in range(p)]
    eigenvalues = np.ones(p)
    correlations = vectors @ vectors.T
    couplings = correlations**2  # Sums of squared correlations between two clusters.
    losses = 1 - np.abs(correlations)
    np.fill_diagonal(losses, np.inf)
    solved = np.ones((p, p), dtype=bool)
    retired = np.zeros(p)  # Infinite for a cluster that has been merged into another.
    row_floor = losses.min(axis=1)  # Never above the least loss in each row.

    for _ in range(p - 1):
        while True:
            a = int(row_floor.argmin())
            row = losses[a] + retired
            b = int(row.argmin())
            if row[b] > row_floor[a]:
                row_floor[a] = row[b]
            elif solved[a, b]:
                break
            else:
                union = vectors[np.concatenate([members[a], members[b]])]
                top = np.linalg.eigvalsh(smaller_gram(union))[-1]
                losses[a, b] = losses[b, a] = eigenvalues[a] + eigenvalues[b] - top
                solved[a, b] = solved[b, a] = True
        a, b = sorted((a, b))
        loss = float(losses[a, b])
        members[a] = np.concatenate([members[a], members[b]])
        eigenvalues[a] += eigenvalues[b] - loss
        yield Merge(a, b, members[a], float(eigenvalues[a]), max(loss, 0.0))

        retired[b] = row_floor[b] = np.inf
        couplings[a] = couplings[:, a] = couplings[a] + couplings[b]
        bounds = _least_loss(eigenvalues[a], eigenvalues, couplings[a]) + retired
        bounds[a] = np.inf
        losses[a] = losses[:, a] = bounds
        solved[a] = solved[:, a] = False
        row_floor[a] = bounds.min()
        np.minimum(row_floor, bounds, out=row_floor)


def _least_loss(own: float, others: Floats, couplings: Floats) -> Floats:
    """λ(A and B) is at most the top eigenvalue of [[λ(A), c], [c, λ(B)]], c² the coupling."""
    bounds: Floats = (own + others) / 2 - np.sqrt(((own - others) / 2) ** 2 + couplings)
    return bounds


def linkage(vectors: Floats) -> Floats:
    """The whole tree in SciPy's format, with each merge's loss as its height."""
    nodes = list(range(len(vectors)))
    rows = []
    for node, merge in enumerate(merges(vectors), start=len(vectors)):
        pair = sorted((nodes[merge.first], nodes[merge.second]))
        rows.append([*pair, merge.loss, len(merge.members)])
        nodes[merge.first] = node
    return np.array(rows)
