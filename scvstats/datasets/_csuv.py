"""The simulations of the CSUV paper (Yuen & Fryzlewicz 2020).

The four designs are the paper's, and all their parameters are our reconstruction. Each function
returns the data, ``x1``, ``x2``, ... and ``y``, and the truth: a ``coef`` for each predictor.
"""

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count, check_fraction, check_rng
from scvstats._arrays import Floats
from scvstats.datasets._draws import chain, normal, numbered
from scvstats.exceptions import ScvstatsError

Simulation = tuple[pd.DataFrame, pd.DataFrame]


def make_lasso_example(n: int = 50, *, noise: float = 3.0, rng: Seed = 0) -> Simulation:
    """Eight variables correlated 0.5^|j - k|, with coefficients 3, 1.5, 0, 0, 2, 0, 0, 0.

    Returns the data and a frame with each predictor's true ``coef``.
    """
    generator = check_rng(rng)
    x = chain(normal(generator, n, 8), 0.5)
    return _respond(generator, x, np.array([3, 1.5, 0, 0, 2, 0, 0, 0]), noise)


def make_toeplitz(
    n: int = 100,
    p: int = 100,
    *,
    n_true: int = 5,
    rho: float = 0.9,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Simulation:
    """Variables correlated rho^|j - k|.

    ``n_true`` of them, placed at random, have coefficients of size 0.5 to 1.5, half of them
    negative. Returns the data and a frame with each predictor's true ``coef``.
    """
    generator = check_rng(rng)
    x = chain(normal(generator, n, p), check_fraction("rho", rho, zero=True))
    return _respond(generator, x, _sparse(generator, p, n_true), noise)


def make_block(
    n: int = 100,
    p: int = 100,
    *,
    n_true: int = 5,
    rho: float = 0.5,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Simulation:
    """Ten blocks: variables a multiple of ten apart correlate ``rho``. See ``make_toeplitz``."""
    generator, rho = check_rng(rng), check_fraction("rho", rho, zero=True)
    own = np.sqrt(1 - rho) * normal(generator, n, p)
    x = own + np.sqrt(rho) * normal(generator, n, 10)[:, np.arange(p) % 10]
    return _respond(generator, x, _sparse(generator, p, n_true), noise)


def make_factor(
    n: int = 100,
    p: int = 300,
    *,
    n_true: int = 10,
    n_factors: int = 2,
    noise: float = 1.0,
    rng: Seed = 0,
) -> Simulation:
    """X = F L + E, with all entries standard normal. See ``make_toeplitz``."""
    generator, n_factors = check_rng(rng), check_count("n_factors", n_factors)
    x = normal(generator, n, p) + normal(generator, n, n_factors) @ normal(generator, n_factors, p)
    return _respond(generator, x, _sparse(generator, p, n_true), noise)


def _sparse(generator: np.random.Generator, p: int, n_true: int) -> Floats:
    if check_count("n_true", n_true, 0) > p:
        raise ScvstatsError(f"n_true must be at most p, which is {p}, not {n_true}.")
    coefficients = np.zeros(p)
    sizes = generator.uniform(0.5, 1.5, n_true)
    coefficients[generator.choice(p, n_true, replace=False)] = np.resize([1, -1], n_true) * sizes
    return coefficients


def _respond(
    generator: np.random.Generator, x: Floats, coefficients: Floats, noise: float
) -> Simulation:
    data, y = numbered(x), x @ coefficients + noise * generator.standard_normal(len(x))
    return data.assign(y=y), pd.DataFrame({"coef": coefficients}, data.columns)
