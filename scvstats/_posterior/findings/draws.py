"""The draws that findings are read from, for any family with one linear predictor.

Short runs come first. They find the fit at which to make a likelihood linear, and the rows whose
errors are wild, or whose counts vary more than the rest. One long run then gives the draws.

At its own maximum a likelihood is flatter than on the way there, so a quadratic made there
understates what a strong term adds (Hauck & Donner 1977). Models are therefore compared at a fit
that a prior holds back, by less the more the rows can tell. Their effects are then drawn again, at
a fit that is not held back.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._posterior.approximation import Approximation
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.outliers import dispersion_weights, fit_noise
from scvstats._posterior.posterior import Posterior
from scvstats._posterior.priors import for_findings
from scvstats._posterior.sampler import NO_TERMS, Draws, Effort, draw_models, with_new_effects
from scvstats._sample.random_intercept import estimate_correlation

_SHORT = Effort(burn_in=15, sweeps=25, least_chains=2, work=5e5)
_LONG = Effort(burn_in=50, sweeps=250, least_chains=4, work=5e6, extension=6)
_SIZED = 1000  # Draws. They give the limits of an interval to about 4% of its half.
_LINEARISATIONS = 2  # After the first, which is at no term. A third changed nothing.
_MODELS = 6  # Whose fits are averaged, so that no chance term has much say.
_HELD_BACK = 0.4  # The prior SD of a log ratio per SD.
_WIDER = 6  # Times the slab that suited the effects while they were held back.
_LOOSER = 10  # Times the prior SD of the other terms, for the kept ones.


class FindingDraws(NamedTuple):
    """All the ``models``, ``some`` of them, and the same few with their effects ``sized``."""

    models: Draws
    some: Draws
    sized: Draws


def draw_for_findings(space: ModelSpace, rng: np.random.Generator) -> FindingDraws:
    """Draws under the prior ``for_findings``."""
    normal = Approximation.at(space, space.fit_of(NO_TERMS).eta, 0)
    fixed = np.random.default_rng(0)  # Every seed then samples the same posterior.
    for _ in range(0 if normal.variance is None else _LINEARISATIONS):
        space, normal = _improved(space, _draw(space, normal, _SHORT, fixed)[1])
    if space.sample.family.is_least_squares:
        return _for_least_squares(space, normal, fixed, rng)

    weights = dispersion_weights(space.sample.family, normal)
    draws = _draw(space, normal.reweighted(weights), _LONG, rng)[1]
    some = draws.thinned(_SIZED)
    some = replace(some, slabs=np.minimum(_WIDER * some.slabs, normal.largest / some.variances))
    normal = Approximation.at(space, _mean_fit(space, some, np.inf), some.mean_size)
    model = Posterior(space, normal.reweighted(weights), has_background=False).model
    return FindingDraws(draws, some, with_new_effects(model, some, rng))


def _for_least_squares(
    space: ModelSpace, normal: Approximation, fixed: np.random.Generator, rng: np.random.Generator
) -> FindingDraws:
    posterior, draws = _draw(space, normal, _SHORT, fixed)
    noise = fit_noise(posterior, draws)
    if np.ptp(noise.weights) > 0:
        del posterior  # It holds a copy of the table.
        posterior = Posterior(space, normal.reweighted(noise.weights), has_background=False)
    draws = draw_models(posterior.model, for_findings(posterior), _LONG, rng)
    some = draws.thinned(_SIZED)
    some = replace(some, gamma=some.means + noise.widening * (some.gamma - some.means))
    return FindingDraws(draws, some, some)


def _draw(
    space: ModelSpace, normal: Approximation, effort: Effort, rng: np.random.Generator
) -> tuple[Posterior, Draws]:
    posterior = Posterior(space, normal, has_background=False)
    return posterior, draw_models(posterior.model, for_findings(posterior), effort, rng)


def _improved(space: ModelSpace, draws: Draws) -> tuple[ModelSpace, Approximation]:
    """The approximation at the fit of a short run, and the space with what that shows of rows."""
    sample = space.sample
    if sample.family.is_least_squares:
        if sample.correlation > 0:
            space = replace(space, sample=replace(sample, correlation=_correlation(space, draws)))
        eta = space.completed(space.mixing.T @ np.ravel(draws.means.mean(axis=0))).eta
    else:
        eta = _mean_fit(space, draws, _HELD_BACK)
        offsets = sample.family.outlier_offsets(sample.y, sample.likelihood_weights, eta[None])
        space = replace(space, sample=replace(sample, offset=sample.shift + offsets))
        eta += offsets
    return space, Approximation.at(space, eta, draws.mean_size)


def _correlation(space: ModelSpace, draws: Draws) -> float:
    """The correlation within subjects that some of the draws leave.

    The fit's own is too high for them, since the effects that its scan missed count as noise.
    """
    sample, found = space.sample, []
    fixed = np.vstack([np.ones((int(sample.intercept), len(sample.y))), sample.x.T[space.kept]])
    for slopes in (draws.thinned(_MODELS).gamma @ space.mixing).toarray():
        resid = sample.y - sample.shift - sample.x @ slopes
        found.append(estimate_correlation(sample.subjects, sample.row_weights, fixed, resid))
    return float(np.mean(found))


def _mean_fit(space: ModelSpace, draws: Draws, prior: float) -> Floats:
    """The mean η of the likelihood's fits of some of the models, under at most this prior SD."""
    kept = space.sample.x.T[space.kept] - space.means[space.kept, None]
    kept *= _LOOSER / space.spreads[space.kept, None]
    some, fits = draws.thinned(_MODELS), []
    # The likelihood is not divided by σ², so the prior's variance must be.
    for draw, spread in enumerate(np.sqrt(np.minimum(some.slabs, prior**2 / some.variances))):
        terms = np.vstack([kept, space.values(some.members(draw))])
        fits.append(space.sample.fit(terms, spread, tol=1e-4).eta[0])
    return np.asarray(np.mean(fits, axis=0))
