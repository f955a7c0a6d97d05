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


def items(seed=0):
    """Two scales of five ratings from 0 to 4. The fifth item is reversed."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(400, 2)).repeat(5, axis=1) * np.where(np.arange(10) == 4, -1, 1)
    ratings = np.digitize(traits + 0.7 * rng.normal(size=(400, 10)), [-1.2, -0.4, 0.4, 1.2])
    return pd.DataFrame(ratings).add_prefix("q")


@pytest.mark.parametrize("coding", ["{}", "C({}, Sum)"])
def test_ordered_items_are_scored_in_their_order(coding):
    codes = items()
    ordered = codes.apply(lambda item: pd.Categorical(item, ordered=True))
    fit = scvstats.cluster_variables("~ " + " + ".join(map(coding.format, codes)), ordered)
    np.testing.assert_allclose(fit.latent, scvstats.cluster_variables("~ .", codes).latent)
    rows = fit.summary().tables[1].data
    assert sorted(row[-1] for row in rows) == sorted(["reversed", "", coding.format("q4")])


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
@pytest.mark.parametrize(("answer", "count"), [("No answer", 4), (None, 80)])
def test_rows_without_answers_do_not_merge_the_scales(answer, count):
    text = items().map("abcde".__getitem__).astype(object)
    text.iloc[:count, 1:] = answer
    fit = scvstats.cluster_variables("~ .", text, missing="impute")
    by_item = fit.tidy().groupby("term").cluster.first().to_numpy()
    assert (by_item == by_item[[0, 5]].repeat(5)).all()
    assert by_item[0] != by_item[5]
