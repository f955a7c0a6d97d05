"""A model that grows by one candidate at a time, by least squares or by any likelihood.

With e the residual and z what the model leaves of a candidate, least squares would lower the RSS by

    (z'e)² / z'z,

so one pass over the candidates gives every drop exactly. For a likelihood the same formula, under
the working weights, is Rao's score statistic. That only ranks the candidates, and the best few are
then fitted.

A robust problem divides a candidate's evidence by the ``unevenness`` of the errors without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.dispersion import pearson_dispersion
from scvstats._families.newton import LikelihoodFit
from scvstats._numerics.gram_schmidt import (
    GramSchmidt,
    independent,
    inverse_triangle,
    orthonormal,
    unit_vectors,
)
from scvstats._numerics.qr import basis_in_order
from scvstats._numerics.stacked import Stacked
from scvstats._numerics.tolerances import EXHAUSTED, FULL_LEVERAGE
from scvstats._selection.criterion import (
    counts_in_full,
    discounted,
    evidence,
    residual_correlation,
    unevenness,
)
from scvstats._selection.problem import SelectionProblem

_CONFIRMED = 3  # Where evidence is first only estimated, the best few are measured.
_MOST_IF_ROBUST = 30  # One wild row can flatter so many candidates, and hide a sound one.
_TRIAL_TOL = 1e-4  # A fit that is only compared with another needs few digits.
_RIDGE = 1e-9  # The model may already span part of a block.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Unit vectors. Each of the first ``n_single`` is a candidate; then each of ``blocks`` is.

    A block lists the vectors of a factor or spline, which are orthonormal.
    """

    vectors: Stacked
    n_single: int
    blocks: list[Ints]

    @classmethod
    def stacked(cls, singles: Sequence[Floats], bases: Sequence[Floats] = ()) -> "Candidates":
        """A candidate for each row of a few ``singles``, and then one for each of the ``bases``."""
        n_single = sum(map(len, singles))
        edges = n_single + np.cumsum([0, *map(len, bases)])
        vectors = Stacked(*singles, np.vstack(bases)) if bases else Stacked(*singles)
        return cls(vectors, n_single, list(map(np.arange, edges[:-1], edges[1:])))

    def of(self, candidate: int) -> Floats:
        """The vectors of one candidate."""
        if candidate < self.n_single:
            return self.vectors.rows(np.array([candidate]))
        return self.vectors.rows(self.blocks[candidate - self.n_single])

    @cached_property
    def sizes(self) -> Ints:
        """How many vectors each candidate has."""
        return np.append(np.ones(self.n_single, int), list(map(len, self.blocks))).astype(int)

    def means(self, values: Floats) -> Floats:
        """Each candidate's mean of some values that go by vector."""
        return np.append(values[: self.n_single], [values[rows].mean() for rows in self.blocks])

    def gains(self, inner: Floats, squares: Floats, overlaps: Floats) -> Floats:
        """The sum of squares that each would explain; NaN where nothing is left of it.

        Each vector has its dot products with the rows of residuals in ``inner``, its own square in
        ``squares``, and its dot products with the model's orthonormal directions in ``overlaps``.
        """
        left = squares - np.einsum("kj,kj->j", overlaps, overlaps)
        is_usable = left > EXHAUSTED * squares
        singles = np.sum(inner**2, axis=0) / np.where(is_usable, left, np.nan)

        sizes = self.sizes[self.n_single :]
        joint = np.full(len(self.blocks), np.nan)  # A factor that is constant here has no vectors.
        for size in np.setdiff1d(sizes, 0):  # Blocks of one size are solved together.
            numbers = np.flatnonzero(sizes == size)
            rows = np.array([self.blocks[number] for number in numbers])
            is_open = is_usable[rows].any(axis=1)
            numbers, rows = numbers[is_open], rows[is_open]
            spanned, pulls = np.moveaxis(overlaps[:, rows], 0, 2), np.moveaxis(inner[:, rows], 0, 2)
            own = squares[rows].mean(axis=1)[:, None, None] * (1 + _RIDGE)
            joint[numbers] = np.abs(np.sum(pulls * _solved(own, spanned, pulls), axis=(1, 2)))
        return np.append(singles[: self.n_single], joint)


def _solved(own: Floats, spanned: Floats, pulls: Floats) -> Floats:
    """(own I - S S')⁻¹ times the pulls, by Woodbury's identity where that is the smaller system."""
    size, k = spanned.shape[1:]
    flipped = spanned.swapaxes(1, 2)
    if size <= k:
        return np.linalg.solve(own * np.eye(size) - spanned @ flipped, pulls)
    through = np.linalg.solve(own * np.eye(k) - flipped @ spanned, flipped @ pulls)
    return np.asarray((pulls + spanned @ through) / own)


class ForwardFit(ABC):
    """A model of ``size`` vectors, which begins with those of the ``base``."""

    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        self.problem, self.candidates, self.base, self.size = problem, candidates, base, len(base)

    @property
    def n_confirmed(self) -> int:
        """How many of the best ``estimates`` need their ``evidence`` measured; 1 if exact."""
        return _CONFIRMED

    @property
    def most_confirmed(self) -> int:
        """How many are measured at most, if those before fall short of their estimates."""
        return _MOST_IF_ROBUST if self.problem.is_robust else self.n_confirmed

    def estimates(self) -> Floats:
        """Roughly the evidence for adding each candidate; NaN where it adds nothing."""
        drops, resid = self._drops()
        subjects = self.problem.sample.subjects
        if not subjects.repeat:
            return drops
        of_resid = residual_correlation(self.problem, resid)
        design_effects = subjects.design_effect(self._correlations, of_resid)
        return discounted(self.problem, drops, design_effects, self.size + 1)

    @abstractmethod
    def evidence(self, vectors: Floats) -> float:
        """The evidence for adding these vectors."""

    @abstractmethod
    def add(self, vectors: Floats) -> None:
        """Take these vectors into the model."""

    def partial_evidence(self, chosen: list[int]) -> Floats:
        """The evidence for each of some candidates, given the base and all the others."""
        parts = [self.base, *map(self.candidates.of, chosen)]
        vectors, sizes = np.vstack(parts), np.array(list(map(len, parts)))
        owners = np.arange(-1, len(chosen)).repeat(sizes)
        # The base comes first, and then the largest, so that a factor makes its own levels
        # needless and not the other way round.
        order = np.argsort(np.where(owners < 0, -np.inf, -sizes.repeat(sizes)), kind="stable")
        order = order[independent(vectors[order])]
        found = np.zeros(len(chosen))
        for owner, value in self._leave_each_out(vectors[order], owners[order]):
            found[owner] = value
        return found

    @cached_property
    def _correlations(self) -> Floats:
        """Each candidate's correlation between two rows of one subject."""
        subjects = self.problem.sample.subjects
        return self.candidates.means(self.candidates.vectors.each(subjects.correlations))

    @abstractmethod
    def _drops(self) -> tuple[Floats, Floats]:
        """Each candidate's drop in deviance, and the present residuals."""

    @abstractmethod
    def _leave_each_out(self, vectors: Floats, owners: Ints) -> Iterator[tuple[int, float]]:
        """Each owner from 0 up, with the evidence for its vectors. All are independent."""


class _LeastSquares(ForwardFit):
    """The deviance is n ln RSS, and Gram-Schmidt keeps every candidate's gain up to date."""

    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        super().__init__(problem, candidates, base)
        self._state = GramSchmidt(candidates.vectors, problem.data.response)
        self._state.absorb(base)

    @property
    def n_confirmed(self) -> int:
        return _CONFIRMED if self.problem.sample.subjects.repeat else 1

    def evidence(self, vectors: Floats) -> float:
        directions, resid = orthonormal(self._state.orthogonalise(vectors)), self._state.residual
        effects, k = directions @ resid, self.size + len(directions)
        found = self._evidence_of(directions, effects, resid - effects @ directions, k)
        if not self.problem.is_robust or len(directions) == 0:
            return found
        errors = resid / (1 - 1 / len(resid) - self._state.leverages).clip(FULL_LEVERAGE)
        return found / unevenness(directions, errors)

    def add(self, vectors: Floats) -> None:
        self._state.absorb(vectors)
        self.size = len(self._state.overlaps)

    def _drops(self) -> tuple[Floats, Floats]:
        state, least = self._state, self.problem.least_rss
        if self.candidates.blocks:
            overlaps = np.reshape(state.overlaps, (-1, len(state.left)))
            squares = state.left + np.sum(overlaps**2, axis=0)
            gains = self.candidates.gains(state.inner[None], squares, overlaps)
        else:
            gains = np.where(state.left > EXHAUSTED, state.gains(), np.nan)
        ratios = max(state.rss, least) / np.maximum(state.rss - gains, least)
        return self.problem.data.n * np.log(ratios), state.residual[None]

    def _leave_each_out(self, vectors: Floats, owners: Ints) -> Iterator[tuple[int, float]]:
        response, inverse = self.problem.data.response, inverse_triangle(vectors)
        q = vectors.T @ inverse
        explained = response @ q
        resid = response - q @ explained
        for owner in np.unique(owners[owners >= 0]):
            own = orthonormal(unit_vectors(inverse[owners == owner]))
            yield owner, self._evidence_of(own @ q.T, own @ explained, resid, len(vectors))

    def _evidence_of(self, directions: Floats, effects: Floats, resid: Floats, k: int) -> float:
        """The evidence for directions that have these ``effects``, and leave ``resid``."""
        rss = max(float(resid @ resid), self.problem.least_rss)
        rss_without = max(float(resid @ resid + effects @ effects), self.problem.least_rss)
        drop = self.problem.data.n * np.log(rss_without / rss)
        return evidence(self.problem, float(drop), directions, resid[None], k)


class _Likelihood(ForwardFit):
    """Each fit starts from the last, so Newton's method needs only a step or two."""

    def __init__(self, problem: SelectionProblem, candidates: Candidates, base: Floats) -> None:
        super().__init__(problem, candidates, base)
        self._sample = problem.sample
        self._fit = self._sample.fit(self._sample.per_sd(base))

    def evidence(self, vectors: Floats) -> float:
        larger = self._fit_with(vectors)
        found = self._evidence_between(self._fit, larger, larger.terms[self.size :])
        if not self.problem.is_robust:
            return found
        working = self._sample.family.working(self._sample.likelihood, self._fit.eta)
        directions = self._weighted_basis(larger.terms, working.roots)[-len(vectors) :]
        (resid,), family = working.resid, self._sample.family
        dispersion = family.overdispersion(pearson_dispersion(resid @ resid, self.problem.data.n))
        score = float(np.sum((directions @ resid) ** 2)) / dispersion
        # Where a few rows are nearly separated, the drop runs ahead of Rao's statistic.
        return min(found, score) / unevenness(directions, resid)

    def add(self, vectors: Floats) -> None:
        self._fit = self._fit_with(vectors)
        self.size = len(self._fit.terms)

    def _drops(self) -> tuple[Floats, Floats]:
        sample, vectors = self._sample, self._visible
        working = sample.family.working(sample.likelihood, self._fit.eta)
        basis = self._weighted_basis(self._fit.terms, working.roots)
        resid = working.resid - working.resid @ basis.T @ basis
        # The few rows take the weights, so that the many candidates need not be copied.
        roots = sample.per_sd(working.roots)
        products = vectors.products(np.vstack([resid, basis]) * roots)
        inner, overlaps = np.split(products, [len(resid)])
        squares = vectors.each(lambda part: np.einsum("ji,ji,i->j", part, part, roots**2))
        dispersion = pearson_dispersion(np.sum(resid**2), self.problem.data.n)
        gains = self.candidates.gains(inner, squares, overlaps)
        return gains / sample.family.overdispersion(dispersion), resid

    def _leave_each_out(self, vectors: Floats, owners: Ints) -> Iterator[tuple[int, float]]:
        full = self._sample.fit(self._sample.per_sd(vectors))
        for owner in np.unique(owners[owners >= 0]):
            others = owners != owner
            start = np.vstack([full.level, full.slopes[others]])
            smaller = self._sample.fit(full.terms[others], start=start, tol=_TRIAL_TOL)
            yield owner, self._evidence_between(smaller, full, full.terms[~others])

    @cached_property
    def _visible(self) -> Stacked:
        """The candidates' vectors, less what differs between strata."""
        return Stacked(*map(self._sample.vectors_within_strata, self.candidates.vectors.parts))

    def _fit_with(self, vectors: Floats) -> LikelihoodFit:
        terms, last = np.vstack([self._fit.terms, self._sample.per_sd(vectors)]), self._fit
        return self._sample.fit(
            terms, start=last.coefficients, tol=_TRIAL_TOL, curvature=last.curvature
        )

    def _evidence_between(self, small: LikelihoodFit, large: LikelihoodFit, added: Floats) -> float:
        """The evidence for the ``added`` terms, by which the two fits differ."""
        drop, sample = max(small.deviance - large.deviance, 0), self._sample
        if counts_in_full(sample):
            return drop
        working = sample.family.working(sample.likelihood, large.eta)
        basis = self._weighted_basis(np.vstack([small.terms, added]), working.roots)
        return evidence(self.problem, drop, basis[-len(added) :], working.resid, len(large.terms))

    def _weighted_basis(self, terms: Floats, roots: Floats) -> Floats:
        """An orthonormal basis of any intercept and then the terms, under the working weights."""
        constant = np.ones((int(self._sample.intercept), len(roots)))
        terms = self._sample.within_strata(terms)
        return basis_in_order(np.vstack([constant, terms]) * roots)


def forward_fit(problem: SelectionProblem, candidates: Candidates, base: Floats) -> ForwardFit:
    """The model of some ``base`` vectors, ready to take candidates."""
    kind = _LeastSquares if problem.sample.family.is_least_squares else _Likelihood
    return kind(problem, candidates, base)
