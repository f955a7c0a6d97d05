"""The chance that a far value of a column meets a large residual by luck.

A score Σ x r is near normal only if no one product can dominate it. Suppose instead that the
residuals were dealt to the rows at random. The farthest x then gets each of them with the chance
1 / n, while the other rows add a sum that is about normal, and so the p-value is a mean of n normal
tails. The same holds with x and r exchanged. This is ours.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.tolerances import ROUNDING

_FAR = 5.0  # SDs. Normal values all but never get so far, and so keep their textbook test.


def coincidences(variables: Floats, resid: Floats) -> Floats:
    """For each variable, that two-sided p-value; 0 where neither it nor a residual is far out."""
    x = unit_vectors(variables - variables.mean(axis=1, keepdims=True))
    r = unit_vectors(resid[None] - resid.mean())
    scores, found, far = np.abs(x @ r[0]), np.zeros(len(x)), _FAR / np.sqrt(len(resid))
    reach, reach_of_resid = np.abs(x).max(axis=1), np.abs(r).max(axis=1)
    found[reach > far] = _mean_tails(scores[reach > far], reach[reach > far], r)
    if reach_of_resid > far:
        found = np.maximum(found, _mean_tails(scores, reach_of_resid, x))
    return found


def _mean_tails(scores: Floats, reach: Floats, dealt: Floats) -> Floats:
    """The chance of each score, if a value of size ``reach`` meets any one of those ``dealt``."""
    from scipy.special import ndtr

    n = dealt.shape[1]
    stretch = n / (n - 1)  # Both are centred, so what one row has, the others lack.
    met = stretch * reach[:, None] * dealt
    others = (1 - stretch * reach[:, None] ** 2).clip(0) * (1 - stretch * dealt**2).clip(0)
    rest = np.sqrt(others / (n - 2)) + ROUNDING
    tails = ndtr((met - scores[:, None]) / rest) + ndtr((-met - scores[:, None]) / rest)
    return np.asarray(tails.mean(axis=1))
