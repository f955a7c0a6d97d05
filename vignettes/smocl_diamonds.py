"""
Four tiers of diamonds
======================

The SMOCL paper reports that of nine attributes only carat is selected, and that price, which is
held out, rises and spreads from tier to tier. Its rows, coding and number of clusters are unknown
to us; this uses all of ggplot2's table, with the grades as ordered codes, and four clusters.
"""

# %%
import scvstats

data = scvstats.datasets.load_diamonds()
fit = scvstats.smocl("~ . - price", data, n_clusters=4)
print(fit.summary())

# %%
# Price had no part in the fit, so its trend can be tested.
print(fit.profile(data["price"]))

# %%
# Stones pile up at round weights, and the cuts fall in the thin stretches between.
fit.plot("scores")
fit.plot("curves").figure.savefig("smocl_diamonds.png", dpi=150)
