"""What a name in a formula means when it is not a column."""

import copy
import pkgutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from scvstats._formula.levels import Categorised, as_level, check_one_spelling
from scvstats._formula.logic import ifelse
from scvstats._formula.patsy_bridge import CONTRASTS
from scvstats._formula.transforms import STATEFUL, Memory
from scvstats._wording import not_a_column
from scvstats.exceptions import ScvstatsError


def _log(values: Any, base: float | None = None) -> Any:
    return np.log(values) if base is None else np.log(values) / np.log(base)


def _cbind(*columns: Any) -> Any:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(float)


def _surv(time: Any, time2: Any = None, event: Any = None) -> Any:
    if event is None:
        time2, event = None, 1 if time2 is None else time2
    times = [time] if time2 is None else [time, time2]
    if any(getattr(getattr(each, "dtype", None), "kind", "f") in "mM" for each in times):
        raise ValueError(
            "its time is dates or durations, and must be numbers in a unit of your choice, as in "
            "Surv(time.dt.days, event) or Surv((end - start).dt.days, event)"
        )
    if getattr(event, "dtype", None) == "boolean":  # A comparison that is undefined in some rows.
        event = event.astype(float)
    if np.asarray(event).dtype.kind not in "biuf":
        raise ValueError(
            "its status is not numbers; name the event, as in Surv(time, status == 'dead')"
        )
    return _cbind(*times, event)


def _strata(*columns: Any) -> Categorised:
    """One label for each combination of values."""
    for each in columns:
        if isinstance(each, pd.Series) and each.dtype.kind == "O":
            keep = "To keep them apart, write strata(C(site))."
            check_one_spelling(list(each.unique()), "strata()", keep)
    first, *others = (pd.Series(getattr(each, "values", each)) for each in columns)
    if others:
        texts = [each.astype(object).map(as_level).astype(str) for each in (first, *others)]
        first = texts[0].str.cat(texts[1:], sep=", ")
    return Categorised(first)


_R_FUNCTIONS: dict[str, Any] = {
    "c": lambda *values: list(values),
    "cbind": _cbind,
    "factor": lambda values, levels=None: Categorised(values, levels=levels),
    "ifelse": ifelse,
    "offset": lambda values: 1.0 * values,
    "relevel": lambda values, ref: Categorised(values, first=ref),
    "strata": _strata,
    "Surv": _surv,
}
_SUPPLIED: dict[str, Any] = {
    **_R_FUNCTIONS,
    "TRUE": True,
    "FALSE": False,
    "np": np,
    "I": lambda values: values,
    "C": Categorised,
    "log": _log,
    **{
        name: getattr(np, name)
        for name in ("log2", "log10", "log1p", "exp", "sqrt", "abs", "floor")
    },
    **{
        each.__name__: each
        for each in (bool, int, float, str, list, range, len, min, max, sum, pow, round)
    },
    **CONTRASTS,
}
_R_SPELLINGS = {
    "s": "ns(x, df=4) for a spline",
    "as.factor": "C(x)",
    "ordered": "C(x, Poly)",
    "as.numeric": "x.astype(float)",
    "pmin": "np.minimum(a, b)",
    "pmax": "np.maximum(a, b)",
    "interaction": "a:b",
    "Q": "Q('name') with the name itself in quotes",
}
_R_TERMS = {
    **dict.fromkeys(("cluster", "frailty", "Error"), "Take it out, and pass groups='id' instead"),
    **dict.fromkeys(
        ("lag", "lead", "diff"),
        "Compute the column first, with data['x'].shift() or data['x'].diff()",
    ),
}


@dataclass(frozen=True)
class Imported:
    """A caller's module or function, as ``module`` or ``module:name``."""

    path: str


def capture(
    name: str, is_called: bool, caller: Mapping[str, Any], columns: Collection[str], n_rows: int
) -> dict[str, Any]:
    """The caller's value of ``name``, if it is the one meant; nothing if scvstats supplies it."""
    is_supplied = (name in _SUPPLIED or name in STATEFUL) and (
        is_called or name not in _R_FUNCTIONS
    )
    if name in caller and name != "Q":
        value = caller[name]
        if is_supplied and not _overrides(name, value, is_called):
            return {}
        if isinstance(value, ModuleType):
            return {name: Imported(value.__name__)}
        if callable(value):
            return {name: value}
        if isinstance(value, np.ndarray | pd.Series | pd.DataFrame) and value.shape[:1] == (
            n_rows,
        ):
            raise ScvstatsError(
                f"{name!r} is a variable of yours with one value per row, which new rows would "
                "lack. Add it to the data as a column."
            )
        if not is_called:
            is_container = isinstance(value, list | dict | set | np.ndarray)
            return {name: copy.copy(value) if is_container else value}
    if is_supplied:
        return {}
    if is_called:
        refuse_r_name(name)
        is_numpys = isinstance(vars(np).get(name), np.ufunc)
        otherwise = f"use NumPy's, as in np.{name}(x)" if is_numpys else "compute the column first"
        raise ScvstatsError(
            f"There is no function {name!r}. Define or import it before the call, or {otherwise}."
        )
    raise ScvstatsError(not_a_column(name, columns))


def refuse_r_name(name: str) -> None:
    """Give the spelling that works here for a name that R users will try."""
    if name in _R_SPELLINGS:
        raise ScvstatsError(f"{name!r} is not available in this form. Write {_R_SPELLINGS[name]}.")
    if name in _R_TERMS:
        raise ScvstatsError(f"A formula cannot have {name}(). {_R_TERMS[name]}.")


def _overrides(name: str, value: Any, is_called: bool) -> bool:
    if name in ("np", "C", "I"):
        return name != "np" and not is_called
    if not is_called:
        return not callable(value)
    # patsy's transforms would not replay, and math's functions do not take arrays.
    origin = str(getattr(value, "__module__", "")).partition(".")[0]
    return callable(value) and origin not in ("patsy", "math")


def namespace(constants: Mapping[str, Any], memory: Memory) -> dict[str, Any]:
    """The globals in which an expression is evaluated."""
    return {
        "__builtins__": {"__import__": __import__},  # NumPy's methods import through this.
        **_SUPPLIED,
        **{name: partial(transform, memory) for name, transform in STATEFUL.items()},
        **resolved(constants),
    }


def resolved(constants: Mapping[str, Any]) -> dict[str, Any]:
    """Captured variables, with modules and functions imported again."""
    return {
        name: pkgutil.resolve_name(value.path) if isinstance(value, Imported) else value
        for name, value in constants.items()
    }
