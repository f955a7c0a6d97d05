"""A table whose truth bends and interacts, and a response for each family."""

import numpy as np
import pandas as pd

from tests.helpers import noise

FAMILIES = {
    "gaussian": ("y", {}),
    "binomial": ("yes", {}),
    "trials": ("cbind(hits, misses)", {}),
    "poisson": ("count", {"family": "poisson"}),
    "ordinal": ("grade", {}),
    "cox": ("Surv(time, event)", {}),
}
RIGHT = "x0 + x1 + x2 + x3 + x4 + x5 + site"


def truth(data):
    """x0 is U-shaped, x1 and x2 interact, and x3 is straight."""
    return data.x0.abs() + 0.5 * data.x1 + 0.6 * data.x1 * data.x2 + 0.5 * data.x3 - 0.8


def table(n=500, seed=0):
    rng, data = np.random.default_rng([seed, 1]), noise(n, 6, seed)
    eta = truth(data)
    hits, times = rng.binomial(5, 1 / (1 + np.exp(-eta))), rng.exponential(np.exp(-eta))
    latent = 2 * eta + rng.logistic(size=n)
    return data.assign(
        site=rng.choice([*"abc"], n),
        y=eta + rng.normal(0, 0.5, n),
        yes=latent > 0,
        hits=hits,
        misses=5 - hits,
        count=rng.poisson(np.exp(1 + eta / 2)),
        grade=pd.cut(latent, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"]),
        time=times.clip(max=3),
        event=times < 3,
    )
