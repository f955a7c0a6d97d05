"""Several classes are compared two at a time, by logistic regression on their own rows.

Given that a row is in one of two classes, the multinomial model is logistic in the difference of
their coefficients (Begg & Gray 1984). So every test of two classes serves for many. Effects are
reported against the first class, but the tests take other pairs, so that no p-value rests on which
class sorts first.
"""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.binomial import Binomial
from scvstats._inference.one_predictor import Analysis, analyse
from scvstats._numerics.parallel import Runner
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import principal_of
from scvstats._selection.problem import SelectionProblem

Pair = tuple[int, int]


class Comparisons(NamedTuple):
    """The analyses whose effects are ``reported``, and those whose tests are joined.

    ``root`` has a row for each coefficient of the first kind, and a column for each subject.
    """

    reported: list[Analysis]
    tested: list[Analysis]
    root: Floats


def analyse_pairs(sample: Sample, labels: Ints, runner: Runner) -> Comparisons:
    """The comparisons of a multinomial sample."""
    problem = SelectionProblem.of(sample)
    guide = principal_of(problem, labels).weights  # A component points one way in every pair.
    reported = [(0, other) for other in range(1, sample.family.n_predictors)]
    tested = _tested_pairs(problem)
    del problem  # It holds a copy of the table.

    analyses: dict[Pair, Analysis] = {}
    roots = np.zeros((len(reported), len(labels) + 1, sample.n_subjects))
    for pair in dict.fromkeys(reported + tested):
        rows, two = two_classes(sample, pair)
        analysis = analyse(two, labels, guide, runner)
        if pair in reported:
            subjects = rows if sample.groups is None else np.unique(sample.groups[rows])
            roots[reported.index(pair)][:, subjects] = analysis.root
        analyses[pair] = replace(analysis, root=np.empty(0))
    return Comparisons(
        reported=[analyses[pair] for pair in reported],
        tested=[analyses[pair] for pair in tested],
        root=roots.reshape(-1, sample.n_subjects),
    )


def two_classes(sample: Sample, pair: Pair, columns: bool = True) -> tuple[Ints, Sample]:
    """The rows of two classes, and their sample with the second as the success."""
    rows, (_, second) = np.flatnonzero(np.isin(sample.y, pair)), pair
    y = 1.0 * (sample.y[rows] == second)
    return rows, replace(sample.take(rows, columns), y=y, family=Binomial())


def _tested_pairs(problem: SelectionProblem) -> list[Pair]:
    """Each class with each of the two largest.

    Among classes of one size, that whose rows lie farthest from the centre comes first.
    """
    classes = problem.sample.family.targets(problem.sample.y)
    distances = np.linalg.norm(problem.data.columns @ classes.T, axis=0)
    largest = set(np.lexsort((-distances, -classes.sum(axis=1)))[:2].tolist())
    return [pair for pair in combinations(range(len(classes)), 2) if not largest.isdisjoint(pair)]
