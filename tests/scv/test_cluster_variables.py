import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats.datasets import make_questionnaire


@pytest.mark.parametrize(("count", "least"), [(5, 0.9), (None, 0.8)])
def test_the_scales_of_a_questionnaire_are_found(count, least):
    scores = []
    for seed in range(10):
        data, truth = make_questionnaire(rng=seed)
        fit = scvstats.cluster_variables("~ .", data, n_clusters=count)
        scores.append(adjusted_rand_score(truth.trait, fit.clusters))
    assert np.mean(scores) >= least


def test_a_latent_variable_is_its_members_first_component():
    data, truth = make_questionnaire()
    fit = scvstats.cluster_variables("~ .", data, n_clusters=5)
    members = data.loc[:, fit.clusters == 1]
    component = np.linalg.svd((members - members.mean()) / members.std())[0][:, 0]
    assert abs(np.corrcoef(component, fit.latent.LV1)[0, 1]) == pytest.approx(1)
    assert abs(np.sign(fit.weights * truth.loading)[members.columns].mean()) == 1
    assert_allclose(fit.transform(data[:3]), fit.latent[:3])


def test_a_factor_joins_the_items_that_it_follows():
    data, truth = make_questionnaire()
    items = truth.index[truth.trait == 2]
    score = data[items] @ truth.loading[items]
    data["band"] = pd.qcut(score, 3, labels=["mid", "top", "low"]).astype(str)
    clusters = scvstats.cluster_variables("~ .", data, n_clusters=5).clusters
    assert set(clusters.filter(like="band")) == {clusters[items].mode()[0]}


@pytest.mark.parametrize("count", [1, 3, 12, 80])
def test_a_count_is_obeyed(count, simulation):
    assert scvstats.scv_gs("y ~ .", simulation[0], n_clusters=count).clusters.nunique() == count
    with pytest.raises(scvstats.ScvstatsError, match="at most the 80"):
        scvstats.cluster_variables("~ . - y", simulation[0], n_clusters=80 + count)
