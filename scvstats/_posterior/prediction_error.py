"""How far a prediction may be from the truth, where there are too many columns to fit them all.

The errors of one selected model leave out the doubt about which model is right. So we take the
covariance of the coefficients over draws from the posterior. It is kept as a root R, with a row for
each draw, so that a new row x has the standard error |R [1, x]| and no p × p matrix is needed.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.linearised import Linearised
from scvstats._numerics.blocks import blocks, in_blocks
from scvstats._numerics.curves import NO_CURVES, Curves
from scvstats._numerics.qr import triangle_of
from scvstats._posterior.approximation import Approximation
from scvstats._posterior.averaging import Start, approximation_for_prediction, draw_for_prediction
from scvstats._posterior.model_space import ModelSpace
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable

_DRAWS = 160  # They give a standard error to about 6%.
_EXPECTED = 3  # Terms. A prior of one predicts best, but intervals need room for what it misses.


@dataclass(frozen=True, eq=False)
class PredictionError:
    """The linear predictor is ``[1, x] @ centre``, give or take ``|root @ [1, x]|``.

    Any ``curves`` follow the columns of x. A new observation adds the variance ``noise``.
    """

    centre: Floats
    root: Floats
    noise: float
    df: float
    curves: Curves = NO_CURVES

    def without_rows(self) -> "PredictionError":
        """A copy whose root holds only the covariance, where it may have had a row per subject."""
        return replace(self, root=triangle_of(self.root))

    def at(self, x: Floats, means: Floats) -> tuple[Floats, Floats]:
        """Each row's centre and standard error. A column's mean stands in where it is missing."""
        centres, errors = np.empty((2, len(x)))
        for rows in in_blocks(np.arange(len(x)), len(self.centre)):
            filled = np.where(np.isnan(x[rows]), means, x[rows])
            filled = self.curves.appended_to(filled, filled) if self.curves else filled
            centres[rows] = self.centre[0] + filled @ self.centre[1:]
            errors[rows] = np.linalg.norm(self.root[:, 0] + filled @ self.root[:, 1:].T, axis=1)
        return centres, errors


def posterior_error(problem: SelectionProblem, table: TermTable, chosen: Start) -> PredictionError:
    """The error about the average over models. The draws are always the same."""
    space, start = chosen.space(problem, table)
    sample = space.sample
    normal = approximation_for_prediction(space, space.fit_of(start).eta, len(start))
    slopes, draws, noise = _sample_slopes(space, normal, start)
    root = _root(space, normal.linear, draws, noise)
    if chosen.curves:
        # Broken lines only approximate a truth. So each curve counts as one more parameter, whose
        # variance is spread evenly over the rows.
        root = np.vstack([root, np.zeros(root.shape[1])])
        root[-1, 0] = np.sqrt(len(chosen.curves) * noise) / np.linalg.norm(normal.linear.roots)
    model, eta, _ = space.completed(slopes)
    if normal.variance is not None:  # That σ² includes a design effect, which a new row lacks.
        noise = sample.family.noise(sample.y, sample.row_weights, eta[None])
        noise /= 1 - len(start) / len(eta)
    df = min(sample.n_subjects - 1, max(len(eta) - len(start) - 1, 1))
    centre = np.append(model.level - model.at_origin, model.effects)
    return PredictionError(centre, root, float(noise), float(df), space.curves)


def _sample_slopes(
    space: ModelSpace, normal: Approximation, start: Ints
) -> tuple[Floats, Floats, float]:
    """The mean of the columns' slopes, some draws of them, and the mean of σ²."""
    if len(space) == 0:  # Everything is kept.
        p, resid = len(space.means), normal.resid
        df = max(space.n - len(space.sample.kept) - 1, 1)
        return np.zeros(p), np.zeros((_DRAWS, p)), normal.variance or float(resid @ resid / df)
    rng = np.random.default_rng(0)
    posterior, draws = draw_for_prediction(space, normal, start, rng, _EXPECTED)
    slopes = posterior.drawn_slopes(draws.thinned(_DRAWS), rng)
    return posterior.mean_slopes(draws), slopes, float(draws.variances.mean())


def _root(space: ModelSpace, linear: Linearised, draws: Floats, noise: float) -> Floats:
    """A root of the covariance of the intercept and the slopes.

    The kept terms and the level make up for what the other slopes do in each draw. They also have
    least-squares errors of their own, which take a further row each.
    """
    sample, kept, p = space.sample, space.kept, draws.shape[1]
    deviations = (draws - draws.mean(axis=0)) / np.sqrt(len(draws) - 1)
    q, r = np.linalg.qr(linear.embed(sample.x.T[kept], sample.intercept).T)
    moves = linear.embed(_moves(deviations, sample.x), sample.intercept)
    deviations[:, kept] -= np.linalg.solve(r, q.T @ moves.T).T

    root = np.zeros((len(draws) + len(kept) + 1, p + 1))
    intercepts, slopes = root[:, 0], root[:, 1:]
    slopes[: len(draws)] = deviations
    slopes[len(draws) : -1, kept] = np.linalg.inv(r).T * np.sqrt(noise)
    means = linear.means(sample.x.T) if sample.has_level else space.means
    intercepts[:] = -slopes @ means
    if sample.has_level:
        intercepts[-1] = np.sqrt(noise / (linear.roots @ linear.roots))
    return root


def _moves(slopes: Floats, x: Floats) -> Floats:
    """``slopes @ x.T``, in blocks between which Ctrl-C is heard."""
    return np.asarray(sum(slopes[:, part] @ x.T[part] for part in blocks(x.shape[1], len(slopes))))
