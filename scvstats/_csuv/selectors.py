"""CSUV's ``methods``: our penalties by name, a user's functions, and scikit-learn estimators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import seeded_copy
from scvstats._arrays import Floats, Mask
from scvstats._csuv.numerics.votes import External
from scvstats._paths.path import Penalty
from scvstats._penalized.arguments import read_penalty
from scvstats.exceptions import ScvstatsError


def read_selectors(methods: Any) -> tuple[list[str], list[Penalty | External]]:
    """Each method's name and its selector."""
    if isinstance(methods, Mapping):
        names, given = list(map(str, methods)), list(methods.values())
    else:
        is_one = hasattr(methods, "fit") or not pd.api.types.is_list_like(methods)
        given = [methods] if is_one else list(methods)
        names = [
            each if isinstance(each, str) else getattr(each, "__name__", type(each).__name__)
            for each in given
        ]
    if any(isinstance(each, str) and each == "ridge" for each in given):
        raise ScvstatsError(
            "methods must select columns, and 'ridge' keeps them all. Leave it out."
        )
    if not given:
        raise ScvstatsError("methods is empty. Give at least one, such as 'lasso'.")
    return names, [
        _Foreign(name, each)
        if callable(each) or hasattr(each, "fit")
        else read_penalty("methods", each)
        for name, each in zip(names, given, strict=True)
    ]


@dataclass(frozen=True)
class _Foreign:
    name: str
    method: Any

    def __call__(self, x: Floats, y: Floats, seed: int) -> Mask:
        try:
            found = (
                self._from_estimator(x, y, seed)
                if hasattr(self.method, "fit")
                else self.method(x, y)
            )
            return _as_supports(np.asarray(found), x.shape[1])
        except Exception as error:
            raise ScvstatsError(f"methods: {self.name!r} failed on a resample: {error}") from error

    def _from_estimator(self, x: Floats, y: Floats, seed: int) -> Any:
        fitted = seeded_copy(self.method, seed)
        fitted.fit(x, y)
        fitted = getattr(fitted, "best_estimator_", fitted)
        if hasattr(fitted, "steps"):
            fitted = fitted[-1]
        if hasattr(fitted, "get_support"):
            return fitted.get_support()
        if hasattr(fitted, "coef_"):
            return np.asarray(fitted.coef_, dtype=float)
        raise TypeError("it has neither coef_ nor get_support(). Wrap it in SelectFromModel.")


def _as_supports(found: Any, p: int) -> Mask:
    is_whole = found.dtype.kind in "iu" or found.size == 0
    if found.ndim == 1 and is_whole and len(set(found)) == len(found):  # Positions never repeat.
        supports = np.zeros((1, p), dtype=bool)
        supports[0, found.astype(int)] = True
        return supports
    if found.ndim not in (1, 2) or found.shape[-1] != p or not np.isfinite(found).all():
        raise ValueError(
            f"it gave an array of shape {found.shape}. It must give column positions, or finite "
            f"coefficients or booleans for all {p} columns, with one row for each candidate."
        )
    return np.atleast_2d(found != 0)
