"""Firth's (1993) correction, as further rows.

In small samples logistic slopes are biased away from 0. Adding half the log determinant of the
information to the likelihood removes that. It is the same as giving each row half of its leverage
as a further success, and half as a failure (Heinze & Schemper 2002).
"""

from collections.abc import Callable

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.newton import LikelihoodFit

_MOST_ROUNDS = 40  # It is slow only under separation.
_SETTLED = 1e-4  # A round that moves no slope per SD by so much is the last.


def with_leverages_added(
    fit: LikelihoodFit,
    leverages_at: Callable[[LikelihoodFit], Floats],
    refit: Callable[[LikelihoodFit, Floats], LikelihoodFit],
) -> tuple[LikelihoodFit, Floats]:
    """The corrected fit and its leverages. These move with the fit, so the two take turns."""
    for _ in range(_MOST_ROUNDS):
        leverages = leverages_at(fit)
        fit, before = refit(fit, leverages), fit
        if np.abs(fit.slopes - before.slopes).max(initial=0) < _SETTLED:
            break
    return fit, leverages
