"""Pieces that several simulations share."""

import numpy as np
import pandas as pd

from scvstats._arguments import check_count
from scvstats._arrays import Floats


def normal(generator: np.random.Generator, n: int, p: int) -> Floats:
    """Independent standard normal columns."""
    return generator.standard_normal((check_count("p", p), check_count("n", n))).T


def chain(x: Floats, rho: float) -> Floats:
    """Make independent columns correlate rho^|j - k|, in place."""
    for j in range(1, x.shape[1]):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    return x


def numbered(x: Floats) -> pd.DataFrame:
    """A frame with columns ``x1``, ``x2``, ..."""
    return pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(x.shape[1])])
