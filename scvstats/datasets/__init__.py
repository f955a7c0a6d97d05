"""Real tables (``load_*``), and published simulations with their truth (``make_*``)."""

from scvstats.datasets._csuv import make_block, make_factor, make_lasso_example, make_toeplitz
from scvstats.datasets._gaussianization import make_chain_graph, make_screening, make_two_classes
from scvstats.datasets._real import load_breast_cancer, load_diamonds, load_ncaa, load_tecator
from scvstats.datasets._scv import make_questionnaire, make_scv_simulation
from scvstats.datasets._smocl import make_smocl_simulation

__all__ = [
    "load_breast_cancer",
    "load_diamonds",
    "load_ncaa",
    "load_tecator",
    "make_block",
    "make_chain_graph",
    "make_factor",
    "make_lasso_example",
    "make_questionnaire",
    "make_screening",
    "make_scv_simulation",
    "make_smocl_simulation",
    "make_toeplitz",
    "make_two_classes",
]
