"""Proportional odds (McCullagh 1980): the log odds of passing threshold θ are η - θ.

The thresholds are no coefficients here. The kernel puts them at their best for whatever η it is
given, so the model has no intercept, as Cox's has none, and every solver serves it unchanged.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Response, lacks_overlap
from scvstats._families.firth import with_leverages_added
from scvstats._families.kernel_codes import (
    ABOVE,
    BELOW,
    CURVATURE,
    LINKS,
    ORDINAL,
    PIVOTS,
    THRESHOLDS,
    KernelRows,
)
from scvstats._families.likelihood import Derivatives, Likelihood
from scvstats._families.linearised import Linearised
from scvstats._families.newton import FLAT_PRIOR, LikelihoodFit, fit_likelihood
from scvstats._families.profiled import Profiled, Root, inverse_of
from scvstats._families.reading import FamilyChoice, ResponseColumn
from scvstats._families.survival import Survival
from scvstats._families.traits import WithBaseline
from scvstats._numerics.gram_schmidt import beyond, orthonormal, unit_vectors
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_MOST_LEVELS = 200  # Each has a column in every prediction, and so many make a measurement.


@dataclass(frozen=True)
class Ordinal(WithBaseline):
    """Levels in order, which y numbers from 0."""

    name = "ordinal"
    code = ORDINAL
    title = "Proportional odds"
    takes = f"at most {_MOST_LEVELS} levels in order"
    ratio = "odds ratio"
    predictor = "log odds"
    residual = "Chance of a lower level, less that of a higher"
    ranking = "Concordance"
    correction = "a correction like Firth's"
    takes_classes = True
    is_ordered = True

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        name, classes = column.name, column.as_classes()
        levels = classes.levels or []
        if len(levels) > _MOST_LEVELS:
            raise cls.refusal(column)
        if column.order is None and len(levels) > 2 and any(type(k) is str for k in levels):
            raise ScvstatsError(
                f"The levels of {name!r} are text in no order, and family='ordinal' needs one. "
                f"List them from the lowest up in pd.Categorical(values, "
                f"{listing(levels, 4).join('[]')}, ordered=True)."
            )
        if empty := [level for level in column.order or () if level not in levels]:
            raise ScvstatsError(
                f"The ordered response {name!r} has no rows at {listing(empty)} among those used, "
                "so the thresholds there cannot be estimated. Merge levels, or drop the empty "
                "ones with .cat.remove_unused_categories()."
            )
        return Response(cls(), name, classes.values, levels)

    @classmethod
    def _remedy(cls, n_levels: int) -> str:
        return "Group the values, or fit them as numbers."

    @classmethod
    def scarce_rows(cls, numbers: Floats) -> None:
        return None

    def kinds(self, y: Floats) -> Ints:
        return y.astype(int)

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        """A level that these rows lack has no thresholds."""
        order = y.argsort(kind="stable")
        bounds = np.flatnonzero(np.diff(y[order], prepend=-np.inf, append=np.inf))
        rows = KernelRows(self.code, self.targets(y), weights, order, bounds)
        return Likelihood(rows, 0.0)

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        likelihood = self.likelihood(y, weights)
        return _BetweenThresholds.of(likelihood.rows, eta[0], likelihood.at(eta))

    def correct_bias(
        self, y: Floats, weights: Floats, fit: LikelihoodFit
    ) -> tuple[LikelihoodFit, Linearised]:
        """Each row adds half of its leverage at the lowest level, and half at the highest.

        With two levels that is Firth's correction. With more it is ours, and a row adds only as
        much as it is likely to lie at either end, since the levels between hold a slope back.
        """
        from scipy.special import expit

        levels = np.concatenate([y, np.repeat([y.min(), y.max()], len(y))])
        terms, offset = np.tile(fit.terms, 3), np.tile(fit.offset, 3)

        def leverages_at(fit: LikelihoodFit) -> Floats:
            linear = self.linearised(y, weights, fit.eta)
            of_level = linear.roots**2 / (linear.roots @ linear.roots)
            lowest, highest = self.thresholds(y, weights, fit.eta)[[0, -1]]
            at_ends = expit(lowest - fit.eta[0]) + expit(fit.eta[0] - highest)
            return np.asarray((linear.leverages(fit.terms, intercept=False) + of_level) * at_ends)

        def refit(fit: LikelihoodFit, leverages: Floats) -> LikelihoodFit:
            likelihood = self.likelihood(levels, np.append(weights, np.tile(leverages / 2, 2)))
            found = fit_likelihood(likelihood, terms, offset, False, FLAT_PRIOR, fit.coefficients)
            return replace(found, terms=fit.terms, offset=fit.offset)

        fit, _ = with_leverages_added(fit, leverages_at, refit)
        linear = self.linearised(y, weights, fit.eta)
        basis = orthonormal(unit_vectors(linear.embed(fit.terms)))
        return fit, replace(linear, resid=beyond(basis, linear.resid))

    def thresholds(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        likelihood = self.likelihood(y, weights)
        return likelihood.at(eta).state[THRESHOLDS, : len(likelihood.rows.bounds) - 2].copy()

    def predicted(self, eta: Floats, thresholds: Floats) -> Floats:
        """The chance of each level, in a form that keeps the digits of a small one."""
        from scipy.special import expit

        ends = np.r_[-np.inf, thresholds, np.inf][:, None]
        return np.asarray(
            expit(ends[1:] - eta) * expit(eta - ends[:-1]) * -np.expm1(ends[:-1] - ends[1:])
        )

    def as_survival(self, y: Floats) -> Survival:
        return Survival(-y, np.ones(len(y)))

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if no level reaches beyond the next."""
        masks = [y == level for level in np.unique(y)]

        def overlap(x: Floats) -> Floats:
            highest = np.array([x[:, rows].max(axis=1) for rows in masks[:-1]])
            lowest = np.array([x[:, rows].min(axis=1) for rows in masks[1:]])
            return np.asarray((highest - lowest).max(axis=0, initial=0))

        return lacks_overlap(values, overlap)


@dataclass(frozen=True, eq=False)
class _BetweenThresholds(Profiled):
    """Each row has its ``score`` in η, and in the thresholds its row of the sparse ``pulls``.

    The thresholds follow a change x in η by ``following @ x``.
    """

    score: Floats
    pulls: Any
    following: Floats

    @classmethod
    def of(cls, rows: KernelRows, eta: Floats, at: Derivatives) -> "_BetweenThresholds":
        """The problem at one fit."""
        from scipy.sparse import csr_array
        from scipy.special import expit

        order, n_cuts, state = rows.order, len(rows.bounds) - 2, at.state
        levels = np.arange(n_cuts + 1).repeat(np.diff(rows.bounds))

        def by_threshold(below: Floats, above: Floats) -> Any:
            cells = np.append(below, above), (np.tile(order, 2), np.append(levels, levels + 1))
            return csr_array(cells, (len(order), n_cuts + 2))[:, 1:-1]

        ends = np.r_[-np.inf, state[THRESHOLDS, :n_cuts], np.inf]
        lower, upper, weights = ends[levels], ends[levels + 1], rows.weights[order]
        push = np.exp(lower - upper) / -np.expm1(lower - upper)
        pulls = by_threshold(
            -weights * (expit(lower - eta[order]) + push),
            weights * (expit(eta[order] - upper) + push),
        )

        roots = np.sqrt(state[CURVATURE])
        lower_factor = np.eye(n_cuts) - np.diag(state[LINKS, : n_cuts - 1], -1)
        whitener = np.linalg.inv(lower_factor * np.sqrt(state[PIVOTS, :n_cuts]))
        whitened = by_threshold(state[BELOW], state[ABOVE]) @ whitener.T
        root = Root.of(whitened * inverse_of(roots)[:, None], np.array([0, n_cuts]))
        resid = root.residuals(at.score[0], roots)
        return cls(roots, resid, rows.weights, root, at.score[0], pulls, (whitened @ whitener).T)

    def contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """A row's score at the fit, thresholds included, and what another model changes in it."""
        values = self.variables(vectors).reshape(-1, len(self.roots))
        at_fit = values * self.score + (self.pulls @ (self.following @ values.T)).T
        return np.asarray(at_fit.reshape(vectors.shape) + vectors * (resid - self.resid))
