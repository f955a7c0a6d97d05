"""Arguments that penalized and csuv share: penalties, forced terms and weights."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import as_floats, check_choice, check_count, check_fraction
from scvstats._arrays import Floats
from scvstats._formula.naming import columns_named
from scvstats._paths.path import Penalty, Solver
from scvstats._prepare import Prepared
from scvstats.exceptions import ScvstatsError

_SHAPES = {"lasso": 1.0, "enet": 0.5, "ridge": 0.0, "relaxed": 1.0, "mcp": 3.0, "scad": 3.7}
_LEAST_CONCAVITY = {"mcp": 1, "scad": 2}


def read_penalty(
    argument: str, name: Any, concavity: float | None = None, l1_ratio: float | None = None
) -> Penalty:
    """A penalty by name, with its usual shape unless another is given."""
    check_choice(argument, name, _SHAPES)
    shape = _SHAPES[name]
    if l1_ratio is not None:
        if name != "enet":
            raise ScvstatsError(f"l1_ratio belongs to penalty='enet', not {name!r}.")
        shape = check_fraction("l1_ratio", l1_ratio, one=True)
    if concavity is not None:
        if name not in _LEAST_CONCAVITY:
            raise ScvstatsError(f"concavity belongs to penalty='mcp' or 'scad', not {name!r}.")
        if not (
            isinstance(concavity, numbers.Real) and _LEAST_CONCAVITY[name] < concavity < math.inf
        ):
            raise ScvstatsError(
                f"concavity must be a number above {_LEAST_CONCAVITY[name]} for {name!r}, "
                f"not {concavity!r}."
            )
        shape = float(concavity)
    return Penalty(name, shape)


def read_solver(
    prepared: Prepared,
    penalty_weights: Any = None,
    tol: float = Solver.tol,
    max_sweeps: int = Solver.max_sweeps,
    by_term: bool = False,
) -> Solver:
    """Each column's weight: 0 if it is kept, otherwise as given or 1."""
    design = prepared.design
    weights: Floats = np.ones(len(design.blueprint.names))
    if isinstance(penalty_weights, Mapping | pd.Series):
        for name, weight in penalty_weights.items():
            weights[columns_named("penalty_weights", name, design)] = _as_weights(weight, ())
    elif penalty_weights is not None:
        written = pd.Index(design.written.names)
        if np.size(as_floats(penalty_weights)) == len(weights):
            written = pd.Index(design.blueprint.names)
        weights = _as_weights(penalty_weights, written.shape)[
            written.get_indexer(design.blueprint.names)
        ]
    weights[prepared.sample.kept] = 0
    if (forced := np.sum(weights == 0)) > len(design.x) - 2:
        raise ScvstatsError(
            f"penalty_weights forces {forced} columns into a model of {len(design.x)} "
            "rows. Force fewer."
        )
    return Solver(
        weights, check_fraction("tol", tol), check_count("max_sweeps", max_sweeps), by_term
    )


def _as_weights(value: Any, shape: tuple[int, ...]) -> Floats:
    weights = as_floats(value)
    if weights.shape == shape and (weights >= 0).all():
        return weights
    raise ScvstatsError(
        "penalty_weights must be numbers of at least 0: a dict by term, or one for each design "
        f"column without the intercept. It holds {value!r:.60}."
    )
