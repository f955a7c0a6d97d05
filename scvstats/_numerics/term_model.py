"""A linear model on a few terms, each a fixed combination of columns in their original units."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


def centred(x: Floats, columns: Ints, means: Floats, rows: Ints | None = None) -> Floats:
    """``x[rows, columns] - means``, by the gather that suits a column-major array."""
    values = x.T[columns]
    if rows is not None:
        values = values.take(rows, axis=1)
    values -= means[:, None]
    return values.T


@dataclass(frozen=True, eq=False)
class TermModel:
    """The linear predictor is ``level + (x[:, columns] - means) @ loadings @ effects``.

    Without ``loadings`` the terms are the columns. With several classes, ``effects`` and ``level``
    have a last axis for them.
    """

    columns: Ints
    means: Floats
    loadings: Floats | None
    effects: Floats
    level: Floats | float

    @classmethod
    def on_columns(
        cls, columns: Ints, means: Floats, slopes: Floats, level: Floats | float
    ) -> "TermModel":
        """The model whose terms are the columns with a non-zero slope."""
        used = np.flatnonzero(slopes if slopes.ndim == 1 else slopes.any(axis=1))
        return cls(columns[used], means[used], None, slopes[used], level)

    @property
    def slopes(self) -> Floats:
        """The coefficients of ``columns``."""
        return self.effects if self.loadings is None else self.loadings @ self.effects

    def scores(self, x: Floats, rows: Ints | None = None) -> Floats:
        """The terms' values on the given rows (default: all), one column per term."""
        values = centred(x, self.columns, self.means, rows)
        return values if self.loadings is None else values @ self.loadings

    def predict(self, x: Floats) -> Floats:
        """NaN only where a column that the model uses is missing."""
        return self.level + self.scores(x) @ self.effects

    def params(self, p: int) -> Floats:
        """The intercept, then a coefficient for each of p columns."""
        slopes = self.slopes
        params = np.zeros((p + 1, *slopes.shape[1:]))
        params[0], params[self.columns + 1] = self.level - self.means @ slopes, slopes
        return params
