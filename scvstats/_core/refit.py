"""A selection on all the rows: what it still lacks, and its final fit."""

from statistics import NormalDist

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._core.forward import EXACT_FIT, run_scan
from scvstats._core.gram_schmidt import EXHAUSTED, GramSchmidt
from scvstats._core.paths import least_squares, residual_sums
from scvstats._core.resample import Sample
from scvstats._core.standardise import Standardised, standardise
from scvstats._core.terms import TermModel

_PATIENCE = 3


def refit(
    data: Standardised, columns: Ints, terms: Ints, forced: Mask, intercept: bool
) -> tuple[TermModel, float]:
    """The model, and its ridge penalty on the scale of RSS / n (0 for least squares)."""
    columns = columns[np.isin(columns, data.positions)]
    local = data.positions.searchsorted(columns)
    ridge = 0.0
    if len(columns) + intercept < data.n:
        # When all levels of a factor are selected, the first becomes the reference.
        priority = np.lexsort((-columns, terms[columns], ~forced[columns]))
        slopes = least_squares(data, columns, np.ones((1, len(columns)), dtype=bool), priority)[0]
    else:
        coefficients, ridge = _ridge_by_gcv(data.columns[local], data.response, data.n - intercept)
        slopes = coefficients * data.response_length / data.lengths[local]
    return TermModel.on_columns(columns, data.means[local], slopes, data.response_mean), ridge


def shrinkage(model: TermModel, sample: Sample) -> Floats:
    """What refitting a penalised model's columns adds to its intercept and to each coefficient."""
    p, data = sample.x.shape[1], standardise(sample.x, sample.y, centre=sample.intercept)
    unshrunk = refit(data, model.columns, np.arange(p), np.zeros(p, bool), sample.intercept)[0]
    return unshrunk.params(p) - model.params(p)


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


def _ridge_by_gcv(vectors: Floats, response: Floats, df: int) -> tuple[Floats, float]:
    """The paper does not say how it tunes ridge; generalised cross-validation is our choice."""
    left, singular, right = np.linalg.svd(vectors, full_matrices=False)
    explained = right @ response
    penalties = singular[0] ** 2 * np.logspace(2, -6, 81)
    kept = singular**2 / (singular**2 + penalties[:, None])
    rss = np.sum((response - (kept * explained) @ right) ** 2, axis=1)
    penalty = penalties[np.argmin(rss / (df - kept.sum(axis=1)) ** 2)]
    return left @ (singular / (singular**2 + penalty) * explained), float(penalty)
