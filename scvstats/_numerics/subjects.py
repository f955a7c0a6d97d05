"""How much less than independent rows those of one subject tell."""

import numpy as np

from scvstats._arrays import Floats, Ints


class Subjects:
    """``groups`` numbers each row's subject from 0; None makes each row one."""

    def __init__(self, groups: Ints | None, n: int) -> None:
        sizes = np.ones(n, dtype=int) if groups is None else np.bincount(groups)
        self.count, self.repeat = len(sizes), len(sizes) < n
        self.order = np.arange(n) if groups is None else groups.argsort(kind="stable")
        self.bounds = np.append(0, sizes.cumsum())
        self._fellows = max(float(sizes @ sizes / n - 1), 1e-9)  # Of the average row.

    def sums(self, values: Floats) -> Floats:
        """Over each subject's rows, which run along the last axis."""
        if not self.repeat:
            return values
        return np.add.reduceat(values.take(self.order, axis=-1), self.bounds[:-1], axis=-1)

    def within(self, vectors: Floats, roots: Floats) -> Floats:
        """Less each subject's mean, for vectors whose rows are scaled by ``roots`` of weights."""
        means, spread = self.sums(vectors * roots) / self.sums(roots**2), np.empty(vectors.shape)
        spread[..., self.order] = means.repeat(np.diff(self.bounds), axis=-1)
        return vectors - spread * roots

    def correlations(self, vectors: Floats) -> Floats:
        """For each centred vector, that between two rows of one subject."""
        if not self.repeat:
            return np.zeros(vectors.shape[:-1])
        sums, squares = self.sums(vectors), np.einsum("...i,...i->...", vectors, vectors)
        excess = np.einsum("...i,...i->...", sums, sums) / np.maximum(squares, 1e-300) - 1
        return np.asarray(excess / self._fellows).clip(0)

    def inflation(self, first: Floats | float, second: Floats | float) -> Floats:
        """Moulton's, of a covariance's variance, for variables with these ``correlations``."""
        return np.asarray(1 + self._fellows * np.minimum(first * second, 1))

    def effective_rows(self, vectors: Floats, n: float) -> float:
        """What n rows are worth to the correlation of a typical pair of these vectors."""
        typical = float(self.correlations(vectors).mean()) if self.repeat and len(vectors) else 0.0
        return max(n / float(self.inflation(typical, typical)), min(n, 4))
