"""Which variables matter, in what groups, and how sure that is, from a formula and a table."""

from scvstats import datasets
from scvstats._methods.csuv import csuv
from scvstats._methods.csuv_results import CSUVResults
from scvstats._methods.f_measure import f_measure
from scvstats._methods.penalized import best_penalized, penalized
from scvstats._methods.penalized_results import PenalizedResults
from scvstats._methods.scv import scv_gs, scv_lv
from scvstats._methods.scv_results import SCVResults
from scvstats._results.base import load
from scvstats._results.side_by_side import summary_col
from scvstats.exceptions import (
    ConvergenceWarning,
    DesignWarning,
    MissingDataWarning,
    ScvstatsError,
    ScvstatsWarning,
)

__version__ = "0.1.0"

__all__ = [
    "CSUVResults",
    "ConvergenceWarning",
    "DesignWarning",
    "MissingDataWarning",
    "PenalizedResults",
    "SCVResults",
    "ScvstatsError",
    "ScvstatsWarning",
    "best_penalized",
    "csuv",
    "datasets",
    "f_measure",
    "load",
    "penalized",
    "scv_gs",
    "scv_lv",
    "summary_col",
]
