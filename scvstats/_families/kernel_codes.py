"""What a family hands to the compiled loops, and what they leave for it."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints

# A family names its code, and the kernels refuse one for which they have no case.
GAUSSIAN = 0
BINOMIAL = 1
POISSON = 2
MULTINOMIAL = 3
COX = 4
ORDINAL = 5

# The rows of the state that ``derivatives`` leaves. The multinomial instead leaves a row of
# probabilities for each class. Cox's CURVATURE and RISK go by row, and the others by time.
CURVATURE, RISK, AT_RISK_SQUARE, MIXED_SQUARE, DYING_SQUARE, HAZARD, SPARED = range(7)
# The ordinal family's first three go by place in ``order``, and the others by threshold.
ODDS, ABOVE, BELOW, THRESHOLDS, PIVOTS, LINKS = range(1, 7)
LOSS = 1  # By row, in the families whose rows are independent.
STATE_ROWS = 7

_NONE = np.empty(0, dtype=int)


class KernelRows(NamedTuple):
    """A family on some rows. ``targets`` has a row for each linear predictor.

    The rows of time or ordered level t are ``order[bounds[t] : bounds[t + 1]]``.

    No row is at risk in two of the runs of times that begin at ``eras``. Those that are first at
    risk at time t, after their era has begun, are ``late[late_bounds[t] : late_bounds[t + 1]]``.
    ``events`` has the weight of each time's events, and ``tied`` the times that need Efron's rule.
    ``lasts`` has each row's own time.
    """

    code: int
    targets: Floats
    weights: Floats
    order: Ints = _NONE
    bounds: Ints = _NONE
    eras: Ints = _NONE
    late: Ints = _NONE
    late_bounds: Ints = _NONE
    events: Floats = np.empty(0)
    tied: Ints = _NONE
    lasts: Ints = _NONE

    def with_events(self, events: Floats) -> "KernelRows":
        """The same times, with a target for each row that multiplies the weight of its event."""
        by_time = np.add.reduceat((events * self.weights)[self.order], self.bounds[:-1])
        return self._replace(targets=np.array(events, ndmin=2), events=by_time)


class Curvature(NamedTuple):
    """The ``hessian`` of a fit, prior included, which is ``known`` for its first few variables.

    Further ones must be added at the same ``state``, or the whole may not be positive definite.
    Where that is empty, the Hessian is made anew at every step.
    """

    hessian: Floats
    state: Floats
    known: int
