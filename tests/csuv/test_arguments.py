"""Folds, kept terms and other people's selectors, as users pass them."""

from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectFromModel

import scvstats
from scvstats import ScvstatsError

CSUV = partial(scvstats.csuv, n_resamples=20)


def test_arguments_are_used_as_meant_or_refused(table):
    masks = [1 * (np.arange(60) % 3 == k) for k in range(3)]
    for call in (partial(scvstats.penalized, cv=masks), partial(scvstats.csuv, splits=masks)):
        with pytest.raises(ScvstatsError, match="flatnonzero"):
            call("y ~ .", table)
    with pytest.warns(scvstats.DesignWarning, match="flat"):
        assert "a" in scvstats.scv_gs("y ~ .", table.assign(flat=1), keep="flat").selected
    forest = SelectFromModel(ExtraTreesRegressor(2, max_features=1))
    first, second = (CSUV("y ~ .", table, methods=[forest], rng=2).frequencies for _ in range(2))
    assert first.equals(second)
