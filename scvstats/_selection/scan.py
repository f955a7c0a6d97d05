"""Which latent variables, single variables, levels or whole factors enter the regression.

The papers scan whole clusters, and cut the scan by the extended BIC (Chen & Chen 2008), under which
each of N candidates costs ln n + 2 ln N.

In our own scan, single variables compete with the clusters. The k-th term of a kind that has N
candidates costs

    ln n + 2 ln(N / k),

which is much for the luckiest of many, and less as the model shows that effects are common. The
total is multiplied by n / (n - terms - 2), which is the small-sample correction of the AICc.
"""

import math
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.gram_schmidt import orthonormal, unit_vectors
from scvstats._selection.clustering.latent import Latents, as_terms, principal_of
from scvstats._selection.criterion import bic_price, joint_price
from scvstats._selection.forward_fit import Candidates, ForwardFit, forward_fit
from scvstats._selection.forward_scan import DIGITS, Steps, run_scan
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import KINDS, SINGLE, TermTable

_PATIENCE = 10  # Steps without a new best: collinear columns may pay only in combination.
_LEAST_SPARE = 2  # Degrees of freedom. With fewer, a residual variance has no finite inverse.


@dataclass(frozen=True, eq=False)
class Scan:
    """The terms tried, in order of entry, by their ``clusters`` and ``TermTable.variables``.

    ``criteria[m]`` is the criterion of the first m. ``kept`` lists the steps that the model keeps.
    """

    clusters: Ints
    variables: Ints
    criteria: Floats
    kept: Ints

    @classmethod
    def of(cls, table: TermTable, terms: Ints, steps: Steps, kept: list[int]) -> "Scan":
        """The record of a run whose candidates were these ``terms``."""
        entered, is_kept = terms[steps.entered], np.isin(steps.entered, kept)
        clusters, variables = table.clusters[entered], table.variables(entered)
        return cls(clusters, variables, steps.criteria, np.flatnonzero(is_kept))

    @classmethod
    def without_steps(cls, table: TermTable, terms: Ints) -> "Scan":
        """The record of terms that no single run chose, and that therefore have no criteria."""
        clusters, variables = table.clusters[terms], table.variables(terms)
        return cls(clusters, variables, np.empty(0), np.arange(len(terms)))

    def chosen(self, table: TermTable) -> Ints:
        """The terms that the model keeps, by their numbers in the table."""
        return table.terms(self.clusters[self.kept], self.variables[self.kept])


def scan_by_ebic(problem: SelectionProblem, table: TermTable, latents: Latents) -> Scan:
    """The papers' scan, in which no free column stands apart from its cluster."""
    clusters = np.unique(table.labels[table.free])
    terms, candidates = _candidates(problem, table, latents, clusters, table.free[:0])
    n, sizes = problem.data.n, candidates.sizes
    room = n - 2 - len(problem.kept)
    prices = first_prices(problem, sizes, np.full(len(sizes), len(sizes)))

    def cost(chosen: list[int]) -> Floats:
        return np.where(sizes[chosen].sum() + sizes <= room, prices[chosen].sum() + prices, np.inf)

    fit, max_steps = forward_fit(problem, candidates, problem.kept), 2 * int(n / np.log(n))
    # The papers take every step, which is cheap only where the estimates are exact.
    steps = run_scan(fit, cost, max_steps, max_steps if fit.n_confirmed == 1 else _PATIENCE)
    return Scan.of(table, terms, steps, steps.best)


def scan_adaptively(
    problem: SelectionProblem, table: TermTable, principal: Latents, latent_only: bool = False
) -> Scan:
    """Our scan, which takes each cluster by its ``principal`` component."""
    terms, candidates = _candidates(problem, table, principal, table.shared, table.free)
    kinds, sizes, n = table.kinds[terms], candidates.sizes, problem.data.n
    prices = first_prices(problem, sizes, np.bincount(kinds)[kinds])
    cost = AdaptiveCost(problem, kinds, sizes, prices)

    def run(is_barred: Mask | bool, start: list[int]) -> Steps:
        def allowed_cost(chosen: list[int]) -> Floats:
            return np.where(is_barred, np.inf, cost.with_each(chosen))

        fit = forward_fit(problem, candidates, problem.kept)
        return run_scan(fit, allowed_cost, int(n / np.log(n)), _PATIENCE, start)

    is_member = (table.kinds[terms] == SINGLE) & np.isin(table.clusters[terms], table.shared)
    steps = run(is_member, start=[])
    if is_member.any() and not latent_only:
        # A greedy scan can be trapped by either kind of first step, so try both.
        runs = run(False, start=steps.best), run(False, start=[])
        steps = min(runs, key=lambda each: round(each.criteria.min(), DIGITS))
    kept = eliminate(forward_fit(problem, candidates, problem.kept), cost, steps.best)
    return Scan.of(table, terms, steps, kept)


def default_terms(problem: SelectionProblem, table: TermTable) -> Ints:
    """The terms that our scan chooses."""
    return scan_adaptively(problem, table, principal_of(problem, table.labels)).chosen(table)


class AdaptiveCost:
    """The cost of models under our rule. ``kinds``, ``sizes`` and ``prices`` go by candidate."""

    def __init__(self, problem: SelectionProblem, kinds: Ints, sizes: Ints, prices: Floats) -> None:
        self.n, self.kinds, self.sizes, self.prices = problem.data.n, kinds, sizes, prices
        self.room = self.n - 2 - len(problem.kept)

    def with_each(self, chosen: list[int]) -> Floats:
        """The cost of the ``chosen`` with each candidate added; infinite where it has no room."""
        counts = np.bincount(self.kinds[chosen], minlength=len(KINDS))
        paid = self.prices[chosen].sum() - 2 * sum(math.lgamma(count + 1) for count in counts)
        totals = paid + self.prices - 2 * np.log(counts + 1)[self.kinds]
        spare = self.room - self.sizes[chosen].sum() - self.sizes
        corrected = totals * self.n / np.maximum(spare, _LEAST_SPARE)
        return np.where(spare >= _LEAST_SPARE, corrected, np.inf)

    def of(self, chosen: list[int]) -> float:
        """The cost of a model."""
        if not chosen:
            return 0.0
        *earlier, last = chosen
        return float(self.with_each(earlier)[last])


def first_prices(problem: SelectionProblem, sizes: Ints, rivals: Ints) -> Floats:
    """The extended BIC's price of candidates that have so many vectors, and so many rivals."""
    prices = np.empty(len(sizes))
    for count in np.unique(rivals):
        distinct, inverse = np.unique(sizes[rivals == count], return_inverse=True)
        df = distinct * problem.sample.family.effects_per_column
        prices[rivals == count] = joint_price(bic_price(problem) + 2 * np.log(count), df)[inverse]
    return prices


def eliminate(fit: ForwardFit, cost: AdaptiveCost, chosen: list[int]) -> list[int]:
    """Drop terms that later ones made needless, one at a time, while the criterion falls."""
    while len(chosen) > 1:
        smaller = [chosen[:k] + chosen[k + 1 :] for k in range(len(chosen))]
        savings = cost.of(chosen) - np.array(list(map(cost.of, smaller)))
        changes = fit.partial_evidence(chosen) - savings
        if changes.min() >= 0:
            break
        chosen = smaller[changes.argmin()]
    return chosen


def _candidates(
    problem: SelectionProblem, table: TermTable, latents: Latents, clusters: Ints, columns: Ints
) -> tuple[Ints, Candidates]:
    """The terms and vectors of these ``clusters`` and ``columns``, and of all levels and units."""
    data = problem.data
    levels = unit_vectors(table.level_mixing.multiply(data.lengths).tocsr() @ data.columns)
    bases = [
        orthonormal(
            levels[table.clusters[table.levels] == cluster]
            if unit.names
            else data.columns[unit.columns]
        )
        for cluster, unit in table.units.items()
    ]
    singles = np.concatenate([table.whole_of[clusters], columns, table.levels])
    of_clusters = as_terms(problem, latents).axes_of(clusters)
    candidates = Candidates.stacked([of_clusters, data.only(columns).columns, levels], bases)
    return np.append(singles, table.wholes), candidates
