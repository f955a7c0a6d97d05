"""Which variables matter, in what groups, and how sure that is, from a formula and a table."""

from scvstats import datasets
from scvstats._methods.scv import scv_gs, scv_lv
from scvstats._methods.scv_results import SCVResults
from scvstats._results.base import load
from scvstats._results.side_by_side import summary_col
from scvstats.exceptions import DesignWarning, MissingDataWarning, ScvstatsError, ScvstatsWarning

__version__ = "0.1.0"

__all__ = [
    "DesignWarning",
    "MissingDataWarning",
    "SCVResults",
    "ScvstatsError",
    "ScvstatsWarning",
    "datasets",
    "load",
    "scv_gs",
    "scv_lv",
    "summary_col",
]
