"""Real tables (``load_*``), and published simulations with their truth (``make_*``)."""

from scvstats.datasets._csuv import make_block, make_factor, make_lasso_example, make_toeplitz
from scvstats.datasets._real import load_ncaa, load_tecator
from scvstats.datasets._scv import make_scv_simulation

__all__ = [
    "load_ncaa",
    "load_tecator",
    "make_block",
    "make_factor",
    "make_lasso_example",
    "make_scv_simulation",
    "make_toeplitz",
]
