"""The simulation of sparse monotone clustering."""

import numpy as np
import pandas as pd

from scvstats._arguments import Seed, check_count, check_fraction, check_rng


def make_smocl_simulation(
    n: int = 200,
    *,
    n_clusters: int = 4,
    ordinal_signal: float = 1.0,
    nominal_signal: float = 1.0,
    nominal_copies: int = 1,
    n_noise: int = 13,
    n_correlated: int = 0,
    outliers: float = 0.0,
    rng: Seed = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The simulation of Chung, An, Cha & Ahn: ordered clusters hidden among unordered ones.

    In ordinal cluster k the three ``ord`` variables have means ``ordinal_signal`` times
    10 / (1 + exp(-3 (k - 2.5))), -exp(k) / 5 and 9 ln k. Independently, each of four ``nom``
    variables is 10 times ``nominal_signal`` in a nominal cluster of its own. All of these and the
    ``noise`` variables have standard normal noise, and are then standardised.

    The other arguments are our variations. ``n_clusters`` spreads k over 1 to 4 in that many
    steps and scales the means to keep the gaps. ``nominal_copies`` repeats the nominal variables
    with fresh noise, ``n_correlated`` of the noise variables correlate 0.6, and the share
    ``outliers`` of cells is replaced by values 10 to 30 SD from the mean.

    Returns
    -------
    data : DataFrame
    truth : DataFrame
        Each row's ``ordinal`` and ``nominal`` cluster.
    """
    generator, n = check_rng(rng), check_count("n", n, 4)
    ordinal = np.arange(n) * check_count("n_clusters", n_clusters, 2) // n
    nominal = generator.permutation(n) % 4
    k = np.linspace(1, 4, n_clusters)[ordinal]
    means = np.column_stack([10 / (1 + np.exp(-3 * (k - 2.5))), -np.exp(k) / 5, 9 * np.log(k)])
    indicators = np.tile(np.eye(4)[nominal], check_count("nominal_copies", nominal_copies, 0))
    noise = generator.standard_normal((n, check_count("n_noise", n_noise, 0)))
    noise[:, : check_count("n_correlated", n_correlated, 0)] += np.sqrt(
        1.5
    ) * generator.standard_normal((n, 1))
    blocks = {
        "ord": ordinal_signal * (n_clusters - 1) / 3 * means
        + generator.standard_normal(means.shape),
        "nom": 10 * nominal_signal * indicators + generator.standard_normal(indicators.shape),
        "noise": noise,
    }
    x = np.hstack(list(blocks.values()))
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    stray = generator.random(x.shape) < check_fraction("outliers", outliers, zero=True)
    x[stray] = generator.choice([-1, 1], stray.sum()) * generator.uniform(10, 30, stray.sum())
    names = [f"{kind}{j + 1}" for kind, block in blocks.items() for j in range(block.shape[1])]
    truth = pd.DataFrame({"ordinal": ordinal + 1, "nominal": nominal + 1})
    return pd.DataFrame(x, columns=names), truth
