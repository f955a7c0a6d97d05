"""Choosing a point on a penalised path, and choosing among penalties."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.parallel import NestedRunner, Runner
from scvstats._numerics.paths import Path, Penalty, Solver, refitted, residual_sums, solve
from scvstats._numerics.resample import Sample
from scvstats._numerics.standardise import Standardised, standardise
from scvstats._numerics.terms import TermModel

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
    sample: Sample, settings: PathSettings, runner: Runner, folds: list[Ints] | None = None
) -> tuple[Tuned, Floats]:
    """The winning fit, and the referee's score of each penalty (none without a referee)."""
    if settings.referee == "half_cv":
        errors = runner.repeat(partial(_half_errors, sample, settings), settings.n_halves, "halves")
        scores = np.mean(errors, axis=0)
        return _tune(sample, settings, settings.penalties[scores.argmin()], runner, folds), scores
    fits = [_tune(sample, settings, penalty, runner, folds) for penalty in settings.penalties]
    if settings.referee is None:
        return fits[0], np.empty(0)
    rss = np.array([np.sum((sample.y - fit.model.predict(sample.x)) ** 2) for fit in fits])
    sizes = np.array([len(fit.model.columns) for fit in fits])
    scores = extended_bic(rss, sizes, len(sample.y), sample.x.shape[1], settings.ebic_gamma)
    return fits[scores.argmin()], scores


def select_penalized(
    settings: PathSettings, sample: Sample, rows: Ints, rng: np.random.Generator
) -> TermModel:
    """The same procedure on a resample."""
    return fit_penalized(sample.take(rows), settings, NestedRunner.seeded_by(rng))[0].model


def extended_bic(rss: Floats, sizes: Ints, n: int, p: int, gamma: float) -> Floats:
    """Chen & Chen's criterion, for models of the given sizes among p columns."""
    from scipy.special import gammaln

    choices = gammaln(p + 1) - gammaln(sizes + 1) - gammaln(p - sizes + 1)
    scores: Floats = (
        n * np.log(np.maximum(rss / n, 1e-300)) + sizes * np.log(n) + 2 * gamma * choices
    )
    return scores


def _tune(
    sample: Sample,
    settings: PathSettings,
    penalty: Penalty,
    runner: Runner,
    folds: list[Ints] | None,
) -> Tuned:
    data = standardise(sample.x, sample.y, centre=sample.intercept)
    path = solve(data, penalty, settings.solver, settings.lambdas)
    shares: tuple[float, ...] = (1.0,)
    if penalty.name == "relaxed":
        shares = _RELAXATIONS if settings.relax is None else (settings.relax,)
    paths = _blends(data, path, shares)
    failed = np.zeros(len(path.lambdas), dtype=int)
    if settings.tune == "ebic" or sample.n_subjects < 2:
        scores = np.array([_ebic_along(data, each, settings) for each in paths])
        errors = np.full(scores.shape, np.nan)
    else:
        del data  # Each fold makes its own copy.
        if folds is None:
            folds = sample.folds(runner.generator("folds"), settings.n_folds)
        task = partial(_fold_errors, sample, penalty, settings.solver, path.lambdas, shares)
        by_fold, converged = map(np.array, zip(*runner.map(task, folds, "folds"), strict=True))
        sizes, failed = [len(fold) for fold in folds], np.sum(~converged, axis=0)
        scores = np.average(by_fold, axis=0, weights=sizes)
        errors = np.sqrt(
            np.average((by_fold - scores) ** 2, axis=0, weights=sizes) / (len(folds) - 1)
        )

    blend, chosen = map(int, np.unravel_index(scores.argmin(), scores.shape))
    scores, errors = scores[blend], errors[blend]
    if settings.tune == "cv_1se":
        chosen = int(np.argmax(scores <= scores[chosen] + errors[chosen]))
    return Tuned(penalty, paths[blend], shares[blend], scores, errors, failed, chosen)


def _blends(data: Standardised, path: Path, shares: tuple[float, ...]) -> list[Path]:
    """The relaxed lasso: a share of the lasso, and the rest least squares on its support."""
    if shares == (1.0,):
        return [path]
    unshrunk = refitted(data, path).slopes
    return [replace(path, slopes=share * path.slopes + (1 - share) * unshrunk) for share in shares]


def _ebic_along(data: Standardised, path: Path, settings: PathSettings) -> Floats:
    """Infinite for fits so near saturation that their RSS, and so the criterion, collapses."""
    n, p = data.n, len(settings.solver.weights)
    sizes = np.count_nonzero(path.slopes, axis=1)
    scores = extended_bic(
        residual_sums(data, path.columns, path.slopes), sizes, n, p, settings.ebic_gamma
    )
    largest = np.sum(settings.solver.weights == 0) + (n / 2 if p < n else n / np.log(max(n, 3)))
    return np.where(sizes <= largest, scores, np.inf)


def _fold_errors(
    sample: Sample,
    penalty: Penalty,
    solver: Solver,
    lambdas: Floats,
    shares: tuple[float, ...],
    test: Ints,
) -> tuple[Floats, Mask]:
    train = sample.others(test)
    sample = sample.learnt_on(train)
    data = standardise(sample.x, sample.y, train, sample.intercept)
    path = solve(data, penalty, solver, lambdas)
    resids = (each.resid(sample.x, sample.y, test) for each in _blends(data, path, shares))
    return np.array([np.mean(resid**2, axis=1) for resid in resids]), path.converged


def _half_errors(sample: Sample, settings: PathSettings, rng: np.random.Generator) -> list[float]:
    """Tune each penalty within one half, and score it on the other."""
    test = sample.hold_out(rng)
    rows = sample.others(test)
    sample = sample.learnt_on(rows)
    train, runner = sample.take(rows), NestedRunner.seeded_by(rng)
    fits = (_tune(train, settings, penalty, runner, None) for penalty in settings.penalties)
    return [np.mean(fit.path.resid(sample.x, sample.y, test)[fit.chosen] ** 2) for fit in fits]
