"""Coefficients averaged over models of clusters and single variables, and how sure each is.

No one model of correlated columns is much likelier than its neighbours, and their average under the
posterior predicts better than any (Hoeting, Madigan, Raftery & Volinsky 1999). We sample twice, and
take the mean of the two averages. The first pass starts from the scan's fit, and gives the
probabilities. In the second, least squares weights its outliers down, and a likelihood is made
linear again at the first pass's average.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.outliers import outlier_weights
from scvstats._posterior.posterior import Approximation, Posterior
from scvstats._posterior.repeats import without_repeats
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan
from scvstats._selection.terms import TermTable

_MOST_EXTENSIONS = 2  # Each doubles the run.


@dataclass(frozen=True, eq=False)
class Averaged:
    """The averaged model, and the probability that each column, and each cluster, is in a model.

    ``has_settled`` is whether two chains from different starts agreed on every cluster.
    """

    model: TermModel
    inclusion: Floats
    cluster_inclusion: Floats
    has_settled: bool


def average_models(
    problem: SelectionProblem, labels: Ints, scan: Scan, rng: np.random.Generator
) -> Averaged:
    """The average over the models of the clusters in ``labels``."""
    sample, table = problem.sample, TermTable(problem.sample, labels)
    space = ModelSpace.of(without_repeats(problem), table, scan.chosen(table))
    if len(space.values) == 0:  # Everything is kept.
        model = space.completed(np.zeros(len(labels))).model
        return Averaged(model, np.ones(len(labels)), np.ones(table.n_clusters), True)

    normal = Approximation.at(space, space.scanned_predictor())
    first = Posterior(space, normal, rng)
    has_settled = first.run(_MOST_EXTENSIONS)
    slopes, inclusion = first.mean_slopes(), first.inclusion()
    inclusion[sample.kept] = 1
    cluster_inclusion = first.cluster_inclusion(first.draws)

    if sample.family.is_least_squares:
        weights = outlier_weights(first, normal.linear.constant)
        normal = replace(normal, linear=normal.linear.reweighted(weights))
    else:
        normal = Approximation.at(space, space.completed(slopes).eta)
    del first  # It holds a copy of the table.
    second = Posterior(space, normal, rng)
    second.run()
    model = space.completed((slopes + second.mean_slopes()) / 2).model
    return Averaged(model, inclusion, cluster_inclusion, has_settled)
