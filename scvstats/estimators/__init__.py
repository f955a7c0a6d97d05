"""scikit-learn estimators, for pipelines and searches. They need the extra ``sklearn``.

Each takes numbers without gaps and passes its parameters to the function that it wraps, whose
result it keeps as ``result_``. ``random_state`` is that function's ``rng``.
"""

from scvstats.estimators._clustering import MonotoneClustering, VariableClusterer
from scvstats.estimators._regression import CSUVRegressor, SCVClassifier, SCVRegressor
from scvstats.estimators._scores import DcorSelector, Gaussianizer, ShrunkenCentroids

__all__ = [
    "CSUVRegressor",
    "DcorSelector",
    "Gaussianizer",
    "MonotoneClustering",
    "SCVClassifier",
    "SCVRegressor",
    "ShrunkenCentroids",
    "VariableClusterer",
]
