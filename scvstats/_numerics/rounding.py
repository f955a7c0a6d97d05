"""The one rule for values that differ only by rounding error."""

from typing import Any

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.tolerances import ROUNDING

SAME_TIME = 1.5e-8  # Relative. A time is often a small difference of two large dates.
_SHORT_FLOAT_STEPS = 8  # Such a float has too few digits to allow it as much.
_PROBES = 15  # Rows enough to show whether most of a variable is one value.


def tolerance_of(dtype: Any) -> float:
    """The relative error of numbers that were computed in this type."""
    dtype = getattr(dtype, "numpy_dtype", dtype)
    is_short = dtype in (np.float32, np.float16)
    return _SHORT_FLOAT_STEPS * float(np.finfo(dtype).eps) if is_short else ROUNDING


def settle(variables: Floats, tolerances: Floats | float) -> None:
    """Where most of a row is one value up to rounding, make it exactly that value, in place.

    It then stays constant under any transform, and in any fold that lacks the exceptions.
    """
    if variables.size == 0:
        return
    probes = np.sort(variables[:, np.linspace(0, variables.shape[1] - 1, _PROBES).astype(int)])
    counts = np.sum(~np.isnan(probes), axis=1)
    usual = probes[np.arange(len(probes)), counts // 2]
    reach = np.where(np.isfinite(usual), tolerances * np.abs(usual), 0)
    with np.errstate(invalid="ignore"):
        near = np.sum(np.abs(probes - usual[:, None]) <= reach[:, None], axis=1)
        for j in np.flatnonzero((3 * near >= counts) & (reach > 0)):
            variables[j, np.abs(variables[j] - usual[j]) <= reach[j]] = usual[j]


def tie_rounded(times: Floats) -> Floats:
    """Times that differ only by rounding error all become the least of them, as in R's coxph."""
    distinct, positions = np.unique(times, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > SAME_TIME * np.minimum(distinct, distinct.mean())
    return np.asarray(distinct[is_new][is_new.cumsum() - 1][positions])


def rounded_ends(low: Any, high: Any, inward: float) -> Floats:
    """Ends that are no one's value: moved in by a share of the range, then cut to few digits."""
    width = np.nan_to_num(high - low)
    step = 10 ** np.floor(np.log10(np.where(width > 0, width, 1)) - 2)
    return np.array(
        [
            np.ceil((low + inward * width) / step) * step,
            np.floor((high - inward * width) / step) * step,
        ]
    )
