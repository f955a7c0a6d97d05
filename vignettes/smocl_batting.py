"""
Grades of batters
=================

The SMOCL paper grades the batters of 2021 by nine measures from MLB's Statcast, with an overall
measure held out. An export from Baseball Savant states no licence, so give the path of yours::

    python vignettes/smocl_batting.py batting2021.csv

It needs the columns ``strikeout``, ``walk``, ``batting``, ``power``, ``velocity``, ``angle``,
``wellhit``, ``hard``, ``contact`` and ``OPS``. Our table of 132 batters only approximates the
paper's: ``batting`` and ``power`` are over plate appearances less walks, ``angle`` is fly balls
less ground balls, ``contact`` is 100 less whiffs, ``wellhit`` is the sweet-spot rate (the best
match of three tried), and OPS stands in for wOBA.
"""

# %%
import argparse

import pandas as pd

import scvstats

parser = argparse.ArgumentParser(description="The batting analysis of the SMOCL paper.")
parser.add_argument("source", help="path or URL of the table")
data = pd.read_csv(parser.parse_args().source)

# %%
# The paper selects power, hard hits and contact. Strikeouts are nearly the reverse of contact.
for rule in ("paper", "adaptive"):
    fit = scvstats.smocl("~ . - OPS", data, n_clusters=4, increasing="OPS", rule=rule)
    print(f"{rule}: {', '.join(fit.selected)}; Spearman {fit.profile(data['OPS']).spearman:.2f}")
print(fit.summary())

# %%
# Batters do not fall into separate groups: the grades are cuts through a gradient, and several
# orderings are about equally good.
for other in fit.alternatives:
    print(f"{other.profile(data['OPS']).spearman:5.2f}  {', '.join(other.selected)}")
fit.plot("curves").figure.savefig("smocl_batting.png", dpi=150)
