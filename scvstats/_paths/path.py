"""What a penalised path is asked to be, and the fits along it."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.term_model import TermModel, centred
from scvstats._sample.sample import Sample


@dataclass(frozen=True)
class Penalty:
    """``shape`` is the concavity of "mcp" and "scad", and otherwise the l1 ratio."""

    name: str
    shape: float

    @property
    def is_convex(self) -> bool:
        """MCP and SCAD are not, and have local minima."""
        return self.name not in ("mcp", "scad")


@dataclass(frozen=True, eq=False)
class Solver:
    """``weights`` multiply λ for each design column: 0 forces it in and infinity keeps it out.

    With ``by_term``, the columns of each of the sample's units are penalised together.
    """

    weights: Floats
    tol: float = 1e-4
    max_sweeps: int = 10_000
    by_term: bool = False


@dataclass(frozen=True, eq=False)
class Path:
    """Fits on a few ``columns``, centred on their ``means``, in the original units.

    ``levels`` is (fit, linear predictor), and ``slopes`` is (fit, column, linear predictor).
    """

    lambdas: Floats
    columns: Ints
    means: Floats
    levels: Floats
    slopes: Floats
    converged: Mask

    @property
    def supports(self) -> Mask:
        """Which columns each fit uses."""
        return np.asarray(self.slopes.any(axis=2))

    def model(self, index: int) -> TermModel:
        """One of the fits."""
        return TermModel.on_columns(
            self.columns, self.means, self.slopes[index], self.levels[index]
        )

    def predict(self, sample: Sample, rows: Ints | None = None) -> Floats:
        """η on the given rows (default: all), offset included, as (fit, linear predictor, row)."""
        values = centred(sample.x, self.columns, self.means, rows)
        count, width = self.levels.shape
        eta = self.slopes.swapaxes(1, 2).reshape(count * width, -1) @ values.T
        eta = eta.reshape(count, width, -1)
        eta += self.levels[:, :, None]
        if sample.offset is not None:
            eta += sample.offset if rows is None else sample.offset[rows]
        return np.asarray(eta)

    def picked(self, fits: list[int]) -> "Path":
        """Some of the fits."""
        return replace(
            self,
            lambdas=self.lambdas[fits],
            levels=self.levels[fits],
            slopes=self.slopes[fits],
            converged=self.converged[fits],
        )
