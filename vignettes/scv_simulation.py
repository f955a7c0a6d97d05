"""
The simulation of the SCV-GS paper
==================================

Liu, Wang & Wang (2019) simulate 50 rows of 80 variables in five groups, with
y = 6 Z1 + 1.5 Z2 + 2 Z3 + noise. Do the methods find the groups and those three coefficients?
Some correlations of the design are our reconstruction; see ``make_scv_simulation``.
"""

# %%
import time
from functools import partial

import pandas as pd

import scvstats

METHODS = {
    "SCV-GS, paper": partial(scvstats.scv_gs, rule="paper"),
    "SCV-LV": scvstats.scv_lv,
    "SCV-GS, adaptive": scvstats.scv_gs,
}
EFFECTS = pd.Series({1: 6, 2: 1.5, 3: 2})

# %%
# Each true group is matched with the cluster that holds most of it.
records = []
for seed in range(100):
    data, truth = scvstats.datasets.make_scv_simulation(rng=seed)
    for name, method in METHODS.items():
        start = time.perf_counter()
        fit = method("y ~ .", data)
        seconds = time.perf_counter() - start
        on_latent = fit.latent_fit.params
        for group, clusters in fit.clusters.groupby(truth["group"]):
            home = clusters.mode()[0]
            records.append(
                {
                    "method": name,
                    "group": group,
                    "exact": (fit.clusters == home).equals(truth["group"] == group),
                    "coef": on_latent.get(f"LV{home}", 0),
                    "seconds": seconds,
                }
            )
runs = pd.DataFrame(records)

# %%
# Membership: in how many of 100 runs is a group found with no variable missing or added?
print(runs.pivot_table("exact", "method", "group", aggfunc="sum"))

# %%
# The coefficients of the three latent variables that matter, over all runs. A group that is not
# selected as a whole counts as 0.
coefficients = runs[runs["group"] <= 3].groupby(["method", "group"])["coef"].agg(["mean", "std"])
coefficients["bias"] = coefficients["mean"].sub(EFFECTS, level="group")
print(coefficients.round(2))

# %%
# Median seconds per fit. The paper has SCV-LV more than 100 times slower than SCV-GS, but that
# gap belongs to the implementation and not to the method.
print(runs.groupby("method")["seconds"].median().round(3))

# %%
# The tree behind SCV-LV's first group, in the last run.
scvstats.scv_lv("y ~ .", data).plot("dendrogram").figure.savefig("scv_simulation.png", dpi=150)
