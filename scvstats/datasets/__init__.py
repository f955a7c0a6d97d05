"""Real tables (``load_*``), and published simulations with their truth (``make_*``)."""

from scvstats.datasets._real import load_ncaa, load_tecator
from scvstats.datasets._scv import make_scv_simulation

__all__ = ["load_ncaa", "load_tecator", "make_scv_simulation"]
