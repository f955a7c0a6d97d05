"""How much less than independent rows those of one subject tell.

If the average row has m fellows in its subject, and two variables have the correlations ρ₁ and ρ₂
between fellows, their covariance has 1 + m ρ₁ ρ₂ times the variance that independent rows give it.
"""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.tolerances import TINY

LEAST_ROWS = 4  # That rows can be worth, since Fisher's z has the variance 1 / (n - 3).


class Subjects:
    """``groups`` numbers each row's subject from 0; None makes each row one.

    Where they ``are_blocks`` of a series, rows are more alike the closer they lie.
    """

    def __init__(self, groups: Ints | None, n: int, are_blocks: bool = False) -> None:
        self.are_blocks = are_blocks
        sizes = np.ones(n, dtype=int) if groups is None else np.bincount(groups)
        self.count, self.repeat = len(sizes), len(sizes) < n
        self.order = np.arange(n) if groups is None else groups.argsort(kind="stable")
        self.bounds = np.append(0, sizes.cumsum())
        self._fellows = max(float(sizes @ sizes / n - 1), 1e-9)  # Of the average row.

    def sums(self, values: Floats) -> Floats:
        """The sum over each subject's rows, which run along the last axis."""
        if not self.repeat:
            return values
        return np.add.reduceat(values.take(self.order, axis=-1), self.bounds[:-1], axis=-1)

    def spread(self, values: Floats) -> Floats:
        """Each subject's value, along the last axis, given to each of its rows."""
        rows = np.empty((*values.shape[:-1], len(self.order)))
        rows[..., self.order] = values.repeat(np.diff(self.bounds), axis=-1)
        return rows

    def totals(self, values: Floats) -> Floats:
        """For each row, the sum of the values over its subject's rows."""
        return self.spread(self.sums(values))

    def permuted(self, rng: np.random.Generator) -> Ints:
        """The row to put in each row's place, when whole subjects are shuffled."""
        shuffled, rows = rng.permutation(self.count), np.empty(len(self.order), dtype=int)
        if not self.repeat:
            return shuffled
        rows[self.order] = self.order[shuffled.repeat(np.diff(self.bounds)).argsort(kind="stable")]
        return rows

    def less_means(self, vectors: Floats, roots: Floats, shares: Floats | float = 1.0) -> Floats:
        """Vectors less a share of each subject's mean. Rows are scaled by ``roots`` of weights."""
        spread = self.spread(shares * self.sums(vectors * roots) / self.sums(roots**2))
        spread *= -roots
        spread += vectors
        return spread

    def correlations(self, vectors: Floats) -> Floats:
        """For each centred vector, the correlation between two rows of one subject."""
        if not self.repeat:
            return np.zeros(vectors.shape[:-1])
        sums, squares = self.sums(vectors), np.einsum("...i,...i->...", vectors, vectors)
        excess = np.einsum("...i,...i->...", sums, sums) / np.maximum(squares, TINY) - 1
        return np.asarray(excess / self._fellows).clip(0)

    def design_effect(self, first: Floats | float, second: Floats | float) -> Floats:
        """The factor by which subjects multiply the variance of a covariance (Moulton 1986).

        ``first`` and ``second`` are the ``correlations`` of the two variables.

        In a block both are high for the same near pairs, so their mean product lies between the
        product of their means and the lesser mean. We take the geometric mean of those bounds.
        """
        product = np.minimum(first * second, 1)
        if self.are_blocks:
            product = np.sqrt(product * np.minimum(first, second).clip(max=1))
        return np.asarray(1 + self._fellows * product)

    def effective_rows(self, vectors: Floats, n: float) -> float:
        """What n rows are worth to the correlation of a typical pair of these vectors."""
        typical = float(self.correlations(vectors).mean()) if self.repeat and len(vectors) else 0.0
        return max(n / float(self.design_effect(typical, typical)), min(n, LEAST_ROWS))
