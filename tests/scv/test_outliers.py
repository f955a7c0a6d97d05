"""A term must rest on more than a row or two, and a real giant must not cost it its place."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import scvstats
from scvstats._numerics.term_model import TermModel
from scvstats._sample.sample import Sample
from scvstats._scv.numerics.jackknife import jackknife_tvalues
from tests.helpers import noise


def test_skewed_sizes_keep_their_relation_and_the_giant_is_named():
    body = np.exp(2.5 * noise(60, 2).x0).sort_values().to_numpy(copy=True)
    body[-1] *= 20
    data = pd.DataFrame({"body": body, "brain": body**0.75 * np.exp(0.2 * noise(60, 2).x1)})
    fit = scvstats.scv_gs("brain ~ body", data.rename(index={59: "whale"}))
    assert fit.selected == ["body"]
    assert "whale" in fit.summary().extra_txt


def test_one_outlier_in_the_response_earns_no_term():
    data = noise(60, 5).rename(columns={"x0": "y"})
    data.loc[0, ["y", "x1"]] = 30, 12
    assert scvstats.scv_gs("y ~ .", data).selected == []


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    return Sample(x, 0.2 * x[:, 0] + rng.normal(size=400))


def test_the_jackknife_is_hc3(sample):
    ols = sm.OLS(sample.y, sm.add_constant(sample.x)).fit(cov_type="HC3")
    model = TermModel(
        np.arange(3),
        sample.x.mean(axis=0),
        None,
        ols.params[1:, None],
        sample.y.mean(keepdims=True),
    )
    assert_allclose(jackknife_tvalues(sample, model, model.values(sample.x).T), ols.tvalues[1:])
