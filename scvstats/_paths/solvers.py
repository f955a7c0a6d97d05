"""The two solvers of a path, from the fit of the unpenalised columns to the kernels and back.

Least squares has a solver of its own, since that is over twice as fast as the one that serves
every likelihood.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.likelihood import Likelihood
from scvstats._families.newton import FLAT_PRIOR
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import ROUNDING
from scvstats._paths.rotations import Rotation
from scvstats._sample.sample import Sample

if TYPE_CHECKING:
    from scvstats._paths.descent_kernels import Course

_COARSEST_TOL = 1e-5  # The least tolerance that single precision can meet.
_COARSE_CELLS = 200_000  # From here on single precision pays.


class Solution(NamedTuple):
    """The ``active`` rotated columns, and at each λ solved their coefficients and the levels."""

    active: Ints
    beta: Floats
    levels: Floats
    converged: Mask


class LeastSquaresPath:
    """The path for a response of length 1, and so for a λ that is measured in ``unit``.

    The unpenalised columns begin at ``start``, and ``pull`` is the residual that they leave.
    """

    def __init__(self, sample: Sample, data: Standardised, rotation: Rotation) -> None:
        self.family, self.data, self.rotation = sample.family, data, rotation
        self.unit = data.response_length / np.sqrt(data.n)
        forced = rotation.columns[rotation.is_forced]
        self.start = np.linalg.lstsq(forced.T, data.response, rcond=1e-7)[0]
        self.pull = (data.response - self.start @ forced)[None]

    def run(self, course: "Course") -> Solution:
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
        return Solution(active, beta[:, :, None], np.zeros((len(beta), 1)), converged)


class LikelihoodPath:
    """The path of any other family. ``pull`` is the score at the unpenalised columns' fit."""

    unit = 1.0

    def __init__(self, sample: Sample, data: Standardised, rotation: Rotation) -> None:
        self.sample, self.data, self.rotation = sample, data, rotation
        forced = sample.per_sd(rotation.columns[rotation.is_forced])
        null = sample.fit(forced, FLAT_PRIOR, tol=ROUNDING)
        self.start = null.coefficients if sample.has_level else null.slopes
        score = sample.likelihood.at(null.eta).score / sample.likelihood_weights.sum()
        self.pull = sample.per_sd(score)

    def run(self, course: "Course") -> Solution:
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
) -> Solution:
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
    return Solution(active[lead:] - lead, beta[:, lead:], beta[:, :lead].sum(axis=1), converged)
