"""A Gibbs sampler of a few large effects over a background of small ones.

The model is y = Dγ + Xb + ε, with b ~ N(0, σ²/λ) and each γ either 0 or N(0, τσ²), in the manner
of Zhou, Carbonetto & Stephens (2013). In the singular vectors of X, b integrates out: coordinate i
of y - Dγ then has precision w = 1 / (1 + d²/λ).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints

_BACKGROUNDS = np.geomspace(1e-7, 1e4, 34)  # λ / n, from least squares on spectra to none at all.
_SLABS = np.geomspace(10**-1.5, 1e6, 23)  # τ, from effects a fifth of the noise to near-exact fits.
_OPEN_MINDED = 4  # The number of effects that a cautious prior expects.
BURN_IN = 60  # Sweeps. Chains from the scan's terms and from nothing have usually met by then.


@dataclass(frozen=True, eq=False)
class Spectral:
    """``terms`` (float32) and ``response`` in coordinates whose eigenvalues are ``spreads``.

    ``outside`` is the rest of y's sum of squares. ``variance`` is σ² if that is known, and
    ``largest`` then caps τσ². The first ``n_latent`` terms have an inclusion rate of their own.
    """

    terms: Floats
    n_latent: int
    response: Floats
    spreads: Floats
    outside: float
    n: float
    variance: float | None
    largest: float
    is_cautious: bool

    @cached_property
    def reluctances(self) -> Floats:
        """A sparse prior predicts best, but intervals must leave room for effects it misses."""
        counts = np.array([self.n_latent, len(self.terms) - self.n_latent])
        expected = _OPEN_MINDED if self.is_cautious else 1
        return np.asarray(np.minimum(counts**2 / self.n, counts / expected)).clip(1)

    @cached_property
    def weights(self) -> Floats:
        """w, with a row for each λ."""
        return np.asarray(1 / (1 + self.spreads / (self.n * _BACKGROUNDS[:, None])))

    @cached_property
    def squares(self) -> Floats:
        """Each term's weighted sum of squares, with a row for each λ."""
        return np.asarray(self.weights.astype(np.float32) @ np.square(self.terms).T, dtype=float)


@dataclass(frozen=True, eq=False)
class Draw:
    """The state after one sweep. ``background`` is λ's place on its grid."""

    active: Ints
    gamma: Floats
    resid: Floats
    background: int
    variance: float

    def penalty(self, n: float) -> float:
        """λ."""
        return float(n * _BACKGROUNDS[self.background])


@dataclass(eq=False)
class Chain:
    """``totals`` sums the expectation of γ over the ``draws``, with a row for each λ."""

    problem: Spectral
    rng: np.random.Generator
    start: Ints
    draws: list[Draw] = field(default_factory=list)

    def __post_init__(self) -> None:
        terms, problem = self.problem.terms, self.problem
        self.gamma, self.slab = np.zeros(len(terms)), len(_SLABS) - 1
        self.gamma[self.start] = np.linalg.lstsq(
            terms[self.start].T.astype(float), problem.response, rcond=1e-6
        )[0]
        self.resid = problem.response - self.gamma[self.start] @ terms[self.start]
        self.totals = np.zeros((len(_BACKGROUNDS), len(terms)))
        self._priors = np.log(problem.weights).sum(axis=1) / 2
        self._priors[-1] += np.log(len(_BACKGROUNDS) - 1)  # Half the prior is on no background.
        self.run(BURN_IN)
        self.draws.clear()
        self.totals[:] = 0

    def run(self, sweeps: int) -> None:
        """Go on for so many sweeps."""
        from scvstats._posterior.kernels import sweep

        problem, rng, gamma, resid = self.problem, self.rng, self.gamma, self.resid
        slabs = _SLABS[
            _SLABS * (problem.variance or 0)
            <= max(problem.largest, _SLABS[0] * (problem.variance or 0))
        ]
        self.slab, active = min(self.slab, len(slabs) - 1), np.flatnonzero(gamma)
        for _ in range(sweeps):
            size, df = gamma[active] @ gamma[active], problem.n - 1 + len(active)
            misfits = problem.outside + problem.weights @ resid**2
            background = self._pick(self._priors, misfits + size / slabs[self.slab], df)
            sums = misfits[background] + size / slabs
            self.slab = self._pick(-len(active) / 2 * np.log(slabs), sums, df)
            variance = problem.variance or sums[self.slab] / rng.chisquare(df)
            sweep(
                problem.terms,
                problem.n_latent,
                problem.squares[background],
                problem.weights[background],
                resid,
                gamma,
                self.totals[background],
                slabs[self.slab],
                variance,
                problem.reluctances,
                rng.random(len(gamma)),
                rng.standard_normal(2 * len(active) + 32),
            )
            active = np.flatnonzero(gamma)
            self.draws.append(Draw(active, gamma[active], resid.copy(), background, variance))

    def _pick(self, priors: Floats, sums: Floats, df: float) -> int:
        variance = self.problem.variance
        logs = priors - (sums / variance if variance else df * np.log(sums)) / 2
        return int(np.argmax(logs + self.rng.gumbel(size=len(logs))))


def posterior_means(chains: list[Chain]) -> tuple[Floats, Floats]:
    """Of γ, and of c where b = X'Uc."""
    problem, totals = chains[0].problem, sum(chain.totals for chain in chains)
    counts = np.bincount(
        [draw.background for chain in chains for draw in chain.draws], minlength=len(_BACKGROUNDS)
    )
    resids = (
        counts[:, None] * problem.response - np.asarray(totals, dtype=np.float32) @ problem.terms
    )
    dual = np.sum(resids * problem.weights / (problem.n * _BACKGROUNDS[:, None]), axis=0)
    return np.sum(totals, axis=0) / counts.sum(), dual / counts.sum()
