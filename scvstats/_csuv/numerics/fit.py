"""CSUV from its votes: same-sign frequencies, the solution path, the selection, the final fit."""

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
    forced, spreads = settings.solver.weights == 0, np.zeros(p)
    spreads[data.positions] = data.lengths
    frequencies = _same_sign_frequencies(matrix)
    # The paper breaks ties by the mean coefficient, which depends on a column's units.
    effects = np.abs(matrix.sum(axis=0)) * (1 if settings.rule == "paper" else spreads)
    order = np.lexsort((-effects, -frequencies, ~forced))

    clusters, signs = cluster_voted(data, order[frequencies[order] > 0], p)
    clusters = attach_unvoted(data, clusters, order)
    cluster_frequencies = summed_frequencies(votes, clusters, signs * spreads)
    in_term = (matrix != 0) @ csc_array((np.ones(p), (np.arange(p), settings.terms)))
    term_frequencies = (in_term > 0).sum(axis=0) / votes.n_fits

    bar = settings.threshold - 1e-12
    passes = (frequencies >= bar) | forced
    chosen = passes.copy()
    size = max(int(np.median(votes.sizes)), int(forced.sum()))
    stand_ins = added = order[:0]
    if settings.rule != "paper":
        split = np.setdiff1d(np.flatnonzero(cluster_frequencies >= bar), clusters[passes])
        chosen |= np.isin(clusters, split) & (frequencies > 0)
        for term in np.setdiff1d(np.flatnonzero(term_frequencies >= bar), settings.terms[chosen]):
            chosen[_commonest_pattern(matrix, np.flatnonzero(settings.terms == term))] = True
        # A threshold above one half asks for near certainty, which no outsider has.
        # The noise between a few subjects can drown the vote for an effect within them.
        least = 0 if problem.sample.subjects.repeat else _LEAST_FREQUENCY
        outsiders = ~chosen & (frequencies >= least) & (settings.threshold <= 0.5)
        rivals = np.where(outsiders, p, np.bincount(clusters)[clusters])
        costs = bic_price(problem) + 2 * np.log(rivals)
        nominees = order[(chosen & ~passes | outsiders)[order]]
        entered = extend(problem, np.flatnonzero(passes), nominees, costs[nominees])
        stand_ins, added = entered[chosen[entered]], entered[~chosen[entered]]
        chosen = passes | np.isin(np.arange(p), entered)
        if not beats_chance(problem, chosen):
            chosen, stand_ins, added = forced, order[:0], order[:0]
    return Tally(
        frequencies=frequencies,
        order=order,
        term_frequencies=term_frequencies,
        selected_m=order[chosen[order]],
        selected_s=order[:size],
        stand_ins=stand_ins,
        added=added,
    )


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
