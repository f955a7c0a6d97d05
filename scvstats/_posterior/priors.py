"""The two priors for the sampler's one model: for predicting, and for finding.

A prediction is best served by a background that is free to take up every small effect. But such a
background can mimic any term, and leaves nothing to find. So for findings there is none. Small
effects are instead taken up by terms that come and go, of which the prior expects several.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._posterior.approximation import LEAST_VARIANCE
from scvstats._posterior.chains import Prior
from scvstats._posterior.posterior import Posterior

_PENALTIES = np.geomspace(1e-7, 1e4, 34)  # λ / n, from least squares on spectra to no background.
_SLABS = np.geomspace(10**-1.5, 1e6, 23)  # τ, from effects a fifth of the noise to near-exact fits.
_LEAST_SLAB = 16  # In squared standard errors, so that a term which is in has a real effect.
_EXPECTED = 5  # Terms. From 2 to 10 made little difference.
_NO_INFORMATION = 1e-9  # Of the average term's. The kept terms span such a one.
_OVERLAP = 0.1  # Or a component less some of its members would pass for the others.


def for_prediction(posterior: Posterior, expected: int = 1) -> Prior:
    """A free background, and about so many ``expected`` components and as many variables.

    Where the rows are many, the odds against a term are lower.
    """
    n, space = posterior.model.n, posterior.space
    counts = np.bincount(~space.is_component, minlength=2)
    of_components, of_variables = counts + np.minimum(counts**2 / n, counts / expected).clip(1)
    return Prior(
        penalties=n * _PENALTIES,
        slabs=_capped(_SLABS, posterior),
        against=(of_components, of_variables),
        components=space.components,
        overlap=_OVERLAP,
        is_open=np.ones(len(space), dtype=bool),
    )


def for_findings(posterior: Posterior) -> Prior:
    """No background, and only effects that the data could show."""
    terms = posterior.model.terms
    information = np.einsum("ji,ji->j", terms, terms, dtype=float)
    typical, step = max(information.mean(), LEAST_VARIANCE), _SLABS[1] / _SLABS[0]
    least = _LEAST_SLAB / typical
    slabs = least * step ** np.arange(max(np.log(_SLABS[-1] / least) / np.log(step), 1))
    against = len(terms) + max(len(terms) / _EXPECTED, 1)
    return Prior(
        penalties=np.array([np.inf]),
        slabs=_capped(slabs, posterior),
        against=(against, against),
        components=posterior.space.components,
        overlap=_OVERLAP,
        is_open=information > _NO_INFORMATION * typical,
    )


def _capped(slabs: Floats, posterior: Posterior) -> Floats:
    """The slabs that the family allows, and always the first."""
    normal = posterior.normal
    return slabs[: max(np.count_nonzero(slabs * (normal.variance or 1) <= normal.largest), 1)]
