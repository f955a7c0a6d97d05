"""The sampler's model and prior, and the arrays in which its kernels run chains on them."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.blocks import IN_CACHE, SCRATCH, blocks

if TYPE_CHECKING:
    from scvstats._posterior.chain_kernels import Conditions, Trace
    from scvstats._posterior.slot_kernels import Products, Slots

_MOST_SLOTS = 200  # Empty ones cost next to nothing, but each needs memory for every term.
_RANK = 1e-6  # The precision of the terms.
_ROWS_PER_SLOT = 4  # A model with more terms than that leaves too little to judge them by.


@dataclass(frozen=True, eq=False)
class RotatedModel:
    """D and y in the coordinates of X's components, as ``terms`` (float32) and ``response``.

    ``outside`` is the rest of y's sum of squares, and n its degrees of freedom. ``variance`` is σ²
    if that is known.
    """

    terms: Floats
    response: Floats
    eigenvalues: Floats
    outside: float
    n: float
    variance: float | None

    def weights(self, penalties: Floats) -> Floats:
        """w, with a row for each λ."""
        return np.asarray(1 / (1 + self.eigenvalues / penalties[:, None]))

    def only(self, terms: Ints) -> "RotatedModel":
        """The model of some of the terms."""
        return replace(self, terms=self.terms[terms])


@dataclass(frozen=True, eq=False)
class Prior:
    """The grids of λ and τ, in rising order, and how likely terms are.

    The last λ stands for no background, and has half of the prior. ``components`` has the term that
    is each one's component, or -1; those terms come first. Components and variables each have a
    rate of inclusion, by which the first of the kind to enter has odds of about 1 to its one of
    ``against``. A member that is in together with its component multiplies the prior by
    ``overlap``. Only a term that ``is_open`` may enter.
    """

    penalties: Floats
    slabs: Floats
    against: tuple[float, float]
    components: Ints
    overlap: float
    is_open: Mask

    def only(self, terms: Ints) -> "Prior":
        """The prior for some of the terms."""
        places = np.full(len(self.components) + 1, -1)
        places[terms] = np.arange(len(terms))
        return replace(self, is_open=self.is_open[terms], components=places[self.components[terms]])


@dataclass(eq=False)
class Chain:
    """Where a chain stands: its terms, λ's place on its grid, and τ."""

    slots: "Slots"
    penalty: int
    slab: float


class Chains:
    """What the chains on one model share. ``chances`` sums each term's chances of a slot."""

    def __init__(self, model: RotatedModel, prior: Prior) -> None:
        from scvstats._posterior.chain_kernels import Conditions

        weights = model.weights(prior.penalties)
        penalty_logs = np.log(weights).sum(axis=1) / 2
        penalty_logs[-1] += np.log(max(len(weights) - 1, 1))
        self._products = products_of(model, weights)
        self._given = Conditions(
            response=model.response,
            outside=model.outside,
            df=model.n - 1.0,
            variance=model.variance or 0.0,
            is_open=1.0 * prior.is_open,
            n_components=int(np.sum(prior.components == np.arange(len(model.terms)))),
            components=prior.components,
            overlap=prior.overlap,
            against=np.array(prior.against, dtype=float),
            penalty_logs=penalty_logs,
            slabs=prior.slabs,
        )
        self._n_slots = max(min(_MOST_SLOTS, int(model.n / _ROWS_PER_SLOT), len(model.terms)), 1)
        self.chances = np.zeros(len(model.terms))

    def start(self, terms: Ints) -> Chain:
        """A chain with no background, and the slab that suits its terms.

        Without any it has the widest, since τ falls far faster than it can rise.
        """
        given, slots = self._given, empty_slots(self._n_slots, len(self.chances))
        terms, place = terms[: self._n_slots], -1
        if len(terms):
            slots.members[: len(terms)] = terms
            columns = self._products.terms[terms].T.astype(float)
            gamma = np.linalg.lstsq(columns, given.response, rcond=_RANK)[0]
            misfit = given.outside + np.sum((given.response - columns @ gamma) ** 2)
            slab = np.mean(gamma**2) / (given.variance or misfit / given.df)
            place = int(given.slabs[:-1].searchsorted(slab))
        return Chain(slots, len(given.penalty_logs) - 1, given.slabs[place])

    def burn_in(self, chain: Chain, sweeps: int, rng: np.random.Generator) -> int:
        """Move a new chain on, and return its number of terms.

        The way from a component to its members is through models that have both, so for the first
        half of the sweeps those are not discouraged.
        """
        self._run(chain, sweeps // 2, rng, self._given._replace(overlap=1.0))
        self.run(chain, sweeps - sweeps // 2, rng)
        return int(np.count_nonzero(chain.slots.members >= 0))

    def run(self, chain: Chain, sweeps: int, rng: np.random.Generator) -> "Trace":
        """Move a chain on by so many sweeps."""
        return self._run(chain, sweeps, rng, self._given)

    def gross_share(self, trace: "Trace") -> float:
        """The mean sum of squares of a draw's terms, one by one, over that of the response."""
        products = self._products
        gross = np.sum(trace.gamma**2 * products.squares[-1, trace.members]) / len(trace.gamma)
        return float(gross / (products.totals[-1] + self._given.outside))

    def _run(
        self, chain: Chain, sweeps: int, rng: np.random.Generator, given: "Conditions"
    ) -> "Trace":
        from scvstats._posterior.chain_kernels import Randoms, run_chain

        trace = empty_trace(sweeps, self._n_slots)
        randoms = Randoms(
            uniforms=rng.random(trace.gamma.shape),
            normals=rng.standard_normal(trace.gamma.shape),
            tuners=rng.random((sweeps, 2)),
            chi_squares=rng.chisquare(given.df, sweeps),
        )
        for part in blocks(sweeps, len(self.chances)):  # Ctrl-C is heard between them.
            chain.penalty, chain.slab = run_chain(
                self._products,
                given,
                chain.slots,
                chain.penalty,
                chain.slab,
                randoms,
                trace,
                self.chances,
                part.start,
                part.stop,
            )
        return trace


def products_of(model: RotatedModel, weights: Floats) -> "Products":
    """With room for rows of D'WD that take a quarter of the table's memory, or else 8 MB."""
    from scvstats._posterior.slot_kernels import Products

    terms = model.terms
    squares, scores = np.empty((2, len(weights), len(terms)))
    for part in blocks(len(terms), terms.shape[1], IN_CACHE):
        block = terms[part].T.astype(float)
        squares[:, part], scores[:, part] = weights @ block**2, weights * model.response @ block
    n_rows = min(squares.size, max(SCRATCH, terms.size // 4) // len(terms) + 1)
    return Products(
        terms=terms,
        weights=weights,
        squares=squares,
        scores=scores,
        totals=weights @ model.response**2,
        rows=np.empty((n_rows, len(terms))),
        keys=np.full(n_rows, -1),
    )


def empty_slots(n_slots: int, n_terms: int) -> "Slots":
    """The state of a chain that has no term."""
    from scvstats._posterior.slot_kernels import EMPTY, Slots

    return Slots(
        members=np.full(n_slots, EMPTY),
        covariance=np.zeros((n_slots, n_slots)),
        means=np.zeros(n_slots),
        regressions=np.zeros((n_slots, n_terms)),
        left=np.empty(n_terms),
        scores=np.empty(n_terms),
    )


def empty_trace(sweeps: int, n_slots: int) -> "Trace":
    """Room for so many sweeps."""
    from scvstats._posterior.chain_kernels import Trace
    from scvstats._posterior.slot_kernels import EMPTY

    return Trace(
        members=np.full((sweeps, n_slots), EMPTY),
        gamma=np.empty((sweeps, n_slots)),
        means=np.empty((sweeps, n_slots)),
        penalties=np.zeros(sweeps, dtype=int),
        slabs=np.empty(sweeps),
        variances=np.empty(sweeps),
    )
