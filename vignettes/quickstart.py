"""
Quickstart
==========

Which measurements of cell nuclei tell a malignant breast mass from a benign one? The table is the
Wisconsin diagnostic one (Wolberg, Mangasarian, Street & Street 1993): 569 masses, and 30 columns
that are in large part copies of one another.
"""

# %%
# ``.`` stands for every other column. The response has two levels, so the model is logistic.
import scvstats

data = scvstats.datasets.load_breast_cancer()
fit = scvstats.scv_gs("diagnosis ~ .", data)
print(fit.summary())

# %%
# Each finding is the smallest group of columns that the data can vouch for.
fit.plot().figure.savefig("quickstart.png", dpi=150)
print("\nSaved quickstart.png")
