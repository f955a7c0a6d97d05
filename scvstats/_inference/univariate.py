"""Each column by itself, beside only the kept terms: the table that a referee asks for first.

These are the plain fits and Wald tests of any textbook, one for each column, or for each factor or
product with the columns that it needs. Subjects, and weights that are not counts, make the model's
errors untrue, so there they are multiplied by what the sandwich adds at the kept terms' fit.
Otherwise a test that may rest on one far row is held to the chance of that ``coincidence``.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.newton import FLAT_PRIOR, LikelihoodFit
from scvstats._families.traits import Counted
from scvstats._inference.classes import two_classes
from scvstats._inference.coincidence import coincidences
from scvstats._inference.effects import Effects
from scvstats._inference.sandwich import Base, Sandwich
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.gram_schmidt import beyond, independent, orthonormal, unit_vectors
from scvstats._numerics.tolerances import EXACT_FIT, EXHAUSTED, TINY
from scvstats._sample.sample import Sample

_UNBOUNDED = 30.0  # An error per SD that only the flat prior keeps finite.
_MOST_REFITTED = 30  # Columns of a factor. Each level that separates needs a fit without it.
_IDENTIFIED = 1e-6  # A column's share of the directions that the rows do not tell apart.


@dataclass(frozen=True, eq=False)
class Univariate:
    """Arrays with a row for each comparison of classes, and NaN for kept and reference columns."""

    estimates: Floats
    errors: Floats
    pvalues: Floats


class _Linear(NamedTuple):
    """By set and column: the ``effects`` of one linear step, and their errors over the model's.

    No p-value may be below its one of ``least_pvalues``.
    """

    effects: Effects
    inflation: Floats
    least_pvalues: Floats


def each_by_itself(
    sample: Sample, means: Floats, spreads: Floats, lower: dict[int, Ints]
) -> Univariate:
    """The effect and test of each column that is not kept, given its mean and SD.

    ``lower`` has, for each column of a product, the columns of its lower terms.
    """
    found = np.full((3, sample.family.effects_per_column, len(means)), np.nan)
    means, spreads = means * sample.intercept, np.where(spreads > 0, spreads, 1)

    def standardised(columns: Ints) -> Floats:
        values = sample.x.T[columns]
        values -= means[columns, None]
        values /= spreads[columns, None]
        return values

    fits = _Fits(sample, standardised(sample.kept))
    for sets, n_own in _sets(sample, lower, standardised):
        for part in blocks(len(sets), sets.shape[1] * len(sample.y), IN_CACHE):
            found[:, :, sets[part, :n_own]] = fits.of(standardised(sets[part]))[..., :n_own]
    estimates, errors, pvalues = found
    return Univariate(estimates / spreads, errors / spreads, pvalues)


def _sets(
    sample: Sample, lower: dict[int, Ints], standardised: Callable[[Ints], Floats]
) -> Iterator[tuple[Ints, int]]:
    """Sets of one size, each in a row, and how many of their first columns are reported."""
    free = sample.free_columns
    is_product = np.isin(free, list(lower))
    yield free[~is_product, None], 1
    together = [(column, column) for column in free[is_product, None]]
    for own, span in together + [(unit.columns, unit.span) for unit in sample.units]:
        beneath = np.setdiff1d(np.union1d(span, lower.get(own[0], span)), own)
        # Of a factor with a column for every level, the first is the reference.
        order = np.append(beneath[::-1], own[::-1])
        needed = np.setdiff1d(order[independent(unit_vectors(standardised(order)))], sample.kept)
        if len(own := np.intersect1d(own, needed)):
            yield np.append(own, np.setdiff1d(needed, own))[None], len(own)


class _Fits:
    """The model of the ``kept`` terms, to which each set of variables is added in turn."""

    def __init__(self, sample: Sample, kept: Floats) -> None:
        self.sample, self.kept = sample, kept
        family = sample.family
        self.null = None if family.is_least_squares else sample.fit(kept, FLAT_PRIOR)
        eta = sample.shift[None] if self.null is None else self.null.eta
        if family.n_predictors == 1:
            self.steps = [_LinearStep(sample, kept, eta[0], slice(None))]
            return
        self.steps = []
        for other in range(1, family.n_predictors):
            rows, two = two_classes(sample, (0, other), columns=False)
            self.steps.append(_LinearStep(two, kept[:, rows], (eta[other] - eta[0])[rows], rows))

    def of(self, sets: Floats) -> Floats:
        """The estimates, errors and p-values, each by comparison, set and variable."""
        steps = [step.of(sets) for step in self.steps]
        effects = Effects.joined(np.stack, [each.effects for each in steps])
        if self.null is None:
            values, errors, pvalues = effects.values, effects.errors, effects.wald_pvalues()
        else:
            inflation = np.array([each.inflation for each in steps])
            values, errors, pvalues = self._refitted(self.null, sets, effects, inflation)
        return np.array(
            [values, errors, np.maximum(pvalues, [each.least_pvalues for each in steps])]
        )

    def _refitted(
        self, null: LikelihoodFit, sets: Floats, effects: Effects, inflation: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The same at each set's own maximum of the likelihood."""
        from scvstats._families.newton_kernels import fit_each

        sample, family, (count, size, n) = self.sample, self.sample.family, sets.shape
        shared = np.vstack([np.ones((int(sample.has_level), n)), self.kept])
        start = np.zeros((count, len(shared) + size, family.n_predictors))
        start[:, : len(shared)] = null.coefficients[int(not sample.has_level) :]
        offset = np.tile(sample.shift, (family.n_predictors, 1))
        fits = fit_each(sample.likelihood.rows, shared, sets, offset, FLAT_PRIOR**-2, start)
        slopes, variances, losses, chi_squares = fits
        spare = max(sample.row_weights.sum() - len(shared) - size, 1)
        if not self.steps[0].is_robust:
            dispersions = [family.overdispersion(each / spare) for each in chi_squares]
            inflation = inflation * np.sqrt(dispersions)[:, None]

        values = np.where(np.isnan(effects.values), np.nan, slopes)
        errors = np.sqrt(variances) * inflation
        pvalues = replace(effects, values=values, errors=errors).wald_pvalues()
        # Where a column separates the outcomes Wald's test has no power. The likelihood ratio is
        # then about the chance of so lopsided a split.
        is_unbounded = (variances > _UNBOUNDED**2) & ~np.isnan(values)
        for number, column in np.argwhere(is_unbounded.any(axis=0) & (size <= _MOST_REFITTED)):
            others = np.vstack([self.kept, np.delete(sets[number], column, axis=0)])
            without = null if size == 1 else sample.fit(others, FLAT_PRIOR)
            drop = max(without.deviance + sample.likelihood.saturated - losses[number], 0)
            own = is_unbounded[:, number, column], number, column
            pvalues[own] = np.exp(-drop / inflation[own] ** 2 / 2)
        values[is_unbounded] *= np.inf
        errors[is_unbounded] = np.inf
        return values, errors, pvalues


class _LinearStep:
    """Least squares in the problem that is linear at the kept terms' fit, on some ``rows``."""

    def __init__(self, sample: Sample, kept: Floats, eta: Floats, rows: Ints | slice) -> None:
        self.sample, self.rows, self.linear = sample, rows, sample.linearised(eta)
        constant = self.linear.constant[None][: int(sample.has_level)]
        embedded = unit_vectors(self.linear.embed(kept, sample.intercept))
        self.basis = orthonormal(np.vstack([constant, embedded]))
        self.resid = beyond(self.basis, self.linear.resid)
        is_weighted = sample.weights is not None and not isinstance(sample.family, Counted)
        self.is_robust = sample.subjects.repeat or is_weighted
        is_linear = sample.family.is_least_squares
        self.score = self.resid if is_linear else sample.likelihood.at(eta[None]).score[0]

    def of(self, sets: Floats) -> _Linear:
        """The slopes of ``sets``, which is (set, variable, row), each set fitted by itself.

        A variable that the others span has no effect of its own, and gets NaN.
        """
        sample, sets = self.sample, sets[..., self.rows]
        count, size, n = sets.shape
        z = self.linear.embed(sets.reshape(-1, n), sample.intercept)
        lengths = np.sqrt(np.einsum("ji,ji->j", z, z)).reshape(count, size, 1) + TINY
        z -= z @ self.basis.T @ self.basis
        z = z.reshape(sets.shape)
        # In each set, ``whitener`` turns the variables into an orthonormal basis of their span.
        squares, axes = np.linalg.eigh(z @ z.swapaxes(1, 2) / lengths / lengths.swapaxes(1, 2))
        is_real = (squares > EXHAUSTED)[:, None]
        is_known = np.sum(axes**2 * ~is_real, axis=2) < _IDENTIFIED
        whitener = axes * is_real / np.sqrt(squares.clip(EXHAUSTED))[:, None] / lengths
        explained = (z @ self.resid)[:, None] @ whitener
        values, errors = np.sum(whitener * explained, axis=2), np.linalg.norm(whitener, axis=2)

        df: Floats | float = np.inf
        inflation = np.ones(values.shape)
        if self.is_robust:
            bases = whitener.swapaxes(1, 2) @ z
            robust = self._robust(bases, whitener @ bases)
            inflation, errors, df = robust.errors / (errors + TINY), robust.errors, robust.df
        elif sample.family.is_least_squares:
            df = np.maximum(n - len(self.basis) - is_real.sum(axis=2), 1)
            total = self.resid @ self.resid
            rss = np.maximum(total - np.sum(explained**2, axis=2), EXACT_FIT * total + TINY)
            errors = errors * np.sqrt(rss / df)
        least_pvalues = np.zeros(values.shape)
        if not self.is_robust:
            duals = whitener @ whitener.swapaxes(1, 2) @ z
            plain = sample.within_strata(self.linear.variables(duals.reshape(-1, n)))
            least_pvalues = coincidences(plain, self.score).reshape(values.shape)
        values[~is_known] = errors[~is_known] = inflation[~is_known] = np.nan
        return _Linear(Effects.symmetric(values, errors, df), inflation, least_pvalues)

    def _robust(self, bases: Floats, duals: Floats) -> Effects:
        """The sandwich's effects, each with the residuals of its own set's model."""
        subjects, (count, size, n), k = self.sample.subjects, bases.shape, len(self.basis)
        alike = 0.0 if self.sample.correlation else float(subjects.correlations(self.resid))
        sandwich = Sandwich(self.linear, subjects, self.resid, min(alike, 1))
        base = Base(k, self.resid, np.sum(self.basis**2, axis=0))
        basis, resids = np.vstack([self.basis, bases[0]]), np.empty((count, n))
        for own, resid in zip(bases, resids, strict=True):
            basis[k:] = own
            sandwich.residuals(basis, k + size, base, resid)
        found = sandwich.slopes(duals.reshape(-1, n), resids.repeat(size, axis=0), k + size)
        return found.effects[np.arange(count * size).reshape(count, size)]
