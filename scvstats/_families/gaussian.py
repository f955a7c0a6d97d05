"""Least squares: y = η + ε, with errors whose variance is estimated. The deviance is the RSS."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.base import Family, Response, Working
from scvstats._families.kernel_codes import GAUSSIAN
from scvstats._families.likelihood import Likelihood
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit
from scvstats._families.reading import FamilyChoice, ResponseColumn


@dataclass(frozen=True)
class Gaussian(Family):
    """Linear regression."""

    name = "gaussian"
    code = GAUSSIAN
    title = "Linear"
    takes = "numbers, or just two levels"
    ratio = None
    predictor = "{}"
    figures = ("R-squared", "residual SD")
    loss = "mean squared error"
    empty_model = "is the mean of the response"
    intervals = ("mean", "obs")
    is_least_squares = True

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        name, y, levels, notes = column.name, column.values, column.levels, []
        if levels is not None:
            if len(levels) > 2:
                raise cls.refusal(column)
            notes = [f"The response {name!r} is coded 1 for {levels[1]!r} and 0 for {levels[0]!r}."]
        elif column.has_two_values and choice.name != cls.name:
            notes = [
                f"The response {name!r} is only {y.min():g} or {y.max():g}, and was fitted as a "
                "number. For odds ratios, pass family='binomial'."
            ]
        return Response(cls(), name, y, notes=notes)

    def check_offset(self, offset: Floats, label: str) -> None:
        """An offset is in the response's units, so any size will do."""

    def null_level(
        self, y: Floats, weights: Floats, offset: Floats, fit: Callable[[Floats], LikelihoodFit]
    ) -> Floats:
        return np.array([np.average(y - offset, weights=weights)])

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link(self, means: Floats) -> Floats:
        return means

    def deviances(self, y: Floats, weights: Floats, etas: Floats) -> Floats:
        return np.asarray((etas[:, 0] - y) ** 2 @ weights)

    def working(self, likelihood: Likelihood, eta: Floats) -> Working:
        roots = np.sqrt(likelihood.rows.weights)
        return Working((likelihood.rows.targets - eta) * roots, roots)

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        return Linearised(np.sqrt(weights), np.sqrt(weights) * (y - eta[0]), variances=None)

    def known_variance(self, pearson: float) -> None:
        return None

    def scale(self, pearson: float, mean_square: float) -> float:
        return mean_square

    def noise(self, y: Floats, weights: Floats, eta: Floats) -> float:
        return float(np.average((y - eta[0]) ** 2, weights=weights))

    def without_offset(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        return y if offset is None else y - offset, weights

    def mean_errors(self, eta: Floats, errors: Floats) -> Floats:
        return errors

    def observation_errors(self, errors: Floats, noise: float) -> Floats:
        return np.asarray(np.hypot(errors, noise**0.5))

    def looks_like_counts(self, y: Floats) -> bool:
        """Counts are whole numbers that reach 0, or have a skewness above 1."""
        if y.min() < 0 or y.max() <= 1 or (y % 1).any():
            return False
        return bool(y.min() == 0 or np.mean((y - y.mean()) ** 3) > y.std() ** 3)
