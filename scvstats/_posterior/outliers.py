"""Weights that keep a few wild responses from steering a least-squares average.

If the errors follow a t distribution with ν degrees of freedom and scale s, its EM algorithm is
least squares with the weights (ν + 1) / (ν + e² / s²) (Lange, Little & Taylor 1989). We take e from
the ridge that predicts best, leaving out each row in turn, so that an outlier cannot hide itself.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.tolerances import FULL_LEVERAGE
from scvstats._posterior.posterior import LEAST_VARIANCE, Posterior

_TAILS = (4, 8, 16, 1000)  # ν, from heavy tails to normal ones.
_EM_STEPS = 20  # The scale has all but settled by then.


def outlier_weights(posterior: Posterior, constant: Floats) -> Floats:
    """Each row's weight under the likeliest ν. ``constant`` is the intercept's direction."""
    squares = _left_out_residuals(posterior, constant) ** 2 + LEAST_VARIANCE
    _, weights = max((_fit_t(squares, df) for df in _TAILS), key=lambda fit: fit[0])
    return np.asarray(weights / weights.mean())


def _left_out_residuals(posterior: Posterior, constant: Floats) -> Floats:
    """The residuals e / (1 - h) of the ridge on the sampler's grid that makes them least."""
    shrinkage, axes = 1 - posterior.model.weights, posterior.axes
    resids = posterior.y - (shrinkage * posterior.model.response) @ axes.T
    resids /= (1 - constant**2 - shrinkage @ np.square(axes).T).clip(FULL_LEVERAGE)
    return np.asarray(resids[np.sum(resids**2, axis=1).argmin()])


def _fit_t(squares: Floats, df: int) -> tuple[float, Floats]:
    """The mean log-likelihood of errors with these squares, and their weights."""
    from scipy.special import gammaln

    scale = squares.mean()
    for _ in range(_EM_STEPS):
        weights = (df + 1) / (df + squares / scale)
        scale = np.mean(weights * squares)
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df * scale) / 2
    return float(constant - (df + 1) / 2 * np.log1p(squares / scale / df).mean()), weights
