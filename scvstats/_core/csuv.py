"""CSUV from its votes: same-sign frequencies, the solution path, the selection, the final fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._core.neighbours import find_originals
from scvstats._core.parallel import NestedRunner, Runner
from scvstats._core.paths import Penalty, Solver, least_squares, residual_sums
from scvstats._core.refit import refit
from scvstats._core.resample import Sample
from scvstats._core.rivals import attach_unvoted, cluster_voted
from scvstats._core.standardise import Standardised, standardise
from scvstats._core.terms import TermModel
from scvstats._core.votes import External, Votes, collect_votes

_SHORTFALL = 1.5
NESTED_RESAMPLES = 25
"""The most splits that CSUV gets inside a bootstrap sample or a split for p-values."""


@dataclass(frozen=True, eq=False)
class Settings:
    """``terms`` numbers each column's term. ``select`` is "m", "s" or a number of columns."""

    solver: Solver
    terms: Ints
    n_resamples: int
    train_size: float
    q: float
    threshold: float
    select: str | int
    rule: str


@dataclass(frozen=True, eq=False)
class Tally:
    """What the votes say. ``order`` is the solution path, and the selections follow it.

    ``stand_ins`` are the members of CSUV-m that are there for their cluster or term alone, and
    ``added`` those without which it would fit far worse than the kept fits.
    """

    frequencies: Floats
    order: Ints
    clusters: Ints
    cluster_frequencies: Floats
    term_frequencies: Floats
    selected_m: Ints
    selected_s: Ints
    stand_ins: Ints
    added: Ints


@dataclass(frozen=True, eq=False)
class Fit:
    """``originals`` gives each column's first exact copy. ``ridge`` is 0 for least squares."""

    votes: Votes
    tally: Tally
    model: TermModel
    ridge: float
    originals: Ints


def fit_csuv(
    sample: Sample,
    selectors: Sequence[Penalty | External],
    settings: Settings,
    runner: Runner,
    held_out: list[Ints] | None = None,
) -> Fit:
    """Run CSUV on random splits, or on those whose held-out rows are given."""
    data = standardise(sample.x, sample.y, centre=sample.intercept)
    originals = np.arange(sample.x.shape[1])
    originals[data.positions] = data.positions[find_originals(data.columns)]
    # Left in, a copy would take a share of the votes that depends on rounding error.
    weights = settings.solver.weights
    is_copy = (originals != np.arange(len(originals))) & (weights > 0)
    solver = replace(settings.solver, weights=np.where(is_copy, np.inf, weights))

    splits: list[Callable[[], Ints]]
    if held_out is None:
        generators = runner.generators(settings.n_resamples, "splits")
        splits = [partial(sample.hold_out, rng, 1 - settings.train_size) for rng in generators]
    else:
        splits = [rows.copy for rows in held_out]
    votes = collect_votes(sample, selectors, solver, settings.q, splits, runner)
    tally = _count(votes, data, settings)

    if isinstance(settings.select, int):
        selected = tally.order[: np.sum(weights == 0) + settings.select]
    else:
        selected = tally.selected_m if settings.select == "m" else tally.selected_s
    model, ridge = refit(data, selected, settings.terms, weights == 0, sample.intercept)
    return Fit(votes, tally, model, ridge, originals)


def select_by_csuv(
    selectors: Sequence[Penalty | External],
    settings: Settings,
    sample: Sample,
    rows: Ints,
    rng: np.random.Generator,
) -> TermModel:
    """The same procedure on a resample, with fewer splits."""
    part = sample.take(rows)
    if part.n_subjects < 2 or np.ptp(part.y) == 0 or not np.ptp(part.x, axis=0).any():
        return TermModel.empty(float(part.y.mean()) * part.intercept)
    fewer = replace(settings, n_resamples=min(settings.n_resamples, NESTED_RESAMPLES))
    return fit_csuv(part, selectors, fewer, NestedRunner.seeded_by(rng)).model


def _count(votes: Votes, data: Standardised, settings: Settings) -> Tally:
    from scipy.sparse import csc_array

    matrix, p = votes.matrix(), len(votes.varied)
    forced, spreads = settings.solver.weights == 0, np.zeros(p)
    spreads[data.positions] = data.lengths
    frequencies = _same_sign_frequencies(matrix)
    # The paper breaks ties by the mean coefficient, which depends on a column's units.
    effects = np.abs(matrix.sum(axis=0)) * (1 if settings.rule == "paper" else spreads)
    order = np.lexsort((-effects, -frequencies, ~forced))

    clusters, signs = cluster_voted(data, order[frequencies[order] > 0], p)
    clusters = attach_unvoted(data, clusters, order)
    cluster_frequencies = _same_sign_frequencies(
        matrix @ csc_array((signs * spreads, (np.arange(p), clusters)))
    )
    in_term = (matrix != 0) @ csc_array((np.ones(p), (np.arange(p), settings.terms)))
    term_frequencies = (in_term > 0).sum(axis=0) / votes.n_fits

    bar = settings.threshold - 1e-12
    passes = (frequencies >= bar) | forced
    chosen = passes.copy()
    size = max(int(np.median(np.bincount(votes.fits, minlength=votes.n_fits))), int(forced.sum()))
    added = order[:0]
    if settings.rule != "paper":
        for cluster in np.setdiff1d(np.flatnonzero(cluster_frequencies >= bar), clusters[chosen]):
            chosen[order[clusters[order] == cluster][0]] = True
        for term in np.setdiff1d(np.flatnonzero(term_frequencies >= bar), settings.terms[chosen]):
            chosen[_commonest_pattern(matrix, np.flatnonzero(settings.terms == term))] = True
        added = _make_up_shortfall(data, np.flatnonzero(chosen), order[:size], votes.error)
    stand_ins = np.flatnonzero(chosen & ~passes)
    chosen[added] = True
    return Tally(
        frequencies=frequencies,
        order=order,
        clusters=clusters,
        cluster_frequencies=cluster_frequencies,
        term_frequencies=term_frequencies,
        selected_m=order[chosen[order]],
        selected_s=order[:size],
        stand_ins=stand_ins,
        added=added,
    )


def _make_up_shortfall(data: Standardised, chosen: Ints, path: Ints, error: float) -> Ints:
    """The fewest further columns of ``path`` with which the selection fits as the kept fits predict.

    On spectra the signal lies in differences between columns, which many sets of columns express
    equally well. The few that win a majority may then be useless without the others.
    """
    chosen, spare = np.intersect1d(chosen, data.positions), path[np.isin(path, data.positions)]
    spare = spare[~np.isin(spare, chosen)]
    if len(spare) == 0:
        return spare
    columns = np.concatenate([chosen, spare])
    nested = np.tri(len(spare) + 1, len(columns), len(chosen) - 1, dtype=bool)
    slopes = least_squares(data, columns, nested, np.arange(len(columns)))
    errors = residual_sums(data, columns, slopes) / data.n
    # The margin allows for the luck of being the best of many candidates.
    if errors[0] <= _SHORTFALL * error + 1e-12 * data.response_length**2:
        return spare[:0]
    return spare[: np.argmax(errors <= max(error, errors[-1]))]


def _same_sign_frequencies(matrix: Any) -> Floats:
    frequencies: Floats = (
        np.maximum((matrix > 0).sum(axis=0), (matrix < 0).sum(axis=0)) / matrix.shape[0]
    )
    return frequencies


def _commonest_pattern(matrix: Any, columns: Ints) -> Ints:
    """The columns of a term that the kept fits most often use together.

    A term of one column that passes here changes its sign from fit to fit, and gets nothing.
    """
    if len(columns) == 1:
        return columns[:0]
    used: Mask = matrix[:, columns].toarray() != 0
    patterns, counts = np.unique(used[used.any(axis=1)], axis=0, return_counts=True)
    return columns[patterns[counts.argmax()]]  # type: ignore[no-any-return]
