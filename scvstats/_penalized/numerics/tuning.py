"""Choosing a point on a penalised path, and choosing among penalties.

Cross-validation scores each λ by its mean deviance over the folds, weighted by their sizes. The
standard error is that of this mean, as in glmnet. The relaxed lasso has such a row of scores for
each share of the lasso that it blends with the unpenalised fit.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import UNLIMITED
from scvstats._numerics.parallel import NestedRunner, Runner
from scvstats._numerics.term_model import TermModel
from scvstats._paths.fitting import Fitter, fitter_for
from scvstats._paths.held_out import held_out_loss
from scvstats._paths.path import Path, Penalty, Solver
from scvstats._paths.solve import GRID_SIZE, solve
from scvstats._penalized.numerics.ebic import extended_bic
from scvstats._penalized.numerics.grid import BEYOND, EXTENSION, continued, first_reach, next_reach
from scvstats._sample.folds import Fold, cross_validation, hold_out
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem

_RELAXATIONS = (1.0, 0.75, 0.5, 0.25, 0.0)  # glmnet's.


@dataclass(frozen=True, eq=False)
class PathSettings:
    """Each of ``penalties`` is tuned; if there are several, ``referee`` picks one.

    ``tune`` is "cv", "cv_1se" or "ebic", and ``referee`` "ebic" or "half_cv".
    """

    penalties: list[Penalty]
    solver: Solver
    tune: str = "cv"
    n_folds: int = 10
    lambdas: Floats | None = None
    relax: float | None = None
    ebic_gamma: float = 0.5
    referee: str | None = None
    n_halves: int = 0


@dataclass(frozen=True, eq=False)
class Tuned:
    """A path with a score and its standard error at each λ. ``relax`` is the lasso's share."""

    penalty: Penalty
    path: Path
    relax: float
    scores: Floats
    errors: Floats
    failed_folds: Ints
    chosen: int

    @property
    def model(self) -> TermModel:
        """The fit at the chosen λ."""
        return self.path.model(self.chosen)


def fit_penalized(
    sample: Sample, settings: PathSettings, runner: Runner, folds: list[Fold] | None = None
) -> tuple[Tuned, Floats]:
    """The winning fit, and the referee's score of each penalty (none without a referee)."""
    if settings.referee == "half_cv":
        errors = runner.repeat(partial(_half_errors, sample, settings), settings.n_halves, "halves")
        scores = np.mean(errors, axis=0)
        return _tune(sample, settings, settings.penalties[scores.argmin()], runner, folds), scores
    fits = [_tune(sample, settings, penalty, runner, folds) for penalty in settings.penalties]
    if settings.referee is None:
        return fits[0], np.empty(0)
    problem = SelectionProblem.of(sample)
    scores = np.array(
        [extended_bic(problem, fit.path, settings.ebic_gamma)[fit.chosen] for fit in fits]
    )
    return fits[scores.argmin()], scores


def _tune(
    sample: Sample,
    settings: PathSettings,
    penalty: Penalty,
    runner: Runner,
    folds: list[Fold] | None,
) -> Tuned:
    shares: tuple[float, ...] = (1.0,)
    if penalty.name == "relaxed":
        shares = _RELAXATIONS if settings.relax is None else (settings.relax,)
    if settings.tune == "ebic" or sample.n_subjects < 2:
        scored = _score_by_ebic(sample, settings, penalty, shares)
    else:
        folds = folds or cross_validation(sample, runner.generator("folds"), settings.n_folds)
        scored = _score_by_folds(sample, settings, penalty, shares, runner, folds)
    paths, scores, errors, failed = scored
    blend, chosen = map(
        int,
        np.unravel_index(np.nan_to_num(scores, nan=np.inf, posinf=np.inf).argmin(), scores.shape),
    )
    if settings.tune == "cv_1se":  # As in glmnet: the largest λ, and then the least relaxed fit.
        within = scores <= scores[blend, chosen] + errors[blend, chosen]
        chosen, blend = map(int, np.unravel_index(within.T.argmax(), within.T.shape))
    return Tuned(penalty, paths[blend], shares[blend], scores[blend], errors[blend], failed, chosen)


class _Scored(NamedTuple):
    """A path for each relaxation, with a row of scores and of their standard errors."""

    paths: list[Path]
    scores: Floats
    errors: Floats
    failed_folds: Ints


def _score_by_ebic(
    sample: Sample, settings: PathSettings, penalty: Penalty, shares: tuple[float, ...]
) -> _Scored:
    data = sample.standardised(reduce=not sample.subjects.repeat)
    problem = SelectionProblem(sample, data)
    path = solve(problem.fitter, penalty, settings.solver, settings.lambdas)
    paths = _blends(problem.fitter, path, shares)
    scores = np.array([extended_bic(problem, each, settings.ebic_gamma) for each in paths])
    # Near saturation the deviance, and so the criterion, collapses.
    n = data.n * sample.informative_share
    largest = len(sample.kept) + (n / 2 if sample.x.shape[1] < n else n / np.log(max(n, 3)))
    scores[:, path.supports.sum(axis=1) > largest] = np.inf
    return _Scored(paths, scores, np.full(scores.shape, np.nan), np.zeros(len(path.lambdas), int))


def _score_by_folds(
    sample: Sample,
    settings: PathSettings,
    penalty: Penalty,
    shares: tuple[float, ...],
    runner: Runner,
    folds: list[Fold],
) -> _Scored:
    """The user's grid is scored whole, and the default one until the folds' error has turned."""
    fitter, pause = fitter_for(sample, sample.standardised()), UNLIMITED
    if settings.lambdas is None and penalty.shape > 0:
        pause = fitter.affordable_size  # A costly path awaits the folds' verdict.
    path = solve(fitter, penalty, settings.solver, settings.lambdas, pause)
    lambdas, reach, stride = path.lambdas, len(path.lambdas), EXTENSION
    is_default = settings.lambdas is None and len(lambdas) > 1
    if is_default and penalty.shape:
        reach = first_reach(fitter, path)
    if is_default and path.supports[-1].sum() > pause:  # Only the error may end the grid.
        lambdas, stride = continued(lambdas, GRID_SIZE), BEYOND
    del fitter  # Each fold makes its own copy.

    # The products of all the columns pay only if those are few, or if a fold's path uses most.
    (n, p), n_used = sample.x.shape, path.supports[:reach].any(axis=0).sum()
    reduce = p < max(n / 6, 150) or 2 * n_used > p
    task = partial(_fold_errors, sample, penalty, settings.solver, shares, reduce)
    sizes = [sample.row_weights[fold.test].sum() for fold in folds]
    while True:
        found = runner.map(partial(task, lambdas[:reach]), folds, "folds")
        by_fold, converged = map(np.array, zip(*found, strict=True))
        scores = np.average(by_fold, axis=0, weights=sizes)
        further = next_reach(scores.min(axis=0), len(lambdas), stride) if is_default else 0
        if further <= reach:
            break
        lambdas, reach = continued(lambdas, further), further
    with np.errstate(invalid="ignore", over="ignore"):
        variances = np.average((by_fold - scores) ** 2, axis=0, weights=sizes)
    errors = np.sqrt(variances / max(len(folds) - 1, 1))

    paths, lambdas = [path], lambdas[: max(reach, len(path.lambdas))]
    if len(lambdas) > len(path.lambdas) or shares != (1.0,):
        fitter = fitter_for(sample, sample.standardised())
        paths = _blends(fitter, solve(fitter, penalty, settings.solver, lambdas), shares)
    unscored = (0, len(lambdas) - reach)
    scores, errors = (
        np.pad(each, [(0, 0), unscored], constant_values=np.nan) for each in (scores, errors)
    )
    return _Scored(paths, scores, errors, np.pad(np.sum(~converged, axis=0), unscored))


def _blends(fitter: Fitter, path: Path, shares: tuple[float, ...]) -> list[Path]:
    """The relaxed lasso: a share of the lasso, and the rest the unpenalised fit of its support."""
    if shares == (1.0,):
        return [path]
    fits = path.supports.sum(axis=1) < len(fitter.sample.y) - 1  # A larger one stays as it is.
    refits = fitter.refit(path.columns, path.supports[fits])
    slopes, levels = path.slopes.copy(), path.levels.copy()
    slopes[fits], levels[fits] = refits.slopes, refits.levels
    return [
        replace(
            path,
            slopes=share * path.slopes + (1 - share) * slopes,
            levels=share * path.levels + (1 - share) * levels,
        )
        for share in shares
    ]


def _fold_errors(
    sample: Sample,
    penalty: Penalty,
    solver: Solver,
    shares: tuple[float, ...],
    reduce: bool,
    lambdas: Floats,
    fold: Fold,
) -> tuple[Floats, Mask]:
    train = fold.train
    sample = sample.learnt_on(train)
    data = sample.standardised_from_whole(train, reduce)
    fitter = fitter_for(sample.take(train, columns=False), data)
    path = solve(fitter, penalty, solver, lambdas)
    losses = [held_out_loss(sample, each, fold) for each in _blends(fitter, path, shares)]
    return np.array(losses), path.converged


def _half_errors(sample: Sample, settings: PathSettings, rng: np.random.Generator) -> list[float]:
    """Tune each penalty within one half, and score it on the other."""
    fold = hold_out(sample, rng)
    sample = sample.learnt_on(fold.train)
    train, runner = sample.take(fold.train), NestedRunner.seeded_by(rng)
    fits = (_tune(train, settings, penalty, runner, None) for penalty in settings.penalties)
    return [held_out_loss(sample, fit.path.picked([fit.chosen]), fold)[0] for fit in fits]
