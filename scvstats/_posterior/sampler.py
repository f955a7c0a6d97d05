"""A sampler of a few large effects over a background of small ones.

In the manner of Zhou, Carbonetto & Stephens (2013), the model is

    y = Dγ + Xb + ε,    ε ~ N(0, σ²),    b ~ N(0, σ²/λ),    each γ either 0 or N(0, τσ²).

D holds the terms, and X the variables that they are made of. In the coordinates of X's principal
components b integrates out: coordinate i of y - Dγ has the variance σ² / w, with

    w = 1 / (1 + eigenvalue_i / λ).

The ridge penalty λ and the slab τ each lie on a grid. The kernels integrate γ out too, which lets
near-copies take turns. Chains that agree may still have missed a model together, so agreement
never ends a run: we spend a fixed amount of work on many short chains.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._posterior.chains import (
    Chain,
    Chains,
    Prior,
    RotatedModel,
    empty_slots,
    empty_trace,
    products_of,
)

if TYPE_CHECKING:
    from scvstats._posterior.chain_kernels import Trace

_MOST_TERMS = 2000  # Of more, a short run finds those that have any chance.
_SCREENING_SWEEPS = 12  # The first few find the strong terms, and the rest their rivals.
_SWEEP_OVERHEAD = 1000  # What a sweep costs however small the table, in weighings of a term.
_STUCK = 0.27  # The SD between chains of an inclusion. At 0.5 they have nothing in common.
_CANCELLING = 100  # As a gross share. Effects that do not cancel have about 1 at most.
_AFFORDABLE = 4  # Times the work asked for. Chains that have cost more already are not extended.
NO_TERMS = np.empty(0, dtype=int)


class Effort(NamedTuple):
    """Chains of so many ``sweeps`` after their ``burn_in``, until the ``work`` is spent.

    Work counts how often a term is weighed for a slot. There are at least ``least_chains``.
    Chains that mix slowly are burnt in again and run again, ``extension`` times as long.
    """

    burn_in: int
    sweeps: int
    least_chains: int
    work: float
    extension: int = 0


@dataclass(frozen=True, eq=False)
class Draws:
    """A row for each draw. ``gamma`` and its conditional ``means`` are sparse, by term.

    ``penalties``, ``slabs`` and ``variances`` are λ, τ and σ².
    """

    gamma: Any
    means: Any
    penalties: Floats
    slabs: Floats
    variances: Floats

    def __len__(self) -> int:
        return len(self.slabs)

    @property
    def mean_size(self) -> float:
        """The mean number of terms in a draw."""
        return float(self.gamma.nnz / len(self))

    def thinned(self, count: int) -> "Draws":
        """At most so many, evenly spaced."""
        rows = np.linspace(0, len(self) - 1, min(count, len(self))).astype(int)
        return Draws(*(values[rows] for values in vars(self).values()))

    def members(self, draw: int) -> Ints:
        """The terms that are in one draw."""
        first, end = self.gamma.indptr[draw : draw + 2]
        return np.asarray(self.gamma.indices[first:end])


def draw_models(
    model: RotatedModel,
    prior: Prior,
    effort: Effort,
    rng: np.random.Generator,
    start: Ints = NO_TERMS,
) -> Draws:
    """Draws from the posterior. Every chain begins at the terms in ``start``."""
    from scvstats._posterior.chain_kernels import Trace

    n_terms = len(model.terms)
    terms = np.arange(n_terms)
    if n_terms > _MOST_TERMS:
        terms = np.union1d(_screened(Chains(model, prior), rng, start), start)
        model, prior = model.only(terms), prior.only(terms)
    traces = _traces(Chains(model, prior), effort, rng, terms.searchsorted(start))
    joined = Trace(*map(np.concatenate, zip(*traces, strict=True)))
    return _as_draws(joined, prior.penalties, terms, n_terms)


def _traces(chains: Chains, effort: Effort, rng: np.random.Generator, start: Ints) -> list["Trace"]:
    """The trace of each chain after its burn-in."""
    n_terms, sweeps, spent = len(chains.chances), effort.sweeps, 0.0
    running: list[Chain] = []
    while len(running) < effort.least_chains or spent < effort.work:
        running.append(chains.start(start))
        size = chains.burn_in(running[-1], effort.burn_in, rng)
        each_sweep = (size + 2) * (n_terms + size**2) + _SWEEP_OVERHEAD
        if len(running) == 1:  # A model of very many terms gets shorter chains.
            sweeps = int(np.clip(effort.work / each_sweep, min(effort.burn_in, sweeps), sweeps))
        spent += (effort.burn_in + sweeps) * each_sweep
    traces = [chains.run(chain, sweeps, rng) for chain in running]
    if effort.extension and spent < _AFFORDABLE * effort.work and _are_slow(chains, traces):
        for _ in range(2):  # The first is further burn-in.
            traces = [chains.run(chain, effort.extension * sweeps, rng) for chain in running]
    return traces


def _are_slow(chains: Chains, traces: list["Trace"]) -> bool:
    """Whether the chains differ on some term far more than if each went to and fro, or may.

    Where effects cancel, as in a spectrum, τ and the terms can only change together, and slowly.
    """
    members, n_terms = [trace.members for trace in traces], len(chains.chances)
    shares = [np.bincount(each[each >= 0], minlength=n_terms) / len(each) for each in members]
    return bool(
        np.std(shares, axis=0).max() > _STUCK or max(map(chains.gross_share, traces)) > _CANCELLING
    )


def with_new_effects(model: RotatedModel, draws: Draws, rng: np.random.Generator) -> Draws:
    """The same models, with γ drawn again for another that has no background and a known σ²."""
    from scvstats._posterior.chain_kernels import redraw_effects

    terms, places = np.unique(draws.gamma.indices, return_inverse=True)
    sizes, no_background = np.diff(draws.gamma.indptr), np.array([np.inf])
    if len(terms) == 0:
        return draws
    trace = empty_trace(len(draws), sizes.max())
    trace.members[np.arange(sizes.max()) < sizes[:, None]] = places
    trace.slabs[:], trace.variances[:] = draws.slabs, model.variance
    products = products_of(model.only(terms), model.weights(no_background))
    slots = empty_slots(sizes.max(), len(terms))
    redraw_effects(products, slots, rng.standard_normal(trace.gamma.shape), trace)
    return _as_draws(trace, no_background, terms, len(model.terms))


def _screened(chains: Chains, rng: np.random.Generator, start: Ints) -> Ints:
    """The terms that had the best chances in two short chains."""
    for _ in range(2):
        chains.burn_in(chains.start(start), _SCREENING_SWEEPS, rng)
    return np.argpartition(-chains.chances, _MOST_TERMS)[:_MOST_TERMS]


def _as_draws(trace: "Trace", penalties: Floats, terms: Ints, n_terms: int) -> Draws:
    """``terms`` has the number among all ``n_terms`` of each that the trace could hold."""
    from scipy import sparse

    is_filled = trace.members >= 0
    members = terms[trace.members[is_filled]]
    edges, shape = np.append(0, is_filled.sum(axis=1).cumsum()), (len(is_filled), n_terms)
    gamma, means = (
        sparse.csr_matrix((values[is_filled], members, edges), shape, copy=True)
        for values in (trace.gamma, trace.means)
    )
    return Draws(gamma, means, penalties[trace.penalties], trace.slabs, trace.variances)
