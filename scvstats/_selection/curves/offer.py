"""The candidates of one round of a search for curves, at their prices."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.curves import Curve
from scvstats._selection.curves.stock import Stock, Term
from scvstats._selection.forward_fit import Candidates, ForwardFit, forward_fit
from scvstats._selection.forward_scan import run_scan
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import AdaptiveCost, eliminate, first_prices
from scvstats._selection.terms import BEND, KINDS, PRODUCT

_RIVALS_PER_SOURCE = 3  # Its bends are so alike that they count as only so many chances.
_LEAST_RIVALS = 10  # Or a table of one or two columns would get its curves too cheaply.
_PATIENCE = 6  # Steps without a new best. Hinges often pay only in pairs.


@dataclass(frozen=True, eq=False)
class Offer:
    """Some ``terms``, as ``candidates`` with their ``cost``. ``chosen`` are the model's places."""

    problem: SelectionProblem
    terms: list[Term]
    candidates: Candidates
    cost: AdaptiveCost
    chosen: list[int]

    @classmethod
    def of(
        cls,
        problem: SelectionProblem,
        stock: Stock,
        model: list[Term],
        further: dict[Term, Floats],
        discount: float = 0.0,
    ) -> "Offer":
        """A model's terms and ``further`` ones, with their vectors. Curves get the ``discount``."""
        vectors = dict(zip(model, stock.vectors(model), strict=True)) | further
        terms = sorted(vectors, key=stock.is_whole)
        kinds = np.array([_kind(stock, term) for term in terms], dtype=int)
        singles = [vectors[term] for term in terms if not stock.is_whole(term)]
        bases = [vectors[term] for term in terms if stock.is_whole(term)]
        no_vectors = problem.kept[:0]  # A table can have nothing to offer.
        candidates = Candidates.stacked([np.vstack([no_vectors, *singles])], bases)

        prices = first_prices(problem, candidates.sizes, _rivals(stock, kinds)[kinds])
        prices[np.isin(kinds, [BEND, PRODUCT])] -= discount
        cost = AdaptiveCost(problem, kinds, candidates.sizes, prices)
        return cls(problem, terms, candidates, cost, list(map(terms.index, model)))

    def fit(self) -> ForwardFit:
        """The model, ready to take further candidates."""
        base = np.vstack([self.problem.kept, *map(self.candidates.of, self.chosen)])
        return forward_fit(self.problem, self.candidates, base)

    def forward(self, max_steps: int) -> list[Term]:
        """The terms that the forward scan adds to the model."""
        paid = self.cost.of(self.chosen)

        def further_cost(added: list[int]) -> Floats:
            costs = self.cost.with_each(self.chosen + added) - paid
            costs[self.chosen] = np.inf
            return costs

        return [
            self.terms[k] for k in run_scan(self.fit(), further_cost, max_steps, _PATIENCE).best
        ]

    def backward(self, model: list[Term]) -> list[Term]:
        """The terms of a model that the backward pass keeps."""
        fit = forward_fit(self.problem, self.candidates, self.problem.kept)
        return [
            self.terms[k] for k in eliminate(fit, self.cost, list(map(self.terms.index, model)))
        ]


def _kind(stock: Stock, term: Term) -> int:
    if isinstance(term, Curve):
        return PRODUCT if term.is_product else BEND
    return int(stock.sources.table.kinds[term])


def _rivals(stock: Stock, kinds: Ints) -> Ints:
    """The N of each kind. Sources that were screened out count too, since they had their chance."""
    sources, table = stock.sources, stock.sources.table
    rivals = np.bincount(table.kinds[np.append(sources.free, table.wholes)], minlength=len(KINDS))
    n_bendable = sources.n_numeric + (stock.index is not None)
    rivals[BEND] = max(_RIVALS_PER_SOURCE * n_bendable, _LEAST_RIVALS)
    rivals[PRODUCT] = max(int(np.sum(kinds == PRODUCT)), _LEAST_RIVALS)
    return rivals
