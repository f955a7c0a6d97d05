"""The fit at which a likelihood is made linear."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.base import Binomial
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit, fit_likelihood
from scvstats._sample.sample import Sample

PRIOR_SD = 10.0  # Per SD. It keeps any fit finite, and one linear step then undoes its pull.
_MOST_ROUNDS = 40  # Of Firth's correction, which is slow only under separation.


@dataclass(frozen=True, eq=False)
class Anchor:
    """``fit`` is to the data with Firth's correction, where the family has one."""

    fit: LikelihoodFit
    linear: Linearised


def anchor(sample: Sample, terms: Floats) -> Anchor:
    """Fit terms of SD 1."""
    family, weights = sample.family, sample.likelihood_weights
    fit, y = fit_likelihood(sample, terms, PRIOR_SD), sample.y
    for _ in range(_MOST_ROUNDS if isinstance(family, Binomial) else 0):
        linear = family.linearised(sample.y, weights, fit.eta)
        # Firth's: half of each row's leverage counts as a success, and half as a failure.
        more = weights + _leverages(linear, terms, sample.intercept)
        shares = (weights * sample.y + (more - weights) / 2) / more
        before, fit = (
            fit,
            fit_likelihood(replace(sample, y=shares, weights=more), terms, 1e4, fit.start),
        )
        mean = family.mean(fit.eta[0])
        y = mean + more / weights * (shares - mean)  # The same score, at the original weights.
        if np.abs(fit.slopes - before.slopes).max(initial=0) < 1e-4:
            break
    return Anchor(fit, family.linearised(y, weights, fit.eta))


def _leverages(linear: Linearised, terms: Floats, intercept: bool) -> Floats:
    z = linear.embed(terms, intercept)
    whitener = np.linalg.inv(np.linalg.cholesky(z @ z.T + 1e-9 * np.eye(len(z))))
    parts = np.array_split(z, z.size // 1_000_000 + 1, axis=1)
    own = np.concatenate([np.sum((whitener @ part) ** 2, axis=0) for part in parts])
    return np.asarray(own + linear.constant**2 * intercept)
