"""Log-linear regression of counts: η is the log of the mean.

Real counts often vary more than Poisson's, so criteria and tests allow for a dispersion above 1, as
a quasi-likelihood does (Wedderburn 1974).
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._families.base import LEAST_MEAN, Family, Response, lacks_overlap
from scvstats._families.kernel_codes import POISSON
from scvstats._families.likelihood import x_log_x
from scvstats._families.reading import FamilyChoice, ResponseColumn
from scvstats._families.traits import Counted

_LEAST_TOTAL = 1e-8  # A fold may have no count above 0, and its level must still be finite.


@dataclass(frozen=True)
class Poisson(Family):
    """Counts."""

    name = "poisson"
    code = POISSON
    title = "Poisson"
    takes = "counts, which cannot be negative"
    ratio = "rate ratio"
    predictor = "log rate"
    figures = ("deviance explained", "dispersion")
    measure = "mean deviance"
    has_dispersion = True

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        if column.levels is not None or column.values.min() < 0:
            raise cls.refusal(column)
        return Response(Rates() if column.is_counted else cls(), column.name, column.values)

    @classmethod
    def scarce_rows(cls, numbers: Floats) -> dict[str, Mask]:
        return {"counts above 0": numbers > 0}

    def saturated(self, y: Floats, weights: Floats) -> float:
        return float(2 * weights @ (y - x_log_x(y)))

    def start(self, y: Floats, weights: Floats, offset: Floats) -> float:
        exposure = weights @ np.exp(offset - offset.max())
        return float(np.log(np.maximum(weights @ y, _LEAST_TOTAL) / exposure) - offset.max())

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if every count above 0 has its most extreme value."""
        return lacks_overlap(values, lambda x: x.max(axis=1) - x[:, y > 0].min(axis=1))

    def row_losses(self, y: Floats, means: Floats) -> Floats:
        counts = means.clip(LEAST_MEAN)
        return np.asarray(2 * (y * np.log(np.where(y > 0, y, 1) / counts) - y + counts))

    def without_offset(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        """A count with an offset is a rate that is weighted by its exposure."""
        if offset is None:
            return y, weights
        exposure = np.exp(offset)
        return y / exposure, exposure if weights is None else exposure * weights

    def with_offset(self, means: Floats, offset: Floats | float) -> Floats:
        return np.asarray(means * np.exp(offset))

    @property
    def _distribution(self) -> str:
        return "Poisson"


@dataclass(frozen=True)
class Rates(Counted, Poisson):
    """Counts per unit of exposure, whose weights are their exposures."""

    units = "exposures"
