"""Results to plain values and back.

Records are known by the names given here and by ``saved_as``, never by module or class. Those
names and their fields' are the format, which ``schema`` lists. To change one, add a step to
``upgrades``.
"""

import dataclasses
import pickle
import pkgutil
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from scvstats._families.baseline import Baseline
from scvstats._families.registry import SAVED_FAMILIES
from scvstats._formula.blueprint import Block, Blueprint, ColumnType, Variable
from scvstats._formula.changes import Averages
from scvstats._formula.namespace import Imported
from scvstats._formula.observed import Observed
from scvstats._formula.tokens import Expression
from scvstats._inference.diagnostics import Diagnostics
from scvstats._inference.effects import Effects
from scvstats._inference.leverage import Leverage
from scvstats._inference.proportional_hazards import HazardTests
from scvstats._inference.records import Estimates, Tests
from scvstats._inference.univariate import Univariate
from scvstats._numerics.curves import Curve, Curves, Ramp, Source
from scvstats._numerics.parallel import Runner
from scvstats._numerics.sparse_rows import SparseRows
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.findings.candidates import Candidates
from scvstats._posterior.findings.evidence import Evidence, Inclusion
from scvstats._posterior.prediction_error import PredictionError
from scvstats._results.labels import pack_index, unpack_index
from scvstats._sample.sample import Sample
from scvstats._sample.units import Unit
from scvstats._selection.clustering.grouping import Grouping
from scvstats._transforms.filling import Filling
from scvstats._transforms.scores import NormalScores, ScoreGrid, Scoring
from scvstats.exceptions import ScvstatsError

Value = TypeVar("Value")

_RECORDS: dict[str, Any] = {
    "averages": Averages,
    "baseline": Baseline,
    "candidates": Candidates,
    "curve": Curve,
    "curves": Curves,
    "ramp": Ramp,
    "source": Source,
    "evidence": Evidence,
    "hazard_tests": HazardTests,
    "inclusion": Inclusion,
    "observed": Observed,
    "sparse_rows": SparseRows,
    "block": Block,
    "leverage": Leverage,
    "blueprint": Blueprint,
    "column_type": ColumnType,
    "diagnostics": Diagnostics,
    "effects": Effects,
    "estimates": Estimates,
    "filling": Filling,
    "grouping": Grouping,
    "score_grid": ScoreGrid,
    "unit": Unit,
    **{f"{name}_family": family for name, family in SAVED_FAMILIES.items()},
    "expression": Expression,
    "imported": Imported,
    "normal_scores": NormalScores,
    "prediction_error": PredictionError,
    "runner": Runner,
    "sample": Sample,
    "scoring": Scoring,
    "term_model": TermModel,
    "tests": Tests,
    "univariate": Univariate,
    "variable": Variable,
}

# What the clock calls the properties that are usually slow.
_STEPS = {
    "_evidence": "findings",
    "_grouping": "clustering",
    "_next_closest": "next closest clusters",
    "_prediction_error": "prediction intervals",
    "_tests": "tests",
    "_would_curve": "checking for curves",
}


def saved_as(name: str) -> Callable[[type[Value]], type[Value]]:
    """Give a dataclass its name in archives."""
    return lambda cls: _RECORDS.setdefault(name, cls)


class stored(cached_property[Value]):
    """A private property that is computed from the training rows on first use, and then saved."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        @wraps(compute)
        def shown(result: Any) -> Value:
            with result._runner.step(_STEPS.get(compute.__name__, "computing")):
                return compute(result)

        super().__init__(shown)


def stored_names(cls: type) -> list[str]:
    """The attributes of a class that are ``stored``."""
    return [name for name in dir(cls) if isinstance(getattr(cls, name), stored)]


def schema() -> dict[str, list[str]]:
    """Each record's fields. Those with a leading underscore are absent until they are computed."""
    return {name: list(_attributes(cls)) for name, cls in sorted(_RECORDS.items())}


def _attributes(cls: Any) -> dict[str, str]:
    """From each name in an archive to its attribute. Whether a field is private is not saved."""
    fields = [each.name for each in dataclasses.fields(cls) if each.metadata.get("saved", True)]
    return {name.removeprefix("_"): name for name in fields} | {k: k for k in stored_names(cls)}


def encode(value: Any) -> Any:
    """What JSON can hold, except that arrays stay as they are."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value
    if isinstance(value, list):
        return list(map(encode, value))
    if isinstance(value, tuple | range | set | frozenset):
        return {"tuple": encode(list(value))}
    if isinstance(value, dict):
        return {"pairs": encode([list(pair) for pair in value.items()])}
    if isinstance(value, pd.Index):
        return {"index": encode(pack_index(value))}
    for name, cls in _RECORDS.items():
        if type(value) is cls:
            held = vars(value)
            fields = {key: encode(held[k]) for key, k in _attributes(cls).items() if k in held}
            return {"record": name, "fields": fields}
    if callable(value):
        return encode(_as_imported(value))
    raise ScvstatsError(
        f"The formula uses a variable of type {type(value).__name__}, which cannot be saved. Use "
        "numbers, text, lists, dicts or NumPy arrays, or compute the column beforehand."
    )


def decode(node: Any) -> Any:
    """The inverse of ``encode``."""
    match node:
        case list():
            return list(map(decode, node))
        case {"tuple": items}:
            return tuple(decode(items))
        case {"pairs": pairs}:
            return dict(decode(pairs))
        case {"index": packed}:
            return unpack_index(decode(packed))
        case {"record": name, "fields": fields}:
            attributes = _attributes(_RECORDS[name])
            values = {attributes[key]: decode(value) for key, value in fields.items()}
            computed = {k: values.pop(k) for k in stored_names(_RECORDS[name]) if k in values}
            record = _RECORDS[name](**values)
            vars(record).update(computed)
            return record
    return node


def _as_imported(function: Any) -> Imported:
    name = getattr(function, "__qualname__", getattr(function, "__name__", repr(function)))
    try:
        module = pickle.whichmodule(function, name)  # type: ignore[attr-defined]
        if module != "__main__" and pkgutil.resolve_name(f"{module}:{name}") is function:
            return Imported(f"{module}:{name}")
    except (AttributeError, ImportError, ValueError, pickle.PicklingError):
        pass
    raise ScvstatsError(
        f"The formula uses the function {name!r}, which another process could not import. Move "
        "it to a module of its own, or compute the column beforehand."
    )
