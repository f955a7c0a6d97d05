"""Penalised paths: deviance / (2n) + Σ P(|b_j|) on standardised columns, as in ncvreg.

A path starts at the least λ that admits nothing, and each fit starts from the last.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.base import UNLIMITED
from scvstats._families.newton import identified
from scvstats._numerics.standardise import Standardised
from scvstats._paths.fitting import Fitter
from scvstats._paths.path import Path, Penalty, Solver
from scvstats._paths.rotations import Rotation

GRID_SIZE = 100  # As in glmnet and ncvreg, whose ratios of last to first we also take.
_LEAST_L1_RATIO = 1e-3  # Ridge empties no model, so as in glmnet its grid starts where this would.


def solve(
    fitter: Fitter,
    penalty: Penalty,
    solver: Solver,
    lambdas: Floats | None = None,
    max_size: int = UNLIMITED,
    leaps_early: bool = True,
) -> Path:
    """The path at decreasing ``lambdas``, or on the default grid until it passes ``max_size``.

    Unless it ``leaps_early``, the lasso takes Newton steps only as seldom as other penalties do.
    """
    from scvstats._paths.descent_kernels import CONVEX, MCP, SCAD, Course

    sample, data = fitter.sample, fitter.data
    if fitter.has_nothing_to_fit:
        return _constant_path(data, np.zeros(1) if lambdas is None else lambdas)
    units = sample.units if solver.by_term else []
    rotation = Rotation.of(data, solver.weights[data.positions], units, penalty.shape == 0)
    problem = fitter.path_solver(sample, data, rotation)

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
            leaps_early=leaps_early and penalty.is_convex and penalty.shape == 1,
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
