"""
A calibration beside PLS
========================

The fat content of 215 meat samples from 100 near-infrared absorbances, recorded on a Tecator
Infratec Food and Feed Analyzer. Needs scikit-learn.
"""

# %%
# Every method gets the same folds, and PLS chooses its number of components within each.
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV

import scvstats

data = scvstats.datasets.load_tecator()
formula = "fat ~ . - water - protein"
methods = {
    "SCV-GS": scvstats.scv_gs,
    "averaged": partial(scvstats.scv_gs, average=True),
    "ridge": partial(scvstats.penalized, penalty="ridge"),
    "PLS": GridSearchCV(PLSRegression(), {"n_components": range(2, 21, 2)}),
}
comparison = scvstats.compare(methods, formula, data)
print(comparison.summary().tables[1])
comparison.plot("errors")

# %%
# Which bands matter? A calibration rests on small differences between neighbouring channels, so
# the effects are huge and cancel. The summary gives the bands and their signs, and no sizes.
plain = scvstats.scv_gs(formula, data)
print(plain.summary())
plain.plot("findings")

# %%
# The averaged model uses every channel a little. The bands are those that the scan chose.
fit = scvstats.scv_gs(formula, data, average=True)
wavelengths = pd.Series(np.linspace(850, 1048, 100), name="Wavelength (nm)")
fit.plot("spectrum", x=wavelengths).figure.savefig("calibration.png", dpi=150)

# %%
# Neighbouring channels form the clusters.
fit.plot("correlation", order="column")

# %%
# A test set
# ----------
# Hold back the last 43 samples. Calibrate on the others, and judge the calibration on those by its
# error (the RMSEP), its bias and its slope.
train, test = data[:172], data[172:]
fits = {name: methods[name](formula, train) for name in ("SCV-GS", "averaged", "ridge")}
tested = scvstats.evaluate(fits, test)
print(tested.summary())
tested.plot("predicted")

# %%
# The residuals bend: absorbance is not quite linear in fat.
fits["averaged"].plot("residuals")
