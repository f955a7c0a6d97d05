"""The simulations of the CSUV paper (Yuen & Fryzlewicz 2020).

The four families are the paper's, and all their parameters are our reconstruction. Each function
returns the data, ``x1``, ``x2``, ... and ``y``, and the truth: a ``coef`` for each predictor.
"""

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count, check_fraction, check_rng
from scvstats._arrays import Floats
from scvstats.exceptions import ScvstatsError

Simulation = tuple[pd.DataFrame, pd.DataFrame]


def make_lasso_example(n: int = 50, *, noise: float = 3.0, rng: Seed = 0) -> Simulation:
    """Eight variables correlated 0.5^|j - k|, with coefficients 3, 1.5, 0, 0, 2, 0, 0, 0.

    Returns the data and a frame with each predictor's true ``coef``.
    """
    generator = check_rng(rng)
    x = _chain(_normal(generator, n, 8), 0.5)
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
    x = _chain(_normal(generator, n, p), check_fraction("rho", rho, zero=True))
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
    own = np.sqrt(1 - rho) * _normal(generator, n, p)
    x = own + np.sqrt(rho) * _normal(generator, n, 10)[:, np.arange(p) % 10]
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
    x = _normal(generator, n, p) + _normal(generator, n, n_factors) @ _normal(
        generator, n_factors, p
    )
    return _respond(generator, x, _sparse(generator, p, n_true), noise)


def _normal(generator: np.random.Generator, n: int, p: int) -> Floats:
    return generator.standard_normal((check_count("p", p), check_count("n", n))).T


def _chain(x: Floats, rho: float) -> Floats:
    for j in range(1, x.shape[1]):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    return x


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
    names = [f"x{j + 1}" for j in range(x.shape[1])]
    y = x @ coefficients + noise * generator.standard_normal(len(x))
    data = pd.DataFrame(np.column_stack([x, y]), columns=[*names, "y"])
    return data, pd.DataFrame({"coef": coefficients}, names)
