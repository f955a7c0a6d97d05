"""Penalised paths: RSS / (2n) + sum of P(|b_j|) on standardised columns, as in ncvreg."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.terms import TermModel, centred

_GRID_SIZE = 100  # As in glmnet and ncvreg, whose ratios of last to first we also take.


@dataclass(frozen=True)
class Penalty:
    """``shape`` is the l1 ratio of "lasso", "enet" and "relaxed", or else the concavity."""

    name: str
    shape: float

    @property
    def is_convex(self) -> bool:
        """MCP and SCAD are not, and have local minima."""
        return self.name not in ("mcp", "scad")


@dataclass(frozen=True, eq=False)
class Solver:
    """``weights`` multiply λ for each design column: 0 forces it in and infinity keeps it out."""

    weights: Floats
    tol: float = 1e-4
    max_sweeps: int = 10_000


@dataclass(frozen=True, eq=False)
class Path:
    """Linear fits on the same few ``columns``, one per row of ``slopes``, in original units."""

    lambdas: Floats
    columns: Ints
    means: Floats
    level: float
    slopes: Floats
    converged: Mask

    def model(self, index: int) -> TermModel:
        """One of the fits."""
        return TermModel.on_columns(self.columns, self.means, self.slopes[index], self.level)

    def resid(self, x: Floats, y: Floats, rows: Ints) -> Floats:
        """A row of residuals for each fit."""
        return y[rows] - self.level - self.slopes @ centred(x, self.columns, self.means, rows).T


def solve(
    data: Standardised, penalty: Penalty, solver: Solver, lambdas: Floats | None = None
) -> Path:
    """The path at decreasing ``lambdas``, or on the default grid."""
    from scvstats._numerics import descent_kernels as descent

    if data.is_degenerate:
        grid = np.zeros(1) if lambdas is None else lambdas
        nothing, done = np.empty((len(grid), 0)), np.ones(len(grid), dtype=bool)
        return Path(grid, np.empty(0, dtype=int), np.empty(0), data.response_mean, nothing, done)

    weights = solver.weights[data.positions]
    start, grid = _start(data, penalty, weights)
    unit = data.response_length / np.sqrt(data.n)  # The kernel's response has length 1.
    lead_in = 0
    if lambdas is not None:
        # Coming down from the empty model is quicker, and picks MCP's and SCAD's local minimum.
        lead_in = int(np.sum(grid * unit > lambdas[0]))
        grid = np.concatenate([grid[:lead_in], lambdas / unit])
    kind = {"mcp": descent.MCP, "scad": descent.SCAD}.get(penalty.name, descent.CONVEX)
    active, coefficients, converged = descent.solve_path(
        *(data.columns, data.coarse, data.response, weights, start, grid),
        *(kind, penalty.shape, solver.tol, solver.max_sweeps),
        penalty.is_convex and lambdas is None,
    )
    order = active.argsort()
    active = active[order]
    return Path(
        lambdas=grid[: len(converged)] * unit if lambdas is None else lambdas,
        columns=data.positions[active],
        means=data.means[active],
        level=data.response_mean,
        slopes=coefficients[lead_in:, order] * (data.response_length / data.lengths[active]),
        converged=converged[lead_in:],
    )


def _start(data: Standardised, penalty: Penalty, weights: Floats) -> tuple[Floats, Floats]:
    """The fit of the forced columns, and a grid from the least λ that admits no other."""
    start, resid, forced = np.zeros(len(weights)), data.response, weights == 0
    if forced.any():
        start[forced] = np.linalg.lstsq(data.columns[forced].T, resid, rcond=1e-7)[0]
        resid = resid - start[forced] @ data.columns[forced]
    entry = np.abs(data.columns @ resid)[~forced] / weights[~forced]
    top = max(entry.max(initial=0), 1e-10)
    n, p = data.n, len(weights)
    if penalty.is_convex:
        top, ratio = top / penalty.shape, 0.01 if n < p else 1e-4
    else:
        ratio = 1e-3 if n > p else 0.05
    return start, top * ratio ** np.linspace(0, 1, _GRID_SIZE)


def least_squares(
    data: Standardised, columns: Ints, supports: Mask, priority: Ints | None = None
) -> Floats:
    """Slopes in original units, for each row of ``supports`` over the design ``columns``.

    Of columns that are linearly dependent, the last in ``priority`` gets 0.
    """
    from scvstats._numerics.descent_kernels import refit_supports

    if priority is None:
        # With the columns that leave soonest last, a departure disturbs little of the factor.
        priority = supports[::-1].argmax(axis=0).argsort(kind="stable")
    local = data.positions.searchsorted(columns)
    vectors = data.columns[local]
    coefficients = refit_supports(
        vectors @ vectors.T, vectors @ data.response, np.ascontiguousarray(supports), priority
    )
    slopes: Floats = coefficients * (data.response_length / data.lengths[local])
    return slopes


def refitted(data: Standardised, path: Path) -> Path:
    """Least squares on each fit's support. A fit too large for that stays as it is."""
    supports = path.slopes != 0
    fits = supports.sum(axis=1, keepdims=True) < data.n - 1
    return replace(
        path, slopes=np.where(fits, least_squares(data, path.columns, supports & fits), path.slopes)
    )


def residual_sums(data: Standardised, columns: Ints, slopes: Floats) -> Floats:
    """The RSS of each row of ``slopes``, on the rows of ``data``."""
    local = data.positions.searchsorted(columns)
    fitted = (slopes * data.lengths[local]) @ data.columns[local]
    rss: Floats = np.sum((data.response * data.response_length - fitted) ** 2, axis=1)
    return rss
