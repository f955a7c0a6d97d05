"""
Ordered clusters among unordered ones
=====================================

The simulation of Chung, An, Cha & Ahn. Three variables carry four ordered clusters, four carry
another four that have no order, and thirteen are noise. One sweep strengthens the unordered
signal and the other weakens the ordered one. Needs scikit-learn, for k-means.
"""

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats.datasets import make_smocl_simulation

data, truth = make_smocl_simulation()
fit = scvstats.smocl("~ .", data, increasing="ord1")
print(fit.summary())

# %%
fit.plot("stability")
fit.plot("curves")

# %%
# The ratio of nominal to ordinal signal is 1.015 times the squared ratio of their multipliers.
RATIOS = np.array([0.04, *np.arange(1, 11) / 5])
SWEEPS = {
    "nominal_signal": np.sqrt(RATIOS / 1.015),
    "ordinal_signal": np.sqrt(1.015 / RATIOS),
}


def agreement(data, truth):
    labels = {
        "smocl": scvstats.smocl("~ .", data, n_clusters=4).labels,
        "smocl, paper's rule": scvstats.smocl("~ .", data, n_clusters=4, rule="paper").labels,
        "k-means": KMeans(4, n_init=10, random_state=0).fit_predict(data),
    }
    return {name: adjusted_rand_score(truth.ordinal, each) for name, each in labels.items()}


figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharey=True, layout="constrained")
for ax, (argument, values) in zip(panels, SWEEPS.items(), strict=True):
    runs = pd.DataFrame(
        {"ratio": ratio, **agreement(*make_smocl_simulation(**{argument: value}, rng=seed))}
        for ratio, value in zip(RATIOS, values, strict=True)
        for seed in range(3)
    )
    runs.groupby("ratio").mean().plot(ax=ax, style=["o-", "x--", "s:"], legend=ax is panels[0])
    ax.set(title=f"Varying {argument}", xlabel="Nominal over ordinal signal", ylim=(0, 1.05))
panels[0].set_ylabel("Adjusted Rand index, mean of 3 sets")
figure.savefig("smocl_simulation.png", dpi=150)
