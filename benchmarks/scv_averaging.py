"""What averaging costs where the truth is sparse, and whether its probabilities can be trusted."""

from functools import partial

import numpy as np
from measure import simulate

import scvstats
from scvstats import datasets

DESIGNS = {
    "the paper's blocks": (50, datasets.make_scv_simulation),
    "lasso example": (50, datasets.make_lasso_example),
    "Toeplitz 0.5, p = 500": (100, partial(datasets.make_toeplitz, p=500, rho=0.5)),
    "Toeplitz 0.9": (100, datasets.make_toeplitz),
    "block": (100, datasets.make_block),
    "factor": (100, datasets.make_factor),
}


def run(seed, case):
    n, design = DESIGNS[case]
    data, truth = design(n + 500, rng=seed)
    plain, averaged = (scvstats.scv_gs("y ~ .", data[:n], average=each) for each in (False, True))
    errors = [np.mean((fit.predict(data[n:]) - data.y[n:]) ** 2) for fit in (plain, averaged)]
    is_real = (truth.get("effect", truth.coef) != 0).groupby(averaged.clusters).any()
    is_sure = averaged.cluster_inclusion > 0.9
    return {
        "RMSE over the plain fit's": (errors[1] / errors[0]) ** 0.5,
        "clusters above 0.9": is_sure.sum(),
        "of which unreal": (is_sure & ~is_real).sum(),
    }


simulate("Means", run, 100, DESIGNS)
