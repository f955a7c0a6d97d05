"""Penalised paths: deviance / (2n) + sum of P(|b_j|) on standardised columns, as in ncvreg."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import UNLIMITED
from scvstats._families.newton import FLAT_PRIOR
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.term_model import TermModel, centred
from scvstats._paths.rotations import Rotation
from scvstats._sample.sample import Sample

GRID_SIZE = 100  # As in glmnet and ncvreg, whose ratios of last to first we also take.
_LEAST_L1_RATIO = 1e-3  # Ridge empties no model, so as in glmnet its grid starts where this would.
_SINGLE_PRECISION = 1e-5, 200_000  # The least tolerance that it can meet, and cells where it pays.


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
    """Fits on a few ``columns``, one per row of ``levels`` and ``slopes``, in original units.

    With several classes those have a last axis for them.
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
        return np.asarray(self.slopes != 0 if self.slopes.ndim == 2 else self.slopes.any(axis=2))

    def model(self, index: int) -> TermModel:
        """One of the fits."""
        return TermModel.on_columns(
            self.columns, self.means, self.slopes[index], self.levels[index]
        )

    def predict(self, sample: Sample, rows: Ints | None = None) -> Floats:
        """The linear predictors, offset included, as (fit, class, row)."""
        slopes, values = (
            np.atleast_3d(self.slopes),
            centred(sample.x, self.columns, self.means, rows),
        )
        count, _, width = slopes.shape
        eta = (slopes.swapaxes(1, 2).reshape(count * width, -1) @ values.T).reshape(
            count, width, -1
        )
        eta += self.levels.reshape(count, width, 1)
        if sample.offset is not None:
            eta += sample.offset if rows is None else sample.offset[rows]
        return np.asarray(eta)

    def picked(self, fits: Any) -> "Path":
        """Some of the fits."""
        names = "lambdas", "levels", "slopes", "converged"
        return replace(self, **{name: getattr(self, name)[fits] for name in names})


def solve(
    sample: Sample,
    data: Standardised,
    penalty: Penalty,
    solver: Solver,
    lambdas: Floats | None = None,
    max_size: int = UNLIMITED,
) -> Path:
    """The path at decreasing ``lambdas``, or on the default grid until it passes ``max_size``.

    ``data`` holds the predictors, and ``sample`` all else about the same rows.
    """
    from scvstats._paths import descent_kernels as descent
    from scvstats._paths.least_squares_kernels import solve_least_squares_path

    weights, is_least_squares = solver.weights[data.positions], sample.family.is_least_squares
    if is_least_squares and data.is_degenerate:
        grid = np.zeros(1) if lambdas is None else lambdas
        nothing, levels = np.empty((len(grid), 0)), np.full(len(grid), data.response_mean)
        return Path(
            grid, np.empty(0, dtype=int), np.empty(0), levels, nothing, np.ones(len(grid), bool)
        )

    rotation = Rotation.of(
        data, weights, sample.units if solver.by_term else [], penalty.shape == 0
    )
    columns, forced = rotation.columns, rotation.weights.repeat(np.diff(rotation.starts)) == 0
    # Least squares is solved for a response of length 1, and so for a λ in these units.
    unit = data.response_length / np.sqrt(data.n) if is_least_squares else 1.0
    if is_least_squares:
        start = np.linalg.lstsq(columns[forced].T, data.response, rcond=1e-7)[0]
        pull = (data.response - start @ columns[forced])[None]
    else:
        null = sample.fit(sample.per_sd(columns[forced]), FLAT_PRIOR, tol=1e-14)
        score = sample.likelihood.at(null.eta).score / sample.likelihood_weights.sum()
        start, pull = null.coefficients, sample.per_sd(score)
    n = data.n * sample.informative_share
    grid = _default_grid(rotation.entry(pull), penalty, n, len(weights))
    lead_in = 0
    if lambdas is not None:
        # Coming down from the empty model is quicker, and picks MCP's and SCAD's local minimum.
        lead_in = int(np.sum(grid * unit > lambdas[0] * (1 + 1e-12)))
        grid = np.concatenate([grid[:lead_in], lambdas / unit])
    kind = {"mcp": descent.MCP, "scad": descent.SCAD}.get(penalty.name, descent.CONVEX)
    stops_early = penalty.is_convex and penalty.shape > 0 and lambdas is None
    course = descent.Course(
        grid, kind, penalty.shape, solver.tol, solver.max_sweeps, stops_early, max_size
    )

    if is_least_squares and columns is data.columns:
        initial = np.zeros(len(weights))
        initial[forced] = start
        active, beta, converged = solve_least_squares_path(
            columns, data.coarse, data.response, weights, initial, course
        )
        beta, levels = beta[:, :, None], np.zeros((len(beta), 1))
    else:
        active, beta, levels, converged = _solve_likelihood(sample, data, rotation, start, course)
    # A path that ends in a perfect fit stays there.
    fits = (
        np.arange(len(converged))
        if lambdas is None
        else np.arange(lead_in, len(grid)).clip(max=len(converged) - 1)
    )
    active, beta = rotation.back(active, beta[fits])
    slopes = beta * (unit * np.sqrt(data.n) / data.lengths[active, None])
    levels = levels[fits] + data.response_mean
    if slopes.shape[2] == 1:
        slopes, levels = slopes[:, :, 0], levels[:, 0]
    else:  # Only differences between classes matter.
        slopes, levels = (each - each.mean(axis=-1, keepdims=True) for each in (slopes, levels))
    lambdas = grid[fits] * unit if lambdas is None else lambdas
    return Path(
        lambdas, data.positions[active], data.means[active], levels, slopes, converged[fits]
    )


def _default_grid(entry: float, penalty: Penalty, n: float, p: int) -> Floats:
    if penalty.is_convex:
        entry, ratio = entry / max(penalty.shape, _LEAST_L1_RATIO), 0.01 if n < p else 1e-4
    else:
        ratio = 1e-3 if n > p else 0.05
    return np.asarray(entry * ratio ** np.linspace(0, 1, GRID_SIZE))


def _solve_likelihood(
    sample: Sample, data: Standardised, rotation: Rotation, start: Floats, course: Any
) -> tuple[Ints, Floats, Floats, Mask]:
    """The active columns, their coefficients and the levels at each λ, and convergence."""
    from scvstats._paths.likelihood_kernels import Groups, solve_likelihood_path

    m, family, lead = rotation.columns.shape[1], sample.family, 0
    scale: Floats = np.ones(m)
    offset: Floats = np.zeros(m)
    grid, kind = course.lambdas, course.kind
    if family.is_least_squares:  # Its coordinates need not be rows.
        likelihood = family.likelihood(data.response, np.ones(m))
    else:
        likelihood = family.likelihood(sample.y, sample.row_weights / data.n)
        scale, offset, lead = sample.per_sd(np.ones(m)), sample.shift, int(sample.has_level)
        start = start[1 - lead :]
    width = len(likelihood.rows.targets)
    starts = np.append(np.arange(lead), rotation.starts + lead)
    weights = np.append(np.zeros(lead), rotation.weights)
    is_coarse = course.tol >= _SINGLE_PRECISION[0] and rotation.columns.size > _SINGLE_PRECISION[1]
    for dtype in (np.float32, np.float64)[not (is_coarse and grid[-1] > 0) :]:
        columns: Any = np.concatenate([1 / scale[None][:lead], rotation.columns], dtype=dtype)
        active, beta, converged = solve_likelihood_path(
            likelihood.rows,
            np.tile(offset, (width, 1)),
            Groups(columns, scale, starts, weights, start.ravel()),
            course._replace(max_size=course.max_size + lead),
            likelihood.saturated,
            family.least_deviance,
        )
        if converged.all() or kind:  # Only nearly collinear columns need more digits.
            break
    beta = beta.reshape(len(beta), len(active), width)
    return active[lead:] - lead, beta[:, lead:], beta[:, :lead].sum(axis=1), converged
