"""What a family hands to the compiled loops, and what they leave for it."""

from typing import NamedTuple

from scvstats._arrays import Floats, Ints

# A family names its code, and the kernels refuse one for which they have no case.
GAUSSIAN = 0
BINOMIAL = 1
POISSON = 2
MULTINOMIAL = 3
COX = 4

# The rows of the state that ``derivatives`` leaves. The multinomial instead leaves a row of
# probabilities for each class. Those from CURVATURE to RISK go by row, and the others by time.
CURVATURE, RISK, AT_RISK_SQUARE, MIXED_SQUARE, DYING_SQUARE, HAZARD = range(6)
STATE_ROWS = 6


class KernelRows(NamedTuple):
    """A family on some rows. ``targets`` has a row for each linear predictor.

    ``parameters`` are the family's own, such as its rule for ties. For survival, ``order`` sorts
    the rows by time, and the rows of time t are ``order[bounds[t] : bounds[t + 1]]``.
    """

    code: int
    parameters: Floats
    targets: Floats
    weights: Floats
    order: Ints
    bounds: Ints
