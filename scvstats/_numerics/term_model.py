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
    """The linear predictors are ``level + (x[:, columns] - means) @ loadings @ effects``.

    Without ``loadings`` the terms are the columns. ``effects`` has a row for each term, and like
    ``level`` a last axis for the linear predictors: one, or one for each class.
    """

    columns: Ints
    means: Floats
    loadings: Floats | None
    effects: Floats
    level: Floats

    @classmethod
    def on_columns(cls, columns: Ints, means: Floats, slopes: Floats, level: Floats) -> "TermModel":
        """The model whose terms are the columns with a non-zero slope."""
        used = np.flatnonzero(slopes.any(axis=1))
        return cls(columns[used], means[used], None, slopes[used], level)

    @property
    def slopes(self) -> Floats:
        """The coefficients of ``columns``."""
        return self.effects if self.loadings is None else self.loadings @ self.effects

    def values(self, x: Floats, rows: Ints | None = None) -> Floats:
        """The terms' values on the given rows (default: all), one column per term."""
        values = centred(x, self.columns, self.means, rows)
        return values if self.loadings is None else values @ self.loadings

    def predict(self, x: Floats) -> Floats:
        """A row for each linear predictor, which is NaN only where a column in use is missing."""
        return (self.level + self.values(x) @ self.effects).T

    def params(self, p: int) -> Floats:
        """A row for the intercept, and then for each of p columns."""
        slopes = self.slopes
        params = np.zeros((p + 1, len(self.level)))
        params[0], params[self.columns + 1] = self.level - self.means @ slopes, slopes
        return params
