"""CSUV from its votes: same-sign frequencies, the solution path, the selection, the final fit.

A variable's frequency τ is the share of kept fits in which it has its commoner sign. CSUV-m takes
those whose τ reaches the threshold, and CSUV-s as many of the most frequent as the median fit has.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._csuv.numerics.refit import refit
from scvstats._csuv.numerics.rivals import attach_unvoted, cluster_voted
from scvstats._csuv.numerics.votes import External, Votes, collect_votes
from scvstats._csuv.numerics.whole_sample import beats_chance, extend
from scvstats._numerics.copies import find_originals
from scvstats._numerics.parallel import Runner
from scvstats._numerics.term_model import TermModel
from scvstats._paths.path import Penalty, Solver
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample
from scvstats._selection.criterion import bic_price
from scvstats._selection.problem import SelectionProblem

SAME_SHARE = 1e-12  # A frequency that equals the threshold must pass despite rounding.
_LEAST_FREQUENCY = 0.1  # The least that the paper's plot shows, and so worth a second look.


@dataclass(frozen=True, eq=False)
class CSUVSettings:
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

    ``stand_ins`` are the members of CSUV-m that are there for their rivals or term alone, and
    ``added`` those that the whole sample shows it to need.
    """

    frequencies: Floats
    order: Ints
    term_frequencies: Floats
    selected_m: Ints
    selected_s: Ints
    stand_ins: Ints
    added: Ints


@dataclass(frozen=True, eq=False)
class CSUVFit:
    """``originals`` gives each column's first exact copy. ``ridge`` is 0 for least squares."""

    votes: Votes
    tally: Tally
    model: TermModel
    ridge: float
    originals: Ints


def fit_csuv(
    sample: Sample,
    selectors: Sequence[Penalty | External],
    settings: CSUVSettings,
    runner: Runner,
    held_out: list[Fold] | None = None,
) -> CSUVFit:
    """Run CSUV on random splits, or on those that are given."""
    problem = SelectionProblem.of(sample)
    data = problem.data
    originals = np.arange(sample.x.shape[1])
    originals[data.positions] = data.positions[find_originals(data.columns)]
    # Left in, a copy would take a share of the votes that depends on rounding error.
    weights = settings.solver.weights
    is_copy = (originals != np.arange(len(originals))) & (weights > 0)
    solver = replace(settings.solver, weights=np.where(is_copy, np.inf, weights))

    splits = held_out or runner.generators(settings.n_resamples, "splits")
    votes = collect_votes(
        sample,
        selectors,
        solver,
        settings.q,
        settings.train_size,
        splits,
        runner,
        settings.rule != "paper",
    )
    tally = _count(votes, problem, settings)

    if isinstance(settings.select, int):
        selected = tally.order[: np.sum(weights == 0) + settings.select]
    else:
        selected = tally.selected_m if settings.select == "m" else tally.selected_s
    model, ridge = refit(problem.fitter, selected, settings.terms)
    return CSUVFit(votes, tally, model, ridge, originals)


def _count(votes: Votes, problem: SelectionProblem, settings: CSUVSettings) -> Tally:
    from scipy.sparse import csc_array

    matrix, p, data = votes.matrix(), len(votes.varied), problem.data
    forced, spreads = settings.solver.weights == 0, data.lengths
    frequencies = _same_sign_frequencies(matrix)
    # The paper breaks ties by the mean coefficient, which depends on a column's units.
    effects = np.abs(matrix.sum(axis=0)) * (1 if settings.rule == "paper" else spreads)
    order = np.lexsort((-effects, -frequencies, ~forced))

    in_term = (matrix != 0) @ csc_array((np.ones(p), (np.arange(p), settings.terms)))
    term_frequencies = (in_term > 0).sum(axis=0) / votes.n_fits

    passes = (frequencies >= settings.threshold - SAME_SHARE) | forced
    size = max(int(np.median(votes.sizes)), int(forced.sum()))
    tally = Tally(
        frequencies=frequencies,
        order=order,
        term_frequencies=term_frequencies,
        selected_m=order[passes[order]],
        selected_s=order[:size],
        stand_ins=order[:0],
        added=order[:0],
    )
    return tally if settings.rule == "paper" else _amend(tally, votes, problem, settings)


def _amend(tally: Tally, votes: Votes, problem: SelectionProblem, settings: CSUVSettings) -> Tally:
    """Our rule: add what the whole sample shows CSUV-m to lack, and empty it if chance would do.

    A column whose cluster or term passes pays only for the choice among its cluster's members. An
    outsider pays for the choice among all the columns.
    """
    data, order, frequencies, p = problem.data, tally.order, tally.frequencies, len(tally.order)
    passes = np.isin(np.arange(p), tally.selected_m)
    clusters, signs = cluster_voted(data, order[frequencies[order] > 0], p)
    clusters = attach_unvoted(data, clusters, order)
    together = _pass_together(tally, votes, settings, clusters, signs * data.lengths)

    # A threshold above one half asks for near certainty, which no outsider has.
    # The noise between a few subjects can drown the vote for an effect within them.
    least = 0 if problem.sample.subjects.repeat else _LEAST_FREQUENCY
    outsiders = ~passes & ~together & (frequencies >= least) & (settings.threshold <= 0.5)
    rivals = np.where(outsiders, p, np.bincount(clusters)[clusters])
    nominees = order[(together | outsiders)[order]]
    prices = bic_price(problem) + 2 * np.log(rivals[nominees])
    entered = extend(problem, np.flatnonzero(passes), nominees, prices)

    chosen = passes | np.isin(np.arange(p), entered)
    if not beats_chance(problem, chosen):
        return replace(tally, selected_m=order[settings.solver.weights[order] == 0])
    return replace(
        tally,
        selected_m=order[chosen[order]],
        stand_ins=entered[together[entered]],
        added=entered[outsiders[entered]],
    )


def _pass_together(
    tally: Tally, votes: Votes, settings: CSUVSettings, clusters: Ints, scales: Floats
) -> Mask:
    """The columns of clusters and terms that reach the threshold, though no member does."""
    bar, passed, matrix = settings.threshold - SAME_SHARE, tally.selected_m, votes.matrix()
    frequent = np.flatnonzero(summed_frequencies(votes, clusters, scales) >= bar)
    together = np.isin(clusters, np.setdiff1d(frequent, clusters[passed])) & (tally.frequencies > 0)
    represented = np.append(settings.terms[passed], settings.terms[together])
    for term in np.setdiff1d(np.flatnonzero(tally.term_frequencies >= bar), represented):
        together[_commonest_pattern(matrix, np.flatnonzero(settings.terms == term))] = True
    return np.asarray(together)


def summed_frequencies(votes: Votes, labels: Ints, scales: Floats) -> Floats:
    """τ of each cluster's summed effect. ``scales`` are its members' SDs, signed to agree."""
    from scipy.sparse import csc_array

    return _same_sign_frequencies(
        votes.matrix() @ csc_array((scales, (np.arange(len(labels)), labels)))
    )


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
