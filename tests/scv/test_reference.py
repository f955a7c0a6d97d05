"""Agreement with R, and with the published analysis of the NCAA table."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats._numerics.standardise import standardise
from scvstats._scv.numerics.hierarchy import linkage, merges


@pytest.fixture
def data(reference):
    return pd.read_csv(reference / "scv/input.csv")


def assert_same_tree(tree, merges):
    pairs = merges[["merge1", "merge2"]].to_numpy()
    assert_allclose(tree[:, :2], np.sort(np.where(pairs < 0, -pairs - 1, pairs + len(pairs))))
    assert_allclose(tree[:, 2], merges["delta"], atol=1e-5, rtol=0)


def test_trees_match_clustvarlv(data, reference):
    with_y = scvstats.scv_lv("y ~ .", data).linkage
    assert_same_tree(with_y, pd.read_csv(reference / "scv/clv_merges_with_y.csv"))
    alone = linkage(list(merges(standardise(data.to_numpy()[:, :12], data.y.to_numpy()).columns)))
    assert_same_tree(alone, pd.read_csv(reference / "scv/clv_merges.csv"))


@pytest.mark.parametrize("method", [scvstats.scv_gs, scvstats.scv_lv])
def test_clusters_and_components_match_clustvarlv(data, reference, method):
    fit = method("y ~ .", data, latent="pca")
    partitions = pd.read_csv(reference / "scv/clv_partitions.csv", index_col=[0, 1])
    assert adjusted_rand_score(partitions.loc[(3, "consolidated")], fit.clusters) == 1
    expected = pd.read_csv(reference / "scv/clv_latent_K3.csv").to_numpy()
    ours = fit.latent.to_numpy() * np.sqrt(fit.cluster_table["eigenvalue_1"].to_numpy())
    assert_allclose(ours * np.sign(ours[0] * expected[0]), expected, atol=1e-10)


@pytest.mark.parametrize("group", ["all", "group1", "group2", "group3"])
def test_pls_components_match_pls(data, reference, group):
    expected = json.loads((reference / "scv/pls_first_component.json").read_text())[group]
    columns, scores = expected["columns"], np.array(expected["scores"])
    fit = (
        scvstats.scv_lv("y ~ .", data, gamma=1)
        if group == "all"
        else scvstats.scv_gs("y ~ .", data)
    )
    assert_allclose(fit.weights[columns], expected["weights"], atol=1e-10)
    latent = fit.latent[f"LV{fit.clusters[columns[0]]}"]
    assert_allclose(latent, scores / scores.std(ddof=1), atol=1e-10)
    if group == "all":
        assert_allclose(fit.fittedvalues, expected["fitted"], atol=1e-10)
        assert_allclose(fit.params[columns] * data[columns].std(), expected["coef_standardised"])


def test_ncaa_by_the_papers_rule(ncaa_path):
    data = scvstats.datasets.load_ncaa(ncaa_path)
    fit = scvstats.scv_gs("y ~ .", data, rule="paper")
    assert fit.selected == ["x2", "x3"]
    assert_allclose(
        fit.params[["Intercept", "x2", "x3"]], [-23.32838, 3.403494, 0.281218], rtol=1e-5
    )
    clusters = scvstats.scv_gs("y ~ .", data, rule="paper", alpha=1e-8).cluster_table
    assert len(clusters) == 16
    shared = sorted(each for each in clusters["members"] if len(each) > 1)
    assert shared == [["x1", "x14"], ["x8", "x9", "x11"]]


@pytest.mark.parametrize(("latent", "correlation"), [("pls", 0.8283), ("pca", 0.7761)])
def test_ncaa_is_one_group_by_scv_lv(ncaa_path, latent, correlation):
    fit = scvstats.scv_lv("y ~ .", scvstats.datasets.load_ncaa(ncaa_path), latent=latent)
    assert fit.clusters.max() == 1
    assert np.sqrt(fit.rsquared) == pytest.approx(correlation, abs=1e-4)
