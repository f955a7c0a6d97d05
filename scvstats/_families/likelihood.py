"""A family's likelihood on some rows, evaluated by the kernels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import STATE_ROWS, KernelRows


class Derivatives(NamedTuple):
    """The ``score`` has a row per linear predictor. ``kernel_codes`` names those of ``state``."""

    deviance: float
    score: Floats
    state: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The deviance is -2 ln L less ``saturated``, the least that any fit could make that."""

    rows: KernelRows
    saturated: float

    def at(self, eta: Floats) -> Derivatives:
        """The deviance and its derivatives at a linear predictor."""
        from scvstats._families.kernels import derivatives

        score, state = _room(eta.shape)
        loss = derivatives(self.rows, np.ascontiguousarray(eta), score, state)
        return Derivatives(loss - self.saturated, score, state)

    def deviances(self, etas: Floats) -> Floats:
        """The deviance at each of several linear predictors. Each starts from the last's state."""
        from scvstats._families.kernels import derivatives

        score, state = _room(etas.shape[1:])
        losses = [derivatives(self.rows, np.ascontiguousarray(eta), score, state) for eta in etas]
        return np.subtract(losses, self.saturated)


def _room(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """For the score and the state of a linear predictor of this shape."""
    return np.empty(shape), np.zeros((max(shape[0], STATE_ROWS), shape[1]))


def x_log_x(values: Floats) -> Floats:
    """x ln x, which is 0 at 0. Saturated likelihoods are sums of these."""
    return np.asarray(values * np.log(np.where(values > 0, values, 1)))
