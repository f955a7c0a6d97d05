"""Weights that keep wild or noisy rows from steering a least-squares posterior.

If the errors follow a t distribution with ν degrees of freedom and scale s, its EM algorithm is
least squares with the weights (ν + 1) / (νs² + e²) (Lange, Little & Taylor 1989). We take e from
the posterior's own models, leaving out each row in turn, so that an outlier cannot hide itself.

Where some rows are noisier than others, a column that stands out in those passes for an effect. So
for findings ln s² may also be linear in a few variables (Harvey 1976), if the errors show it.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.base import OVERDISPERSED, Family
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._posterior.approximation import LEAST_VARIANCE, Approximation
from scvstats._posterior.posterior import Posterior
from scvstats._posterior.sampler import Draws

_TAILS = (4, 8, 16)  # ν.
_NORMAL = 1e6  # As ν.
_SCORING_STEPS = 10  # The scales have all but settled by then.
_MODELS = 16  # Their mean error is close to that of the whole posterior.

_PRICE = 2  # In nats, of each departure from normal errors of one variance.
_FURTHEST = 2.5  # SDs. A row that is further out has no scale all of its own.


class Errors(NamedTuple):
    """A distribution of the errors: its log-likelihood less its price, the rows' weights, and ν."""

    merit: float
    weights: Floats
    df: float

    @property
    def widening(self) -> float:
        """The true error of an effect, over that from taking the weights as given."""
        return float(np.sqrt((self.df + 3) / (self.df + 1)))


def outlier_weights(posterior: Posterior, draws: Draws) -> Floats:
    """Each row's weight under the likeliest ν."""
    resid = _left_out(posterior, draws)
    return _best_tails(resid, np.empty((0, len(resid)))).weights


def fit_noise(posterior: Posterior, draws: Draws) -> Errors:
    """The likeliest errors, whose scale follows those of three variables that repay their price.

    They are the fitted value, the term that goes best with the errors' sizes, and those sizes as
    the terms predict them together from the other rows.
    """
    resid, terms = _left_out(posterior, draws), posterior.model.terms
    sizes = np.sqrt(np.abs(resid))
    sizes = sizes / np.linalg.norm(sizes) if sizes.any() else sizes
    sizes -= sizes.mean()
    overlaps = terms @ posterior.rotated(sizes).astype(np.float32)
    together = posterior.by_row(overlaps @ terms) - posterior.row_squares() * sizes
    offers = [
        (posterior.y - resid, _PRICE),
        (together, _PRICE),
        (posterior.by_row(terms[np.abs(overlaps).argmax()]), _PRICE + np.log(len(terms))),
    ]
    variables = np.empty((0, len(resid)))
    best = _best_tails(resid, variables)
    for values, price in offers:
        wider = np.vstack([variables, _tamed(values)])
        if (errors := _best_tails(resid, wider)).merit > best.merit + price:
            variables, best = wider, errors
    return best


def dispersion_weights(family: Family, normal: Approximation) -> Floats:
    """For counts that vary more than their likelihood says, and most where their mean is large.

    Their errors are skewed, so weights by a t distribution would bias the effects.
    """
    squares = normal.resid**2 + LEAST_VARIANCE
    if family.overdispersion(float(squares.mean())) <= OVERDISPERSED:
        return np.ones(len(squares))
    basis = _basis(_tamed(normal.eta)[None])
    weights = np.exp(-_log_scales(squares / squares.mean(), basis, _NORMAL))
    return np.asarray(weights / weights.mean())


def _left_out(posterior: Posterior, draws: Draws) -> Floats:
    return np.asarray(posterior.left_out_residuals(draws.thinned(_MODELS)).mean(axis=0))


def _tamed(values: Floats) -> Floats:
    centred = values - values.mean(dtype=float)
    limit = _FURTHEST * centred.std()
    return np.asarray(centred.clip(-limit, limit))


def _best_tails(resid: Floats, variables: Floats) -> Errors:
    squares = resid**2 + LEAST_VARIANCE
    basis = _basis(variables)
    fits = [_fit_t(squares / squares.mean(), basis, df) for df in _TAILS]
    fits = [fit._replace(merit=fit.merit - _PRICE) for fit in fits]
    plain = _fit_t(squares / squares.mean(), basis, _NORMAL)
    if len(variables) == 0:
        plain = plain._replace(weights=np.ones(len(resid)))
    return max([plain, *fits], key=lambda fit: fit.merit)


def _basis(variables: Floats) -> Floats:
    return orthonormal(unit_vectors(np.vstack([np.ones(variables.shape[1]), variables])))


def _fit_t(squares: Floats, basis: Floats, df: float) -> Errors:
    """The fit to errors with these squares, with ln s² in the span of ``basis``."""
    from scipy.special import gammaln

    logs = _log_scales(squares, basis, df)
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df) / 2
    likelihoods = constant - logs / 2 - (df + 1) / 2 * np.log1p(squares / np.exp(logs) / df)
    weights = (df + 1) / (df * np.exp(logs) + squares)
    weights *= np.exp(np.minimum(logs - logs.mean(), 0))  # Quiet rows gain no say by it.
    return Errors(float(likelihoods.sum()), weights / weights.mean(), df)


def _log_scales(squares: Floats, basis: Floats, df: float) -> Floats:
    """Each row's ln s², by Fisher's scoring."""
    logs = np.zeros(len(squares))
    for _ in range(_SCORING_STEPS):
        scores = (df + 1) * squares / (df * np.exp(logs) + squares) - 1
        step = basis @ scores @ basis * (df + 3) / df
        logs += step / max(np.abs(step).max(), 1)
    return logs
