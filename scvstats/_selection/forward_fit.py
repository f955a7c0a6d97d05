"""A model that grows by one candidate at a time, by least squares or by any likelihood."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.newton import LikelihoodFit
from scvstats._numerics.gram_schmidt import GramSchmidt, independent, orthonormal
from scvstats._numerics.tolerances import EXACT_FIT, EXHAUSTED
from scvstats._selection.problem import SelectionProblem

_CONFIRMED = 3  # Where evidence is first only estimated, the best few are measured.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Unit vectors. Each of the first ``n_single`` is a candidate; then each of ``blocks`` is."""

    vectors: Floats
    n_single: int
    blocks: list[Ints] = field(default_factory=list)

    def of(self, term: int) -> Floats:
        """The orthonormal vectors of one candidate."""
        return self.vectors[[term] if term < self.n_single else self.blocks[term - self.n_single]]

    @cached_property
    def sizes(self) -> Ints:
        """How many vectors each candidate has."""
        return np.append(np.ones(self.n_single, int), list(map(len, self.blocks))).astype(int)

    def gains(self, inner: Floats, squares: Floats, overlaps: Floats) -> Floats:
        """The sum of squares that each would explain; NaN where nothing is left of it.

        Given for each vector are its dot product with each row of residuals, its square, and its
        dot product with each orthonormal direction of the model.
        """
        left = squares - np.einsum("kj,kj->j", overlaps, overlaps)
        usable = left > EXHAUSTED * squares
        gains = (np.sum(inner**2, axis=0) / np.where(usable, left, np.nan))[: self.n_single]
        joint = np.full(len(self.blocks), np.nan)  # A factor that is constant here has no vectors.
        for size in np.setdiff1d(self.sizes[self.n_single :], 0):
            numbers = np.flatnonzero(self.sizes[self.n_single :] == size)
            rows = np.array([self.blocks[number] for number in numbers])
            shared, pulls = np.moveaxis(overlaps[:, rows], 0, 2), np.moveaxis(inner[:, rows], 0, 2)
            gram = np.eye(size) * squares[rows].mean(axis=1)[:, None, None] * (
                1 + 1e-9
            ) - shared @ shared.swapaxes(1, 2)
            explained = np.sum(pulls * np.linalg.solve(gram, pulls), axis=(1, 2))
            joint[numbers] = np.where(usable[rows].any(axis=1), np.abs(explained), np.nan)
        return np.append(gains, joint)


class Growth(ABC):
    """Evidence is a drop in deviance, in the terms of ``SelectionProblem.evidence``."""

    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        self.problem, self.candidates, self.base, self.size = problem, candidates, base, len(base)
        self.n_confirmed = _CONFIRMED

    def estimates(self) -> Floats:
        """Roughly the evidence for adding each candidate; NaN where it adds nothing."""
        drops, resid = self._drops()
        subjects = self.problem.sample.subjects
        if not subjects.repeat:
            return drops
        inflation = subjects.inflation(self._alike, self.problem.alike(resid))
        return self.problem.discounted(drops, inflation, self.size + 1)

    @cached_property
    def _alike(self) -> Floats:
        each, blocks = (
            self.problem.sample.subjects.correlations(self.candidates.vectors),
            self.candidates.blocks,
        )
        return np.append(each[: self.candidates.n_single], [each[rows].mean() for rows in blocks])

    @abstractmethod
    def _drops(self) -> tuple[Floats, Floats]:
        """Each candidate's drop in deviance, and the present residuals."""

    @abstractmethod
    def evidence(self, vectors: Floats) -> float:
        """For adding these vectors."""

    @abstractmethod
    def add(self, vectors: Floats) -> None:
        """Take these vectors into the model."""

    @abstractmethod
    def _loss(self, vectors: Floats, owners: Ints, count: int) -> Floats:
        """The evidence for each owner's vectors, given all the others, which are independent."""

    def losses(self, terms: list[int]) -> Floats:
        """The evidence for each of some candidates, given the base and the others."""
        parts = [self.base, *map(self.candidates.of, terms)]
        owners, vectors = (
            np.repeat(np.arange(-1, len(terms)), list(map(len, parts))),
            np.vstack(parts),
        )
        # A factor makes its own levels needless, and not the other way round.
        order = np.argsort(
            np.where(owners < 0, -np.inf, -np.bincount(owners + 1)[owners + 1]), kind="stable"
        )
        order = order[independent(vectors[order])]
        return self._loss(vectors[order], owners[order], len(terms))


class _LeastSquares(Growth):
    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        super().__init__(problem, candidates, base)
        self._state = GramSchmidt(candidates.vectors, problem.data.response)
        for vector in base:
            self._state.absorb(vector)
        self.n_confirmed = _CONFIRMED if problem.sample.subjects.repeat else 1

    def _drops(self) -> tuple[Floats, Floats]:
        state = self._state
        gains = np.where(state.left > EXHAUSTED, state.gains(), np.nan)
        if self.candidates.blocks:
            overlaps = np.reshape(state.overlaps, (-1, len(gains)))
            gains = self.candidates.gains(
                state.inner[None], state.left + np.sum(overlaps**2, axis=0), overlaps
            )
        ratios = max(state.rss, EXACT_FIT) / np.maximum(state.rss - gains, EXACT_FIT)
        return self.problem.data.n * np.log(ratios), state.residual[None]

    def evidence(self, vectors: Floats) -> float:
        directions, resid = orthonormal(self._state.orthogonalise(vectors)), self._state.residual
        effects, k = directions @ resid, self.size + len(directions)
        return self.problem.linear_evidence(directions, effects, resid - effects @ directions, k)

    def add(self, vectors: Floats) -> None:
        for vector in vectors:
            self._state.absorb(vector)
        self.size = len(self._state.overlaps)

    def _loss(self, vectors: Floats, owners: Ints, count: int) -> Floats:
        response, (q, r) = self.problem.data.response, np.linalg.qr(vectors.T)
        duals, explained = np.linalg.inv(r), response @ q
        resid, losses = response - q @ explained, np.zeros(count)
        for term in np.unique(owners[owners >= 0]):
            own = duals[owners == term]
            directions = orthonormal(own / np.linalg.norm(own, axis=1, keepdims=True))
            losses[term] = self.problem.linear_evidence(
                directions @ q.T, directions @ explained, resid, len(vectors)
            )
        return losses


class _Likelihood(Growth):
    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        super().__init__(problem, candidates, base)
        self._fit = problem.sample.fit(problem.sample.per_sd(base))

    def _working(self, fit: LikelihoodFit, terms: Floats) -> tuple[Floats, Floats, Floats]:
        """Pearson residuals, the roots of the working weights, and a basis of terms under those."""
        sample = self.problem.sample
        resid, roots = sample.family.working(sample.likelihood, fit.eta)
        weighted = np.vstack([np.ones((int(sample.intercept), len(roots))), terms]) * roots
        return resid, roots, np.linalg.qr(weighted.T)[0].T

    def _drops(self) -> tuple[Floats, Floats]:
        sample, vectors = self.problem.sample, self.candidates.vectors
        resid, roots, basis = self._working(self._fit, self._fit.terms)
        factors, resid = sample.per_sd(roots), resid - resid @ basis.T @ basis
        products = (np.vstack([resid, basis]) * factors) @ vectors.T
        squares = np.einsum("ji,ji,i->j", vectors, vectors, factors**2)
        gains = self.candidates.gains(products[: len(resid)], squares, products[len(resid) :])
        if sample.family.has_dispersion:
            gains /= max(np.sum(resid**2) / self.problem.data.n, 1)
        return gains, resid

    def _with(self, vectors: Floats) -> LikelihoodFit:
        terms = np.vstack([self._fit.terms, self.problem.sample.per_sd(vectors)])
        return self.problem.sample.fit(terms, start=self._fit.coefficients, tol=1e-4)

    def _compare(self, small: LikelihoodFit, large: LikelihoodFit, added: Floats) -> float:
        drop, sample = max(small.deviance - large.deviance, 0), self.problem.sample
        if not (sample.subjects.repeat or sample.family.has_dispersion):
            return drop
        resid, _, basis = self._working(large, np.vstack([small.terms, added]))
        return self.problem.evidence(drop, basis[-len(added) :], resid, len(large.terms))

    def evidence(self, vectors: Floats) -> float:
        larger = self._with(vectors)
        return self._compare(self._fit, larger, larger.terms[self.size :])

    def add(self, vectors: Floats) -> None:
        self._fit = self._with(vectors)
        self.size = len(self._fit.terms)

    def _loss(self, vectors: Floats, owners: Ints, count: int) -> Floats:
        sample, losses = self.problem.sample, np.zeros(count)
        full = sample.fit(sample.per_sd(vectors))
        for term in np.unique(owners[owners >= 0]):
            others = owners != term
            start = full.coefficients[np.append(True, others)]
            less = sample.fit(full.terms[others], start=start, tol=1e-4)
            losses[term] = self._compare(less, full, full.terms[~others])
        return losses


def grow(problem: SelectionProblem, candidates: Candidates, base: Floats) -> Growth:
    """The model of some ``base`` vectors, ready to take candidates."""
    return (_LeastSquares if problem.sample.family.is_least_squares else _Likelihood)(
        problem, candidates, base
    )
