"""Normal scores (Mai, He & Zou 2023), which formulas and resampling both apply."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arguments import check_choice, check_fraction
from scvstats._arrays import Floats, Ints
from scvstats.exceptions import ScvstatsError

_BLOCK_CELLS = 30_000  # Sorted and scored while still in the cache.


@dataclass(frozen=True)
class Scoring:
    """Which transform to learn. Columns with fewer than ``min_distinct`` values are left alone."""

    kind: str = "normal"
    ties: str = "average"
    delta: float | None = None
    min_distinct: int = 1

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("normal", "winsorized"))
        check_choice("ties", self.ties, ("average", "max"))
        if self.delta is not None and (
            check_fraction("delta", self.delta) >= 0.5 or self.kind == "normal"
        ):
            raise ScvstatsError(
                f"delta needs kind='winsorized' and must be below 0.5, not {self.delta!r}."
            )

    def table(self, n: int) -> Floats:
        """The scores of ranks 0, 1/2, 1, ..., n. No value gets a rank below 1."""
        from scipy.special import ndtri

        ranks = np.arange(2 * n + 1).clip(2) / 2
        if self.kind == "normal":
            return np.asarray(ndtri(ranks / (n + 1)))
        delta = self.delta or 1 / n
        return np.asarray(ndtri(np.clip(ranks / n, delta, 1 - delta)))

    def learn(self, x: Floats, columns: Ints) -> "NormalScores":
        """Replace these columns of a column-major array by their scores, in place."""
        from scvstats._numerics.score_kernels import score_training
        from scvstats._numerics.sorting_kernels import sort_rows

        if self.min_distinct > 1:
            columns = columns[[len(np.unique(x[:, j])) >= self.min_distinct for j in columns]]
        table, ordered = self.table(len(x)), np.empty((len(columns), len(x)))
        step = max(_BLOCK_CELLS // len(x), 1)
        for start in range(0, len(columns), step):
            part = slice(start, start + step)
            order = sort_rows(x.T[columns[part]], ordered[part])
            score_training(x.T, columns[part], ordered[part], order, table, self.ties == "average")
        return NormalScores(self, columns, ordered)


@dataclass(frozen=True, eq=False)
class NormalScores:
    """A learnt transform: ``ordered`` has the sorted training values of each of ``columns``."""

    scoring: Scoring
    columns: Ints
    ordered: Floats

    def apply(self, x: Floats) -> None:
        """Replace new values by their scores, in place."""
        from scvstats._numerics.score_kernels import score_new

        block, table = x.T[self.columns], self.scoring.table(self.ordered.shape[1])
        score_new(block, self.ordered, table, self.scoring.ties == "average")
        x.T[self.columns] = block

    def invert(self, z: Floats) -> None:
        """Replace scores by values, in place, interpolating between the training values."""
        for column, values, knots in zip(
            self.columns, self.ordered, self.of_ordered(), strict=True
        ):
            z[:, column] = np.interp(z[:, column], knots, values)

    def of_ordered(self) -> Floats:
        """The scores of the sorted training values."""
        scores = self.ordered.copy()
        replace(self, columns=np.arange(len(scores))).apply(scores.T)
        return scores

    def only(self, columns: Ints) -> "NormalScores":
        """The transform of some of its columns."""
        kept = np.isin(self.columns, columns)
        return replace(self, columns=self.columns[kept], ordered=self.ordered[kept])
