"""
Graduation rates of 94 colleges
===============================

The real-data analysis of Liu, Wang & Wang (2019). The table is from Mangold, Bean & Adams (2003),
as posted by Boos & Stefanski. It states no licence, so give its path or URL::

    python vignettes/scv_ncaa.py ncaa.data2.txt
"""

# %%
import argparse

import scvstats

parser = argparse.ArgumentParser(description="The NCAA analysis of the SCV-GS paper.")
parser.add_argument("source", help="path or URL of ncaa.data2.txt")
data = scvstats.datasets.load_ncaa(parser.parse_args().source)

# %%
# The paper's model is the ACT score (x2) and the share of students on campus (x3).
paper = scvstats.scv_gs("y ~ .", data, rule="paper")
print(paper.summary())

# %%
# The paper has 16 clusters. Our reconstruction of its criterion prefers 14, and 16 is what
# alpha = 1e-8 gives.
print(paper.path)

# %%
# SCV-LV puts everything in one group and fits worse, as the paper reports. The adaptive rule is
# our own. All three correlations are in sample, so they favour the larger models.
fits = {
    "SCV-GS, paper": paper,
    "SCV-LV": scvstats.scv_lv("y ~ .", data),
    "SCV-GS, adaptive": scvstats.scv_gs("y ~ .", data),
}
for name, fit in fits.items():
    print(
        f"{name}: K = {fit.clusters.max()}, {len(fit.selected)} variables, "
        f"cor(y, fit) = {fit.rsquared**0.5:.4f}"
    )

paper.plot("scan").figure.savefig("scv_ncaa.png", dpi=150)
