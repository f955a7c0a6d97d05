"""Newton's method for many classes, without their Hessian.

With K classes and k terms the Hessian has (Kk)² entries, each a sum over the rows. Its product with
a step costs only Kk such sums, so the step is found by conjugate gradients (Dembo & Steihaug 1983).
Each class's own block of the Hessian preconditions them, and about ten are then enough.

Adding the same to every class changes no chance, so coefficients and steps are kept summing to 0.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import KernelRows
from scvstats._families.likelihood import Likelihood
from scvstats._numerics.tolerances import TIE

MANY_CLASSES = 8  # From here on the Hessian costs more than doing without it.
_SOLVED = 1e-6  # Of the first squared misfit. The next of Newton's steps mends the rest.


def truncated_newton(
    rows: KernelRows, z: Floats, offset: Floats, precisions: Floats, beta: Floats, tol: float
) -> float:
    """As ``newton_kernels.newton``, for the multinomial family."""
    from scvstats._families.newton_kernels import MAX_NEWTON

    likelihood, coefficients = Likelihood(rows, 0.0), beta.reshape(len(z), len(offset)).T
    coefficients -= coefficients.mean(axis=0)
    best, step = np.inf, np.zeros_like(coefficients)
    for _ in range(MAX_NEWTON):
        loss, score, chances = likelihood.at(coefficients @ z + offset)
        objective = loss + np.sum(precisions * coefficients**2)
        if not objective <= best + TIE * abs(best):  # Go back half way.
            step /= 2
            coefficients -= step
            continue
        best, gradient = objective, score @ z.T - precisions * coefficients
        step = _newtons_step(z, rows.weights, chances, precisions, gradient)
        coefficients += step
        if (gain := float(np.sum(step * gradient))) < tol:
            return loss - gain
    return loss


def _newtons_step(
    z: Floats, weights: Floats, chances: Floats, precisions: Floats, gradient: Floats
) -> Floats:
    """The Hessian's inverse times the ``gradient``, with a row for each class."""
    expected = chances * weights
    own_blocks = np.array([z * curvatures @ z.T for curvatures in expected * (1 - chances)])
    inverses = np.linalg.inv(own_blocks + np.diag(precisions))

    def times_hessian(change: Floats) -> Floats:
        moves = change @ z
        moves -= np.einsum("ci,ci->i", chances, moves)
        moves *= expected
        return np.asarray(moves @ z.T + precisions * change)

    def preconditioned(misfit: Floats) -> Floats:
        guess = np.einsum("cab,cb->ca", inverses, misfit - misfit.mean(axis=0))
        return np.asarray(guess - guess.mean(axis=0))

    step, misfit = np.zeros(gradient.shape), gradient.copy()
    direction = preconditioned(misfit)
    square = first = np.sum(direction * misfit)
    for _ in range(gradient.size):
        if square <= _SOLVED * first:
            break
        image = times_hessian(direction)
        length = square / np.sum(direction * image)
        step += length * direction
        misfit -= length * image
        guess = preconditioned(misfit)
        before, square = square, np.sum(guess * misfit)
        direction = guess + square / before * direction
    return step
