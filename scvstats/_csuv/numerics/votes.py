"""CSUV's resampling (Yuen & Fryzlewicz 2020): the fits that best predict each held-out half."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.parallel import Runner
from scvstats._numerics.paths import Penalty, Solver, least_squares, solve
from scvstats._numerics.resample import Sample
from scvstats._numerics.standardise import Standardised, standardise
from scvstats._numerics.terms import centred

External = Callable[[Floats, Floats], Mask]
"""Someone else's selector: from standardised x and centred y to supports, one per row."""

Split = Ints | np.random.Generator
"""The held-out rows, or the generator that draws them."""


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
) -> Votes:
    """Keep the best q% of each split's candidates."""
    task = partial(_rank, sample, selectors, solver, q == 0, train_size)
    rankings = runner.map(task, splits, "splits")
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
    train_size: float,
    split: Split,
) -> _Ranking:
    test = split if isinstance(split, np.ndarray) else sample.hold_out(split, 1 - train_size)
    train = sample.others(test)
    sample = sample.learnt_on(train)
    data = standardise(sample.x, sample.y, train, sample.intercept)
    target = sample.y[test] - data.response_mean
    tables, errors, unconverged = [], [], 0
    for selector in selectors:
        if isinstance(selector, Penalty):
            path = solve(data, selector, solver)
            columns, supports = path.columns, path.slopes != 0
            unconverged += not path.converged.all()
        else:
            columns, supports = _ask(selector, sample, train, data, solver.weights == 0)
        slopes = least_squares(data, columns, _distinct(supports, data.n - sample.intercept))
        held_out = centred(
            sample.x, columns, data.means[data.positions.searchsorted(columns)], test
        )
        resid = slopes @ held_out.T - target
        tables.append((columns, slopes))
        errors.append(np.einsum("ij,ij->i", resid, resid))

    # The same support, reached by two selectors, must tie despite rounding.
    scale = np.sum(target**2) or 1.0
    scores = np.round(np.concatenate(errors) / scale, 12)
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
    selector: External, sample: Sample, train: Ints, data: Standardised, forced: Mask
) -> tuple[Ints, Mask]:
    """An external selector's supports, and the empty one, each with the forced columns added."""
    supports = np.zeros((1, len(forced)), dtype=bool)
    if not data.is_degenerate:
        # Constant columns stay, as zeros, so that positions mean the same in every split.
        x = np.zeros((len(train), len(forced)), order="F")
        x[:, data.positions] = centred(sample.x, data.positions, data.means, train)
        x[:, data.positions] *= np.sqrt(data.n) / data.lengths
        supports = np.vstack([supports, selector(x, sample.y[train] - data.response_mean)]) | forced
    columns = data.positions[supports[:, data.positions].any(axis=0)]
    return columns, supports[:, columns]


def _distinct(supports: Mask, limit: int) -> Mask:
    """Each support once, without those too large for least squares; at least the empty one."""
    small = supports[supports.sum(axis=1) < limit]
    firsts = {row.tobytes(): position for position, row in reversed(list(enumerate(small)))}
    return small[sorted(firsts.values())] if firsts else np.zeros_like(supports[:1])
