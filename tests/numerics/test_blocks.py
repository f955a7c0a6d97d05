"""Blocks cover every item once, within their budget."""

import numpy as np
import pytest

from scvstats._numerics.blocks import in_blocks


@pytest.mark.parametrize(
    ("count", "cells_each", "sizes"),
    [(0, 5, []), (7, 0, [7]), (10, 30, [3, 3, 3, 1]), (2, 500, [1, 1])],
)
def test_blocks(count, cells_each, sizes):
    parts = in_blocks(np.arange(count), cells_each, cells=100)
    assert list(map(len, parts)) == sizes
    assert [item for part in parts for item in part] == list(range(count))
