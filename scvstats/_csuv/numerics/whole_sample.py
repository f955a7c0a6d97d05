"""What all the rows say about a vote: what it lacks, and whether it beats chance. This is ours."""

from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.gram_schmidt import independent
from scvstats._selection.criterion import bic_price
from scvstats._selection.forward_fit import Candidates, forward_fit
from scvstats._selection.forward_scan import run_scan
from scvstats._selection.problem import SelectionProblem

_PATIENCE = 3  # Steps without a new best; the vote has already found the strong columns.


def extend(problem: SelectionProblem, chosen: Ints, nominees: Ints, costs: Floats) -> Ints:
    """The nominees that a forward scan adds to ``chosen``, each at its cost in deviance."""
    columns, n = problem.data.columns, problem.data.n
    room = min(len(nominees), int(n / np.log(n)), int(n // 2) - len(chosen))
    if room < 1:
        return nominees[:0]

    def cost(terms: list[int]) -> Floats:
        small_sample = n / max(n - len(chosen) - len(terms) - 2, 1e-9)
        return np.asarray(small_sample * (costs + costs[terms].sum()))

    base = columns[chosen[independent(columns[chosen])]]
    steps = run_scan(
        forward_fit(problem, Candidates.stacked([columns[nominees]]), base),
        cost,
        room,
        _PATIENCE,
    )
    return nominees[steps.best]


def beats_chance(problem: SelectionProblem, chosen: Mask) -> bool:
    """Whether the chosen columns together explain more than the luckiest null column would.

    Every half shares the luck of the whole sample, so a majority of votes does not show this.
    """
    vectors = problem.data.columns[np.setdiff1d(np.flatnonzero(chosen), problem.sample.kept)]
    if len(vectors) == 0:
        return False
    vectors = vectors[independent(vectors)]
    fit = forward_fit(problem, Candidates.stacked([vectors]), problem.kept)
    if problem.sample.subjects.repeat:
        # Effects between and within subjects count differently, so one column may pass by itself.
        alone = max(fit.evidence(vector[None]) for vector in vectors)
        return bool(
            max(alone, fit.evidence(vectors)) > bic_price(problem) + 2 * np.log(len(chosen))
        )
    return fit.evidence(vectors) > NormalDist().inv_cdf(0.025 / len(chosen)) ** 2
