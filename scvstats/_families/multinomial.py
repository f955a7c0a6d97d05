"""Logistic regression of several classes: the chance of class c is exp(η_c) / Σ exp(η).

Each class has a linear predictor, as in glmnet, so that none is the reference for the penalty.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import LEAST_CURVATURE, Response
from scvstats._families.kernel_codes import MULTINOMIAL
from scvstats._families.reading import FamilyChoice, ResponseColumn
from scvstats._families.traits import Separable
from scvstats.exceptions import ScvstatsError

_MOST_CLASSES = 200  # A fit and its summary then take minutes.


@dataclass(frozen=True)
class Multinomial(Separable):
    """Classes in no order, which y numbers from 0."""

    n_classes: int

    name = "multinomial"
    code = MULTINOMIAL
    title = "Multinomial"
    takes = "classes"
    ratio = "odds ratio"
    predictor = "log odds"
    figures = ("deviance explained",)
    correction = "Firth's correction"
    takes_classes = True

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        column = column.as_classes()
        n_classes = len(column.levels or ())
        if 2 * n_classes > len(column.values):
            raise cls.refusal(column)
        if n_classes > _MOST_CLASSES:
            raise ScvstatsError(
                f"{column.name!r} has {n_classes:,} classes, and the limit is {_MOST_CLASSES}, "
                "since each has coefficients of its own. Merge classes, or use shrunken_centroids."
            )
        return Response(cls(n_classes), column.name, column.values, column.levels)

    @classmethod
    def _remedy(cls, n_levels: int) -> str:
        return "Correct the values, or choose another family."

    @classmethod
    def scarce_rows(cls, numbers: Floats) -> None:
        return None

    def check_offset(self, offset: Floats, label: str) -> None:
        raise ScvstatsError(
            "An offset adds the same to every class, and so does nothing. Take it out."
        )

    def kinds(self, y: Floats) -> Ints:
        return y.astype(int)

    @property
    def n_predictors(self) -> int:
        return self.n_classes

    @property
    def effects_per_column(self) -> int:
        return self.n_classes - 1

    def targets(self, y: Floats) -> Floats:
        return np.asarray(y == np.arange(self.n_classes)[:, None], dtype=float)

    def mean(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=0))
        return np.asarray(odds / odds.sum(axis=0))

    def _working_weights(self, state: Floats, weights: Floats) -> Floats:
        """The classes share one weight for each row, which is enough to rank candidates."""
        chances = state[: self.n_classes]
        spread = np.sum(chances * (1 - chances), axis=0) / (self.n_classes - 1)
        return np.asarray(weights * np.maximum(spread, LEAST_CURVATURE))

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if some class lies wholly below another."""
        by_class = [values[:, y == each] for each in np.unique(y)]
        lowest_top = np.min([part.max(axis=1) for part in by_class], axis=0)
        return np.asarray(lowest_top < np.max([part.min(axis=1) for part in by_class], axis=0))

    def is_perfect(self, y: Floats, eta: Floats, offset: Floats) -> bool:
        return bool((eta.argmax(axis=0) == y).all())

    def compared(self, coefficients: Floats) -> Floats:
        """Effects are those of each class against the first."""
        return coefficients[1:] - coefficients[:1]
