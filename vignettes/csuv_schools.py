"""
Which features of a school district go with its maths results?
==============================================================

The 1998 STAR results of 303 California districts, from Jeff Gill's *Generalized Linear Models: A
Unified Approach*, as shipped with statsmodels. The response is the percentage of ninth graders
above the national median. These are associations, not causes.
"""

# %%
from statsmodels.datasets import star98

import scvstats

data = star98.load_pandas().data
formula = "I(100 * NABOVE / (NABOVE + NBELOW)) ~ ."
fit = scvstats.csuv(formula, data)
print(fit.summary(yname="% above median"))

# %%
# Single tuned selectors give one answer each, with no sign of how firm it is.
singles = {
    name: scvstats.penalized(formula, data, penalty=name) for name in ("lasso", "mcp", "scad")
}
print({name: len(single.selected) for name, single in singles.items()})

# %%
# Dark slots and wide boxes are chosen in most half samples. The circles are the tuned lasso, and
# the second row of numbers is the share of the three single selectors that chose the variable.
ax = fit.plot(comparator=singles["lasso"], selectors=list(singles.values()), standardized=True)
ax.figure.savefig("csuv_schools.png", dpi=150)
