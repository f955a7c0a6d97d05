"""How much of the default grid of λ the folds have to score.

Paths crawl near saturation, where nothing is chosen. So the grid is scored only until the error has
turned, and beyond its end while the error still falls. Each further stretch solves the folds again
from the top, so the first is a guess that is meant to suffice.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.tolerances import TINY
from scvstats._paths.fitting import Fitter
from scvstats._paths.path import Path

BEYOND = 8  # Points of the grid past the best, and all worse, that show the error has turned.
EXTENSION = 25  # Points that are added while the error is still falling.
_MOST_LAMBDAS = 300  # By then λ is 1e-6 of the first or less, and rounding rules.
_LEAST_GAIN = 0.002  # Of the error, over the last points. Less is not worth a longer grid.
_EXACT = 1e-12  # Of the first error. Below it the fit is exact.

_ALWAYS_SCORED = 40  # Models up to this size cost little.
_CHEAP = 1.3  # Times the root of the columns: a sweep of such a model costs about a pass over them.
_GUESS_PRICE = 3  # Of a parameter. Cross-validation seldom goes far beyond what this chooses.
_SATURATED = 0.6  # Of the rows. With more parameters the deviance collapses, and guides no guess.


def continued(lambdas: Floats, count: int) -> Floats:
    """A grid that falls by one ratio, taken on to at least ``count`` values."""
    steps = np.arange(1, count - len(lambdas) + 1)
    return np.append(lambdas, lambdas[-1] * (lambdas[1] / lambdas[0]) ** steps)


def first_reach(fitter: Fitter, path: Path) -> int:
    """How many λ to score first: all the cheap ones, and twice ``BEYOND`` past a guess at the best.

    The guess is by a criterion with the small-sample correction of generalised cross-validation.
    """
    sample, data, sizes = fitter.sample, fitter.data, path.supports.sum(axis=1)
    cheap_size = max(_ALWAYS_SCORED, _CHEAP * np.sqrt(len(data.columns)))
    n_cheap = int(np.sum(np.maximum.accumulate(sizes) <= cheap_size))
    if n_cheap == len(sizes):
        return n_cheap
    df = sizes * sample.family.effects_per_column
    n = data.n * sample.informative_share * sample.family.effects_per_column
    criteria = fitter.deviances(path) + _GUESS_PRICE * df * n / np.maximum(n - df, 1)
    guess = int(np.argmin(np.where(df < _SATURATED * n, criteria, np.inf)))
    return min(max(guess + 2 * BEYOND, n_cheap), len(sizes))


def next_reach(errors: Floats, available: int, stride: int) -> int:
    """How many λ to score, given the ``errors`` of those so far and the length of the grid."""
    count, best = len(errors), int(errors.argmin())
    if count < available:
        if best < count - BEYOND:
            return count
        return min(count + (stride if best >= count - 3 else BEYOND), available)
    gain = 1 - errors[-1] / max(errors[max(count - BEYOND, 0)], TINY)
    is_falling = best >= count - 2 and gain > _LEAST_GAIN and errors[-1] > _EXACT * errors[0]
    return count + stride if is_falling and count < _MOST_LAMBDAS else count
