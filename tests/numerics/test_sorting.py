import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from scvstats._numerics.sorting_kernels import sort_rows

NEARLY_ONE = st.integers(-9, 9).map(lambda steps: 1 + steps * 2.0**-52)


@pytest.mark.parametrize("are_scores", [False, True])
@given(st.lists(st.floats(allow_nan=False) | NEARLY_ONE, min_size=2, max_size=40))
def test_any_values_are_sorted(are_scores, values):
    rows = np.array([values, values[::-1]])
    ordered = np.empty(rows.shape)
    order = sort_rows(rows, ordered, are_scores)
    assert_array_equal(ordered, np.sort(rows))
    assert_array_equal(np.take_along_axis(rows, order, 1), ordered)
    assert_array_equal(np.sort(order), [range(len(values))] * 2)
