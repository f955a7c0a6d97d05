"""
Quickstart
==========

Predict the fat content of meat from 100 near-infrared absorbances, and see which bands matter.
The spectra were recorded on a Tecator Infratec Food and Feed Analyzer.
"""

# %%
# ``.`` stands for every other column. Water and protein are responses too, so leave them out.
import scvstats

data = scvstats.datasets.load_tecator()
fit = scvstats.scv_gs("fat ~ . - water - protein", data)
print(fit.summary())

# %%
# Neighbouring wavelengths form the clusters. The shaded bands are those in the model.
fit.plot("spectrum").figure.savefig("quickstart.png", dpi=150)
print("\nSaved quickstart.png")
