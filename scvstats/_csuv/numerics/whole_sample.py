"""What all the rows say about a vote: what it lacks, and whether it beats chance. This is ours."""

from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.forward import EXACT_FIT, run_scan
from scvstats._numerics.gram_schmidt import EXHAUSTED, GramSchmidt
from scvstats._numerics.paths import least_squares, residual_sums
from scvstats._numerics.standardise import Standardised

_PATIENCE = 3  # Steps without a new best; the vote has already found the strong columns.


def extend(data: Standardised, chosen: Ints, nominees: Ints, costs: Floats) -> Ints:
    """The nominees that a forward scan adds to ``chosen``, each at its cost in n ln(RSS)."""
    state = GramSchmidt(data.columns[np.isin(data.positions, chosen)], data.response)
    state.absorb_all()
    vectors = state.orthogonalise(data.columns[data.positions.searchsorted(nominees)])
    lengths = np.linalg.norm(vectors, axis=1)
    usable = np.flatnonzero(lengths**2 > EXHAUSTED)
    room = min(len(usable), int(data.n / np.log(data.n)), data.n // 2 - len(chosen))
    if room < 1 or state.rss < EXACT_FIT:
        return nominees[:0]

    def penalty(terms: list[int]) -> Floats:
        small_sample = data.n / (data.n - len(chosen) - len(terms) - 2)
        return np.asarray(small_sample * (costs[usable] + costs[usable[terms]].sum()))

    candidates, resid = vectors[usable] / lengths[usable, None], state.residual / np.sqrt(state.rss)
    entered, scores = run_scan(candidates, resid, data.n, penalty, room, _PATIENCE)
    return nominees[usable[entered[: scores.argmin()]]]


def beats_chance(data: Standardised, chosen: Mask, forced: Mask) -> bool:
    """Whether the chosen columns together explain more than the luckiest null column would.

    Every half shares the luck of the whole sample, so a majority of votes does not show this.
    """
    columns = data.positions[chosen[data.positions]]
    if len(columns) == 0:
        return False
    slopes = least_squares(data, columns, np.array([forced[columns], chosen[columns]]))
    without, with_them = residual_sums(data, columns, slopes)
    luckiest = NormalDist().inv_cdf(0.025 / len(chosen)) ** 2
    return bool(with_them < without * np.exp(-luckiest / data.n))
