"""Which variables matter, in what groups, and how sure that is, from a formula and a table."""

from scvstats import datasets
from scvstats._methods.centroids import shrunken_centroids
from scvstats._methods.centroids_results import CentroidsResults
from scvstats._methods.compare import compare
from scvstats._methods.compare_results import ComparisonResults
from scvstats._methods.copula import CopulaGraphResults, copula_graph
from scvstats._methods.csuv import csuv
from scvstats._methods.csuv_results import CSUVResults
from scvstats._methods.f_measure import f_measure
from scvstats._methods.gaussianize import GaussianizeResults, gaussianize
from scvstats._methods.penalized import best_penalized, penalized
from scvstats._methods.penalized_results import PenalizedResults
from scvstats._methods.screening import ScreenResults, dcor_screen
from scvstats._methods.scv import scv_gs, scv_lv
from scvstats._methods.scv_results import SCVResults
from scvstats._methods.smocl import mocl, smocl
from scvstats._methods.smocl_results import SMOCLResults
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
    "CentroidsResults",
    "ComparisonResults",
    "ConvergenceWarning",
    "CopulaGraphResults",
    "DesignWarning",
    "GaussianizeResults",
    "MissingDataWarning",
    "PenalizedResults",
    "SCVResults",
    "SMOCLResults",
    "ScreenResults",
    "ScvstatsError",
    "ScvstatsWarning",
    "best_penalized",
    "compare",
    "copula_graph",
    "csuv",
    "datasets",
    "dcor_screen",
    "f_measure",
    "gaussianize",
    "load",
    "mocl",
    "penalized",
    "scv_gs",
    "scv_lv",
    "shrunken_centroids",
    "smocl",
    "summary_col",
]
