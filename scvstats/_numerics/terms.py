"""A linear model on a few terms, each a fixed combination of columns in their original units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.resample import Sample


def centred(x: Floats, columns: Ints, means: Floats, rows: Ints | None = None) -> Floats:
    """``x[rows, columns] - means``, by the gather that suits a column-major array."""
    values = x.T[columns]
    if rows is not None:
        values = values.take(rows, axis=1)
    values -= means[:, None]
    return values.T


@dataclass(frozen=True, eq=False)
class TermModel:
    """The prediction is ``level + (x[:, columns] - means) @ loadings @ effects``."""

    columns: Ints
    means: Floats
    loadings: Floats
    effects: Floats
    level: float

    @classmethod
    def empty(cls, level: float) -> "TermModel":
        """The model that predicts a constant."""
        return cls(np.empty(0, dtype=int), np.empty(0), np.empty((0, 0)), np.empty(0), level)

    @classmethod
    def on_columns(cls, columns: Ints, means: Floats, slopes: Floats, level: float) -> "TermModel":
        """The model whose terms are the columns with a non-zero slope."""
        used = np.flatnonzero(slopes)
        return cls(columns[used], means[used], np.eye(len(used)), slopes[used], level)

    def scores(self, x: Floats, rows: Ints | None = None) -> Floats:
        """The terms' values on the given rows (default: all), one column per term."""
        return centred(x, self.columns, self.means, rows) @ self.loadings

    def predict(self, x: Floats) -> Floats:
        """NaN only where a column that the model uses is missing."""
        return self.level + self.scores(x) @ self.effects

    def params(self, p: int) -> Floats:
        """The intercept, then a coefficient for each of p columns."""
        slopes = self.loadings @ self.effects
        params = np.zeros(p + 1)
        params[0], params[self.columns + 1] = self.level - self.means @ slopes, slopes
        return params


Selector = Callable[[Sample, Ints, np.random.Generator], TermModel]
"""A whole procedure, tuning included, run on the given rows."""
