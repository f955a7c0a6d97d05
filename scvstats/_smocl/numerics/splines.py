"""I-splines, whose sums are monotone when their coefficients share a sign."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats

_MARGIN = 1.1  # Standard deviations between the data and the boundary knots, as in the paper.


@dataclass(frozen=True, eq=False)
class Spline:
    """B-splines combined by ``coefficients``, and constant outside ``low`` to ``high``.

    A matrix of coefficients makes a basis, with one function per column.
    """

    knots: Floats
    coefficients: Floats
    low: float
    high: float

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        degree = len(self.knots) - len(self.coefficients) - 1
        values: Floats = BSpline(self.knots, self.coefficients, degree)(x.clip(self.low, self.high))
        return values


def isplines(x: Floats, n_basis: int, degree: int) -> Spline:
    """The basis of R's splines2 for these values, with fewer functions where knots would tie.

    ``degree`` is that of the derivative, so 2 gives cubic curves.
    """
    low, high, margin = float(x.min()), float(x.max()), _MARGIN * x.std(ddof=1)
    inner = np.unique(np.quantile(x, np.linspace(0, 1, n_basis - degree + 2)[1:-1]))
    inner = inner[(low < inner) & (inner < high)]
    ends = np.ones(degree + 2)
    knots = np.concatenate([ends * (low - margin), inner, ends * (high + margin)])
    # Function i is the sum of B-splines i, i + 1, ...; the paper drops the first two.
    return Spline(knots, np.tri(len(inner) + degree + 2)[:, 2:], low, high)


def winsorise(x: Floats) -> Floats:
    """Clip a little beyond the 5% and 95% quantiles, so that stray cells cannot form a cluster."""
    low, high = np.quantile(x, [0.05, 0.95])
    reach = 0.25 * (high - low)
    return x.clip(low - reach, high + reach) if reach > 0 else x
