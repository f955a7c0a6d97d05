"""The search for the best monotone clustering: our default procedure, and the paper's."""

import itertools
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.copies import find_originals
from scvstats._sample.sample import Sample
from scvstats._sample.subjects import Subjects
from scvstats._smocl.numerics.agreement import adjusted_rand, unit_ranks
from scvstats._smocl.numerics.monotone import Basis, Trial, blur_of, build_basis, fit_once
from scvstats._smocl.numerics.ordering import Ordering, as_ordering
from scvstats._smocl.numerics.splines import winsorise

SEARCH_ROWS = 5_000  # Enough to choose an ordering, which is then fitted to all rows.

_ALPHAS = (0.16, 0.08, 0.04, 0.02)  # From a few variables to nearly all that are related.
_COMPONENT_STARTS, _PAIR_STARTS = 3, 5  # Room for a few rival structures besides the order.
_MAX_ORDERINGS = 6  # The best and five alternatives, as many as a summary can name.
_SAME_ORDERING = 0.6  # The adjusted Rand index above which two fits only shift some borders.
_SAME_START = 0.98  # A start this close to an earlier one would only repeat its fits.
_GROUP_REACH = 0.7  # Of a pair's correlation: takes in its noisier fellows, but not chance.
# The weights of the criterion, set on the paper's design and on variations with rival structures.
_WITNESS_WEIGHT, _SIZE_WEIGHT, _LEAST_WITHIN = 1.25, 3, 0.01
_MOST_WITNESSES = 30  # Room for several sets of near-copies among the closest followers.
# Each pair of numbers is where a sign that two variables are near-copies begins, and is certain.
_COPY_CORRELATIONS = 0.8, 0.87  # Below these lie separate measures of one thing.
_COPY_RESIDUALS = 0.2, 0.45  # Their correlation within clusters, which chance keeps below 0.2.
_GRADIENT = 0.65, 0.8  # K² times the share within clusters. Cutting a flat gradient gives 1.
_COPY_EVIDENCE = 0.55  # A copy shows only that a variable is not noise, as would a loose follower.
_GRID_EXTENSIONS = 20  # By then λ has emptied any fit.


@dataclass(frozen=True, eq=False)
class SearchSettings:
    """``rule`` is "adaptive", "paper", or "dense" for the adaptive search without selection."""

    rule: str
    n_basis: int
    degree: int
    winsorize: bool
    lambdas: Floats = field(default_factory=lambda: np.linspace(0.1, 1, 30))


@dataclass(frozen=True, eq=False)
class Problem:
    """What every fit to some rows shares. The vectors have unit length, one per variable."""

    columns: Ints
    basis: Basis
    values: Floats
    ranks: Floats
    starts: list[Floats]
    subjects: Subjects

    @cached_property
    def n_effective(self) -> float:
        """What the rows are worth, given their subjects."""
        return self.subjects.effective_rows(self.ranks, self.ranks.shape[1])


@dataclass(frozen=True, eq=False)
class Search:
    """Trials with distinct clusters, the best first, and a trace of all that were tried."""

    trials: list[Trial]
    criteria: list[float]
    path: dict[str, Floats | Ints]


def pose(sample: Sample, settings: SearchSettings, start: Floats | None = None) -> Problem | None:
    """The problem on the columns that vary and copy no other, or None if there are none."""
    x, subjects = sample.x, sample.subjects
    columns = np.flatnonzero(np.ptp(x, axis=0))
    if len(columns) == 0:
        return None
    values = np.array([winsorise(x[:, j]) if settings.winsorize else x[:, j] for j in columns])
    ranks = unit_ranks(values)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    distinct = np.unique(find_originals(values if settings.rule == "paper" else ranks))
    columns, values, ranks = columns[distinct], values[distinct], ranks[distinct]
    basis = _basis(x, columns, settings)
    if start is not None:
        return Problem(columns, basis, values, ranks, [start], subjects)
    strengths, directions = np.linalg.eigh(values @ values.T)
    components = list(directions[:, strengths > 1e-8].T[::-1][:_COMPONENT_STARTS] @ values)
    starts = (
        components[:1] if settings.rule == "paper" else components + _pair_starts(values, ranks)
    )
    repeats = np.tril(np.abs(np.atleast_2d(np.corrcoef(starts))), -1).max(axis=1) > _SAME_START
    starts = list(itertools.compress(starts, ~repeats))
    return Problem(columns, basis, values, ranks, starts, subjects)


def _basis(x: Floats, columns: Ints, settings: SearchSettings) -> Basis:
    values = (winsorise(x[:, j]) if settings.winsorize else x[:, j] for j in columns)
    step = len(x) // (20 * SEARCH_ROWS) + 1
    blurs = np.array([0 if settings.rule == "paper" else blur_of(x[::step, j]) for j in columns])
    return build_basis(values, (len(x), len(columns)), settings.n_basis, settings.degree, blurs)


def search(
    problem: Problem, settings: SearchSettings, n_clusters: int, n_orderings: int = _MAX_ORDERINGS
) -> Search:
    """The best orderings into ``n_clusters``; there are none if every fit is empty."""
    if settings.rule == "paper":
        return _search_as_published(problem, settings, n_clusters)
    p, n = len(problem.values), problem.n_effective
    alphas = [
        alpha
        for alpha in _ALPHAS
        if alpha == _ALPHAS[0] or alpha >= 0.1 * np.sqrt(2 * np.log(p) / n)
    ]
    is_dense = settings.rule == "dense"
    tried = [
        (number, trial)
        for number, start in enumerate(problem.starts)
        for alpha in ([0.0] if is_dense else alphas)
        if (trial := _monotone_fit(problem, start, n_clusters, alpha))
    ]
    scores = np.array([_quality(problem, trial, is_dense) for _, trial in tried])
    trials: list[Trial] = []
    for position in np.argsort(-scores.round(9), kind="stable"):
        trial = tried[position][1]
        if len(trials) < n_orderings and _is_new(trial, trials):
            trial = trial if is_dense else _unshrunk(problem, trial, n_clusters)
            trials += [trial] * _is_new(trial, trials)
    path = {
        "start": np.array([number + 1 for number, _ in tried]),
        "alpha": np.array([t.alpha for _, t in tried]),
    }
    criteria = [_quality(problem, trial, is_dense) for trial in trials]
    return Search(trials, criteria, path | _trace([trial for _, trial in tried], scores))


def finish(
    problem: Problem,
    trial: Trial,
    x: Floats,
    settings: SearchSettings,
    n_clusters: int,
    refit: bool,
) -> Ordering | None:
    """A trial as an ordering of all the rows of x. ``refit`` fits it to them, not just its cuts."""
    ordering = as_ordering(problem.basis, trial, problem.columns, x, n_clusters)
    if ordering is not None and refit:
        columns = ordering.columns
        basis = _basis(x, columns, settings)
        if again := fit_once(
            basis, ordering.scores(x), n_clusters, trial.alpha, ordering.directions
        ):
            basis = replace(basis, values=np.empty(0))  # Free the memory before the exact cuts.
            ordering = as_ordering(basis, again, columns, x, n_clusters) or ordering
    return ordering


def order_pvalue(problem: Problem, trial: Trial) -> float:
    """Whether any selected variable follows any other variable more closely than by chance.

    Some variable can always be cut into steps, so a tight fit proves nothing by itself.
    """
    from scipy.special import ndtr

    p, n = problem.ranks.shape
    selected = np.flatnonzero(trial.directions)
    strengths = np.abs(problem.ranks[selected] @ problem.ranks.T)
    strengths[np.arange(len(selected)), selected] = 0
    alike = problem.subjects.correlations(problem.ranks)
    rows = n / problem.subjects.design_effect(alike[selected, None], alike)
    deviate = np.max(strengths * np.sqrt((rows - 1).clip(0)))
    return 1.0 if p == 1 else min(1.0, float(p * (p - 1) * ndtr(-deviate)))


def _pair_starts(values: Floats, ranks: Floats) -> list[Floats]:
    """Starts from the most closely related pairs, which a larger rival structure hides from PCA."""
    correlations = ranks @ ranks.T
    open_pairs = np.triu(np.abs(correlations), 1)
    starts: list[Floats] = []
    while len(starts) < _PAIR_STARTS and (strength := open_pairs.max()) > 0:
        j, k = np.unravel_index(open_pairs.argmax(), open_pairs.shape)
        together = ranks[j] + np.sign(correlations[j, k]) * ranks[k]
        loadings = ranks @ together / np.linalg.norm(together)
        group = np.abs(loadings) >= _GROUP_REACH * strength
        starts.append(loadings[group] @ values[group])
        open_pairs[group], open_pairs[:, group] = 0, 0
    return starts


def _monotone_fit(problem: Problem, start: Floats, n_clusters: int, alpha: float) -> Trial | None:
    """Force the stronger sign on each block that mixes signs, until none does."""
    signs = np.zeros(len(problem.values), dtype=int)
    if alpha == 0:
        signs = np.where(problem.values @ start >= 0, 1, -1)
    trial = fit_once(problem.basis, start, n_clusters, alpha, signs)
    while trial and not trial.is_monotone:
        signs = np.where(trial.rising * trial.falling > 0, trial.directions, signs)
        trial = fit_once(problem.basis, trial.scores, n_clusters, alpha, signs)
    return trial


def _quality(problem: Problem, trial: Trial, is_dense: bool = False) -> float:
    """Higher for tight clusters, few variables, and an order that several variables follow.

    The variable that follows the labels best earns nothing, since any one can be cut into steps.
    Only the next two count, so a rival structure cannot win by its number of variables.
    """
    p, n = len(problem.ranks), problem.n_effective
    spearman = problem.ranks @ unit_ranks(trial.labels[None])[0]
    evidence = (-np.log1p(-np.minimum(spearman**2, 0.99)) - np.log(n * p) / n).clip(0)
    best = np.argsort(-evidence, kind="stable")[:_MOST_WITNESSES]
    witnesses = _independent_evidence(problem.ranks[best], evidence[best], trial)
    size = np.log(np.count_nonzero(trial.directions)) * max(5 * np.log(n) / n, 0.1) * (not is_dense)
    tightness = -np.log(trial.within + _LEAST_WITHIN)
    return float(_WITNESS_WEIGHT * witnesses + tightness - _SIZE_WEIGHT * size)


def _independent_evidence(ranks: Floats, evidence: Floats, trial: Trial) -> float:
    """That of the second and third witness, near-copies counting once.

    A high correlation makes near-copies, unless gaps between the clusters account for it.
    """
    labels = trial.labels
    members = labels == np.unique(labels)[:, None]
    rests = ranks - (ranks @ members.T / members.sum(axis=1)) @ members
    rests /= np.linalg.norm(rests, axis=1, keepdims=True) + 1e-12
    overall = ranks @ ranks.T
    within = np.interp(rests @ rests.T * np.sign(overall), _COPY_RESIDUALS, (0, 1))
    no_gaps = np.interp(trial.within * len(members) ** 2, _GRADIENT, (0, 1))
    alike = np.interp(np.abs(overall), _COPY_CORRELATIONS, (0, 1)) * np.maximum(within, no_gaps)
    shares = 1 - np.tril(alike, -1).max(axis=1)
    counted = np.maximum(evidence * shares, evidence.clip(max=_COPY_EVIDENCE))
    return float(np.sort(counted[1:])[-2:].sum())


def _unshrunk(problem: Problem, trial: Trial, n_clusters: int) -> Trial:
    """Fit the selected variables again with little penalty, unless that is clearly worse."""
    signs = trial.directions
    again = fit_once(
        problem.basis, signs @ problem.values, n_clusters, _ALPHAS[-1], signs, only_signed=True
    )
    return again if again and _quality(problem, again) > _quality(problem, trial) - 1 else trial


def _is_new(trial: Trial, others: list[Trial]) -> bool:
    return all(adjusted_rand(trial.labels, other.labels) < _SAME_ORDERING for other in others)


def published_path(problem: Problem, lambdas: Floats, n_clusters: int) -> list[Trial | None]:
    """A fit from the one start at each of the paper's λ, for which the score has unit length."""
    p, n = problem.values.shape
    free = np.zeros(p, dtype=int)
    fit = partial(fit_once, problem.basis, problem.starts[0], n_clusters, tol=1e-10, max_rounds=500)
    return [fit(each / np.sqrt(n - 1), free) for each in lambdas]


def _search_as_published(problem: Problem, settings: SearchSettings, n_clusters: int) -> Search:
    n, lambdas = problem.values.shape[1], settings.lambdas
    for _ in range(_GRID_EXTENSIONS):
        tried = [trial for trial in published_path(problem, lambdas, n_clusters) if trial]
        if not tried or any(trial.is_monotone for trial in tried):
            break
        lambdas = lambdas + lambdas.max()
    scores = np.array(
        [
            t.within + np.log(n) * np.count_nonzero(t.directions) if t.is_monotone else np.inf
            for t in tried
        ]
    )
    path = {"lambda": np.array([trial.alpha * np.sqrt(n - 1) for trial in tried])} | _trace(
        tried, scores
    )
    if not np.isfinite(scores).any():
        return Search([], [], path)
    return Search([tried[scores.argmin()]], [float(scores.min())], path)


def _trace(trials: list[Trial], scores: Floats) -> dict[str, Floats | Ints]:
    return {
        "n_selected": np.array([np.count_nonzero(trial.directions) for trial in trials]),
        "within": np.array([trial.within for trial in trials]),
        "criterion": scores,
    }
