"""A factor of hundreds of levels, whose algebra takes shortcuts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._scv import results


@pytest.fixture(scope="module")
def table():
    rng, site = np.random.default_rng(0), np.arange(2_100) % 210
    x = rng.normal(size=len(site))
    y = x + rng.normal(0, 2, 210)[site] + rng.normal(size=len(site))
    return pd.DataFrame({"x": x, "site": pd.Categorical(site), "y": y})


def test_the_fit_is_least_squares_without_a_large_svd(table, monkeypatch):
    def if_small(solver):
        def solve(matrix, *arguments, **options):
            assert min(matrix.shape) <= 200
            return solver(matrix, *arguments, **options)

        return solve

    design = pd.get_dummies(table[["x", "site"]], dtype=float).to_numpy()
    expected = design @ np.linalg.lstsq(design, table["y"], rcond=None)[0]
    for name in ("pinv", "svd", "lstsq"):
        monkeypatch.setattr(np.linalg, name, if_small(getattr(np.linalg, name)))
    assert_allclose(scvstats.scv_gs("y ~ .", table).fittedvalues, expected, atol=1e-9)


@pytest.mark.parametrize(("most", "is_hinted"), [(500, True), (200, False)])
def test_a_vast_model_is_not_searched_for_curves(table, most, is_hinted, monkeypatch):
    monkeypatch.setattr(results, "_MOST_HINTED", most)
    fit = scvstats.scv_gs("y ~ .", table.assign(y=table["y"] + table["x"] ** 2))
    assert fit._would_curve == is_hinted
