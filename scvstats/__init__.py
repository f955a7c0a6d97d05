"""Which variables matter, in what groups, and how sure that is, from a formula and a table."""

from scvstats import datasets
from scvstats._centroids.api import shrunken_centroids
from scvstats._centroids.results import CentroidsResults
from scvstats._compare.api import compare
from scvstats._compare.evaluate import evaluate
from scvstats._compare.results import ComparisonResults
from scvstats._copula.api import copula_graph
from scvstats._copula.results import CopulaGraphResults
from scvstats._csuv.api import csuv
from scvstats._csuv.f_measure import f_measure
from scvstats._csuv.results import CSUVResults
from scvstats._gaussianize.api import gaussianize
from scvstats._gaussianize.results import GaussianizeResults
from scvstats._penalized.api import best_penalized, penalized
from scvstats._penalized.results import PenalizedResults
from scvstats._results.base import load
from scvstats._results.side_by_side import summary_col
from scvstats._screening.api import dcor_screen
from scvstats._screening.results import ScreenResults
from scvstats._scv.api import cluster_variables, scv_gs, scv_lv
from scvstats._scv.clusters import VariableClusterResults
from scvstats._scv.results import SCVResults
from scvstats._smocl.api import mocl, smocl
from scvstats._smocl.results import SMOCLResults
from scvstats.exceptions import (
    ConvergenceWarning,
    DesignWarning,
    ExtrapolationWarning,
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
    "ExtrapolationWarning",
    "GaussianizeResults",
    "MissingDataWarning",
    "PenalizedResults",
    "SCVResults",
    "SMOCLResults",
    "ScreenResults",
    "ScvstatsError",
    "ScvstatsWarning",
    "VariableClusterResults",
    "best_penalized",
    "cluster_variables",
    "compare",
    "copula_graph",
    "csuv",
    "datasets",
    "dcor_screen",
    "evaluate",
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
