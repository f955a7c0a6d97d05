"""R's logic of three values: a comparison with an undefined number is itself undefined.

NumPy calls ``nan > 0`` false, so ``ifelse(log(x) > 0, 1, 0)`` would give 0 for a negative x. Here
an undefined truth is pandas' NA, and it spreads as in R: ``FALSE & NA`` is still false.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}


def compare(name: str, left: Any, right: Any) -> Any:
    """One of ``COMPARISONS``, which is NA in the rows where either side is."""
    truths, undefined = COMPARISONS[name](left, right), _is_undefined(left) | _is_undefined(right)
    if np.ndim(truths) != 1 or not np.any(undefined):
        return truths
    return pd.Series(truths, dtype="boolean").mask(undefined)


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """``yes`` where the test holds, ``no`` where it fails, and NA where it is undefined."""
    if not any(np.any(_is_undefined(each)) for each in (test, yes, no)):
        return np.where(test, yes, no)
    truths = _as_truths(test)
    chosen = pd.Series(np.where(truths.fillna(False).to_numpy(bool), yes, no))
    return chosen.convert_dtypes().mask(truths.isna())


def _with_three_values(in_numpy: Callable[..., Any], in_pandas: Callable[..., Any]) -> Any:
    def apply(*operands: Any) -> Any:
        if not any(np.any(_is_undefined(each)) for each in operands):
            return in_numpy(*operands)
        return in_pandas(*(_as_truths(each) if np.ndim(each) else bool(each) for each in operands))

    return apply


NUMPY_LOGIC = {
    "logical_and": _with_three_values(np.logical_and, operator.and_),
    "logical_or": _with_three_values(np.logical_or, operator.or_),
    "logical_not": _with_three_values(np.logical_not, operator.invert),
    "where": ifelse,
}
"""What stands in for these functions of NumPy's within a formula."""


def _is_undefined(values: Any) -> Any:
    return np.asarray(pd.isna(values))


def _as_truths(values: Any) -> pd.Series:
    numbers = pd.Series(values).astype("Float64")
    return numbers != 0
