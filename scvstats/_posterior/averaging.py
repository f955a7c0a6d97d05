"""Coefficients averaged over models of clusters and single variables.

No one model of correlated columns is much likelier than its neighbours, and their average under the
posterior predicts better than any (Hoeting, Madigan, Raftery & Volinsky 1999). We sample twice, and
take the mean of the two averages. The first pass is at the scan's fit. In the second, least squares
weights its outliers down, and a likelihood is made linear again at the first pass's average.
"""

import numpy as np

from scvstats._arrays import Ints
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.approximation import Approximation
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.outliers import outlier_weights
from scvstats._posterior.posterior import Posterior
from scvstats._posterior.priors import for_prediction
from scvstats._posterior.repeats import without_repeats
from scvstats._posterior.sampler import Draws, Effort, draw_models
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan
from scvstats._selection.terms import TermTable

_EFFORT = Effort(burn_in=30, sweeps=170, least_chains=4, work=2e6)


def average_models(
    problem: SelectionProblem, labels: Ints, scan: Scan, rng: np.random.Generator
) -> TermModel:
    """The average over the models of the clusters in ``labels``."""
    table = TermTable(problem.sample, labels)
    space = ModelSpace.of(without_repeats(problem), table).standardised(by_gap=True)
    if len(space) == 0:  # Everything is kept.
        return space.completed(np.zeros(len(labels))).model

    start = space.terms_of(scan.chosen(table))
    normal = Approximation.at(space, space.predictor_of(start), len(start))
    posterior, draws = draw_for_prediction(space, normal, start, rng)
    slopes = posterior.mean_slopes(draws)

    if space.sample.family.is_least_squares:
        normal = normal.reweighted(outlier_weights(posterior, draws))
    else:
        normal = Approximation.at(space, space.completed(slopes).eta, len(start))
    del posterior  # It holds a copy of the table.
    posterior, draws = draw_for_prediction(space, normal, start, rng)
    return space.completed((slopes + posterior.mean_slopes(draws)) / 2).model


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
