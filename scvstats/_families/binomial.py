"""Logistic regression: η is the log odds of a success.

In small samples its slopes are biased away from 0. Firth (1993) removes that by adding half the log
determinant of the information to the likelihood. This is the same as giving each row half of its
leverage as a further success, and half as a failure (Heinze & Schemper 2002).
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Family, Response, lacks_overlap
from scvstats._families.kernel_codes import BINOMIAL
from scvstats._families.likelihood import x_log_x
from scvstats._families.newton import FLAT_PRIOR, LikelihoodFit, fit_likelihood
from scvstats._families.reading import FamilyChoice, ResponseColumn, are_whole
from scvstats._families.traits import Counted, Separable

_MOST_ROUNDS = 40  # Of Firth's correction, which is slow only under separation.
_SETTLED = 1e-4  # A round that moves no slope per SD by so much is the last.


@dataclass(frozen=True)
class _Logistic(Family):
    """What yes/no outcomes and shares have in common."""

    name = "binomial"
    code = BINOMIAL
    title = "Logistic"
    takes = "two levels, or numbers from 0 to 1"
    ratio = "odds ratio"
    predictor = "log odds"
    ranking = "AUC"
    correction = "Firth's correction"
    takes_classes = True
    is_collapsible = False

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        name, y, weights = column.name, column.values, column.weights
        if weights is not None and column.is_counted and y.max() <= 1 and are_whole(weights):
            return Response(Shares(), name, y)
        if column.has_two_values:
            classes = column.as_classes()
            return Response(Binomial(), name, classes.values, classes.levels)
        if y.min() < 0 or y.max() > 1:
            raise cls.refusal(column)
        note = (
            f"Each share in {name!r} counts as one trial. If it comes from more, pass their "
            "number as weights=, with the shares unrounded."
        )
        return Response(Binomial(), name, y, notes=[note])

    def kinds(self, y: Floats) -> Ints | None:
        return y.astype(int) if np.isin(y, (0, 1)).all() else None

    def saturated(self, y: Floats, weights: Floats) -> float:
        return float(-2 * weights @ (x_log_x(y) + x_log_x(1 - y)))

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh(eta / 2))

    def chances(self, means: Floats) -> Floats:
        return np.vstack([1 - means, means])

    def as_survival(self, y: Floats) -> tuple[Floats, Floats] | None:
        return None if self.kinds(y) is None else (1 - y, y)

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if no failure lies beyond any success."""
        return lacks_overlap(values, lambda x: x[:, y < 1].max(axis=1) - x[:, y > 0].min(axis=1))

    def correct_bias(
        self, y: Floats, weights: Floats, fit: LikelihoodFit
    ) -> tuple[LikelihoodFit, Floats]:
        """Firth's correction, repeated since the leverages move with the fit."""
        for _ in range(_MOST_ROUNDS):
            leverages = self.linearised(y, weights, fit.eta).leverages(fit.terms, fit.has_level)
            trials = weights + leverages
            shares = (weights * y + (trials - weights) / 2) / trials
            likelihood, before = self.likelihood(shares, self.likelihood_weights(trials)), fit
            fit = fit_likelihood(
                likelihood, fit.terms, fit.offset, fit.has_level, FLAT_PRIOR, fit.coefficients
            )
            if np.abs(fit.slopes - before.slopes).max(initial=0) < _SETTLED:
                break
        mean = self.mean(fit.eta[0])
        return fit, mean + trials / weights * (shares - mean)


@dataclass(frozen=True)
class Binomial(Separable, _Logistic):
    """Yes/no outcomes, or shares that count as one trial each."""


@dataclass(frozen=True)
class Shares(Counted, _Logistic):
    """Shares of successes, whose weights are their trials. They may vary more than the binomial."""

    units = "trials"
    figures = ("deviance explained", "dispersion")
    has_dispersion = True
