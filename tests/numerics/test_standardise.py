"""Unit vectors keep the table's correlations, however few coordinates they have."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scvstats._numerics.standardise import standardise
from tests.definitions import loose_groups


@pytest.mark.parametrize("n", [12, 30_000])
def test_standardising_keeps_every_correlation(n):
    x, y = loose_groups(0, n, 9)
    x[:, 2], x[:, 4], x[:, 5] = 0.1, x[:, 3], x[:, 5] + 1e8
    rows = np.arange(0, n, 2).repeat(2)
    data = standardise(x, y, rows)
    used = np.column_stack([np.delete(x, 2, axis=1), y])[rows]
    vectors = np.vstack([data.columns, data.response])
    assert 2 not in data.positions
    assert_allclose(vectors @ vectors.T, np.corrcoef(used.T), atol=1e-9)
    assert_allclose(data.means, used.mean(axis=0)[:-1])
    assert_allclose(data.lengths, used.std(axis=0)[:-1] * np.sqrt(n))
