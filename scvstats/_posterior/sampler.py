"""A Gibbs sampler of a few large effects over a background of small ones.

In the manner of Zhou, Carbonetto & Stephens (2013), the model is

    y = Dγ + Xb + ε,    ε ~ N(0, σ²),    b ~ N(0, σ²/λ),    each γ either 0 or N(0, τσ²).

D holds the terms, and X the variables that they are made of. In the coordinates of X's principal
components b integrates out: coordinate i of y - Dγ has the variance σ² / w, with

    w = 1 / (1 + eigenvalue_i / λ).

So a sweep costs one pass over D. The ridge penalty λ and the slab τ each lie on a grid.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints

_PENALTIES = np.geomspace(1e-7, 1e4, 34)  # λ / n, from least squares on spectra to no background.
_SLABS = np.geomspace(10**-1.5, 1e6, 23)  # τ, from effects a fifth of the noise to near-exact fits.
_BURN_IN = 60  # Sweeps. Chains from the scan's terms and from nothing have usually met by then.


@dataclass(frozen=True, eq=False)
class RotatedModel:
    """D and y in the coordinates of X's components, as ``terms`` (float32) and ``response``.

    ``outside`` is the rest of y's sum of squares, and n its degrees of freedom. ``variance`` is σ²
    if that is known, and ``largest`` then caps τσ². The first ``n_components`` terms have a rate of
    inclusion of their own. Of either kind, the prior expects about ``expected`` to be in.
    """

    terms: Floats
    n_components: int
    response: Floats
    eigenvalues: Floats
    outside: float
    n: float
    variance: float | None
    largest: float
    expected: int

    @cached_property
    def odds_against(self) -> Floats:
        """The prior odds against a term of each kind. Where the rows are many they are lower."""
        counts = np.array([self.n_components, len(self.terms) - self.n_components])
        return np.asarray(np.minimum(counts**2 / self.n, counts / self.expected)).clip(1)

    @cached_property
    def penalties(self) -> Floats:
        """The grid of λ."""
        return np.asarray(self.n * _PENALTIES)

    @cached_property
    def slabs(self) -> Floats:
        """The grid of τ, of which the first is always allowed."""
        if self.variance is None:
            return _SLABS
        return _SLABS[: max(np.count_nonzero(_SLABS * self.variance <= self.largest), 1)]

    @cached_property
    def weights(self) -> Floats:
        """w, with a row for each λ."""
        return np.asarray(1 / (1 + self.eigenvalues / self.penalties[:, None]))

    @cached_property
    def squares(self) -> Floats:
        """Each term's weighted sum of squares, with a row for each λ."""
        return np.asarray(self.weights.astype(np.float32) @ np.square(self.terms).T, dtype=float)

    @cached_property
    def penalty_priors(self) -> Floats:
        """Each λ's log prior, of which half is on no background, plus its Σ ln w / 2."""
        logs = np.log(self.weights).sum(axis=1) / 2
        logs[-1] += np.log(len(_PENALTIES) - 1)
        return np.asarray(logs)


@dataclass(frozen=True, eq=False)
class Draw:
    """The ``active`` terms after one sweep, their ``gamma``, y - Dγ, λ's place on its grid, σ²."""

    active: Ints
    gamma: Floats
    resid: Floats
    penalty_index: int
    variance: float


class Chain:
    """A chain that starts at the least-squares fit of the terms in ``start``, and is burnt in.

    ``totals`` sums the conditional expectation of γ over the ``draws``, with a row for each λ. That
    is less noisy than the sum of the draws themselves (Rao-Blackwellisation).
    """

    def __init__(self, model: RotatedModel, rng: np.random.Generator, start: Ints) -> None:
        self.model, self.rng = model, rng
        self.gamma, self.slab_index = np.zeros(len(model.terms)), len(model.slabs) - 1
        first = model.terms[start]
        self.gamma[start] = np.linalg.lstsq(first.T.astype(float), model.response, rcond=1e-6)[0]
        self.resid = model.response - self.gamma[start] @ first
        self.totals = np.zeros((len(model.penalties), len(model.terms)))
        self.draws: list[Draw] = []
        self.run(_BURN_IN)
        self.draws.clear()
        self.totals[:] = 0

    def run(self, sweeps: int) -> None:
        """Go on for so many sweeps."""
        from scvstats._posterior.kernels import Conditions, sweep

        model, rng, gamma, resid = self.model, self.rng, self.gamma, self.resid
        active = np.flatnonzero(gamma)
        for _ in range(sweeps):
            penalty_index, variance = self._draw_variances(gamma[active])
            given = Conditions(
                weights=model.weights[penalty_index],
                squares=model.squares[penalty_index],
                slab=model.slabs[self.slab_index],
                variance=variance,
                n_components=model.n_components,
                odds_against=model.odds_against,
            )
            uniforms = rng.random(len(gamma))
            normals = rng.standard_normal(2 * len(active) + 32)  # Only terms that are in need one.
            sweep(model.terms, given, gamma, resid, self.totals[penalty_index], uniforms, normals)
            active = np.flatnonzero(gamma)
            self.draws.append(Draw(active, gamma[active], resid.copy(), penalty_index, variance))

    def _draw_variances(self, effects: Floats) -> tuple[int, float]:
        """Draw λ, τ and σ² in turn, given the active ``effects``. Returns λ's place and σ²."""
        model, slabs = self.model, self.model.slabs
        size, df = effects @ effects, model.n - 1 + len(effects)
        misfits = model.outside + model.weights @ self.resid**2
        penalty_index = self._pick(
            model.penalty_priors, misfits + size / slabs[self.slab_index], df
        )
        sums = misfits[penalty_index] + size / slabs
        self.slab_index = self._pick(-len(effects) / 2 * np.log(slabs), sums, df)
        return penalty_index, model.variance or sums[self.slab_index] / self.rng.chisquare(df)

    def _pick(self, log_priors: Floats, sums_of_squares: Floats, df: float) -> int:
        """A point of a grid, drawn by the Gumbel trick. An unknown σ² is integrated out."""
        variance = self.model.variance
        deviances = sums_of_squares / variance if variance else df * np.log(sums_of_squares)
        logs = log_priors - deviances / 2
        return int(np.argmax(logs + self.rng.gumbel(size=len(logs))))


def posterior_means(chains: list[Chain]) -> tuple[Floats, Floats]:
    """The means of γ and of w (y - Dγ) / λ, which X' turns into that of b."""
    model, totals = chains[0].model, sum(chain.totals for chain in chains)
    visited = [draw.penalty_index for chain in chains for draw in chain.draws]
    counts = np.bincount(visited, minlength=len(model.penalties))
    resids = counts[:, None] * model.response - np.asarray(totals, dtype=np.float32) @ model.terms
    shrunk = np.sum(resids * model.weights / model.penalties[:, None], axis=0)
    return np.sum(totals, axis=0) / counts.sum(), shrunk / counts.sum()
