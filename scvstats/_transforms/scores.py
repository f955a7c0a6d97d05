"""Normal scores (Mai, He & Zou 2023), which formulas and resampling both apply."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arguments import check_choice, check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats.exceptions import ScvstatsError

_LEAST_AVERAGED = 5  # The usual least cell of a published table.
_MOST_POINTS = 1_000  # Between which scores are all but straight.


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
        from scvstats._numerics.sorting_kernels import sort_rows
        from scvstats._transforms.score_kernels import score_training

        if self.min_distinct > 1:
            columns = columns[
                [np.sum(~np.isnan(np.unique(x[:, j]))) >= self.min_distinct for j in columns]
            ]
        if np.isnan(x.min(axis=0)[columns]).any():
            learnt = NormalScores(self, columns, np.sort(x.T[columns]))
            learnt.apply(x)
            return learnt
        table, ordered = self.table(len(x)), np.empty((len(columns), len(x)))
        for part in blocks(len(columns), 3 * len(x), IN_CACHE):  # The values, sorted, and order.
            order = sort_rows(x.T[columns[part]], ordered[part])
            score_training(x.T, columns[part], ordered[part], order, table, self.ties == "average")
        return NormalScores(self, columns, ordered)


@dataclass(frozen=True, eq=False)
class NormalScores:
    """A learnt transform: ``ordered`` has the sorted values of each of ``columns``, then NaN."""

    scoring: Scoring
    columns: Ints
    ordered: Floats

    def apply(self, x: Floats) -> None:
        """Replace new values by their scores, in place."""
        from scvstats._transforms.score_kernels import score_new

        counts = np.sum(~np.isnan(self.ordered), axis=1)
        for n in np.unique(counts[counts > 0]):
            rows = np.flatnonzero(counts == n)
            block, ordered = x.T[self.columns[rows]], self.ordered[rows, :n]
            score_new(block, ordered, self.scoring.table(n), self.scoring.ties == "average")
            x.T[self.columns[rows]] = block

    def curves(self) -> tuple[Floats, Floats]:
        """Values and their scores, with a row for each column."""
        return self.ordered, self.of_ordered()

    def coarsened(self) -> "ScoreGrid":
        """The transform without any one value."""
        size = int(np.clip(self.ordered.shape[1] // _LEAST_AVERAGED, 1, _MOST_POINTS))
        values, scores = np.full((2, len(self.columns), size), np.nan)
        for j, (ordered, scored) in enumerate(zip(*self.curves(), strict=True)):
            finite = np.isfinite(ordered)
            if count := min((n := int(finite.sum())) // _LEAST_AVERAGED, size):
                edges = _block_edges(n, count)
                for means, exact in ((values, ordered), (scores, scored)):
                    part = exact[finite]
                    totals = np.add.reduceat(part, edges[:-1]) / np.diff(edges)
                    # Rounding must not move the mean of equal values off that value.
                    means[j, :count] = totals.clip(part[edges[:-1]], part[edges[1:] - 1])
        return ScoreGrid(self.scoring, self.columns, values, scores)

    def of_ordered(self) -> Floats:
        """The scores of the sorted training values."""
        scores = self.ordered.copy()
        replace(self, columns=np.arange(len(scores))).apply(scores.T)
        return scores

    def only(self, columns: Ints) -> "NormalScores":
        """The transform of some of its columns."""
        kept = np.isin(self.columns, columns)
        return replace(self, columns=self.columns[kept], ordered=self.ordered[kept])


@dataclass(frozen=True, eq=False)
class ScoreGrid:
    """Normal scores by interpolation between points, each the mean of several training values."""

    scoring: Scoring
    columns: Ints
    values: Floats
    scores: Floats

    def apply(self, x: Floats) -> None:
        """Replace new values by their scores, in place."""
        interpolate(x, self.columns, self.values, self.scores)

    def curves(self) -> tuple[Floats, Floats]:
        """Values and their scores, with a row for each column."""
        return self.values, self.scores

    def coarsened(self) -> "ScoreGrid":
        """It is coarse already."""
        return self

    def only(self, columns: Ints) -> "ScoreGrid":
        """The transform of some of its columns."""
        kept = np.isin(self.columns, columns)
        return ScoreGrid(self.scoring, self.columns[kept], self.values[kept], self.scores[kept])


def interpolate(x: Floats, columns: Ints, sources: Floats, targets: Floats) -> None:
    """Map these columns in place, each through its row of points. NaN stays."""
    for column, source, target in zip(columns, sources, targets, strict=True):
        known = ~np.isnan(source)
        mapped = np.interp(x[:, column], source[known], target[known]) if known.any() else 0
        x[:, column] = np.where(np.isnan(x[:, column]), np.nan, mapped)


def unscored(scores: NormalScores | ScoreGrid | None, column: int, values: Floats) -> Floats:
    """A design column's values in their original units, whether or not it was given scores."""
    raw = values[:, None].copy()
    if scores is not None and column in scores.columns:
        originals, scored = scores.only(np.array([column])).curves()
        interpolate(raw, np.array([0]), scored, originals)
    return raw[:, 0]


def _block_edges(n: int, count: int) -> Ints:
    """The blocks are smallest in the tails, where scores change fastest."""
    spare = np.sin(np.linspace(0, np.pi / 2, count + 1)) ** 2 * (n - count * _LEAST_AVERAGED)
    return np.asarray(np.arange(count + 1) * _LEAST_AVERAGED + spare.round().astype(int))
