"""The scan again, with bends and products among its candidates. The rule is ours.

It starts from the terms of the straight scan, and must first pass a gate: one product, or one bend
beyond its source's straight line, has to pay the price of the luckiest of its kind. That keeps a
straight truth straight. Once the gate is open, curves are known to exist, and cost less.

What is on offer depends on the model, so the search goes in rounds. In each, the forward scan runs
until it stops improving, and the backward pass drops what has become needless.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.curves import INDEX, Curve, Curves, Ramp, Source
from scvstats._numerics.gram_schmidt import independent
from scvstats._sample.sample import Sample
from scvstats._selection.criterion import bic_price
from scvstats._selection.curves.offer import Offer
from scvstats._selection.curves.sources import Sources
from scvstats._selection.curves.stock import Stock, Term
from scvstats._selection.problem import SelectionProblem

_MOST_SOURCES = 60  # Of more, only the most promising and the model's own come before the gate.
_NEW_SOURCES = 8  # In each round. Offering all took twice as long, and predicted no better.
_FEW_SOURCES = 20  # Among so few, any two may form a product, in the model or not.
_MOST_JOINED = 25  # Of the model's sources may form products, the earliest first.
_MOST_HINGED = 12  # Of those also do so by their quartiles' hinges, in an average.
_NEAR_COPIES = 0.9  # The correlation from which a product is only a square in disguise.
_DISCOUNT = 0.5  # Of ln n, past the gate. A larger one overfits small tables.
_MOST_ROUNDS = 6  # Three are usual.


class CurveSearch:
    """The search on the rows of a ``sample``. The ``index`` is one more source that may bend."""

    def __init__(self, sample: Sample, sources: Sources, index: Source | None) -> None:
        kept = sample.x.T[sample.kept].T
        bare = replace(sample, x=kept, kept=np.arange(len(sample.kept)), units=[])
        self._at_gate, self.sources = SelectionProblem.robust(bare), sources
        # Past the gate, a likelihood whose variances are fixed is taken at its word.
        has_free_variance = sample.family.is_least_squares or sample.family.has_dispersion
        self.problem = replace(self._at_gate, is_robust=has_free_variance)
        self.stock = Stock(self.problem, sources, index)
        self._index = [] if index is None else [INDEX]

    def opening(self, model: list[Term], is_thorough: bool = True) -> Curve | None:
        """A curve that pays its full price beside these straight terms, and so opens the gate.

        The few likeliest sources usually settle it. Only a thorough look goes on to the others.
        """
        found = self._opening_among(model, _NEW_SOURCES)
        if found is None and is_thorough and len(self.sources.free) > _NEW_SOURCES:
            return self._opening_among(model, _MOST_SOURCES)
        return found

    def run(self, start: list[Term], opening: Curve) -> list[Term]:
        """The terms that the rounds end with, if they start from these straight ones."""
        model = self._rounds(start, opening, _MOST_ROUNDS)
        named = [term for term in model if not (isinstance(term, Curve) and term.is_link)]
        if len(named) == len(model):
            return model
        # Bends of the index can mimic the curves of named variables, and so keep those out. They
        # get a round to themselves, and the backward pass then judges between the two.
        rival = self._rounds(list(dict.fromkeys(start + named)), opening, 1, with_link=False)
        both = list(dict.fromkeys(model + rival))
        return self._offer_for_round(both, opening).backward(both)

    def spares(self, model: list[Term], count: int) -> Curves:
        """At most so many further curves, for an average to weigh beside a model's own."""
        is_screened = len(self.sources.free) > _MOST_SOURCES
        keys = self._bendable(model, [] if is_screened else self.sources.free.tolist())
        bends = self.stock.bends(keys, both_ways=False)
        joined = self._joinable(model)
        factors = [self.stock.ramps(key).line for key in joined + self._index]
        factors += [first for first, _ in self._knots_of(model) if first.source != INDEX]
        factors += [each for key in joined[:_MOST_HINGED] for each in self.stock.ramps(key).coarse]
        chosen = set(model)
        spares = [each for each in bends + self.stock.products(factors) if each not in chosen]
        if len(spares) > count:
            offer = self._offer(model, spares)
            gains = dict(zip(offer.terms, np.nan_to_num(offer.fit().estimates()), strict=True))
            spares = sorted(spares, key=lambda each: -gains[each])[:count]
        return Curves.of(spares, self.stock.known)

    def _rounds(
        self, model: list[Term], opening: Curve, count: int, with_link: bool = True
    ) -> list[Term]:
        """The model after at most so many rounds of forward scan and backward pass."""
        n = self.problem.data.n
        for _ in range(count):
            offer, earlier = self._offer_for_round(model, opening, with_link), model
            if added := offer.forward(max_steps=int(n / np.log(n))):
                model = offer.backward(model + added)
            if set(model) == set(earlier):
                break
        return model

    def _opening_among(self, model: list[Term], count: int) -> Curve | None:
        """The curve that opens the gate, if so many promising sources and the model's have one."""
        keys = self._bendable(model, self._promising(model, count))
        bends = self.stock.bends(keys, both_ways=False)
        products = self._products(model)
        vectors = [*self.stock.curvatures(bends), *self.stock.vectors(products)]
        further: dict[Term, Floats] = dict(zip(bends + products, vectors, strict=True))
        added = Offer.of(self._at_gate, self.stock, model, further).forward(max_steps=1)
        return next((term for term in added if isinstance(term, Curve)), None)

    def _offer_for_round(self, model: list[Term], opening: Curve, with_link: bool = True) -> Offer:
        """The straight terms and curves that a round may add to a model."""
        keys = [*self._promising(model, _NEW_SOURCES), *self._sources_in([*model, opening])]
        straight = np.intersect1d(keys, self.sources.free).tolist()
        keys = self._bendable(model, straight)
        bends = self.stock.bends((k for k in keys if with_link or k != INDEX), both_ways=True)
        wholes = self.sources.table.wholes.tolist()
        terms = [*straight, *wholes, *bends, *self._products(model)]
        return self._offer(model, terms, _DISCOUNT * bic_price(self.problem))

    def _offer(self, model: list[Term], terms: Sequence[Term], discount: float = 0.0) -> Offer:
        further = dict(zip(terms, self.stock.vectors(terms), strict=True))
        return Offer.of(self.problem, self.stock, model, further, discount)

    def _sources_in(self, model: list[Term]) -> list[int]:
        """The model's sources, but for the index."""
        keys = self.sources.kept.tolist()
        for term in model:
            keys += term.sources if isinstance(term, Curve) else self.sources.of_term(term)
        return [key for key in dict.fromkeys(keys) if key != INDEX]

    def _promising(self, model: list[Term], count: int) -> list[int]:
        """So many free sources, which look likeliest to improve a model."""
        if len(self.sources.free) <= count:
            return list(self.sources.free.tolist())
        vectors = np.vstack([self.problem.kept, *self.stock.vectors(model)])
        (resid,) = self.problem.fitter.residuals(vectors[independent(vectors)])
        return list(self.sources.most_promising(resid, count).tolist())

    def _bendable(self, model: list[Term], others: list[int]) -> list[int]:
        """The sources that may bend: the model's and some others but for levels, and the index."""
        keys = dict.fromkeys([*self._sources_in(model), *others])
        return [key for key in keys if key not in self.sources.table.levels] + self._index

    def _joinable(self, model: list[Term]) -> list[int]:
        """The sources that may enter products: the model's, and in a narrow table the rest too."""
        free = self.sources.free
        numbers = free[~np.isin(free, self.sources.table.levels)]
        others = numbers.tolist() if len(numbers) <= _FEW_SOURCES else []
        return list(dict.fromkeys([*self._sources_in(model), *others]))[:_MOST_JOINED]

    def _knots_of(self, model: list[Term]) -> list[tuple[Ramp, Ramp]]:
        """The two hinges at each of the model's knots."""
        ramps = [ramp for term in model if isinstance(term, Curve) for ramp in term.ramps]
        return [self.stock.ramps(each.source).hinges[each.zero] for each in ramps if each.is_hinge]

    def _products(self, model: list[Term]) -> list[Curve]:
        """The products that a reader could make sense of: none with the index or of near-copies."""
        lines = [self.stock.ramps(key).line for key in self._joinable(model)]
        hinges = [each for pair in self._knots_of(model) for each in pair if each.source != INDEX]
        for term in model:  # A square has no knot, but its source may well matter on one side only.
            if isinstance(term, Curve) and term.is_square and not term.is_link:
                hinges += self.stock.ramps(term.sources[0]).middle
        alike = self.stock.alike(list({each.source for each in lines + hinges}), _NEAR_COPIES)
        return [each for each in self.stock.products(lines + hinges) if each.sources not in alike]
