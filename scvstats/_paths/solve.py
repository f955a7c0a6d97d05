"""Penalised paths: deviance / (2n) + Σ P(|b_j|) on standardised columns, as in ncvreg.

A path starts at the least λ that admits nothing, and each fit starts from the last. Least squares
has a solver of its own, since it is over twice as fast as the one that serves every likelihood.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import UNLIMITED
from scvstats._families.likelihood import Likelihood
from scvstats._families.newton import FLAT_PRIOR, identified
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import ROUNDING
from scvstats._paths.path import Path, Penalty, Solver
from scvstats._paths.rotations import Rotation
from scvstats._sample.sample import Sample

if TYPE_CHECKING:
    from scvstats._paths.descent_kernels import Course

GRID_SIZE = 100  # As in glmnet and ncvreg, whose ratios of last to first we also take.
_LEAST_L1_RATIO = 1e-3  # Ridge empties no model, so as in glmnet its grid starts where this would.
_COARSEST_TOL = 1e-5  # The least tolerance that single precision can meet.
_COARSE_CELLS = 200_000  # From here on single precision pays.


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
    from scvstats._paths.descent_kernels import CONVEX, MCP, SCAD, Course

    kind = _LeastSquares if sample.family.is_least_squares else _Likelihood
    if kind.has_nothing_to_fit(data):
        return _constant_path(data, np.zeros(1) if lambdas is None else lambdas)
    units = sample.units if solver.by_term else []
    rotation = Rotation.of(data, solver.weights[data.positions], units, penalty.shape == 0)
    problem = kind(sample, data, rotation)

    n = data.n * sample.informative_share
    grid, lead_in = _default_grid(rotation.entry(problem.pull), penalty, n, len(data.columns)), 0
    if lambdas is not None:
        # Coming down from the empty model is quicker, and picks MCP's and SCAD's local minimum.
        lead_in = int(np.sum(grid * problem.unit > lambdas[0] * (1 + 1e-12)))
        grid = np.concatenate([grid[:lead_in], lambdas / problem.unit])
    found = problem.run(
        Course(
            lambdas=grid,
            kind={"mcp": MCP, "scad": SCAD}.get(penalty.name, CONVEX),
            shape=penalty.shape,
            tol=solver.tol,
            max_sweeps=solver.max_sweeps,
            stops_early=penalty.is_convex and penalty.shape > 0 and lambdas is None,
            max_size=max_size,
        )
    )

    fits = np.arange(len(found.converged))
    if lambdas is not None:  # A path that ends in a perfect fit stays there.
        fits = np.arange(lead_in, len(grid)).clip(max=len(fits) - 1)
    active, beta = rotation.back(found.active, found.beta[fits])
    return Path(
        lambdas=grid[fits] * problem.unit if lambdas is None else lambdas,
        columns=data.positions[active],
        means=data.means[active],
        levels=identified(found.levels[fits] + data.response_mean),
        slopes=identified(beta * (problem.unit * np.sqrt(data.n) / data.lengths[active, None])),
        converged=found.converged[fits],
    )


def _default_grid(entry: float, penalty: Penalty, n: float, p: int) -> Floats:
    if penalty.is_convex:
        entry, ratio = entry / max(penalty.shape, _LEAST_L1_RATIO), 0.01 if n < p else 1e-4
    else:
        ratio = 1e-3 if n > p else 0.05
    return np.asarray(entry * ratio ** np.linspace(0, 1, GRID_SIZE))


def _constant_path(data: Standardised, lambdas: Floats) -> Path:
    count = len(lambdas)
    levels, slopes = np.full((count, 1), data.response_mean), np.empty((count, 0, 1))
    return Path(lambdas, np.empty(0, dtype=int), np.empty(0), levels, slopes, np.ones(count, bool))


class _Solution(NamedTuple):
    """The ``active`` rotated columns, and at each λ solved their coefficients and the levels."""

    active: Ints
    beta: Floats
    levels: Floats
    converged: Mask


class _LeastSquares:
    """The path for a response of length 1, and so for a λ that is measured in ``unit``.

    The unpenalised columns begin at ``start``, and ``pull`` is the residual that they leave.
    """

    def __init__(self, sample: Sample, data: Standardised, rotation: Rotation) -> None:
        self.family, self.data, self.rotation = sample.family, data, rotation
        self.unit = data.response_length / np.sqrt(data.n)
        forced = rotation.columns[rotation.is_forced]
        self.start = np.linalg.lstsq(forced.T, data.response, rcond=1e-7)[0]
        self.pull = (data.response - self.start @ forced)[None]

    @staticmethod
    def has_nothing_to_fit(data: Standardised) -> bool:
        return data.is_degenerate

    def run(self, course: "Course") -> _Solution:
        from scvstats._paths.least_squares_kernels import solve_least_squares_path

        data, rotation = self.data, self.rotation
        if rotation.mixing is not None:  # Only the general solver takes groups.
            ones = np.ones(len(data.response))
            likelihood = self.family.likelihood(data.response, ones)
            return _descend(likelihood, rotation, ones, 0 * ones, self.start, course)
        start = np.zeros(len(data.columns))
        start[rotation.is_forced] = self.start
        active, beta, converged = solve_least_squares_path(
            data.columns, data.coarse, data.response, rotation.weights, start, course
        )
        return _Solution(active, beta[:, :, None], np.zeros((len(beta), 1)), converged)


class _Likelihood:
    """The path of any other family. ``pull`` is the score at the unpenalised columns' fit."""

    unit = 1.0

    def __init__(self, sample: Sample, data: Standardised, rotation: Rotation) -> None:
        self.sample, self.data, self.rotation = sample, data, rotation
        forced = sample.per_sd(rotation.columns[rotation.is_forced])
        null = sample.fit(forced, FLAT_PRIOR, tol=ROUNDING)
        self.start = null.coefficients if sample.has_level else null.slopes
        score = sample.likelihood.at(null.eta).score / sample.likelihood_weights.sum()
        self.pull = sample.per_sd(score)

    @staticmethod
    def has_nothing_to_fit(data: Standardised) -> bool:
        """The level has to be fitted in any case."""
        return False

    def run(self, course: "Course") -> _Solution:
        sample, family = self.sample, self.sample.family
        likelihood = family.likelihood(sample.y, sample.row_weights / self.data.n)
        scale = sample.per_sd(np.ones(len(sample.y)))
        return _descend(
            likelihood,
            self.rotation,
            scale,
            sample.shift,
            self.start,
            course,
            sample.has_level,
            family.least_deviance,
        )


def _descend(
    likelihood: Likelihood,
    rotation: Rotation,
    scale: Floats,
    offset: Floats,
    start: Floats,
    course: "Course",
    has_level: bool = False,
    least_deviance: float = 0.0,
) -> _Solution:
    """Run the general solver on the rotated columns times ``scale``.

    A level is one more unpenalised column, which comes first and is no part of a model's size.
    """
    from scvstats._paths.descent_kernels import CONVEX
    from scvstats._paths.likelihood_kernels import Groups, solve_likelihood_path

    width, lead = len(likelihood.rows.targets), int(has_level)
    starts = np.append(np.arange(lead), rotation.starts + lead)
    weights = np.append(np.zeros(lead), rotation.weights)
    course = course._replace(max_size=course.max_size + lead)
    is_coarse = course.tol >= _COARSEST_TOL and rotation.columns.size > _COARSE_CELLS
    for dtype in (np.float32, np.float64) if is_coarse and course.lambdas[-1] > 0 else [np.float64]:
        columns: Any = np.concatenate([1 / scale[None][:lead], rotation.columns], dtype=dtype)
        active, beta, converged = solve_likelihood_path(
            likelihood.rows,
            np.tile(offset, (width, 1)),
            Groups(columns, scale, starts, weights, start.ravel()),
            course,
            likelihood.saturated,
            least_deviance,
        )
        # More digits help nearly collinear columns, but not a concave penalty that cannot settle.
        if converged.all() or course.kind != CONVEX:
            break
    beta = beta.reshape(len(beta), len(active), width)
    return _Solution(active[lead:] - lead, beta[:, lead:], beta[:, :lead].sum(axis=1), converged)
