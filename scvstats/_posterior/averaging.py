"""Coefficients averaged over models of clusters and single variables, and how sure each is."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.linearised import Linearised
from scvstats._numerics.gram_schmidt import independent, orthonormal
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._posterior.prediction_error import PredictionError
from scvstats._posterior.sampler import Chain, Draw, Spectral, posterior_means
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import loadings_of, pca_latents
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan
from scvstats._selection.terms import variable_mixing

_SWEEPS = 240  # Inclusion is then good to a few points.
_MOST_EXTENSIONS = 2  # Each doubles the run.
_DISAGREEMENT = 0.3  # Between two chains' inclusion of a cluster: more than slow mixing explains.
_LARGEST_EFFECT = 30  # The variance per SD² of a log ratio; more would only chase separation.
_TAILS = (4, 8, 16, 1000)  # Degrees of freedom of the errors, from heavy tails to normal ones.
_DRAWS = 160  # Give a standard error to about 6%.


@dataclass(frozen=True, eq=False)
class Averaged:
    """``has_settled`` is whether two chains from different starts agreed on every cluster."""

    model: TermModel
    inclusion: Floats
    cluster_inclusion: Floats
    has_settled: bool


class _Averager:
    """The variables are the free columns, the levels of factors, and the columns of splines."""

    def __init__(
        self, problem: SelectionProblem, labels: Ints, scan: Scan, rng: np.random.Generator
    ) -> None:
        from scipy import sparse

        self.problem, self.labels, self.rng = problem, labels, rng
        sample, data, p = problem.sample, problem.data, len(labels)
        free, mixing = sample.free_columns, variable_mixing(sample)
        splines = [j for unit in sample.units if not unit.names for j in unit.columns]
        chosen = np.concatenate([free, splines, np.arange(p, mixing.shape[0])]).astype(int)
        owners = np.repeat(
            [labels[unit.columns[0]] for unit in sample.units],
            [len(unit.names) for unit in sample.units],
        )
        owners = np.append(labels, owners).astype(int)[chosen]
        raw = mixing[chosen] @ sample.x.T
        low, high, weights = (
            raw.min(axis=1, keepdims=True),
            raw.max(axis=1, keepdims=True),
            sample.row_weights,
        )
        is_pair = ((raw == low) | (raw == high)).all(axis=1)
        raw -= (raw @ weights / data.n)[:, None] * sample.intercept
        spreads = np.sqrt(np.einsum("ji,ji,i->j", raw, raw, weights) / data.n)
        # A rare indicator would otherwise be allowed a vast effect.
        scales = np.maximum(
            np.where(is_pair & (high > low)[:, 0], (high - low)[:, 0] / 2, spreads), TINY
        )
        raw /= scales[:, None]
        self.values, self.mixing = raw, sparse.diags(1 / scales) @ mixing[chosen]

        principal = pca_latents(problem.partialled.columns, problem.partialled.response, labels)
        shared = np.flatnonzero(np.bincount(labels[free]) > 1)
        members = np.flatnonzero(np.isin(labels[free], shared))
        per_sd = loadings_of(problem, labels, principal) * np.sqrt(data.n / (data.n - 1))
        loadings = per_sd[free[members]] * scales[members]
        latents = sparse.csr_matrix(
            (loadings, (shared.searchsorted(owners[members]), members)), (len(shared), len(chosen))
        )
        self.n_latent, self.terms = (
            len(shared),
            sparse.vstack([latents, sparse.eye(len(chosen))], format="csr"),
        )
        self.clusters = np.append(shared, owners)
        variables, is_start = np.append(np.full(len(shared), -1), chosen), []
        for cluster, variable in zip(
            scan.clusters[scan.kept], scan.variables[scan.kept], strict=True
        ):
            is_whole = variable < 0 and cluster not in shared
            is_start.append((self.clusters == cluster) & (is_whole | (variables == variable)))
        self.start = np.flatnonzero(np.any(is_start, axis=0))

    def first_fit(self) -> Floats:
        """The linear predictor of the scan's terms."""
        return self.complete(np.zeros(len(self.labels)), self.terms[self.start] @ self.values)[1]

    def complete(self, slopes: Floats, extra: Floats | None = None) -> tuple[TermModel, Floats]:
        """The model with the level and kept terms that go with these slopes, and its predictor."""
        sample, data = self.problem.sample, self.problem.data
        rest = replace(sample, offset=sample.shift + sample.x @ slopes - data.means @ slopes)
        kept = sample.kept[independent(self.problem.kept)]
        z = np.vstack(
            [sample.x.T[kept] - data.means[kept, None], *(() if extra is None else (extra,))]
        )
        small = SelectionProblem.of(
            replace(
                rest, x=z.T if len(z) else np.zeros((len(sample.y), 1)), kept=kept[:0], units=[]
            )
        )
        level, effects, _ = small.fitter.fit(small.data.columns[: len(z)])
        effects = effects.squeeze(axis=1)
        effects, slopes = effects / small.data.lengths[: len(z)], slopes.copy()
        slopes[kept] += effects[: len(kept)]
        level = level - effects @ small.data.means[: len(z)]
        return TermModel(
            np.arange(len(slopes)), data.means, None, slopes[:, None], level
        ), rest.shift + level + effects @ z

    def sample(
        self, linear: Linearised, eta: Floats, variance: float | None, is_cautious: bool = False
    ) -> "_Run":
        """Two chains on the problem that is linear at ``eta``."""
        sample = self.problem.sample
        kept = linear.embed(sample.x.T[sample.kept], sample.intercept)
        base = (
            orthonormal(kept / np.linalg.norm(kept, axis=1, keepdims=True)) if len(kept) else kept
        )
        x, y = (
            linear.embed(self.values, sample.intercept),
            linear.embed(eta - sample.shift, sample.intercept) + linear.resid,
        )
        y -= linear.constant @ y * linear.constant * sample.intercept
        if len(base):
            x -= x @ base.T @ base
            y -= y @ base.T @ base
        spreads, axes = np.linalg.eigh(x @ x.T if len(x) < len(y) else x.T @ x)
        real = spreads > 1e-13 * spreads[-1]
        spreads, axes = spreads[real], axes[:, real]
        if len(x) < len(y):
            loadings, axes = axes * np.sqrt(spreads), x.T @ (axes / np.sqrt(spreads))
        else:
            loadings = x @ axes
        del x
        response = y @ axes
        problem = Spectral(
            self.terms.astype(np.float32) @ loadings.astype(np.float32),
            self.n_latent,
            response,
            spreads,
            float(np.max([y @ y - response @ response, 1e-12 * (y @ y), 1e-200])),
            max(self.problem.data.n - len(base), 3),
            variance,
            np.inf if sample.family.is_least_squares else _LARGEST_EFFECT,
            is_cautious,
        )
        starts = self.start, self.start[:0]
        return _Run(
            [
                Chain(problem, rng, start)
                for rng, start in zip(self.rng.spawn(2), starts, strict=True)
            ],
            loadings,
            axes,
            y,
        )

    def shares(self, draws: list[Draw], touched: Any) -> Floats:
        """How often each column of ``touched``, which has a row per term, has an active term."""
        from scipy import sparse

        edges = np.cumsum([0, *(len(draw.active) for draw in draws)])
        active = sparse.csr_matrix(
            (np.ones(edges[-1]), np.concatenate([draw.active for draw in draws]), edges),
            (len(draws), len(self.clusters)),
        )
        return np.asarray((active @ touched > 0).mean(axis=0)).ravel()

    def cluster_shares(self, draws: list[Draw]) -> Floats:
        """How often each cluster has its component, or any member, in the model."""
        from scipy import sparse

        return self.shares(draws, sparse.eye(self.labels.max() + 1, format="csr")[self.clusters])

    def settle(self, run: "_Run", extensions: int) -> bool:
        """Run until the chains agree, and say whether they did."""
        for _ in range(extensions + 1):
            for chain in run.chains:
                chain.run(len(chain.draws) or _SWEEPS)
            first, second = (self.cluster_shares(chain.draws) for chain in run.chains)
            if np.abs(first - second).max() <= _DISAGREEMENT:
                return True
        return False

    def slopes(self, run: "_Run") -> Floats:
        """The posterior mean, in the original units."""
        gamma, dual = posterior_means(run.chains)
        return np.asarray(self.mixing.T @ (self.terms.T @ gamma + run.loadings @ dual))

    def linear_at(self, eta: Floats) -> tuple[Linearised, float | None]:
        """The problem there, and its σ² unless that is to be sampled."""
        sample, n = self.problem.sample, self.problem.data.n
        linear = sample.linearised(eta)
        if sample.family.is_least_squares and not sample.subjects.repeat:
            return linear, None
        spare = max(1 - (len(self.start) + len(sample.kept) + 1) / len(eta), 0.1)
        variance = float(linear.resid @ linear.resid) / n / spare + 1e-200
        if not sample.family.is_least_squares:
            variance = max(variance, 1) if sample.family.has_dispersion else 1
        alike = (
            sample.subjects.correlations(self.problem.data.columns).mean()
            if sample.subjects.repeat
            else 0
        )
        return linear, float(
            variance * sample.subjects.inflation(alike, sample.subjects.correlations(linear.resid))
        )


@dataclass(frozen=True, eq=False)
class _Run:
    """X is ``loadings @ axes.T``, with a row per variable, and ``y`` is the response."""

    chains: list[Chain]
    loadings: Floats
    axes: Floats
    y: Floats

    @property
    def draws(self) -> list[Draw]:
        return [draw for chain in self.chains for draw in chain.draws]

    def outlier_weights(self, constant: Floats) -> Floats:
        """Those of a t distribution, fitted to the leave-one-out residuals of the best ridge."""
        from scipy.special import gammaln

        problem = self.chains[0].problem
        fits = 1 - problem.weights
        resids = self.y - (fits * problem.response) @ self.axes.T
        resids /= (1 - constant**2 - fits @ np.square(self.axes).T).clip(1e-6)
        squares, best = (
            resids[np.sum(resids**2, axis=1).argmin()] ** 2 + 1e-200,
            (-np.inf, np.ones(len(self.y))),
        )
        for df in _TAILS:
            scale = squares.mean()
            for _ in range(20):
                weights = (df + 1) / (df + squares / scale)
                scale = np.mean(weights * squares)
            fit = (
                gammaln((df + 1) / 2)
                - gammaln(df / 2)
                - np.log(df * scale) / 2
                - (df + 1) / 2 * np.log1p(squares / scale / df).mean()
            )
            best = max(best, (fit, weights / weights.mean()), key=lambda each: each[0])
        return best[1]


def average_models(
    problem: SelectionProblem, labels: Ints, scan: Scan, rng: np.random.Generator
) -> Averaged:
    """The mean of two passes. The second weights down outliers, or is linear at the first's fit."""
    averager = _Averager(_without_repeats(problem), labels, scan, rng)
    if len(averager.values) == 0:
        return Averaged(
            averager.complete(np.zeros(len(labels)))[0],
            np.ones(len(labels)),
            np.ones(labels.max() + 1),
            True,
        )
    eta = averager.first_fit()
    linear, variance = averager.linear_at(eta)
    first = averager.sample(linear, eta, variance)
    has_settled = averager.settle(first, _MOST_EXTENSIONS)
    slopes, draws = averager.slopes(first), first.draws
    if problem.sample.family.is_least_squares:
        linear = linear.reweighted(first.outlier_weights(linear.constant))
    else:
        eta = averager.complete(slopes)[1]
        linear, variance = averager.linear_at(eta)
    del first
    second = averager.sample(linear, eta, variance)
    averager.settle(second, 0)
    inclusion = averager.shares(draws, abs(averager.terms) @ abs(averager.mixing))
    inclusion[problem.sample.kept] = 1
    model = averager.complete((slopes + averager.slopes(second)) / 2)[0]
    return Averaged(model, inclusion, averager.cluster_shares(draws), has_settled)


def posterior_error(problem: SelectionProblem, labels: Ints, scan: Scan) -> PredictionError:
    """How far the mean may lie from its average over models. The draws are always the same."""
    rng = np.random.default_rng(0)
    averager = _Averager(_without_repeats(problem), labels, scan, rng)
    sample, data, eta = averager.problem.sample, averager.problem.data, averager.first_fit()
    linear, variance = averager.linear_at(eta)
    slopes: Floats = np.zeros(len(labels))
    draws = np.zeros((_DRAWS, len(labels)))
    noise = variance or linear.resid @ linear.resid / max(data.n - len(sample.kept) - 1, 1)
    if len(averager.values):
        run = averager.sample(linear, eta, variance, is_cautious=True)
        averager.settle(run, 0)
        slopes, spectral = averager.slopes(run), run.chains[0].problem
        noise = float(np.mean([draw.variance for draw in run.draws]))
        thinned = run.draws[:: len(run.draws) // _DRAWS][:_DRAWS]
        for row, draw in zip(draws, thinned, strict=True):
            # A draw of b from its prior, corrected by what the data would have said of it.
            penalty = draw.penalty(spectral.n)
            prior = rng.standard_normal(len(run.loadings)) * np.sqrt(draw.variance / penalty)
            misfit = (
                draw.resid
                - prior @ run.loadings
                - rng.standard_normal(len(draw.resid)) * np.sqrt(draw.variance)
            )
            background = prior + run.loadings @ (misfit / (penalty + spectral.spreads))
            row[:] = averager.mixing.T @ (background + averager.terms[draw.active].T @ draw.gamma)
    draws = (draws - draws.mean(axis=0)) / np.sqrt(_DRAWS - 1)
    # The level and the kept terms make up for what the others do, and have errors of their own.
    kept = sample.kept[independent(averager.problem.kept)]
    q, r = np.linalg.qr(linear.embed(sample.x.T[kept], sample.intercept).T)
    draws[:, kept] -= np.linalg.solve(
        r, q.T @ linear.embed(draws @ sample.x.T, sample.intercept).T
    ).T
    root = np.zeros((_DRAWS + len(kept) + 1, len(labels) + 1))
    root[:_DRAWS, 1:], root[_DRAWS:-1, kept + 1] = draws, np.linalg.inv(r).T * np.sqrt(noise)
    means = linear.means(sample.x.T) if sample.has_level else data.means
    root[:, 0] = -root[:, 1:] @ means
    root[-1, 0] = sample.has_level * np.sqrt(noise / (linear.roots @ linear.roots))
    model, eta = averager.complete(slopes)
    if variance is not None:
        noise = (
            np.average((sample.y - eta) ** 2, weights=sample.row_weights)
            / (1 - len(averager.start) / len(eta))
            if sample.family.is_least_squares
            else 0.0
        )
    df = min(sample.n_subjects - 1, max(len(eta) - len(averager.start) - 1, 1))
    return PredictionError(model.params(len(labels))[:, 0], root, float(noise), float(df))


def _without_repeats(problem: SelectionProblem) -> SelectionProblem:
    """Where the columns can fit every distinct row, repeats would claim that there is no noise."""
    sample: Sample = problem.sample
    if not sample.family.is_least_squares or sample.subjects.repeat:
        return problem
    keys = sample.x @ (np.sin(np.arange(1.0, sample.x.shape[1] + 1) ** 2) / problem.data.lengths)
    if len(np.unique(keys.round(9))) > sample.x.shape[1] + 1:
        return problem
    rows = np.unique(np.column_stack([keys.round(9), sample.y]), axis=0, return_index=True)[1]
    is_wide = len(rows) < len(keys) and sample.x.shape[1] >= len(rows) - 1
    return SelectionProblem.of(sample.take(np.sort(rows))) if is_wide else problem
