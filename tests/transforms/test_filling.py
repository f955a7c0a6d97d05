"""Gaps are filled from the other predictors alone."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats.datasets import make_scv_simulation
from tests.helpers import matrix


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_filling_costs_little_and_never_looks_at_the_response():
    data, truth = make_scv_simulation(n=600)
    gaps = np.random.default_rng(0).random((100, 80)) < 0.1
    holed = data[truth.index][:100].mask(gaps).assign(y=data.y)
    whole, filled = (scvstats.scv_gs("y ~ .", each) for each in (data[:100], holed))
    errors = [(fit.predict(data[100:]) - data.y[100:]).std() for fit in (whole, filled)]
    assert errors[1] < 1.08 * errors[0]
    assert adjusted_rand_score(truth.group, filled.clusters) == 1
    assert matrix("y ~ .", holed).equals(matrix("y ~ .", holed.assign(y=data.x1)))
