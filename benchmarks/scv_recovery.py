"""How often each rule finds the true groups of the paper's simulation and its variations."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats.datasets import make_scv_simulation

warnings.simplefilter("ignore", scvstats.ScvstatsWarning)
METHODS = {
    "adaptive": scvstats.scv_gs,
    "paper": partial(scvstats.scv_gs, rule="paper"),
    "scv_lv": scvstats.scv_lv,
}
CASES = {
    **{f"n = {n}": {"n": n} for n in (25, 50, 100, 200, 500, 5000)},
    "50 groups": {"n_groups": 50},
    "920 noise columns": {"n_noise": 920},
    "weak": {"n": 100, "x_noise": 1},
}

print("The paper's design, 200 runs; coefficients over runs with the right groups and terms")
for name, method in METHODS.items():
    exact, effects = [], []
    for seed in range(1000, 1200):
        data, truth = make_scv_simulation(rng=seed)
        fit = method("y ~ .", data)
        exact.append(adjusted_rand_score(truth.group, fit.clusters) == 1)
        terms = [f"LV{fit.clusters[variable]}" for variable in ("x1", "x21", "x41")]
        if exact[-1] and set(terms) == set(fit.term_table.index):
            effects.append(fit.term_table.coef[terms].to_numpy())
    print(
        f"{name}: exact {np.mean(exact):.1%}; {len(effects)} runs, "
        f"mean {np.mean(effects, axis=0).round(2)}, sd {np.std(effects, axis=0).round(2)}"
    )

print("\nMean adjusted Rand index, 50 runs")
scores = [
    (case, name, adjusted_rand_score(truth.group, METHODS[name]("y ~ .", data).clusters))
    for case, options in CASES.items()
    for data, truth in (make_scv_simulation(**options, rng=seed) for seed in range(1000, 1050))
    for name in ("adaptive", "paper")
]
frame = pd.DataFrame(scores, columns=["case", "rule", "ari"])
print(frame.pivot_table("ari", "case", "rule", sort=False).round(3))
