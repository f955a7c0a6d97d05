"""exp and ln to within two roundings, in arithmetic alone.

A loop that calls the library's functions cannot be vectorised, and they were most of what a
likelihood costs. Both split off a power of two, which is read or written in the float's own bits,
and sum a short series for the rest (Cody & Waite 1980).
"""

import math

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.jit import kernel_as_written

_LN2_HIGH = 0.693145751953125  # It has few bits, so its multiples are exact.
_LN2_LOW = 1.4286068203094173e-06  # The rest of ln 2.
_WHOLE = 1.5 * 2.0**52  # Adding it rounds a number, and leaves that in the lowest bits.
_WHOLE_BITS = 0x4338000000000000
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_FRACTION_BITS, _BIAS = 52, 1023
_LEAST, _MOST = -708.0, 709.0  # Of x, for exp(x) to be a normal float.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, -1, -1))
_ATANH_SERIES = tuple(1 / k for k in range(21, 0, -2))


@kernel_as_written
def exp_in_place(values: Floats) -> None:
    """Replace each value by its exponential. Beyond the normal floats that is 0 or infinity."""
    for i in range(len(values)):
        x = values[i]
        shifted = x * (1 / (_LN2_HIGH + _LN2_LOW)) + _WHOLE
        power = shifted - _WHOLE
        rest, series = x - power * _LN2_HIGH - power * _LN2_LOW, 0.0
        for coefficient in _EXP_SERIES:
            series = series * rest + coefficient
        bits = (np.float64(shifted).view(np.int64) + _BIAS) << _FRACTION_BITS
        found = series * np.int64(bits).view(np.float64)
        values[i] = 0.0 if x < _LEAST else np.inf if x > _MOST else found


@kernel_as_written
def log_in_place(values: Floats) -> None:
    """Replace each positive, normal value by its logarithm. Infinity and NaN stay as they are."""
    for i in range(len(values)):
        x = values[i]
        bits = np.float64(x).view(np.int64)
        exponent = (bits - _ROOT_HALF_BITS) >> _FRACTION_BITS
        near_one = np.int64(bits - (exponent << _FRACTION_BITS)).view(np.float64)
        power = np.int64(exponent + _WHOLE_BITS).view(np.float64) - _WHOLE
        ratio, series = (near_one - 1) / (near_one + 1), 0.0
        for coefficient in _ATANH_SERIES:
            series = series * (ratio * ratio) + coefficient
        found = power * _LN2_HIGH + (power * _LN2_LOW + 2 * ratio * series)
        values[i] = found if x < np.inf else x
