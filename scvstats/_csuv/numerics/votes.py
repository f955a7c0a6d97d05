"""CSUV's resampling (Yuen & Fryzlewicz 2020): the fits that best predict each held-out half.

On one half of the rows each selector proposes supports, which are refitted without a penalty and
ranked by their loss on the other half. The best q% of a split's candidates are its votes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.parallel import Runner
from scvstats._numerics.term_model import TermModel, centred
from scvstats._paths.fitting import Fitter, fitter_for
from scvstats._paths.held_out import held_out_loss
from scvstats._paths.path import Path, Penalty, Solver
from scvstats._paths.solve import solve
from scvstats._sample.folds import Fold, hold_out
from scvstats._sample.sample import Sample

External = Callable[[Floats, Floats, int], Mask]
"""Someone else's selector: from standardised x, y and a seed to supports, one per row."""

Split = Fold | np.random.Generator
"""A fold, or the generator that draws one."""
_FIRST_SIZE = 40  # Of the largest support tried at first. It doubles until it is ample.
_AMPLE_FACTOR, _AMPLE_MARGIN = 2.0, 15  # Times the best support, and columns beyond it.


@dataclass(frozen=True, eq=False)
class Votes:
    """The kept fits, sparsely: fit ``fits[i]`` has ``values[i]`` at ``columns[i]``.

    ``wins`` counts for each selector the splits whose best fit it found, ``varied`` for each
    column the splits in which it varied, and ``unconverged`` the paths with a λ left unsolved.
    """

    fits: Ints
    columns: Ints
    values: Floats
    n_fits: int
    n_splits: int
    wins: Ints
    varied: Ints
    unconverged: int

    @property
    def sizes(self) -> Ints:
        """The number of columns in each kept fit."""
        return np.bincount(self.fits, minlength=self.n_fits)

    def matrix(self) -> Any:
        """A sparse array with a row per kept fit and a column per design column."""
        from scipy.sparse import csc_array

        return csc_array((self.values, (self.fits, self.columns)), (self.n_fits, len(self.varied)))


@dataclass(frozen=True, eq=False)
class _Ranking:
    """One split's best candidates, best first."""

    fits: list[TermModel]
    n_candidates: int
    winners: Mask
    constant: Ints
    unconverged: int


def collect_votes(
    sample: Sample,
    selectors: Sequence[Penalty | External],
    solver: Solver,
    q: float,
    train_size: float,
    splits: Sequence[Split],
    runner: Runner,
    stops_early: bool,
) -> Votes:
    """Keep the best q% of each split's candidates. ``stops_early`` cuts paths that turn."""
    task = partial(_rank, sample, selectors, solver, q == 0, stops_early and q == 0, train_size)
    seeds = runner.generator("selectors").integers(2**31, size=len(splits)).tolist()
    rankings = runner.map(task, list(zip(splits, seeds, strict=True)), "splits")
    n_kept = max(1, round(q / 100 * np.mean([ranking.n_candidates for ranking in rankings])))
    kept = [fit for each in rankings for fit in each.fits[:n_kept]]
    columns = [fit.columns for fit in kept]
    constant = np.concatenate([ranking.constant for ranking in rankings])
    return Votes(
        fits=np.repeat(np.arange(len(columns)), list(map(len, columns))),
        columns=np.concatenate(columns),
        values=np.concatenate([fit.slopes for fit in kept]).squeeze(axis=1),
        n_fits=len(columns),
        n_splits=len(splits),
        wins=np.sum([ranking.winners for ranking in rankings], axis=0),
        varied=len(splits) - np.bincount(constant, minlength=sample.x.shape[1]),
        unconverged=sum(ranking.unconverged for ranking in rankings),
    )


def _rank(
    sample: Sample,
    selectors: Sequence[Penalty | External],
    solver: Solver,
    best_only: bool,
    stops_early: bool,
    train_size: float,
    job: tuple[Split, int],
) -> _Ranking:
    split, seed = job
    fold = split if isinstance(split, Fold) else hold_out(sample, split, 1 - train_size)
    sample = sample.learnt_on(fold.train)
    fitter = fitter_for(sample.take(fold.train, columns=False), sample.standardised(fold.train))
    scorer = _FoldScorer(sample, fold, fitter)
    proposals = [
        scorer.of_path(selector, solver, stops_early)
        if isinstance(selector, Penalty)
        else scorer.of_supports(*_ask(selector, sample, fold.train, fitter, seed))
        for selector in selectors
    ]

    # The same support, reached by two selectors, must tie despite rounding.
    first_loss = max(each.losses[0] for each in proposals) or 1.0
    losses = np.round(
        np.concatenate([each.losses for each in proposals]) / first_loss, fitter.digits
    )
    sizes = np.concatenate([each.refits.supports.sum(axis=1) for each in proposals])
    counts = [len(each.losses) for each in proposals]
    owners = np.repeat(np.arange(len(proposals)), counts)
    places = np.concatenate(list(map(np.arange, counts)))
    ranked = np.lexsort((sizes, losses))[: 1 if best_only else None]
    return _Ranking(
        fits=[proposals[owners[each]].refits.model(places[each]) for each in ranked],
        n_candidates=len(losses),
        winners=np.bincount(owners[losses == losses.min()], minlength=len(proposals)) > 0,
        constant=np.delete(np.arange(sample.x.shape[1]), fitter.data.positions),
        unconverged=sum(not each.converged for each in proposals),
    )


class _Proposal(NamedTuple):
    """The refits of one selector's supports, and their held-out losses."""

    refits: Path
    losses: Floats
    converged: bool = True


@dataclass(frozen=True, eq=False)
class _FoldScorer:
    """The refits of supports on a fold's training rows, scored on its other rows."""

    sample: Sample
    fold: Fold
    fitter: Fitter

    def of_supports(self, columns: Ints, supports: Mask) -> _Proposal:
        limit = len(self.fold.train) - self.sample.intercept
        refits = self.fitter.refit(columns, _distinct(supports, limit))
        return _Proposal(refits, held_out_loss(self.sample, refits, self.fold))

    def of_path(self, penalty: Penalty, solver: Solver, stops_early: bool) -> _Proposal:
        """A path's supports. One that ``stops_early`` goes only well past its best."""
        train, n_kept = self.fitter.sample, len(self.sample.kept)
        most = n_kept + train.family.most_terms(self.fitter.data.n * train.informative_share)
        size = n_kept + _FIRST_SIZE if stops_early else len(solver.weights)
        while True:
            # Early leaps save little on a short path, and would change which near-copy gets a vote.
            path = solve(self.fitter, penalty, solver, max_size=min(size, most), leaps_early=False)
            refits, losses, _ = self.of_supports(path.columns, path.supports)
            best = refits.supports[losses.argmin()].sum()
            ample = min(max(_AMPLE_FACTOR * best, best + _AMPLE_MARGIN), most)
            if path.supports[-1].sum() <= size or size >= ample:
                return _Proposal(refits, losses, bool(path.converged.all()))
            size *= 2


def _ask(
    selector: External, sample: Sample, train: Ints, fitter: Fitter, seed: int
) -> tuple[Ints, Mask]:
    """An external selector's supports, and the empty one, each with the forced columns added."""
    data = fitter.data
    forced = np.isin(np.arange(sample.x.shape[1]), sample.kept)
    supports = np.zeros((1, len(forced)), dtype=bool)
    if len(data.columns) and (sample.y[train] != sample.y[train[0]]).any():
        # Constant columns stay, as zeros, so that positions mean the same in every split.
        x = np.zeros((len(train), len(forced)), order="F")
        x[:, data.positions] = centred(sample.x, data.positions, data.means, train)
        x[:, data.positions] *= np.sqrt(data.n) / data.lengths
        y = fitter.plain_response(sample.y[train], sample.shift[train])
        supports = np.vstack([supports, selector(x, y, seed)]) | forced
    columns = data.positions[supports[:, data.positions].any(axis=0)]
    return columns, supports[:, columns]


def _distinct(supports: Mask, limit: int) -> Mask:
    """Each support once, without those too large for least squares; at least the empty one."""
    small = supports[supports.sum(axis=1) < limit]
    firsts = {row.tobytes(): position for position, row in reversed(list(enumerate(small)))}
    return small[sorted(firsts.values())] if firsts else np.zeros_like(supports[:1])
