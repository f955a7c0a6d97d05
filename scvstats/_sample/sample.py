"""The rows of a fit: predictors, response, family, weights and subjects."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Family
from scvstats._families.gaussian import Gaussian
from scvstats._families.kernel_codes import Curvature
from scvstats._families.likelihood import Likelihood
from scvstats._families.linearised import Linearised
from scvstats._families.newton import WEAK_PRIOR, LikelihoodFit, fit_likelihood
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.standardise import Standardised, downdated, is_tall, standardise
from scvstats._numerics.tolerances import ROUNDING
from scvstats._sample.random_intercept import Whitened, Whitening, whiten
from scvstats._sample.subjects import Subjects
from scvstats._sample.units import Unit
from scvstats._transforms.scores import Scoring


def take_rows(x: Floats, rows: Ints) -> Floats:
    """``x[rows]``, kept column-major."""
    return x.T.take(rows, axis=1).T


@dataclass(frozen=True, eq=False)
class Sample:
    """Predictors and response, and whether models of them have an intercept.

    ``groups`` numbers the subjects from 0, or is None if each row is one. Splits and folds keep
    the shares of ``strata``, which is constant within a subject. ``scored`` are the columns that
    hold normal scores, and ``kept`` those in every model. Without a response, y has no columns.

    Least squares weighs a subject's rows by their ``correlation``. Where the sample ``is_series``,
    its groups are no subjects but blocks of adjacent times.
    """

    x: Floats
    y: Floats
    groups: Ints | None = None
    strata: Ints | None = None
    intercept: bool = True
    scored: Ints = field(default_factory=lambda: np.empty(0, dtype=int))
    kept: Ints = field(default_factory=lambda: np.empty(0, dtype=int))
    units: list[Unit] = field(default_factory=list)
    family: Family = field(default_factory=Gaussian)
    weights: Floats | None = None
    offset: Floats | None = None
    correlation: float = 0.0
    is_series: bool = False

    @cached_property
    def subjects(self) -> Subjects:
        """The rows by subject."""
        return Subjects(self.groups, len(self.y), self.is_series)

    @property
    def free_columns(self) -> Ints:
        """The columns that are clustered: those that are neither kept nor part of a unit."""
        apart = np.concatenate([self.kept, *(unit.columns for unit in self.units)])
        return np.delete(np.arange(self.x.shape[1]), apart)

    @property
    def given_weights(self) -> Floats:
        """The weights on the user's scale, or ones."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def row_weights(self) -> Floats:
        """The weights, scaled to sum to the effective number of rows."""
        return (
            np.ones(len(self.y)) if self.weights is None else self.family.row_weights(self.weights)
        )

    @property
    def likelihood_weights(self) -> Floats:
        """``row_weights``, except that trials and exposures keep their scale."""
        if self.weights is None:
            return np.ones(len(self.y))
        return self.family.likelihood_weights(self.weights)

    @property
    def has_random_intercept(self) -> bool:
        """Whether the fit itself weighs a subject's rows by their correlation."""
        return self.family.is_least_squares and self.subjects.repeat and not self.is_series

    @property
    def whitening(self) -> Whitening | None:
        """What makes the errors of a subject's rows independent, if they are correlated."""
        if self.correlation == 0:
            return None
        return Whitening(self.subjects, np.sqrt(self.row_weights), self.correlation)

    @property
    def informative_share(self) -> float:
        """The share of the rows that a criterion counts: for Cox, that of the events."""
        return self.family.informative_share(self.y, self.row_weights)

    @property
    def shift(self) -> Floats:
        """The offset, or zeros."""
        return np.zeros(len(self.y)) if self.offset is None else self.offset

    @cached_property
    def likelihood(self) -> Likelihood:
        """The family on these rows."""
        return self.family.likelihood(self.y, self.likelihood_weights)

    def per_sd(self, vectors: Floats) -> Floats:
        """The unit vectors of ``standardised``, as variables of SD 1 on these rows."""
        weights = self.row_weights
        return np.asarray(vectors * np.sqrt(weights.sum() / weights))

    def fit(
        self,
        terms: Floats,
        prior: float = WEAK_PRIOR,
        start: Floats | None = None,
        tol: float = 1e-8,
        curvature: Curvature | None = None,
    ) -> LikelihoodFit:
        """The likelihood's fit of ``terms`` of SD 1, from the first coefficients in ``start``."""
        if start is None:
            start = np.zeros((1, 1))
            if self.has_level:
                start[:] = self.family.start(self.y, self.row_weights, self.shift)
        return fit_likelihood(
            self.likelihood, terms, self.shift, self.has_level, prior, start, tol, curvature
        )

    def within_strata(self, values: Floats) -> Floats:
        """Variables less their stratum's mean, which a model with strata cannot see."""
        if self.model_strata is None:
            return values
        n = len(self.y)
        strata, centred = Subjects(self.model_strata, n), np.empty(values.shape)
        for part in blocks(len(values), n, IN_CACHE):
            centred[part] = strata.less_means(values[part], np.ones(n))
        return centred

    def vectors_within_strata(self, vectors: Floats) -> Floats:
        """The same for the vectors of ``standardised``, whose rows carry the roots of weights."""
        if self.model_strata is None or self.weights is None:
            return self.within_strata(vectors)
        roots = np.sqrt(self.row_weights)
        return np.asarray(self.within_strata(vectors / roots) * roots)

    @cached_property
    def model_strata(self) -> Ints | None:
        """The sets of rows with a baseline of their own, numbered from 0, if there are several."""
        return self.family.strata(self.y)

    def null_level(self, tol: float = ROUNDING) -> Floats:
        """The intercept of each linear predictor in the model that has no term."""
        return self.family.null_level(
            self.y, self.row_weights, self.shift, partial(self.fit, tol=tol)
        )

    def linearised(self, eta: Floats) -> Linearised:
        """The least-squares problem that matches the model at one linear predictor."""
        if (whitening := self.whitening) is not None:
            return Whitened.of(whitening, self.y - eta)
        return self.family.linearised(self.y, self.likelihood_weights, eta[None])

    @property
    def has_level(self) -> bool:
        """Whether an intercept is estimated. With a baseline it is not, yet columns are centred."""
        return self.intercept and self.family.has_intercept

    def standardised(self, rows: Ints | None = None, reduce: bool = True) -> Standardised:
        """The given rows (default: all) as unit vectors.

        Only least squares has a response among them, or can ``reduce`` a tall table's coordinates.
        """
        if rows is None and reduce and self.family.is_least_squares and is_tall(*self.x.shape):
            return self._reduced
        return self._standardise(rows, reduce)

    def standardised_from_whole(self, rows: Ints, reduce: bool) -> Standardised:
        """``standardised`` for most of the rows: where it can, the whole less the others."""
        (n, p), others = self.x.shape, np.delete(np.arange(len(self.y)), rows)
        is_plain = self.family.is_least_squares and self.weights is None and self.correlation == 0
        # A splitter may repeat rows, and normal scores are learnt anew on them.
        is_part = len(rows) + len(others) == n and len(self.scored) == 0
        if is_plain and is_part and reduce and is_tall(len(rows), p) and len(others) < len(rows):
            found = downdated(self._reduced, self.x, self.y - self.shift, others, self.intercept)
            if found is not None:
                return found
        return self.standardised(rows, reduce)

    @cached_property
    def _reduced(self) -> Standardised:
        """Each step of a summary starts from this, which is small to keep and slow to make."""
        return self._standardise(None, reduce=True)

    def _standardise(self, rows: Ints | None, reduce: bool) -> Standardised:
        if self.family.is_least_squares:
            y = self.y - self.shift if self.y.size else np.zeros(len(self.y))
        else:
            y, reduce = np.zeros(len(self.y)), False
        part = self if rows is None else self.take(rows, columns=False)
        weights = None if self.weights is None else part.row_weights
        if (whitening := part.whitening) is None:
            return standardise(self.x, y, rows, self.intercept, weights, reduce)
        plain = standardise(self.x, y, rows, self.intercept, weights, reduce=False)
        return whiten(plain, whitening, self.intercept, reduce)

    @property
    def n_subjects(self) -> int:
        """How many independent units there are."""
        return len(self.y) if self.groups is None else int(self.groups.max()) + 1

    def take(self, rows: Ints, columns: bool = True) -> "Sample":
        """A sample of some rows, which without ``columns`` has no predictors."""
        parts: dict[str, Any] = {
            name: values[rows]
            for name in ("y", "strata", "weights", "offset")
            if (values := getattr(self, name)) is not None
        }
        if self.groups is not None:
            parts["groups"] = np.unique(self.groups[rows], return_inverse=True)[1]
        return replace(self, x=take_rows(self.x if columns else self.x[:, :0], rows), **parts)

    def learnt_on(self, rows: Ints) -> "Sample":
        """All the rows, with normal scores learnt on the given ones alone.

        Scores keep the order of the raw values, so scoring them again is scoring those.
        """
        if len(self.scored) == 0:
            return self
        x, rest = self.x.copy(order="F"), np.delete(np.arange(len(self.y)), rows)
        training, unseen = take_rows(x, rows), take_rows(x, rest)
        Scoring().learn(training, self.scored).apply(unseen)
        x[rows], x[rest] = training, unseen
        return replace(self, x=x)
