"""The simulation of supervised variable clustering."""

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count, check_rng
from scvstats.datasets._draws import numbered

_SIZES = (20, 20, 10, 10, 20)  # The paper's, as are the effects.
_EFFECTS = (6.0, 1.5, 2.0)


def make_scv_simulation(
    n: int = 50,
    *,
    n_groups: int = 5,
    n_noise: int = 0,
    x_noise: float = 0.4,
    y_noise: float = 1.0,
    rng: Seed = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The simulation of Liu, Wang & Wang (2019): five groups of variables, three of which matter.

    Each variable is plus or minus its group's factor Z, plus normal noise with SD ``x_noise``.
    The groups have 20, 20, 10, 10 and 20 members, and y = 6 Z1 + 1.5 Z2 + 2 Z3 + noise.
    cor(Z2, Z3) = 0.5 is the paper's. The rest is our reconstruction: unit variances, 0.5 between
    Z1 and those two, 0.1 between other pairs, alternating signs, and ``y_noise`` = 1.

    Groups past the fifth have 20 members and independent factors. ``n_noise`` adds independent
    standard normal columns.

    Returns
    -------
    data : DataFrame
        ``x1``, ``x2``, ... and ``y``.
    truth : DataFrame
        For each predictor, its ``group`` (a noise column has one to itself), the ``effect`` of
        that group's factor, and ``coef``, its coefficient in the population regression.
    """
    generator = check_rng(rng)
    n, n_noise = check_count("n", n), check_count("n_noise", n_noise, 0)
    sizes = np.array([*_SIZES, *[20] * (check_count("n_groups", n_groups, 5) - 5)])
    correlations = np.full((5, 5), 0.1)
    correlations[:3, :3] = 0.5
    np.fill_diagonal(correlations, 1)
    factors = generator.standard_normal((n, n_groups))
    factors[:, :5] = factors[:, :5] @ np.linalg.cholesky(correlations).T

    groups = np.repeat(np.arange(n_groups), sizes)
    signs = np.resize([1, -1], len(groups))
    x = generator.standard_normal((n, len(groups) + n_noise))
    x[:, : len(groups)] = signs * factors[:, groups] + x_noise * x[:, : len(groups)]
    y = factors[:, :3] @ _EFFECTS + y_noise * generator.standard_normal(n)

    # A group's signed mean is its factor plus noise, and carries all that the group knows.
    effects, on_means = np.zeros((2, n_groups))
    effects[:3] = _EFFECTS
    covariance = correlations + np.diag(x_noise**2 / sizes[:5])
    on_means[:5] = np.linalg.solve(covariance, correlations @ effects[:5])
    data = numbered(x)
    truth = pd.DataFrame(
        {
            "group": np.append(groups, n_groups + np.arange(n_noise)) + 1,
            "effect": np.pad(effects[groups], (0, n_noise)),
            "coef": np.pad(signs * (on_means / sizes)[groups], (0, n_noise)),
        },
        data.columns,
    )
    return data.assign(y=y), truth


def make_questionnaire(n: int = 500, *, rng: Seed = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Answers from 1 to 5 to items on five traits, which correlate at 0.3. The design is ours.

    A trait has five to eight items, with loadings from 0.4 to 0.7, and three in ten are reversed.
    Returns the data and a frame with each item's ``trait`` and ``loading``.
    """
    generator, n = check_rng(rng), check_count("n", n)
    traits = np.repeat(np.arange(5), generator.integers(5, 9, 5))
    p = len(traits)
    loadings = generator.uniform(0.4, 0.7, p) * generator.choice([1, -1], p, p=[0.7, 0.3])
    scores = generator.multivariate_normal(np.zeros(5), 0.3 + 0.7 * np.eye(5), n, method="cholesky")
    felt = scores[:, traits] * loadings + np.sqrt(1 - loadings**2) * generator.standard_normal(
        (n, p)
    )
    data = pd.DataFrame(
        1 + np.digitize(felt, [-1.3, -0.5, 0.5, 1.3]), columns=[f"q{j + 1}" for j in range(p)]
    )
    return data, pd.DataFrame({"trait": traits + 1, "loading": loadings}, data.columns)
