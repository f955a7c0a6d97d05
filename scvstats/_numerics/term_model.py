"""A linear model on a few terms, each a fixed combination of columns in their original units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks
from scvstats._numerics.curves import NO_CURVES, Curves

_MOST_DENSE = 200  # Terms.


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

    Any ``curves`` follow these straight terms, less their ``curve_means``. The columns that they
    read are among ``columns``.
    """

    columns: Ints
    means: Floats
    loadings: Floats | None
    effects: Floats
    level: Floats
    curves: Curves = NO_CURVES
    curve_means: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def on_columns(cls, columns: Ints, means: Floats, slopes: Floats, level: Floats) -> "TermModel":
        """The model whose terms are the columns with a non-zero slope."""
        used = np.flatnonzero(slopes.any(axis=1))
        return cls(columns[used], means[used], None, slopes[used], level)

    @property
    def n_straight(self) -> int:
        """How many of the terms are not curves."""
        return len(self.effects) - len(self.curves)

    @property
    def curve_effects(self) -> Floats:
        """The rows of ``effects`` that belong to the curves."""
        return self.effects[self.n_straight :]

    @property
    def slopes(self) -> Floats:
        """The coefficients of ``columns`` in the straight terms."""
        effects = self.effects[: self.n_straight]
        return effects if self.loadings is None else self.loadings @ effects

    @cached_property
    def _loadings_to_apply(self) -> Any:
        """Those of a vast factor are nearly all 0, and worth keeping sparse."""
        from scipy.sparse import csc_array

        is_vast = self.loadings is not None and self.n_straight > _MOST_DENSE
        return csc_array(self.loadings) if is_vast else self.loadings

    def values(self, x: Floats, rows: Ints | None = None) -> Floats:
        """The terms' values on the given rows (default: all), one column per term."""
        values = centred(x, self.columns, self.means, rows)
        if self.loadings is not None:
            values = values @ self._loadings_to_apply
        if self.curves:
            values = self.curves.appended_to(values, x if rows is None else x[rows])
            values[:, self.n_straight :] -= self.curve_means
        return values

    def predict(self, x: Floats) -> Floats:
        """A row for each linear predictor, which is NaN only where a column in use is missing."""
        eta = np.empty((len(self.level), len(x)))
        for rows in blocks(len(x), len(self.columns) + len(self.curves)):
            eta[:, rows] = (self.level + self.values(x[rows]) @ self.effects).T
        return eta

    def params(self, p: int) -> Floats:
        """A row for the intercept, and then for each of p columns. Curves add to what they give."""
        slopes = self.slopes
        params = np.zeros((p + 1, len(self.level)))
        params[0], params[self.columns + 1] = self.level - self.at_origin, slopes
        return params

    @property
    def at_origin(self) -> Floats:
        """What centring the terms takes from each linear predictor."""
        return np.asarray(self.means @ self.slopes + self.curve_means @ self.curve_effects)
