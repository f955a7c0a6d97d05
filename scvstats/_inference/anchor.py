"""The fit at which a likelihood is made linear, and the tests that remain where that fails."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.families import Binomial
from scvstats._numerics.likelihood_fit import LikelihoodFit, fit_likelihood
from scvstats._numerics.linearised import Linearised
from scvstats._numerics.resample import Sample

_PRIOR = 10.0  # Per SD. It keeps any fit finite, and one linear step then undoes its pull.
_MOST_ROUNDS = 40  # Of Firth's correction, which is slow only under separation.
_STEEP = 4  # The rise of a log ratio over a term's range, below which the likelihood is quadratic.
_WALD_FAILS = 1.5  # The likelihood ratio statistic over Wald's.


@dataclass(frozen=True, eq=False)
class Anchor:
    """``fit`` is to the data with Firth's correction, where the family has one."""

    fit: LikelihoodFit
    linear: Linearised


def anchor(sample: Sample, terms: Floats) -> Anchor:
    """Fit terms of SD 1."""
    family, weights = sample.family, sample.row_weights
    fit, y = fit_likelihood(sample, terms, _PRIOR), sample.y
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


def profile(
    base: Anchor, term: int, error: float, inflation: float
) -> tuple[float, float, float, float] | None:
    """Near separation, a term's estimate, penalised likelihood ratio statistic and 95% limits.

    None where its standard ``error`` serves. The limit nearer 0 comes first.
    """
    from scipy.optimize import brentq

    fit, sample = base.fit, base.fit.sample
    values, estimate = fit.terms[term], float(fit.slopes[term, 0])
    if not sample.family.separates or abs(estimate) * np.ptp(values) < _STEEP:
        return None
    others, start = np.delete(fit.terms, term, axis=0), np.delete(fit.start, term + 1, axis=0)

    def loss(slope: float) -> float:
        fixed = replace(sample, offset=sample.shift + slope * values)
        rest = fit_likelihood(fixed, others, _PRIOR, start * min(abs(slope / estimate), 1), 1e-6)
        return float(rest.deviance + (np.sum(rest.slopes**2) + slope**2) / _PRIOR**2) / inflation

    least = loss(estimate)
    statistic, bar = loss(0) - least, 1.96**2
    if statistic < max(_WALD_FAILS * (estimate / error) ** 2, bar):
        return None
    reach = 2 * estimate
    while loss(reach) - least < bar:
        reach *= 2
    near, far = (
        brentq(lambda slope: loss(slope) - least - bar, estimate, end, rtol=1e-4)
        for end in (0, reach)
    )
    return estimate, statistic, near, far
