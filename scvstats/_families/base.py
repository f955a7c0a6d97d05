"""Response families. A linear predictor is an array with a row per class, or else one row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.kernel_codes import COX, KernelRows
from scvstats._families.linearised import Linearised, RiskSets

_NO_OVERLAP = 1e-10  # Of a variable's range: an indicator made from other columns is not exact.


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A family on some rows. ``rows`` is the form that the kernels take.

    The deviance is the kernels' loss less ``saturated``, the least that any fit could reach.
    """

    rows: Any
    saturated: float

    def at(self, eta: Floats) -> tuple[float, Floats, Floats]:
        """The deviance, the score, and the state whose first rows are the working weights."""
        from scvstats._families.kernels import derivatives

        score, state = np.empty(eta.shape), np.zeros((max(len(eta), 6), eta.shape[1]))
        return (
            derivatives(self.rows, np.ascontiguousarray(eta), score, state) - self.saturated,
            score,
            state,
        )


@dataclass(frozen=True)
class Family:
    """The Gaussian, and what the others need to change of it.

    ``is_linear`` allows least squares on dot products alone. ``separates`` is for those whose fit
    can become perfect as its coefficients grow. ``ratio`` names an exponentiated effect, and
    ``predictor`` the linear predictor of a response. Where ``is_counted``, the weights are trials
    or exposures, so that their scale matters too. An effect ``is_collapsible`` if leaving out an
    unrelated column does not change it.
    """

    name: ClassVar[str] = "gaussian"
    model: ClassVar[str] = "Linear"
    ratio: ClassVar[str | None] = None
    predictor: ClassVar[str] = "{}"
    ranking: ClassVar[str | None] = None
    is_linear: ClassVar[bool] = True
    has_intercept: ClassVar[bool] = True
    has_dispersion: ClassVar[bool] = False
    separates: ClassVar[bool] = False
    is_counted: ClassVar[bool] = False
    is_collapsible: ClassVar[bool] = True

    @property
    def code(self) -> int:
        """Its number in the kernels."""
        return list(FAMILIES).index(self.name)

    @property
    def freedom(self) -> int:
        """The parameters that one column adds."""
        return 1

    def targets(self, y: Floats) -> Floats:
        """What the mean estimates, with a row per linear predictor."""
        return np.array(y, ndmin=2, order="C")

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        """The family on these rows."""
        unordered = np.empty(0, dtype=int)
        rows = KernelRows(self.code, np.empty(0), self.targets(y), weights, unordered, unordered)
        return Likelihood(rows, self._saturated(y, weights))

    def start(self, y: Floats, weights: Floats, offset: Floats) -> float:
        """A first guess at the intercept."""
        return -float(np.average(offset, weights=weights))

    def mean(self, eta: Floats) -> Floats:
        """From the linear predictor. Here, as in results, classes run along the last axis."""
        return eta

    def strata(self, y: Floats) -> Ints | None:
        """The labels whose shares every fold must keep."""
        return None

    def as_survival(self, y: Floats) -> tuple[Floats, Floats] | None:
        """Times and events whose concordance with the predictor is this family's ``ranking``."""
        return None

    def informative_share(self, y: Floats, weights: Floats) -> float:
        """Of the rows, as a criterion counts them."""
        return 1.0

    def working(self, likelihood: Likelihood, eta: Floats) -> tuple[Floats, Floats]:
        """The score, and the root of one working weight for each row."""
        _, score, state = likelihood.at(eta)
        return score, np.sqrt(np.maximum(state[0], 1e-12 * likelihood.rows.weights))

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        """The least-squares problem that matches the likelihood at one linear predictor."""
        if self.is_linear:
            return Linearised(np.sqrt(weights), np.sqrt(weights) * (y - eta[0]), None)
        score, roots = self.working(self.likelihood(y, weights), eta)
        return Linearised(roots, score[0] / roots, np.ones(len(y)) if self.is_counted else weights)

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """For each variable, whether the likelihood keeps rising as its effect grows for ever."""
        return np.zeros(len(values), dtype=bool)

    def _saturated(self, y: Floats, weights: Floats) -> float:
        return 0.0


@dataclass(frozen=True)
class Binomial(Family):
    """Logistic regression."""

    name, model, ratio, predictor = "binomial", "Logistic", "odds ratio", "log odds"
    ranking = "AUC"
    is_linear, separates, is_collapsible = False, True, False

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(0.5 + 0.5 * np.tanh(eta / 2))

    def strata(self, y: Floats) -> Ints | None:
        return y.astype(int) if np.isin(y, (0, 1)).all() else None

    def as_survival(self, y: Floats) -> tuple[Floats, Floats] | None:
        return None if self.strata(y) is None else (1 - y, y)

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """No failure lies beyond any success."""
        return _either_way(values, lambda x: x[:, y < 1].max(axis=1) - x[:, y > 0].min(axis=1))

    def _saturated(self, y: Floats, weights: Floats) -> float:
        return float(-2 * weights @ (_x_log_x(y) + _x_log_x(1 - y)))


@dataclass(frozen=True)
class Shares(Binomial):
    """Shares of successes, whose weights are their trials. They may vary more than the binomial."""

    is_counted, has_dispersion, separates = True, True, False


@dataclass(frozen=True)
class Poisson(Family):
    """Log-linear regression of counts, which may vary more than Poisson's."""

    name, model, ratio, predictor = "poisson", "Poisson", "rate ratio", "log rate"
    is_linear, has_dispersion = False, True

    def start(self, y: Floats, weights: Floats, offset: Floats) -> float:
        exposure = weights @ np.exp(offset - offset.max())
        return float(np.log(np.maximum(weights @ y, 1e-8) / exposure) - offset.max())

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, 700.0))

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """Every count above 0 has the variable's most extreme value."""
        return _either_way(values, lambda x: x.max(axis=1) - x[:, y > 0].min(axis=1))

    def _saturated(self, y: Floats, weights: Floats) -> float:
        return float(2 * weights @ (y - _x_log_x(y)))


@dataclass(frozen=True)
class Rates(Poisson):
    """Counts per unit of exposure, whose weights are their exposures."""

    is_counted = True


@dataclass(frozen=True)
class Multinomial(Family):
    """Logistic regression of several classes, which y numbers from 0."""

    name, model, ratio, predictor = "multinomial", "Multinomial", "odds ratio", "log odds"
    is_linear, separates = False, True
    n_classes: int

    @property
    def freedom(self) -> int:
        return self.n_classes - 1

    def targets(self, y: Floats) -> Floats:
        return np.asarray(y == np.arange(self.n_classes)[:, None], dtype=float)

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def strata(self, y: Floats) -> Ints:
        return y.astype(int)

    def working(self, likelihood: Likelihood, eta: Floats) -> tuple[Floats, Floats]:
        """The classes share the weight, which is enough to rank candidates."""
        _, score, state = likelihood.at(eta)
        spread = np.sum(state[: len(eta)] * (1 - state[: len(eta)]), axis=0) / (len(eta) - 1)
        return score, np.sqrt(likelihood.rows.weights * np.maximum(spread, 1e-12))

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """Some class lies wholly below another."""
        by_class = [values[:, y == each] for each in np.unique(y)]
        lowest_top = np.min([part.max(axis=1) for part in by_class], axis=0)
        return np.asarray(lowest_top < np.max([part.min(axis=1) for part in by_class], axis=0))


@dataclass(frozen=True)
class Cox(Family):
    """Proportional hazards. y has times and events."""

    name, model, ratio, predictor = "cox", "Cox", "hazard ratio", "log hazard"
    ranking = "Concordance"
    is_linear, has_intercept, separates, is_collapsible = False, False, True, False
    ties: str = "efron"

    def targets(self, y: Floats) -> Floats:
        return np.array(y[:, 1], ndmin=2, order="C")

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        order = np.lexsort((-y[:, 1], y[:, 0]))
        bounds = np.flatnonzero(np.diff(y[order, 0], prepend=-np.inf, append=np.inf))
        events, counts = np.add.reduceat(
            (y[:, 1] * np.array([weights, np.ones(len(y))]))[:, order], bounds[:-1], axis=1
        )
        # At best, only those who fail at a time are at risk then. Taking this off, as glmnet does,
        # makes the deviance grow in proportion with the weights.
        saturated = _x_log_x(events)
        if self.ties == "efron":
            log_factorials = np.log(np.arange(counts.max() + 1).clip(1)).cumsum()[
                counts.astype(int)
            ]
            saturated += events * (log_factorials - _x_log_x(counts)) / counts.clip(1)
        return Likelihood(
            KernelRows(
                COX,
                np.array([1.0 * (self.ties == "efron")]),
                self.targets(y),
                weights,
                order,
                bounds,
            ),
            2 * saturated.sum(),
        )

    def mean(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, 700.0))

    def strata(self, y: Floats) -> Ints:
        return y[:, 1].astype(int)

    def informative_share(self, y: Floats, weights: Floats) -> float:
        return float(np.average(y[:, 1], weights=weights))

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        likelihood = self.likelihood(y, weights)
        _, score, state = likelihood.at(eta)
        return RiskSets.of(
            y, weights, state[1], score[0], likelihood.rows.bounds, self.ties == "efron"
        )

    def as_survival(self, y: Floats) -> tuple[Floats, Floats]:
        return y[:, 0], y[:, 1]

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """Whoever fails has the most extreme value of those at risk."""
        order = np.argsort(-y[:, 0], kind="stable")
        last_at_risk = (-y[order, 0]).searchsorted(-y[y[:, 1] == 1, 0], "right") - 1

        def overlap(x: Floats) -> Floats:
            highest = np.maximum.accumulate(x[:, order], axis=1)[:, last_at_risk]
            return np.asarray((highest - x[:, y[:, 1] == 1]).max(axis=1))

        return _either_way(values, overlap)

    def baseline(self, y: Floats, weights: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The times of events, and the cumulative hazard there at a linear predictor of 0."""
        times = np.unique(y[:, 0])
        steps = self.likelihood(y, weights).at(eta)[2][5, : len(times)] * np.exp(-eta.max())
        has_event = np.isin(times, y[y[:, 1] == 1, 0])
        return times[has_event], steps.cumsum()[has_event]


FAMILIES: dict[str, Any] = {
    each.name: each for each in (Family, Binomial, Poisson, Multinomial, Cox)
}
COUNTED: dict[str, Any] = {each.name: each for each in (Shares, Rates)}


def _either_way(values: Floats, overlap: Callable[[Floats], Any]) -> Mask:
    """Whether each variable, or its negative, has no overlap of outcomes beyond rounding."""
    least = np.minimum(overlap(values), overlap(-values))
    return np.asarray(least < _NO_OVERLAP * np.ptp(values, axis=1))


def _x_log_x(values: Floats) -> Floats:
    return np.asarray(values * np.log(np.where(values > 0, values, 1)))
