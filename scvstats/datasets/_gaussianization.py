"""Simulations for the methods built on normal scores, after Mai, He & Zou (2023).

The heavy-tailed variations are our own.
"""

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_choice, check_count, check_rng
from scvstats._arrays import Floats
from scvstats.datasets._draws import chain, normal, numbered


def make_chain_graph(
    n: int = 300, p: int = 100, *, margins: str = "cauchy", rng: Seed = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Normal variables correlated 0.5^|j - k|, seen on "normal", "exp" or "cauchy" margins.

    Returns the data and the true edges, ``source`` and ``target``, which join neighbours.
    """
    check_choice("margins", margins, ("normal", "exp", "cauchy"))
    z = chain(normal(check_rng(rng), n, p), 0.5)
    data = numbered(z if margins == "normal" else np.exp(z) if margins == "exp" else _to_cauchy(z))
    return data, pd.DataFrame({"source": data.columns[:-1], "target": data.columns[1:]})


def make_two_classes(
    n: int = 200, p: int = 2000, *, noise: str = "cauchy", shift: float | None = None, rng: Seed = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Independent "normal" or "cauchy" variables, of which ten are shifted in class "b" of ``y``.

    ``shift`` is 2 for Cauchy noise and 0.81 for normal noise, where the least possible error is
    then 10%. Returns the data and a frame with each predictor's ``shift``.
    """
    check_choice("noise", noise, ("normal", "cauchy"))
    generator = check_rng(rng)
    z = normal(generator, n, check_count("p", p, 10))
    is_second = generator.random(n) < 0.5
    shifts = (np.arange(p) < 10) * (
        {"normal": 0.81, "cauchy": 2.0}[noise] if shift is None else shift
    )
    data = numbered((z if noise == "normal" else _to_cauchy(z)) + np.outer(is_second, shifts))
    return data.assign(y=np.where(is_second, "b", "a")), pd.DataFrame(
        {"shift": shifts}, data.columns
    )


def make_screening(
    n: int = 200, p: int = 2000, *, noise: str = "cauchy", rng: Seed = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """y = x1 + x2 + x12 + x22 plus "normal" or "cauchy" noise, the x correlated 0.5^|j - k|.

    Returns the data and a frame with each predictor's true ``coef``.
    """
    check_choice("noise", noise, ("normal", "cauchy"))
    generator = check_rng(rng)
    data = numbered(chain(normal(generator, n, check_count("p", p, 22)), 0.5))
    coefficients = data.columns.isin(["x1", "x2", "x12", "x22"]).astype(float)
    errors = generator.standard_normal(n)
    y = data.to_numpy() @ coefficients + (errors if noise == "normal" else _to_cauchy(errors))
    return data.assign(y=y), pd.DataFrame({"coef": coefficients}, data.columns)


def _to_cauchy(z: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(np.tan(np.pi * (ndtr(z) - 0.5)))
