"""
The simulation study of the CSUV paper
======================================

Yuen & Fryzlewicz (2020) claim that combining selectors beats choosing one, that the share ``q``
of fits kept hardly matters, and that whiskers clear of zero mark true variables. The four kinds
of design are theirs and the parameters are our reconstruction. Five data sets per design keep this
script quick, so differences under 0.1 mean little; ``benchmarks/csuv_selection.py`` uses fifty.
"""

# %%
from functools import partial

import pandas as pd

import scvstats
from scvstats import datasets

DESIGNS = {
    "lasso example": datasets.make_lasso_example,
    "Toeplitz": datasets.make_toeplitz,
    "block": datasets.make_block,
    "factor": datasets.make_factor,
}
SETS = [(name, *make(rng=seed)) for name, make in DESIGNS.items() for seed in range(5)]
csuv = partial(scvstats.csuv, rule="paper", n_resamples=50)


def mean_f(methods):
    """The F-measure of each method's selection, averaged within each design."""
    records = [
        (
            name,
            design,
            scvstats.f_measure(fit("y ~ .", data).selected, truth.query("coef != 0").index),
        )
        for design, data, truth in SETS
        for name, fit in methods.items()
    ]
    frame = pd.DataFrame(records, columns=["method", "design", "F"])
    return frame.pivot_table("F", "method", "design", sort=False).round(2)


# %%
# CSUV beside the paper's comparators. In the factor design, tuned MCP and eBIC are better.
comparators = {
    "CSUV-m": csuv,
    "CSUV-s": partial(csuv, select="s"),
    "tuned MCP": partial(scvstats.penalized, penalty="mcp"),
    "eBIC": scvstats.best_penalized,
    "delete-n/2 CV": partial(scvstats.best_penalized, by="half_cv", n_resamples=3),
}
print(mean_f(comparators))

# %%
# Mixes of selectors: does the lasso help MCP, and does a fourth selector add anything?
mixes = [["mcp"], ["lasso", "mcp"], ["lasso", "enet", "mcp", "scad"]]
print(mean_f({" + ".join(mix): partial(csuv, methods=mix) for mix in mixes}))

# %%
# The percentage of each split's fits that is kept. The first table has q = 0.
print(mean_f({f"q = {q}": partial(csuv, q=q) for q in (5, 20, 50)}))

# %%
# Whiskers run from the 5% to the 95% quantile of all kept fits, zeros included. They are not
# confidence intervals, but those that stay clear of zero seldom belong to a null variable.
whiskers = []
for _, data, truth in SETS:
    fit = csuv("y ~ .", data)
    low, high = (fit.kept_fits.quantile(level) for level in (0.05, 0.95))
    whiskers.append(
        pd.DataFrame({"crosses zero": low * high <= 0, "true": truth["coef"][low.index] != 0})
    )
whiskers = pd.concat(whiskers, ignore_index=True)
print(pd.crosstab(whiskers["crosses zero"], whiskers["true"]))

fit.plot(min_frequency=0.2).figure.savefig("csuv_simulation.png", dpi=150)
