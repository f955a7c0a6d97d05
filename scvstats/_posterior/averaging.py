"""Coefficients averaged over models of clusters and single variables.

No one model of correlated columns is much likelier than its neighbours, and their average under the
posterior predicts better than any (Hoeting, Madigan, Raftery & Volinsky 1999). We sample twice, and
take the mean of the two averages. The first pass is at the scan's fit. In the second, least squares
weights its outliers down, and a likelihood is made linear again at the first pass's average.

A curve may lie wholly among rows whose outcome is nearly certain, where a likelihood is far from
its quadratic. So with curves the working weights have a floor, and each pass is a step of Newton's
method that is halved where it overshoots.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.curves import NO_CURVES, Curves
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.approximation import Approximation
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.outliers import outlier_weights
from scvstats._posterior.posterior import Posterior
from scvstats._posterior.priors import for_prediction
from scvstats._posterior.repeats import without_repeats
from scvstats._posterior.sampler import Draws, Effort, draw_models
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable

_EFFORT = Effort(burn_in=30, sweeps=170, least_chains=4, work=2e6)
_STEPS = (1, 1 / 2, 1 / 4, 1 / 8)


class Start(NamedTuple):
    """The ``terms`` and ``curves`` that a scan chose, and ``spares`` that a model may also hold."""

    terms: Ints
    curves: Curves = NO_CURVES
    spares: Curves = NO_CURVES

    def space(self, problem: SelectionProblem, table: TermTable) -> tuple[ModelSpace, Ints]:
        """The terms for prediction, and the places of the chosen ones among them."""
        space = ModelSpace.of(without_repeats(problem), table).with_curves(
            self.curves + self.spares
        )
        curves = np.flatnonzero(space.is_curve)[: len(self.curves)]
        return space.standardised(by_gap=True), np.append(space.terms_of(self.terms), curves)


def average_models(
    problem: SelectionProblem, table: TermTable, chosen: Start, rng: np.random.Generator
) -> TermModel:
    """The average over the models of the terms in a table."""
    space, start = chosen.space(problem, table)
    if len(space) == 0:  # Everything is kept.
        return space.completed(np.zeros(len(space.means))).model

    _, eta, effects = space.fit_of(start)
    normal = approximation_for_prediction(space, eta, len(start))
    posterior, draws = draw_for_prediction(space, normal, start, rng)
    first = _step(space, normal, space.mixing[start].T @ effects, posterior.mean_slopes(draws))

    if space.sample.family.is_least_squares:
        normal = normal.reweighted(outlier_weights(posterior, draws))
    else:
        normal = approximation_for_prediction(space, space.completed(first).eta, len(start))
    del posterior  # It holds a copy of the table.
    posterior, draws = draw_for_prediction(space, normal, start, rng)
    second = _step(space, normal, first, posterior.mean_slopes(draws))
    return space.completed((first + second) / 2).model


def approximation_for_prediction(space: ModelSpace, eta: Floats, n_terms: int) -> Approximation:
    """``Approximation.at``, damped where that is needed."""
    normal = Approximation.at(space, eta, n_terms)
    return normal.damped() if _may_overshoot(space) else normal


def _may_overshoot(space: ModelSpace) -> bool:
    return bool(space.curves) and not space.sample.family.is_least_squares


def _step(space: ModelSpace, normal: Approximation, old: Floats, new: Floats) -> Floats:
    """The slopes some of the way from those at which the likelihood was made linear to new ones.

    At the new slopes the prior's pull balances the quadratic's. We take the step at which the true
    deviance plus that pull is least, which is the whole one wherever the quadratic holds.
    """
    if not _may_overshoot(space):
        return new
    sample, steps = space.sample, np.array(_STEPS)
    change = space.completed(new).eta - normal.eta
    moved = normal.embed(space, change)
    pull = 2 * moved @ (normal.resid - moved)
    etas = normal.eta + steps[:, None, None] * change
    deviances = sample.family.deviances(sample.y, sample.likelihood_weights, etas)
    return np.asarray(old + steps[np.argmin(deviances + pull * steps)] * (new - old))


def draw_for_prediction(
    space: ModelSpace,
    normal: Approximation,
    start: Ints,
    rng: np.random.Generator,
    expected: int = 1,
) -> tuple[Posterior, Draws]:
    """The posterior under the prior ``for_prediction``, and draws from it."""
    posterior = Posterior(space, normal, has_background=True)
    prior = for_prediction(posterior, expected)
    return posterior, draw_models(posterior.model, prior, _EFFORT, rng, start)
