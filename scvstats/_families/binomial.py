"""Logistic regression: η is the log odds of a success."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Family, Response, lacks_overlap
from scvstats._families.firth import with_leverages_added
from scvstats._families.kernel_codes import BINOMIAL
from scvstats._families.likelihood import x_log_x
from scvstats._families.linearised import Linearised
from scvstats._families.newton import FLAT_PRIOR, LikelihoodFit, fit_likelihood
from scvstats._families.reading import FamilyChoice, ResponseColumn, are_whole
from scvstats._families.survival import Survival
from scvstats._families.traits import Counted, Separable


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
        is_share = weights is not None and column.is_counted and y.max() <= 1 and are_whole(weights)
        if is_share or column.are_trials:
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

    def link(self, means: Floats) -> Floats:
        return super().link(means) - super().link(1 - means)

    def chances(self, means: Floats) -> Floats:
        return np.vstack([1 - means, means])

    def as_survival(self, y: Floats) -> Survival | None:
        return None if self.kinds(y) is None else Survival(1 - y, y)

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if no failure lies beyond any success."""
        return lacks_overlap(values, lambda x: x[:, y < 1].max(axis=1) - x[:, y > 0].min(axis=1))

    def correct_bias(
        self, y: Floats, weights: Floats, fit: LikelihoodFit
    ) -> tuple[LikelihoodFit, Linearised]:
        def leverages_at(fit: LikelihoodFit) -> Floats:
            return self.linearised(y, weights, fit.eta).leverages(fit.terms, fit.has_level)

        def shares_with(leverages: Floats) -> Floats:
            return np.asarray((weights * y + leverages / 2) / (weights + leverages))

        def refit(fit: LikelihoodFit, leverages: Floats) -> LikelihoodFit:
            trials = self.likelihood_weights(weights + leverages)
            likelihood = self.likelihood(shares_with(leverages), trials)
            return fit_likelihood(
                likelihood, fit.terms, fit.offset, fit.has_level, FLAT_PRIOR, fit.coefficients
            )

        fit, leverages = with_leverages_added(fit, leverages_at, refit)
        # This response has the corrected score, which is 0 at the fit.
        mean = self.mean(fit.eta[0])
        adjusted = mean + (1 + leverages / weights) * (shares_with(leverages) - mean)
        return fit, self.linearised(adjusted, weights, fit.eta)


@dataclass(frozen=True)
class Binomial(Separable, _Logistic):
    """Yes/no outcomes, or shares that count as one trial each."""


@dataclass(frozen=True)
class Shares(Counted, _Logistic):
    """Shares of successes, whose weights are their trials. They may vary more than the binomial."""

    units = "trials"
    figures = ("deviance explained", "dispersion")
    has_dispersion = True
