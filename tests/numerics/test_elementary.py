"""Our exp and ln, against the library's."""

import numpy as np

from scvstats._numerics.elementary_kernels import exp_in_place, log_in_place

ROUNDING = np.finfo(float).eps


def applied(kernel, values):
    values = np.array(values, dtype=float)
    kernel(values)
    return values


def test_exp():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-708, 709, 20_000), rng.normal(size=20_000), [-708, 709]])
    np.testing.assert_allclose(applied(exp_in_place, x), np.exp(x), rtol=2 * ROUNDING)
    ends = [0, -800, -1e300, -np.inf, 800, 1e300, np.inf, np.nan]
    np.testing.assert_array_equal(applied(exp_in_place, ends), [1, 0, 0, 0, *[np.inf] * 3, np.nan])


def test_log():
    rng = np.random.default_rng(0)
    x = np.exp(rng.choice([700, 1, 1e-9], 40_000) * rng.uniform(-1, 1, 40_000))
    np.testing.assert_allclose(applied(log_in_place, x), np.log(x), rtol=3 * ROUNDING)
    np.testing.assert_array_equal(applied(log_in_place, [1, np.inf, np.nan]), [0, np.inf, np.nan])
