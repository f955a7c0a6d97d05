"""CSUV's resampling (Yuen & Fryzlewicz 2020): the fits that best predict each held-out half."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.parallel import Runner
from scvstats._numerics.term_model import centred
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
_FIRST_SIZE = 40  # Of the largest support tried at first. It doubles until it is ample:
_AMPLE = 2.0, 15  # so many times the best support, and so many columns more.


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
    """One split's best candidates as (columns, slopes), best first."""

    fits: list[tuple[Ints, Floats]]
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
    columns, values = zip(*(fit for each in rankings for fit in each.fits[:n_kept]), strict=True)
    constant = np.concatenate([ranking.constant for ranking in rankings])
    return Votes(
        fits=np.repeat(np.arange(len(columns)), list(map(len, columns))),
        columns=np.concatenate(columns),
        values=np.concatenate(values),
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
    train = fold.train
    sample = sample.learnt_on(train)
    data, part = sample.standardised(train), sample.take(train, columns=False)
    fitter = fitter_for(part, data)

    def judged(columns: Ints, supports: Mask) -> tuple[Path, Floats]:
        refits = fitter.refit(columns, _distinct(supports, len(train) - sample.intercept))
        return refits, held_out_loss(sample, refits, fold)

    tables, errors, unconverged = [], [], 0
    most = len(sample.kept) + part.family.most_terms(data.n * part.informative_share)
    for selector in selectors:
        size = len(sample.kept) + _FIRST_SIZE if stops_early else len(solver.weights)
        if not isinstance(selector, Penalty):
            refits, losses = judged(*_ask(selector, sample, train, fitter, seed))
        while isinstance(selector, Penalty):
            path = solve(part, data, selector, solver, max_size=min(size, most))
            refits, losses = judged(path.columns, path.supports)
            best = refits.supports[losses.argmin()].sum()
            ample = min(max(_AMPLE[0] * best, best + _AMPLE[1]), most)
            if path.supports[-1].sum() <= size or size >= ample:
                unconverged += not path.converged.all()
                break
            size *= 2
        tables.append((refits.columns, refits.slopes.squeeze(axis=2)))
        errors.append(losses)

    # The same support, reached by two selectors, must tie despite rounding.
    scores = np.round(
        np.concatenate(errors) / (max(each[0] for each in errors) or 1.0), fitter.digits
    )
    sizes = np.concatenate([np.count_nonzero(slopes, axis=1) for _, slopes in tables])
    owners = np.repeat(np.arange(len(tables)), list(map(len, errors)))
    rows = np.concatenate([np.arange(len(each)) for each in errors])
    fits = []
    for candidate in np.lexsort((sizes, scores))[: 1 if best_only else None]:
        columns, slopes = tables[owners[candidate]]
        used = np.flatnonzero(slopes[rows[candidate]])
        fits.append((columns[used], slopes[rows[candidate], used]))
    return _Ranking(
        fits=fits,
        n_candidates=len(scores),
        winners=np.bincount(owners[scores == scores.min()], minlength=len(tables)) > 0,
        constant=np.delete(np.arange(sample.x.shape[1]), data.positions),
        unconverged=unconverged,
    )


def _ask(
    selector: External, sample: Sample, train: Ints, fitter: Fitter, seed: int
) -> tuple[Ints, Mask]:
    """An external selector's supports, and the empty one, each with the forced columns added."""
    data = fitter.data
    forced = np.isin(np.arange(sample.x.shape[1]), sample.kept)
    supports = np.zeros((1, len(forced)), dtype=bool)
    if len(data.columns) and np.ptp(sample.y[train]):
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
