"""Which latent variables, single variables, levels or whole factors enter the regression."""

import math
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.gram_schmidt import orthonormal
from scvstats._numerics.tolerances import TINY
from scvstats._selection.clustering.latent import Latents, as_terms
from scvstats._selection.forward_fit import Candidates, grow
from scvstats._selection.forward_scan import run_scan
from scvstats._selection.problem import SelectionProblem, joint_price
from scvstats._selection.terms import variable_mixing

_PATIENCE = 10  # Steps without a new best: collinear columns may pay only in combination.

LATENT, SINGLE, WHOLE = range(3)


@dataclass(frozen=True, eq=False)
class Scan:
    """The terms tried, in order of entry; ``kept`` lists the steps that the model keeps.

    A term is a whole cluster (``variables`` is -1) or one variable of it. Variables past the last
    column are the levels of the sample's units. ``scores[m]`` is the criterion of the first m
    terms, 0 for the empty model.
    """

    clusters: Ints
    variables: Ints
    scores: Floats
    kept: Ints


@dataclass(frozen=True, eq=False)
class Entrants:
    """The candidates of a scan, each with its kind, cluster and variable as in ``Scan``."""

    candidates: Candidates
    kinds: Ints
    clusters: Ints
    variables: Ints

    @classmethod
    def of(
        cls, problem: SelectionProblem, labels: Ints, latents: Latents, singles: bool
    ) -> "Entrants":
        """Without ``singles`` no free column stands apart from its cluster."""
        sample, data, p = problem.sample, problem.data, len(labels)
        free = sample.free_columns
        shared = np.flatnonzero(np.bincount(labels[free]) > int(singles))
        free = free if singles else free[:0]
        owners = [labels[unit.columns[0]] for unit in sample.units]
        counts = [len(unit.names) for unit in sample.units]
        levels = variable_mixing(sample)[p:].multiply(data.lengths).tocsr() @ data.columns
        levels /= np.maximum(np.linalg.norm(levels, axis=1, keepdims=True), TINY)
        own_levels = np.split(levels, np.cumsum(counts, dtype=int))
        bases = [
            orthonormal(each if len(each) else data.columns[unit.columns])
            for unit, each in zip(sample.units, own_levels, strict=False)
        ]
        n_single = len(shared) + len(free) + len(levels)
        edges = n_single + np.cumsum([0, *map(len, bases)])
        columns = data.columns if len(free) == p else data.columns[free]
        return cls(
            Candidates(
                np.vstack([as_terms(problem, labels, latents)[shared], columns, levels, *bases]),
                n_single,
                list(map(np.arange, edges[:-1], edges[1:])),
            ),
            kinds=np.repeat(
                [LATENT, SINGLE, WHOLE], [len(shared), len(free) + len(levels), len(bases)]
            ),
            clusters=np.concatenate(
                [shared, labels[free], np.repeat(owners, counts), owners]
            ).astype(int),
            variables=np.concatenate(
                [
                    np.full(len(shared), -1),
                    free,
                    p + np.arange(len(levels)),
                    np.full(len(bases), -1),
                ]
            ),
        )

    def scan(self, entered: list[int], scores: Floats, kept: list[int]) -> Scan:
        """The record of a run."""
        return Scan(
            self.clusters[entered],
            self.variables[entered],
            scores,
            np.flatnonzero(np.isin(entered, kept)),
        )


def scan_by_ebic(problem: SelectionProblem, labels: Ints, latents: Latents) -> Scan:
    """The papers' scan (Wang 2009): clusters only whole, cut by the extended BIC."""
    entrants, n = Entrants.of(problem, labels, latents, singles=False), problem.data.n
    sizes, room = entrants.candidates.sizes, n - 2 - len(problem.kept)
    prices = joint_price(
        problem.price + 2 * np.log(max(len(sizes), 1)),
        sizes * problem.sample.family.effects_per_column,
    )

    def cost(terms: list[int]) -> Floats:
        return np.where(sizes[terms].sum() + sizes <= room, prices[terms].sum() + prices, np.inf)

    steps = 2 * int(n / np.log(n))
    growth = grow(problem, entrants.candidates, problem.kept)
    entered, scores = run_scan(growth, cost, steps, steps if growth.n_confirmed == 1 else _PATIENCE)
    return entrants.scan(entered, scores, entered[: scores.argmin()])


def scan_adaptively(
    problem: SelectionProblem, labels: Ints, principal: Latents, latent_only: bool = False
) -> Scan:
    """Our scan, in which single variables compete with the latent variables of clusters.

    The k-th term of a kind with N candidates costs ln n + 2 ln(N / k): much for the luckiest of
    many, and less as the model shows that effects are common.
    """
    entrants, n = Entrants.of(problem, labels, principal, singles=True), problem.data.n
    kinds, sizes, room = entrants.kinds, entrants.candidates.sizes, n - 2 - len(problem.kept)
    firsts = problem.price + 2 * np.log(np.maximum(np.bincount(kinds, minlength=3), 1))
    prices = np.empty(len(kinds))
    for kind, first in enumerate(firsts):
        distinct, inverse = np.unique(sizes[kinds == kind], return_inverse=True)
        prices[kinds == kind] = joint_price(
            first, distinct * problem.sample.family.effects_per_column
        )[inverse]

    def cost(terms: list[int]) -> Floats:
        """Of the model with each candidate added, with the small-sample correction of AICc."""
        used = np.bincount(kinds[terms], minlength=3)
        paid = prices[terms].sum() - 2 * sum(math.lgamma(k + 1) for k in used)
        spare = room - sizes[terms].sum() - sizes
        total = (paid + prices - 2 * np.log(used + 1)[kinds]) * n
        return np.where(spare >= 2, total / np.maximum(spare, 2), np.inf)

    def run(allowed: Mask, start: list[int]) -> tuple[list[int], Floats]:
        growth = grow(problem, entrants.candidates, problem.kept)
        return run_scan(
            growth,
            lambda terms: np.where(allowed, cost(terms), np.inf),
            int(n / np.log(n)),
            _PATIENCE,
            start,
        )

    is_member = (kinds == SINGLE) & np.isin(entrants.clusters, entrants.clusters[kinds == LATENT])
    entered, scores = run(~is_member, [])
    if is_member.any() and not latent_only:
        # A greedy scan can be trapped by either kind of first step, so try both.
        anything = np.ones(len(kinds), dtype=bool)
        runs = run(anything, entered[: scores.argmin()]), run(anything, [])
        entered, scores = min(runs, key=lambda each: round(each[1].min(), 6))

    # Drop terms that later ones made needless, one at a time, while the criterion falls.
    terms, growth = entered[: scores.argmin()], grow(problem, entrants.candidates, problem.kept)
    while len(terms) > 1:
        others = [terms[:k] + terms[k + 1 :] for k in range(len(terms))]
        savings = cost(terms[:-1])[terms[-1]] - np.array(
            [cost(each[:-1])[each[-1]] for each in others]
        )
        changes = growth.losses(terms) - savings
        if changes.min() >= 0:
            break
        terms = others[changes.argmin()]
    return entrants.scan(entered, scores, terms)
