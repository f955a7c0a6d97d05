"""Behaviour that several families share, for them to inherit."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Family
from scvstats._families.linearised import Linearised

_SEPARATED = 0.01  # Of the null deviance. Beyond it coefficients only grow; ncvreg also stops here.
_ROWS_PER_TERM = 4  # Or events. With fewer, a refit separates the outcomes and cannot predict.


class Separable(Family):
    """A family whose fit can become perfect as its coefficients grow."""

    def is_perfect(self, y: Floats, eta: Floats, offset: Floats) -> bool:
        return bool(self.separated_by(y, eta - offset)[0])

    @property
    def least_deviance(self) -> float:
        return _SEPARATED

    def most_terms(self, n: float) -> int:
        return int(n / _ROWS_PER_TERM) + 1

    def deciding_drop(self, deviance: float) -> float:
        """Leaving such a term out more than doubles the deviance."""
        return deviance

    def rows_in_doubt(self, linear: Linearised) -> float:
        """A row with an even chance has the working weight 1/4, and counts in full."""
        return float(4 * np.sum(linear.roots**2))


class WithBaseline(Separable):
    """A family whose baseline is fitted anew for each η, so that it needs no intercept.

    Its deviance is then no sum over rows.
    """

    has_intercept = False
    is_collapsible = False

    def offset_origin(self, offset: Floats, weights: Floats | None) -> float:
        """The baseline is that of the average row, whose offset is the average."""
        return float(np.average(offset, weights=weights))

    def residuals(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """Each row's score: the martingale residual, or that of Li & Shepherd (2012) for levels."""
        return self.likelihood(y, weights).at(eta).score / weights

    def held_out_deviances(
        self,
        y: Floats,
        weights: Floats,
        predict: Callable[[Ints | None], Floats],
        train: Ints,
        test: Ints,
    ) -> Floats:
        """What the held-out rows add to the training rows' (Verweij & Van Houwelingen 1993)."""
        etas = predict(None)
        both, alone = (
            self.deviances(y[rows], weights[rows], etas[:, :, rows])
            for rows in (np.union1d(train, test), train)
        )
        return both - alone


class Counted(Family):
    """A family whose weights are counts of ``units``, so that their scale matters too."""

    units: ClassVar[str]

    def row_weights(self, weights: Floats) -> Floats:
        """Uneven trials or exposures cost no rows."""
        return np.asarray(weights / weights.sum() * len(weights))

    def likelihood_weights(self, weights: Floats) -> Floats:
        return weights

    def residual_variances(self, weights: Floats) -> Floats:
        return np.ones(len(weights))

    def weights_in_brief(self, weights: Floats) -> str:
        return f"{weights.sum():,.6g} {self.units}"

    def describe_weights(self, weights: Floats) -> str:
        return (
            f"make whole counts of the response, so they were read as {self.units}: "
            f"{weights.sum():,.6g} in all."
        )
